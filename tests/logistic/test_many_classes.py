"""Softmax regression agrees with statsmodels, scikit-learn and the textbook's loop."""

import tracemalloc
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression as Peer

import tinygrad_lr as tl
from tests.logistic.tables import fit_quietly, fit_with_one_warning, random_classes
from tinygrad_lr.logistic.solvers import objective


def by_mnlogit(X, y, intercept=True):
    return sm.MNLogit(y, sm.add_constant(X) if intercept else X).fit(disp=False, tol=1e-12)


def assert_matches(model, expected):
    summary = model.summary()
    assert_allclose(summary.estimates, expected.params, atol=1e-9)
    assert_allclose(summary.std_errors, expected.bse, rtol=1e-6)
    assert_allclose(summary.deviance, -2 * expected.llf)


@pytest.mark.parametrize("shape", [(100, 1, 3), (300, 3, 4), (900, 2, 9), (1500, 30, 3), (20_000, 4, 5)])
@pytest.mark.parametrize("intercept", [True, False])
def test_estimates_and_errors_are_those_of_mnlogit(shape, intercept):
    X, y = random_classes(*shape)
    model, expected = fit_quietly(X, y, fit_intercept=intercept), by_mnlogit(X, y, intercept)
    assert_matches(model, expected)
    assert_allclose(model.summary().p_values, expected.pvalues, atol=1e-6)
    assert_allclose(model.summary().intervals, expected.conf_int().swapaxes(0, 1), atol=1e-6)
    assert_allclose(model.predict_proba(X), expected.predict(), atol=1e-9)
    assert model.coef_.shape == (shape[2], shape[1])
    assert_allclose(np.append(model.coef_.sum(axis=0), model.intercept_.sum()), 0, atol=1e-12)


def test_units_and_offsets_change_nothing_but_the_units():
    X, y = random_classes()
    offset, scale = np.array([1e9, 0, -3]), np.array([1e3, 1e-8, 2])
    raw, plain = X * scale + offset, fit_quietly(X, y)
    summary, expected = fit_quietly(raw, y).summary(), plain.unscaled(offset, scale).summary()
    assert_allclose(summary.estimates, expected.estimates, rtol=1e-6)
    assert_allclose(summary.std_errors, expected.std_errors, rtol=1e-6)
    shifted = plain.unscaled(np.full(3, 5), 1)
    assert_matches(shifted, by_mnlogit(X + 5, y))


def test_sample_weights_are_counts_and_a_class_without_weight_is_absent():
    X, y = random_classes()
    counts = np.arange(len(y)) % 4 * (y != 1)
    model = fit_quietly(X, y, counts)
    assert model.classes_.tolist() == [0, 2, 3]
    assert_matches(model, by_mnlogit(X.repeat(counts, axis=0), y.repeat(counts)))


@pytest.mark.parametrize("class_weight", [None, "balanced", {2: 3}])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    "shape", [(300, 3, 4), (30, 60, 3), (300, 70, 10)], ids=["long", "wide", "no Hessian"]
)
def test_l2_is_one_over_scikit_learns_c(shape, fit_intercept, class_weight):
    X, y = random_classes(*shape)
    X, weights = X * np.geomspace(0.1, 10, shape[1]) + 1, np.linspace(0, 3, len(y))
    settings = {"fit_intercept": fit_intercept, "class_weight": class_weight}
    expected = Peer(C=1 / 4, solver="newton-cholesky", tol=1e-12, **settings).fit(X, y, weights)
    model = fit_quietly(X, y, weights, l2=4, **settings)
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("l2", [0, 7])
def test_gradient_descent_takes_the_closed_forms_steps_from_zeros(l2):
    X, y = random_classes()
    Y, m = np.eye(4)[y], len(y)
    W, b, costs = np.zeros((4, 3)), np.zeros(4), []
    for _ in range(30):
        A = softmax(X @ W.T + b, axis=1)
        costs.append(-np.sum(Y * np.log(A)) / m + l2 * np.sum(W**2) / (2 * m))
        W, b = W - 0.5 * ((A - Y).T @ X + l2 * W) / m, b - 0.5 * np.mean(A - Y, axis=0)
    model = fit_quietly(X, y, solver="gd", max_iter=30, l2=l2)
    assert_allclose(model.coef_, W)
    assert_allclose(model.intercept_, b)
    assert_allclose(model.costs_, costs)


def test_too_large_a_step_says_so():
    X, y = random_classes()
    assert "diverged" in fit_with_one_warning(X * 1e4, y, solver="gd", max_iter=50)[1]


