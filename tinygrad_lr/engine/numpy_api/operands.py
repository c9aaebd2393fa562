"""The arguments of NumPy's functions: arrays, lists of Tensors, indexes and options."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from ..arrays import as_numbers, owned, refuse_matrix
from ..core.operation import Operand
from ..lines import refusal
from ..types import Key, Value

Function = TypeVar("Function", bound=Callable[..., Value])

# What np.sum(t) and NumPy's other functions do on a Tensor.
FUNCTIONS: dict[Callable[..., Value], Callable[..., Value]] = {}

_OUR_SPELLING = {"dim": "axis=", "dims": "axis=", "keepdim": "keepdims=", "unbiased": "ddof=", "p": "ord="}
_INSTEAD = {"where": "np.where(mask, x, 0) first", "initial": "it as one more term"}


def implements(*functions: Callable[..., Value]) -> Callable[[Function], Function]:
    def register(ours: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(functions, ours))
        return ours

    return register


def is_operand(given: Value) -> bool:
    """Whether it is a Tensor or a symbol, and not plain NumPy."""
    return isinstance(given, Operand)


def holds_operand(given: Value) -> bool:
    """Whether it is a Tensor, or a list or tuple with one inside."""
    if type(given) in (list, tuple):
        return any(map(holds_operand, given))
    return isinstance(given, Operand)


def as_operand(given: Value) -> Value:
    """A Tensor, or else an array. A list with Tensors in it is stacked, so that none leaves the graph."""
    if isinstance(given, Operand):
        return given
    if holds_operand(given):
        return np.stack([as_operand(entry) for entry in given])
    refuse_matrix(given)
    if hasattr(given, "as_constant"):  # the result of .item()
        given.look.joined_an_array = True
    return as_numbers(given)


def index_parts(key: Key) -> list[Value]:
    """The parts of x[i, j]. Lists and arrays are copied, as the caller may change them later."""
    parts: list[Value] = []
    for part in key if type(key) is tuple else (key,):
        if part is None or part is ... or isinstance(part, Operand | int | slice | np.integer):
            parts.append(part)
        else:
            parts.append(owned(part) if np.size(part) else np.zeros(np.shape(part), int))
    return parts


def finish(result: Value, out: Value, others: Mapping[str, object]) -> Value:
    """Honour `out=`, and refuse by name any option that was not understood."""
    for name, value in others.items():
        if name in _OUR_SPELLING:
            raise refusal(f"uses PyTorch's {name}=. Tensors follow NumPy: write {_OUR_SPELLING[name]}")
        if not (name == "where" and value is True):
            instead = f"Write {_INSTEAD[name]}" if name in _INSTEAD else "Leave it out"
            raise refusal(f"passes {name}=, which is not supported on a Tensor. {instead}")
    if out is None:
        return result
    return (out if is_operand(out) else result).store(result, out)


def as_dtype(x: Value, dtype: Value) -> Value:
    """The operand, in the precision that a `dtype=` option asks for."""
    x = as_operand(x)
    return x if dtype is None or x.dtype == dtype else x.astype(dtype)
