"""Finding the terms that separate the classes, for which no finite fit exists.

Terms separate the classes if some combination of them is at least 0 on every row of class 1 and at most
0 on every row of class 0. Adding more of it to the logits then lowers the cost for ever. The separation
is complete if the combination is never 0, and quasi-complete otherwise, as when a rare category has one
outcome only.
"""

import math
from dataclasses import replace

import numpy as np

from .collinearity import relations, triangle
from .design import Columns, Design
from .newton import State, minimise
from .objective import Objective
from .settings import Settings

FEW = 6  # the most terms that are searched for a smaller set that separates the classes
CERTAIN = 18.0  # past this logit a row adds nothing to the cost that Newton's method can see


def lone_terms(design: Design, columns: Columns) -> set[int]:
    """The terms that separate the classes alone, and the intercept if one of them needs it to."""
    found: set[int] = set()
    varies = (columns.spread > 0) & (columns.low.min(axis=0) < columns.high.max(axis=0))
    for below, above in ((columns.high[0], columns.low[1]), (columns.high[1], columns.low[0])):
        at_zero = varies & (below <= 0) & (above >= 0)
        anywhere = varies & (below <= above) if design.has_intercept else at_zero
        found.update((np.flatnonzero(anywhere) + 1).tolist(), [0] if (anywhere & ~at_zero).any() else [])
    return found


def is_complete(design: Design, state: State) -> bool:
    """Whether the loss is so low that no row can be on the wrong side, where it would cost ln 2."""
    budget = state.point.loss * design.total / math.log(2)
    if design.weights is None:
        return budget < 0.99
    return budget < design.weights[0 if design.rows is None else design.rows[0]] and (
        budget < 0.99 * design.of_rows(design.weights).min()
    )


def is_running_away(state: State) -> bool:
    """Whether the cost has gone flat although the logits have not settled."""
    return state.drift is not None and (state.drift > 1e-3 or state.inverse.inflation > 1e9)


def runaway_terms(design: Design, state: State, free: list[int]) -> set[int]:
    """Those of the `free` terms that can grow for ever, given a state that is running away."""
    signs = 2 * design.of_rows(design.y) - 1
    gains = signs * design.logits(state.step)
    certain = signs * design.logits(state.point.theta) > CERTAIN
    if (gains[~certain] < -1e-3).any():
        return set()  # some row pays for the step, so the way has an end
    # The rows in doubt pin down every combination of terms but those that are 0 on all of them.
    in_doubt = design.subset(np.flatnonzero(~certain & (gains < 1e-3)))
    unpinned = relations(design, triangle(in_doubt), free)
    return set(unpinned).union(*unpinned.values())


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

    chosen = sorted(terms - {0}, key=lambda term: abs(theta[term]))[-FEW:]
    if len(chosen) < len(terms - {0}) and not separate(chosen):
        return terms
    for term in list(chosen):
        others = [other for other in chosen if other != term]
        if others and separate(others):
            chosen = others
    return {*chosen, *terms & {0}}
