"""Conventions that must be accepted, and inputs on which gradient checkers go wrong."""

import functools
from types import SimpleNamespace

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain.compare.courses import COURSES, sigmoid

random = np.random.default_rng(0)
m, n = 23, 5
X, y = random.normal(size=(m, n)), random.integers(2, size=m).astype(float)
WEIGHTS, ZEROS = random.normal(size=(1, n)), np.zeros((1, n))


def model(weights=WEIGHTS, X=X, y=y, l2=0.0, bias=0.0):
    W = tl.Tensor(weights, requires_grad=True, name="W")
    b = tl.Tensor(np.array(bias, W.dtype), requires_grad=True, name="b")
    A = tl.sigmoid((W @ X.T + b).named("Z")).named("A")
    J = tl.binary_cross_entropy(A, y)
    return (J + l2 / (2 * len(X)) * (W**2).sum() if l2 else J).named("J")


def closed_form(A, X=X, y=y):
    dZ = A - y
    return {"dZ": dZ, "dW": dZ @ X / len(X), "db": dZ.sum() / len(X)}


RIGHT = closed_form(sigmoid(WEIGHTS @ X.T))


def statuses(report):
    return {row.name: row.status for row in report.rows}


def test_intermediates_may_be_per_example_but_parameters_may_not():
    assert tl.compare(model(), RIGHT).ok
    assert tl.compare(model(), {"Z": RIGHT["dZ"] / m}).ok
    assert tl.compare(model(), {"W": RIGHT["dW"] * m}).causes == ["missing-average"]


def test_a_summed_cost_has_no_average_to_leave_for_later():
    w = tl.Tensor(WEIGHTS[0], requires_grad=True, name="w")
    J = 0.5 * (((X @ w).named("z") - y) ** 2).sum()
    dz = X @ WEIGHTS[0] - y
    assert tl.compare(J, {"dz": dz, "dw": X.T @ dz}).ok
    assert not tl.compare(J, {"dz": dz * m}).ok
    assert tl.compare(J, {"dw": X.T @ dz / m}).causes == ["extra-average"]


@pytest.mark.parametrize("shape", [None, (1,), (1, 1)])
def test_axes_of_length_one_may_be_added_or_dropped(shape):
    db = float(RIGHT["db"]) if shape is None else RIGHT["db"].reshape(shape)
    assert tl.compare(model(), {"dW": RIGHT["dW"].ravel().tolist(), "db": db}).ok


def test_a_column_for_a_row_is_transposed():
    report = tl.compare(model(), {"dW": RIGHT["dW"].T})
    assert (report.first_wrong, report.causes, report.rows[0].max_error) == ("W", ["transposed"], np.inf)


def test_the_first_wrong_gradient_is_told_from_those_built_on_it():
    def backward(A):
        dZ = np.sqrt(A) - y
        return {"db": dZ.mean(), "dW": dZ @ X / m, "dZ": dZ}

    report = tl.compare(model(), backward)
    assert list(statuses(report).items()) == [("Z", "wrong"), ("W", "inherited"), ("b", "inherited")]
    assert (report.first_wrong, report.causes) == ("Z", [])


def test_a_second_point_tells_an_extra_derivative_from_a_quarter():
    extra = tl.compare(model(ZEROS), lambda A: {"dW": (A - y) * A * (1 - A) @ X / m})
    quarter = tl.compare(model(ZEROS), lambda A: {"dW": (A - y) * 0.25 @ X / m})
    assert (extra.causes, quarter.causes) == (["extra-derivative"], ["scaled"])


@pytest.mark.parametrize("units", [1, 300])
def test_a_second_point_finds_an_l2_term_that_vanishes_at_zero(units):
    J, backward = model(ZEROS, X * units, l2=0.01), functools.partial(closed_form, X=X * units)
    report = tl.compare(J, backward)
    assert (report.first_wrong, report.causes) == ("W", ["missing-path"])
    assert "second" in report.diagnosis
    alone = tl.compare(J, backward(np.full((1, m), 0.5)))
    assert alone.ok and "all zero" in alone.diagnosis


def test_a_gradient_that_cancels_at_zero_is_diagnosed_at_the_second_point():
    labels = np.sort(np.arange(m - 1) % 2)
    report = tl.compare(model(ZEROS, X[1:], labels), lambda A: {"db": np.sum(A - labels)})
    assert report.causes == ["missing-average"]


def test_a_second_point_finds_a_mistake_that_has_no_name():
    report = tl.compare(model(ZEROS), lambda A: closed_form(1 - A))
    assert (report.ok, report.first_wrong, report.causes) == (False, "Z", [])


