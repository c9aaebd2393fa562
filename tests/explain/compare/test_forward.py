"""Each mistake is an edit to a right forward pass. The forward pass must get the blame, and be repaired."""

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain.compare.courses import COURSES, Course, edited, rows_data, sigmoid
from tinygrad_lr.explain.compare.repair import repaired


def line_forward(W, b, X, y, lam):
    prediction = X @ W[0] + b
    error = prediction - y
    return np.mean(error**2) / 2 + lam * np.sum(W**2)


def line_backward(W, X, y, prediction, lam):
    return {"dW": X.T @ (prediction - y) / len(X) + 2 * lam * W, "db": np.mean(prediction - y)}


def hinge_forward(W, b, X, y, lam):
    signs = 2 * y - 1
    score = X @ W[0] + b
    return np.mean(np.maximum(0, 1 - signs * score)) + lam * np.sum(np.abs(W))


def hinge_backward(W, X, signs, score, lam):
    dscore = -signs * (signs * score < 1) / len(X)
    return {"dW": dscore @ X + lam * np.sign(W), "db": dscore.sum()}


def loop_forward(W, b, X, y, lam):
    cost = 0
    for i in range(len(X)):
        p = sigmoid(X[i] @ W[0] + b)
        cost += -y[i] * np.log(p) - (1 - y[i]) * np.log(1 - p)
    return cost / len(X)


def loop_backward(W, b, X, y):
    error = sigmoid(X @ W[0] + b) - y
    return {"dW": error @ X / len(X), "db": error.mean()}


def inline_forward(W, b, X, y, lam):
    h = 1 / (1 + np.exp(-X @ W[0] - b))
    return (-y @ np.log(h) - (1 - y) @ np.log(1 - h)) / len(y)


def inline_backward(X, y, h):
    return {"dW": (h - y) @ X / len(y), "db": np.mean(h - y)}


def scores_forward(W, b, X, y, lam):
    Z = X @ W[0] + b
    return np.mean(np.log(1 + np.exp(Z)) - y * Z)


scores_backward = loop_backward


def two_layers_forward(W, b, X, y, lam):
    H = np.tanh(X @ W.T + b)
    return np.mean((H @ W - X) ** 2)


def two_layers_backward(W, X, H):
    dout = 2 * (H @ W - X) / X.size
    dZ = dout @ W.T * (1 - H**2)
    return {"dW": H.T @ dout + dZ.T @ X, "db": dZ.sum()}


ALL = COURSES | {
    name: Course(globals()[f"{name}_forward"], globals()[f"{name}_backward"], rows_data)
    for name in ("line", "hinge", "loop", "inline", "scores", "two_layers")
}
COSH = "(np.exp(Z1) + np.exp(-Z1))"
ENTROPY = "y * np.log(A) + (1 - y) * np.log(1 - A)"

