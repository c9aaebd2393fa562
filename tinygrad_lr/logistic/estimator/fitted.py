"""One fit, and everything that it leaves behind. The estimator holds that, and a model file is its JSON."""

from contextlib import closing
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from ..._json import Json, is_object
from ..solvers.descent import descend
from ..solvers.design import Design
from ..solvers.optimum import find_optimum
from ..solvers.settings import Settings, Terms
from ..solvers.solution import Solution, without_errors

USUAL_THRESHOLD = 0.5


@dataclass(frozen=True)
class Fitted:
    solution: Solution
    classes: np.ndarray
    names: list[str] | None  # of the features, if they had any
    has_intercept: bool
    rows: int
    deviance: float
    strength: np.ndarray | None  # the cost includes strength · W² / 2, if l2 was a number above 0
    inputs: Json = None  # how a raw table or an image becomes the features
    threshold: float = USUAL_THRESHOLD  # with two classes, the answer is class 1 above this probability

    @property
    def n(self) -> int:
        return self.solution.estimates.shape[1] - 1

    @property
    def by_class(self) -> np.ndarray:
        """The intercept and weights: one row for two classes, and otherwise k rows that add up to 0."""
        estimates = self.solution.estimates
        if len(estimates) == 1:
            return estimates
        rows = np.vstack([np.zeros(self.n + 1), estimates])
        return rows - rows.mean(axis=0)

    def at(self, intercepts: object, weights: object) -> "Fitted":
        """The fit with other weights, to which its deviance and standard errors do not apply."""
        old = self.by_class
        b, W = np.asarray(intercepts, float), np.asarray(weights, float)
        has_shape = W.size == self.n if len(old) == 1 else W.shape == (len(old), self.n)
        if not (has_shape and b.size == len(old) and np.isfinite(W).all() and np.isfinite(b).all()):
            raise ValueError(
                f"coef_ must hold {len(old)} × {self.n} finite numbers, and intercept_ {len(old)}"
            )
        new = np.column_stack([b.ravel(), W.reshape(len(old), -1)])
        if np.array_equal(new, old):
            return self
        notes = ["The weights were changed after the fit, so there is no deviance and no standard error."]
        estimates = new if len(new) == 1 else new[1:] - new[0]
        solution = without_errors(estimates, self.solution.costs, np.nan, notes=notes)
        return replace(self, solution=solution, deviance=np.nan, has_intercept=True)

    def unscaled(self, offset: np.ndarray, scale: np.ndarray) -> "Fitted":
        """Given the fit to (X - offset) / scale, the same fit for X."""
        return replace(
            self,
            solution=self.solution.unscaled(offset, scale),
            has_intercept=self.has_intercept or bool(offset.any()),
            strength=None if self.strength is None else self.strength * scale**2,
            inputs=None,
        )

    def with_threshold(self, threshold: object) -> "Fitted":
        if len(self.classes) > 2:
            raise ValueError(f"threshold_ is for two classes, and this model has {len(self.classes)}")
        if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
            raise ValueError(f"threshold_ must be a probability, from 0 to 1, not {threshold!r}")
        return replace(self, threshold=float(threshold))

    def with_inputs(self, inputs: Json) -> "Fitted":
        """The fit with a record of its inputs, in which the classes are this fit's."""
        if not is_object(inputs):
            return self
        return replace(self, inputs={**inputs, "classes": list(map(str, self.classes))})

    def with_remarks(self, notes: list[str], warnings: list[str]) -> "Fitted":
        old = self.solution
        return replace(self, solution=replace(old, notes=old.notes + notes, warnings=old.warnings + warnings))

    def with_caveats(self, has_sample_weights: bool, has_class_weights: bool) -> "Fitted":
        """Say what weights mean for the standard errors."""
        solution = self.solution
        if not (has_sample_weights or has_class_weights) or np.isnan(solution.std_errors).all():
            return self
        if has_class_weights:
            note = "Class weights are not counts of rows, so there are no standard errors."
            solution = replace(solution, std_errors=solution.std_errors * np.nan, covariance_root=None)
        else:
            note = "The standard errors take each sample weight as the number of times that its row was seen."
        return replace(self, solution=solution).with_remarks([note], [])


def name_terms(names: list[str] | None, n: int) -> list[str]:
    """The intercept, then each feature. Without names, x0 is X[:, 0]."""
    return ["intercept", *(names or (f"x{column}" for column in range(n)))]


def fit(
    design: Design,
    settings: Settings,
    classes: np.ndarray,
    names: list[str] | None,
    first_levels: dict[str, range],
) -> Fitted:
    """`first_levels` names each level that has no column, with the columns of the levels beside it."""
    if design.weights is not None and not design.weights.all():
        design = design.subset(np.flatnonzero(design.weights))  # such a row could hide a separation
    if not 1e-150 < design.total < 1e150:
        raise ValueError(f"the weights add up to {design.total:g}; divide them by their mean")
    # The solvers check what they compute, and deal with an overflow themselves.
    with closing(settings.progress), np.errstate(all="ignore"):
        if settings.solver == "gd":
            solution = descend(design, settings)
        else:
            levels = {name: [column + 1 for column in columns] for name, columns in first_levels.items()}
            solution = find_optimum(design, settings, Terms(name_terms(names, design.n), levels))
    if not np.isfinite(solution.estimates).all():
        raise ValueError("the numbers in X are too large or too small to fit; change the columns' units")
    strength = np.full(design.n, settings.l2 / design.total) if settings.l2 else None
    deviance = 2 * design.total * max(solution.loss, 0.0)  # rounding can take a perfect fit below 0
    return Fitted(solution, classes, names, design.has_intercept, design.m, deviance, strength)
