"""The best fit to any table: the Newton solver's choice of route.

Most tables go straight through Newton's method as they are. One that gives it trouble is standardised,
searched for collinear and separating terms, and fitted again. One with more columns than rows is first
reduced to as many columns as it has rows.
"""

import itertools
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from . import outliers, separation
from .collinearity import collinearity_notes, relations, triangle_if_needed, whitening
from .design import Columns, Design, measure
from .hessian import InverseHessian
from .newton import WELL_CONDITIONED, Outcome, State, minimise
from .objective import Objective, hessian_fits, uniform_strength
from .settings import Settings, Terms
from .solution import Solution, against_first_class, without_errors
from .wide import RowSpace

MAX_SIDE = 6_000  # of the Hessian: 0.3 GB a copy, and its time grows as the cube
MANY_WEIGHTS = 100  # from here on, measuring the columns costs less than a Hessian
MANY_ROWS = 10_000  # and from here on, far less than following a cost that falls for ever


def find_optimum(design: Design, settings: Settings, terms: Terms) -> Solution:
    if min(design.m, design.n) > MAX_SIDE:
        raise ValueError(
            f"{design.m:,} rows by {design.n:,} features is too large for Newton's method, which takes at "
            f"most {MAX_SIDE:,} of one or of the other; use fewer, or the gd solver"
        )
    is_wide = design.n > design.m
    if not is_wide and (solution := _fit_as_it_is(design, settings)):
        return solution
    columns = measure(design)
    if solution := _fit_without_far_rows(design, columns, settings, terms):
        return solution
    if is_wide:
        return _fit_wide(design, columns, settings)
    return _fit_with_care(design, columns, settings, terms)


def _fit_as_it_is(design: Design, settings: Settings) -> Solution | None:
    """The fit, or None at the first sign of trouble."""
    hessians = itertools.count(1)
    patience = None  # how many Hessians an easy fit needs, on a table that is large enough for it to matter
    if design.n * (design.k - 1) >= MANY_WEIGHTS:
        patience = 2
    elif design.m >= MANY_ROWS:
        patience = 4

    def is_trouble(state: State) -> bool:
        if not state.inverse.inflation <= WELL_CONDITIONED or separation.is_running_away(state):
            return True
        if settings.l2:
            return False
        if separation.is_complete(design, state):
            return True
        # If the cost is not flat by then, look for a rare category with one outcome.
        is_slow = next(hessians) == patience and state.drift is None
        return is_slow and bool(separation.lone_terms(design, measure(design)))

    objective = Objective(design, uniform_strength(design, settings.l2))
    outcome = minimise(objective, settings, is_trouble)
    return None if outcome.interrupted else _solution(objective, outcome, settings)


def _fit_without_far_rows(
    design: Design, columns: Columns, settings: Settings, terms: Terms
) -> Solution | None:
    """The fit to the other rows is the best, if it is so sure of the far rows that they cost nothing."""
    cells = outliers.far_cells(design, columns)
    if not cells:
        return None
    positions = np.unique([cell.position for cell in cells])
    rest = design.subset(np.delete(np.arange(design.m), positions))
    if rest.class_totals.all():
        solution = find_optimum(rest, settings, terms)
        is_certain = separation.is_certain(design.subset(positions), solution.estimates)
        if is_certain.all():
            share = rest.total / design.total
            return replace(solution, loss=solution.loss * share, costs=[J * share for J in solution.costs])
        in_doubt = set(positions[~is_certain].tolist())
        cells.sort(key=lambda cell: cell.position not in in_doubt)  # these are the ones to name
    for cell in cells:
        outliers.refuse_if_too_far(design, cell, terms.names[cell.column + 1])
    return None


def _fit_with_care(unscaled: Design, columns: Columns, settings: Settings, terms: Terms) -> Solution:
    scaling = columns.scaling(least_scale=np.sqrt((settings.l2 or 0) / unscaled.total))
    design = replace(unscaled, scaling=scaling)
    if settings.l2:  # the penalty leaves one finite optimum, whatever the columns are
        strength = uniform_strength(design, settings.l2)
        R = triangle_if_needed(design)
        objective = Objective(design, strength, whitening(R, design.terms, strength))
        outcome = minimise(objective, settings, lambda state: False)
        return _solution(objective, outcome, settings).unscaled(*scaling)

    solution, separating, collinear = _fit_and_diagnose(design, columns, settings)
    solution = solution.unscaled(*scaling)
    # A term that stands in for one that was left out has no effect of its own to test.
    entangled = set(collinear).union(*(others for others in collinear.values() if others != [0]))
    solution.std_errors[:, list(separating | entangled)] = np.nan
    if separating:
        is_every_term = separating >= set(design.terms) - {0, *collinear}
        if settings.l2 == 0 or is_every_term:
            solution.std_errors[:] = np.nan
        warning = separation.name_the_cause(unscaled, separating - {0}, is_every_term, terms, settings)
        solution.warnings.append(warning)
    solution.notes.extend(collinearity_notes(collinear, terms))
    return solution