# fmt: off
PLANTED = [  # the course, the code, and then the right text and the wrong text
    ("rows", "mirrored-sigmoid", "np.exp(-z)", "np.exp(z)"),
    ("rows", "mirrored-sigmoid", "return 1 /", "return np.exp(-z) /"),
    ("rows", "mirrored-sigmoid", "sigmoid(Z)", "sigmoid(-Z)"),
    ("rows", "sigmoid-formula", "1 / (1 + np.exp(-z))", "1 / 1 + np.exp(-z)"),
    ("rows", "sigmoid-formula", "(1 + np.exp(-z))", "np.exp(1 - z)"),
    ("rows", "sigmoid-formula", "1 + np.exp(-z)", "1 - np.exp(-z)"),
    ("rows", "sigmoid-formula", "1 + np.exp(-z)", "2 + np.exp(-z)"),
    ("rows", "missing-bias", "X.T) + b", "X.T)"),
    ("network", "missing-bias", "X) + b1", "X)"),
    ("loop", "missing-bias", "W[0] + b", "W[0]"),
    ("rows", "cost-formula", "y * np.log(A)", "y * A"),
    ("loop", "cost-formula", "np.log(1 - p)", "(1 - p)"),
    ("rows", "bias-sign", "X.T) + b", "X.T) - b"),
    ("rows", "lost-minus", "-1 / m", "1 / m"),
    ("rows", "lost-minus", "np.log(A) +", "np.log(A) -"),
    ("rows", "lost-minus", "(1 - y) *", "(y - 1) *"),
    ("rows", "swapped-terms", ENTROPY, "y * np.log(1 - A) + (1 - y) * np.log(A)"),
    ("rows", "wrong-base", ENTROPY, ENTROPY.replace("log", "log10")),
    ("rows", "wrong-base", ENTROPY, ENTROPY.replace("log", "log2")),
    ("rows", "wrong-base", "np.log(A)", "np.log10(A)"),
    ("rows", "cost-formula", "np.log(1 - A)", "np.log(A)"),
    ("rows", "cost-formula", "np.log(1 - A)", "np.log(1 + A)"),
    ("rows", "cost-formula", "np.log(1 - A)", "(1 - np.log(A))"),
    ("rows", "cost-formula", "(1 - y) *", "(1 + y) *"),
    ("rows", "cost-formula", "(1 - y) *", "y *"),
    ("rows", "cost-formula", "(1 - y) *", "1 - y *"),
    ("rows", "cost-formula", ENTROPY, "y * np.log(A)"),
    ("rows", "cost-formula", "np.sum(W**2)", "np.sum(W)"),
    ("rows", "cost-formula", "np.sum(W**2)", "np.sum(W) ** 2"),
    ("rows", "subtracted-penalty", "+ lam", "- lam"),
    ("rows", "broadcast", ENTROPY, ENTROPY.replace("A", "A.T")),
    ("columns", "mirrored-sigmoid", "np.exp(Z) / (1", "1 / (1"),
    ("columns", "sigmoid-formula", "(1 + np.exp(Z))", "np.exp(1 + Z)"),
    ("columns", "sigmoid-formula", "(1 + np.exp(Z))", "(1 + np.exp(-Z))"),
    ("columns", "lost-minus", "-(Y", "(Y"),
    ("columns", "lost-minus", "-(Y", "(-Y"),
    ("columns", "subtracted-penalty", "+ lam", "- lam"),
    ("network", "mirrored-sigmoid", "np.exp(-z)", "np.exp(z)"),
    ("network", "lost-minus", "-np.sum(logprobs)", "np.sum(logprobs)"),
    ("network", "bias-sign", "X) + b1", "X) - b1"),
    ("network", "subtracted-penalty", "+ lam", "- lam"),
    ("network", "activation-formula", "np.tanh(Z1)", f"(np.exp(-Z1) - np.exp(Z1)) / {COSH}"),
    ("relu", "softmax-axis", "exps, axis=1", "exps, axis=0"),
    ("relu", "softmax-axis", "np.sum(exps, axis=1, keepdims=True)", "np.sum(exps)"),
    ("relu", "softmax-axis", "np.sum(exps, axis=1, keepdims=True)", "sum(exps)"),
    ("relu", "softmax-axis", "scores, axis=1", "scores, axis=0"),
    ("relu", "lost-minus", "-np.log", "np.log"),
    ("relu", "wrong-base", "np.log", "np.log10"),
    ("softmax", "softmax-axis", "axis=1", "axis=0"),
    ("softmax", "activation-formula", "np.exp(Z).sum", "Z.sum"),
    ("softmax", "lost-minus", "-np.sum(Y", "np.sum(Y"),
    ("line", "cost-formula", "prediction - y", "prediction + y"),
    ("line", "cost-formula", "np.mean(error**2)", "np.sum(error) ** 2 / len(y)"),
    ("line", "cost-formula", "np.mean(error**2)", "np.mean(error) ** 2"),
    ("line", "broadcast", "prediction - y", "prediction - y[:, None]"),
    ("line", "bias-sign", "+ b", "- b"),
    ("line", "subtracted-penalty", "+ lam", "- lam"),
    ("hinge", "cost-formula", "1 - signs", "1 + signs"),
    ("hinge", "subtracted-penalty", "+ lam", "- lam"),
    ("loop", "mirrored-sigmoid", "np.exp(-z)", "np.exp(z)"),
    ("loop", "lost-minus", "np.log(p) -", "np.log(p) +"),
    ("loop", "lost-minus", "-y[i] *", "y[i] *"),
    ("loop", "lost-minus", "cost +=", "cost -="),
    ("inline", "mirrored-sigmoid", "-X @ W[0] - b", "X @ W[0] + b"),
    ("inline", "bias-sign", "- b", "+ b"),
    ("inline", "lost-minus", "-y @", "y @"),
    ("inline", "missing-activation", "1 / (1 + np.exp(-X @ W[0] - b))", "X @ W[0] + b"),
    ("inline", "sigmoid-formula", "np.exp(-X @ W[0] - b)", "-(X @ W[0] + b)"),
    ("relu", "activation-formula", "scores - np.max", "-scores + np.max"),
    ("relu", "activation-formula", "np.maximum", "np.minimum"),
    ("scores", "cost-formula", "- y * Z", "+ y * Z"),
    ("scores", "cost-formula", "np.exp(Z)", "np.exp(-Z)"),
    ("scores", "wrong-base", "np.log", "np.log2"),
    ("scores", "lost-minus", "np.mean", "-np.mean"),
    ("two_layers", "missing-activation", "np.tanh(X @ W.T + b)", "X @ W.T + b"),
]
# fmt: on


def report_on(name, edits, size=1.0, in_backward=()):
    course = ALL[name]
    arguments = course.arguments(3, size)
    wrong = course._replace(forward=edited(course.forward, *edits, helpers=[sigmoid]))
    J = wrong.record(arguments)
    with np.errstate(all="ignore"):
        return tl.compare(J, course.edited(*in_backward)), J, course.record(arguments)


