"""The estimator's methods, and its life among scikit-learn's tools and pandas' tables."""

import doctest
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import clone, config_context
from sklearn.linear_model import LogisticRegression as Peer
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import tinygrad_lr as tl
from tests.logistic.tables import D_PROBABILITIES, D_X, D_Y, fit_quietly, random_table
from tinygrad_lr.logistic.estimator import regression


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("settings", [{}, {"l2": 1.0}, {"solver": "gd", "max_iter": 100}])
def test_scikit_learns_own_checks(settings):
    estimator_checks.check_estimator(tl.LogisticRegression(**settings))
    estimator_checks.check_dataframe_column_names_consistency("ours", tl.LogisticRegression(**settings))


def test_a_parallel_search_over_a_pipeline():
    X, y = random_table()

    def scores(model, grid, jobs):
        pipeline = make_pipeline(StandardScaler(), model)
        search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=3, n_jobs=jobs).fit(X, y)
        return search.cv_results_["mean_test_score"]

    ours = scores(tl.LogisticRegression(), {"logisticregression__l2": [0.1, 10]}, jobs=2)
    assert_allclose(ours, scores(Peer(tol=1e-10), {"logisticregression__C": [10, 0.1]}, jobs=1), rtol=1e-6)


@config_context(enable_metadata_routing=True)
def test_metadata_routing_brings_weights_to_fit_and_score():
    X, y = random_table()
    params = {"sample_weight": np.arange(len(y)) % 5, "importance": np.arange(len(y)) % 3}

    def scores(model):
        model = clone(model.set_fit_request(sample_weight=True).set_score_request(sample_weight="importance"))
        return cross_validate(model, X, y, params=params, cv=3)["test_score"]

    assert_allclose(scores(tl.LogisticRegression(l2=1)), scores(Peer(tol=1e-10)))
    with pytest.raises(ValueError, match="set_fit_request"):
        cross_validate(tl.LogisticRegression(), X, y, params={"sample_weight": y}, error_score="raise")
    with pytest.raises(TypeError, match="takes no 'weights'"):
        tl.LogisticRegression().set_fit_request(weights=True)


def test_a_request_that_would_be_ignored_is_refused():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        tl.LogisticRegression().set_fit_request(sample_weight=True)


def test_a_threshold_moves_the_answers_and_not_the_probabilities():
    model = fit_quietly(D_X, D_Y)
    model.threshold_ = 0.2
    assert model.predict([[-1], [0]]).tolist() == [0, 1]
    assert model.score(D_X, D_Y) == 0.5
    assert_allclose(model.predict_proba(D_X)[:, 1], D_PROBABILITIES)
    model.threshold_ = 20
    with pytest.raises(ValueError, match="from 0 to 1"):
        model.predict(D_X)


