"""Tables to fit, and checks that several test files share."""

import warnings

import numpy as np
import statsmodels.api as sm
from scipy.optimize import linprog

import tinygrad_lr as tl

# One row in four is of class 1 where x = 0, and three in four where x = 1.
D_X = np.array([[0.0], [0], [0], [0], [1], [1], [1], [1]])
D_Y = np.array([0, 0, 0, 1, 0, 1, 1, 1])
D_PROBABILITIES = [0.25] * 4 + [0.75] * 4


def random_table(m=200, n=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(m, n))
    return X, (X @ random.normal(size=n) / np.sqrt(n) + 0.3 > random.logistic(size=m)).astype(int)


def random_classes(m=300, n=3, k=4, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(m, n))
    Z = X @ random.normal(size=(n, k)) / np.sqrt(n) + np.linspace(0, 1, k)
    return X, (Z + random.gumbel(size=(m, k))).argmax(axis=1)


def fit_quietly(X, y, sample_weight=None, **settings):
    with warnings.catch_warnings(action="error"):
        return tl.LogisticRegression(**settings).fit(X, y, sample_weight)


def fit_with_one_warning(X, y, sample_weight=None, **settings):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = tl.LogisticRegression(**settings).fit(X, y, sample_weight)
    (warning,) = caught
    assert np.isfinite(model.coef_).all()
    return model, str(warning.message)


def is_separated(X, y):
    """By linear programming: can some logits favour one row's class, and go against that of none?"""
    terms, classes = np.column_stack([np.ones(len(X)), X]), np.unique(y)
    Y = np.equal.outer(y, classes).astype(float)
    margins = np.vstack(
        [np.einsum("ik,ij->ikj", Y - other, terms).reshape(len(X), -1) for other in np.eye(len(classes))]
    )
    return (
        linprog(-margins.sum(axis=0), A_ub=-margins, b_ub=np.zeros(len(margins)), bounds=(-1, 1)).fun < -1e-7
    )


def by_statsmodels(X, y, counts=None, intercept=True):
    terms = np.column_stack([np.ones(len(X)), X]) if intercept else X
    return sm.GLM(y, terms, sm.families.Binomial(), freq_weights=counts).fit(
        tol=1e-12, tol_criterion="params"
    )
