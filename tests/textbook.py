"""The model as a learner writes it, in plain NumPy and in both layouts."""

import numpy as np


def cost_by_rows(W, b, X, y):
    m = X.shape[0]
    Z = W @ X.T + b
    A = 1 / (1 + np.exp(-Z))
    return -(1 / m) * np.sum(y * np.log(A) + (1 - y) * np.log(1 - A))


def cost_by_columns(w, b, X, Y):
    m = X.shape[1]
    Z = np.dot(w.T, X) + b
    A = 1 / (1 + np.exp(-Z))
    return -np.sum(Y * np.log(A) + (1 - Y) * np.log(1 - A)) / m


def two_layer_cost(parameters, X, Y):
    Z1 = parameters["W1"] @ X + parameters["b1"]
    A1 = np.tanh(Z1)
    Z2 = parameters["W2"] @ A1 + parameters["b2"]
    A2 = 1 / (1 + np.exp(-Z2))
    return -np.mean(Y * np.log(A2) + (1 - Y) * np.log(1 - A2))


def problem(m=30, n=4, seed=0):
    """W, b, X and y, with rows as examples."""
    random = np.random.default_rng(seed)
    return random.normal(size=(1, n)), 0.3, random.normal(size=(m, n)), random.integers(2, size=m) * 1.0


def two_layer_problem(m=30, n=4, hidden=3):
    random = np.random.default_rng(0)
    shapes = {"W1": (hidden, n), "b1": (hidden, 1), "W2": (1, hidden), "b2": (1, 1)}
    parameters = {name: random.normal(size=shape) for name, shape in shapes.items()}
    return parameters, random.normal(size=(n, m)), random.integers(2, size=(1, m)) * 1.0
