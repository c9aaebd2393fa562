"""A graph keeps the values that it was computed with, whatever happens to the caller's arrays later."""

from typing import Any

import numpy as np

from .node import Node

COPY_LIMIT = 65_536  # copying more would cost as much as the operation, so larger arrays are borrowed
# Where a borrowed array is spot-checked: both ends, and golden-ratio steps, which favour no row or column.
_SPOTS = np.sort(np.append(np.arange(255) * 0.6180339887498949 % 1, 1))


def as_numbers(data: Any) -> np.ndarray:
    """Any array-like as an array of real numbers, without a copy where none is needed."""
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise TypeError("a masked array would lose its mask here; pass array.filled(value) instead")
    array = np.asarray(data)
    if array.dtype.kind in "fiub":
        return array
    # A DataFrame whose columns have different types arrives as objects.
    if array.dtype == object and all(isinstance(entry, int | float | np.number) for entry in array.flat):
        return array.astype(float)
    raise TypeError(f"a Tensor works on real numbers, but this {type(data).__name__} holds {array.dtype}")


def as_floats(data: Any) -> np.ndarray:
    """A float copy: float32 stays float32, and integers and booleans become float64."""
    if type(data) is float:
        return np.array(data)
    array = as_numbers(data)
    return np.array(array, None if array.dtype.kind == "f" else float)


def spot_check(array: np.ndarray) -> bytes:
    return array.flat[(_SPOTS * (array.size - 1)).astype(np.intp)].tobytes()


def check_borrowed(node: Node) -> None:
    """Refuse to go on if an array that the node borrowed has been refilled since."""
    for position, spots in node.borrowed:
        operand, source = node.operands[position], node.inputs[position]
        if spot_check(operand) != spots:
            while isinstance(source, Node) and source.name is None and source.op and source.op.moves:
                source = source.inputs[0]  # name X, not X.T
            name = source.name if isinstance(source, Node) and source.name else "the array"
            raise RuntimeError(
                f"{name} of shape {operand.shape} was changed after {node.op} used it. Arrays of over "
                f"{COPY_LIMIT:,} elements are not copied: call backward() before changing it, or pass a copy"
            )
