"""The models of a first course, as learners write them. Each returns its variables along with its cost."""

from typing import NamedTuple

import numpy as np

import tinygrad_lr as tl


def logistic_rows(W, b, X, y):
    m = X.shape[0]
    Z = W @ X.T + b
    A = 1 / (1 + np.exp(-Z))
    J = -np.sum(y * np.log(A) + (1 - y) * np.log(1 - A)) / m
    return J


def sigmoid(z):
    s = 1 / (1 + np.exp(-z))
    return s


def logistic_columns(w, b, X, Y):
    m = X.shape[1]
    A = sigmoid(np.dot(w.T, X) + b)
    cost = -1 / m * (np.dot(Y, np.log(A).T) + np.dot(1 - Y, np.log(1 - A).T))
    cost = np.squeeze(cost)
    return cost


def logistic_l2(theta, X, y, lam):
    m = len(y)
    z = X @ theta
    h = np.exp(z) / (1 + np.exp(z))
    J = np.mean(-y * np.log(h) - (1 - y) * np.log(1 - h)) + lam / (2 * m) * np.sum(theta**2)
    return J


def logistic_without_names(w, b, X, y):
    return tl.binary_cross_entropy(tl.sigmoid(X @ w + b), y)


def least_squares(w, b, X, y):
    m = len(y)
    y_hat = X @ w + b
    J = np.sum((y_hat - y) ** 2) / (2 * m)
    return J


def least_squares_in_one_line(w, b, X, y):
    return np.mean((y - (X @ w + b)) ** 2)


def softmax_one_hot(W, b, X, Y):
    Z = X @ W + b
    A = np.exp(Z) / np.sum(np.exp(Z), axis=1, keepdims=True)
    J = -np.sum(Y * np.log(A)) / len(X)
    return J


def softmax_shifted(W, b, X, Y):
    Z = X @ W + b
    E = np.exp(Z - Z.max(axis=1, keepdims=True))
    A = E / E.sum(axis=1, keepdims=True)
    J = -np.mean(np.sum(Y * np.log(A), axis=1))
    return J


def softmax_labels(W, b, X, labels):
    m = X.shape[0]
    Z = X @ W + b
    shifted = Z - np.max(Z, axis=1, keepdims=True)
    A = np.exp(shifted) / np.exp(shifted).sum(axis=1)[:, None]
    J = -np.log(A[np.arange(m), labels]).mean()
    return J


def softmax_from_the_library(W, b, X, labels):
    Z = X @ W + b
    A = tl.softmax(Z)
    return tl.cross_entropy(A, labels)


def tanh_network(W1, b1, W2, b2, X, Y):
    m = X.shape[1]
    Z1 = W1 @ X + b1
    A1 = np.tanh(Z1)
    Z2 = W2 @ A1 + b2
    A2 = sigmoid(Z2)
    J = -np.sum(Y * np.log(A2) + (1 - Y) * np.log(1 - A2)) / m
    return J


def relu_network(W1, b1, W2, b2, W3, b3, X, Y, lambd):
    m = X.shape[1]
    Z1 = W1 @ X + b1
    A1 = np.maximum(0, Z1)
    Z2 = W2 @ A1 + b2
    A2 = np.maximum(0, Z2)
    Z3 = W3 @ A2 + b3
    A3 = sigmoid(Z3)
    penalty = lambd * (np.sum(W1**2) + np.sum(W2**2) + np.sum(W3**2)) / (2 * m)
    J = -np.sum(Y * np.log(A3) + (1 - Y) * np.log(1 - A3)) / m + penalty
    return J


def warm_up(a, b, c):
    u = b * c
    v = a + u
    J = 3 * v
    return J


def loop_over_rows(w, b, X, y):
    m = X.shape[0]
    J = 0
    for i in range(m):
        z = np.dot(X[i], w) + b
        a = 1 / (1 + np.exp(-z))
        J += -y[i] * np.log(a) - (1 - y[i]) * np.log(1 - a)
    return J / m


def two_loops(w, b, X, y, lambda_):
    m, n = X.shape
    cost = 0.0
    for i in range(m):
        f = b
        for j in range(n):
            f = f + w[j] * X[i, j]
        cost = cost + (f - y[i]) ** 2
    penalty = 0
    for j in range(n):
        penalty += w[j] ** 2
    J = cost / (2 * m) + lambda_ / (2 * m) * penalty
    return J


class Model(NamedTuple):
    function: object
    shapes: dict  # of each argument: letters for sizes, with 1 for an axis of length 1

    @property
    def parameters(self):
        return [name for name in self.shapes if name not in ("X", "y", "Y", "labels") and "lam" not in name]

    def arguments(self, seed=0, **sizes):
        random, sizes = np.random.default_rng(seed), {"1": 1, "m": 6, "n": 4, "k": 3, "h": 5} | sizes
        values = {}
        for name, letters in self.shapes.items():
            shape = tuple(sizes[letter] for letter in letters)
            if name == "labels" or (name == "Y" and "k" in letters):
                labels = random.integers(sizes["k"], size=sizes["m"])
                values[name] = labels if name == "labels" else np.eye(sizes["k"])[labels]
            elif name in ("y", "Y"):
                values[name] = (np.arange(np.prod(shape)).reshape(shape) + seed) % 2
            else:
                values[name] = random.normal(size=shape) / 2 if shape else random.uniform(0.1, 0.9)
        return values

    def record(self, seed=0, changes=(), **sizes):
        return tl.record(self.function, **self.arguments(seed, **sizes) | dict(changes), wrt=self.parameters)


_VECTORS = {"w": "n", "b": "", "X": "mn", "y": "m"}
_CLASSES = {"W": "nk", "b": "k", "X": "mn"}
_LAYERS = {"W1": "hn", "b1": "h1"}
MODELS = {
    model.function.__name__: model
    for model in (
        Model(logistic_rows, {"W": "1n", "b": "", "X": "mn", "y": "m"}),
        Model(logistic_columns, {"w": "n1", "b": "", "X": "nm", "Y": "1m"}),
        Model(logistic_l2, {"theta": "n", "X": "mn", "y": "m", "lam": ""}),
        Model(logistic_without_names, _VECTORS),
        Model(least_squares, _VECTORS),
        Model(least_squares_in_one_line, _VECTORS),
        Model(softmax_one_hot, _CLASSES | {"Y": "mk"}),
        Model(softmax_shifted, _CLASSES | {"Y": "mk"}),
        Model(softmax_labels, _CLASSES | {"labels": "m"}),
        Model(softmax_from_the_library, _CLASSES | {"labels": "m"}),
        Model(tanh_network, _LAYERS | {"W2": "1h", "b2": "11", "X": "nm", "Y": "1m"}),
        Model(
            relu_network,
            _LAYERS | {"W2": "kh", "b2": "k1", "W3": "1k", "b3": "11", "X": "nm", "Y": "1m", "lambd": ""},
        ),
        Model(warm_up, {"a": "", "b": "", "c": ""}),
        Model(loop_over_rows, _VECTORS),
        Model(two_loops, _VECTORS | {"lambda_": ""}),
    )
}
