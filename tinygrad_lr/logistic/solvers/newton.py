"""Newton's method, with two savings on large tables, where a Hessian costs many gradients.

It starts from a rough fit to a sample of the rows, and it reuses a Hessian, corrected as in L-BFGS, for
as long as that makes good progress. It always ends on the exact Hessian of all rows, which proves that
the optimum was reached and gives the standard errors. Where no Hessian is held, each step comes from
conjugate gradients instead.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .design import Design
from .objective import Inverse, Objective, Point
from .settings import Settings

FLAT = 1e-9  # a decrement below this is either the optimum, or a cost that falls for ever
ROUNDING = 1e-16  # a decrement below this that has stopped halving is only noise
WELL_CONDITIONED = 1e7  # up to this inflation, standard errors keep eight digits
SMALL_TABLE = 60_000  # up to this many cells, a Hessian costs less than the step that it saves
MOST_SLOW_STEPS = 20
SAMPLE_SHARE = 20  # the first fit is to one row in this many


class State(NamedTuple):
    """A point with its exact Hessian, and Newton's step from there."""

    point: Point
    inverse: Inverse
    step: np.ndarray
    decrement: float  # twice the fall in cost that the step promises
    drift: float | None  # the step's largest change to a logit; only measured once the cost is flat


class Outcome(NamedTuple):
    theta: np.ndarray
    state: State  # the last one, which is at theta or within the tolerance of it
    costs: list[float]
    converged: bool
    interrupted: bool = False


def minimise(objective: Objective, settings: Settings, interrupts: Callable[[State], bool]) -> Outcome:
    """Go to the optimum, unless `interrupts` says to stop on the way or the steps run out."""
    design = objective.design
    is_small = design.m * design.n * (design.k - 1) ** 3 <= SMALL_TABLE
    # The step from the last Hessian is taken too, and it squares the error. So where steps are dear, that
    # Hessian can come a little sooner. Standard errors still keep six digits.
    goal = (max(settings.tol, 1e-9) * (1 if is_small else 10)) ** 2
    point, inverse = _start(objective)
    costs: list[float] = []
    history: list[tuple[np.ndarray, np.ndarray]] = []
    previous = np.inf
    while True:
        if point.inverse is not None:
            inverse, history = point.inverse, []
        step = -_solve(inverse, history, point.gradient)
        decrement = abs(float(np.vdot(point.gradient, step)))
        if point.inverse is not None:
            drift = _drift(design, point.theta, step) if decrement <= max(goal, FLAT) else None
            state = State(point, inverse, step, decrement, drift)
            if interrupts(state):
                return Outcome(point.theta, state, costs or [point.cost], False, interrupted=True)
            # The cost can be flat while the logits of a few rare rows still have far to go.
            is_still = drift is not None and drift <= min(max(100 * settings.tol, 1e-7), 1e-3)
            is_stuck = decrement >= previous / 2 and (is_still or decrement <= ROUNDING)
            if (is_still and decrement <= goal) or is_stuck:
                if len(costs) < settings.steps:
                    settings.progress.note_step(costs, point.cost)
                return Outcome(point.theta + step, state, costs, True)
            if len(costs) >= settings.steps:
                return Outcome(point.theta, state, costs, False)

        settings.progress.note_step(costs, point.cost)
        rate = decrement / previous if previous else 1.0
        is_nearly_there = decrement <= goal or (previous < np.inf and decrement * rate <= goal / 2)
        is_hurried = len(costs) > settings.steps / 2
        with_hessian = (
            is_small
            or not objective.holds_hessian  # conjugate gradients do their own correcting
            or is_nearly_there
            or len(costs) >= settings.steps
            or (is_hurried and rate > 0.25)
            or _is_worth_renewing(design, len(history), rate, decrement / goal)
        )
        reached = _line_search(objective, point, step, with_hessian)
        if reached.inverse is None:
            history.append((reached.theta - point.theta, reached.gradient - point.gradient))
        point, previous = reached, decrement


def _is_worth_renewing(design: Design, age: int, rate: float, remaining: float) -> bool:
    """Whether a new Hessian would save more steps than it costs.

    The old one has served for `age` steps. Each multiplies the decrement by `rate`, and it must still fall
    by the factor `remaining`.
    """
    price = 2 + design.n * (design.k - 1) / 20  # of a Hessian, in gradients
    if age < min(price // 2, MOST_SLOW_STEPS):  # the first steps are slow with any Hessian
        return False
    return not (rate < 1 and remaining * rate ** (price + 3) <= 1)


def _start(objective: Objective) -> tuple[Point, Inverse]:
    """A first point on all rows, and a Hessian to use there."""
    design = objective.design
    theta = design.intercept_only()
    weights = design.n * (design.k - 1)
    size = max(2000, 15 * weights, design.m // SAMPLE_SHARE)
    if 4 * size <= design.m:
        on_sample = replace(objective, design=design.sample(size))
        rough = plain = on_sample.at(theta, with_hessian=True)
        for _ in range(8):
            assert rough.inverse is not None
            step = -rough.inverse.solve(rough.gradient)
            noise = rough.cost * weights / size  # what a fit to the sample gains by chance
            if not -np.vdot(rough.gradient, step) > noise:
                break
            rough = _line_search(on_sample, rough, step, with_hessian=True)
        assert rough.inverse is not None
        is_usable = rough.inverse.inflation <= WELL_CONDITIONED  # not if the sample missed a rare column
        point = objective.at(rough.theta, with_hessian=not is_usable)
        if point.cost <= plain.cost:
            return point, point.inverse or rough.inverse
    point = objective.at(theta, with_hessian=True)
    assert point.inverse is not None
    return point, point.inverse


def _solve(
    inverse: Inverse, history: list[tuple[np.ndarray, np.ndarray]], gradient: np.ndarray
) -> np.ndarray:
    """Solve with an old Hessian, corrected to agree with each (move, change in the gradient) since."""
    if not history:
        return inverse.solve(gradient)
    *earlier, (move, change) = history
    curvature = np.vdot(move, change)
    if not curvature > 0:
        return _solve(inverse, earlier, gradient)
    along = np.vdot(move, gradient) / curvature
    rest = _solve(inverse, earlier, gradient - along * change)
    return rest + (along - np.vdot(change, rest) / curvature) * move


def _line_search(objective: Objective, start: Point, step: np.ndarray, with_hessian: bool) -> Point:
    """Take the step, or as much of it as lowers the cost, or else stay and get the exact Hessian."""
    point = objective.at(start.theta + step, with_hessian)
    for _ in range(30):
        # Near the optimum, costs differ by rounding alone, but the slope still shows an overshoot.
        is_gentle = np.vdot(point.gradient, step) <= -0.5 * np.vdot(start.gradient, step) <= FLAT * 100
        if point.cost <= start.cost or is_gentle:
            return objective.at(point.theta, True) if with_hessian and point.inverse is None else point
        if start.inverse is None:  # an old Hessian has misled us, so even part of its step could do harm
            break
        step = step / 4
        point = objective.at(start.theta + step)
    return objective.at(start.theta, with_hessian=True)


def _drift(design: Design, theta: np.ndarray, step: np.ndarray) -> float:
    """The largest change that a step makes to a logit. For a large logit, it is relative."""
    largest = 0.0
    for X, _, _ in design.blocks():
        changes = np.abs(design.logits(step, X))
        if changes.max() > 1e-4:  # otherwise it is too small to be worth a second product
            changes /= 1 + np.abs(design.logits(theta, X))
        largest = max(largest, float(changes.max()))
    return largest
