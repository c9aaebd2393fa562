"""What `check` asks of the diagnosis: one factor on every gradient, and programs with no cost."""

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain.compare.courses import sigmoid
from tests.explain.compare.test_cases import X, m, y
from tinygrad_lr.engine.graph import ancestors
from tinygrad_lr.explain.compare.diagnosis import agrees, diagnose, forward_findings
from tinygrad_lr.explain.compare.sample import Sample
from tinygrad_lr.explain.compare.standard_costs import cost_kind
from tinygrad_lr.explain.compare.without_cost import diagnose_without_cost


def parameters(seed):
    random = np.random.default_rng(seed)
    return tl.Tensor(random.normal(size=5), True, "w"), tl.Tensor(random.normal(), True, "b")


def cross_entropy(A, log=np.log):
    return -np.mean(y * log(A) + (1 - y) * log(1 - A))


def sample(seed, on_w=1, on_b=1, log=np.log):
    w, b = parameters(seed)
    A = sigmoid(X @ w + b)
    error = (A.data - y) / m
    return Sample(cross_entropy(A, log).node, {w.node: on_w * error @ X, b.node: on_b * error.sum()})


def codes(diagnosis):
    return [found.code for found in diagnosis.findings]


def test_one_positive_factor_on_every_gradient_is_allowed_only_on_request():
    assert agrees(sample(0, m, m), any_factor=True) == pytest.approx(m)
    assert agrees(sample(0, m, m)) is None and agrees(sample(0, -1, -1), any_factor=True) is None
    assert codes(diagnose([sample(0, m, m)])) == ["missing-average"]


def test_of_two_factors_the_one_that_is_not_1_is_the_mistake():
    samples = [sample(seed, on_b=m) for seed in (0, 1)]
    diagnosis = diagnose(samples, any_factor=True)
    assert codes(diagnosis) == ["missing-average"] and diagnosis.first_wrong is samples[0].nodes["b"]


def test_a_wrong_base_does_not_pass_for_a_learning_rate():
    assert codes(diagnose([sample(0, log=np.log10)], any_factor=True)) == ["wrong-base"]


def test_a_cost_alone_shows_only_what_no_gradient_could_excuse():
    w, b = parameters(0)
    A = sigmoid(X @ w + b)
    half_a_minus = np.mean(-y * np.log(A) + (1 - y) * np.log(1 - A))
    assert [found.code for found in forward_findings(half_a_minus.node)] == ["lost-minus"]
    assert forward_findings((-cross_entropy(A)).node) == forward_findings(cross_entropy(1 - A).node) == []


@pytest.mark.parametrize(
    ("cost", "kind"),
    [
        (lambda Z, w: 3 * cross_entropy(sigmoid(Z)) + np.sum(w**2), ("cross-entropy", 1)),
        (lambda Z, w: -cross_entropy(sigmoid(Z)), ("cross-entropy", -1)),
        (lambda Z, w: np.sum(np.log1p(np.exp(Z)) - y * Z), ("cross-entropy", 1)),
        (lambda Z, w: (Z - y) @ (Z - y), ("squared error", 1)),
        (lambda Z, w: np.maximum(0, 1 - (2 * y - 1) * Z).sum(), ("hinge loss", 1)),
        (lambda Z, w: np.mean(Z - y), None),
    ],
)
def test_the_kind_of_a_cost_is_known_however_it_is_spelled(cost, kind):
    w, b = parameters(0)
    assert cost_kind(cost(X @ w + b, w).node) == kind


def without_cost(gradient):
    steps = []
    for seed in (0, 1):
        w, _ = parameters(seed)
        dw = gradient(w)
        steps.append(({w.node: dw.data}, ancestors(dw.node)))
    cost, diagnosis = diagnose_without_cost(steps)
    return cost.name, codes(diagnosis)


def by_rows(w, rows):
    return sum((sigmoid(X[i] @ w) - y[i]) * X[i] for i in rows)


def squared_error_on_a_sigmoid(w):
    A = sigmoid(X @ w)
    return (A - y) * A * (1 - A) @ X


@pytest.mark.parametrize(
    ("gradient", "name", "found"),
    [
        (lambda w: (sigmoid(X @ w) - y) @ X / m, "cross-entropy", []),
        (lambda w: (X @ w - y) @ X, "squared error", []),
        (squared_error_on_a_sigmoid, "squared error", []),
        (lambda w: (sigmoid(X @ w) - y) @ X + 0.3 * w, "cross-entropy with an L2 penalty", []),
        (lambda w: (X @ w - y) @ X + [0, 2, 2, 2, 2] * np.sign(w), "squared error with an L1 penalty", []),
        (lambda w: by_rows(w, [0, 1, 2, 2, 3]), "cross-entropy", []),  # a row that the data repeats
        (lambda w: by_rows(w, [0, 1, 2, 0, 1, 2]), "cross-entropy", []),
        (lambda w: (y - sigmoid(X @ w)) @ X, "cross-entropy", ["sign"]),
        (lambda w: (1 / (1 + np.exp(X @ w)) - y) @ X, "cross-entropy", ["mirrored-sigmoid"]),
    ],
)
def test_the_standard_cost_that_the_steps_descend_is_found(gradient, name, found):
    assert without_cost(gradient) == (name, found)
