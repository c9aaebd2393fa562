"""The training rows, read a block at a time so that a large table is never copied.

The solvers keep the intercept and the weights in one vector, theta = [b, *W]. Entry j of theta, or of
any vector like it, belongs to *term* j: term 0 is the intercept, and term j is column j - 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

BLOCK_CELLS = 1 << 18  # a block stays in the processor's cache between its product with W and with dZ
BLOCK_ROWS = (1024, 16_384)  # fewer would slow the products down; more would push Z out of the cache
KEPT_CELLS = 1 << 22  # up to this size, converted blocks are kept from one pass to the next


def row_slices(m: int, n: int) -> list[slice]:
    """The blocks of a table with m rows and n columns."""
    size = min(max(BLOCK_CELLS // max(n, 1), BLOCK_ROWS[0]), BLOCK_ROWS[1])
    return [slice(start, start + size) for start in range(0, m, size)]


def spread_out(m: int, size: int) -> np.ndarray:
    """Up to `size` of m rows, from first to last. The steps vary, in case the table repeats a pattern."""
    if size >= m:
        return np.arange(m)
    order = np.arange(size - 1)
    return np.append((order + order * 0.6180339887498949 % 1) * ((m - 1) / (size - 1)), m - 1).astype(np.intp)


class Block(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None


@dataclass(frozen=True)
class Design:
    X: np.ndarray  # of any real dtype
    y: np.ndarray  # 0.0 or 1.0
    weights: np.ndarray | None  # None if all are equal
    has_intercept: bool
    rows: np.ndarray | None = None  # the rows of X that count, if not all
    scaling: tuple[np.ndarray, np.ndarray] | None = None  # blocks hold (X - offset) / scale

    @cached_property
    def m(self) -> int:
        return len(self.X if self.rows is None else self.rows)

    @property
    def n(self) -> int:
        return self.X.shape[1]

    @cached_property
    def class_totals(self) -> tuple[float, float]:
        """The weight of class 0 and of class 1."""
        y = self.of_rows(self.y)
        if self.weights is None:
            return self.m - (ones := float(y.sum())), ones
        weights = self.of_rows(self.weights)
        return float(weights @ (1 - y)), float(weights @ y)

    @cached_property
    def total(self) -> float:
        return sum(self.class_totals)

    def of_rows(self, values: np.ndarray) -> np.ndarray:
        return values if self.rows is None else values[self.rows]

    def subset(self, positions: np.ndarray) -> "Design":
        """The design with only some of its rows."""
        return replace(self, rows=positions if self.rows is None else self.rows[positions])

    def sample(self, size: int) -> "Design":
        return self if size >= self.m else self.subset(spread_out(self.m, size))

    def blocks(self) -> Iterator[Block] | list[Block]:
        return self._kept_blocks if self.m * self.n <= KEPT_CELLS else self._read_blocks()

    @cached_property
    def _kept_blocks(self) -> list[Block]:
        return list(self._read_blocks())

    def _read_blocks(self) -> Iterator[Block]:
        for positions in row_slices(self.m, self.n):
            rows = positions if self.rows is None else self.rows[positions]
            X = self.X[rows]
            if self.scaling is not None:
                X = X - self.scaling[0]
                X /= self.scaling[1]
            elif X.dtype != float or X.itemsize not in X.strides:  # BLAS needs one axis without gaps
                X = X.astype(float)
            yield Block(X, self.y[rows], None if self.weights is None else self.weights[rows])

    def logits(self, theta: np.ndarray) -> np.ndarray:
        Z = np.concatenate([block.X @ theta[1:] for block in self.blocks()])
        Z += theta[0]
        return Z

    def with_ones(self, X: np.ndarray) -> np.ndarray:
        """A block with one column per term. Without an intercept, term 0 is a column of zeros."""
        return np.column_stack([np.full(len(X), float(self.has_intercept)), X])

    def intercept_only(self) -> np.ndarray:
        """The best theta that uses no column."""
        theta = np.zeros(self.n + 1)
        if self.has_intercept:
            theta[0] = np.log(self.class_totals[1] / self.class_totals[0])
        return theta


class Columns(NamedTuple):
    """The measurements of each column."""

    centre: np.ndarray  # a typical value, or 0 without an intercept to absorb it
    spread: np.ndarray  # the standard deviation; for a constant, its distance from the centre
    low: np.ndarray  # shape (2, n): the least value in class 0 and in class 1
    high: np.ndarray

    def scaling(self, least_scale: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """An offset and a scale that bring every column near 1, and turn one with no spread into zeros."""
        return self.centre, np.where(self.spread > 0, np.hypot(self.spread, least_scale), np.inf)


def measure(design: Design) -> Columns:
    """Measure the columns of an unscaled design, whatever their offsets and units."""
    low, high = np.full((2, design.n), np.inf), np.full((2, design.n), -np.inf)
    for X, y, _ in design.blocks():
        for label in (0, 1):
            rows = X[y == label]
            low[label] = np.minimum(low[label], rows.min(axis=0, initial=np.inf))
            high[label] = np.maximum(high[label], rows.max(axis=0, initial=-np.inf))

    # Unlike a mean, a middle value is not dragged off by an outlier, and is exact for a constant.
    middle = np.sort(design.sample(31).of_rows(design.X), axis=0)[min(design.m, 31) // 2].astype(float)
    reach = np.maximum(high.max(axis=0) - middle, middle - low.min(axis=0))
    if not np.isfinite(reach).all():
        raise ValueError(f"the numbers in column {reach.argmax()} of X are too large to fit; change its unit")
    varies = reach > 1e-14 * np.abs(middle)  # less is rounding, as between 0.1 + 0.2 and 0.3
    mean, mean_square = np.zeros((2, design.n))
    for X, y, weights in replace(design, scaling=(middle, np.where(varies, reach, np.inf))).blocks():
        shares = (np.ones(len(y)) if weights is None else weights) / design.total
        mean += shares @ X
        mean_square += shares @ np.square(X)
    spread = reach * np.sqrt(np.maximum(mean_square - mean**2, 0))
    if design.has_intercept:
        return Columns(middle, spread, low, high)
    return Columns(np.zeros(design.n), np.where(varies, spread, np.abs(middle)), low, high)