def test_a_collinear_term_is_held_at_zero_for_every_class():
    X, y = random_classes()
    model = fit_quietly(np.column_stack([X, X[:, 0] + X[:, 1], np.ones(len(y))]), y)
    assert not model.coef_[:, 3:].any()
    assert "x3 is collinear with x0 and x1" in str(model.summary())
    assert_allclose(model.summary().std_errors[3], by_mnlogit(X, y).bse[3], rtol=1e-6)


@pytest.mark.parametrize("twist", ["none", "collinear", "lone term", "terms together"])
def test_without_a_hessian_it_reaches_the_same_optimum(monkeypatch, twist):
    X, y = random_classes(500, 6)
    X *= np.geomspace(0.01, 100, 6)
    is_rare = (np.arange(len(y)) % 9 == 0) & (y != 2)
    X[:, 0] = {
        "none": X[:, 0],
        "collinear": X[:, 1],
        "lone term": is_rare,
        "terms together": X[:, 3] + is_rare,
    }[twist]
    is_separated = "term" in twist
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = fit_quietly(standard, y, l2=int(is_separated)).predict_proba(standard)
    monkeypatch.setattr(objective, "MAX_HESSIAN_CLASSES", 2)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = tl.LogisticRegression().fit(X, y)
    assert len(caught) == is_separated
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)
    assert np.isnan(model.summary().std_errors).all()
    assert "no standard error" in " ".join(model.summary().notes)


@pytest.mark.parametrize("shape", [(3000, 300, 10), (200_000, 10, 4)])
def test_memory_stays_modest(shape):
    X, y = random_classes(*shape)
    fit_quietly(X, y, l2=1)  # it compiles
    tracemalloc.start()
    model = fit_quietly(X, y, l2=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6  # half of the second X, and a seventh of the first one's Hessian
    errors = model.predict_proba(X) - np.eye(shape[2])[y]
    assert_allclose(errors.T @ X, -model.coef_, atol=1e-4)


def test_the_answers_at_huge_logits():
    X, y = random_classes()
    model = fit_quietly(X, np.array(["d", "c", "b", "a"])[y])
    Z = model.decision_function(1e4 * X)
    assert_allclose(model.predict_log_proba(1e4 * X), log_softmax(Z, axis=1), atol=1e-12)
    assert_allclose(model.predict_proba(1e4 * X), softmax(Z, axis=1))
    assert model.predict(1e4 * X).tolist() == np.array(["a", "b", "c", "d"])[Z.argmax(axis=1)].tolist()


@pytest.mark.parametrize("l2", ["auto", 5])
def test_the_graph_is_the_cost_at_the_optimum(l2):
    X, y = random_classes()
    model = fit_quietly(X, y + 10, l2=l2)
    J = model.graph(X, y + 10)
    assert_allclose(J.item(), model.costs_[-1])
    values = {(step.phase, step.name): step.value for step in tl.steps(J)}
    assert_allclose(values["forward", "A"], model.predict_proba(X))
    assert_allclose(values["backward", "W"], np.zeros((4, 3)), atol=1e-10)


def test_weights_set_by_hand_are_used():
    model = fit_quietly(*random_classes(n=1, k=3))
    model.coef_, model.intercept_ = [[1], [2], [4]], [0, 0, 1]
    assert_allclose(model.predict_proba([[1]]), softmax([[1, 2, 5]]))
    assert model.summary().estimates.tolist() == [[0, 1], [1, 3]]
    model.coef_ = [[1, 2, 4]]
    with pytest.raises(ValueError, match="3 × 1"):
        model.predict([[1]])


def test_the_summary_has_a_table_for_each_class_but_the_first():
    X, y = random_classes(n=1, k=3)
    summary = fit_quietly(X, y).relabelled(["z", "<y>", "x"]).summary()
    tables = [table.splitlines() for table in str(summary).split("\n\n")]
    assert [table[0].split()[:3] for table in tables] == [["<y>", "against", "z"], ["x", "against", "z"]]
    assert_allclose([float(table[2].split()[1]) for table in tables], summary.estimates[1], rtol=1e-5)
    page = ElementTree.fromstring(summary._repr_html_())
    assert [next(table.iter("th")).text for table in page.iter("table")] == ["<y> against z", "x against z"]


@pytest.mark.parametrize(
    "counts", [[[3000, 3, 3], [1, 4, 1], [1, 1, 58]], [[3000, 2, 2], [2, 8, 1], [1, 59, 2]]]
)
def test_a_step_that_leaves_a_rare_category_sure_and_wrong_is_undone(counts):
    categories = np.array([[0, 0], [1, 0], [0, 1]])
    X, y = categories.repeat(np.sum(counts, axis=1), axis=0), np.tile([0, 1, 2], 3).repeat(np.ravel(counts))
    assert_allclose(
        fit_quietly(X, y).predict_proba(categories), counts / np.sum(counts, axis=1, keepdims=True)
    )
