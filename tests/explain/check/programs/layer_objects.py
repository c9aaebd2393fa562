"""Layers that update themselves, trained on mini-batches."""

import numpy as np

rng = np.random.default_rng(2)


class Dense:
    def __init__(self, inputs, outputs):
        self.weights = rng.normal(size=(inputs, outputs)) * 0.5
        self.bias = np.zeros(outputs)

    def forward(self, x):
        self.x = x
        return x @ self.weights + self.bias

    def backward(self, gradient, rate):
        passed_on = gradient @ self.weights.T
        self.weights -= rate * self.x.T @ gradient
        self.bias -= rate * gradient.sum(axis=0)
        return passed_on


class ReLU:
    def forward(self, x):
        self.x = x
        return np.maximum(x, 0)

    def backward(self, gradient, rate):
        return gradient * (self.x > 0)


def softmax(z):
    e = np.exp(z - z.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def predict(x):
    for layer in layers:
        x = layer.forward(x)
    return softmax(x)


X = rng.normal(size=(64, 4))
Y = np.eye(3)[X[:, :3].argmax(axis=1)]
layers = [Dense(4, 6), ReLU(), Dense(6, 3)]
for epoch in range(30):
    order = rng.permutation(len(X))
    for start in range(0, len(X), 8):
        rows = order[start : start + 8]
        gradient = (predict(X[rows]) - Y[rows]) / len(rows)
        for layer in reversed(layers):
            gradient = layer.backward(gradient, 0.1)
    loss = -np.sum(Y * np.log(predict(X))) / len(X)
    print(epoch, loss)
