"""The kinds of value that go on the tape: floats, arrays, matrices and pandas' tables."""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from ..engine.types import Value

Function = Callable[..., Value]
NUMBERS = (float, np.floating, np.integer)  # not int or bool: Python shares one object among all its 0s
_WHOLE = 1024  # the fingerprint of an array up to this size holds all of it


def is_table(value: object) -> bool:
    """A Series or a DataFrame. A program that has not imported pandas has none."""
    pandas = sys.modules.get("pandas")
    return isinstance(value, (getattr(pandas, "Series", ()), getattr(pandas, "DataFrame", ())))


def is_array(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "fiubO"
    return is_table(value)


def is_numeric(value: object) -> bool:
    return isinstance(value, NUMBERS) or is_array(value)


def snapshot(array: Value) -> np.ndarray:
    """A copy as a plain array, with NaN in place of text."""
    if is_table(array) and array.ndim == 2 and array.dtypes.nunique() > 1:
        return np.column_stack([snapshot(column) for _, column in array.items()])
    copied = np.array(array)
    if copied.dtype.kind in "fiub":
        return copied
    try:
        return copied.astype(float) if copied.dtype == object else np.full(copied.shape, np.nan)
    except (TypeError, ValueError):
        return np.full(copied.shape, np.nan)


def sample_of(array: np.ndarray) -> np.ndarray:
    """Some entries from all over the array, for a quick comparison."""
    plain = np.asarray(array)
    return plain if plain.size <= _WHOLE else plain.flat[:: plain.size // 101 | 1]


def fingerprint(array: Value) -> object:
    """Changes when the array does. What it misses, an entry's own check finds; see Entry.opaque."""
    return (array.shape, sample_of(array).tobytes()) if isinstance(array, np.ndarray) else array.shape


def maker_of(array: Value) -> Function | None:
    """A function that turns a plain array back into this kind of matrix or table."""
    if isinstance(array, np.ndarray):
        return np.asmatrix if isinstance(array, np.matrix) else None
    return table_maker(array)


def table_maker(table: Value) -> Function:
    labels = {"columns": table.columns} if table.ndim == 2 else {"name": table.name}
    kind: Function = type(table)
    return partial(kind, index=table.index, **labels)


def agree(first: Value, second: Value) -> bool:
    """Whether two results are equal but for rounding."""
    if type(first) in (float, np.float64) and type(second) in (float, np.float64) and first == second:
        return True
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape:
        return False
    if first.tobytes() == second.tobytes():
        return True
    coarse = any(array.dtype in (np.float16, np.float32) for array in (first, second))
    tolerance = 1e-4 if coarse else 1e-10
    largest = np.abs(second[np.isfinite(second)].astype(float)).max(initial=0)
    return bool(np.allclose(first, second, tolerance, tolerance * largest, equal_nan=True))
