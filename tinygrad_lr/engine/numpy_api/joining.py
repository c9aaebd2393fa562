"""Joining arrays, and cutting them apart."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from .. import operations as ops
from ..lines import refusal
from ..types import Array, Value
from .moving import gather, positions
from .operands import FUNCTIONS, as_dtype, as_operand, finish, holds_operand, implements

_MOST_AT_ONCE = 32  # each input's rule is handed all the inputs, so a long list is joined in stages


@implements(np.concatenate)
def concatenate(
    arrays: Sequence[Value],
    axis: int | None = 0,
    out: Value = None,
    *,
    dtype: DTypeLike | None = None,
    **others: object,
) -> Value:
    arrays = [as_dtype(array, dtype) for array in arrays]
    if axis is None:
        arrays, axis = [array.reshape(-1) for array in arrays], 0
    axis = normalize_axis_index(axis, arrays[0].ndim)
    while len(arrays) > _MOST_AT_ONCE:
        starts = range(0, len(arrays), _MOST_AT_ONCE)
        arrays = [concatenate(arrays[start : start + _MOST_AT_ONCE], axis) for start in starts]
    return finish(ops.concatenation(len(arrays))(*arrays, axis), out, others)


@implements(np.stack)
def stack(arrays: Sequence[Value], axis: int = 0, out: Value = None, **options: Value) -> Value:
    return concatenate([np.expand_dims(as_operand(array), axis) for array in arrays], axis, out, **options)


@implements(np.hstack)
def hstack(tup: Sequence[Value], **options: Value) -> Value:
    arrays = [array if array.ndim else array.reshape(1) for array in map(as_operand, tup)]
    return concatenate(arrays, 0 if arrays[0].ndim == 1 else 1, **options)


@implements(np.vstack)
def vstack(tup: Sequence[Value], **options: Value) -> Value:
    rows = [array if array.ndim > 1 else array.reshape(1, -1) for array in map(as_operand, tup)]
    return concatenate(rows, 0, **options)


@implements(np.column_stack)
def column_stack(tup: Sequence[Value]) -> Value:
    return concatenate(
        [array if array.ndim > 1 else array.reshape(-1, 1) for array in map(as_operand, tup)], 1
    )


@implements(np.append)
def append(arr: Value, values: Value, axis: int | None = None) -> Value:
    return concatenate([arr, values], axis)


@implements(np.insert)
def insert(arr: Value, obj: Value, values: Value, axis: int | None = None) -> Value:
    arr, values = as_operand(arr), as_operand(values)
    if getattr(values, "requires_grad", False) and arr.dtype.kind != "f":
        raise refusal(
            "inserts tracked values into an array of whole numbers. Make the array with dtype=float"
        )
    places = np.insert(
        positions(arr), np.asarray(obj) if holds_operand(obj) else obj, positions(values) + arr.size, axis
    )
    return gather(concatenate([arr, values], None, dtype=arr.dtype), places)


@implements(np.pad)
def pad(array: Value, pad_width: Value, mode: Value = "constant", **options: Value) -> Value:
    if mode in ("edge", "wrap", "reflect", "symmetric") and options.get("reflect_type", "even") == "even":
        return gather(array, np.pad(positions(array), pad_width, mode, **options))
    if mode != "constant" or holds_operand(list(options.values())):
        raise refusal(
            f"pads with mode={mode!r} or with options that are not supported on a Tensor. "
            "Pad with plain constants, 'edge', 'wrap', 'reflect' or 'symmetric', or write np.concatenate"
        )
    padded = np.pad(np.zeros(array.shape, array.dtype), pad_width, mode, **options)
    inside = np.nonzero(np.pad(np.ones(array.shape, bool), pad_width))
    if not array.size:
        return padded
    return ops.ASSIGN(padded, array, *[slice(int(at[0]), int(at[-1]) + 1) for at in inside])


@implements(np.diff)
def diff(a: Value, n: int = 1, axis: int = -1) -> Value:
    before = (slice(None),) * normalize_axis_index(axis, a.ndim)
    for _ in range(n):
        a = a[(*before, slice(1, None))] - a[(*before, slice(None, -1))]
    return a


def _as_numpy_splits(function: Callable[..., list[Array]]) -> Callable[..., list[Value]]:
    def split(ary: Value, indices_or_sections: Value, axis: int = 0) -> list[Value]:
        axis = normalize_axis_index(axis, ary.ndim)
        pieces = function(np.arange(ary.shape[axis]), indices_or_sections)
        cuts = [slice(int(piece[0]), int(piece[-1]) + 1) if len(piece) else slice(0) for piece in pieces]
        return [ary[(slice(None),) * axis + (cut,)] for cut in cuts]

    return split


FUNCTIONS.update({function: _as_numpy_splits(function) for function in (np.split, np.array_split)})
FUNCTIONS[np.vsplit] = lambda ary, sections: np.split(ary, sections, 0)
FUNCTIONS[np.hsplit] = lambda ary, sections: np.split(ary, sections, min(ary.ndim - 1, 1))
