"""Terms that repeat others change no probability, and the summary names them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.logistic.tables import D_PROBABILITIES, D_X, D_Y, by_statsmodels, fit_quietly, random_table


@pytest.mark.parametrize(
    ("extra", "note"),
    [
        (D_X, "x1 is collinear with x0,"),
        (D_X * 1e8, "x1 is collinear with x0,"),
        (1 - D_X, "x1 is collinear with intercept and x0,"),
        (D_X * 1.8 + 2000, "x1 is collinear with intercept and x0,"),
        (D_X * 0 + 0.1, "Constant, and so collinear and held at 0: x1."),
        (D_X * 0, "Constant, and so collinear and held at 0: x1."),
    ],
)
def test_a_repeated_or_constant_column(extra, note):
    X = np.hstack([D_X, extra])
    model = fit_quietly(X, D_Y)
    assert_allclose(model.predict_proba(X)[:, 1], D_PROBABILITIES)
    assert model.coef_[0, 1] == 0
    assert np.isnan(model.summary().std_errors[2])
    assert note in str(model.summary())


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n", [4, 100])
def test_a_total_leaves_the_other_terms_their_standard_errors(dtype, n):
    X, y = random_table(1500, n)
    X = X.astype(dtype)
    summary = fit_quietly(np.column_stack([X, X[:, 0] + X[:, -1]]), y).summary()
    assert summary.notes[0].startswith(f"x{n} is collinear with x0 and x{n - 1},")
    expected = np.append(by_statsmodels(X.astype(float), y).bse, np.nan)
    expected[[1, n]] = np.nan
    assert_allclose(summary.std_errors, expected, rtol=1e-6)


def test_columns_that_agree_to_seven_digits_are_both_used():
    X, y = random_table(1500, 70)
    close = np.column_stack([X[:, :-1], X[:, 0] + 1e-7 * X[:, -1]])
    model = fit_quietly(close, y)
    assert model.summary().notes == []
    assert_allclose(model.predict_proba(close)[:, 1], by_statsmodels(X, y).fittedvalues, atol=1e-6)


def test_a_constant_stands_in_for_a_missing_intercept():
    X = np.hstack([D_X * 0 + 5, D_X, D_X])
    assert_allclose(fit_quietly(X, D_Y, fit_intercept=False).predict_proba(X)[:, 1], D_PROBABILITIES)


def test_only_constants_give_the_share_of_each_class():
    assert_allclose(fit_quietly(np.ones((4, 2)), [0, 1, 1, 1]).predict_proba([[1, 1]]), [[0.25, 0.75]])


@pytest.mark.parametrize("scale", [1, 1e4])
def test_a_penalty_shares_the_weight_between_copies(scale):
    twice, once = fit_quietly(np.hstack([D_X, D_X]) * scale, D_Y, l2=2), fit_quietly(D_X * scale, D_Y, l2=1)
    assert_allclose(twice.coef_[0], once.coef_[0, 0] / 2, rtol=1e-6)


@pytest.mark.parametrize("k", [2, 3])
def test_with_no_term_left_the_classes_are_equally_likely(k):
    model = fit_quietly(np.zeros((7, 2)), np.arange(7) % k, fit_intercept=False)
    assert_allclose(model.predict_proba([[1, 1]]), 1 / k)
