"""Gradient descent as the tutorial does it: from zeros, with a fixed step, on the columns as they are."""

import math

import numpy as np

from .design import Design
from .objective import Objective, uniform_strength
from .settings import Settings
from .solution import Solution, against_first_class, without_errors


def descend(design: Design, settings: Settings) -> Solution:
    objective = Objective(design, uniform_strength(design, settings.l2))
    point = objective.at(design.zeros())
    costs: list[float] = []
    overflowed = False
    while len(costs) < settings.steps and not overflowed:
        settings.progress.note_step(costs, point.cost)
        reached = objective.at(point.theta - settings.learning_rate * point.gradient)
        overflowed = not math.isfinite(reached.cost)
        point = point if overflowed else reached

    # The cost is convex, so with a small enough step it never rises. Early bumps that die down do no harm.
    late = np.array([*costs[-max(len(costs) // 10, 2) :], point.cost])
    warnings = []
    if overflowed or max(point.cost - costs[0], np.diff(late).max()) > 1e-9:
        what = f"overflowed at step {len(costs)}" if overflowed else "rises as well as falls"
        warnings.append(
            f"Gradient descent diverged: the cost {what}, and went from {costs[0]:.4g} to {point.cost:.4g}. "
            f"The learning rate {settings.learning_rate:g} is too large for these columns. Scale them "
            "(standard scaling), lower the learning rate, or use the newton solver, which needs no scaling."
        )
    note = "Gradient descent need not have reached the optimum, so there are no standard errors."
    return without_errors(
        against_first_class(point.theta), costs, point.loss, notes=[note], warnings=warnings
    )
