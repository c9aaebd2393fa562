"""The mean cost of a whole design and its derivatives, added up over blocks of rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from . import cost
from .design import Block, Design, contrasts
from .hessian import ConjugateGradients, InverseHessian, OuterProducts, hessian_of_pairs

# With many classes, the most entries of theta whose Hessian is held: 32 MB a copy.
MAX_HESSIAN_SIDE = 2_000
MAX_HESSIAN_CLASSES = 100  # each row has a curvature for each pair of classes
# A row that is sure and wrong has a slope, but a curvature that rounds to 0, and Newton's method would
# never come back for it. This share of the slope is too little to show in a standard error.
LEAST_CURVATURE = 1e-10

Inverse = InverseHessian | ConjugateGradients


class Point(NamedTuple):
    theta: np.ndarray
    cost: float
    loss: float  # the cost without the penalty
    gradient: np.ndarray
    inverse: Inverse | None


def hessian_fits(design: Design) -> bool:
    """Whether the exact Hessian, which standard errors need, is small enough to build."""
    side = (design.k - 1) * (design.n + 1)
    return design.k == 2 or (side <= MAX_HESSIAN_SIDE and design.k <= MAX_HESSIAN_CLASSES)


@dataclass(frozen=True)
class Objective:
    design: Design
    strength: np.ndarray | None = None  # of the penalty on each term
    basis: np.ndarray | None = None  # the directions in which theta may move, if not one per term

    @cached_property
    def holds_hessian(self) -> bool:
        return hessian_fits(self.design)

    def at(self, theta: np.ndarray, with_hessian: bool = False) -> Point:
        """One pass over the rows."""
        design = self.design
        products = None
        if with_hessian:
            count = design.k * (design.k - 1) // 2 if self.holds_hessian else 1
            products = OuterProducts(design, self.basis, count)
        add_up = self._binary_sums if design.k == 2 else self._softmax_sums
        loss, gradient = add_up(theta, products)
        loss /= design.total
        gradient /= design.total
        if not design.has_intercept:
            gradient[:, 0] = 0

        penalty, curvature = 0.0, None
        if self.strength is not None:
            penalty, slopes, curvatures = cost.penalty_and_derivatives(theta, self.strength)
            gradient += slopes
            curvature = curvatures[0]  # it is the same for every row of theta
        inverse = None if products is None else self._inverse(theta, products.means(), curvature)
        return Point(theta, loss + float(penalty), loss, gradient, inverse)

    def _binary_sums(self, theta: np.ndarray, products: OuterProducts | None) -> tuple[float, np.ndarray]:
        W, b = theta[0, 1:], float(theta[0, 0])
        loss, gradient = 0.0, np.zeros(theta.shape[1])
        for X, y, weights in self.design.blocks():
            y = y.astype(float)
            if products is None:
                block_loss, dW, db = cost.binary_gradient(W, b, X, y, weights)
            else:
                block_loss, dW, db, dZ, curvature = cost.binary_curvature(W, b, X, y, weights)
                products.add(X, np.maximum(curvature, LEAST_CURVATURE * abs(dZ))[None])
            loss += float(block_loss)
            gradient[0] += db
            gradient[1:] += dW
        return loss, gradient[None]

    def _softmax_sums(self, theta: np.ndarray, products: OuterProducts | None) -> tuple[float, np.ndarray]:
        C = contrasts(self.design.k)
        by_class = C.T @ theta
        W, b = by_class[:, 1:].copy(), by_class[:, :1].copy()
        classes = np.arange(len(W), dtype=self.design.y.dtype)[:, None]
        loss, gradient = 0.0, np.zeros(by_class.shape)
        for X, y, weights in self.design.blocks():
            block_loss, dW, db, Z, dZ = cost.softmax_gradient(W, b, X, (y == classes).astype(float), weights)
            if products is not None:
                find = _curvature_of_pairs if self.holds_hessian else _typical_curvature
                products.add(X, find(Z, LEAST_CURVATURE * abs(dZ), weights))
            loss += float(block_loss)
            gradient[:, :1] += db
            gradient[:, 1:] += dW
        return loss, C @ gradient

    def _inverse(self, theta: np.ndarray, products: np.ndarray, of_penalty: np.ndarray | None) -> Inverse:
        hessian = hessian_of_pairs(self.design.k, products) if self.holds_hessian else products[0]
        if of_penalty is not None:
            basis, size = self.basis, products.shape[1]
            for start in range(0, len(hessian), size):
                part = hessian[start : start + size, start : start + size]
                part += np.diag(of_penalty) if basis is None else (basis.T * of_penalty) @ basis
        inverse = InverseHessian(hessian, self.basis)
        if self.holds_hessian:
            return inverse
        logits = [Z - Z.max(axis=0) for Z, _ in self._logits(theta)]
        return ConjugateGradients(partial(self._hessian_times, logits, of_penalty), inverse)

    def _logits(self, theta: np.ndarray) -> Iterator[tuple[np.ndarray, Block]]:
        for block in self.design.blocks():
            yield self.design.logits(theta, block.X), block

    def _hessian_times(
        self, logits: list[np.ndarray], of_penalty: np.ndarray | None, direction: np.ndarray
    ) -> np.ndarray:
        design = self.design
        by_class = np.zeros((design.k, design.n + 1))
        for Z, (V, block) in zip(logits, self._logits(direction), strict=True):
            change = cost.softmax_curvature(Z, V, block.weights)
            by_class[:, 0] += change.sum(axis=1) * design.has_intercept
            by_class[:, 1:] += change @ block.X
        product = contrasts(design.k) @ by_class / design.total
        return product if of_penalty is None else product + of_penalty * direction


def _curvature_of_pairs(Z: np.ndarray, least: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The entries above the diagonal of each row's Hessian in its logits, negated: shape (pairs, rows).

    They are all that there is to know, since each row of that Hessian adds up to 0.
    """
    k, m = Z.shape
    curvatures = np.empty((k * (k - 1) // 2, m))
    start = 0
    for first, V in enumerate(-np.eye(k)[:-1, :, None]):
        later = slice(first + 1, k)
        end = start + k - 1 - first
        floor = np.minimum(least[first], least[later])
        np.maximum(cost.softmax_curvature(Z, V, weights)[later], floor, out=curvatures[start:end])
        start = end
    return curvatures


def _typical_curvature(Z: np.ndarray, least: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """About the mean curvature of each row, from that in its likeliest class's logit: shape (1, rows)."""
    k = len(Z)
    likeliest = (Z.argmax(axis=0) == np.arange(k)[:, None]).astype(float)
    own = abs(cost.softmax_curvature(Z, likeliest, weights)).max(axis=0)
    return np.maximum(2 * own / (k - 1), least.max(axis=0))[None]


def uniform_strength(design: Design, l2: float | None) -> np.ndarray | None:
    """The strengths that add (l2 / 2m)·‖W‖² to the mean cost, for W in the columns' original units."""
    if not l2:
        return None
    # A column that scaling has turned into zeros needs some penalty to hold its weight at zero.
    scale = np.ones(design.n) if design.scaling is None else np.nan_to_num(design.scaling[1], posinf=1)
    return np.append(0, (np.sqrt(l2 / design.total) / scale) ** 2)
