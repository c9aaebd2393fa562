"""A call's arguments: which are traced, which select the trace, and what the emitted code calls them."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine.arrays import as_numbers
from ..engine.graph import Node
from ..engine.tensor import Tensor, leaf
from ..engine.trees import only_numbers

_PLAIN = (int, str, type(None), np.integer, np.bool_)  # these select a trace by their value


class HasTensor(Exception):
    """The call is part of a larger graph, which compiled code could not extend."""


def signature_of_all(arguments: Iterable[Any]) -> tuple[Any, ...]:
    """What must be the same for two calls to share a trace. The usual kinds go first, for speed."""
    found: list[Any] = []
    for argument in arguments:
        kind = type(argument)
        if kind is np.ndarray:
            found += argument.shape, argument.strides, argument.dtype
        else:
            found.append(kind if kind is float or kind is np.float64 else _signature(argument))
    return tuple(found)


def _signature(argument: Any) -> Any:
    kind = type(argument)
    if isinstance(argument, _PLAIN):
        return kind, argument
    if kind is Tensor:
        raise HasTensor
    if _is_array(argument):
        array = as_numbers(argument)
        return kind, array.shape, array.dtype, array.flags.fnc
    if kind is slice or kind is range:  # as for a batch of rows, and made anew for each call
        return kind, signature_of_all((argument.start, argument.stop, argument.step))
    if isinstance(argument, dict):
        return kind, tuple(argument), signature_of_all(argument.values())
    if isinstance(argument, tuple | list):
        return kind, signature_of_all(argument)
    if hasattr(kind, "__array__"):
        # Labels, masks and the like change what arithmetic means, and compiled code would not follow them.
        raise TypeError(f"tl.jit takes plain arrays, not a {kind.__name__}; pass np.asarray() of it")
    return id(argument)  # a function or a settings object, which Captures holds on to and watches


class Argument(NamedTuple):
    """One traced array or float."""

    name: str
    path: str  # where it is found, as in parameters['W1']
    given: type
    by_columns: bool  # laid out in Fortran order
    is_contiguous: bool


class Arguments:
    """The arguments with a Tensor in place of each array and float."""

    def __init__(self, names: Sequence[str], arguments: Sequence[Any]) -> None:
        self.traced: dict[Node, Argument] = {}
        self.fixed: dict[str, Any] = {}  # by path, the values that selected the trace
        self.objects: list[Any] = []
        self.containers: list[tuple[str, Any, list[Any]]] = []
        self.values = [
            self._stand_in(name, name, value) for name, value in zip(names, arguments, strict=True)
        ]

    def _stand_in(self, name: str, path: str, value: Any) -> Any:
        if isinstance(value, _PLAIN):
            self.fixed[path] = value
        elif isinstance(value, slice | range):
            self.fixed |= {f"{path}.{end}": getattr(value, end) for end in ("start", "stop", "step")}
        elif _is_array(value):
            array = as_numbers(value)
            tensor = leaf(array[()] if isinstance(value, float | np.floating) else array)
            self.traced[tensor.node] = Argument(name, path, type(value), array.flags.fnc, array.flags.forc)
            return tensor
        elif isinstance(value, dict | tuple | list):
            self.fixed[f"len({path})"] = len(value)
            inside = {
                key: self._stand_in(key if type(key) is str else f"{name}{key}", f"{path}[{key!r}]", part)
                for key, part in _entries(value)
            }
            value = (
                inside if isinstance(value, dict) else getattr(value, "_make", type(value))(inside.values())
            )
            self.containers.append((path, value, _identities(value)))
        else:
            self.objects.append(value)
        return value

    def check_untouched(self) -> None:
        for path, container, before in self.containers:
            if _identities(container) != before:
                raise TypeError(f"tl.jit cannot change its argument {path}; build a new one and return it")


def parameter_names(f: Callable[..., Any], count: int) -> list[str]:
    """What f calls its first positional arguments."""
    try:
        parameters = inspect.signature(f).parameters.values()
    except ValueError:  # a ufunc or another built-in
        parameters = {}.values()
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return [names[at] if at < len(names) else f"x{at}" for at in range(count)]


def _is_array(value: Any) -> bool:
    if type(value) in (np.ndarray, np.memmap) or isinstance(value, float | np.floating):
        return True
    return type(value) is list and only_numbers(value) and np.asarray(value).dtype.kind == "f" and bool(value)


def _entries(container: Any) -> Any:
    return container.items() if isinstance(container, dict) else enumerate(container)


def _identities(container: Any) -> list[Any]:
    return [(key, id(value)) for key, value in _entries(container)]
