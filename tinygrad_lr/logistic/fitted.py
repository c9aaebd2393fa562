"""Everything that one fit leaves behind. The estimator holds it, and a model file is its JSON."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .solution import Solution, without_errors


@dataclass(frozen=True)
class Fitted:
    solution: Solution
    classes: np.ndarray
    names: list[str] | None  # of the features, if they had any
    has_intercept: bool
    rows: int
    deviance: float
    strength: np.ndarray | None  # the cost includes strength · W² / 2, if l2 was a number above 0
    inputs: Any = None  # the command line's record, as JSON, of how a raw file becomes the features

    @property
    def n(self) -> int:
        return len(self.solution.theta) - 1

    def at(self, theta: np.ndarray) -> "Fitted":
        """The fit with other weights, to which its deviance and standard errors do not apply."""
        if np.array_equal(theta, self.solution.theta):
            return self
        if len(theta) != self.n + 1 or not np.isfinite(theta).all():
            raise ValueError(f"coef_ must hold {self.n} finite numbers, and intercept_ one")
        notes = ["The weights were changed after the fit, so there is no deviance and no standard error."]
        solution = without_errors(theta, self.solution.costs, np.nan, notes=notes)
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


def name_terms(names: list[str] | None, n: int) -> list[str]:
    """The intercept, then each feature. Without names, x0 is X[:, 0]."""
    return ["intercept", *(names or (f"x{column}" for column in range(n)))]
