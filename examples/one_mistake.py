import numpy as np

X = np.array([[1.0, 2.0], [2.0, -1.0], [-1.0, 0.5], [0.5, 1.5]])
y = np.array([1, 0, 1, 0])
W, b, m = np.zeros(2), 0.0, len(y)
for _ in range(100):
    A = 1 / (1 + np.exp(-(X @ W + b)))
    cost = -np.mean(y * np.log(A) + (1 - y) * np.log(1 - A))
    dW = X.T @ (A - y) / m
    db = np.sum(A - y)
    W -= 0.1 * dW
    b -= 0.1 * db
