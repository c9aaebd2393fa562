"""The runs behind the training view, and the decision boundary."""

import json
import re

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain import graphs

RANDOM = np.random.default_rng(0)
CLASSES = np.arange(30) % 3
POINTS = np.array([[0, 3], [3, 0], [-2, -2]])[CLASSES] + RANDOM.normal(size=(30, 2)) / 2
IS_ONE = 1.0 * (CLASSES == 1)


def shown(J, learning_rate=0.3, updates=60, **options):
    page = tl.steps(J, learning_rate=learning_rate, updates=updates, **options)._repr_html_()
    return json.loads(re.findall(r'<script type="application/json">(.*?)</script>', page)[1])


def with_a_column_of_ones(theta, X, y):
    h = 1 / (1 + np.exp(-X @ theta))
    return np.mean(-y * np.log(h) - (1 - y) * np.log(1 - h))


def with_class_numbers(W, X, y):
    E = np.exp(X @ W)
    return -np.log((E / E.sum(axis=1, keepdims=True))[np.arange(len(y)), y]).mean()


def one_hot_by_column(W, X, Y):
    return -np.sum(Y * np.log(tl.softmax(W @ X, axis=0))) / X.shape[1]


def hinge(w, X, y):
    return np.maximum(0, 1 - y * (X @ w[:2] + w[2])).mean()


def joining_its_ones(theta, X, y):
    return with_a_column_of_ones(theta, np.hstack([np.ones((len(X), 1)), X]), y)


def row_by_row(w, X, y):
    J = 0
    for i in range(len(X)):
        a = 1 / (1 + np.exp(-np.dot(w[:2], X[i]) - w[2]))
        J -= y[i] * np.log(a) + (1 - y[i]) * np.log(1 - a)
    return J / len(X)


def least_squares(w, X, y):
    return np.mean((X @ w - y) ** 2)


def centred(w, X, y):
    Z = X @ w
    return with_a_column_of_ones(np.ones(1), (Z - Z.mean())[:, None] * w[0], y)


def normalised(w, X, y):
    return with_a_column_of_ones(w, X - X.mean(axis=0) * w[0], y)


def recorded(function, shape, X, y):
    return tl.record(function, np.zeros(shape), X, y, wrt=function.__code__.co_varnames[0])


@pytest.mark.parametrize(
    ("J", "classes"),
    [
        (lambda: recorded(with_a_column_of_ones, 3, np.c_[np.ones(30), POINTS], IS_ONE), [0, 1]),
        (lambda: recorded(with_class_numbers, (2, 3), POINTS, CLASSES), [0, 1, 2]),
        (lambda: recorded(one_hot_by_column, (3, 2), POINTS.T, np.eye(3)[CLASSES].T), [0, 1, 2]),
        (lambda: recorded(joining_its_ones, 3, POINTS, IS_ONE), [0, 1]),
        (lambda: recorded(row_by_row, 3, POINTS[:6] + 3, IS_ONE[:6]), [0, 1]),
        (lambda: recorded(hinge, 3, POINTS, 2 * IS_ONE - 1), [-1, 1]),
        (
            lambda: tl.cross_entropy(tl.softmax(POINTS @ tl.Tensor(np.zeros((2, 3)), True)), CLASSES),
            [0, 1, 2],
        ),
    ],
)
def test_a_classifier_with_two_features_has_a_boundary(J, classes):
    data = shown(J())
    assert data["boundary"]["classes"] == [f"class {label}" for label in classes]
    if classes == [0, 1]:
        assert [point[2] for point in data["boundary"]["points"]][:6] == list(IS_ONE[:6])
    assert data["frames"][0]["accuracy"] != data["frames"][-1]["accuracy"] == "100 % right"


@pytest.mark.parametrize(
    ("function", "X"),
    [
        (least_squares, POINTS),
        (with_a_column_of_ones, np.c_[POINTS, POINTS[:, 0] ** 2]),
        (centred, POINTS),
        (normalised, POINTS),
    ],
)
def test_other_models_have_none(function, X):
    assert shown(recorded(function, X.shape[1], X, IS_ONE), learning_rate=0.01)["boundary"] is None


@pytest.mark.parametrize("relu", [lambda Z: Z.relu(), lambda Z: Z * (Z > 0), lambda Z: np.where(Z < 0, 0, Z)])
def test_a_graph_built_by_hand_renews_its_relu_at_each_update(relu):
    def cost(w):
        return ((relu(POINTS @ w) - IS_ONE) ** 2).mean()

    w = start = np.array([0.2, 0.9])
    for _ in range(60):
        w = w - 0.05 * tl.grad(cost)(w)
    assert not np.array_equal(POINTS @ w > 0, POINTS @ start > 0)
    frames = shown(cost(tl.Tensor(start, True)), learning_rate=0.05)["frames"]
    assert json.loads(f"[{frames[-1]['weights'][0]}]") == pytest.approx(w, rel=5e-3)


def test_a_mask_that_cannot_be_renewed_is_refused():
    w = tl.Tensor([0.5, 2.0], True)
    with pytest.raises(ValueError, match=r"tl\.record"):
        tl.steps((w * (w > 1)).sum(), learning_rate=0.1, updates=5)


def test_a_narrowed_view_trains_the_whole_model():
    J = graphs.two_layers()
    assert shown(J, last=3)["frames"] == shown(J)["frames"]
    assert tl.steps(J, learning_rate=0.1, last=3)[-1].value == tl.steps(J, learning_rate=0.1)[-1].value


def test_a_run_that_overflows_stops_and_says_so():
    data = shown(recorded(least_squares, 2, POINTS, IS_ONE), learning_rate=1e6, updates=500)
    assert len(data["frames"]) < 50
    assert "not finite at update" in data["notes"][0][1]


def test_a_thousand_updates_of_a_deep_network_fit_in_a_megabyte():
    steps = tl.steps(graphs.network([2, 9, 9, 9, 9, 1], m=500), learning_rate=0.1, updates=1000)
    assert len(steps._repr_html_().encode()) < 1_000_000
