"""A penalised cost and its gradient, handed to scipy."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

rng = np.random.default_rng(9)
X = np.c_[np.ones(40), rng.normal(size=(40, 2))]
y = (X[:, 1] + rng.normal(size=40) > 0) * 1


def cost(theta, X, y, lam):
    h = expit(X @ theta)
    penalty = lam / (2 * len(y)) * np.sum(theta[1:] ** 2)
    return -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h)) + penalty


def gradient(theta, X, y, lam):
    grad = X.T @ (expit(X @ theta) - y) / len(y)
    grad[1:] += lam / len(y) * theta[1:]
    return grad


print(minimize(cost, np.zeros(3), args=(X, y, 2.0), jac=gradient).x)
