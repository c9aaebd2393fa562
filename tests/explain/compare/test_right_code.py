"""Right code raises no false alarm."""

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain.compare.courses import COURSES, sigmoid

SEEDS = 9  # by 5 courses, 5 sizes and 2 types, that is 450 cases


def right_report(course, size, dtype, seed):
    arguments = course.arguments(seed, size, dtype, lam=0.3 * (seed % 2))
    manual = course.backward if seed % 3 == 0 else course.results(course.backward, arguments)
    return tl.compare(course.record(arguments), manual)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("size", [0, 1, 6, 30, 400])
@pytest.mark.parametrize("course", COURSES)
def test_right_code_is_never_wrong(course, size, dtype):
    for seed in range(SEEDS):
        report = right_report(COURSES[course], size, dtype, seed)
        assert {row.status for row in report.rows} <= {"right", "unreliable"}, report
        assert report.first_wrong is None and report.causes == []
        # Only saturation may leave a gradient unjudged, and a second point then settles it.
        assert report.ok or (size > 1 and seed % 3), report


# Each activation, and its slope from the input Z or the output A.
ACTIVATIONS = {
    "softplus": (lambda Z: np.log(1 + np.exp(Z)), lambda Z, A: sigmoid(Z)),
    "sigmoid": (sigmoid, lambda Z, A: np.exp(-Z) / (1 + np.exp(-Z)) ** 2),
    "tanh": (np.tanh, lambda Z, A: 1 / np.cosh(Z) ** 2),
    "tanh by hand": (lambda Z: (np.exp(Z) - np.exp(-Z)) / (np.exp(Z) + np.exp(-Z)), lambda Z, A: 1 - A * A),
    "elu": (lambda Z: np.where(Z > 0, Z, np.exp(Z) - 1), lambda Z, A: np.where(Z > 0, 1, A + 1)),
}


@np.errstate(all="ignore")
def hidden_layer_report(activation, squared, size, dtype, seed, factor=1):
    (bend, slope), random = ACTIVATIONS[activation], np.random.default_rng(seed)
    m = int(random.integers(2, 12))

    def forward(W1, b1, W2, b2, X, y):
        Z1 = X @ W1 + b1
        A1 = bend(Z1)
        Z2 = A1 @ W2 + b2
        A2 = sigmoid(Z2)
        return np.mean((A2 - y) ** 2 if squared else -y * np.log(A2) - (1 - y) * np.log(1 - A2)), Z1, A1, A2

    weights = [(size * random.normal(size=shape)).astype(dtype) for shape in ((3, 4), 4, (4, 1), 1)]
    X, y = random.normal(size=(m, 3)).astype(dtype), random.integers(2, size=(m, 1)).astype(dtype)
    _, Z1, A1, A2 = forward(*weights, X, y)
    dZ2 = factor * (A2 - y) / m * (2 * A2 * (1 - A2) if squared else 1)
    dZ1 = dZ2 @ weights[2].T * slope(Z1, A1)
    J = tl.record(forward, *weights, X, y, wrt=["W1", "b1", "W2", "b2"])
    return tl.compare(J, {"dZ2": dZ2, "dW2": A1.T @ dZ2, "dZ1": dZ1, "dW1": X.T @ dZ1})


@pytest.mark.parametrize(("size", "dtype"), [(50, "f4"), (400, "f4"), (50, "f8"), (400, "f8")])
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_hidden_layer_that_overflows_or_underflows_is_never_wrong(activation, squared, size, dtype):
    for seed in (0, 1, 2, 17):
        report = hidden_layer_report(activation, squared, size, dtype, seed)
        assert report.first_wrong is None, report


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_saturation_short_of_overflow_hides_no_mistake(activation):
    assert hidden_layer_report(activation, False, 50, "f8", 0, factor=-1).first_wrong == "Z2"
