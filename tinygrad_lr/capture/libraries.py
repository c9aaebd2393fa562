"""Which code the walker of closures reads, and which it trusts unread. Names are dotted: "numpy.exp"."""

import sys
import sysconfig
from abc import ABC
from functools import cache
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Generic

from ..engine.types import Value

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


def _is_written_in_python(cls: type) -> bool:
    return not cls.__flags__ & _WRITTEN_IN_C


def module_of(cls: type) -> str:
    """A class that was made by exec() claims to be built in, and has no module."""
    return "" if cls.__module__ == "builtins" and _is_written_in_python(cls) else str(cls.__module__)


def is_readable(function: object) -> bool:
    return isinstance(function, FunctionType) and not is_library(str(function.__globals__.get("__name__")))


def is_readable_class(cls: type) -> bool:
    return _is_written_in_python(cls) and not is_library(module_of(cls))


def unwrapped(function: Value) -> Value:
    """The f of tl.jit(tl.grad(f)), which gets the same arguments."""
    while hasattr(function, "__wrapped__") and _home(function).startswith("tinygrad_lr."):
        function = function.__wrapped__
    return function


def _home(value: object) -> str:
    return (
        str(value.__globals__.get("__name__")) if isinstance(value, FunctionType) else module_of(type(value))
    )


def has_plain_attributes(owner: object) -> bool:
    """Whether `owner.name` only looks the name up, so that the rest of the owner does not matter."""
    if isinstance(owner, ModuleType):
        return "__getattr__" not in vars(owner)
    if isinstance(owner, FunctionType) or type(owner) in (SimpleNamespace, type):
        return True
    hooks = {"__getattr__", "__getattribute__", "__setattr__"}
    if getattr(getattr(owner, "__dataclass_params__", None), "frozen", False):
        hooks.remove("__setattr__")  # which only refuses
    bases = [base for base in type(owner).__mro__ if base not in (object, ABC, Generic)]
    return all(is_readable_class(base) and hooks.isdisjoint(vars(base)) for base in bases)


@cache
def _is_standard(package: str) -> bool:
    """A learner's own statistics.py is not."""
    file = getattr(sys.modules.get(package), "__file__", None)
    folders = (sysconfig.get_path("stdlib"), sys.base_exec_prefix)
    return package in sys.stdlib_module_names and (file is None or file.startswith(folders))
