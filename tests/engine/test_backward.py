"""The backward sweep on graphs that break other engines."""

import gc
import tracemalloc

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.textbook import cost_by_rows, problem


def tracked(data, name=None):
    return tl.Tensor(data, requires_grad=True, name=name)


def test_a_deep_graph_needs_no_recursion_to_sweep_or_to_free():
    y = x = tracked(1.0)
    for _ in range(100_000):
        y = y + x
    y.backward()
    del y
    assert x.grad == 100_001


@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda x: (h := x * x) * h + h, 2.0, 36),
        (lambda x: np.where(x > 0, np.sqrt(x), 2 * x).sum(), [-9.0, 4.0], [2, 0.25]),
        (lambda x: np.where(x > 0, np.log(x) * x, x).sum(), [0.0, 1.0], [1, 1]),
        (lambda x: np.sqrt(x)[1], [0.0, 4.0], [0, 0.25]),
        (lambda x: x**0, 0.0, 0),
        (lambda x: (x ** np.array([0.0, 1.0, 2.0])).sum(), 0.0, 1),
        (lambda p: 0.0**p, 2.0, 0),
        (lambda x: x[[1, 1, 1, 2]].sum(), [1.0, 2.0, 3.0], [0, 3, 1]),
        (lambda x: x.max(), [3.0, 1.0, 3.0], [0.5, 0, 0.5]),
        (lambda x: x.min(), [3.0, 1.0, 2.0], [0, 1, 0]),
        (lambda x: np.maximum(x, x), 1.0, 1),
        (lambda x: np.minimum(x[0], x[1]), [1.0, 1.0], [0.5, 0.5]),
        (lambda x: np.clip(x, 0, 1).sum(), [-1.0, 0.5, 2.0], [0, 1, 0]),
        (lambda x: x.detach() * x, 3.0, 3),
    ],
)
@np.errstate(invalid="ignore", divide="ignore")
def test_known_gradients(f, x, expected):
    leaf = tracked(x)
    f(leaf).backward()
    for gradient in (leaf.grad, tl.grad(f)(x), tl.jit(tl.grad(f))(x)):
        np.testing.assert_array_equal(gradient, expected)


def test_leaves_add_up_across_calls_and_other_nodes_do_not():
    x = tracked(2.0)
    h = 3 * x
    y = h * x
    y.backward()
    assert (x.grad, h.grad) == (12, 2)
    y.backward()
    assert (x.grad, h.grad, y.grad) == (24, 2, 1)
    x.zero_grad()
    y.backward()
    assert x.grad == 12


def test_each_gradient_is_its_own_writable_array_of_the_node_s_shape_and_dtype():
    a, b = tracked(np.ones((3, 1), np.float32)), tracked(np.ones((1, 4)))
    c = a + b
    d = c + 1
    d.sum().backward()
    d.grad[:] = 7
    for node, expected in ((a, 4), (b, 3), (c, 1)):
        np.testing.assert_array_equal(node.grad, np.full_like(node.data, expected), strict=True)


def test_backward_takes_a_gradient_for_a_larger_result():
    x = tracked([1.0, 2.0])
    (x * x).backward([10, 100])
    assert x.grad.tolist() == [20, 400]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: (tracked([1, 2]) * 2).backward(), r"shape \(2,\).*\.sum\(\)"),
        (lambda: (tracked([1, 2]) * 2).backward([1, 2, 3]), r"\(3,\) for shape \(2,\)"),
        (lambda: tl.Tensor([1, 2]).sum().backward(), "requires_grad=True"),
        (lambda: tracked(np.ones((2, 3))) @ np.ones((2, 3)), r"matmul.*\(2, 3\) and \(2, 3\)"),
        (lambda: tracked(np.ones(2)) + np.ones(3), r"add.*\(2,\) and \(3,\)"),
    ],
)
def test_errors_say_what_to_do(action, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        action()


def test_the_graph_keeps_the_values_that_it_was_computed_with():
    x, c, key = tracked([1.0, 1.0]), np.array([2.0, 3.0]), np.array([0, 1])
    y = (x[key] * c * x).sum()
    c[:], key[:], x.data[:] = 0, 0, 100
    y.backward()
    assert x.grad.tolist() == [4, 6]


@pytest.mark.parametrize("wrap", [np.asarray, tl.Tensor])
@pytest.mark.parametrize("rows", [2, 70_000])
def test_a_refilled_buffer_counts_with_each_of_its_contents(wrap, rows):
    X, w, J = wrap(np.zeros((rows, 2))), tracked([1.0, 2.0]), 0
    for row, column in ((0, 0), (rows - 1, 1)):
        X[:] = 0
        X[row, column] = 3 + column
        J = J + (w @ X.T).sum()
    X[:] = 5
    J.backward()
    assert w.grad.tolist() == [3, 4]


def test_a_large_array_is_copied_once_for_each_content():
    X, w = np.ones((70_000, 2)), tracked([1.0, 2.0])
    first, second = (w @ X.T).node, (w @ X.T).node
    assert first.operands[1] is second.operands[1] and not np.shares_memory(X, first.operands[1])


@pytest.mark.parametrize("scale", [1, 100])
def test_training_leaks_nothing_with_the_cycle_collector_off(scale):
    W, b, X, y = problem()
    W, X, sizes = tracked(W), X * scale, []
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(2):
            for _ in range(300):
                W.zero_grad()
                cost_by_rows(W, b, X, y).backward()
                W.data -= 1e-6 * W.grad
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
        gc.enable()
    assert sizes[1] - sizes[0] < 30_000
