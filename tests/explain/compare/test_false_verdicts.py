"""Wrong code that a gradient checker easily passes, and right code that it easily fails."""

import numpy as np
import pandas as pd
import pytest

import tinygrad_lr as tl
from tests.explain.compare.courses import COURSES, sigmoid
from tests.explain.compare.test_cases import RIGHT, WEIGHTS, X, m, model, y
from tinygrad_lr.data.bundled import breast_cancer


def on_scores(w, X, y):
    Z = X @ w
    return np.mean(np.log1p(np.exp(Z)) - y * Z)


def cost(w, X, y):
    A = sigmoid(X @ w)
    return -np.mean(y * np.log(A) + (1 - y) * np.log(1 - A))


def gradient(w, X, y):
    return (sigmoid(X @ w) - y) @ X / len(X)


@pytest.mark.parametrize("recorded", [True, False])
def test_labels_are_not_taken_for_a_mask(recorded):
    w = tl.Tensor(np.zeros(5), requires_grad=True, name="w")
    J = tl.record(on_scores, np.zeros(5), X, y, wrt="w") if recorded else on_scores(w, X, y)
    assert tl.compare(J, lambda w: gradient(w, X, y)).ok
    assert tl.compare(J, lambda w: gradient(-w, X, y)).first_wrong == "w"


def test_a_function_that_ignores_the_parameters_is_wrong():
    report = tl.compare(tl.record(cost, np.zeros(5), X, y, wrt="w"), lambda X, y: (0.5 - y) @ X / m)
    assert not report.ok and "same numbers whatever the parameters" in report.diagnosis


@pytest.mark.parametrize(("labels", "listed"), [(y + 1, "1 and 2"), (2 * y - 1, "-1 and 1")])
def test_labels_that_are_not_0_and_1_are_named(labels, listed):
    report = tl.compare(tl.record(cost, 3 * WEIGHTS[0], X, labels, wrt="w"), gradient)
    assert (report.ok, report.causes) == (False, ["labels-not-binary"])
    assert f"The labels in y are {listed}" in report.diagnosis


def test_smoothed_labels_are_fine():
    assert tl.compare(tl.record(cost, WEIGHTS[0], X, 0.05 + 0.9 * y, wrt="w"), gradient).ok


@np.errstate(all="ignore")
def test_a_nan_in_the_data_is_named_by_its_row_and_column():
    data = X.copy()
    data[7, 2] = np.nan
    report = tl.compare(tl.record(cost, WEIGHTS[0], data, y, wrt="w"), gradient)
    assert (report.ok, report.causes) == (False, ["nan-in-data"])
    assert "X has a NaN in row 7, column 2" in report.diagnosis


@np.errstate(all="ignore")
def test_a_nan_cost_is_not_ok_though_its_gradient_agrees():
    J = tl.record(lambda w: np.sum(np.log(w)), np.array([2.0, -3.0]), wrt="w")
    report = tl.compare(J, lambda w: 1 / w)
    assert not report.ok and "The cost is nan" in report.diagnosis and "log of -3" in report.diagnosis


@np.errstate(all="ignore")
def test_a_cost_that_is_nan_in_numpy_only_gets_the_stable_spelling():
    assert not np.isfinite(cost(100 * WEIGHTS[0], X, y))
    report = tl.compare(tl.record(cost, 100 * WEIGHTS[0], X, y, wrt="w"), gradient)
    assert [found.code for found in report.findings] == ["unstable-cost"]
    assert "In NumPy the cost is nan" in report.diagnosis and "np.logaddexp" in report.diagnosis


def test_integer_parameters_cut_the_gradient():
    def backward(w, X, y):
        dw = np.zeros_like(w)
        dw[:] = gradient(w, X, y)
        return dw

    assert tl.compare(tl.record(cost, np.zeros(5), X, y, wrt="w"), backward).ok
    J = tl.record(cost, np.zeros(5, int), X, y, wrt="w")
    report = tl.compare(J, backward)
    assert (report.ok, report.causes) == (False, ["integer-gradient"]) and "integers" in report.diagnosis
    assert tl.compare(J, gradient).ok
    assert not tl.compare(tl.record(cost, [0] * 5, X, y, wrt="w"), backward).ok
    J = tl.record(lambda held, X, y: cost(held["w"], X, y), {"w": np.zeros(5, int)}, X, y, wrt="held")
    assert not tl.compare(J, lambda held, X, y: backward(held["w"], X, y)).ok


@pytest.mark.parametrize("start", [0, 1e-3])
@pytest.mark.parametrize("scaled", [False, True])
def test_a_small_l2_term_is_missed_in_float32_too(scaled, start):
    data, labels = (np.asarray(array, np.float32) for array in breast_cancer()[:2])
    data = (data - data.mean(axis=0)) / data.std(axis=0) if scaled else data

    def forward(w, X, y):
        return cost(w, X, y) + 0.3 / (2 * len(X)) * np.sum(w**2)

    J = tl.record(forward, np.full(data.shape[1], start, np.float32), data, labels, wrt="w")
    assert tl.compare(J, gradient).causes == ["missing-path"]
    assert tl.compare(J, lambda w, X, y: gradient(w, X, y) + 0.3 / len(X) * w).ok


