"""Reshaping, transposing, repeating and the other functions that only move entries.

Each gives a view where NumPy gives one, and a new Tensor where NumPy copies.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import operations as ops
from ..core.operation import Operand
from ..lines import refusal
from ..shapes import placeholder, reduced_axes
from ..types import Array, Axis, Value
from .operands import FUNCTIONS, as_operand, holds_operand, implements


@implements(np.reshape)
def reshape(
    a: Value, shape: Value = None, order: str = "C", *, newshape: Value = None, copy: bool | None = None
) -> Value:
    shape = newshape if shape is None else shape
    shape = tuple(shape) if np.iterable(shape) else (shape,)
    moved = ops.RESHAPE(a.T, shape[::-1]).T if _by_columns(a, order) else ops.RESHAPE(a, shape)
    return np.copy(moved) if copy else moved


def _by_columns(a: Value, order: str) -> bool:
    if order not in ("C", "F", "A", "K") or (order == "K" and not a.value.flags.forc):
        raise refusal(f"passes order={order!r}, which is not supported on this Tensor. Write 'C' or 'F'")
    return order == "F" or (order != "C" and a.value.flags.fnc)


@implements(np.ravel)
def ravel(a: Value, order: str = "C") -> Value:
    a = a.T if _by_columns(a, order) else a
    flat = reshape(a, -1)
    return flat.copy() if not a.value.flags.c_contiguous and getattr(flat, "_view", None) else flat


def flatten(a: Value, order: str = "C") -> Value:
    return ravel(a, order).copy()


@implements(np.copy)
def copy(a: Value, order: str = "K", subok: bool = False) -> Value:
    by_columns = order == "F" or (order != "C" and a.value.flags.fnc)
    return ops.ASTYPE(ops.COPY(a.T).T, a.dtype.name) if by_columns else ops.COPY(a)


@implements(np.transpose)
def transpose(a: Value, axes: Axis = None) -> Value:
    return ops.TRANSPOSE(a, None if axes is None else normalize_axis_tuple(axes, a.ndim))


@implements(np.swapaxes)
def swapaxes(a: Value, axis1: int, axis2: int) -> Value:
    axes = list(range(a.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return transpose(a, tuple(axes))


@implements(np.moveaxis)
def moveaxis(a: Value, source: int | Sequence[int], destination: int | Sequence[int]) -> Value:
    labelled = placeholder(tuple(range(a.ndim)), bool)  # the length of each axis is its own number
    return transpose(a, np.moveaxis(labelled, source, destination).shape)


@implements(np.broadcast_to)
def broadcast_to(array: Value, shape: Value, subok: bool = False) -> Value:
    return ops.BROADCAST_TO(array, np.broadcast_shapes(shape))


@implements(np.flip)
def flip(m: Value, axis: Axis = None) -> Value:
    axes = reduced_axes(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if at in axes else None) for at in range(m.ndim))]


@implements(np.take_along_axis)
def take_along_axis(arr: Value, indices: Value, axis: int | None = -1) -> Value:
    arr, indices = as_operand(arr), as_operand(indices)
    if axis is None:
        arr, axis = arr.reshape(-1), 0
    if indices.ndim != arr.ndim:
        raise ValueError(f"take_along_axis needs indices with {arr.ndim} axes, not shape {indices.shape}")
    key: list[Value] = list(np.indices(arr.shape, sparse=True))
    key[normalize_axis_index(axis, arr.ndim)] = indices
    return ops.INDEX(arr, *[part if isinstance(part, Operand) else part.copy() for part in key])


@implements(np.take)
def take(a: Value, indices: Value, axis: int | None = None) -> Value:
    a = as_operand(a)
    if axis is None:
        a, axis = a.reshape(-1), 0
    key = (slice(None),) * normalize_axis_index(axis, a.ndim)
    return ops.INDEX(a, *key, as_operand(indices).copy())


@implements(np.sort)
def sort(a: Value, axis: int | None = -1) -> Value:
    return take_along_axis(a, np.argsort(a, axis), axis)


@implements(np.diagonal)
def diagonal(a: Value, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    at = np.arange(np.diagonal(placeholder(a.shape, bool), offset, axis1, axis2).shape[-1])
    if (a.ndim, axis1, axis2) != (2, 0, 1):
        a = moveaxis(a, (axis1, axis2), (-2, -1))
    return a.view_of_entries(..., at + max(-offset, 0), at + max(offset, 0))


@implements(np.diag)
def diag(v: Value, k: int = 0) -> Value:
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"np.diag needs a vector or a matrix, not shape {v.shape}")
    at = np.arange(len(v))
    return ops.SCATTER(v, (len(v) + abs(k),) * 2, at + max(-k, 0), at + max(k, 0))


def positions(a: Value) -> Array:
    """The entries of `a`, numbered. Moving these with NumPy's own function shows where each one goes."""
    return np.arange(a.size).reshape(a.shape)


def gather(a: Value, places: Array) -> Value:
    """The entries with these numbers."""
    return (a if a.ndim == 1 else a.reshape(-1))[np.asarray(places)]


def _as_numpy_moves(function: Callable[..., Array]) -> Callable[..., Value]:
    def moved(a: Value, *args: Value, **options: Value) -> Value:
        if holds_operand([*args, *options.values()]):
            raise refusal(
                f"gives np.{function.__name__} a Tensor as a count or position. Pass plain integers"
            )
        return gather(a, function(positions(a), *args, **options))

    return moved


def _as_numpy_reshapes(function: Callable[..., Array]) -> Callable[..., Value]:
    def reshaped(a: Value, *args: Value, **options: Value) -> Value:
        if holds_operand(args):  # np.atleast_2d(a, b)
            return tuple(function(each) for each in (a, *args))
        return a.reshape(function(placeholder(a.shape, bool), *args, **options).shape)

    return reshaped


def _as_numpy_masks(function: Callable[..., Array]) -> Callable[..., Value]:
    return lambda m, k=0: ops.WHERE(function(np.ones(m.shape, bool), k), m, 0)


_MOVES: Sequence[Callable[..., Array]] = (np.tile, np.repeat, np.roll, np.delete)
_RESHAPES: Sequence[Callable[..., Array]] = (np.squeeze, np.expand_dims, np.atleast_1d, np.atleast_2d)
FUNCTIONS.update({function: _as_numpy_moves(function) for function in _MOVES})
FUNCTIONS.update({function: _as_numpy_reshapes(function) for function in _RESHAPES})
FUNCTIONS.update({function: _as_numpy_masks(function) for function in (np.triu, np.tril)})
FUNCTIONS.update({np.flipud: lambda m: flip(m, 0), np.fliplr: lambda m: flip(m, 1)})
