"""Softmax, ReLU and the losses are one box each, with the textbook's rule, however they were written."""

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain.test_draw import lines_by_name

LOGITS = np.array([[0.5, -1.0, 2.0], [0.0, 1.5, -0.5], [1.0, 0.2, 0.3], [-2.0, 0.1, 0.4]]) + 0.01
CLASSES = np.array([2, 1, 0, 2])
ONE_HOT = np.eye(3)[CLASSES]


def shifted(Z):
    largest = Z.max(axis=1, keepdims=True)
    E = np.exp(Z - largest)
    total = E.sum(axis=1, keepdims=True)
    return E / total


def through_a_log(Z):
    return np.exp(Z - np.log(np.exp(Z).sum(axis=0)))


def with_named_parts(A):
    picked = A[np.arange(4), CLASSES]
    losses = -np.log(picked)
    return losses.sum() / 4


def model(activation, loss=lambda A: (A * ONE_HOT).sum(), Z=LOGITS):
    def forward(Z):
        A = activation(Z)
        J = loss(A)
        return J

    return tl.record(forward, Z, wrt="Z")


def kind_of(J, name):
    return lines_by_name(tl.draw(J))[name][0].partition(" · ")[2]


SOFTMAX_RULE = "dZ = A * (dA - (dA * A).sum(axis={}, keepdims=True))"


@pytest.mark.parametrize(
    ("activation", "kind", "rule"),
    [
        (shifted, "softmax", SOFTMAX_RULE.format(1)),
        (tl.softmax, "softmax", SOFTMAX_RULE.format(1)),
        (through_a_log, "softmax", SOFTMAX_RULE.format(0)),
        (lambda Z: (np.exp(Z).T / np.exp(Z).sum(axis=1)).T, "softmax", SOFTMAX_RULE.format(1)),
        (lambda Z: np.maximum(0, Z), "ReLU", "dZ = dA * (Z > 0)"),
        (lambda Z: Z * (Z > 0), "ReLU", "dZ = dA * (Z > 0)"),
        (lambda Z: np.where(Z < 0, 0, Z), "ReLU", "dZ = dA * (Z > 0)"),
        (lambda Z: (Z + np.abs(Z)) / 2, "ReLU", "dZ = dA * (Z > 0)"),
        (lambda Z: np.exp(Z) / (1 + np.exp(Z)), "sigmoid", "dZ = dA * A * (1 - A)"),
    ],
)
def test_an_activation_is_one_box_that_still_opens(activation, kind, rule):
    J = model(activation)
    steps = tl.steps(J)
    assert kind_of(J, "A") == kind
    assert [step.name for step in steps if step.item.op and step.phase == "forward"] == ["A", "J"]
    assert steps[-1].rule == rule
    if kind == "softmax":
        assert "exp" in [part.item.op.name for part in steps[1].inside]


@pytest.mark.parametrize(
    "near_miss",
    [
        lambda Z: np.exp(Z) / np.exp(Z).sum(),
        lambda Z: np.exp(2 * Z) / np.exp(2 * Z).sum(axis=1, keepdims=True) * 2,
        lambda Z: np.maximum(0.01 * Z, Z),
        lambda Z: 1 / (1 + np.exp(Z)),
    ],
)
@pytest.mark.parametrize("Z", [LOGITS, 0 * LOGITS])
def test_a_near_miss_is_not_given_the_name(near_miss, Z):
    assert kind_of(model(near_miss, Z=Z), "A") not in ("softmax", "ReLU", "sigmoid")


def test_at_the_corner_of_a_maximum_the_engines_own_rule_is_shown():
    step = tl.steps(model(lambda Z: np.maximum(0, Z), lambda A: (A * LOGITS).sum(), LOGITS.round()))[-1]
    assert "Z == 0" in step.rule


@pytest.mark.parametrize(
    ("loss", "kind"),
    [
        (with_named_parts, "cross-entropy"),
        (lambda A: -np.mean(np.sum(ONE_HOT * np.log(A + 1e-12), axis=1)), "cross-entropy"),
        (lambda A: tl.cross_entropy(A, CLASSES), "cross-entropy"),
        (lambda A: np.sum((ONE_HOT - A) ** 2) / 8, "squared error"),
        (lambda A: np.mean(ONE_HOT * np.log(A)), "4 operations"),  # it has lost its minus
    ],
)
def test_a_loss_is_one_box(loss, kind):
    J = model(shifted, loss)
    assert kind_of(J, "J") == kind
    assert [step.name for step in tl.steps(J) if step.phase == "backward"] == ["J", "A", "Z"]
