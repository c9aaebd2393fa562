"""Bad input gets one error that names its cause."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import tinygrad_lr as tl
from tests.logistic.tables import D_X, D_Y, fit_quietly


def with_cell(array, value, dtype=float):
    array = array.astype(dtype)
    array[5] = value
    return array


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (with_cell(D_X, np.nan), r"\(NaN\) at row 5, column 0"),
        (with_cell(D_X, None, object), r"\(NaN\) at row 5"),
        (with_cell(D_X, -np.inf, np.float32), "infinity at row 5"),
        (pd.DataFrame({"a": D_Y, "age": with_cell(D_Y, np.nan)}), "row 5, column 'age'"),
        (pd.DataFrame({"a": D_Y, "age": pd.array([None, *D_Y[1:]], "Int64")}), "missing.*column 'age'"),
        (np.array([list("mfmfmfmf")]).T, "column 0 does not.*pandas DataFrame"),
        (pd.DataFrame({"day": pd.date_range("2020", periods=8)}), "dates.*plain numbers"),
        (np.zeros((8, 1), "datetime64[D]"), "datetime64.*plain numbers"),
        (pd.DataFrame({"wait": pd.to_timedelta(D_Y, "D")}), "'wait' holds durations"),
        (pd.DataFrame({"tags": [["a"]] * 8}), "'tags' must hold one number or text"),
        (np.ma.masked_equal(D_X, 1), "masked"),
        (D_X.ravel(), r"reshape\(-1, 1\)"),
        (np.zeros((8, 4, 4, 3)), "flattens each example"),
        (D_X.T, "1 rows and 8 labels"),
        (D_X[:0], "no rows"),
        ("table.csv", "list of rows, not str"),
        ((2 * D_X - 1) * 1.7e308, "column 0 of X are too large"),
        (D_X * 1e-320, "too small"),
        ([[1, 2], [3]], "different lengths"),
        (sparse.csr_array(D_X), "sparse.*toarray"),
    ],
)
def test_bad_features(X, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        tl.LogisticRegression().fit(X, D_Y)


def test_labels_that_look_like_a_measurement():
    with pytest.raises(ValueError, match="over 1,000 classes"):
        tl.LogisticRegression().fit(np.zeros((2000, 1)), np.arange(2000))
    with pytest.warns(UserWarning, match="15 classes in 20 rows"):
        tl.LogisticRegression(l2=1).fit(np.zeros((20, 1)), np.arange(20) % 15)


def test_a_gap_is_found_far_down_a_table():
    X = np.ones((40_000, 2))
    X[39_000, 1] = np.nan
    with pytest.raises(ValueError, match="row 39000, column 1"):
        tl.LogisticRegression().fit(X, np.arange(40_000) % 2)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["a"] * 8, "only one class, 'a'"),
        (with_cell(D_Y, 0.5), "continuous"),
        (np.linspace(0, 1, 8), "continuous"),
        (with_cell(D_Y, np.nan), "missing.*row 5"),
        (["yes"] * 7 + [np.nan], "missing.*row 7"),
        (pd.array(["yes"] * 7 + [None], "string"), "missing.*row 7"),
        (np.array([0, "a"] * 4, object), "different types"),
        (D_Y[:7], "8 rows and 7 labels"),
        (np.eye(2)[D_Y], r"one label per example.*\(8, 2\)"),
    ],
)
def test_bad_labels(y, cause):
    with pytest.raises(ValueError, match=cause):
        tl.LogisticRegression().fit(D_X, y)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (with_cell(D_Y, -1), "-1.0 at row 5"),
        (with_cell(D_Y, np.nan), "nan at row 5"),
        (np.zeros(8), "zero"),
        (D_Y, "only one class has any weight"),
        (np.ones(7), r"\(7,\)"),
        (np.full(8, 1e300), "divide them"),
        ("balanced", "sample_weight must hold"),
    ],
)
def test_bad_sample_weights(weights, cause):
    with pytest.raises(ValueError, match=cause):
        tl.LogisticRegression().fit(D_X, D_Y, weights)


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "solver": ["lbfgs", None],
        "l2": [-1, "none", np.nan, None],
        "learning_rate": [0, np.inf, "0.1"],
        "max_iter": [0, 2.5, True],
        "tol": [-1],
        "fit_intercept": ["no"],
        "class_weight": ["even", {2: 1}, {0: -1}, [1, 2]],
    }.items(),
)
def test_a_bad_setting_is_named_and_leaves_the_earlier_fit(name, values):
    for value in values:
        model = fit_quietly(D_X, D_Y).set_params(**{name: value})
        with pytest.raises(ValueError, match=name):
            model.fit(D_X, 1 - D_Y)
        assert model.score(D_X, D_Y) == 0.75


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda model: model.predict([[1, 2]]), "2 features"),
        (lambda model: model.predict([[0], [1.7e308]]), "row 1 of X are too large"),
        (lambda model: model.score(D_X, D_Y + 1), r"label 2.*classes are \[0, 1\]"),
        (lambda model: model.graph(D_X, list("abababab")), "label 'a'"),
        (lambda model: model.set_params(C=1), "no setting 'C'"),
        (lambda model: model.unscaled([0, 0], 1), "one for each feature"),
        (lambda model: model.unscaled(0, 0), "no scale may be 0"),
        (lambda model: model.relabelled(["a", "a"]), "two different labels"),
        (lambda model: model.fit(D_X, D_Y, feature_names=["a", "b"]), "1 names"),
        (lambda model: model.fit(pd.DataFrame({"a": D_Y}), D_Y, feature_names=["b"]), "differs"),
        (lambda model: tl.LogisticRegression().summary(), "not fitted"),
    ],
)
def test_misusing_a_model(use, cause):
    with pytest.raises(ValueError, match=cause):
        use(fit_quietly(D_X, D_Y))