@pytest.mark.parametrize("as_function", [False, True])
@pytest.mark.parametrize(("slope", "ok"), [(0.01, True), (0.5, True), (2, False), (-1, False)])
def test_the_slope_at_a_kink_must_lie_between_its_two_sides(slope, ok, as_function):
    course = COURSES["relu"]
    arguments = course.arguments(0)
    arguments["X"][:3], arguments["parameters"]["b1"][:] = 0, 0
    backward = course.edited("(H > 0)", f"np.heaviside(Z1, {slope})", "H, probs", "H, Z1, probs")
    report = tl.compare(
        course.record(arguments), backward if as_function else course.results(backward, arguments)
    )
    assert (report.ok, report.first_wrong) == (ok, None if ok else "Z1"), report
    assert report.causes == ([] if ok else ["kink-slope"])


def with_dropout(W1, W2, X, y, D, p):
    Z1 = X @ W1
    A1 = np.tanh(Z1)
    A1 = A1 * D / p
    return cost(W2, A1, y)


@pytest.mark.parametrize(("undo", "ok"), [("D / p", True), ("1", True), ("D", False), ("1 / p", False)])
def test_dropout_may_reuse_its_variables(undo, ok):
    def backward(W2, X, y, Z1, A1, D, p):
        dA1 = np.outer(sigmoid(A1 @ W2) - y, W2)
        dZ1 = dA1 * D / p * (1 - np.tanh(Z1) ** 2)
        return {"dA1": dA1 * eval(undo), "dZ1": dZ1, "dW1": X.T @ dZ1 / m}

    random = np.random.default_rng(1)
    W1, W2, D = random.normal(size=(5, 4)), random.normal(size=4), random.random((m, 4)) < 0.8
    assert tl.compare(tl.record(with_dropout, W1, W2, X, y, D, 0.8, wrt=["W1", "W2"]), backward).ok == ok


@pytest.mark.parametrize("key", ["dw", "d_W", "dj_dw", "dLdW", "grad_W", "w_grad", "nabla_w"])
def test_the_usual_names_of_a_gradient_are_matched(key):
    assert tl.compare(model(), {key: RIGHT["dW"], "dz": RIGHT["dZ"]}).ok
    assert tl.compare(model(), {key: -RIGHT["dW"]}).first_wrong == "W"


def test_the_names_in_a_return_decide_over_the_values():
    def forward(w, b):
        return (w * 3 + b - 1) ** 2

    def right(w, b):
        db = 2 * (w * 3 + b - 1)
        dw = 3 * db
        return db, dw

    def mixed_up(w, b):
        dw = 2 * (w * 3 + b - 1)
        db = 3 * dw
        return dw, db

    J = tl.record(forward, 1.0, 2.0, wrt=["w", "b"])
    assert tl.compare(J, right).ok and not tl.compare(J, mixed_up).ok


@pytest.mark.parametrize(
    "nest",
    [
        lambda g: ([g["dW1"], g["dW2"]], [g["db1"], g["db2"]]),
        lambda g: [(g["dW2"], g["db2"]), (g["dW1"], g["db1"])],
        lambda g: [{"dW": g["dW1"], "db": g["db1"]}, {"dW": g["dW2"], "db": g["db2"]}],
        lambda g: {"dW": [g["dW1"], g["dW2"]], "db": [g["db1"], g["db2"]]},
        lambda g: [g[key].tolist() for key in ("dW1", "db1", "dW2", "db2")],
    ],
)
def test_nested_gradients_are_matched(nest):
    course = COURSES["network"]
    arguments = course.arguments(0)
    J, right = course.record(arguments), course.results(course.backward, arguments)
    assert tl.compare(J, nest(right)).ok
    report = tl.compare(J, nest(right | {"db1": 7 * right["db1"]}))
    assert [row.name for row in report.rows if row.status != "right"] == ["b1"]


def test_the_cost_may_come_with_the_gradients():
    J = model()
    assert tl.compare(J, (J.item(), RIGHT["dW"], RIGHT["db"])).ok


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize(
    ("exp", "code"),
    [
        (lambda w: np.exp(-X @ w), "sign"),
        (lambda w: np.exp(X @ w), "mirrored-sigmoid"),
    ],
)
def test_a_minus_that_went_into_plain_data_is_no_mirrored_sigmoid(exp, code, recorded):
    def forward(w):
        A = 1 / (1 + exp(w))
        return -np.mean(y * np.log(A) + (1 - y) * np.log(1 - A))

    w = tl.Tensor(WEIGHTS[0], requires_grad=True, name="w")
    J = tl.record(forward, WEIGHTS[0], wrt="w") if recorded else forward(w)
    assert tl.compare(J, lambda w: gradient(w, X, y) * (-1 if code == "sign" else 1)).causes == [code]


def test_scaled_data_from_outside_does_not_stop_the_second_point():
    share = X.T / m
    J = tl.record(cost, np.zeros(5), X, y, wrt="w")
    assert tl.compare(J, lambda A, y: share @ (A - y)).ok
    assert not tl.compare(J, lambda y: share @ (0.5 - y)).ok


def test_a_frame_reaches_the_backward_pass_as_a_frame():
    J = tl.record(cost, WEIGHTS[0], pd.DataFrame(X), pd.Series(y), wrt="w")
    assert tl.compare(J, lambda w, X, y: X.mul(sigmoid(X.dot(w)) - y, axis=0).mean()).ok


def test_a_mask_in_the_target_of_an_assignment_follows_the_parameters():
    def train(W, V):
        for _ in range(5):
            H = np.maximum(0, X @ W)
            error = H @ V - y
            dH = np.outer(error, V)
            dH[H <= 0] = 0
            W, V = W - 0.01 * X.T @ dH, V - 0.01 * H.T @ error

    random = np.random.default_rng(0)
    assert tl.check(train, 0.01 * random.normal(size=(5, 4)), 0.01 * random.normal(size=4)).verdict == "right"
