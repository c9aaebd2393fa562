"""Logistic regression, with everything inside the loop."""

import numpy as np

rng = np.random.default_rng(1)
X = rng.normal(size=(50, 3))
y = (X @ [1.0, -2.0, 0.5] + rng.normal(size=50) > 0) * 1.0
m, n = X.shape
W = np.zeros(n)
b = 0
rate = 0.3
for _ in range(200):
    Z = X @ W + b
    A = 1 / (1 + np.exp(-Z))
    cost = -np.mean(y * np.log(A) + (1 - y) * np.log(1 - A))
    dW = X.T @ (A - y) / m
    db = np.sum(A - y) / m
    W = W - rate * dW
    b = b - rate * db
print(cost, np.mean((A > 0.5) == y))
