"""Compiled code gives what the uncompiled function gives."""

import numpy as np
import pytest
from hypothesis import assume, given, settings

import tinygrad_lr as tl
from tests.compiler.helpers import BACKENDS, as_if_long, loops_in_python, needs_numba
from tests.random_graphs import arguments, assert_close, formulas, function
from tests.textbook import cost_by_columns, cost_by_rows, problem, two_layer_cost, two_layer_problem


def check(formula, arguments, backend):
    f = function(formula)
    with_gradients = tl.value_and_grad(lambda *arguments: np.sum(f(*arguments)), (0, 1, 2))

    def everything(W, b, X, y):
        return f(W, b, X, y), with_gradients(W, b, X, y)

    with np.errstate(all="ignore"):
        expected = everything(*arguments)
    if np.isfinite(expected[0]).all():  # plain NumPy has no stable routes
        tolerance = 1e-9 if arguments[2].dtype == np.float64 else 2e-3
        assert_close(tl.jit(everything, backend)(*arguments), expected, tolerance)


@settings(max_examples=100)
@given(formulas(), arguments((np.float64, np.float32)))
def test_random_graphs_with_numpy(formula, arguments):
    check(formula, arguments, "numpy")


@settings(max_examples=100)
@given(formulas(), arguments((np.float64, np.float32)))
def test_random_graphs_with_numpy_in_blocks(formula, arguments):
    with as_if_long():
        check(formula, arguments, "numpy")


@needs_numba
@settings(max_examples=100)
@given(formulas(), arguments((np.float64, np.float32)))
def test_random_graphs_with_the_fused_loop_run_as_plain_python(formula, arguments):
    assume(len(arguments[2]) < 100)
    with loops_in_python():
        check(formula, arguments, "numba")


@needs_numba
@settings(max_examples=2)
@given(formulas(), arguments((np.float64, np.float32)))
def test_random_graphs_with_numba(formula, arguments):
    check(formula, arguments, "numba")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("scale", [1, 400])
def test_the_model_in_both_layouts_and_in_saturation(backend, scale):
    W, b, X, y = problem(700)
    for cost, given_ in (
        (cost_by_rows, (W * scale, b, X, y)),
        (cost_by_columns, (W.T * scale, b, X.T.copy(), y[None].astype(int))),
    ):
        step = tl.value_and_grad(cost, (0, 1))
        assert_close(tl.jit(step, backend)(*given_), step(*given_))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_two_layer_network(backend):
    step = tl.value_and_grad(two_layer_cost)
    assert_close(tl.jit(step, backend)(*two_layer_problem(300)), step(*two_layer_problem(300)))


@pytest.mark.parametrize("backend", BACKENDS)
def test_softmax_with_labels_as_indices(backend):
    def cost(W, X, labels):
        Z = X @ W
        E = np.exp(Z - Z.max(axis=1, keepdims=True))
        return -np.log((E / E.sum(axis=1, keepdims=True))[np.arange(len(X)), labels]).mean()

    random, step = np.random.default_rng(0), tl.value_and_grad(cost)
    compiled = tl.jit(step, backend)
    for _ in range(2):
        given_ = random.normal(size=(4, 3)), random.normal(size=(20, 4)), random.integers(3, size=20)
        assert_close(compiled(*given_), step(*given_))


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (lambda x: (1 - x) * 0.5, np.array([0, 2], np.uint8)),
        (lambda x: x + x, np.array([True, False])),
        (lambda x: x * x - 3, np.array([2**31, 5])),
        (lambda x: ((x > 0) & ~(x > 2)).mean(), np.array([-1.0, 1, 3])),
        (lambda x: (x - 1e9) * (x - 1e9) - x, np.array([1e9 + 1])),
        (lambda x: x * 1e200 * 1e200, np.array([1e-300])),
        (lambda x: np.log((1 + x) - x), np.array([1e17])),
        (lambda x: x * 0, np.array([np.inf, 1])),
        (lambda x: x * 0.1 + np.float64(2), np.float32([1, 2])),
        (lambda x: x.sum(axis=0), np.zeros((0, 2))),
        (lambda x: x.min(), np.array([1, 0, 200], np.uint8)),
        (lambda x: x.min(), np.array([True, False])),
        (lambda x: x.astype(int) * 2, np.array([1.9, -1.9])),
    ],
)
@np.errstate(all="ignore")
def test_algebra_keeps_numpy_s_types_and_edge_values(f, x):
    assert_close(tl.jit(f)(x), f(x))


def test_a_python_float_takes_the_precision_of_the_array_that_it_meets():
    found = tl.jit(lambda x, rate: (x * (2 * rate), 1 / rate))(np.float32([1]), 0.0)
    assert_close(found, (np.float32([0]), np.inf))


def test_comparing_python_floats_gives_python_s_truth_values():
    def f(x, rate):
        return x * ((rate > 0) + ((rate > 1) & (rate < 9))), x * ((rate > 0) * rate), np.where(rate > 0, x, 0)

    assert_close(tl.jit(f)(np.float32([1]), 2.0), f(np.float32([1]), 2.0))


def test_a_long_unrolled_loop_compiles():
    def f(x):
        y = x
        for _ in range(1500):
            y = np.tanh(y) + x
        return y

    assert_close(tl.jit(tl.grad(f))(0.1), tl.grad(f)(0.1))


@pytest.mark.parametrize("shapes", [((3,), (3,)), ((1, 3), (3, 2)), ((2, 3), (3,)), ((1,), (1, 2))])
@np.errstate(invalid="ignore")
def test_a_product_does_not_skip_zeros(shapes):
    for a, b in ((0.0, np.inf), (np.inf, 0.0)):
        given_ = np.full(shapes[0], a), np.full(shapes[1], b)
        assert_close(tl.jit(np.matmul)(*given_), np.matmul(*given_))


def test_skipping_the_arithmetic_of_a_trace_changes_no_view_and_no_index():
    def f(X):
        by_rows, by_columns = 2 * X, 2 * X.T
        by_rows.ravel()[0] = by_columns.ravel()[0] = -1  # only the first is a view
        return by_rows, by_columns, X[0][(X / 2).astype(int) - 50]

    X = np.arange(100.0, 106).reshape(2, 3)
    with as_if_long():
        assert_close(tl.jit(f)(X), f(X))


def test_a_long_table_gives_no_floating_point_warning():
    def f(x):
        return np.log(np.exp(x) - 1).sum(), (1 / x).sum()

    x = np.tile([0.0] * 3 + [-0.0] * 3, 5)
    with as_if_long():
        assert_close(tl.jit(f)(x), (-np.inf, np.nan))
