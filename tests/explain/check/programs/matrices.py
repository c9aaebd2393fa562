"""Linear regression on np.matrix, with each entry updated through a temporary."""

import numpy as np

rng = np.random.default_rng(5)
X = np.matrix(np.c_[np.ones(25), rng.normal(size=(25, 2))])
y = X * np.matrix([[1.0], [2.0], [-3.0]]) + rng.normal(size=(25, 1)) / 10


def cost(X, y, theta):
    return np.sum(np.power(X * theta.T - y, 2)) / (2 * len(X))


def descend(X, y, theta, alpha, steps):
    temp = np.matrix(np.zeros(theta.shape))
    costs = np.zeros(steps)
    for i in range(steps):
        error = X * theta.T - y
        for j in range(theta.shape[1]):
            term = np.multiply(error, X[:, j])
            temp[0, j] = theta[0, j] - alpha / len(X) * np.sum(term)
        theta = temp
        costs[i] = cost(X, y, theta)
    return theta, costs


print(descend(X, y, np.matrix([0, 0, 0]), 0.1, 100)[0])
