"""Tables with no finite fit get a penalty on the terms to blame, and one warning that names them."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression as Peer

from tests.logistic.tables import by_statsmodels, fit_quietly, fit_with_one_warning, random_table


def is_separated(X, y):
    """By linear programming: can some logits favour one row's class, and go against that of none?"""
    margins = (2 * y - 1)[:, None] * np.column_stack([np.ones(len(X)), X])
    return linprog(-margins.sum(axis=0), A_ub=-margins, b_ub=0 * y, bounds=(-1, 1)).fun < -1e-7


@pytest.mark.parametrize(("offset", "scale", "weight"), [(0, 1, 1), (2000, 1e8, 1), (0, 1, 1e-6)])
def test_complete_separation_gets_l2_of_one_on_the_standardised_term(offset, scale, weight):
    x, y = np.array([[-2.0], [-1], [1], [2]]), [0, 0, 1, 1]
    X = (x + offset) * scale
    model, warning = fit_with_one_warning(X, y, np.full(4, weight))
    assert "separation by x0:" in warning
    expected = Peer(C=1, tol=1e-12).fit(x / x.std(), y).predict_proba(x / x.std())
    assert_allclose(model.predict_proba(X), expected, atol=1e-7)
    assert np.isnan(model.summary().p_values).all()
    assert warning in model.summary().notes


@pytest.mark.parametrize(("m", "n"), [(300, 3), (20_000, 3), (3000, 120)])
def test_a_rare_category_with_one_outcome_is_penalised_alone(m, n):
    X, y = random_table(m, n)
    X[:, 1] = 0
    X[np.flatnonzero(y)[1:4], 1] = 1
    model, warning = fit_with_one_warning(X, y)
    assert "separation by x1:" in warning
    gradient = (model.predict_proba(X)[:, 1] - y) @ X
    assert_allclose(gradient, [0, -model.coef_[0, 1] * X[:, 1].var(), *[0] * (n - 2)], atol=1e-8)
    assert np.flatnonzero(np.isnan(model.summary().std_errors)).tolist() == [2]


def test_a_reference_category_with_one_outcome_blames_the_other_categories():
    X, y = random_table(300, 1)
    level = np.arange(300) % 3
    y[level == 0] = 0
    model, warning = fit_with_one_warning(np.column_stack([X, level == 1, level == 2]), y)
    assert "separation by x1 and x2:" in warning
    assert np.isnan(model.summary().std_errors).tolist() == [True, False, True, True]


def test_terms_that_separate_together_are_named_without_the_bystanders():
    X, _ = random_table(300, 10)
    _, warning = fit_with_one_warning(X, X[:, 2] > X[:, 7])
    assert "separation by x2 and x7:" in warning


def test_all_thirty_columns_of_the_breast_cancer_data():
    X, y = load_breast_cancer(return_X_y=True)
    model, warning = fit_with_one_warning(X, y)
    assert "separation" in warning
    assert 0.98 < model.score(X, y) < 1


def test_one_overlapping_pair_is_enough_for_a_finite_fit():
    X, y = np.linspace(-1, 1, 200)[:, None], np.repeat([0, 1, 0, 1], [99, 1, 1, 99])
    assert_allclose(fit_quietly(X, y).coef_[0], by_statsmodels(X, y).params[1:])


def test_a_row_without_weight_does_not_hide_a_separation():
    _, warning = fit_with_one_warning([[-2], [-1], [1], [2], [3]], [0, 0, 1, 1, 0], [1, 1, 1, 1, 0])
    assert "separation" in warning


def test_a_chosen_l2_is_obeyed():
    X, y = [[-2], [-1], [1], [2]], [0, 0, 1, 1]
    assert_allclose(fit_quietly(X, y, l2=2).coef_, Peer(C=0.5, tol=1e-12).fit(X, y).coef_, rtol=1e-6)
    model, warning = fit_with_one_warning(X, y, l2=0)
    assert "separation by x0" in warning
    assert "l2 = 0" in warning
    assert np.isnan(model.summary().std_errors).all()


@given(seed=st.integers(0, 10_000), m=st.sampled_from([6, 12, 25]), n=st.integers(1, 4))
def test_it_warns_exactly_when_linear_programming_finds_a_separation(seed, m, n):
    X, y = random_table(m, n, seed)
    X = np.round(X)  # ties make for quasi-complete separation
    assume(0 < y.sum() < m)
    if is_separated(X, y):
        assert "separation" in fit_with_one_warning(X, y)[1]
    else:
        fit_quietly(X, y)