def reads_a_global(A):
    return {"dW": (A - y) @ X / m + 2 / m * ZEROS}


class Layer:
    def __init__(self):
        self.state = {"W": ZEROS.copy()}

    def penalty(self):
        return 2 / m * self.state["W"]

    def backward(self, A):
        return {"dW": (A - y) @ X / m + self.penalty()}


HELD = SimpleNamespace(A=np.full((1, m), 0.5))


@pytest.mark.parametrize(
    "backward",
    [
        reads_a_global,
        lambda A: reads_a_global(A),
        Layer().backward,
        lambda: closed_form(HELD.A),
        lambda A, weights=ZEROS: {"dW": (A - y) @ X / m + 2 / m * weights},
    ],
)
def test_right_code_that_holds_on_to_the_first_point_is_right(backward):
    report = tl.compare(model(ZEROS, l2=2), backward)
    assert report.ok, report
    assert "outside its arguments" in report.diagnosis


def test_right_code_that_holds_on_to_plain_numbers_is_right():
    start, slope = 2.5, 5.0
    x = tl.Tensor(start, requires_grad=True, name="x")
    assert tl.compare(x * x, lambda x: x + start).ok and tl.compare(x * x, lambda: slope).ok


def test_an_attribute_that_is_never_read_does_not_stop_the_second_point():
    problem = SimpleNamespace(X=X, y=y, W=ZEROS)
    report = tl.compare(model(ZEROS, l2=2), lambda A: {"dW": (A - problem.y) @ problem.X / m})
    assert report.causes == ["missing-path"]


def test_a_choice_between_equal_values_is_no_kink():
    W = tl.Tensor(ZEROS, requires_grad=True, name="W")
    A = tl.sigmoid(W @ X.T)
    J = -np.log(np.where(y == 1, A, 1 - A)).mean()
    assert tl.compare(J, {"dW": (y - 0.5) @ X / m}).causes == ["sign"]


def test_an_extra_derivative_is_named_when_the_cost_has_no_sigmoid_in_it():
    W = tl.Tensor(WEIGHTS, requires_grad=True, name="W")
    Z, A = W @ X.T, sigmoid(WEIGHTS @ X.T)
    J = (np.logaddexp(0, Z) - y * Z).mean()
    assert tl.compare(J, {"dW": (A - y) * A * (1 - A) @ X / m}).causes == ["extra-derivative"]


def test_wrong_code_that_reads_a_global_is_still_diagnosed():
    report = tl.compare(model(WEIGHTS, l2=2), lambda A: {"dW": (y - A) @ X / m - 2 / m * WEIGHTS})
    assert report.causes == ["sign"]


@pytest.mark.parametrize(
    "relu", [lambda Z: Z * (Z > 0), lambda Z: np.where(Z > 0, Z, 0), lambda Z: Z * (Z.data > 0).astype(float)]
)
@pytest.mark.parametrize("weights", [WEIGHTS, ZEROS])
def test_a_mask_frozen_into_the_graph_raises_no_false_alarm(relu, weights):
    W = tl.Tensor(weights, requires_grad=True, name="W")
    J = ((relu((W @ X.T).named("Z")).named("A") - y) ** 2).mean()
    assert tl.compare(J, lambda A, Z: {"dW": 2 * (A - y) * (Z > 0) @ X / m}).ok


@pytest.mark.parametrize("slope", ["Z1 > 0", "Z1 >= 0"])
def test_either_slope_is_right_at_a_kink(slope):
    course = COURSES["relu"]
    arguments = course.arguments(0)
    arguments["X"][:3], arguments["parameters"]["b1"][:] = 0, 0
    backward = course.edited("H > 0", slope, "H, probs", "H, Z1, probs")
    assert tl.compare(course.record(arguments), course.results(backward, arguments)).ok


@pytest.mark.parametrize("guard", [lambda A: A + 1e-8, lambda A: np.clip(A, 1e-7, 1 - 1e-7)])
def test_a_guard_on_the_log_need_not_be_differentiated(guard):
    def forward(W, X, y):
        A = sigmoid(W @ X.T)
        return -np.mean(y * np.log(guard(A)) + (1 - y) * np.log(guard(1 - A)))

    J = tl.record(forward, 20 * WEIGHTS, X, y, wrt="W")
    assert tl.compare(J, lambda A, X, y: (A - y) @ X / m).ok
    assert tl.compare(J, lambda A, X, y: (A - y) @ X).causes == ["missing-average"]


