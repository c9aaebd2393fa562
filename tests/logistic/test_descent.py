"""`solver="gd"` is the tutorial's loop exactly."""

import io
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.logistic.tables import D_X, D_Y, fit_quietly, fit_with_one_warning, random_table
from tinygrad_lr.data.bundled import breast_cancer
from tinygrad_lr.logistic.solvers import settings as solver_settings


def descend_by_hand(X, y, steps, learning_rate, l2):
    W, b, m, costs = np.zeros(X.shape[1]), 0.0, len(y), []
    for _ in range(steps):
        A = 1 / (1 + np.exp(-(X @ W + b)))
        costs.append(-np.mean(y * np.log(A) + (1 - y) * np.log(1 - A)) + l2 * W @ W / (2 * m))
        W, b = W - learning_rate * ((A - y) @ X + l2 * W) / m, b - learning_rate * np.mean(A - y)
    return W, b, costs


@pytest.mark.parametrize(("m", "l2"), [(50, "auto"), (50, 7), (17_000, "auto")])
def test_it_takes_the_closed_forms_steps_from_zeros(m, l2):
    X, y = random_table(m)
    X = X * [1, 3, 0.1] + 1
    model = fit_quietly(X, y, solver="gd", max_iter=30, learning_rate=0.1, l2=l2)
    W, b, costs = descend_by_hand(X, y, 30, 0.1, 0 if l2 == "auto" else l2)
    assert_allclose(model.coef_, [W], rtol=1e-10)
    assert_allclose(model.intercept_, [b], rtol=1e-10)
    assert_allclose(model.costs_, costs, rtol=1e-10)


def test_the_defaults_are_the_tutorials_and_add_no_penalty_on_separated_classes():
    X, y = np.array([[-2.0], [-1], [1], [2]]), np.array([0, 0, 1, 1])
    model = fit_quietly(X, y, solver="gd")
    assert model.n_iter_ == 2000
    assert_allclose(model.coef_[0], descend_by_hand(X, y, 2000, 0.5, 0)[0])
    assert np.isnan(model.summary().std_errors).all()


def test_weights_and_no_intercept():
    X, y = random_table()
    settings = {"sample_weight": np.arange(len(y)) % 3, "fit_intercept": False}
    model = fit_quietly(X, y, solver="gd", max_iter=500, **settings)
    assert model.intercept_ == [0]
    assert_allclose(model.coef_, fit_quietly(X, y, **settings).coef_, rtol=1e-6)


@pytest.mark.parametrize(("learning_rate", "l2"), [(0.5, 0), (1e-4, 0), (1e6, 0), (1e308, 0), (100, 1000)])
def test_too_large_a_step_says_so_and_leaves_finite_weights(learning_rate, l2):
    X, y, _ = breast_cancer()
    model, warning = fit_with_one_warning(X, y, solver="gd", learning_rate=learning_rate, l2=l2, max_iter=300)
    assert "diverged" in warning
    assert "Scale" in warning
    assert np.isfinite([*model.costs_, *model.predict_proba(X).flat]).all()


def test_verbose_prints_every_hundredth_cost(capsys):
    model = fit_quietly(D_X, D_Y, solver="gd", max_iter=201, verbose=True)
    expected = [f"Cost at step {step}: {model.costs_[step]:.6f}" for step in (0, 100, 200)]
    assert capsys.readouterr().out.splitlines() == expected


@pytest.mark.parametrize(
    ("is_terminal", "patience", "shows"), [(True, 0, True), (False, 0, False), (True, 600, False)]
)
@pytest.mark.parametrize("solver", ["gd", "newton"])
def test_only_long_work_on_a_terminal_gets_a_progress_bar(monkeypatch, solver, is_terminal, patience, shows):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(solver_settings, "PATIENCE", patience)
    fit_quietly(D_X, D_Y, solver=solver, max_iter=20)
    assert ("Fitting" in screen.getvalue()) == shows
