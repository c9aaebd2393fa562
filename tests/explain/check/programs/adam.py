"""Adam with dropout, clipping and an L2 penalty."""

import numpy as np

rng = np.random.default_rng(6)
X = rng.normal(size=(30, 3))
y = np.sin(X[:, :1]) + X[:, 1:2]
m, keep, lam, rate = len(X), 0.8, 0.1, 0.01
params = [rng.normal(size=(3, 8)), rng.normal(size=(8, 1))]
mean = [np.zeros_like(p) for p in params]
square = [np.zeros_like(p) for p in params]
for t in range(1, 200):
    W1, W2 = params
    mask = (rng.random((m, 8)) < keep) / keep
    H = np.tanh(X @ W1)
    D = H * mask
    out = D @ W2
    loss = np.mean((out - y) ** 2) + lam / 2 * np.sum(W2**2)
    d_out = 2 * (out - y) / m
    dW2 = D.T @ d_out + lam * W2
    dH = d_out @ W2.T * mask
    dW1 = X.T @ (dH * (1 - H**2))
    for k, g in enumerate([dW1, dW2]):
        g = np.clip(g, -1, 1)
        mean[k] = 0.9 * mean[k] + 0.1 * g
        square[k] = 0.999 * square[k] + 0.001 * g**2
        params[k] = params[k] - rate * mean[k] / (1 - 0.9**t) / (np.sqrt(square[k] / (1 - 0.999**t)) + 1e-8)
