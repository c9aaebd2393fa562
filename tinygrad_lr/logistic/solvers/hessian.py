"""Building a Hessian from the curvature of each row, and solving with it.

The logits are linear in theta, so each row adds its curvature times its outer product x xᵀ. A row has one
curvature for each pair of classes: how fast its loss bends as their two logits move apart. Two classes are
the case of one pair.

With a `basis`, theta moves only along its columns, and the Hessian is for those coordinates.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import combinations

import numpy as np

from .design import Design, contrasts

NO_CURVATURE = 1e-280  # any less has lost digits to underflow
SINGULAR = 1e14  # an inflation past this leaves no digit that can be trusted
FEW_PRODUCTS = 1 << 15  # up to here, the calls to NumPy take longer than the arithmetic
MOST_PRODUCTS = 300  # with the Hessian, for one step by conjugate gradients


@lru_cache(4)
def _pair_products(k: int) -> np.ndarray:
    """For each pair of classes, a column: the outer product of its difference with itself, laid out flat."""
    differences = np.array([second - first for first, second in combinations(contrasts(k).T, 2)]).T
    return (differences[:, None] * differences).reshape((k - 1) ** 2, -1)


class OuterProducts:
    """For each of several ways to weigh the rows, the weighted sum of their outer products."""

    def __init__(self, design: Design, basis: np.ndarray | None, count: int) -> None:
        self._design = design
        self._basis = basis
        size = design.n + 1 if basis is None else basis.shape[1]
        self._sums = np.zeros((count, size, size))

    def add(self, X: np.ndarray, curvatures: np.ndarray) -> None:
        """`curvatures` has one row for each sum, and one column for each row of X."""
        count, size, _ = self._sums.shape
        if count > 1 and curvatures.size * size <= FEW_PRODUCTS:
            terms = self._terms(X)
            self._sums += (curvatures[:, None] * terms.T) @ terms
        elif count > 1 and _is_same_for_every_row(curvatures):  # as at the start, with only intercepts
            terms = self._terms(X)
            self._sums += curvatures[:, :1, None] * (terms.T @ terms)
        elif size < 2 * (count - 2):
            self._add_by_columns(self._terms(X), curvatures)
        else:
            self._add_by_rows(X if self._basis is None else self._terms(X), curvatures)

    def _terms(self, X: np.ndarray) -> np.ndarray:
        terms = self._design.with_ones(X)
        return terms if self._basis is None else terms @ self._basis

    def _add_by_rows(self, X: np.ndarray, curvatures: np.ndarray) -> None:
        """Without a basis, X has no column of ones, which saves a copy."""
        # Splitting the curvature between the two sides makes the product symmetric, which halves its work.
        for total, root in zip(self._sums, np.sqrt(curvatures), strict=True):
            rows = X * root[:, None]
            if self._basis is not None:
                total += rows.T @ rows
                continue
            total[1:, 1:] += rows.T @ rows
            if self._design.has_intercept:
                total[0, 0] += root @ root
                total[0, 1:] += root @ rows
                total[1:, 0] = total[0, 1:]

    def _add_by_columns(self, terms: np.ndarray, curvatures: np.ndarray) -> None:
        """With many sums and few terms, it is less work to multiply the terms by each other just once."""
        columns = np.ascontiguousarray(terms.T)
        for at, column in enumerate(columns):
            self._sums[:, at, at:] += curvatures @ (columns[at:] * column).T
            self._sums[:, at:, at] = self._sums[:, at, at:]

    def means(self) -> np.ndarray:
        """Finish the sums, by dividing them by the design's total weight."""
        self._sums /= self._design.total
        if self._basis is None and not self._design.has_intercept:
            self._sums[:, 0, 0] = 1  # the intercept's gradient is 0, so with any curvature it stays there
        return self._sums


def _is_same_for_every_row(curvatures: np.ndarray) -> bool:
    """Apart from rounding. It stops at the first that differs."""
    return all(np.ptp(by_row) <= 1e-14 * by_row[0] for by_row in curvatures)


