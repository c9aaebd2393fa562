"""The mean cost of a whole design and its derivatives, added up over blocks of rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import cost
from .design import Design

SINGULAR = 1e14  # an inflation past this leaves no digit that can be trusted
# A row that is sure and wrong has a slope, but a curvature that rounds to 0, and Newton's method would
# never come back for it. This share of the slope is too little to show in a standard error.
LEAST_CURVATURE = 1e-10


class InverseHessian:
    """Solves with a Hessian. If there is a `basis`, the Hessian is for theta = basis @ coordinates."""

    def __init__(self, hessian: np.ndarray, basis: np.ndarray | None) -> None:
        diagonal = hessian.diagonal()
        # With a diagonal of ones, the columns' units drop out.
        self.basis, self.scale = basis, np.where(diagonal > 1e-280, diagonal, np.inf) ** -0.5
        balanced = hessian * self.scale * self.scale[:, None]
        # How many times over rounding errors are magnified: the largest variance inflation factor.
        self.inflation = np.inf
        try:
            self.inverse = np.linalg.inv(balanced)
            inflations = self.inverse.diagonal().tolist() or [1.0]
            if min(inflations) > 0 and sum(inflations) < SINGULAR:
                self.inflation = max(inflations)
                return
        except np.linalg.LinAlgError:
            pass
        # Stand still in the directions that have no curvature left.
        self.inverse = np.linalg.inv(np.nan_to_num(balanced) + 1e-12 * np.eye(len(balanced)))

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        if self.basis is None:
            return self.scale * (self.inverse @ (self.scale * gradient))
        return self.basis @ (self.scale * (self.inverse @ (self.scale * (gradient @ self.basis))))

    def root(self) -> np.ndarray:
        """A matrix F with one row per term, such that F @ F.T is the inverse."""
        try:
            root = np.linalg.cholesky(self.inverse)
        except np.linalg.LinAlgError:  # rounding has left it not quite positive
            values, vectors = np.linalg.eigh(self.inverse)
            root = vectors * np.sqrt(np.abs(values))
        root *= self.scale[:, None]
        return root if self.basis is None else self.basis @ root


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
