"""Linear regression, with loops over the rows and the features."""

import numpy as np

rng = np.random.default_rng(4)
X = rng.normal(size=(15, 2))
y = X @ [2.0, -1.0] + 0.5 + rng.normal(size=15) / 10


def compute_cost(X, y, w, b):
    m = X.shape[0]
    total = 0.0
    for i in range(m):
        total += (np.dot(X[i], w) + b - y[i]) ** 2
    return total / (2 * m)


def compute_gradient(X, y, w, b):
    m, n = X.shape
    dj_dw = np.zeros(n)
    dj_db = 0.0
    for i in range(m):
        error = np.dot(X[i], w) + b - y[i]
        for j in range(n):
            dj_dw[j] += error * X[i, j]
        dj_db += error
    return dj_dw / m, dj_db / m


w, b, alpha = np.zeros(2), 0.0, 0.1
history = []
for _ in range(60):
    dj_dw, dj_db = compute_gradient(X, y, w, b)
    w = w - alpha * dj_dw
    b = b - alpha * dj_db
    history.append(compute_cost(X, y, w, b))
