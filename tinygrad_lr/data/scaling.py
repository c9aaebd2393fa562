"""Bringing columns to a common size, which gradient descent needs and Newton's method does not."""

from typing import NamedTuple

import numpy as np

METHODS = ("standard", "minmax", "global-minmax", "none")


class Scaling(NamedTuple):
    """One offset and one scale per column: the model sees (X - offset) / scale."""

    offset: np.ndarray
    scale: np.ndarray

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Return a scaled copy of X."""
        scaled = X - self.offset
        scaled /= self.scale
        return scaled


def fit_scaling(X: np.ndarray, method: str = "standard") -> Scaling:
    """Measure X, whose rows are examples.

    `standard` gives each column mean 0 and standard deviation 1, and `minmax` the range [0, 1]; measure
    the training rows alone. `global-minmax` is the tutorial's: one minimum and one maximum for the whole
    table, so small columns stay small.
    """
    if method not in METHODS:
        raise ValueError(f"unknown scaling {method!r}; choose one of {', '.join(METHODS)}")
    X = np.asarray(X, dtype=float)
    n = X.shape[1]
    if method == "none":
        return Scaling(np.zeros(n), np.ones(n))
    low, high = X.min(axis=0), X.max(axis=0)
    if method == "global-minmax":
        low, high = np.full(n, low.min()), np.full(n, high.max())
    offset, scale = (X.mean(axis=0), X.std(axis=0)) if method == "standard" else (low, high - low)
    # A constant column's deviation is rounding noise; dividing by it would turn the noise into a feature.
    constant = low == high
    return Scaling(np.where(constant, low, offset), np.where(constant, 1.0, scale))
