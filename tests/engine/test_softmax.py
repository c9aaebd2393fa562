"""Softmax as courses write it, and the other values that are hard to compute."""

import numpy as np
import pytest
from scipy import special

import tinygrad_lr as tl
from tests.engine.ways import WAYS, by_backward, by_grad

Z = np.array([[800.0, -800, 1], [-800, -790, -801], [0.5, 1, -2], [-800, 800, 0]])
y = np.array([0, 2, 1, 0])
Y = np.eye(3)[y]
SOFTMAXES = [
    "tl.softmax(Z)",
    "np.exp(Z) / np.sum(np.exp(Z), axis=1, keepdims=True)",
    "(E := np.exp(Z)) / E.sum(axis=1)[:, None]",
    "(E := np.exp(Z - Z.max(axis=1, keepdims=True))) / E.sum(1).reshape(-1, 1)",
    "(E := np.exp(Z - np.max(Z))) / E.sum(-1, keepdims=True)",
    "(np.exp(Z.T) / sum(np.exp(Z.T))).T",
    "(np.exp(Z).T / np.exp(Z).sum(1)).T",
    "np.e**Z / np.sum(np.e**Z, 1, keepdims=True)",
]
LOSSES = [
    "-np.sum(Y * np.log({}))",
    "-np.sum(np.log(({})[np.arange(4), y]))",
    "-np.sum(np.log(np.take_along_axis({}, y[:, None], 1)))",
    "-sum(map(lambda row, label: np.log(row[label]), {}, y))",
    "4 * tl.cross_entropy({}, y)",
    "4 * tl.cross_entropy({}, Y)",
]
COSTS = [loss.format(softmax) for softmax in SOFTMAXES for loss in LOSSES] + [
    "np.sum(tl.logsumexp(Z) - Z[np.arange(4), y])",
    "-np.sum(Y * (Z - np.log(np.sum(np.exp(Z), axis=1, keepdims=True))))",
    "-np.sum(np.log(np.exp(Z[np.arange(4), y]) / np.exp(Z).sum(1)))",
    "-np.sum(np.log(np.sum(Y * tl.softmax(Z), axis=1)))",
]


def function(code):
    return eval(f"lambda Z: {code}", {"np": np, "tl": tl, "y": y, "Y": Y})


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("code", COSTS)
def test_the_cost_is_finite_and_its_gradient_is_a_minus_y(code, way):
    value, gradient = way(function(code), Z)
    np.testing.assert_allclose(value, -np.sum(Y * special.log_softmax(Z, 1)), rtol=1e-12)
    np.testing.assert_allclose(gradient, special.softmax(Z, 1) - Y, atol=1e-12)


@pytest.mark.parametrize("code", SOFTMAXES)
def test_second_derivatives_survive(code):
    cost, A = function(LOSSES[0].format(code)), special.softmax(Z, 1)
    found = tl.grad(lambda Z: np.sum(tl.grad(cost)(Z) * Y))(Z)
    np.testing.assert_allclose(found, A * Y - A * np.sum(A * Y, 1, keepdims=True), atol=1e-12)


def test_a_large_logit_costs_no_digits():
    logits = np.float32([1e6, 1e6 - 1, 1e6 - 3])
    np.testing.assert_allclose(tl.softmax(logits).data, special.softmax(logits), rtol=1e-6)


def test_softmax_under_no_grad_passes_no_gradient():
    z = tl.Tensor([30.0, 29.0], requires_grad=True)
    with tl.no_grad():
        fixed = np.exp(z)
    np.log(fixed / np.exp(z).sum())[0].backward()
    np.testing.assert_allclose(z.grad, -special.softmax(z.data))


@pytest.mark.parametrize("way", [by_backward, by_grad])
@pytest.mark.parametrize(
    "code",
    [
        "tl.binary_cross_entropy(tl.sigmoid(Z), [1, 0])",
        "-np.mean(Y[0, :2] * np.log(A := 1 / (1 + np.exp(-Z))) + (1 - Y[0, :2]) * np.log(1 - A))",
        "-Y[0, :2] @ np.log(A := 1 / (1 + np.exp(-Z))) - np.dot(1 - Y[0, :2], np.log(1 - A))",
        "np.sum(np.logaddexp(0, np.array([-1, 1]) * Z))",
        "tl.cross_entropy(tl.softmax(Z), 0)",
    ],
)
def test_an_infinite_logit_on_the_right_side_costs_nothing(code, way):
    value, gradient = way(function(code), np.array([np.inf, -np.inf]))
    assert (value, gradient.tolist()) == (0, [0, 0])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda x: np.linalg.norm(x) ** 2, [0.0, 0.0], [0, 0]),
        (np.linalg.norm, [0.0, 0.0], [0, 0]),
        (np.std, [3.0, 3.0], [0, 0]),
        (np.prod, [2.0, 0.0, 3.0], [0, 6, 0]),
        (np.prod, [0.0, 0.0, 3.0], [0, 0, 0]),
    ],
)
def test_gradients_at_zero(f, x, expected, way):
    assert way(f, np.array(x))[1].tolist() == expected


def test_a_squared_norm_keeps_its_curvature_at_zero():
    assert tl.grad(lambda x: tl.grad(lambda w: np.linalg.norm(w) ** 2)(x)[0])(np.zeros(2)).tolist() == [2, 0]


def test_small_slopes_keep_their_digits():
    assert tl.grad(np.tanh)(np.float32(-9.01)) == pytest.approx(1 / np.cosh(9.01) ** 2, rel=1e-5)
    assert tl.grad(tl.grad(np.tanh))(20.0) == pytest.approx(-2 / np.cosh(20) ** 2, rel=1e-9, abs=0)
    for softplus in (lambda z: np.logaddexp(0, z), lambda z: np.log(1 + np.exp(z))):
        assert tl.grad(tl.grad(softplus))(37.43) == pytest.approx(np.exp(-37.43), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("A", "labels", "message"),
    [
        ([[0.5, 0.5]], [2], "from 0 to 1"),
        ([[0.5, 0.5]], [-1], "from 0 to 1"),
        ([[0.5, 0.5]], [0.5], "whole numbers"),
        ([[0.5, 0.5]], [[0, 2]], "between 0 and 1"),
        ([[0.5, 0.5]], [0, 1, 1], "rows of A must be the examples"),
        ([[3.0, -1.0]], [0], r"pass softmax\(Z\)"),
    ],
)
def test_cross_entropy_refuses_bad_input(A, labels, message):
    with pytest.raises(ValueError, match=message):
        tl.cross_entropy(A, labels)


def test_a_sure_and_right_answer_costs_nothing():
    assert repr(tl.cross_entropy([[1.0, 0.0], [0.0, 1.0]], [0, 1]).item()) == "0.0"


def test_weights_that_are_not_one_hot_count_as_they_are():
    def cost(z):
        return np.log(np.sum(tl.softmax(z) * np.array([1.0, 0.5])))

    assert tl.value_and_grad(cost)(np.array([20.0, 20.0]))[0] == pytest.approx(np.log(0.75))
