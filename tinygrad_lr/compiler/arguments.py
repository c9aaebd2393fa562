"""A call's arguments: which are traced, which select the trace, and what the emitted code calls them."""

import copy
import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from types import MethodType, NoneType
from typing import NamedTuple

import numpy as np

from ..capture.libraries import is_readable_class
from ..engine.arrays import as_numbers
from ..engine.graph import Node
from ..engine.tensor import Tensor, leaf
from ..engine.trees import Path, map_with_paths, only_numbers
from ..engine.types import Tree, Value

_PLAIN = (int, str, NoneType, np.integer, np.bool_)  # these select a trace by their value


class HasTensor(Exception):
    """The call is part of a larger graph, which compiled code could not extend."""


class CannotCompile(Exception):
    """Compiled code might not do what the function does. The message says why, and what to write."""


class Call(NamedTuple):
    f: Callable[..., Tree]
    values: Sequence[Tree]  # the positional arguments, and then those given by keyword
    keywords: Sequence[str]
    names: Sequence[str] = ()  # what the emitted code calls each value

    @property
    def places(self) -> list[int | str]:
        return [*range(len(self.values) - len(self.keywords)), *self.keywords]

    def run(self, values: Sequence[Tree]) -> Tree:
        """Call f in the same way, with other values."""
        split = len(values) - len(self.keywords)
        return self.f(*values[:split], **dict(zip(self.keywords, values[split:], strict=True)))

    def parameter_names(self) -> list[str]:
        """What f calls the values."""
        try:
            parameters = list(inspect.signature(self.f).parameters.values())
        except ValueError:  # a ufunc or another built-in
            parameters = []
        names = dict(enumerate(each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD))
        return [place if isinstance(place, str) else names.get(place, f"x{place}") for place in self.places]

    def objects(self) -> dict[int | str, object]:
        """The functions and objects among the values, by place. Those inside containers have none."""
        found = {place: x for place, x in zip(self.places, self.values, strict=True) if _is_object(x)}
        inside: list[object] = []

        def note(tree: Tree, path: Path, value: Value) -> None:
            for key in path:
                if is_readable_class(type(tree)):  # a named tuple may have methods
                    inside.append(type(tree))
                tree = tree[key]
            if _is_object(value):
                inside.append(value)

        for place, tree in zip(self.places, self.values, strict=True):
            if place not in found:
                map_with_paths(partial(note, tree), tree)
        return found | ({"an argument": tuple(inside)} if inside else {})


def signature_of_all(arguments: Iterable[Tree]) -> tuple[object, ...]:
    """What must be the same for two calls to share a trace. The usual kinds go first, for speed."""
    found: list[object] = []
    for argument in arguments:
        kind = type(argument)
        if kind is np.ndarray:
            found += argument.shape, argument.strides, argument.dtype
        else:
            found.append(kind if kind is float or kind is np.float64 else _signature(argument))
    return tuple(found)


def _signature(argument: Tree) -> object:
    kind = type(argument)
    if kind is Tensor:
        raise HasTensor
    if isinstance(argument, _PLAIN) and (kind is int or not is_readable_class(kind)):
        return kind, argument
    if _is_array(argument):
        return kind, signature_of_all([np.asarray(argument)])
    if kind is slice or kind is range:  # as for a batch of rows, and made anew for each call
        return kind, signature_of_all((argument.start, argument.stop, argument.step))
    if isinstance(argument, dict):
        return kind, tuple(argument), signature_of_all(argument.values()), _has_attributes(argument)
    if isinstance(argument, tuple | list):
        return kind, signature_of_all(argument), _has_attributes(argument)
    if hasattr(kind, "__array__"):
        # Labels, masks and the like change what arithmetic means, and compiled code would not follow them.
        raise TypeError(f"tl.jit takes plain arrays, not a {kind.__name__}; pass np.asarray() of it")
    if kind is MethodType:  # `model.forward` is a new object each time
        return id(argument.__func__), id(argument.__self__)
    return id(argument)  # a function or a settings object, which is watched as captured state is


class Argument(NamedTuple):
    """One traced array or float."""

    name: str
    path: str  # where it is found, as in parameters['W1']
    given: type
    by_columns: bool  # a column's entries are nearer to each other in memory than a row's
    is_contiguous: bool


class Arguments:
    """The call's values, with a Tensor in place of each array and float."""

    def __init__(self, call: Call) -> None:
        self.traced: dict[Node, Argument] = {}
        self.fixed: dict[str, Value] = {}  # by the code that reads them, the values that selected the trace
        self.names = call.names
        self.values = [
            map_with_paths(partial(self._stand_in, name, tree), tree)
            for name, tree in zip(call.names, call.values, strict=True)
        ]
        self._before = [_contents(tree) for tree in self.values]

    def _stand_in(self, name: str, container: Tree, path: Path, value: Value) -> Value:
        code = name
        for key in path:
            if not is_literal(key):
                raise CannotCompile(f"{code} has a {type(key).__name__} as a key. Use texts or numbers")
            if _has_attributes(container):  # they would still hold the arrays, and not the Tensors
                raise CannotCompile(f"{code} has attributes as well as entries. Pass a plain dict or tuple")
            self.fixed[f"len({code})"] = len(container)
            container, code = container[key], f"{code}[{key!r}]"
            name = key if type(key) is str else f"{name}{key}"
        if isinstance(value, slice | range):
            self.fixed |= {f"{code}.{end}": getattr(value, end) for end in ("start", "stop", "step")}
        elif _is_array(value):
            array = as_numbers(value)
            by_columns = (
                array.ndim == 2 and min(array.shape) > 1 and abs(array.strides[0]) < abs(array.strides[1])
            )
            tensor = leaf(array[()] if isinstance(value, float | np.floating) else array)
            self.traced[tensor.node] = Argument(name, code, type(value), by_columns, array.flags.forc)
            return tensor
        elif not _is_object(value):
            self.fixed[code] = value
            return copy.deepcopy(value)  # a list of whole numbers, which the function might change
        return value

    def check_untouched(self) -> None:
        for name, tree, before in zip(self.names, self.values, self._before, strict=True):
            if _contents(tree) != before:
                raise TypeError(f"tl.jit cannot change its argument {name}; build a new one and return it")


def is_literal(value: object) -> bool:
    """Whether emitted code can spell the value."""
    if type(value) is tuple or type(value) is list:
        return all(map(is_literal, value))
    return type(value) in (bool, int, float, str, NoneType) or isinstance(value, np.integer)


def _is_array(value: Tree) -> bool:
    if type(value) in (np.ndarray, np.memmap, float) or isinstance(value, np.floating):
        return True
    return type(value) is list and only_numbers(value) and np.asarray(value).dtype.kind == "f" and bool(value)


def _is_object(value: Value) -> bool:
    if isinstance(value, dict | tuple | list):
        return False
    is_plain = isinstance(value, (*_PLAIN, slice, range)) and not is_readable_class(type(value))
    return not (is_plain or _is_array(value))


def _has_attributes(container: Tree) -> bool:
    return type(container) is not dict and bool(getattr(container, "__dict__", None))


def _contents(tree: Tree) -> list[tuple[Path, object]]:
    found: list[tuple[Path, object]] = []
    map_with_paths(lambda path, x: found.append((path, repr(x) if type(x) is list else id(x))), tree)
    return found
