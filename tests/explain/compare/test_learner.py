"""How a learner's function is called, what it may return, and what bad input is told."""

import traceback

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain.compare.courses import COURSES, sigmoid
from tests.explain.compare.test_cases import RIGHT, WEIGHTS, X, closed_form, m, model, y


@pytest.mark.parametrize(
    "backward",
    [
        lambda A: tl.manual_backprop(X, A, y),
        lambda X, A, y: list(tl.manual_backprop(X, A, y)),
        tl.manual_backprop,
        lambda A, J: (closed_form(A), J),
        lambda A, J, W: ({"W": W}, {"J": J, **closed_form(A)}),
        lambda *, Z, unused=3, **rest: {"W": tl.Tensor(closed_form(sigmoid(Z))["dW"])},
    ],
)
def test_the_ways_to_take_values_and_return_gradients(backward):
    assert tl.compare(model(), backward).ok


def test_a_tuple_may_be_in_any_order():
    def forward(W, b, X, y):
        A = sigmoid(W @ X.T + b)
        return tl.binary_cross_entropy(A, y)

    J = tl.record(forward, WEIGHTS, 0, X, y, wrt=["b", "W"])
    assert tl.compare(J, (RIGHT["db"], RIGHT["dW"])).ok
    assert tl.compare(J, (RIGHT["dW"], RIGHT["db"])).ok
    assert tl.compare(J, (RIGHT["dW"], -RIGHT["db"])).first_wrong == "b"


def test_a_deep_network_with_lists_of_caches_and_dropout():
    random = np.random.default_rng(1)
    sizes = [5, 7, 6, 4, 1]
    parameters = {f"W{k}": random.normal(size=(sizes[k], sizes[k - 1])) / 2 for k in range(1, 5)}
    parameters |= {f"b{k}": np.zeros((sizes[k], 1)) for k in range(1, 5)}

    def forward(X, Y, parameters):
        caches, A = [], X
        for k in range(1, 5):
            Z = parameters[f"W{k}"].dot(A) + parameters[f"b{k}"]
            D = random.random(Z.shape) < 0.8
            caches.append((A, Z, D))
            A = np.maximum(0, Z) * D / 0.8 if k < 4 else sigmoid(Z)
        AL = A
        return np.squeeze(-(np.dot(Y, np.log(AL).T) + np.dot(1 - Y, np.log(1 - AL).T)) / Y.shape[1])

    def backward(AL, Y, caches, parameters, skipped=None):
        grads, dZ = {}, AL - Y
        for k in range(4, 0, -1):
            grads[f"dW{k}"], grads[f"db{k}"] = dZ @ caches[k - 1][0].T / m, dZ.mean(axis=1, keepdims=True)
            _, Z, D = caches[k - 2]
            if k > 1:
                dZ = parameters[f"W{k}"].T @ dZ * D / 0.8 * (1 if k == skipped else Z > 0)
        return grads

    J = tl.record(forward, X.T, y[None], parameters, wrt="parameters")
    assert tl.compare(J, backward).ok
    report = tl.compare(J, lambda AL, Y, caches, parameters: backward(AL, Y, caches, parameters, skipped=3))
    assert (report.first_wrong, report.causes) == ("W2", ["missing-derivative"])
    assert [row.name for row in report.rows] == ["W4", "b4", "W3", "b3", "W2", "b2", "W1", "b1"]


def test_nothing_is_changed_even_by_a_function_that_works_in_place():
    course = COURSES["relu"]  # its backward pass overwrites probs
    J = course.record(course.arguments(0))
    state = np.random.get_state()[1].copy()
    assert tl.compare(J, course.backward).ok and tl.compare(J, course.backward).ok
    assert J.grad is None and np.array_equal(state, np.random.get_state()[1])


def test_the_graph_is_compared_at_the_values_that_it_was_computed_with():
    w = tl.Tensor([1.0, 2.0], requires_grad=True, name="w")
    J = (w**3).sum()
    w.data -= 5
    assert tl.compare(J, lambda w: 3 * w**2).ok and tl.compare(J, {"w": [3, 12]}).ok


def test_a_parameter_that_the_cost_ignores_has_a_gradient_of_zero():
    J = tl.record(lambda w, b: np.sum(w**2), np.ones(2), 1.0, wrt=["w", "b"])
    assert tl.compare(J, lambda w: (2 * w, 0)).ok
    report = tl.compare(J, lambda w: (2 * w, 1))
    assert report.first_wrong == "b" and len(report.steps())


def test_an_exception_arrives_with_the_learners_own_line():
    def backward(A, W):
        return {"dW": A @ W}

    with pytest.raises(ValueError, match="matmul") as caught:
        tl.compare(model(), backward)
    assert traceback.extract_tb(caught.tb)[-1].line == 'return {"dW": A @ W}'


@pytest.mark.parametrize(
    ("manual", "message"),
    [
        ({"dV": 1}, "'dV' matches no node.*W, b, Z, A"),
        ({}, "nothing to compare.*W, b, Z, A"),
        (lambda A: None, "Is a return missing.*W, b, Z, A"),
        (lambda cache: {}, "takes 'cache'.*W, b, Z, A"),
        ((1, 2, 3), "one gradient for each of W, b"),
        ({"db": 1, "b": 1}, "given twice"),
        ({"db": None}, "gradient of b must be a number.*None"),
        ({"db": "0.5"}, "gradient of b must be a number.*str"),
    ],
)
def test_bad_gradients_get_an_error_that_names_the_cause(manual, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tl.compare(model(), manual)


def test_bad_graphs_get_an_error_that_names_the_cause():
    x, data = tl.Tensor([1.0, 2.0], requires_grad=True, name="x"), tl.Tensor([3.0, 4.0], name="X")
    for J, manual, message in [
        (0.5, {"x": 1}, "tl.record"),
        (x * 2, {"x": 1}, "one number"),
        (data.sum(), {"X": 1}, "tracks no gradient"),
        ((x * data).sum(), {"dX": 1}, "X is data"),
        ((x * 2).named("x").sum(), {"dx": 1}, "several nodes are called 'x'"),
    ]:
        with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
            tl.compare(J, manual)
