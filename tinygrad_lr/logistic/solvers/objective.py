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
QUICK_HESSIAN_SIDE = 600  # past this, conjugate gradients are quicker
MAX_HESSIAN_CLASSES = 50  # each row has a curvature for each pair of classes

Inverse = InverseHessian | ConjugateGradients


class Point(NamedTuple):
    theta: np.ndarray
    cost: float
    loss: float  # the cost without the penalty
    gradient: np.ndarray
    inverse: Inverse | None


def hessian_fits(design: Design, most: int = MAX_HESSIAN_SIDE) -> bool:
    """Whether the exact Hessian, which standard errors need, is small enough to build."""
    side = (design.k - 1) * (design.n + 1)
    return design.k == 2 or (side <= most and design.k <= MAX_HESSIAN_CLASSES)


@dataclass(frozen=True)
class Objective:
    design: Design
    strength: np.ndarray | None = None  # of the penalty on each term
    basis: np.ndarray | None = None  # the directions in which theta may move, if not one per term

    @cached_property
    def holds_hessian(self) -> bool:
        """With a penalty on every term there are no standard errors, so the Hessian is only for speed."""
        design = self.design
        terms = design.n + 1 if self.basis is None else self.basis.shape[1]
        is_penalised = self.strength is not None and np.count_nonzero(self.strength) >= terms - 1
        return hessian_fits(design, QUICK_HESSIAN_SIDE if is_penalised else MAX_HESSIAN_SIDE)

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
                products.add(X, np.maximum(curvature, cost.LEAST_CURVATURE * abs(dZ))[None])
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
        with_curvature = cost.softmax_curvature if self.holds_hessian else cost.softmax_rough_curvature
        for X, y, weights in self.design.blocks():
            Y = (y == classes).astype(float)
            if products is None:
                block_loss, dW, db = cost.softmax_gradient(W, b, X, Y, weights)
            else:
                block_loss, dW, db, *curvatures = with_curvature(W, b, X, Y, weights)
                products.add(X, np.concatenate(curvatures))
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
        logits = [Z for Z, _ in self._logits(theta)]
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
            change = cost.softmax_hessian_times(Z, V, block.weights)
            by_class[:, 0] += change.sum(axis=1) * design.has_intercept
            by_class[:, 1:] += change @ block.X
        product = contrasts(design.k) @ by_class / design.total
        return product if of_penalty is None else product + of_penalty * direction


def uniform_strength(design: Design, l2: float | None) -> np.ndarray | None:
    """The strengths that add (l2 / 2m)·‖W‖² to the mean cost, for W in the columns' original units."""
    if not l2:
        return None
    # A column that scaling has turned into zeros needs some penalty to hold its weight at zero.
    scale = np.ones(design.n) if design.scaling is None else np.nan_to_num(design.scaling[1], posinf=1)
    return np.append(0, (np.sqrt(l2 / design.total) / scale) ** 2)