def _fit_and_diagnose(
    design: Design, columns: Columns, settings: Settings
) -> tuple[Solution, set[int], dict[int, list[int]]]:
    """Fit a standardised design. Also return the terms that separate the classes, and the collinear ones."""
    separating = separation.lone_terms(design, columns)
    if separating and settings.l2 is None and not hessian_fits(design):
        # There is no telling which other terms are to blame as well, and a penalty on all needs no R.
        separating, R = set(design.terms), None
    else:
        R = triangle_if_needed(design)
    may_narrow = design.k == 2
    while True:  # penalise the terms found so far, until a fit finds no more
        penalised = separating - {0} if settings.l2 is None else set()
        # Of terms that repeat each other the last is left out, and that should not be the one to blame.
        order = sorted(design.terms, key=lambda term: term != 0 and term not in separating)
        collinear = {} if R is None else relations(design, R, order)
        kept = [term for term in design.terms if term not in collinear]
        strength = _rescue_strength(design, penalised) if penalised else None
        objective = Objective(design, strength, whitening(R, kept, strength))
        free = [term for term in kept if term not in penalised]
        outcome, runaways = _minimise_or_blame(objective, settings, free)
        # A complete separation blames every term. Narrow that down once; a second time, all are to blame.
        if runaways >= set(free) and separating and settings.l2 == 0:
            runaways = set()
        elif runaways >= set(free) and may_narrow:
            runaways = separation.fewest_terms(design, outcome.theta, runaways)
            may_narrow = False
        separating |= runaways
        if settings.l2 == 0 or runaways - {0} <= penalised:
            return _solution(objective, outcome, settings), separating, collinear


def _minimise_or_blame(objective: Objective, settings: Settings, free: list[int]) -> tuple[Outcome, set[int]]:
    """Fit, or stop on finding terms among the `free` ones that separate the classes."""
    design = objective.design
    runaways: set[int] = set()
    # With two classes, a penalty on the few terms that were named may be all that is needed.
    blames_all = settings.l2 is None and (objective.strength is None or design.k > 2)

    def finds_runaways(state: State) -> bool:
        if free in ([], [0]):  # every weight has a penalty
            return False
        if blames_all and separation.is_complete(design, state):
            runaways.update(free)
        elif separation.is_running_away(state):
            runaways.update(separation.runaway_terms(design, state, free))
        return bool(runaways - {0})

    return minimise(objective, settings, finds_runaways), runaways


def _rescue_strength(design: Design, terms: Iterable[int]) -> np.ndarray:
    """l2 = 1 on some terms of a standardised design. Small sample weights do not make it any stronger."""
    strength = np.zeros(design.n + 1)
    strength[list(terms)] = 1 / max(design.total, design.m)
    return strength


def _fit_wide(design: Design, columns: Columns, settings: Settings) -> Solution:
    space = RowSpace(design, columns, standardise=not settings.l2, is_penalised=settings.l2 != 0)
    l2 = min(1, design.total / design.m) if settings.l2 is None else settings.l2
    narrow, unnamed = replace(settings, l2=l2), Terms([""] * (space.design.n + 1), {})
    reduced = _fit_as_it_is(space.design, narrow)
    reduced = reduced or _fit_with_care(space.design, measure(space.design), narrow, unnamed)
    notes, warnings = reduced.notes, reduced.warnings
    shape = f"There are more features ({design.n:,}) than rows ({design.m:,})"
    if settings.l2 is None:
        notes = [f"{shape}, so every term has the penalty l2 = 1, standardised, and no standard error."]
    elif settings.l2 == 0:
        notes = [f"{shape}, so the terms are collinear and have no standard errors."]
        by_all = separation.warning("the features", settings)
        warnings = [by_all if "separation" in warning else warning for warning in warnings]
    estimates = space.expand(reduced.estimates)
    return without_errors(estimates, reduced.costs, reduced.loss, notes=notes, warnings=warnings)


def _solution(objective: Objective, outcome: Outcome, settings: Settings) -> Solution:
    design, inverse, costs = objective.design, outcome.state.inverse, outcome.costs
    estimates = against_first_class(outcome.theta)
    # The last step is too small to change the cost, but it can trade loss for penalty.
    loss = (outcome.state.point if objective.strength is None else objective.at(outcome.theta)).loss
    if not (outcome.converged or outcome.interrupted):
        warning = (
            f"Newton's method did not converge in {len(costs)} steps, so there are no standard errors. "
            "Raise the limit on steps (max_iter)."
        )
        return without_errors(estimates, costs, loss, warnings=[warning])
    if settings.l2:
        note = f"The penalty l2 = {settings.l2:g} shrinks every weight, so there are no standard errors."
        return without_errors(estimates, costs, loss, notes=[note])
    if not isinstance(inverse, InverseHessian):
        note = f"The Hessian of {outcome.theta.size:,} weights is too large, so there are no standard errors."
        return without_errors(estimates, costs, loss, notes=[note] if objective.strength is None else [])
    root = against_first_class(inverse.root(design.k - 1))
    root /= np.sqrt(design.total)
    return Solution(estimates, costs, loss, np.sqrt(np.vecdot(root, root)), root)
