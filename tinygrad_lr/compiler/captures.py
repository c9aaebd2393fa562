"""Captured state: everything that a function reads besides its arguments.

A trace freezes those values, so they are found by reading the bytecode, and looked at again on each call.
"""

import dis
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from numbers import Number
from types import CodeType, EllipsisType, FunctionType, MemberDescriptorType, MethodType, ModuleType, NoneType
from typing import Any, NoReturn

import numpy as np

from ..engine.node import Node
from ..engine.operands import COPY_LIMIT

_MOST_CHECKS = 10_000
_UNCHANGING = (Number, str, bytes, range, slice, NoneType, EllipsisType, np.generic, np.dtype, np.ufunc)
# Libraries whose functions depend on their arguments alone. Clocks, files and dice are not among them.
_PURE = {
    "tinygrad_lr", "numpy", "builtins", "math", "cmath", "operator", "functools", "itertools", "collections",
    "typing", "dataclasses", "copy", "enum", "abc", "numbers", "contextlib", "statistics", "warnings",
    "logging", "types",
}  # fmt: skip
_IMPURE = {"input", "open", "eval", "exec", "globals", "load", "loadtxt", "genfromtxt", "fromfile"}
# A name that is only counted up or appended to cannot affect the result: n += 1, n[0] += 1, o.n += 1.
_TALLY = re.compile(
    r"LOAD_\w+:append |LOAD_\w+:\S* (BINARY_OP:\+= STORE_(GLOBAL|DEREF)|COPY: COPY:)|COPY: LOAD_ATTR"
)
_MISSING = object()


