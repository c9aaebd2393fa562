"""A fitted estimator, or a learner's own (W, b) in any layout, as one linear model with its rows."""

from typing import NamedTuple

import numpy as np

from ..engine.types import ArrayLike
from ..logistic.estimator import LogisticRegression, features, labels
from ..logistic.estimator.fitted import USUAL_THRESHOLD, name_terms

Model = LogisticRegression | tuple[ArrayLike, ArrayLike]


class Linear(NamedTuple):
    W: np.ndarray  # (1, n) for two classes, and otherwise (k, n)
    b: np.ndarray
    X: np.ndarray  # (m, n)
    y: np.ndarray  # the number of each row's class
    classes: np.ndarray
    names: list[str]
    threshold: float = USUAL_THRESHOLD


def as_linear(model: Model, X: ArrayLike, y: ArrayLike) -> Linear:
    if isinstance(model, tuple | list) and len(model) == 2:
        return _from_weights(*model, X, y)
    if not isinstance(model, LogisticRegression):
        raise TypeError(f"the model must be a tl.LogisticRegression or (W, b), not {type(model).__name__}")
    fitted, rows = model._current(), model._checked(X)
    names = name_terms(fitted.names or features.headings_of(X), fitted.n)[1:]
    numbers = labels.encode(y, len(rows), fitted.classes)
    W, b = fitted.by_class[:, 1:], fitted.by_class[:, 0]
    return Linear(W, b, rows, numbers, fitted.classes, names, fitted.threshold)


def _from_weights(weights: ArrayLike, bias: ArrayLike, given_X: ArrayLike, given_y: ArrayLike) -> Linear:
    W = np.atleast_2d(features.as_array(weights, "W")).astype(float)
    b = features.as_array(bias, "b").astype(float)
    if W.ndim != 2 or not (np.isfinite(W).all() and np.isfinite(b).all()):
        raise ValueError(f"W must be a vector or a matrix, and W and b must be finite; W has shape {W.shape}")
    X, y = features.as_features(given_X), features.as_array(given_y, "y")
    by_columns = len(X) not in y.shape or (X.shape[1] not in W.shape and X.shape[1] in y.shape)
    if by_columns and X.shape[1] in y.shape:
        X = X.T
    m, n = X.shape
    if n not in W.shape or b.size not in (1, W.size // n):
        raise ValueError(
            f"X has {n} features, so W needs {n} weights for each class and b one number for each; "
            f"they have shapes {W.shape} and {b.shape}"
        )
    k = max(W.size // n, 2)
    if y.shape in ((m, k), (k, m)):  # one-hot
        y = y.argmax(axis=1 if y.shape == (m, k) else 0)
    y = labels.as_labels(y, m)
    classes = np.arange(k) if np.isin(y, np.arange(k)).all() else labels.find_classes(y, m)[0]
    if len(classes) != k:
        raise ValueError(f"W is for {k} classes, but y has {len(classes):,}: {labels.some_of(classes)}")
    y = labels.encode(y, m, classes)

    W = _with_a_row_for_each_class(W, b, X, y, by_columns)
    b = np.broadcast_to(b.ravel(), len(W))
    if len(W) == 2:  # a softmax over two classes is the sigmoid of their difference
        W, b = np.diff(W, axis=0), np.diff(b)
    names = name_terms(None if by_columns else features.headings_of(given_X), n)[1:]
    return Linear(W, b, X, y, classes, names)


def _with_a_row_for_each_class(
    W: np.ndarray, b: np.ndarray, X: np.ndarray, y: np.ndarray, by_columns: bool
) -> np.ndarray:
    """A square W could be for X @ W or for X @ W.T. Take the one that gets more of the rows right."""
    if W.shape[0] != W.shape[1]:
        return W if W.shape[1] == X.shape[1] else W.T

    def rows_right(layout: np.ndarray) -> int:
        return int(np.count_nonzero((X @ layout.T + b.ravel()).argmax(axis=1) == y))

    return max((W, W.T) if by_columns else (W.T, W), key=rows_right)
