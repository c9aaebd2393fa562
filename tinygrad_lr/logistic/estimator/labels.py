"""Checking y and the weights of rows and classes.

Some messages carry scikit-learn's own phrases, which its estimator checks and its users look for.
"""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np

from .conventions import familiar, warn
from .features import as_array

MAX_CLASSES = 1_000


def as_labels(given: object, m: int) -> np.ndarray:
    """y as a vector of m labels of any type. A column or a row will do."""
    if given is None:
        raise ValueError("LogisticRegression requires y to be passed, but the target y is None")
    y = as_array(given, "y")
    if y.dtype.kind == "U" and isinstance(given, list | tuple) and (y == "nan").any():
        y = np.array(given, object)  # NumPy has spelled out a NaN among words
    if y.ndim not in (1, 2) or y.size not in y.shape:
        advice = "; if it is one-hot, pass y.argmax(axis=1)" if y.ndim == 2 and len(y) == m else ""
        raise ValueError(f"y needs one label per example, but has shape {y.shape}{advice}")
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


def _is_missing(label: object) -> bool:
    if isinstance(label, float | np.floating):
        return not math.isfinite(label)
    return label is None or type(label).__name__ in ("NAType", "NaTType")


def find_classes(given: object, m: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and the number of each row's class."""
    y = as_labels(given, m)
    if (kind := familiar("DataConversionWarning", None)) and as_array(given, "y").shape == (m, 1):
        # A column is as good as a vector here, but scikit-learn requires its estimators to say this.
        warn("A column-vector y was passed when a 1d array was expected; it is read as y.ravel().", kind)
    classes = y[_first_of_each_class(y)]
    if len(classes) == 1:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; fitting needs examples of two")
    try:
        classes.sort()
    except TypeError:
        raise ValueError(f"the labels {some_of(classes)} are of different types; use one type") from None
    if len(classes) > max(m / 2, 10):
        warn(
            f"y has {len(classes):,} classes in {m:,} rows, so it looks like a measurement or an id. "
            "Logistic regression predicts classes.",
            UserWarning,
        )
    return classes, _class_numbers(y, classes)


def _first_of_each_class(y: np.ndarray) -> list[int]:
    """With few classes, comparing is several times faster than the sorting in np.unique."""
    rows = [0]
    is_seen = y == y[0]
    while not is_seen[row := int(is_seen.argmin())]:
        rows.append(row)
        is_seen |= y == y[row]
        if len(rows) > 2 and any(_is_fraction(label) for label in y[rows[-3:]].tolist()):
            raise ValueError(
                f"Unknown label type: y is continuous ({some_of(y[rows])}, ...), and must hold classes"
            )
        if len(rows) > MAX_CLASSES:
            raise ValueError(
                f"y has over {MAX_CLASSES:,} classes, which is the limit: {some_of(y[rows])}. "
                "Logistic regression predicts classes, not measurements"
            )
    return rows


def _is_fraction(label: object) -> bool:
    return isinstance(label, float) and not label.is_integer()


def some_of(labels: np.ndarray) -> str:
    return ", ".join(map(repr, labels[:10].tolist())) + (", ..." if len(labels) > 10 else "")


def _class_numbers(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The position of each label among the classes, in as few bytes as will do. Any other label gets 0."""
    numbers = np.zeros(len(y), np.min_scalar_type(len(classes)))
    for number in np.arange(1, len(classes), dtype=numbers.dtype):
        numbers += number * (y == classes[number])
    return numbers


def encode(given: object, m: int, classes: np.ndarray) -> np.ndarray:
    """The number of each row's class, given the classes that a model was fitted on."""
    y = as_labels(given, m)
    numbers = _class_numbers(y, classes)
    if (unknown := y[(numbers == 0) & (y != classes[0])]).size:
        raise ValueError(
            f"y has the label {some_of(unknown[:1])}, but the model's classes are [{some_of(classes)}]"
        )
    return numbers


def with_weight(classes: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes and y, less any class whose rows all have no weight."""
    has_weight = np.bincount(y, weights) > 0
    if np.count_nonzero(has_weight) < 2:
        raise ValueError("only one class has any weight; fitting needs examples of two")
    numbers = np.maximum(np.cumsum(has_weight) - 1, 0).astype(y.dtype)
    return classes[has_weight], numbers[y]


def as_weights(sample_weight: object, m: int) -> np.ndarray | None:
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
    class_weight: object, classes: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> np.ndarray | None:
    """Multiply each row's weight by that of its class."""
    if class_weight is None:
        return weights
    labels = classes.tolist()
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(y, weights)
        factors = totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1))
    elif isinstance(class_weight, Mapping):
        for label, factor in class_weight.items():
            if label not in labels:
                raise ValueError(f"class_weight names {label!r}, but the classes are {labels}")
            if not (isinstance(factor, Real) and 0 < float(factor) < math.inf):
                raise ValueError(f"class_weight for {label!r} must be a number above 0, not {factor!r}")
        factors = np.array([class_weight.get(label, 1) for label in labels], float)
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict by label, not {class_weight!r}")
    return factors[y] if weights is None else factors[y] * weights
