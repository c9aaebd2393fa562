"""Taking in the user's arrays. A graph owns its values, whatever happens to those arrays later."""

import weakref

import numpy as np

from .lines import refusal
from .types import Array, Value

_WORTH_SHARING = 16_384  # entries. A smaller array is copied faster than it is looked up
_copies: weakref.WeakValueDictionary[object, Array] = weakref.WeakValueDictionary()


def as_numbers(data: Value) -> Array:
    """Any array-like as an array of real numbers, without a copy where none is needed."""
    if type(data) is np.ndarray and data.dtype.kind in "fiub":
        return data
    if getattr(data, "_mask", None) is not None and np.ma.is_masked(data):
        raise TypeError("a masked array would lose its mask here; pass array.filled(value) instead")
    array = np.asarray(data)
    if array.dtype.kind in "fiub":
        return array
    # A DataFrame whose columns have different types arrives as objects.
    if array.dtype == object and all(isinstance(entry, int | float | np.number) for entry in array.flat):
        return array.astype(float)
    raise TypeError(f"a Tensor works on real numbers, but this {type(data).__name__} holds {array.dtype}")


def as_floats(data: Value) -> Array:
    """A float copy: float32 stays float32, and integers and booleans become float64."""
    array = as_numbers(data)
    return np.array(array, None if array.dtype.kind == "f" else float)


def refuse_matrix(data: Value) -> None:
    if isinstance(data, np.matrix):
        raise refusal(
            "uses np.matrix, for which * means a matrix product. Tensors follow plain arrays: "
            "write np.asarray(M) for the matrix M, and @ for its products"
        )


def owned(data: Value) -> Array:
    """A copy that nobody else can change. A large array is copied once, for as long as it stays the same."""
    if type(data) is not np.ndarray or data.dtype.kind not in "fiub":
        refuse_matrix(data)
        data = as_numbers(data)
    if data.size < _WORTH_SHARING:
        return data.copy("K")
    place = (data.__array_interface__["data"][0], data.shape, data.strides, data.dtype)
    kept = _copies.get(place)
    if kept is None or not identical(kept, data):
        kept = _copies[place] = data.copy("K")
    return kept


def identical(a: Array, b: Array) -> bool:
    """Whether two arrays are the same in every bit. Unlike ==, it finds a NaN equal to itself."""
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    if a.size < _WORTH_SHARING or a.itemsize > 8:
        return a.tobytes() == b.tobytes()
    bits = f"u{a.itemsize}"
    return np.array_equal(a.view(bits), b.view(bits))
