"""Newton's method reaches the optimum, whatever the columns' units and the table's size."""

import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression as Peer

import tinygrad_lr as tl
from tests.logistic.tables import (
    D_PROBABILITIES,
    D_X,
    D_Y,
    by_statsmodels,
    fit_quietly,
    fit_with_one_warning,
    random_classes,
    random_table,
)
from tinygrad_lr.data.bundled import breast_cancer
from tinygrad_lr.logistic.solvers.optimum import MAX_SIDE


def assert_matches(model, expected):
    summary = model.summary()
    assert_allclose(summary.estimates, expected.params, rtol=1e-8, atol=1e-10)
    assert_allclose(summary.std_errors, expected.bse, rtol=1e-6)
    assert_allclose(summary.deviance, expected.deviance, rtol=1e-10)


def test_the_exact_answer():
    model = fit_quietly(D_X, D_Y)
    assert_allclose([*model.intercept_, *model.coef_[0]], [-np.log(3), 2 * np.log(3)], rtol=1e-12)


def test_the_bundled_table():
    X, y, _ = breast_cancer()
    model = fit_quietly(X, y)
    assert round(model.summary().deviance, 4) == 146.1304
    assert_matches(model, by_statsmodels(X, y))
    assert model.n_iter_ == len(model.costs_)
    assert (np.diff(model.costs_) <= 1e-15).all()


@pytest.mark.parametrize(
    ("offset", "scale"), [(2000, 1), (0, 1e8), (0, 1e-8), (1.7e9, 1), (0, 1e200), (0, -1e-200), (1e6, 1e6)]
)
def test_units_do_not_change_the_probabilities(offset, scale):
    X = (D_X + offset) * scale
    assert_allclose(fit_quietly(X, D_Y).predict_proba(X)[:, 1], D_PROBABILITIES, atol=1e-6)


@given(
    seed=st.integers(0, 1000),
    powers=st.lists(st.integers(-9, 9), min_size=3, max_size=3),
    offsets=st.lists(st.sampled_from([0, 2000, -1e6]), min_size=3, max_size=3),
)
def test_estimates_and_errors_follow_the_units(seed, powers, offsets):
    X, y = random_table(seed=seed)
    scales, expected = 10.0 ** np.array(powers), by_statsmodels(X, y)
    summary = fit_quietly((X + offsets) * scales, y).summary()
    assert_allclose(summary.estimates[1:] * scales, expected.params[1:], atol=1e-7)
    assert_allclose(summary.std_errors[1:] * scales, expected.bse[1:], rtol=1e-6)
    shift = np.append(1, np.negative(offsets))
    assert_allclose(summary.std_errors[0] ** 2, shift @ expected.cov_params() @ shift, rtol=1e-5)


def test_a_polynomial_in_years_is_ill_conditioned_but_not_collinear():
    X, y = random_table(500, 1)
    powers = np.round(10 * X) ** [1, 2, 3]
    years = (np.round(10 * X) + 2000) ** [1, 2, 3]
    model, expected = fit_quietly(years, y), by_statsmodels(powers, y)
    assert_allclose(model.predict_proba(years)[:, 1], expected.fittedvalues, atol=1e-7)
    assert_allclose(model.summary().std_errors[3], expected.bse[3], rtol=1e-5)


def test_a_far_outlier_is_not_taken_for_separation():
    X, y = random_table()
    expected = fit_quietly(X, y)
    model = fit_quietly(np.vstack([X, 1e6 * expected.coef_]), np.append(y, 1))
    assert_allclose(model.coef_, expected.coef_, atol=1e-7)


@pytest.mark.parametrize(
    ("sizes", "ones"),
    [([1000, 3, 20], [3, 1, 19]), ([3000, 5, 60], [3, 4, 59]), ([3000, 10, 60], [3, 8, 59])],
)
def test_a_step_that_leaves_a_rare_category_sure_and_wrong_is_undone(sizes, ones):
    categories = np.array([[0, 0], [1, 0], [0, 1]])
    y = np.concatenate([np.arange(size) < count for size, count in zip(sizes, ones, strict=True)])
    model = fit_quietly(categories.repeat(sizes, axis=0), y)
    assert_allclose(model.predict_proba(categories)[:, 1], np.divide(ones, sizes))


@pytest.mark.parametrize("twist", ["none", "sorted rows", "rare class", "rare column", "column-major"])
def test_a_table_large_enough_to_be_sampled(twist):
    X, y = random_table(20_000, 6)
    if twist == "sorted rows":
        X, y = X[np.argsort(y)], np.sort(y)
    elif twist == "rare class":
        y[np.flatnonzero(y)[8:]] = 0
    elif twist == "rare column":
        X[:, 0], X[1:5, 0], y[1:5] = 0, 1, [0, 1, 1, 1]
    elif twist == "column-major":
        X = np.asfortranarray(X)
    assert_matches(fit_quietly(X, y), by_statsmodels(X, y))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8, bool, object])
def test_any_dtype_is_fitted_in_double_precision(dtype):
    X, y = random_table()
    X = np.maximum(np.round(10 * X), 0).astype(dtype)
    assert_matches(fit_quietly(X, y), by_statsmodels(X.astype(float), y))


