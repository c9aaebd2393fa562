"""An operation that the user writes."""

import numpy as np
import pytest
from scipy.special import erf

import tinygrad_lr as tl
from tests.engine.ways import WAYS, assert_agrees_with_numpy

X = np.array([[0.5, -1.5], [2.0, 0.25]])
my_erf = tl.operation(erf, lambda g, out, x: g * 2 / np.sqrt(np.pi) * np.exp(-(x**2)))
hypot = tl.operation(
    np.hypot, lambda g, out, a, b: g * a / out, lambda g, out, a, b: g * b / out, name="hypot"
)


def relu_backward(g, out, x):
    g[x <= 0] = 0  # in place, as courses write it
    return g


my_relu = tl.operation(lambda x: np.maximum(x, 0), relu_backward)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "cost",
    [
        lambda x: np.sum(my_erf(x) ** 2),
        lambda x: np.sum(hypot(x, x[0]) * hypot(2, x)),
        lambda x: np.sum(x + my_relu(x)),
    ],
)
def test_it_works_on_arrays_and_on_tensors(cost, way):
    assert_agrees_with_numpy(way(cost, X), cost, X)


def test_it_has_a_second_derivative():
    assert tl.grad(tl.grad(my_erf))(0.5) == pytest.approx(-2 / np.sqrt(np.pi) * np.exp(-0.25))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda g, out, x: None, "returned None"),
        (lambda g, out, x: g.sum(0), r"\(2,\) for an input of shape \(2, 2\)"),
    ],
)
def test_a_bad_rule_is_named(rule, message):
    with pytest.raises((TypeError, ValueError), match=f"rule 1 of double .*{message}"):
        tl.grad(lambda x: tl.operation(lambda x: 2 * x, rule, name="double")(x).sum())(X)


def test_each_input_needs_a_rule():
    with pytest.raises(TypeError, match="one rule"):
        tl.operation(np.exp)
    with pytest.raises(TypeError, match="g, out and"):
        tl.operation(np.exp, lambda g, x: g)
    with pytest.raises(TypeError, match="got 2 inputs"):
        my_erf(X, X)
