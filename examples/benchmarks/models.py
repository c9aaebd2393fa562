"""The models of step.py: as a textbook cost, with PyTorch's fused loss, and with gradients by hand.

A textbook cost takes the module to compute with, so that NumPy, PyTorch and JAX all run the same lines.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from torch.nn import functional


class Problem(NamedTuple):
    textbook: Callable[..., Any]  # (module, X, y, *weights) gives the cost
    fused: Callable[..., Any]  # the same, with PyTorch's own loss function, which takes `labels` for y
    by_hand: Callable[..., Any]  # (X, y, *weights) gives the cost and the gradients
    X: np.ndarray
    y: np.ndarray
    labels: np.ndarray
    weights: list[np.ndarray]


def binary_logits(module: Any, X: Any, weights: tuple[Any, ...]) -> Any:
    """Logistic regression for two weights, and a network with one hidden layer for four."""
    Z = weights[0] @ X.T + weights[1]
    return Z if len(weights) == 2 else weights[2] @ module.tanh(Z) + weights[3]


def binary_cost(module: Any, X: Any, y: Any, *weights: Any) -> Any:
    A = 1 / (1 + module.exp(-binary_logits(module, X, weights)))
    return -module.sum(y * module.log(A) + (1 - y) * module.log(1 - A)) / len(y)


def binary_fused(module: Any, X: Any, y: Any, *weights: Any) -> Any:
    return functional.binary_cross_entropy_with_logits(binary_logits(module, X, weights)[0], y)


def binary_by_hand(X: np.ndarray, y: np.ndarray, *weights: np.ndarray) -> Any:
    m = len(y)
    has_hidden_layer = len(weights) == 4
    Z = weights[0] @ X.T + weights[1]
    if has_hidden_layer:
        H = np.tanh(Z)
        Z = weights[2] @ H + weights[3]
    A = 1 / (1 + np.exp(-Z))
    cost = -np.sum(y * np.log(A) + (1 - y) * np.log(1 - A)) / m
    dZ = A - y
    last_layer = []
    if has_hidden_layer:
        last_layer = [dZ @ H.T / m, dZ.sum() / m]
        dZ = weights[2].T * dZ * (1 - H**2)
    return cost, [dZ @ X / m, dZ.sum(axis=1) / m, *last_layer]


def softmax_cost(module: Any, X: Any, y: Any, W: Any, b: Any) -> Any:
    """y is one-hot, or holds the number of each row's class."""
    Z = X @ W + b
    E = module.exp(Z - module.amax(Z, axis=1, keepdims=True))
    A = E / module.sum(E, axis=1, keepdims=True)
    if y.ndim == 1:
        return -module.mean(module.log(A[module.arange(len(y)), y]))
    return -module.sum(y * module.log(A)) / len(y)


def softmax_fused(module: Any, X: Any, labels: Any, W: Any, b: Any) -> Any:
    return functional.cross_entropy(X @ W + b, labels)


def softmax_by_hand(X: np.ndarray, y: np.ndarray, W: np.ndarray, b: np.ndarray) -> Any:
    m = len(y)
    Z = X @ W + b
    E = np.exp(Z - Z.max(axis=1, keepdims=True))
    A = E / E.sum(axis=1, keepdims=True)
    if y.ndim == 1:
        cost = -np.log(A[np.arange(m), y]).mean()
        dZ = A
        dZ[np.arange(m), y] -= 1
    else:
        cost = -np.sum(y * np.log(A)) / m
        dZ = A - y
    return cost, [X.T @ dZ / m, dZ.sum(axis=0) / m]


def problem(model: str, m: int, n: int, k: int = 1) -> Problem:
    """m rows of n features, and k classes or hidden units. The logits are of order 1, unless saturated."""
    random = np.random.default_rng(0)
    X = random.normal(size=(m, n))
    W = random.normal(size=(k, n)) / np.sqrt(n)
    if model in ("softmax", "labels"):
        labels = random.integers(k, size=m)
        y = labels if model == "labels" else np.eye(k)[labels]
        return Problem(
            softmax_cost, softmax_fused, softmax_by_hand, X, y, labels, [W.T.copy(), np.full(k, 0.1)]
        )
    weights = [W, np.array(0.1)]
    if model == "network":
        weights = [W, np.full((k, 1), 0.1), random.normal(size=(1, k)) / np.sqrt(k), np.array(0.1)]
    if model == "saturated":
        X[::100] *= 200
    y = (random.random(m) < 0.5).astype(float)
    return Problem(binary_cost, binary_fused, binary_by_hand, X, y, y, weights)
