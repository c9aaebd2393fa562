"""The shape and dtype of a result, found without any data, so that formulas are as quick at any size."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from .core.operation import Operation
from .types import Array, Axis, Shape, Value


def placeholder(shape: Shape, dtype: DTypeLike) -> Array:
    """An array of zeros that takes no memory."""
    return np.ndarray(shape, dtype, bytes(16), 0, (0,) * len(shape))


def result_like(op: Operation, operands: Sequence[Value]) -> Array:
    """A placeholder for what the operation would give. The operands may be placeholders themselves."""
    arrays, settings = operands[: len(op.rules)], operands[len(op.rules) :]
    shapes = [getattr(array, "shape", ()) for array in arrays]
    if op.elementwise:
        distinct = {shape for shape in shapes if shape} or {()}
        shape = distinct.pop() if len(distinct) == 1 else np.broadcast_shapes(*shapes)
    elif op.shape:
        shape = op.shape(*shapes, *settings)
    else:  # a row with no shape rule is simply run
        result = op.forward(*operands)
        return placeholder(result.shape, result.dtype)
    if op.selects and not op.elementwise:  # its settings may be positions, which one entry does not have
        return placeholder(shape, arrays[0].dtype)
    return placeholder(shape, np.asarray(op.forward(*map(sample, arrays), *settings)).dtype)


def sample(operand: Value) -> Value:
    """One entry that NumPy's promotion treats as it treats the whole operand."""
    if isinstance(operand, np.ndarray):
        return np.ones((1,) * operand.ndim, operand.dtype)
    return operand


def reduced_axes(axis: Axis, ndim: int) -> tuple[int, ...]:
    return tuple(range(ndim)) if axis is None or ndim == 0 else normalize_axis_tuple(axis, ndim)
