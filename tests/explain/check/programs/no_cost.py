"""XOR with squared error, where only the mean error is printed."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def slope(a):
    return a * (1 - a)


np.random.seed(1)
X = np.array([[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]])
y = np.array([[0], [1], [1], [0]])
first = 2 * np.random.random((3, 5)) - 1
second = 2 * np.random.random((5, 1)) - 1
for j in range(2000):
    hidden = sigmoid(X.dot(first))
    output = sigmoid(hidden.dot(second))
    error = y - output
    if j % 500 == 0:
        print(np.mean(np.abs(error)))
    output_delta = error * slope(output)
    hidden_delta = output_delta.dot(second.T) * slope(hidden)
    second += hidden.T.dot(output_delta)
    first += X.T.dot(hidden_delta)
