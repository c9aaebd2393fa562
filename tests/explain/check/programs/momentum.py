"""Softmax regression with momentum."""

import numpy as np

rng = np.random.default_rng(7)
X = rng.normal(size=(45, 4))
y = (X[:, :3] + rng.normal(size=(45, 3))).argmax(axis=1)
m = len(X)
W, b = np.zeros((4, 3)), np.zeros((1, 3))
vW, vb = 0, 0
for _ in range(100):
    scores = np.exp(X @ W + b)
    P = scores / np.sum(scores, axis=1, keepdims=True)
    loss = -np.mean(np.log(P[range(m), y]))
    dZ = P.copy()
    dZ[range(m), y] -= 1
    dZ /= m
    dW = X.T @ dZ
    db = np.sum(dZ, axis=0, keepdims=True)
    vW = 0.9 * vW - 0.1 * dW
    vb = 0.9 * vb - 0.1 * db
    W += vW
    b += vb
