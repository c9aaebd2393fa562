"""Tables with no finite fit get a penalty on the terms to blame, and one warning that names them."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.linear_model import LogisticRegression as Peer
from sklearn.preprocessing import StandardScaler

from tests.logistic.tables import (
    by_statsmodels,
    fit_quietly,
    fit_with_one_warning,
    is_separated,
    random_classes,
    random_table,
)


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


@given(seed=st.integers(0, 10_000), m=st.sampled_from([6, 12, 25]), n=st.integers(1, 4), k=st.integers(2, 4))
def test_it_warns_exactly_when_linear_programming_finds_a_separation(seed, m, n, k):
    X, y = random_classes(m * (k - 1), n, k, seed)
    X = np.round(X)  # ties make for quasi-complete separation
    assume(np.ptp(y) > 0)
    if is_separated(X, y):
        assert "separation" in fit_with_one_warning(X, y)[1]
    else:
        fit_quietly(X, y)


@pytest.mark.parametrize(("load", "accuracy"), [(load_iris, 0.97), (load_wine, 1), (load_digits, 0.99)])
def test_the_tables_that_courses_use_get_the_fit_of_a_standard_pipeline(load, accuracy):
    X, y = load(return_X_y=True)
    model, warning = fit_with_one_warning(X, y)
    standard = StandardScaler().fit_transform(X)
    expected = Peer(solver="newton-cholesky", tol=1e-12).fit(standard, y).predict_proba(standard)
    assert_allclose(model.predict_proba(X), expected, atol=1e-8)
    assert model.score(X, y) >= accuracy
    assert "separation" in warning
    assert len(warning) < 400
    assert np.isnan(model.summary().std_errors).all()


@pytest.mark.parametrize("absent", [0, 1, 3])
def test_a_category_that_lacks_one_of_many_classes_is_penalised_alone(absent):
    X, y = random_classes()
    X[:, 1] = (np.arange(len(y)) % 5 == 0) & (y != absent)
    model, warning = fit_with_one_warning(X, y)
    assert "separation by x1:" in warning
    assert np.isnan(model.summary().std_errors).any(axis=1).tolist() == [False, False, True, False]


def test_terms_that_together_shut_one_class_out_are_named_without_the_bystanders():
    X, y = random_classes(n=4)
    X[:, 2] = X[:, 0] + ((np.arange(len(y)) % 5 == 0) & (y != 2))
    assert "separation by x0 and x2:" in fit_with_one_warning(X, y)[1]


def test_two_classes_that_never_meet_are_held_in_place_by_a_third_between_them():
    X, y = np.array([[0, 1, 2, 1, 2, 3, 4, 3, 4, 5]]).T, [0, 0, 0, 1, 1, 1, 1, 2, 2, 2]
    assert np.isfinite(fit_quietly(X, y).summary().std_errors).all()


def test_a_class_that_spans_two_others_holds_them_in_place():
    X, y = np.array([[0, 9, 1, 2, 5, 6, 0, 0]]).T, [0, 0, 1, 1, 2, 2, 0, 0]
    summary = fit_quietly(np.hstack([X, np.ones_like(X)]), y).summary()  # the constant calls for a search
    assert np.isfinite(summary.std_errors[:2]).all()
