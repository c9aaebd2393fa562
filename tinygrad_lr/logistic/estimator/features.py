"""Checking X and the names of its columns.

Some messages carry scikit-learn's own phrases, which its estimator checks and its users look for.
"""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from ...engine.tensor import Tensor
from ..solvers.design import block_size, row_slices

if TYPE_CHECKING:
    import pandas as pd


def as_array(given: object, name: str) -> np.ndarray:
    """Any array-like as an array, without a copy where none is needed."""
    if type(given) is np.ndarray:
        return given
    if hasattr(given, "tocsr"):
        raise TypeError(f"{name} is sparse, and only dense data is supported; pass {name}.toarray()")
    if np.ma.is_masked(given):
        raise ValueError(f"{name} has masked entries; leave those rows out, or fill them in")
    try:
        return np.asarray(given.data if isinstance(given, Tensor) else given)
    except ValueError as error:
        raise ValueError(f"{name} has rows of different lengths") from error


def as_features(given: object) -> np.ndarray:
    """X as an (m, n) array of finite real numbers, in its own dtype if it has one."""
    X = as_array(given, "X")
    if X.ndim == 0:
        raise ValueError(f"X must be an array, a DataFrame or a list of rows, not {type(given).__name__}")
    if X.ndim != 2:
        advice = "X.reshape(len(X), -1) flattens each example"
        if X.ndim < 2:
            advice = "X.reshape(-1, 1) is one feature, and X.reshape(1, -1) is one example"
        raise ValueError(
            f"X needs one row per example and one column per feature, but has shape {X.shape}. "
            f"Reshape your data: {advice}"
        )
    if len(X) == 0:
        raise ValueError(f"X has no rows (shape={X.shape})")
    if X.shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers")
    if X.dtype.kind in "mMV":
        raise ValueError(f"X holds {X.dtype}; turn it into plain numbers, such as a count of days")
    if X.dtype.kind not in "fiub":
        X = _converted(X, given)
    if X.dtype.kind == "f":
        _refuse_gaps(X, given)
    return X


def _converted(X: np.ndarray, given: object) -> np.ndarray:
    numbers = np.empty(X.shape, order="F")
    for column in range(X.shape[1]):
        try:
            numbers[:, column] = X[:, column]
        except (TypeError, ValueError, OverflowError) as error:
            where = _column_name(given, column)
            if "NAType" in str(error):
                raise ValueError(
                    f"X has a missing value (NA) in {where}; drop the row or fill it in"
                ) from None
            raise (TypeError if isinstance(error, TypeError) else ValueError)(
                f"X must hold numbers, but {where} does not ({error}); "
                "text is read only from a pandas DataFrame, by a model that was fitted on one with text"
            ) from None
    return numbers


def _refuse_gaps(X: np.ndarray, given: object) -> None:
    if X.flags.forc and X.itemsize in (4, 8):
        cells = X.ravel("K")
        with np.errstate(all="ignore"):
            if np.isfinite(cells @ cells):  # one quick pass clears nearly every table
                return
    for rows in row_slices(len(X), block_size(X)):
        if not (finite := np.isfinite(X[rows])).all():
            row, column = np.unravel_index(finite.argmin(), finite.shape)
            what = "a missing value (NaN)" if np.isnan(X[rows][row, column]) else "infinity"
            raise ValueError(
                f"X has {what} at row {rows.start + row}, {_column_name(given, int(column))}; "
                "drop the row or fill it in"
            )


def _column_name(given: object, column: int) -> str:
    headings = headings_of(given)
    return f"column {column if headings is None else repr(headings[column])}"


def has_text(X: "pd.DataFrame") -> bool:
    """Whether it has a column of text, categories or dates."""
    kinds = {dtype.kind for dtype in X.dtypes.tolist()}
    return "c" not in kinds and not kinds <= set("fiub")


def is_dataframe(X: object) -> TypeGuard["pd.DataFrame"]:
    pandas = sys.modules.get("pandas")  # if it is not loaded, nobody has made one
    return pandas is not None and isinstance(X, pandas.DataFrame)


def headings_of(X: object) -> list[str] | None:
    """A DataFrame's column names, as text. Columns that are merely numbered in order have none."""
    headings = list(getattr(X, "columns", ()))
    return None if headings == list(range(len(headings))) else list(map(str, headings))


def as_names(names: Sequence[str], n: int, headings: list[str] | None) -> list[str]:
    if isinstance(names, str) or len(names) != n:
        raise ValueError(f"feature_names must be a list of {n} names, one for each column of X")
    names = list(map(str, names))
    if headings not in (None, names):
        raise ValueError("feature_names differs from the names of X's own columns; leave it out")
    return names


def refuse_other_columns(X: object, fitted: list[str] | None, n: int) -> None:
    """Refuse a DataFrame whose columns are not the `fitted` ones, in order. An array is taken as it is."""
    headings, numbers = headings_of(X), list(map(str, range(n)))
    if headings is None:
        if not (hasattr(X, "columns") and fitted and sorted(fitted) == sorted(numbers)):
            return
        headings = numbers
    if fitted is None:
        if sorted(headings) != sorted(numbers):
            return
        fitted = numbers
    if headings == fitted:
        return
    message = "The feature names should match those that were passed during fit.\n"
    unseen, missing = sorted({*headings} - {*fitted}), sorted({*fitted} - {*headings})
    for title, names in (("unseen at fit time", unseen), ("seen at fit time, yet now missing", missing)):
        if names:
            listed = [*names[:5], "..."] if names[5:] else names
            message += f"Feature names {title}:\n" + "".join(f"- {name}\n" for name in listed)
    if not (unseen or missing):
        message += "Feature names must be in the same order as they were in fit.\n"
    raise ValueError(f"{message}Pass the columns that the model was fitted on, in the same order.")
