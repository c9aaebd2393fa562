"""Each mistake is an edit to the text of a right backward pass. It must be named, at the right node."""

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain.compare.courses import COURSES
from tinygrad_lr.explain.compare.mistakes import MISTAKES

# fmt: off
PLANTED = [  # the course, the causes, the first wrong node, and then the right text and the wrong text
    ("rows", "missing-average", "W", "dZ @ X / m", "dZ @ X"),
    ("rows", "missing-average", "W", "lam / m * W", "lam * W"),
    ("rows", "missing-average", "b", "np.sum(dZ) / m", "np.sum(dZ)"),
    ("rows", "extra-average", "W", "A - y", "(A - y) / m"),
    ("rows", "extra-average", "b", "np.sum(dZ) / m", "np.mean(dZ) / m"),
    ("rows", "wrong-count", "W", "m, n = X.shape", "n, m = X.shape"),
    ("rows", "sign", "Z", "A - y", "y - A"),
    ("rows", "sign", "W", "+ lam", "- lam"),
    ("rows", "extra-derivative", "Z", "A - y", "(A - y) * A * (1 - A)"),
    ("rows", "extra-derivative", "W", "dZ @ X", "(dZ * sigmoid_prime(Z)) @ X"),
    ("rows", "missing-derivative", "Z", "A - y", "-y / A + (1 - y) / (1 - A)"),
    ("rows", "derivative-at-output", "Z", "A - y", "(A - y) / (A * (1 - A)) * sigmoid_prime(A)"),
    ("rows", "elementwise-product", "W", "dZ @ X", "dZ.T * X"),
    ("rows", "transposed", "W", "dZ @ X / m + lam / m * W", "X.T @ dZ.T / m + lam / m * W.T"),
    ("rows", "transposed", "W", "dZ @ X", "(X.reshape(n, m) @ dZ.T).T"),
    ("rows", "not-summed", "b", "np.sum(dZ) / m", "dZ / m"),
    ("rows", "not-summed", "b", "np.sum(dZ) / m", "dZ"),
    ("rows", "not-summed", "b", "np.sum(dZ)", "np.sum(dZ, axis=0)"),
    ("rows", "missing-path", "W", " + lam / m * W", ""),
    ("rows", "broadcast", "Z", "A - y", "A.T - y"),
    ("rows", "broadcast", "Z", "A - y", "A - y.reshape(-1, 1)"),
    ("rows", "scaled", "Z", "A - y", "2 * (A - y)"),
    ("rows", "scaled", "W", "lam / m * W", "2 * lam / m * W"),
    ("rows", "sign missing-average", "Z", "A - y", "y - A", "np.sum(dZ) / m", "np.sum(dZ)"),
    ("rows", "sign extra-derivative", "Z", "A - y", "(y - A) * A * (1 - A)"),
    ("rows", "missing-path missing-average", "W", "dZ @ X / m + lam / m * W", "dZ @ X"),
    ("rows", "missing-path transposed", "W", "dZ @ X / m + lam / m * W", "X.T @ dZ.T / m"),
    ("rows", "extra-derivative scaled", "Z", "A - y", "2 * (A - y) * A * (1 - A)"),

    ("rows", "penalty-not-derivative", "W", "lam / m * W", "lam / m * np.sum(W**2)"),
    ("rows", "penalty-not-derivative", "W", "lam / m * W", "lam / (2 * m) * W**2"),
    ("columns", "penalty-not-derivative", "w", "lam * w / m", "lam * np.sum(w * w) / (2 * m)"),
    ("columns", "derivative-formula", "Z", "dA * A * (1 - A)", "dA * (1 - A)"),
    ("columns", "wrong-derivative", "Z", "dA * A * (1 - A)", "dA * (1 - A**2)"),
    ("columns", "overwritten", "Z", "    dZ = dA * A", "    A -= Y\n    dZ = dA * A"),
    ("network", "wrong-derivative", "Z1", "1 - A1**2", "A1 * (1 - A1)"),
    ("network", "wrong-derivative", "Z1", "1 - A1**2", "sigmoid_prime(cache['Z1'])"),
    ("network", "derivative-formula", "Z1", "1 - A1**2", "1 - A1"),
    ("network", "wrong-value", "W2", "A1.T", "cache['Z1'].T"),
    ("relu", "mask-from-gradient", "Z1", "H > 0", "dH > 0"),
    ("relu", "derivative-formula", "Z1", "H > 0", "H <= 0"),
    ("softmax", "softmax-diagonal", "Z", "(A - Y)", "-Y * (1 - A)"),

    ("columns", "missing-average", "w", "(1 - A)) / m", "(1 - A))"),
    ("columns", "extra-average", "w", "np.dot(X, dZ.T)", "np.dot(X, dZ.T) / m"),
    ("columns", "wrong-count", "A", "X.shape[1]", "X.shape[0]"),
    ("columns", "sign", "A", "(-Y / A +", "(Y / A -"),
    ("columns", "sign", "A", "-Y / A +", "-Y / A -"),
    ("columns", "extra-derivative", "Z", "dA * A", "(A - Y) / m * A"),
    ("columns", "missing-derivative", "Z", "dA * A * (1 - A)", "dA"),
    ("columns", "derivative-at-output", "Z", "A * (1 - A)", "sigmoid_prime(A)"),
    ("columns", "elementwise-product", "w", "np.dot(X, dZ.T)", "X * dZ"),
    ("columns", "transposed", "w", "np.dot(X, dZ.T) + lam * w", "np.dot(dZ, X.T) + lam * w.T"),
    ("columns", "not-summed", "b", "np.sum(dZ)", "dZ"),
    ("columns", "missing-path", "A", " + (1 - Y) / (1 - A)", ""),
    ("columns", "missing-path", "w", "dw = np.dot(X, dZ.T) +", "dw = np.dot(X, dZ.T); dw ="),
    ("columns", "broadcast", "A", "m = X.shape[1]", "m = X.shape[1]; Y = Y.T"),
    ("columns", "scaled", "b", "np.sum(dZ)", "0.01 * np.sum(dZ)"),
    ("columns", "derivative-at-output sign", "Z", "A * (1 - A)", "-sigmoid_prime(A)"),

    ("network", "missing-average", "W1", "X.T) / m", "X.T)"),
    ("network", "missing-average", "W2", "A1.T) / m", "A1.T)"),
    ("network", "extra-average", "W1", "np.dot(W2.T, dZ2)", "np.dot(W2.T, dZ2) / m"),
    ("network", "wrong-count", "W2", "X.shape[1]", "X.shape[0]"),
    ("network", "sign", "Z2", "A2 - Y", "Y - A2"),
    ("network", "sign", "Z1", "1 - A1**2", "A1**2 - 1"),
    ("network", "extra-derivative", "Z2", "A2 - Y", "(A2 - Y) * A2 * (1 - A2)"),
    ("network", "extra-derivative", "Z1", "(1 - A1**2)", "(1 - A1**2) * (1 - A1**2)"),
    ("network", "missing-derivative", "Z1", " * (1 - A1**2)", ""),
    ("network", "derivative-at-output", "Z1", "A1**2", "np.tanh(A1)**2"),
    ("network", "elementwise-product", "W2", "np.dot(dZ2, A1.T)", "dZ2.T * A1.T"),
    ("network", "transposed", "W1", "np.dot(dZ1, X.T)", "np.dot(X, dZ1.T)", "* W1", "* W1.T"),
    ("network", "transposed", "W1", "X.T", "X.reshape(m, -1)"),
    ("network", "transposed", "W1", "np.dot(dZ1, X.T)", "np.dot(X, dZ1.T).reshape(W1.shape)"),
    ("network", "not-summed", "b1", "np.sum(dZ1, axis=1, keepdims=True)", "dZ1"),
    ("network", "not-summed", "b1", "np.sum(dZ1, axis=1", "np.sum(dZ1, axis=0"),
    ("network", "missing-path", "W1", " + lam / m * W1", ""),
    ("network", "scaled", "Z1", "(1 - A1**2)", "(1 - A1**2) / 2"),
    ("network", "sign missing-derivative", "Z2", "A2 - Y", "Y - A2", " * (1 - A1**2)", ""),
    ("network", "missing-path not-summed", "W2", " + lam / m * W2", "", "dZ1, axis=1", "dZ1, axis=0"),

    ("relu", "missing-average", "W2", "dscores /= N", "pass"),
    ("relu", "extra-average", "b1", "dZ1.sum", "dZ1.mean"),
    ("relu", "wrong-count", "scores", "/= N", "/= X.shape[1]"),
    ("relu", "sign", "scores", "/= N", "/= -N"),
    ("relu", "missing-derivative", "Z1", " * (H > 0)", ""),
    ("relu", "missing-derivative", "Z1", "H > 0", "H >= 0"),
    ("relu", "elementwise-product missing-path", "W1", "X.T @ dZ1 + lam * W1", "X * dZ1"),
    ("relu", "transposed", "H", "W2.T", "W2"),
    ("relu", "transposed", "W1", "X.T @ dZ1", "dZ1.T @ X"),
    ("relu", "not-summed", "b2", "dscores.sum(axis=0)", "dscores.sum(axis=1)"),
    ("relu", "missing-path", "W2", " + lam * W2", ""),
    ("relu", "scaled", "W1", "lam * W1", "2 * lam * W1"),

    ("softmax", "missing-average", "W", "(A - Y) / m", "A - Y"),
    ("softmax", "extra-average", "W", "X.T @ dZ", "X.T @ dZ / m"),
    ("softmax", "wrong-count", "Z", "len(X)", "Y.shape[1]"),
    ("softmax", "sign", "Z", "A - Y", "Y - A"),
    ("softmax", "extra-derivative", "Z", "(A - Y)", "(A - Y) * A * (1 - A)"),
    ("softmax", "missing-derivative", "Z", "(A - Y)", "-Y / A"),
    ("softmax", "transposed", "W", "X.T @ dZ + 2 * lam * W", "dZ.T @ X + 2 * lam * W.T"),
    ("softmax", "transposed", "W", "X.T", "X.reshape(-1, m)"),
    ("softmax", "not-summed", "b", "dZ.sum(axis=0, keepdims=True)", "dZ"),
    ("softmax", "missing-path", "W", " + 2 * lam * W", ""),
    ("softmax", "missing-path", "Z", "(A - Y)", "-Y"),
    ("softmax", "scaled", "W", "2 * lam", "lam"),
]
# fmt: on
SETTINGS = {  # the size of the weights, their type, and whether compare gets the function or its results
    "function": (1, "float64", True),
    "results": (1, "float64", False),
    "from zeros": (0, "float64", True),
    "float32": (1, "float32", True),
}


