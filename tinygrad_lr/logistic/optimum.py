"""The best fit to any table: the Newton solver's choice of route, and what it tells the user.

Most tables go straight through Newton's method as they are. One that gives it trouble is standardised,
searched for collinear and separating terms, and fitted again. One with more columns than rows is first
reduced to as many columns as it has rows.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from .._text import joined_with_and
from . import separation
from .collinearity import relations, triangle, whitening
from .design import Design, measure
from .newton import WELL_CONDITIONED, Outcome, State, minimise
from .objective import Objective, uniform_strength
from .settings import Settings
from .solution import Solution, without_errors
from .wide import RowSpace

MAX_SIDE = 6_000  # of the Hessian: 0.3 GB a copy, and its time grows as the cube
MANY_COLUMNS = 100  # from here on, measuring the columns costs less than a Hessian


def find_optimum(design: Design, settings: Settings, terms: Sequence[str]) -> Solution:
    """`terms` names the intercept and then each column."""
    if min(design.m, design.n) > MAX_SIDE:
        raise ValueError(
            f"{design.m:,} rows by {design.n:,} features is too large for Newton's method, which takes at "
            f"most {MAX_SIDE:,} of one or of the other; use fewer, or the gd solver"
        )
    if design.n > design.m:
        return _fit_wide(design, settings)

    hessians = itertools.count(1)

    def is_trouble(state: State) -> bool:
        if not state.inverse.inflation <= WELL_CONDITIONED:
            return True
        if settings.l2:
            return False
        if separation.is_running_away(state) or separation.is_complete(design, state):
            return True
        # An easy fit is flat by its second Hessian. If not, look for a rare category with one outcome.
        is_slow = next(hessians) == 2 and state.drift is None and design.n >= MANY_COLUMNS
        return is_slow and bool(separation.lone_terms(design, measure(design)))

    objective = Objective(design, uniform_strength(design, settings.l2))
    outcome = minimise(objective, settings, is_trouble)
    if not outcome.interrupted:
        return _solution(objective, outcome, settings)
    return _fit_with_care(design, settings, terms)


def _fit_with_care(design: Design, settings: Settings, terms: Sequence[str]) -> Solution:
    columns = measure(design)
    scaling = columns.scaling(least_scale=np.sqrt((settings.l2 or 0) / design.total))
    design = replace(design, scaling=scaling)
    all_terms = list(range(0 if design.has_intercept else 1, design.n + 1))
    # At theta = 0 the Hessian is XᵀX. If that is far from singular, no term is collinear and QR is needless.
    gram = Objective(design).at(np.zeros(design.n + 1), with_hessian=True).inverse
    R = None if gram and gram.inflation <= 1e4 else triangle(design)

    if settings.l2:  # the penalty leaves one finite optimum, whatever the columns are
        strength = uniform_strength(design, settings.l2)
        objective = Objective(design, strength, None if R is None else whitening(R, all_terms, strength))
        outcome = minimise(objective, settings, lambda state: False)
        return _solution(objective, outcome, settings).unscaled(*scaling)

    separating, has_narrowed = separation.lone_terms(design, columns), False
    while True:  # penalise the terms found so far, until a fit finds no more
        penalised = separating - {0} if settings.l2 is None else set()
        # Of terms that repeat each other the last is left out, and that should not be the one to blame.
        order = sorted(all_terms, key=lambda term: term != 0 and term not in separating)
        collinear = {} if R is None else relations(design, R, order)
        kept = [term for term in all_terms if term not in collinear]
        strength = _rescue_strength(design, penalised) if penalised else None
        objective = Objective(design, strength, None if R is None else whitening(R, kept, strength))
        free = [term for term in kept if term not in penalised]
        outcome, runaways = _minimise_or_blame(objective, settings, free)
        # A complete separation blames every term. Narrow that down once; a second time, all are to blame.
        if runaways >= set(free) and not has_narrowed and not (separating and settings.l2 == 0):
            runaways, has_narrowed = separation.fewest_terms(design, outcome.theta, runaways), True
        elif runaways >= set(free) and settings.l2 == 0:
            runaways = set()
        separating |= runaways
        if settings.l2 == 0 or runaways - {0} <= penalised:
            break

    solution = _solution(objective, outcome, settings).unscaled(*scaling)
    # A term that stands in for one that was left out has no effect of its own to test.
    entangled = set(collinear).union(*(others for others in collinear.values() if others != [0]))
    solution.std_errors[list(separating | entangled)] = np.nan
    if separating and (settings.l2 == 0 or separating >= set(kept) - {0}):
        solution.std_errors[:] = np.nan
    if separating:
        solution.warnings.append(_separation_warning(_listed(terms, separating - {0}), settings))
    solution.notes.extend(_collinearity_notes(collinear, terms))
    return solution


def _minimise_or_blame(objective: Objective, settings: Settings, free: list[int]) -> tuple[Outcome, set[int]]:
    """Fit, or stop on finding terms among the `free` ones that separate the classes."""
    design, runaways = objective.design, set[int]()

    def finds_runaways(state: State) -> bool:
        if settings.l2 is None and objective.strength is None and separation.is_complete(design, state):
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


def _fit_wide(design: Design, settings: Settings) -> Solution:
    space = RowSpace(design, standardise=not settings.l2, is_penalised=settings.l2 != 0)
    l2 = min(1, design.total / design.m) if settings.l2 is None else settings.l2
    names = [""] * (space.design.n + 1)
    reduced = find_optimum(space.design, replace(settings, l2=l2), names)
    notes, warnings = reduced.notes, reduced.warnings
    shape = f"There are more features ({design.n:,}) than rows ({design.m:,})"
    if settings.l2 is None:
        notes = [f"{shape}, so every term has the penalty l2 = 1, standardised, and no standard error."]
    elif settings.l2 == 0:
        notes = [f"{shape}, so the terms are collinear and have no standard errors."]
        warnings = [
            _separation_warning("the features", settings) if "separation" in w else w for w in warnings
        ]
    return without_errors(
        space.expand(reduced.theta), reduced.costs, reduced.loss, notes=notes, warnings=warnings
    )


def _solution(objective: Objective, outcome: Outcome, settings: Settings) -> Solution:
    theta, costs = outcome.theta, outcome.costs
    # The last step is too small to change the cost, but it can trade loss for penalty.
    loss = (outcome.state.point if objective.strength is None else objective.at(theta)).loss
    if not (outcome.converged or outcome.interrupted):
        warning = (
            f"Newton's method did not converge in {len(costs)} steps, so there are no standard errors. "
            "Raise the limit on steps (max_iter)."
        )
        return without_errors(theta, costs, loss, warnings=[warning])
    if settings.l2:
        note = f"The penalty l2 = {settings.l2:g} shrinks every weight, so there are no standard errors."
        return without_errors(theta, costs, loss, notes=[note])
    root = outcome.state.inverse.root() / np.sqrt(objective.design.total)
    return Solution(theta, costs, loss, np.linalg.norm(root, axis=1), root)


def _separation_warning(names: str, settings: Settings) -> str:
    remedy = (
        "Only what is named here has the penalty l2 = 1, standardised, and it has no standard error."
        if settings.l2 is None
        else "With l2 = 0 these weights are only where the solver stopped; leave l2 at auto for useful ones."
    )
    return (
        f"Found separation by {names}: the class of some or all rows is predicted perfectly, "
        f"so no finite maximum-likelihood fit exists. {remedy}"
    )


def _collinearity_notes(collinear: dict[int, list[int]], terms: Sequence[str]) -> list[str]:
    constant = [term for term, others in collinear.items() if others in ([], [0])]
    combined = [term for term, others in collinear.items() if others not in ([], [0])]
    notes = [f"Constant, and so collinear and held at 0: {_listed(terms, constant)}."] if constant else []
    notes += [
        f"{terms[term]} is collinear with {_listed(terms, collinear[term])}, so it is held at 0. "
        "Leave one out to get standard errors for the rest."
        for term in combined[:10]
    ]
    if combined[10:]:
        notes.append(f"Also collinear with other terms, and held at 0: {_listed(terms, combined[10:])}.")
    return notes


def _listed(terms: Sequence[str], chosen: Iterable[int], most: int = 50) -> str:
    names = [terms[term] for term in sorted(chosen)]
    if len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return joined_with_and(names)