def hessian_of_pairs(k: int, by_pair: np.ndarray) -> np.ndarray:
    """The Hessian in theta, laid out flat, from the outer products of each pair of classes."""
    if k == 2:
        return by_pair[0]
    size = by_pair.shape[1]
    hessian = (_pair_products(k) @ by_pair.reshape(len(by_pair), size**2)).reshape(k - 1, k - 1, size, size)
    return hessian.swapaxes(1, 2).reshape((k - 1) * size, (k - 1) * size)


class InverseHessian:
    """Solves with a Hessian that is held in memory. One for a single row of theta serves each row in turn."""

    def __init__(self, hessian: np.ndarray, basis: np.ndarray | None) -> None:
        self._basis = basis
        self.inflation = np.inf  # how many times over rounding errors are magnified, at the worst term
        with suppress(np.linalg.LinAlgError):
            self._root = _inverse_root(hessian)
            variances = np.vecdot(self._root, self._root)
            inflations = (variances * hessian.diagonal()).tolist()
            if sum(inflations) < SINGULAR and sum(variances.tolist()) < 1 / NO_CURVATURE:
                self.inflation = max(inflations, default=1.0)
                return
        self._root = _damped_root(hessian)

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        if self._basis is not None:
            gradient = gradient @ self._basis
        rows = gradient.reshape(-1, len(self._root)) if gradient.size else gradient
        step = rows.dot(self._root).dot(self._root.T).reshape(gradient.shape)
        return step if self._basis is None else step @ self._basis.T

    def root(self, rows: int) -> np.ndarray:
        """A vector for each entry of a theta with so many rows. Their dot products are the inverse."""
        size = len(self._root)
        root = self._root.reshape(rows, size // rows, size)
        return root if self._basis is None else self._basis @ root


class ConjugateGradients:
    """Solves with a Hessian that is too large to hold, from its products with vectors.

    `guide` is the inverse of a small Hessian that is roughly right for each row of theta. It takes out the
    columns' units and correlations, so that few products are needed.
    """

    def __init__(self, times: Callable[[np.ndarray], np.ndarray], guide: InverseHessian) -> None:
        self._times = times
        self._guide = guide
        self.inflation = guide.inflation

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        step = np.zeros_like(gradient)
        residual = gradient
        direction = self._guide.solve(residual)
        error = np.vdot(residual, direction)
        # Far from the optimum a rough step does as well as an exact one.
        goal = error * np.clip(np.sqrt(error), 1e-4, 0.1)
        for _ in range(MOST_PRODUCTS):
            change = self._times(direction)
            curvature = np.vdot(direction, change)
            if not curvature > 0:
                break
            step += error / curvature * direction
            residual = residual - error / curvature * change
            guided = self._guide.solve(residual)
            error, previous = np.vdot(residual, guided), error
            if error <= goal:
                break
            direction = guided + error / previous * direction
        return step


def _inverse_root(hessian: np.ndarray) -> np.ndarray:
    return inverse_of_triangle(np.linalg.cholesky(hessian).T)


def _damped_root(hessian: np.ndarray) -> np.ndarray:
    """For a singular Hessian: a root whose steps stand still in the directions with no curvature left."""
    diagonal = hessian.diagonal()
    scale = np.where(diagonal > NO_CURVATURE, diagonal, np.inf)[:, None] ** -0.5
    balanced = np.nan_to_num(hessian * scale * scale.T)  # with a diagonal of ones, the units drop out
    for damping in (1e-12, 1e-9, 1e-6):  # the least that outweighs the rounding
        with suppress(np.linalg.LinAlgError):
            return scale * _inverse_root(balanced + damping * np.eye(len(balanced)))
    return np.zeros_like(hessian)  # it has overflowed


def inverse_of_triangle(R: np.ndarray) -> np.ndarray:
    """Invert an upper triangular matrix by halves. NumPy's general inverse does four times the work."""
    if len(R) <= 48:
        return np.linalg.inv(R)
    half = len(R) // 2
    inverse = np.zeros(R.shape)
    inverse[:half, :half] = top = inverse_of_triangle(R[:half, :half])
    inverse[half:, half:] = bottom = inverse_of_triangle(R[half:, half:])
    inverse[:half, half:] = -top @ R[:half, half:] @ bottom
    return inverse
