"""Sums, means, norms and the other functions that combine the entries along an axis."""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from .. import operations as ops
from ..core.table import reduced_shape
from ..lines import refusal
from ..shapes import reduced_axes
from ..types import Axis, Value
from .operands import as_dtype, as_operand, finish, implements


@implements(np.sum)
def total(
    a: Value,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Value = None,
    keepdims: bool = False,
    **others: object,
) -> Value:
    if dtype is None and out is None and not others:
        return a.apply(ops.SUM, a, axis, keepdims)
    return finish(ops.SUM(as_dtype(a, dtype), axis, keepdims), out, others)


@implements(np.mean)
def mean(
    a: Value,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Value = None,
    keepdims: bool = False,
    **others: object,
) -> Value:
    if dtype is None and a.dtype.char not in "fdg":
        dtype = float  # a sum of integers or of float16 could overflow where their mean does not
    summed = total(a, axis, dtype, keepdims=keepdims)
    return finish(summed / (a.size // (summed.size or 1)), out, others)


@implements(np.var)
def var(
    a: Value,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Value = None,
    ddof: float = 0,
    keepdims: bool = False,
    **others: object,
) -> Value:
    a = as_dtype(a, dtype)
    summed = total((a - mean(a, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)
    return finish(summed / max(a.size // (summed.size or 1) - ddof, 0), out, others)


@implements(np.std)
def std(
    a: Value,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Value = None,
    ddof: float = 0,
    keepdims: bool = False,
    **others: object,
) -> Value:
    return finish(ops.ROOT(var(a, axis, dtype, ddof=ddof, keepdims=keepdims)), out, others)


@implements(np.max, np.amax)
def largest(
    a: Value, axis: Axis = None, out: Value = None, keepdims: bool = False, **others: object
) -> Value:
    return finish(ops.MAX(a, axis, keepdims), out, others)


@implements(np.min, np.amin)
def smallest(
    a: Value, axis: Axis = None, out: Value = None, keepdims: bool = False, **others: object
) -> Value:
    flip = ops.NEGATIVE if a.dtype.kind == "f" else ops.INVERT  # each reverses the order of its kind
    return finish(flip(ops.MAX(flip(a), axis, keepdims)), out, others)


@implements(np.prod)
def prod(
    a: Value,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Value = None,
    keepdims: bool = False,
    **others: object,
) -> Value:
    """Multiply one half by the other, again and again. Nothing is divided, so a 0 needs no special case."""
    a = as_dtype(a, dtype or np.prod(np.ones(1, a.dtype)).dtype)
    axes, shape = reduced_axes(axis, a.ndim), reduced_shape(a.shape, axis, keepdims)
    if a.size == 0:
        return finish(total(a, axis, keepdims=keepdims) + 1, out, others)
    factors = np.moveaxis(a, axes, range(len(axes))).reshape(-1, *shape)
    odd_ones = []
    while len(factors) > 1:
        half = len(factors) // 2
        if len(factors) % 2:
            odd_ones.append(factors[-1])
        factors = factors[:half] * factors[half : 2 * half]
    return finish(math.prod(odd_ones, start=factors[0].copy()), out, others)


@implements(np.cumsum)
def cumsum(
    a: Value, axis: int | None = None, dtype: DTypeLike | None = None, out: Value = None, **others: object
) -> Value:
    a = as_dtype(a, dtype)
    if axis is None or a.ndim == 0:
        a, axis = a.reshape(-1), 0
    return finish(ops.CUMSUM(a, normalize_axis_index(axis, a.ndim)), out, others)


@implements(np.nansum)
def nansum(a: Value, *args: Value, **options: Value) -> Value:
    return total(ops.WHERE(np.isnan(a), 0, a), *args, **options)


@implements(np.nanmean)
def nanmean(
    a: Value,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Value = None,
    keepdims: bool = False,
    **others: object,
) -> Value:
    summed = nansum(a, axis, dtype, keepdims=keepdims)
    counts = (~np.isnan(a)).sum(axis, keepdims=keepdims)
    return finish(summed / counts.astype(np.result_type(summed.dtype, 1.0)), out, others)


@implements(np.average)
def average(
    a: Value, axis: Axis = None, weights: Value = None, returned: bool = False, *, keepdims: bool = False
) -> Value:
    a = as_operand(a)
    if weights is None:
        result = np.mean(a, axis, keepdims=keepdims)
        return (result, np.full(result.shape, a.size / result.size)[()]) if returned else result
    weights = as_operand(weights)
    if weights.shape != a.shape:
        axes = reduced_axes(axis, a.ndim)
        if axis is None or weights.shape != tuple(a.shape[at] for at in axes):
            raise ValueError(f"weights of shape {weights.shape} do not fit shape {a.shape} along axis={axis}")
        lined_up = [length if at in axes else 1 for at, length in enumerate(a.shape)]
        weights = weights.transpose(np.argsort(axes).tolist()).reshape(lined_up)
    scale = weights.sum(axis, keepdims=keepdims)
    result = (a * weights).sum(axis, keepdims=keepdims) / scale
    return (result, np.broadcast_to(scale, result.shape).copy()[()]) if returned else result


@implements(np.linalg.norm)
def norm(x: Value, ord: float | str | None = None, axis: Axis = None, keepdims: bool = False) -> Value:
    x = x if x.dtype.kind == "f" else x.astype(float)
    axes = reduced_axes(axis, x.ndim)
    if ord is None or (ord, len(axes)) in ((2, 1), ("fro", 2)):
        return ops.ROOT(total(x**2, axis, keepdims=keepdims))
    if len(axes) == 1 and not isinstance(ord, str):
        return _vector_norm(abs(x), ord, axes[0], keepdims)
    if len(axes) == 2 and ord in (1, -1, np.inf, -np.inf):
        sums = total(abs(x), axes[0] if abs(ord) == 1 else axes[1], keepdims=True)
        return (largest if ord > 0 else smallest)(sums, axes, keepdims=keepdims)
    raise refusal(
        f"asks for a norm with ord={ord!r} over {len(axes)} axes, which is not supported on a Tensor. "
        "For the root of the sum of squares, leave out ord="
    )


def _vector_norm(sizes: Value, ord: float, axis: int, keepdims: bool) -> Value:
    if abs(ord) == np.inf:
        return (largest if ord > 0 else smallest)(sizes, axis, keepdims=keepdims)
    if ord == 0:
        return (sizes != 0).sum(axis, keepdims=keepdims).astype(sizes.dtype)
    if ord == 1:
        return total(sizes, axis, keepdims=keepdims)
    summed = total(sizes**ord, axis, keepdims=keepdims)
    return ops.WHERE(summed == 0, 0, summed ** (1 / ord))[()]  # slope 0 at 0, as for the usual norm
