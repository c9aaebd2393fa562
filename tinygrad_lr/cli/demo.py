"""`tinygrad-lr demo`: a tour on the bundled table. It needs no extra and no network."""

import textwrap
from pathlib import Path

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr.data.scaling import fit_scaling
from tinygrad_lr.data.splitting import split_rows
from tinygrad_lr.engine.types import Array

STEPS, LEARNING_RATE = 1000, 0.5


def cost(W: Array, b: Array, X: Array, y: Array) -> Array:
    m = X.shape[0]
    Z = W @ X.T + b
    A = 1 / (1 + np.exp(-Z))
    J = -np.sum(y * np.log(A) + (1 - y) * np.log(1 - A)) / m
    return J


def closed_form(A: Array, X: Array, y: Array) -> dict[str, Array]:
    dZ = A - y
    return {"dZ": dZ, "dW": dZ @ X / len(y), "db": dZ.mean()}


def with_a_mistake(A: Array, X: Array, y: Array) -> dict[str, Array]:
    dZ = (A - y) * A * (1 - A)
    return {"dZ": dZ, "dW": dZ @ X / len(y), "db": dZ.mean()}


def run_demo(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    X, y, features = tl.breast_cancer()
    train, test = split_rows(len(y))
    X = fit_scaling(X[train]).apply(X)
    print(f"The Wisconsin breast cancer table: {len(y)} tumours, {len(features)} measurements of each.")

    _heading(f"1. Gradient descent on {len(train)} rows, with gradients from autodiff")
    W, b, difference = _descend(X[train], y[train])
    print(f"\n  Largest difference from dW = (A - y)X/m and db = sum(A - y)/m, in any step: {difference:.1e}")

    _heading("2. Accuracy")
    answers = {
        "gradient descent": (W @ X.T + b)[0] > 0,
        "tl.LogisticRegression": tl.LogisticRegression().fit(X[train], y[train]).predict(X),
        "majority baseline": np.full(len(y), np.bincount(y[train]).argmax()),
    }
    print(f"  {'':22}{'train':>11}{'test':>12}")
    for name, predicted in answers.items():
        print(
            f"  {name:22}",
            *(f"{100 * np.mean(predicted[rows] == y[rows]):8.4f} % " for rows in (train, test)),
        )

    J = tl.record(cost, W, b, X[train], y[train], wrt=["W", "b"])
    _heading("3. tl.derive works the gradients out from the textbook cost, line by line")
    derivation = tl.derive(J)
    _show(derivation)

    _heading("4. tl.compare checks backprop written by hand. With dZ = A - y:")
    _show(tl.compare(J, closed_form))
    _heading("   And with a planted mistake, dZ = (A - y) * A * (1 - A):")
    _show(tl.compare(J, with_a_mistake))

    _heading("5. tl.jit compiles the same closed form")
    _show(tl.jit(tl.grad(cost, argnums=(0, 1))).source(W, b, X[train], y[train].astype(float)))

    _heading("6. The graph of three rows and two features, small enough to check with a pencil")
    rows = [*train[y[train] == 1][:2], train[y[train] == 0][0]]
    small = tl.record(cost, np.array([[0.5, -0.5]]), 0.1, X[rows, :2].round(1), y[rows], wrt=["W", "b"])
    print(f"  The picture:  {tl.draw(small).save(out / 'graph.svg').resolve()}")
    print(
        f"  The stepper:  {tl.steps(small, learning_rate=LEARNING_RATE).save(out / 'steps.html').resolve()}"
    )
    print(f"  The maths:    {derivation.save(out / 'derivation.html').resolve()}")
    print("  Open them in a browser.")


def _descend(X: Array, y: Array) -> tuple[Array, Array, float]:
    """The fitted W and b, and the furthest that autodiff ever was from the closed form."""
    W, b = tl.Tensor(np.zeros((1, X.shape[1])), requires_grad=True), tl.Tensor(0.0, requires_grad=True)
    difference = 0.0
    for step in range(STEPS):
        A = tl.sigmoid(W @ X.T + b)
        J = tl.binary_cross_entropy(A, y)
        J.backward()
        if step % 100 == 0:
            print(f"  step {step:3}   cost {J:.6f}")
        for parameter, by_hand in zip((W, b), tl.manual_backprop(X, A.data, y), strict=True):
            assert parameter.grad is not None
            difference = np.maximum(difference, np.abs(parameter.grad - by_hand).max())
            parameter.data -= LEARNING_RATE * parameter.grad
            parameter.zero_grad()
    return W.data, b.data, difference


def _heading(text: str) -> None:
    print(f"\n{text}\n")


def _show(thing: object) -> None:
    print(textwrap.indent(str(thing).strip(), "  "))
