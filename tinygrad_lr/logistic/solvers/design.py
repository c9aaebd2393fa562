"""The training rows, read a block at a time so that a large table is never copied.

The solvers keep the intercept and the weights together, in theta. Column j of theta belongs to *term* j:
term 0 is the intercept, and term j is column j - 1 of X. Theta has k - 1 rows for k classes, because only the
differences between the classes' logits matter. `contrasts` says how those rows become k logits.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

BLOCK_CELLS = 1 << 18  # a block stays in the processor's cache between its product with W and with dZ
BLOCK_LOGITS = 1 << 15  # and so do its logits
FEWEST_BLOCK_ROWS = 1024  # fewer would slow the products down
KEPT_CELLS = 1 << 18  # up to this size, converted blocks are kept from one pass to the next


def block_size(X: np.ndarray, k: int = 2) -> int:
    """How many rows of X to work on at a time, with k classes."""
    n = X.shape[1]
    for_cache = min(max(BLOCK_CELLS // n, FEWEST_BLOCK_ROWS), BLOCK_LOGITS // k)
    # Work on a block needs a copy of it and arrays for its logits and their pairs. Keep that small beside X.
    for_memory = max(X.nbytes // 32, BLOCK_CELLS) // (n + 6 * k + k * k)
    return max(min(for_cache, for_memory), 256)


def row_slices(m: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, m, size)]


def spread_out(m: int, size: int) -> np.ndarray:
    """Up to `size` of m rows, from first to last. The steps vary, in case the table repeats a pattern."""
    if size >= m:
        return np.arange(m)
    order = np.arange(size - 1)
    return np.append((order + order * 0.6180339887498949 % 1) * ((m - 1) / (size - 1)), m - 1).astype(np.intp)


@cache
def contrasts(k: int) -> np.ndarray:
    """The (k - 1, k) matrix C for which C.T @ theta has one row of weights for each class.

    With two classes, class 0 has the logit 0. With more, the rows of C have length 1, are at right angles,
    and each add up to 0. The classes' weights then add up to 0 and have the same length as theta, so the
    penalty and the steps of gradient descent are those of the textbook's k rows of weights.
    """
    if k == 2:
        return np.array([[0.0, 1.0]])
    C = np.tri(k - 1, k) - np.arange(1, k)[:, None] * np.eye(k - 1, k, 1)
    return C / np.linalg.norm(C, axis=1, keepdims=True)


class Block(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None


@dataclass(frozen=True)
class Design:
    X: np.ndarray  # of any real dtype
    y: np.ndarray  # the number of each row's class
    k: int
    weights: np.ndarray | None  # None if all are equal
    has_intercept: bool
    rows: np.ndarray | None = None  # the rows of X that count, if not all
    scaling: tuple[np.ndarray, np.ndarray] | None = None  # blocks hold (X - offset) / scale

    @cached_property
    def m(self) -> int:
        return len(self.X if self.rows is None else self.rows)

    @cached_property
    def n(self) -> int:
        return self.X.shape[1]

    @property
    def terms(self) -> list[int]:
        return list(range(0 if self.has_intercept else 1, self.n + 1))

    @cached_property
    def class_totals(self) -> np.ndarray:
        """The weight of each class."""
        totals = np.zeros(self.k)
        for rows in self._block_rows():
            totals += np.bincount(self.y[rows], self._weights_of(rows), self.k)
        return totals

    @cached_property
    def total(self) -> float:
        return float(self.class_totals.sum())

    def of_rows(self, values: np.ndarray) -> np.ndarray:
        return values if self.rows is None else values[self.rows]

    def subset(self, positions: np.ndarray) -> "Design":
        """The design with only some of its rows."""
        return replace(self, rows=positions if self.rows is None else self.rows[positions])

    def sample(self, size: int) -> "Design":
        """About `size` rows. Whole blocks are best, since each new shape has to be compiled."""
        block = block_size(self.X, self.k)
        if size > block:
            size += -size % block
        return self if size >= self.m else self.subset(spread_out(self.m, size))

    def blocks(self) -> Iterable[Block]:
        return self._kept_blocks if self.m * self.n <= KEPT_CELLS else self._read_blocks()

    @cached_property
    def _kept_blocks(self) -> list[Block]:
        return list(self._read_blocks())

    def _read_blocks(self) -> Iterator[Block]:
        for rows in self._block_rows():
            X = self.X[rows]
            if self.scaling is not None:
                X = X - self.scaling[0]
                X /= self.scaling[1]
            elif X.dtype != float or X.itemsize not in X.strides:  # BLAS needs one axis without gaps
                X = X.astype(float)
            yield Block(X, self.y[rows], self._weights_of(rows))

    def _block_rows(self) -> Iterator[slice | np.ndarray]:
        for positions in row_slices(self.m, block_size(self.X, self.k)):
            yield positions if self.rows is None else self.rows[positions]

    def _weights_of(self, rows: slice | np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def logits(self, theta: np.ndarray, X: np.ndarray) -> np.ndarray:
        """A block's logits, with one row for each class. Two classes need only those of class 1."""
        by_class = theta if self.k == 2 else contrasts(self.k).T @ theta
        Z = by_class[:, 1:] @ X.T
        Z += by_class[:, :1]
        return Z

    def margins(self, theta: np.ndarray, block: Block) -> np.ndarray:
        """How far the logit of each row's own class is above that of each class: shape (k, rows)."""
        Z = self.logits(theta, block.X)
        if self.k == 2:
            Z = np.vstack([np.zeros_like(Z), Z])
        return Z[block.y, np.arange(len(block.y))] - Z

    def with_ones(self, X: np.ndarray) -> np.ndarray:
        """A block with one column per term. Without an intercept, term 0 is a column of zeros."""
        terms = np.empty((len(X), self.n + 1), order="F")
        terms[:, 0] = self.has_intercept
        terms[:, 1:] = X
        return terms

    def zeros(self) -> np.ndarray:
        return np.zeros((self.k - 1, self.n + 1))

    def intercept_only(self) -> np.ndarray:
        """The best theta that uses no column."""
        theta = self.zeros()
        if self.has_intercept:
            theta[:, 0] = contrasts(self.k) @ np.log(self.class_totals / self.class_totals[0])
        return theta


class Columns(NamedTuple):
    """The measurements of each column."""

    centre: np.ndarray  # a typical value, or 0 without an intercept to absorb it
    spread: np.ndarray  # the standard deviation; for a constant, its distance from the centre
    low: np.ndarray  # shape (k, n): the least value in each class
    high: np.ndarray

    def scaling(self, least_scale: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """An offset and a scale that bring every column near 1, and turn one with no spread into zeros."""
        return self.centre, np.where(self.spread > 0, np.hypot(self.spread, least_scale), np.inf)


def middle_values(design: Design) -> np.ndarray:
    """A typical value of each column. Unlike a mean, it ignores an outlier and is exact for a constant."""
    rows = design.sample(31).of_rows(design.X)
    return np.sort(rows, axis=0)[len(rows) // 2].astype(float)


def measure(design: Design) -> Columns:
    """Measure the columns of an unscaled design, whatever their offsets and units."""
    low = np.full((design.k, design.n), np.inf)
    high = -low
    for X, y, _ in design.blocks():
        for label in np.unique(y):
            rows = X[y == label]
            low[label] = np.minimum(low[label], rows.min(axis=0))
            high[label] = np.maximum(high[label], rows.max(axis=0))

    middle = middle_values(design)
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
