"""Climbing a log-likelihood, and then Newton's method."""

import numpy as np

rng = np.random.default_rng(8)
X = np.c_[np.ones(60), rng.normal(size=(60, 2))]
y = (X[:, 1] + rng.normal(size=60) > 0) * 1


def log_likelihood(w):
    z = X @ w
    return np.sum(y * z - np.log(1 + np.exp(z)))


weights = np.zeros(3)
for step in range(300):
    p = 1 / (1 + np.exp(-X @ weights))
    gradient = X.T @ (y - p)
    weights += 0.01 * gradient
    if (step + 1) % 100 == 0:
        print(log_likelihood(weights))

beta = np.zeros(3)
for _ in range(6):
    q = 1 / (1 + np.exp(-X @ beta))
    H = X.T @ np.diag(q * (1 - q)) @ X
    beta = beta - np.linalg.inv(H) @ (X.T @ (q - y))
print(log_likelihood(beta))