def test_it_needs_only_numpy_and_takes_a_column_of_labels_in_silence():
    code = (
        "import sys, tinygrad_lr as tl\n"
        "str(tl.LogisticRegression().fit([[0], [0], [1], [1]], [[0], [1], [0], [1]]).summary())\n"
        "assert not {'sklearn', 'scipy', 'pandas', 'tqdm', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True)


def test_the_docstrings_example():
    results = doctest.testmod(regression)
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("classes", [["no", "yes"], [False, True], [-1, 1], [1, 2], [0.5, 2.5]])
@pytest.mark.parametrize("wrap", [np.array, list, pd.Series, pd.Categorical, lambda y: y[None]])
@pytest.mark.parametrize("order", [1, -1])
def test_any_two_labels_give_the_same_fit(classes, wrap, order):
    y = wrap(np.array(classes)[D_Y[::order]])
    model = fit_quietly(D_X[::order], y)
    assert model.classes_.tolist() == classes
    assert_allclose(model.predict_proba(D_X)[:, 1], D_PROBABILITIES)
    assert model.predict([[0], [1]]).tolist() == classes
    assert model.score(D_X[::order], y) == 0.75


def test_a_probability_of_one_half_is_class_0():
    assert fit_quietly([[1], [1]], ["a", "b"]).predict([[1]]).tolist() == ["a"]


def test_tiny_probabilities_keep_their_digits():
    model, X = fit_quietly(D_X, D_Y), [[-500], [30], [500]]
    Z = np.log(3) * np.array([-1001, 59, 999])
    assert_allclose(model.predict_log_proba(X), -np.logaddexp(0, np.outer(Z, [1, -1])), atol=1e-25)
    assert_allclose(model.predict_proba(X)[1], [3.0**-59, 1])


def test_the_score_can_be_weighted():
    assert fit_quietly(D_X, D_Y).score(D_X, D_Y, [1, 1, 1, 9, 1, 1, 1, 1]) == 6 / 16


def test_a_dataframes_columns_are_kept_and_checked():
    X, y = random_table()
    table = pd.DataFrame(X, columns=["age", "dose", "mass"])
    model = fit_quietly(table, y)
    assert model.summary().terms == ["intercept", "age", "dose", "mass"]
    assert_allclose(model.decision_function(table), model.decision_function(X))
    for use in (model.predict, model.predict_proba, lambda X: model.score(X, y), lambda X: model.graph(X, y)):
        with pytest.raises(ValueError, match="same order"):
            use(table[["dose", "age", "mass"]])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize(
    ("fitted", "given"),
    [([0, 1, 2], [2, 1, 0]), ([2, 1, 0], [0, 1, 2]), ([7, "a", 9], [9, "a", 7])],
)
def test_numbered_columns_are_checked_too(fitted, given):
    X, y = random_table()
    model = fit_quietly(pd.DataFrame(X, columns=fitted), y)
    assert len(model.predict(pd.DataFrame(X, columns=fitted))) == len(y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(pd.DataFrame(X, columns=given))


def test_the_graph_is_the_cost_at_the_optimum():
    X, y = random_table()
    for l2 in ("auto", 5):
        model = fit_quietly(X, np.array(["no", "yes"])[y], l2=l2)
        J = model.graph(X, model.classes_[y])
        assert_allclose(J.item(), model.costs_[-1])
        values = {(step.phase, step.name): step.value for step in tl.steps(J)}
        assert_allclose(values["forward", "A"].ravel(), model.predict_proba(X)[:, 1])
        assert_allclose(np.append(values["backward", "W"], values["backward", "b"]), np.zeros(4), atol=1e-10)


@pytest.mark.parametrize("l2", ["auto", 5])
def test_unscaled_is_the_same_model_in_the_original_units(l2):
    X, y = random_table()
    offset, scale = np.array([100, 0, -3]), np.array([10, 0.1, -2])
    raw, scaled = X * scale + offset, fit_quietly(X, y, l2=l2)
    model = scaled.unscaled(offset, scale)
    assert_allclose(model.predict_proba(raw), scaled.predict_proba(X))
    assert_allclose(model.graph(raw, y).item(), scaled.costs_[-1])
    assert_allclose(model.summary().std_errors, fit_quietly(raw, y, l2=l2).summary().std_errors, rtol=1e-6)


def test_relabelled_keeps_the_order_given():
    model = fit_quietly(D_X, D_Y).relabelled(["yes", "no"])
    assert model.predict([[0], [1]]).tolist() == ["yes", "no"]
    assert model.score([[0], [1]], ["yes", "no"]) == 1


def test_weights_set_by_hand_are_used_and_have_no_standard_errors():
    model = fit_quietly(D_X, D_Y)
    model.coef_, model.intercept_ = np.array([3]), 1
    assert model.decision_function([[2]]) == [7]
    assert model.summary().estimates.tolist() == [1, 3]
    assert np.isnan([*model.summary().std_errors, model.summary().deviance]).all()


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(UserWarning, match="separation") as caught:
        tl.LogisticRegression().fit([[0], [1]], [0, 1])
    assert caught[0].filename == __file__


def test_the_repr_shows_what_was_changed():
    assert repr(tl.LogisticRegression("gd", l2=2)) == "LogisticRegression(solver='gd', l2=2)"
