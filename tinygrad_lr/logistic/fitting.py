"""One fit, from checked input to its results."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from .descent import descend
from .design import Design
from .fitted import Fitted, name_terms
from .optimum import find_optimum
from .settings import Settings


def make_design(X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, has_intercept: bool) -> Design:
    """The rows that count. One with no weight is left out, so that it cannot hide a separation."""
    rows = None if weights is None or weights.all() else np.flatnonzero(weights)
    design = Design(X, y, weights, has_intercept, rows)
    if min(design.class_totals) == 0:
        raise ValueError("only one class has any weight; fitting needs examples of two")
    if not 1e-150 < design.total < 1e150:
        raise ValueError(f"the weights add up to {design.total:g}; divide them by their mean")
    return design


def fit(design: Design, settings: Settings, classes: np.ndarray, names: list[str] | None) -> Fitted:
    # The solvers check what they compute, and deal with an overflow themselves.
    with closing(settings.progress), np.errstate(all="ignore"):
        if settings.solver == "gd":
            solution = descend(design, settings)
        else:
            solution = find_optimum(design, settings, name_terms(names, design.n))
    if not np.isfinite(solution.theta).all():
        raise ValueError("the numbers in X are too large or too small to fit; change the columns' units")
    strength = np.full(design.n, settings.l2 / design.total) if settings.l2 else None
    deviance = 2 * design.total * max(solution.loss, 0.0)  # rounding can take a perfect fit below 0
    return Fitted(solution, classes, names, design.has_intercept, design.m, deviance, strength)


def with_caveats(fitted: Fitted, has_sample_weights: bool, has_class_weights: bool) -> Fitted:
    """Say what weights mean for the standard errors."""
    solution = fitted.solution
    if not (has_sample_weights or has_class_weights) or np.isnan(solution.std_errors).all():
        return fitted
    if has_class_weights:
        note = "Class weights are not counts of rows, so there are no standard errors."
        solution = replace(solution, std_errors=np.full_like(solution.theta, np.nan), covariance_root=None)
    else:
        note = "The standard errors take each sample weight as the number of times that its row was seen."
    return replace(fitted, solution=replace(solution, notes=[*solution.notes, note]))
