"""The mean cost of a whole design and its derivatives, added up over blocks of rows."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import cost
from .design import Design

NO_CURVATURE = 1e-280  # any less has lost digits to underflow
SINGULAR = 1e14  # an inflation past this leaves no digit that can be trusted
# A row that is sure and wrong has a slope, but a curvature that rounds to 0, and Newton's method would
# never come back for it. This share of the slope is too little to show in a standard error.
LEAST_CURVATURE = 1e-10


class InverseHessian:
    """Solves with a Hessian. If there is a `basis`, the Hessian is for theta = basis @ coordinates."""

    def __init__(self, hessian: np.ndarray, basis: np.ndarray | None) -> None:
        # The inflation is how many times over rounding errors are magnified, at the worst term.
        self._basis, self.inflation = basis, np.inf
        try:
            self._root = _inverse_root(hessian)
        except np.linalg.LinAlgError:
            pass
        else:
            variances = np.vecdot(self._root, self._root)
            inflations = (variances * hessian.diagonal()).tolist()
            if sum(inflations) < SINGULAR and sum(variances.tolist()) < 1 / NO_CURVATURE:
                self.inflation = max(inflations, default=1.0)
                return
        self._root = _damped_root(hessian)

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        if self._basis is None:
            return self._root @ (gradient @ self._root)
        return self._basis @ (self._root @ (gradient @ self._basis @ self._root))

    def root(self) -> np.ndarray:
        """A matrix F with one row per term, such that F @ F.T is the inverse."""
        return self._root if self._basis is None else self._basis @ self._root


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
    half, inverse = len(R) // 2, np.zeros(R.shape)
    inverse[:half, :half] = top = inverse_of_triangle(R[:half, :half])
    inverse[half:, half:] = bottom = inverse_of_triangle(R[half:, half:])
    inverse[:half, half:] = -top @ R[:half, half:] @ bottom
    return inverse


class Point(NamedTuple):
    theta: np.ndarray
    cost: float
    loss: float  # the cost without the penalty
    gradient: np.ndarray
    inverse: InverseHessian | None


@dataclass(frozen=True)
class Objective:
    design: Design
    strength: np.ndarray | None = None  # of the penalty on each term
    basis: np.ndarray | None = None  # the directions in which theta may move, if not one per term

    def at(self, theta: np.ndarray, with_hessian: bool = False) -> Point:
        """One pass over the rows."""
        design, basis, W, b = self.design, self.basis, theta[1:], float(theta[0])
        loss, gradient = 0.0, np.zeros(len(theta))
        size = 0 if not with_hessian else len(theta) if basis is None else basis.shape[1]
        hessian = np.zeros((size, size))
        for block in design.blocks():
            if with_hessian:
                block_loss, dW, db, dZ, curvature = cost.loss_gradient_and_curvature(W, b, *block)
                self._add_hessian(hessian, block.X, np.maximum(curvature, LEAST_CURVATURE * abs(dZ)))
            else:
                block_loss, dW, db = cost.loss_and_gradient(W, b, *block)
            loss += float(block_loss)
            gradient[0] += db
            gradient[1:] += dW
        loss /= design.total
        gradient /= design.total
        hessian /= design.total

        penalty = 0.0
        if self.strength is not None:
            penalty, slopes, curvature = cost.penalty_and_derivatives(theta, self.strength)
            gradient += slopes
            if with_hessian:
                hessian += np.diag(curvature) if basis is None else (basis.T * curvature) @ basis
        if not design.has_intercept:
            gradient[0] = 0
            if with_hessian and basis is None:
                hessian[0], hessian[:, 0], hessian[0, 0] = 0, 0, 1
        inverse = InverseHessian(hessian, basis) if with_hessian else None
        return Point(theta, loss + float(penalty), loss, gradient, inverse)

    def _add_hessian(self, hessian: np.ndarray, X: np.ndarray, curvature: np.ndarray) -> None:
        """The logits are linear in theta, so each row adds its curvature times its outer product."""
        root = np.sqrt(curvature)  # split between the two sides, it halves the product's work
        if self.basis is not None:
            rows = self.design.with_ones(X) @ self.basis
            rows *= root[:, None]
            hessian += rows.T @ rows
            return
        rows = X * root[:, None]
        hessian[1:, 1:] += rows.T @ rows
        hessian[0, 0] += root @ root
        hessian[0, 1:] += root @ rows
        hessian[1:, 0] = hessian[0, 1:]


def uniform_strength(design: Design, l2: float | None) -> np.ndarray | None:
    """The strengths that add (l2 / 2m)·‖W‖² to the mean cost, for W in the columns' original units."""
    if not l2:
        return None
    # A column that scaling has turned into zeros needs some penalty to hold its weight at zero.
    scale = np.ones(design.n) if design.scaling is None else np.nan_to_num(design.scaling[1], posinf=1)
    return np.append(0, (np.sqrt(l2 / design.total) / scale) ** 2)
