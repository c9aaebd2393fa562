"""Checking y and the weights of rows and classes.

Some messages carry scikit-learn's own phrases, which its estimator checks and its users look for.
"""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from .conventions import familiar, warn
from .features import as_array


def as_labels(given: Any, m: int) -> np.ndarray:
    """y as a vector of m labels of any type. A column or a row will do."""
    if given is None:
        raise ValueError("LogisticRegression requires y to be passed, but the target y is None")
    y = as_array(given, "y")
    if y.dtype.kind == "U" and isinstance(given, list | tuple) and (y == "nan").any():
        y = np.array(given, object)  # NumPy has spelled out a NaN among words
    if y.ndim not in (1, 2) or y.size not in y.shape:
        raise ValueError(f"y needs one label per example, but has shape {y.shape}")
    if y.size != m:
        raise ValueError(
            f"X and y have different lengths: {m:,} rows and {y.size:,} labels. X needs one row per example"
        )
    y = y.reshape(m)
    if y.dtype == object:
        is_missing = np.fromiter(map(_is_missing, y), bool, m)
    else:
        is_missing = ~np.isfinite(y) if y.dtype.kind in "fmM" else np.zeros(1, bool)
    if is_missing.any():
        row = is_missing.argmax()
        raise ValueError(f"y has a missing (NaN) or infinite label at row {row}: {y[row]}; drop that row")
    return y


def _is_missing(label: Any) -> bool:
    if isinstance(label, float | np.floating):
        return not math.isfinite(label)
    return label is None or type(label).__name__ in ("NAType", "NaTType")


def find_classes(given: Any, m: int) -> tuple[np.ndarray, np.ndarray]:
    """The two classes in order, and y as 0.0 and 1.0."""
    y = as_labels(given, m)
    if (kind := familiar("DataConversionWarning", None)) and as_array(given, "y").shape == (m, 1):
        # A column is as good as a vector here, but scikit-learn requires its estimators to say this.
        warn("A column-vector y was passed when a 1d array was expected; it is read as y.ravel().", kind)
    # Comparing is several times faster than the sorting in np.unique.
    is_first = y == y[0]
    other = is_first.argmin()
    if is_first[other]:
        raise ValueError(f"y has only one class, {y[:1].tolist()[0]!r}; fitting needs examples of two")
    if np.count_nonzero(is_first | (y == y[other])) < m:
        _refuse_many_classes(y)
    classes = y[[0, other]]
    try:
        is_descending = classes[1] < classes[0]
    except TypeError:
        raise ValueError(f"the labels {classes.tolist()} are of different types; use one type") from None
    return (classes[::-1].copy(), is_first.astype(float)) if is_descending else (classes, 1.0 - is_first)


def _refuse_many_classes(y: np.ndarray) -> None:
    found = list(dict.fromkeys(y.tolist()))
    shown = ", ".join(map(repr, found[:5])) + ", ..." * (len(found) > 5)
    if y.dtype.kind == "f" and (y % 1).any():
        raise ValueError(f"Unknown label type: y is continuous ({shown}), and must hold two classes")
    raise ValueError(f"Only binary classification is supported. y has {len(found):,} classes: {shown}")


def encode(given: Any, m: int, classes: np.ndarray) -> np.ndarray:
    """y as 0.0 and 1.0, given the classes that a model was fitted on."""
    y = as_labels(given, m)
    is_zero, is_one = y == classes[0], y == classes[1]
    if (unknown := y[~(is_zero | is_one)]).size:
        raise ValueError(
            f"y has the label {unknown[:1].tolist()[0]!r}, but the model's classes are {classes.tolist()}"
        )
    return is_one.astype(float)


def as_weights(sample_weight: Any, m: int) -> np.ndarray | None:
    """One weight per row, or None if none were given. One number stands for every row."""
    if sample_weight is None:
        return None
    try:
        weights = as_array(sample_weight, "sample_weight").astype(float, copy=False)
    except (TypeError, ValueError):
        raise ValueError("sample_weight must hold one number per row") from None
    weights = np.full(m, weights) if weights.ndim == 0 else weights
    if weights.shape != (m,):
        raise ValueError(f"sample_weight needs one number per row, shape {(m,)}, but has {weights.shape}")
    if (is_bad := ~((weights >= 0) & (weights < np.inf))).any():
        row = is_bad.argmax()
        raise ValueError(f"sample_weight must be finite and not negative, but is {weights[row]} at row {row}")
    if not weights.any():
        raise ValueError("every sample weight is zero, so there is nothing to fit or score")
    return weights


def weigh_classes(
    class_weight: Any, classes: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> np.ndarray | None:
    """Multiply each row's weight by that of its class."""
    if class_weight is None:
        return weights
    labels, index = classes.tolist(), y.astype(np.intp)
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(index, weights)
        factors = totals.sum() / (2 * np.where(totals > 0, totals, 1))
    elif isinstance(class_weight, Mapping):
        for label, factor in class_weight.items():
            if label not in labels:
                raise ValueError(f"class_weight names {label!r}, but the classes are {labels}")
            if not (isinstance(factor, Real) and 0 < float(factor) < math.inf):
                raise ValueError(f"class_weight for {label!r} must be a number above 0, not {factor!r}")
        factors = np.array([class_weight.get(label, 1) for label in labels], float)
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict by label, not {class_weight!r}")
    return factors[index] if weights is None else factors[index] * weights
