"""Placeholders: arrays with a shape and a dtype but no memory, so compiling is as quick at any size."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..engine import operations as ops

# A Python float takes on the precision of the array that it meets, which a float64 does not.
PYTHON_FLOAT = np.dtype(float, metadata={"python": True})
PYTHON_BOOL = np.dtype(bool, metadata={"python": True})  # True + True is 2, where NumPy's is True
_COMPARISONS = (ops.LESS, ops.LESS_EQUAL, ops.GREATER, ops.GREATER_EQUAL, ops.EQUAL, ops.NOT_EQUAL)
_OPERATORS = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.DIVIDE, ops.POWER, ops.NEGATIVE, ops.ABSOLUTE)


def placeholder(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    return np.ndarray(shape, dtype, bytes(16), 0, (0,) * len(shape))


def result_of(op: ops.Operation, *operands: Any) -> np.ndarray:
    """A placeholder for what the operation would give."""
    if op.moves:
        moved = operands[0] if op is ops.COPY else op.forward(*operands)
        return placeholder(moved.shape, moved.dtype.str)
    if op is ops.SCATTER:
        return placeholder(operands[1], operands[0].dtype)
    arrays, settings = operands[: len(op.rules)], operands[len(op.rules) :]
    shapes = [getattr(array, "shape", ()) for array in arrays]
    samples = [sample(array) for array in arrays]
    if all(type(number) in (bool, int, float) for number in samples):
        if op in _OPERATORS:
            return placeholder((), PYTHON_FLOAT)
        if op in (*_COMPARISONS, ops.AND, ops.OR):
            return placeholder((), PYTHON_BOOL)
        samples = [np.bool_(number) if type(number) is bool else np.float64(number) for number in samples]
    dtype = op.forward(*samples, *settings).dtype  # NumPy also finds bad settings here
    if op is ops.MATMUL:
        return placeholder(_product_shape(*shapes), dtype)
    if not op.elementwise:
        axes, keepdims = reduced_axes(settings[0], len(shapes[0])), settings[1]
        kept = [1 if axis in axes else n for axis, n in enumerate(shapes[0]) if keepdims or axis not in axes]
        return placeholder(tuple(kept), dtype)
    distinct = {shape for shape in shapes if shape} or {()}
    return placeholder(distinct.pop() if len(distinct) == 1 else np.broadcast_shapes(*shapes), dtype)


def sample(operand: Any) -> Any:
    """One entry that NumPy's promotion treats as it treats the whole operand."""
    if not isinstance(operand, np.ndarray):
        return operand
    if operand.dtype.metadata:
        return True if operand.dtype.kind == "b" else 1.0
    return np.zeros((1,) * operand.ndim, operand.dtype)


def reduced_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    return tuple(range(ndim)) if axis is None or ndim == 0 else normalize_axis_tuple(axis, ndim)


def _product_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    if a[-1] != b[max(len(b) - 2, 0)]:
        raise ValueError("the inner sizes differ")
    return (*np.broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], *b[1:][-1:])
