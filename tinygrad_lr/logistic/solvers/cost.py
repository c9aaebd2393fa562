"""The cost that both solvers minimise. It is written once; the engine and the compiler derive the rest.

Each loss is summed over the rows, so that blocks of rows add up. `weights` is None if all rows count equally.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...compiler.jit import jit
from ...engine.grad import grad, value_and_grad
from ..model import log_likelihood, sigmoid

Values = Any  # an array, or the Tensor that stands for it while the engine takes derivatives


def _total(each_row: Values, weights: Values) -> Values:
    return (each_row if weights is None else weights * each_row).sum()


def _derivatives(f: Callable[[Values], Values], at: Values) -> tuple[Values, Values]:
    # f is a sum with one term per entry, so its Hessian is diagonal, and one more sweep finds all of it.
    return grad(f)(at), grad(lambda x: grad(f)(x).sum())(at)


# Two classes: W is (n,), and each row has one logit and a y of 0 or 1.


def _binary_loss(Z: Values, y: Values, weights: Values) -> Values:
    return -_total(log_likelihood(sigmoid(Z), y), weights)


@jit
def binary_gradient(W: Values, b: Values, X: Values, y: Values, weights: Values) -> tuple[Values, ...]:
    """The loss, dW and db."""
    loss, (dW, db) = value_and_grad(lambda W, b: _binary_loss(X @ W + b, y, weights), (0, 1))(W, b)
    return loss, dW, db


@jit
def binary_curvature(W: Values, b: Values, X: Values, y: Values, weights: Values) -> tuple[Values, ...]:
    """The loss, dW, db, and the first and second derivative in each row's logit."""
    in_logits = _derivatives(lambda Z: _binary_loss(Z, y, weights), X @ W + b)
    return *binary_gradient(W, b, X, y, weights), *in_logits


# Many classes: W is (k, n) and b is (k, 1). The logits Z and the one-hot labels Y are (k, m), since NumPy
# adds up a few long rows far faster than many short ones.


def _softmax_loss(Z: Values, Y: Values, weights: Values) -> Values:
    """The largest logit in each column of Z must be 0, so that exp cannot overflow."""
    return _total(np.log(np.exp(Z).sum(axis=0)) - (Y * Z).sum(axis=0), weights)


@jit
def softmax_gradient(W: Values, b: Values, X: Values, Y: Values, weights: Values) -> tuple[Values, ...]:
    """The loss, dW and db, and then the logits less each row's largest, and their gradient."""
    # Taking one number from all of a row's logits changes nothing, so that number needs no gradient.
    largest = (W @ X.T + b).max(axis=0)
    loss, (dW, db) = value_and_grad(lambda W, b: _softmax_loss(W @ X.T + b - largest, Y, weights), (0, 1))(
        W, b
    )
    Z = W @ X.T + b - largest
    return loss, dW, db, Z, grad(_softmax_loss)(Z, Y, weights)


@jit
def softmax_curvature(Z: Values, V: Values, weights: Values) -> Values:
    """Each row's Hessian in its logits, times the direction V: how dZ changes as Z moves along V."""
    # The labels only add a linear part to the loss, so any will do.
    return grad(lambda Z: (grad(_softmax_loss)(Z, 0, weights) * V).sum())(Z)


def penalty(W: Values, strength: Values) -> Values:
    return (strength * W**2).sum() / 2


@jit
def penalty_and_derivatives(W: Values, strength: Values) -> tuple[Values, ...]:
    """The penalty, and its first and second derivative in each weight."""
    return penalty(W, strength), *_derivatives(lambda W: penalty(W, strength), W)
