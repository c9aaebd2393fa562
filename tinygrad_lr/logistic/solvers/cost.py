"""The cost that both solvers minimise. It is written once; the engine and the compiler derive the rest.

Each loss is summed over the rows, so that blocks of rows add up. `weights` is None if all rows count equally.
"""

from collections.abc import Callable

import numpy as np

from ...compiler.jit import jit
from ...engine.grad import grad, value_and_grad
from ...engine.types import Value
from ..model import log_likelihood, logsumexp, sigmoid

# A row that is sure and wrong has a slope, but a curvature that rounds to 0, and Newton's method would
# never come back for it. This share of the slope is too little to show in a standard error.
LEAST_CURVATURE = 1e-10


def _total(each_row: Value, weights: Value) -> Value:
    return (each_row if weights is None else weights * each_row).sum()


def _derivatives(f: Callable[[Value], Value], at: Value) -> tuple[Value, Value]:
    # f is a sum with one term per entry, so its Hessian is diagonal, and one more sweep finds all of it.
    return grad(f)(at), grad(lambda x: grad(f)(x).sum())(at)


# Two classes: W is (n,), and each row has one logit and a y of 0 or 1.


def _binary_loss(Z: Value, y: Value, weights: Value) -> Value:
    return -_total(log_likelihood(sigmoid(Z), y), weights)


@jit
def binary_gradient(W: Value, b: Value, X: Value, y: Value, weights: Value) -> tuple[Value, ...]:
    """The loss, dW and db."""
    loss, (dW, db) = value_and_grad(lambda W, b: _binary_loss(X @ W + b, y, weights), (0, 1))(W, b)
    return loss, dW, db


@jit
def binary_curvature(W: Value, b: Value, X: Value, y: Value, weights: Value) -> tuple[Value, ...]:
    """The loss, dW and db, and the first and second derivative in each row's logit."""
    dZ, curvature = _derivatives(lambda Z: _binary_loss(Z, y, weights), X @ W + b)
    return *binary_gradient(W, b, X, y, weights), dZ, curvature


# Many classes: W is (k, n) and b is (k, 1). The logits Z and the one-hot labels Y are (k, m), since NumPy
# adds up a few long rows far faster than many short ones.


def _softmax_loss(Z: Value, Y: Value, weights: Value) -> Value:
    return _total(logsumexp(Z, axis=0) - (Y * Z).sum(axis=0), weights)


@jit
def softmax_gradient(W: Value, b: Value, X: Value, Y: Value, weights: Value) -> tuple[Value, ...]:
    """The loss, dW and db."""
    loss, (dW, db) = value_and_grad(lambda W, b: _softmax_loss(W @ X.T + b, Y, weights), (0, 1))(W, b)
    return loss, dW, db


@jit
def softmax_hessian_times(Z: Value, V: Value, weights: Value) -> Value:
    """Each row's Hessian in its logits, times the direction V: how dZ changes as Z moves along V."""
    # The labels only add a linear part to the loss, so any will do.
    return grad(lambda Z: (grad(_softmax_loss)(Z, 0, weights) * V).sum())(Z)


@jit
def softmax_curvature(W: Value, b: Value, X: Value, Y: Value, weights: Value) -> tuple[Value, ...]:
    """The loss, dW and db, and then for each class but the last, the curvature of its pairs with later ones.

    These are the entries above the diagonal of each row's Hessian in its logits, negated. They are all
    that there is to know, since each line of that Hessian adds up to 0.
    """
    Z = W @ X.T + b
    least = LEAST_CURVATURE * abs(grad(_softmax_loss)(Z, Y, weights))
    pairs = []
    for first, V in enumerate(-np.eye(len(Z))[:-1, :, None]):
        curvature = softmax_hessian_times(Z, V, weights)[first + 1 :]
        pairs.append(np.maximum(curvature, np.minimum(least[first], least[first + 1 :])))
    return *softmax_gradient(W, b, X, Y, weights), *pairs


@jit
def softmax_rough_curvature(W: Value, b: Value, X: Value, Y: Value, weights: Value) -> tuple[Value, ...]:
    """The loss, dW and db, and about the mean curvature of each row, from that in its largest logit."""
    Z = W @ X.T + b
    least = LEAST_CURVATURE * abs(grad(_softmax_loss)(Z, Y, weights)).max(axis=0)
    k, m = Z.shape
    without_ties = Z - np.linspace(0, 1e-9, k)[:, None]
    is_largest = without_ties == without_ties.max(axis=0)
    in_largest = abs(softmax_hessian_times(Z, is_largest, weights)).max(axis=0)
    return *softmax_gradient(W, b, X, Y, weights), np.maximum(2 * in_largest / (k - 1), least).reshape(1, m)


def penalty(W: Value, strength: Value) -> Value:
    return (strength * W**2).sum() / 2


@jit
def penalty_and_derivatives(W: Value, strength: Value) -> tuple[Value, ...]:
    """The penalty, and its first and second derivative in each weight."""
    return penalty(W, strength), *_derivatives(lambda W: penalty(W, strength), W)
