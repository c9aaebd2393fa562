"""Which code can be trusted without reading it. Names are dotted, as in "numpy.linalg.norm"."""

import sys
import sysconfig
from functools import cache

# What these give depends on their arguments alone, but for the names further down.
_PURE = (
    "tinygrad_lr", "numpy", "scipy.special", "scipy.constants", "abc", "argparse", "bisect", "builtins",
    "cmath", "collections", "collections_abc", "contextlib", "copy", "dataclasses", "enum", "fractions",
    "functools", "heapq", "itertools", "json", "logging", "math", "numbers", "operator", "pprint", "re",
    "reprlib", "statistics", "string", "textwrap", "types", "typing", "warnings",
    "sys.float_info", "sys.maxsize", "sys.stderr", "sys.stdout",
)  # fmt: skip

# Parts of Python itself that compiled code cannot follow.
REASONS = {
    **dict.fromkeys(["breakpoint", "pdb"], "stops to show the values"),
    **dict.fromkeys(["type", "hasattr"], "could tell a traced value from an array, unlike isinstance"),
    **dict.fromkeys(["eval", "exec", "globals", "locals", "__import__"], "could reach any variable"),
}

# And the ways to random numbers, the clock and files.
IMPURE_NAMES = frozenset({
    "random", "samples", "datetime64", "input", "open", "load", "loadtxt", "genfromtxt", "fromfile",
    "fromregex", "memmap", "parse_args", "parse_known_args", *REASONS,
})  # fmt: skip

_WRITTEN_IN_C = 1 << 8  # a flag of classes


def is_library(name: str) -> bool:
    """Whether the name is in NumPy, SciPy, this package or the standard library. Other code is read."""
    package = name.partition(".")[0]
    return package in ("numpy", "scipy", "tinygrad_lr") or _is_standard(package)


def is_pure(name: str) -> bool:
    """Whether this is library code that gives the same result whenever it gets the same arguments."""
    dotted = f"{name.lstrip('_')}."
    is_listed = any(dotted.startswith(f"{pure}.") for pure in _PURE)
    return (
        is_listed and not dotted.startswith("tinygrad_lr.data.") and IMPURE_NAMES.isdisjoint(name.split("."))
    )


def is_written_in_python(cls: type) -> bool:
    return not cls.__flags__ & _WRITTEN_IN_C


def module_of(cls: type) -> str:
    """A class that was made by exec() claims to be built in, and has no module."""
    return "" if cls.__module__ == "builtins" and is_written_in_python(cls) else str(cls.__module__)


@cache
def _is_standard(package: str) -> bool:
    """A learner's own statistics.py is not."""
    file = getattr(sys.modules.get(package), "__file__", None)
    folders = (sysconfig.get_path("stdlib"), sys.base_exec_prefix)
    return package in sys.stdlib_module_names and (file is None or file.startswith(folders))
