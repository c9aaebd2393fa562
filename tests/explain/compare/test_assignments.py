"""Code in the styles that assignments use: classes, loops over layers and loops over examples."""

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain.compare.courses import COURSES, sigmoid
from tests.explain.compare.test_cases import RIGHT, WEIGHTS, X, m, model, y


def cross_entropy(A, y):
    return -(y * np.log(A) + (1 - y) * np.log(1 - A))


class Classifier:
    def __init__(self, penalty):
        self.W, self.b, self.cache, self.penalty = np.zeros(X.shape[1]), 0.0, {}, penalty

    def loss(self, X, y):
        self.cache["A"] = sigmoid(X @ self.W + self.b)
        self.J = cross_entropy(self.cache["A"], y).mean() + self.penalty * np.sum(self.W**2)
        return self.J

    def backward(self, X, y):
        dZ = self.cache["A"]
        dZ -= y
        return {"dW": X.T @ dZ / m, "db": dZ.mean()}


@pytest.mark.parametrize(("penalty", "causes"), [(0, []), (0.1, ["missing-path"])])
def test_a_class_is_checked_at_two_points_and_stays_as_it_was(penalty, causes):
    classifier = Classifier(penalty)
    J = tl.record(classifier.loss, X, y, wrt=["W", "b"])
    for _ in range(2):
        report = tl.compare(J, classifier.backward)
        assert (report.ok, report.causes) == (not causes, causes) and "second" in report.diagnosis
    assert classifier.cache == {} and type(classifier.W) is np.ndarray and not classifier.W.any()
    assert {"W", "b", "A", "J"} <= {step.name for step in tl.steps(J)}


def test_a_class_is_told_how_to_name_its_parameters():
    with pytest.raises(ValueError, match="X, y, or attributes of its object, which are W, b"):
        tl.record(Classifier(0).loss, X, y, wrt=["self.W"])


def layers(first=1, hidden=2):
    def forward(parameters, X, Y):
        caches, A = [], X
        for k in range(first, first + hidden + 1):
            W = parameters[f"W{k}"]
            Z = W @ A
            caches.append((A, W, Z))
            A = np.tanh(Z) if k < first + hidden else sigmoid(Z)
        return cross_entropy(A, Y).mean()

    random, shapes = np.random.default_rng(0), [(4, X.shape[1]), *[(4, 4)] * (hidden - 1), (1, 4)]
    parameters = {f"W{k}": random.normal(size=shape) for k, shape in enumerate(shapes, first)}
    return tl.record(forward, parameters, X.T, y[None], wrt="parameters")


def layers_backward(caches, A, Y, slope=lambda A: 1 - A**2, count=1):
    grads, dZ = {}, A - Y
    for k, (A_prev, W, _) in reversed(list(enumerate(caches, 1))):
        grads[f"dW{k}"], grads[f"dA{k - 1}"] = dZ @ A_prev.T / m, W.T @ dZ / count
        dZ = grads[f"dA{k - 1}"] * slope(A_prev)
    return grads


def weights_only(**mistake):
    return lambda caches, A, Y: {
        key: value for key, value in layers_backward(caches, A, Y, **mistake).items() if "W" in key
    }


def test_a_loop_over_layers_may_number_its_gradients():
    report = tl.compare(layers(), layers_backward)
    assert report.ok and [row.name for row in report.rows] == ["W3", "A_2", "W2", "A_1", "W1"]
    assert "dA0 was not checked" in report.diagnosis
    with pytest.raises(ValueError, match="as in A_1"):
        tl.compare(layers(), {"dA": 0})
    with pytest.raises(ValueError, match=r"'dA1' matches no node.*A_1"):  # it could mean either layer
        tl.compare(layers(first=0), {"dA1": 0})


def test_a_slip_in_a_loop_is_named_in_each_layer():
    report = tl.compare(layers(), weights_only(slope=np.ones_like))
    assert report.causes == ["missing-derivative"] and "tanh of Z_1, and also" in report.diagnosis
    assert tl.compare(layers(), weights_only(count=m)).causes == ["extra-average"]


def test_a_slip_is_named_in_the_first_of_many_layers():
    report = tl.compare(layers(hidden=4), weights_only(slope=lambda A: 1 - A))
    assert [row.causes for row in report.rows] == [[], *[["derivative-formula"]] * 4]


def test_an_unknown_mistake_is_told_once_with_a_next_step():
    report = tl.compare(layers(), weights_only(slope=np.cos))
    assert report.causes == [] and report.diagnosis.count("No known mistake") == 1
    assert report.diagnosis.endswith("The same goes for dW1. To narrow it down, also give dZ_2 and dA_2.")


def test_a_loop_over_examples_is_an_average():
    def forward(W, X, y):
        Z = W @ X.T
        A, J = sigmoid(Z), 0
        for i in range(m):
            J += cross_entropy(A[0, i], y[i])
        return J / m

    J = tl.record(forward, WEIGHTS, X, y, wrt="W")
    assert tl.compare(J, {"dZ": RIGHT["dZ"], "dW": RIGHT["dW"]}).ok
    assert tl.compare(J, {"dW": RIGHT["dW"] * m}).causes == ["missing-average"]


def test_gradients_under_each_others_keys_are_told_so():
    assert "It is the gradient of b" in tl.compare(model(), {"dW": RIGHT["db"], "db": RIGHT["dW"]}).diagnosis


def test_a_sum_without_its_axis():
    course = COURSES["network"]
    backward = course.edited("np.sum(dZ1, axis=1, keepdims=True)", "np.sum(dZ1)")
    assert tl.compare(course.record(course.arguments(0)), backward).causes == ["not-summed"]


def test_a_forgotten_square_is_not_called_a_lost_minus():
    course = COURSES["columns"]  # its penalty is w * w
    backward = course.edited(" + lam * w / m", "")
    assert tl.compare(course.record(course.arguments(0)), backward).causes == ["missing-path"]
