"""The arguments of a recorded call, and the parameters among them."""

from __future__ import annotations

import copy
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from types import MethodType, ModuleType
from typing import cast

import numpy as np

from ..engine.arrays import as_floats
from ..engine.tensor import Tensor
from ..engine.trees import Path, map_with_paths
from ..engine.types import Tree, Value
from .methods import OnACopy, attributes_of
from .values import is_array, maker_of

Convert = Callable[[str, Value], Value]  # gets an array's name, and the array
_BIAS = re.compile(r"\.(b\d*|bias\w*|intercept_?)$")


class Arguments:
    """Kept as they were given, whatever the caller or the function does to them later."""

    def __init__(
        self, function: Callable[..., Tree], args: Iterable[Tree], kwargs: Mapping[str, Tree], wrt: list[str]
    ) -> None:
        self.wrt = wrt
        self.tracked = list(dict.fromkeys(re.split(r"[.\[]", name)[0] for name in wrt))  # l1 for l1.W
        attributes = attributes_of(function)
        if held := [name for name in self.tracked if name in attributes]:
            function = OnACopy(cast(MethodType, function), held)
        self.function = function
        try:
            self.call = inspect.signature(function).bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"record cannot call the function with these arguments: {error}") from None
        self.call.apply_defaults()
        kinds = {parameter.kind: name for name, parameter in self.call.signature.parameters.items()}
        self.keywords = kinds.get(inspect.Parameter.VAR_KEYWORD, "")  # the name of **kwargs
        given = dict(self.call.arguments)
        given |= given.pop(self.keywords, {})
        if not wrt or not all(name in given for name in self.tracked):
            arguments = ", ".join(name for name in given if name not in attributes)
            others = f", or attributes of its object, which are {', '.join(attributes)}" if attributes else ""
            raise ValueError(f"wrt={wrt} must name arguments of the function, which are {arguments}{others}")
        self.given = given
        self.given = self.converted(_copied, _copied)

    def changed(self, arguments: Mapping[str, Tree], parameters: Mapping[str, Value]) -> Arguments:
        """The same, but for some whole arguments and some of the parameters."""

        def moved(name: str, old: Value) -> Value:
            if name not in parameters:
                return old
            return _like(
                old,
                np.array(parameters[name].data if isinstance(parameters[name], Tensor) else parameters[name]),
            )

        changed = copy.copy(self)
        changed.given = {**self.given, **arguments}
        changed.given = changed.converted(moved, lambda name, value: value)
        return changed

    def converted(self, parameter: Convert, data: Convert) -> dict[str, Tree]:
        """The arguments by name, with each array put through one of the two. The parameters go first."""
        seen: set[str] = set()

        def convert(root: str, name: str, value: Value, in_object: bool) -> Value:
            if root not in self.wrt:
                is_parameter = any(
                    name == each or name.startswith((f"{each}.", f"{each}[")) for each in self.wrt
                )
            else:  # an object also holds settings, such as a rate
                is_parameter = (
                    not in_object or is_array(value) or isinstance(value, list) or bool(_BIAS.search(name))
                )
            if not is_parameter or not _is_numbers(value):
                return data(name, value)
            if name in seen:
                raise ValueError(f"two of the parameters in wrt are called {name!r}; give one another key")
            seen.add(name)
            return parameter(name, value)

        values = {root: _Walk(root, convert).through(self.given[root]) for root in self.tracked}
        if not seen:
            raise TypeError(f"wrt names {', '.join(self.wrt)}, which holds no array and no number")
        others = {name: value for name, value in self.given.items() if name not in values}
        return values | {name: _map(data, name, value) for name, value in others.items()}

    def passed(self, values: Mapping[str, Tree]) -> inspect.BoundArguments:
        arguments = self.call.arguments.copy()
        for name, old in arguments.items():
            arguments[name] = {key: values[key] for key in old} if name == self.keywords else values[name]
        return inspect.BoundArguments(self.call.signature, arguments)


class _Walk:
    """Goes through an argument of `wrt`, and through the attributes of any object in it, such as a layer."""

    def __init__(self, root: str, convert: Callable[[str, str, Value, bool], Value]) -> None:
        self.root = root
        self.convert = convert
        self.copies: dict[int, object] = {}  # layers may point at each other

    def through(self, tree: Tree, name: str = "") -> Tree:
        def visit(label: str, value: Value) -> Value:
            if not _is_object(value):
                return self.convert(self.root, label, value, bool(name))
            if id(value) not in self.copies:
                twin = self.copies[id(value)] = copy.copy(value)
                vars(twin).update(
                    {key: self.through(part, f"{label}.{key}") for key, part in vars(value).items()}
                )
            return self.copies[id(value)]

        return _map(visit, name or self.root, tree, nested=bool(name))


def _map(convert: Convert, name: str, tree: Tree, nested: bool = False) -> Tree:
    """The names are W1 for a dict's key, and layers[0] or layers[0].W for what lies in a list or deeper."""

    def label(path: Path) -> str:
        text = name
        for depth, key in enumerate(path):
            if depth == 0 and not nested and (isinstance(key, str) or hasattr(tree, "_fields")):
                text = key if isinstance(key, str) else tree._fields[key]
            else:
                text += f".{key}" if isinstance(key, str) else f"[{key}]"
        return text

    return map_with_paths(lambda path, value: convert(label(path), value), tree)


def _is_object(value: object) -> bool:
    if (
        isinstance(value, type | ModuleType | Tensor)
        or inspect.isroutine(value)
        or hasattr(value, "__array__")
    ):
        return False
    return hasattr(value, "__dict__") and not isinstance(value, np.ufunc)


def _is_numbers(value: object) -> bool:
    return (
        isinstance(value, int | float | np.number | Tensor)
        or is_array(value)
        or (isinstance(value, list) and bool(value))
    )


def _copied(name: str, value: Value) -> Value:
    if isinstance(value, Tensor):
        return value.data.copy("K")
    if isinstance(value, np.ndarray):
        return value.copy("K")
    return copy.deepcopy(value) if isinstance(value, list) or is_array(value) else value


def for_the_function(name: str, value: Value) -> Value:
    """Data that the function is free to change. A float is its own object, so that the tape can know it."""
    return value * 1 if isinstance(value, float | np.number) else _copied(name, value)


def as_parameter(value: Value) -> Value:
    """A copy in floats, and still a matrix or a table if it was one."""
    return _like(value, as_floats(np.asarray(value)))


def _like(old: Value, array: np.ndarray) -> Value:
    make = maker_of(old) if is_array(old) else None
    return make(array) if make else array if array.ndim or isinstance(old, np.ndarray) else array[()]