@pytest.mark.parametrize("size", [1, 0])
@pytest.mark.parametrize("case", PLANTED, ids=lambda case: f"{case[0]}: {case[3]}")
def test_the_forward_pass_is_blamed(case, size):
    report, J, right = report_on(case[0], case[2:], size)
    assert [(found.stage, found.code) for found in report.findings] == [("forward", case[1])], report
    assert not report.ok and report.causes == [case[1]]
    assert {row.status for row in report.rows} <= {"right", "inherited"}
    assert report.diagnosis.startswith("Check the forward pass") and "y - A" not in report.diagnosis
    (found,) = report.findings
    if size and found.code != "broadcast":  # there, a mean's count changes too
        assert repaired([J.node], found.repairs)[J.node].value == pytest.approx(right.item())


@pytest.mark.parametrize("name", ["line", "hinge", "loop", "inline", "scores"])
def test_a_right_forward_pass_is_not_blamed_for_a_lost_minus_in_the_gradient(name):
    assert report_on(name, ())[0].ok
    for size in (0, 1):
        course = ALL[name]
        arguments = course.arguments(0, size)
        negated = {key: -value for key, value in course.results(course.backward, arguments).items()}
        report = tl.compare(course.record(arguments), negated)
        assert {found.stage for found in report.findings} == {"backward"} and "sign" in report.causes


@pytest.mark.parametrize("edit", [("-1 / m", "1 / m"), ("np.exp(-z)", "np.exp(z)")])
def test_a_second_mistake_does_not_lead_to_two_that_cancel(edit):
    everywhere = ("dZ @ X / m", "dZ @ X", "np.sum(dZ) / m", "np.sum(dZ)", '"dZ": dZ, ', "")
    report, *_ = report_on("rows", edit, in_backward=everywhere)
    assert report.findings[0].stage == "forward" and "sign" not in report.causes, report
    assert "missing-average" in report.causes


def test_a_model_that_is_mirrored_on_purpose_is_right():
    report, *_ = report_on("rows", ("np.exp(-z)", "np.exp(z)"), in_backward=("A - y", "y - A"))
    assert report.ok and not report.findings


def test_a_log_likelihood_is_right_and_is_not_given_a_minus():
    edits = (
        "return (-y @ np.log(h) - (1",
        "likelihood = (y @ np.log(h) + (1",
        "/ len(y)",
        "/ len(y)\n    return likelihood",
    )
    climbing = ("(h - y) @", "(y - h) @", "mean(h - y)", "mean(y - h)")
    assert report_on("inline", edits, in_backward=climbing)[0].ok
    assert report_on("inline", edits)[0].causes == ["sign"]


def test_class_weights_that_the_gradient_forgot_are_not_taken_out_of_the_cost():
    report, *_ = report_on("rows", ("y * np.log(A)", "3 * y * np.log(A)"))
    assert {found.stage for found in report.findings} == {"backward"}


def test_the_replacement_is_in_the_learners_names():
    report, *_ = report_on("softmax", ("axis=1", "axis=0"))
    assert "Write np.sum(np.exp(Z), axis=1, keepdims=True) in place of" in report.diagnosis


def named_softplus(Z):
    total = 1 + np.exp(Z)
    return np.log(total)


@pytest.mark.parametrize(
    "activation",
    [
        named_softplus,
        lambda Z: 5 / (1 + np.exp(-Z)),
        lambda Z: 1 / (1 + np.exp(-2 * Z)),
        lambda Z: 2 / (1 + np.exp(-2 * Z)) - 1,
        lambda Z: 1 - 1 / (1 + np.exp(Z)),
        lambda Z: Z / (1 + np.exp(-1.702 * Z)),
        lambda Z: Z / (1 + np.abs(Z)),
        lambda Z: np.where(Z >= 0, 1 / (1 + np.exp(-Z)), np.exp(Z) / (1 + np.exp(Z))),
        lambda Z: np.where(Z > 0, Z, np.exp(Z) - 1),
        lambda Z: (np.exp(2 * Z) - 1) / (np.exp(2 * Z) + 1),
        lambda Z: np.exp(Z / 3) / np.exp(Z / 3).sum(axis=1, keepdims=True),
        lambda Z: (np.exp(Z.T - Z.max(axis=1)) / np.exp(Z.T - Z.max(axis=1)).sum(axis=0)).T,
    ],
)
def test_an_unusual_activation_is_not_blamed_for_the_backward_pass(activation):
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(7, 3)), random.normal(size=(7, 4))
    W = tl.Tensor(random.normal(size=(3, 4)), requires_grad=True, name="W")
    J = np.mean((activation((X @ W).named("Z")) - Y) ** 2)
    J.backward()
    assert not tl.compare(J, {"dW": W.grad}).findings
    assert tl.compare(J, {"dW": 28 * W.grad}).causes == ["missing-average"]
