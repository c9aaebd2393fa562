"""Stochastic gradient descent in plain Python, one row at a time."""

import random
from math import exp

random.seed(3)
points = [[random.gauss(0, 1), random.gauss(0, 1)] for _ in range(20)]
rows = [[u, v, int(u - v + random.gauss(0, 1) > 0)] for u, v in points]


def predict(row, coef):
    z = coef[0]
    for i in range(len(row) - 1):
        z += coef[i + 1] * row[i]
    return 1.0 / (1.0 + exp(-z))


def fit(rows, rate, epochs):
    coef = [0.0 for _ in rows[0]]
    for epoch in range(epochs):
        total = 0
        for row in rows:
            p = predict(row, coef)
            error = row[-1] - p
            total += error**2
            coef[0] = coef[0] + rate * error * p * (1.0 - p)
            for i in range(len(row) - 1):
                coef[i + 1] = coef[i + 1] + rate * error * p * (1.0 - p) * row[i]
        print(epoch, total)
    return coef


print(fit(rows, 0.3, 30))