def report_on(case, setting, seed):
    course, (size, dtype, as_function) = COURSES[case[0]], SETTINGS[setting]
    backward, arguments = course.edited(*case[3:]), course.arguments(seed, size, dtype)
    return tl.compare(
        course.record(arguments), backward if as_function else course.results(backward, arguments)
    )


# Each mistake is tried in two of the settings, which take turns.
@pytest.mark.parametrize("turn", [0, 2])
@pytest.mark.parametrize("case", PLANTED, ids=lambda case: f"{case[0]}: {case[1]}: {case[4]}")
def test_the_mistake_is_named_at_the_right_node(case, turn):
    setting = list(SETTINGS)[turn + PLANTED.index(case) % 2]
    report = report_on(case, setting, seed=[PLANTED.index(case), list(SETTINGS).index(setting)])
    assert not report.ok
    assert (report.first_wrong, set(report.causes)) == (case[2], set(case[1].split())), report


def test_every_slip_is_planted():
    assert {case[1] for case in PLANTED} >= {mistake.code for mistake in MISTAKES if mistake.slips}


@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_a_mistake_is_named_behind_a_large_layer_too(layout):
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(500, 500)), random.normal(size=(500, 3))
    W = tl.Tensor(random.normal(size=(500, 3)) / 30, requires_grad=True, name="W")
    A = np.tanh(X @ W if layout == "rows" else (W.T @ X.T).T)
    dW = X.T @ (2 * (A.data - Y) * (1 - A.data))
    assert tl.compare(np.sum((A - Y) ** 2), {"dW": dW}).causes == ["derivative-formula"]
