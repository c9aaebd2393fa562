"""Which library code a compiled function may call without the compiler reading it."""

import sys
from types import FunctionType
from typing import Any

# Libraries whose functions depend on their arguments alone, but for the names below.
_PURE = {
    "tinygrad_lr", "numpy", "scipy", "abc", "argparse", "bisect", "builtins", "cmath", "collections",
    "collections_abc", "contextlib", "copy", "dataclasses", "decimal", "enum", "fractions", "functools",
    "heapq", "itertools", "json", "logging", "math", "numbers", "operator", "pathlib", "pprint", "re",
    "reprlib", "statistics", "string", "sys", "textwrap", "types", "typing", "warnings",
}  # fmt: skip
# Their ways of reaching dice, files and the interpreter.
IMPURE_NAMES = {
    "random", "rvs", "qmc", "input", "stdin", "argv", "modules", "eval", "exec", "globals", "open", "io",
    "load", "loadtxt", "genfromtxt", "fromfile", "memmap", "read_text", "read_bytes", "exists", "stat",
    "glob", "iterdir",
}  # fmt: skip
_IMMUTABLE_TYPE = 1 << 8  # the flag of a class written in C


def is_library(module: Any) -> bool:
    """Whether the module is one of those above, or any other part of the standard library."""
    package = _package(module)
    return package in _PURE or package in sys.stdlib_module_names


def is_impure(module: Any, name: str = "") -> bool:
    """Whether this is library code that can give something new each time, as clocks, files and dice do."""
    return is_library(module) and (
        _package(module) not in _PURE or not IMPURE_NAMES.isdisjoint([*module.split("."), name])
    )


def home_of(cls: type) -> str | None:
    """The class's module. One that was made by exec() claims to be built in, and has none."""
    return None if cls.__module__ == "builtins" and not cls.__flags__ & _IMMUTABLE_TYPE else cls.__module__


def has_library_methods(cls: type) -> bool:
    """Whether any of the class's methods were written in Python by a library, and so go unread."""
    bases = (base for base in cls.__mro__ if is_library(home_of(base)))
    return any(isinstance(value, FunctionType) for base in bases for value in vars(base).values())


def _package(module: Any) -> str:
    return "" if module == "__main__" else str(module).partition(".")[0].lstrip("_")
