"""Why cross-entropy and not squared error: from the same start, descent on squared error gets stuck.

    python examples/cross_entropy_vs_squared_error.py [PICTURE.png]

Where the model is sure and wrong, cross-entropy gives the row's logit a gradient of A - y, about ±1.
Squared error multiplies that by the sigmoid's slope A(1 - A), about 0, and so gives the row up. Its cost
then has a second valley, and no number of steps leads out of it.
"""

import sys

import numpy as np

import tinygrad_lr as tl

# Class 1 lies on the right, except that most of the rows near 0 run against that trend.
x = np.array([-12, -11, -10, -9, -8, -1, -1, -1, -1, 1, 1, 1, 1, 8, 9, 10, 11, 12], float)
y = np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1], float)
START, LEARNING_RATE, STEPS = (-2.0, 2.0), 0.2, 3000


def cross_entropy(theta):
    w, b = theta[0], theta[1]
    return tl.binary_cross_entropy(tl.sigmoid(w * x + b), y)


def squared_error(theta):
    w, b = theta[0], theta[1]
    return np.mean((tl.sigmoid(w * x + b) - y) ** 2)


def descend(cost):
    theta, gradient = np.array(START), tl.jit(tl.grad(cost))
    for _ in range(STEPS):
        theta = theta - LEARNING_RATE * gradient(theta)
    return theta


def hessian(cost, theta):
    return np.array([tl.grad(lambda theta, i=i: tl.grad(cost)(theta)[i])(theta) for i in range(2)])


print(f"From w, b = {START}, after {STEPS:,} steps:")
ends = {"cross-entropy": descend(cross_entropy), "squared-error": descend(squared_error)}
for name, (w, b) in ends.items():
    right, error = np.sum((w * x + b > 0) == y), squared_error(ends[name]).item()
    print(f"  {name}: w = {w:5.2f}, {right:2} of {len(y)} rows right, squared error {error:.3f}")

stuck = ends["squared-error"]
slope = np.linalg.norm(tl.grad(squared_error)(stuck))
curvature = np.linalg.eigvalsh(hessian(squared_error, stuck)).min()
print(
    f"Where descent on squared error ends, the slope is {slope:.0e} and the least curvature {curvature:.3f}."
)
print("No slope, and a cost that curves upwards every way, make a local minimum.")

if len(sys.argv) > 1:
    from matplotlib.figure import Figure

    figure = Figure((11, 4.5), layout="constrained")
    for name, ax in zip(ends, figure.subplots(1, 2), strict=True):
        tl.plots.cost_surface(x, y, name, ax, start=START, learning_rate=LEARNING_RATE, steps=STEPS)
    figure.savefig(sys.argv[1])
    print(f"Drew both surfaces in {sys.argv[1]}.")
