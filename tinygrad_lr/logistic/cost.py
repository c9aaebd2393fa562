"""The cost that both solvers minimise. It is written once; the engine and the compiler derive the rest."""

from typing import Any

from ..compiler.jit import jit
from ..engine.grad import grad, value_and_grad
from .model import log_likelihood, sigmoid


def total_loss(A: Any, y: Any, weights: Any) -> Any:
    """The cross-entropy summed over rows, so that blocks of rows add up. `weights` may be None."""
    each = log_likelihood(A, y)
    return -(each if weights is None else weights * each).sum()


def penalty(W: Any, strength: Any) -> Any:
    return (strength * W**2).sum() / 2


def _loss(W: Any, b: Any, X: Any, y: Any, weights: Any) -> Any:
    return total_loss(sigmoid(X @ W + b), y, weights)


def _derivatives(f: Any, at: Any) -> Any:
    # f is a sum with one term per entry, so its Hessian is diagonal, and one more sweep finds all of it.
    return grad(f)(at), grad(lambda x: grad(f)(x).sum())(at)


@jit
def loss_and_gradient(W: Any, b: Any, X: Any, y: Any, weights: Any) -> Any:
    """The summed loss, dW and db."""
    loss, (dW, db) = value_and_grad(_loss, (0, 1))(W, b, X, y, weights)
    return loss, dW, db


@jit
def loss_gradient_and_curvature(W: Any, b: Any, X: Any, y: Any, weights: Any) -> Any:
    """The summed loss, dW, db, and the first and second derivative in each row's logit."""
    loss, (dW, db) = value_and_grad(_loss, (0, 1))(W, b, X, y, weights)
    return loss, dW, db, *_derivatives(lambda Z: total_loss(sigmoid(Z), y, weights), X @ W + b)


@jit
def penalty_and_derivatives(W: Any, strength: Any) -> Any:
    """The penalty, and its first and second derivative in each weight."""
    return penalty(W, strength), *_derivatives(lambda W: penalty(W, strength), W)
