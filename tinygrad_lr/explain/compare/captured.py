"""Whether a function reads something from outside its arguments that belongs to one point only."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from ...engine.node import Node
from .learner import Names

_LIBRARIES = {"numpy", "scipy", "pandas", "tinygrad_lr", *sys.stdlib_module_names} - {"__main__", "test"}


def holds_graph_values(function: Callable[..., Any], names: Names) -> str:
    """The name of a global, closure or default that may have been computed from the parameters, or ""."""
    tracked = [np.asarray(value) for node, value in names.values.items() if node.requires_grad]
    numbers = {value.item() for value in tracked if value.size == 1}
    for name, value in _reachable(function, set(names.nodes)):
        if isinstance(value, Node):
            stale = value.requires_grad
        elif np.size(value) == 1:
            stale = np.asarray(value).item() in numbers and (
                name in names.nodes or isinstance(value, np.ndarray) or value not in (0, 1)
            )
        else:
            stale = not names.is_data(value)
        if stale:
            return name
    return ""


def _reachable(function: Callable[..., Any], filled: set[str]) -> list[tuple[str, Any]]:
    """The numbers, arrays and Tensors that its code can get at, through helpers, dicts and objects."""
    attributes: set[str] = set()
    while True:  # a method that is found late may name more attributes
        before = len(attributes)
        found = list(_walk(function, filled, attributes))
        if len(attributes) == before:
            return found


def _walk(function: Callable[..., Any], filled: set[str], attributes: set[str]) -> Iterator[tuple[str, Any]]:
    pending: list[tuple[str, Any]] = [("", function)]
    seen: dict[int, Any] = {}
    called = getattr(function, "func", getattr(function, "__func__", function))
    filled = filled | getattr(function, "keywords", {}).keys()  # so their defaults are never read
    while pending:
        name, value = pending.pop()
        if isinstance(value, Node | int | float | np.number | np.ndarray):
            if not isinstance(value, np.ndarray) or value.dtype.kind in "fiub":
                yield name, value
            continue
        if value is None or id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, FunctionType):
            if not _is_library(value.__globals__.get("__name__")):
                attributes |= _names_in(value.__code__)
                pending += _outside_values(value, filled if value is called else set())
        elif isinstance(value, functools.partial):
            bound = [("an argument", x) for x in value.args]
            pending += [
                (name, value.func),
                *bound,
                *value.keywords.items(),
            ]
        elif inspect.ismethod(value):
            pending += [("self", value.__self__), (name, value.__func__)]
        elif isinstance(value, Mapping):
            pending += [(key if isinstance(key, str) else name, entry) for key, entry in value.items()]
        elif isinstance(value, list | tuple):
            pending += [(name, entry) for entry in value]
        elif not (inspect.ismodule(value) and _is_library(value.__name__)):
            pending += _attributes(value, attributes)


def _is_library(module: Any) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(
        *(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType))
    )


def _outside_values(function: FunctionType, filled: set[str]) -> list[tuple[str, Any]]:
    found = [
        (name, function.__globals__[name])
        for name in sorted(_names_in(function.__code__))
        if name in function.__globals__
    ]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found.append((name, cell.cell_contents))
        except ValueError:  # not assigned yet
            continue
    parameters = inspect.signature(function).parameters.items()
    return found + [
        (name, p.default) for name, p in parameters if name not in filled and p.default is not p.empty
    ]


def _attributes(value: Any, used: set[str]) -> list[tuple[str, Any]]:
    """The attributes and methods that the code names, found without running any property."""
    names = sorted({*used, "__call__", "__wrapped__"})
    found = ((name, inspect.getattr_static(value, name, None)) for name in names)
    return [
        (name, getattr(value, name, None) if inspect.ismemberdescriptor(entry) else _unwrapped(entry))
        for name, entry in found
        if entry is not None
    ]


def _unwrapped(entry: Any) -> Any:
    if isinstance(entry, property):
        return entry.fget
    return entry.__func__ if isinstance(entry, staticmethod | classmethod) else entry