def test_a_nan_is_wrong_unless_the_textbook_overflows_too():
    spoiled = {"dW": RIGHT["dW"] * [np.nan, 1, 1, 1, 1]}
    assert statuses(tl.compare(model(), spoiled)) == {"W": "wrong"}

    def textbook(A):
        return {"dW": (-y / A + (1 - y) / (1 - A)) * A * (1 - A) @ X / m}

    with np.errstate(all="ignore"):
        report = tl.compare(model(100 * WEIGHTS), textbook(sigmoid(100 * WEIGHTS @ X.T)))
    assert (statuses(report), report.ok, report.first_wrong) == ({"W": "unreliable"}, False, None)
    assert tl.compare(model(100 * WEIGHTS), textbook).ok


def test_the_first_non_finite_node_is_named():
    x = tl.Tensor([1.0, -1.0], requires_grad=True, name="x")
    with np.errstate(all="ignore"):
        report = tl.compare(np.sqrt(x).named("root").sum(), {"dx": 0.5 / np.sqrt(x.data)})
    assert statuses(report) == {"x": "unreliable"}
    assert "first non-finite value is root" in report.diagnosis


def test_saturation_does_not_hide_a_mistake():
    J = model(100 * WEIGHTS)
    right = closed_form(tl.sigmoid(100 * WEIGHTS @ X.T).data)
    assert tl.compare(J, right).ok
    assert tl.compare(J, {"dW": right["dW"] * m}).causes == ["missing-average"]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_tiny_gradient_that_is_wrong_by_half_is_wrong(dtype):
    data = (X * [1, 1, 1, 1, 1e-9]).astype(dtype)
    J = model(WEIGHTS.astype(dtype), data) * 1e-12
    dW = (closed_form(sigmoid(WEIGHTS @ data.T), data)["dW"] * 1e-12).astype(dtype)
    assert tl.compare(J, {"dW": dW}).ok
    assert tl.compare(J, {"dW": dW / 2}).causes == ["scaled"]
    assert statuses(tl.compare(J, {"dW": dW * np.array([1, 1, 1, 1, 0.5], dtype)})) == {"W": "wrong"}


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_gradient_that_cancels_to_rounding_at_the_optimum_is_right(dtype):
    W = ZEROS
    for _ in range(12):
        A = sigmoid(W @ X.T)
        W = W - np.linalg.solve(X.T * (A * (1 - A)) @ X, ((A - y) @ X).T).T
    W, data, labels = (array.astype(dtype) for array in (W, X, y))
    dW = closed_form(sigmoid(W @ data.T), data, labels)["dW"]
    assert abs(dW).max() < 1e-6
    assert tl.compare(model(W, data), {"dW": dW}).ok
    assert not tl.compare(model(W, data), {"dW": dW + 1e-4}).ok


@pytest.mark.parametrize("mean", [np.mean, lambda losses: np.sum(losses) / m])
@pytest.mark.parametrize("labels", ["y", "y[:, None]"])
def test_a_broadcast_in_the_forward_pass_is_named(mean, labels):
    def forward(w, b, X, y):
        A = sigmoid(X @ w + b)
        return -mean(y * np.log(A) + (1 - y) * np.log(1 - A))

    def backward(A, X, y):
        dZ = A - (y if labels == "y" else y[:, None])
        return X.T @ dZ / m, dZ.sum() / m

    report = tl.compare(tl.record(forward, WEIGHTS.T, 0.1, X, y, wrt=["w", "b"]), backward)
    assert (report.first_wrong, report.causes) == ("w", ["broadcast"])
    assert "forward pass" in report.diagnosis


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("course", "old", "new"),
    [
        ("rows", "A - y", "A**2 - y"),
        ("rows", "A - y", "Z - y"),
        ("rows", "A - y", "np.round(A) - y"),
        ("rows", "A - y", "A * 0"),
        ("rows", "dZ @ X", "dZ @ X[::-1]"),
        ("rows", "np.sum(dZ)", "np.sum(abs(dZ))"),
        ("columns", "A * (1 - A)", "Z * (1 - Z)"),
        ("network", "lam / m * W1", "lam / m * np.sign(W1)"),
        ("relu", "dH * (H > 0)", "dH * H"),
        ("softmax", "dZ.sum(axis=0, keepdims=True)", "dZ[0]"),
    ],
)
def test_a_mistake_that_is_not_in_the_table_gets_no_cause(course, old, new, dtype):
    course = COURSES[course]
    backward, arguments = course.edited(old, new), course.arguments(1, dtype=dtype)
    for manual in (backward, course.results(backward, arguments)):
        report = tl.compare(course.record(arguments), manual)
        assert report.first_wrong is not None and report.causes == [], report
        assert "No known mistake" in report.diagnosis
