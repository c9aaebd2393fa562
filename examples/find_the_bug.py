"""A two-layer network with one bug in its backprop. Can you spot it before `tl.compare` does?

    python examples/find_the_bug.py

It prints the diagnosis, and writes find_the_bug.html: the stepper, opened at the first wrong gradient.
"""

import numpy as np

import tinygrad_lr as tl


def forward(parameters, X, Y):
    Z1 = parameters["W1"] @ X + parameters["b1"]
    A1 = np.tanh(Z1)
    Z2 = parameters["W2"] @ A1 + parameters["b2"]
    A2 = 1 / (1 + np.exp(-Z2))
    cost = -np.mean(Y * np.log(A2) + (1 - Y) * np.log(1 - A2))
    cache = {"Z1": Z1, "A1": A1, "A2": A2}
    return cost, cache


def tanh_derivative(Z):
    return 1 - np.tanh(Z) ** 2


def backward(parameters, cache, X, Y):
    m = X.shape[1]
    dZ2 = cache["A2"] - Y
    dW2 = dZ2 @ cache["A1"].T / m
    db2 = dZ2.sum(axis=1, keepdims=True) / m
    dA1 = parameters["W2"].T @ dZ2
    dZ1 = dA1 * tanh_derivative(cache["A1"])
    dW1 = dZ1 @ X.T / m
    db1 = dZ1.sum(axis=1, keepdims=True) / m
    return {"dZ2": dZ2, "dW2": dW2, "db2": db2, "dA1": dA1, "dZ1": dZ1, "dW1": dW1, "db1": db1}


random = np.random.default_rng(0)
X = random.normal(size=(2, 6))  # columns are examples
Y = (X[:1] * X[1:] > 0).astype(float)  # no straight line separates these
parameters = {
    "W1": random.normal(size=(3, 2)),
    "b1": np.zeros((3, 1)),
    "W2": random.normal(size=(1, 3)),
    "b2": np.zeros((1, 1)),
}

J = tl.record(forward, parameters, X, Y, wrt=["parameters"])
report = tl.compare(J, backward)
print(report)
print(f"\nStep through it: {report.steps().save('find_the_bug.html')}")