@pytest.mark.parametrize("has_constant", [False, True])
def test_a_read_only_memory_map_is_not_copied(tmp_path, has_constant):
    X, y = random_table(300_000, 20)
    X[:, 0] *= not has_constant
    np.save(tmp_path / "X.npy", X)
    mapped, expected = np.load(tmp_path / "X.npy", mmap_mode="r"), fit_quietly(X, y)
    tracemalloc.start()
    model = fit_quietly(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_allclose(model.coef_, expected.coef_)


def test_without_an_intercept():
    X, y = random_table()
    model = fit_quietly(X + 1, y, fit_intercept=False)
    assert model.intercept_ == [0]
    assert_matches(model, by_statsmodels(X + 1, y, intercept=False))


def test_sample_weights_are_counts():
    X, y = random_table()
    counts = np.arange(len(y)) % 4
    assert_matches(fit_quietly(X, y, counts), by_statsmodels(X.repeat(counts, axis=0), y.repeat(counts)))


@pytest.mark.parametrize("weight", [1e-6, 1e9])
def test_the_size_of_equal_weights_does_not_matter(weight):
    assert_allclose(fit_quietly(D_X, D_Y, np.full(8, weight)).predict_proba(D_X)[:, 1], D_PROBABILITIES)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(200, 3), (20, 60)])
def test_l2_is_one_over_scikit_learns_c(shape, fit_intercept, class_weight):
    X, y = random_table(*shape)
    X, weights = X * np.geomspace(0.01, 100, shape[1]) + 1, np.linspace(0, 3, len(y))
    settings = {"fit_intercept": fit_intercept, "class_weight": class_weight}
    expected = Peer(C=1 / 4, solver="newton-cholesky", tol=1e-13, **settings).fit(X, y, weights)
    model = fit_quietly(X, y, weights, l2=4, **settings)
    assert_allclose(model.coef_, expected.coef_, atol=1e-7)
    assert_allclose(model.intercept_, expected.intercept_, atol=1e-6)


def test_a_penalty_too_faint_to_measure_still_converges():
    X = np.array([[-2], [-1], [1], [2]]) * 1e8
    assert fit_quietly(X, [0, 0, 1, 1], l2=1e-3).score(X, [0, 0, 1, 1]) == 1


def test_more_features_than_rows_penalises_them_all_without_a_square_hessian():
    X, y = random_table(30, 50_000)  # that Hessian would take 20 GB
    X = X * np.geomspace(1e-3, 1e3, X.shape[1]) + 5
    model = fit_quietly(X, y)
    standard, W = (X - X.mean(axis=0)) / X.std(axis=0), model.coef_[0] * X.std(axis=0)
    errors = model.predict_proba(X)[:, 1] - y
    assert_allclose(errors @ standard, -W, atol=1e-9)  # the gradient of the penalised cost is 0
    assert abs(errors.sum()) < 1e-9
    assert np.isnan(model.summary().std_errors).all()
    assert "more features (50,000) than rows (30)" in str(model.summary())


def test_more_features_than_rows_with_the_penalty_turned_off():
    X, y = random_table(10, 25)
    model, warning = fit_with_one_warning(X, y, l2=0)
    assert "separation" in warning
    assert model.score(X, y) == 1


def test_too_few_steps_give_a_warning_and_no_standard_errors():
    model, warning = fit_with_one_warning(*breast_cancer()[:2], max_iter=2)
    assert "did not converge in 2 steps" in warning
    assert model.n_iter_ == 2
    assert np.isnan(model.summary().p_values).all()


def test_a_hessian_past_the_limit_is_refused():
    X = np.broadcast_to(np.uint8(0), (MAX_SIDE + 1, MAX_SIDE + 1))
    with pytest.raises(ValueError, match=r"too large for Newton's method.*gd solver"):
        tl.LogisticRegression().fit(X, np.arange(len(X)) % 2)


def test_hundreds_of_columns_with_few_rows_to_spare():
    X, y = random_table(900, 150)
    expected = by_statsmodels(X, y)
    summary = fit_quietly(X, y).summary()
    assert_allclose(summary.estimates, expected.params, atol=1e-7)
    assert_allclose(summary.std_errors, expected.bse, rtol=1e-6)


@pytest.mark.parametrize("l2", ["auto", 1])
@pytest.mark.parametrize("shape", [(200, 3), (20_000, 3), (20, 40)])
@pytest.mark.parametrize("size", [1e20, 9.97e36, 1e300])
def test_a_huge_cell_gives_the_right_fit_or_is_named(size, shape, l2):
    X, y = random_table(*shape)
    expected = fit_quietly(np.delete(X, 7, axis=0), np.delete(y, 7), l2=l2)
    X[7, 1] = size * np.sign(expected.coef_[0, 1]) * (2 * y[7] - 1)  # it agrees with the other rows
    model = fit_quietly(X, y, l2=l2)
    assert_allclose(model.coef_, expected.coef_, atol=1e-8)
    assert_allclose(model.summary().deviance, expected.summary().deviance)
    X[7, 1] *= -1
    with pytest.raises(ValueError, match=re.escape(f"{size:g} at row 7, column 'x1'")):
        fit_quietly(X, y, np.arange(len(y)) != 3, l2=l2)


@pytest.mark.parametrize("k", [2, 3])
def test_several_huge_cells_of_different_sizes(k):
    X, y = random_classes(k=k)
    expected = fit_quietly(X[4:], y[4:])
    X[:4, 0] = [1e6, 1e11, -1e16, 1e21]
    y[:4] = expected.predict(X[:4])
    assert_allclose(fit_quietly(X, y).coef_, expected.coef_, atol=1e-7)


def test_ones_among_rounded_zeros_are_not_huge_cells():
    X, y = random_table()
    X[:, 2] = 1
    is_one = np.arange(len(y)) % 9 == 0
    rounded = np.column_stack([np.where(is_one, 1, 1e-17 * X[:, 0]), X[:, 1:]])
    X[:, 0] = is_one
    assert_allclose(fit_quietly(rounded, y).coef_, fit_quietly(X, y).coef_)
