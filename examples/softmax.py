"""Softmax regression by hand: three classes, the textbook's formulas, and the engine's gradients.

    python examples/softmax.py

It checks the gradient against the closed form, descends, and compares the result with the estimator's.
"""

import numpy as np

import tinygrad_lr as tl

# Three overlapping clouds of 50 points.
random = np.random.default_rng(0)
centres = np.array([[-1.0, -0.5], [1.0, -0.5], [0.0, 1.0]])
y = np.repeat([0, 1, 2], 50)
X = centres[y] + random.normal(size=(150, 2))
Y = np.eye(3)[y]  # one-hot: each row has a 1 in the column of its class
m = len(y)


def forward(W, b):
    Z = X @ W.T + b  # one logit for each example and class
    A = np.exp(Z) / np.exp(Z).sum(axis=1, keepdims=True)  # or tl.softmax(Z)
    J = -np.sum(Y * np.log(A)) / m  # or tl.cross_entropy(A, y)
    return A, J


W = tl.Tensor(np.zeros((3, 2)), requires_grad=True)
b = tl.Tensor(np.zeros(3), requires_grad=True)
for step in range(1000):
    A, J = forward(W, b)
    J.backward()

    # The engine knows only exp, sum, divide and log. Their rules multiply out to the textbook's A - Y.
    dZ = (A.data - Y) / m
    assert np.allclose(W.grad, dZ.T @ X)
    assert np.allclose(b.grad, dZ.sum(axis=0))

    with tl.no_grad():
        W -= 1.0 * W.grad
        b -= 1.0 * b.grad
    W.zero_grad()
    b.zero_grad()
    if step % 200 == 0:
        print(f"Cost at step {step}: {J.item():.6f}")

model = tl.LogisticRegression().fit(X, y)
print(f"\nW by hand, after 1,000 steps:\n{W.data.round(5)}")
print(f"\nW from the estimator, after {model.n_iter_} steps of Newton's method:\n{model.coef_.round(5)}")
print(f"\n{model.summary()}")
