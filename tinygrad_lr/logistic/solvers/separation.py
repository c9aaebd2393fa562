"""Finding the terms that separate the classes, for which no finite fit exists.

Terms separate the classes if some weights on them give each row's own class a logit at least as high as any
other class's. Adding more of those weights then lowers the cost for ever. The separation is complete if there
are no ties, and quasi-complete otherwise, as when a rare category has one outcome only, or when one class
stands apart from two that overlap.
"""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from ..._text import joined_with_and
from .collinearity import factor, relations, triangle
from .design import Columns, Design, contrasts
from .newton import State, minimise
from .objective import Objective, hessian_fits
from .settings import Settings, Terms

FEW = 6  # the most terms that are searched for a smaller set that separates the classes
CERTAIN = 18.0  # past this margin a row adds nothing to the cost that Newton's method can see


def lone_terms(design: Design, columns: Columns) -> set[int]:
    """The terms that separate the classes alone, and the intercept if one of them needs it to."""
    varies = (columns.spread > 0) & (columns.low.min(axis=0) < columns.high.max(axis=0))
    # Put the classes in order along each column, and look for a cut with whole classes on each side.
    order = np.lexsort((columns.high, columns.low), axis=0)
    below = np.maximum.accumulate(np.take_along_axis(columns.high, order, axis=0))[:-1]
    above = np.take_along_axis(columns.low, order, axis=0)[1:]
    at_zero = varies & ((below <= 0) & (above >= 0)).any(axis=0)
    anywhere = varies & (below <= above).any(axis=0) if design.has_intercept else at_zero
    found = set((np.flatnonzero(anywhere) + 1).tolist())
    return found | {0} if (anywhere & ~at_zero).any() else found


def is_complete(design: Design, state: State) -> bool:
    """Whether the loss is so low that no row can be on the wrong side, where it would cost ln 2."""
    budget = state.point.loss * design.total / math.log(2)
    if design.weights is None:
        return budget < 0.99
    first_weight = design.weights[0 if design.rows is None else design.rows[0]]  # it often saves a pass
    return bool(budget < first_weight and budget < 0.99 * design.of_rows(design.weights).min())


def is_running_away(state: State) -> bool:
    """Whether the cost has gone flat although the logits have not settled."""
    return state.drift is not None and (state.drift > 1e-3 or state.inverse.inflation > 1e9)


def is_certain(design: Design, estimates: np.ndarray) -> np.ndarray:
    """For each row, whether its class is so far ahead that its loss and its gradient round to 0."""
    theta = contrasts(design.k)[:, 1:] @ estimates
    margins = np.hstack([design.margins(theta, block) for block in design.blocks()])
    return (margins > 750).sum(axis=0) == design.k - 1


def runaway_terms(design: Design, state: State, free: list[int]) -> set[int]:
    """Those of the `free` terms that can grow for ever, given a state that is running away."""
    doubts = []  # for each class and row, whether the row's own class is not sure to beat that class
    for block in design.blocks():
        gains = design.margins(state.step, block)
        is_open = design.margins(state.point.theta, block) <= CERTAIN
        if (gains[is_open] < -1e-3).any():
            return set()  # some row pays for the step, so the way has an end
        doubts.append(is_open & (gains < 1e-3))
    if not hessian_fits(design):
        return set(free)
    # The margins in doubt pin down every change of theta but those that leave them all as they are.
    unpinned = relations(design, _triangle_of_margins(design, np.hstack(doubts)), free)
    return set(unpinned).union(*unpinned.values())


def _triangle_of_margins(design: Design, chosen: np.ndarray) -> np.ndarray:
    """R for the matrix that turns theta into the chosen margins, with a term's columns side by side."""
    y, C = design.of_rows(design.y), contrasts(design.k)
    stack: list[np.ndarray] = []
    for first, second in combinations(range(design.k), 2):
        rows = np.flatnonzero((y == first) & chosen[second] | (y == second) & chosen[first])
        stack.append(np.kron(triangle(design.subset(rows)), C[:, second] - C[:, first]))
        if sum(map(len, stack)) > 3 * stack[0].shape[1]:
            stack = [factor(stack)]
    return stack[0] if len(stack) == 1 else factor(stack)


def fewest_terms(design: Design, theta: np.ndarray, terms: set[int]) -> set[int]:
    """Narrow a complete separation down to the few terms that it needs, if a few are enough.

    Once some terms separate the classes with room to spare, any other can join in without being the cause.
    """
    assert design.scaling is not None
    offset, scale = design.scaling

    def separate(chosen: list[int]) -> bool:
        columns = np.array(chosen) - 1
        narrow = replace(design, X=design.X[:, columns], scaling=(offset[columns], scale[columns]))
        outcome = minimise(
            Objective(narrow), Settings(), lambda state: is_complete(narrow, state) or is_running_away(state)
        )
        return is_complete(narrow, outcome.state)

    chosen = sorted(terms - {0}, key=lambda term: abs(theta[:, term]).max())[-FEW:]
    if len(chosen) < len(terms - {0}) and not separate(chosen):
        return terms
    for term in list(chosen):
        others = [other for other in chosen if other != term]
        if others and separate(others):
            chosen = others
    return {*chosen, *terms & {0}}


def name_the_cause(
    design: Design, blamed: set[int], is_every_term: bool, terms: Terms, settings: Settings
) -> str:
    """The warning, given an unscaled design. It names a first level in place of the terms beside it."""
    y = design.of_rows(design.y)
    named = set(blamed)
    first_levels = []
    for name, others in terms.first_levels.items():
        if not blamed.issuperset(others):
            continue
        is_first = np.ones(design.m, bool)
        innocent = set()
        for term in others:
            column = design.of_rows(design.X[:, term - 1])
            has_level = column > column.min()  # the 0/1 terms may have been scaled
            is_first &= ~has_level
            if len(np.unique(y[has_level])) == design.k:
                innocent.add(term)
        if 0 < len(np.unique(y[is_first])) < design.k:
            first_levels.append(name)
            named -= innocent
    if design.k > 2 and is_every_term and len(named) > FEW:
        return warning("the features together", settings, "Every term has")
    names = joined_with_and([*first_levels, *terms.shortlist(named)])
    if first_levels:
        return warning(
            names,
            settings,
            "A first level has no term, so its column's other levels stand in. Only these terms have",
        )
    return warning(names, settings)


def warning(cause: str, settings: Settings, subject: str = "") -> str:
    """`subject` starts the sentence that says which terms have the penalty, if not just the `cause`."""
    if settings.l2 == 0:
        remedy = (
            "With l2 = 0 these weights are only where the solver stopped; leave l2 at auto for useful ones."
        )
    elif subject:
        remedy = f"{subject} the penalty l2 = 1, standardised, and no standard error."
    else:
        remedy = "Only what is named here has the penalty l2 = 1, standardised, and it has no standard error."
    return (
        f"Found separation by {cause}: the class of some or all rows is predicted perfectly, "
        f"so no finite maximum-likelihood fit exists. {remedy}"
    )
