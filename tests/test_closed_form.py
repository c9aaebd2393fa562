"""The project's central claim: autodiff gives dW = (A - y)X/m and db = sum(A - y)/m."""

import math

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import tinygrad_lr as tl
from tests.textbook import cost_by_columns, cost_by_rows


@st.composite
def problems(draw):
    """W, b, X and y, with logits anywhere from 0 to beyond 800 either way."""
    m, n = draw(st.integers(1, 12)), draw(st.integers(1, 6))
    size = draw(st.sampled_from([1, 10, 100]))
    W = draw(arrays(float, (1, n), elements=st.floats(-size, size)))
    X = draw(arrays(float, (m, n), elements=st.floats(-10, 10)))
    return W, draw(st.floats(-size, size)), X, draw(arrays(float, m, elements=st.sampled_from([0.0, 1.0])))


def closed_form(W, b, X, y):
    """The cost, dW and db, one example at a time, with nothing from the package."""
    m = len(y)
    J, dW, db = 0.0, np.zeros_like(W), 0.0
    for x, label in zip(X, y, strict=True):
        z = float(W[0] @ x + b)
        a = (1 + math.tanh(z / 2)) / 2
        J += (max(z, 0) - label * z + math.log1p(math.exp(-abs(z)))) / m
        dW += (a - label) * x / m
        db += (a - label) / m
    return J, dW, db


def assert_equals_closed_form(found, problem):
    for ours, expected in zip(found, closed_form(*problem), strict=True):
        assert np.shape(ours) == np.shape(expected)
        np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-9)


EXTREME = np.array([[1.0]]), 0.0, np.array([[800.0], [-800], [800], [-800], [0]]), np.array([0.0, 1, 1, 0, 1])


@given(problems())
@example(EXTREME)
def test_autodiff_equals_the_closed_form_with_rows_as_examples(problem):
    W, b = (tl.Tensor(value, requires_grad=True) for value in problem[:2])
    J = cost_by_rows(W, b, *problem[2:])
    J.backward()
    assert_equals_closed_form((J.data, W.grad, b.grad), problem)


@given(problems())
@example(EXTREME)
def test_autodiff_equals_the_closed_form_with_columns_as_examples(problem):
    W, b, X, y = problem
    J, (dw, db) = tl.value_and_grad(cost_by_columns, (0, 1))(W.T, b, X.T, y[None])
    assert_equals_closed_form((J, dw.T, db), problem)


@given(problems())
@example(EXTREME)
def test_the_library_s_model_and_manual_backprop_equal_the_closed_form(problem):
    W, b = (tl.Tensor(value, requires_grad=True) for value in problem[:2])
    X, y = problem[2:]
    A = tl.sigmoid(W @ X.T + b)
    J = tl.binary_cross_entropy(A, y)
    J.backward()
    assert_equals_closed_form((J.data, W.grad, b.grad), problem)
    assert_equals_closed_form((J.data, *tl.manual_backprop(X, A.data, y)), problem)


@given(problems())
@example(EXTREME)
def test_the_compiled_gradient_equals_the_closed_form(problem):
    J, gradients = tl.jit(tl.value_and_grad(cost_by_rows, (0, 1)))(*problem)
    assert_equals_closed_form((J, *gradients), problem)