class Captures:
    def __init__(self) -> None:
        self.checks: list[tuple[Callable[[], Any], Any]] = []  # how to read it again, and what it was
        self.contents: list[tuple[Callable[[], Any], Any]] = []  # the same, for what is compared by value
        self.arrays: list[np.ndarray] = []
        self._seen: dict[int, Any] = {}
        self._owners: list[tuple[str, Any, set[str]]] = []  # objects, with the attributes already followed
        self._attributes: set[str] = set()

    def unchanged(self) -> bool:
        for read, was in self.checks:
            if read() is not was:
                return False
        return not self.contents or all(read() == was for read, was in self.contents)

    def watch(self, roots: list[Any]) -> list[np.ndarray]:
        for root in roots:
            self._visit(getattr(root, "__name__", type(root).__name__), root)
        # An attribute may be a method, whose code names further attributes.
        progress = None
        while progress != (progress := (len(self._seen), len(self._attributes))):
            for name, owner, followed in list(self._owners):
                self._follow_attributes(name, owner, followed)
        return self.arrays

    def _read(self, name: str, read: Callable[[], Any]) -> None:
        self.checks.append((read, read()))
        if len(self.checks) > _MOST_CHECKS:
            _refuse(name, "is part of too much state to check on every call")
        self._visit(name, read())

    def _visit(self, name: str, value: Any) -> None:
        if isinstance(value, _UNCHANGING) or value is _MISSING or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, Node) or (
            hasattr(value, "__array__") and not isinstance(value, np.ndarray | type)
        ):
            _refuse(name, f"is a {type(value).__name__}")
        elif isinstance(value, np.ndarray):
            if value.size > COPY_LIMIT or value.dtype == object:
                _refuse(name, f"is an array too large to check on every call (over {COPY_LIMIT:,} numbers)")
            self.arrays.append(value)
            self._compare(lambda: (value.shape, value.dtype, value.tobytes()))
        elif isinstance(value, dict | list | tuple | set | frozenset | deque):
            self._visit_container(name, value)
        elif isinstance(value, FunctionType):
            self._visit_function(name, value)
        elif isinstance(value, partial | MethodType | property | staticmethod | classmethod):
            for part in ("func", "args", "keywords", "__func__", "__self__", "fget"):
                self._visit(name, getattr(value, part, None))
        else:
            self._visit_object(name, value)

    def _compare(self, read: Callable[[], Any]) -> None:
        self.contents.append((read, read()))

    def _visit_container(self, name: str, container: Any) -> None:
        def parts() -> list[Any]:
            return [*container, *container.values()] if isinstance(container, dict) else list(container)

        if len(container) > _MOST_CHECKS:
            _refuse(name, "is too long to check on every call")
        kept = self._seen[id(parts)] = (parts, parts())  # alive, so that no id is used again
        if not isinstance(container, tuple | frozenset):
            self._compare(lambda: list(map(id, parts())))
        for part in kept[1]:
            self._visit(name, part)

    def _visit_function(self, name: str, function: FunctionType) -> None:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if _is_library(name, function.__globals__.get("__name__"), function.__name__):
            for inside in map(_contents, cells.values()):  # the f of tl.grad(f)
                if callable(inside):
                    self._visit(name, inside)
            return
        variables, attributes = _names_read(function.__code__)
        self._attributes |= attributes
        for kind, variable in variables:
            if kind == "IMPORT_NAME":
                self._read(variable, partial(sys.modules.get, variable, _MISSING))
            elif kind == "LOAD_GLOBAL":
                self._read(variable, partial(function.__globals__.get, variable, _MISSING))
                if variable not in function.__globals__:
                    _is_library(variable, "builtins", variable)
            elif variable in cells:
                self._read(variable, partial(_contents, cells[variable]))
        for defaults in ("__defaults__", "__kwdefaults__"):
            if getattr(function, defaults):
                self._read(f"a default of {name}", partial(getattr, function, defaults))
        if vars(function):
            self._owners.append((name, function, set()))

    def _visit_object(self, name: str, value: Any) -> None:
        if isinstance(value, Iterator):
            _refuse(name, "gives something new each time")
        if isinstance(value, ModuleType):
            _is_library(name, value.__name__)
        elif isinstance(value, type):
            if _is_library(name, value.__module__):
                return
            for base in value.__bases__:
                self._visit(name, base)
        else:
            # A built-in method, such as rng.normal or settings.get, stands for its object.
            self._visit(name, getattr(value, "__self__", None))
            self._visit(name, vars(value).get("__wrapped__") if hasattr(value, "__dict__") else None)
            self._visit(name, type(value))
            if type(value).__module__.startswith(("logging", "tinygrad_lr.compiler", "tinygrad_lr.engine")):
                return
        self._owners.append((name, value, set()))

    def _follow_attributes(self, name: str, owner: Any, followed: set[str]) -> None:
        own = getattr(owner, "__dict__", {})
        if isinstance(owner, ModuleType) and _is_library(name, owner.__name__):
            if owner is np:  # np.random loads on first use, so it may not be in the module's dict yet
                for attribute in self._attributes & {"random", *_IMPURE}:
                    _is_library(f"{name}.{attribute}", f"numpy.{attribute}", attribute)
            return
        if not followed:
            self._compare(lambda: list(own))  # a new attribute could shadow one that was read
        wanted = set(own) if self._attributes & {"getattr", "vars", "__dict__"} else set()
        wanted |= {"__dict__", *self._attributes}
        if isinstance(owner, type):  # Python calls these without naming them
            wanted |= {key for key in own if key[:2] == "__" and isinstance(own[key], FunctionType)} - {
                "__init__"
            }
        for attribute in wanted - followed:
            followed.add(attribute)
            if (
                isinstance(getattr(type(owner), attribute, None), MemberDescriptorType)
                and attribute[:2] != "__"
            ):
                self._read(f"{name}.{attribute}", partial(getattr, owner, attribute, _MISSING))
            elif isinstance(own.get(attribute), FunctionType) or (attribute in own and attribute[:2] != "__"):
                self._read(f"{name}.{attribute}", partial(own.get, attribute, _MISSING))


@lru_cache(1024)
def _names_read(code: CodeType) -> tuple[set[tuple[str, str]], set[str]]:
    """The outer variables that the code reads, and every word that it could use as an attribute."""
    steps = list(dis.get_instructions(code))
    spelled = [f"{step.opname}:{step.argval if 'LOAD' in step.opname else step.argrepr} " for step in steps]
    variables = {
        (step.opname, step.argval)
        for at, step in enumerate(steps)
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "IMPORT_NAME")
        and not _TALLY.match("".join(spelled[at + 1 : at + 4]))
    }
    attributes = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_variables, inner_attributes = _names_read(constant)
            variables, attributes = variables | inner_variables, attributes | inner_attributes
        elif isinstance(constant, str):
            attributes.add(constant)
    return variables, attributes


def _is_library(name: str, module: Any, function: str = "") -> bool:
    """Whether the code can be trusted unread. Library code that depends on the outside world is refused."""
    package = str(module).partition(".")[0].lstrip("_") if module != "__main__" else ""
    if package not in _PURE and package not in sys.stdlib_module_names:
        return False
    if package not in _PURE or str(module).startswith("numpy.random") or function in _IMPURE:
        _refuse(name, "can give something new each time")
    return True


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return _MISSING


def _refuse(name: str, reason: str) -> NoReturn:
    raise TypeError(
        f"the function reads `{name}`, which {reason}. tl.jit would freeze its value; pass it as an argument"
    )
