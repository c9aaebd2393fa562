"""An exercise: one call gives the cost and the gradients."""

import numpy as np


def propagate(w, b, X, Y):
    m = X.shape[1]
    A = 1 / (1 + np.exp(-(w.T @ X + b)))
    cost = -np.sum(Y * np.log(A) + (1 - Y) * np.log(1 - A)) / m
    dw = X @ (A - Y).T / m
    db = np.sum(A - Y) / m
    return {"dw": dw, "db": db}, cost


X = np.array([[1.0, 2.0, -1.0], [3.0, 4.0, -3.2]])
print(propagate(np.array([[0.1], [0.2]]), 0.5, X, np.array([[1, 0, 1]])))
