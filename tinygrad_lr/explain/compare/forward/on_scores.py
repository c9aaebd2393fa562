"""A cross-entropy that is written on the scores, as log(1 + exp(Z)) - y * Z, and is nearly right."""

from collections.abc import Iterator

import numpy as np

from ....engine import operations as ops
from ....engine.graph import ancestors
from ..activations import Activation
from ..repair import Repair, rebuilt
from ..structure import Structure
from .cross_entropy_misses import lost_minus, wrong_base
from .near_miss import Certainty, NearMiss, first_that_mends, small_edits
from .weights import weights_of


def sign_on_scores(graph: Structure) -> int:
    """1 for that cost, -1 for its negative, and 0 for anything else."""
    softplus = _softplus_in(graph)
    if softplus is None:
        return 0
    weight = weights_of(graph.J, [softplus.A])[softplus.A]
    if not (np.all(weight > 0) or np.all(weight < 0)):
        return 0
    # What else the gradient has, besides the slope of the log, must be minus the labels.
    slope = weights_of(graph.J, [softplus.Z])[softplus.Z] / weight
    labels = np.abs(softplus.slope) - slope * np.sign(softplus.slope)
    return int(np.sign(weight.flat[0])) if np.all(np.abs(labels - 0.5) < 0.5001) else 0


def _softplus_in(graph: Structure) -> Activation | None:
    logs = [f for f in graph.activations if f.is_softplus]
    found = [f for f in logs if f.Z in graph.sees_data and not graph.feeds_a_rule(f.A)]  # not a layer
    return found[0] if len(found) == 1 else None


def misses_on_scores(graph: Structure) -> Iterator[NearMiss]:
    softplus = _softplus_in(graph)
    if softplus is None:
        return
    nodes, after = ancestors(graph.J), graph.between(softplus.A, ())

    def is_mended(repairs: list[Repair]) -> bool:
        return sign_on_scores(Structure(rebuilt(nodes, repairs)[graph.J])) > 0

    sign = sign_on_scores(graph)
    yield from wrong_base(after)
    if sign < 0:
        yield from lost_minus(after, is_mended)
    elif sign == 0:
        steps = [node for node in graph.between(softplus.Z, ())[1:] if node.op is not ops.LOG]
        message = "A sign is wrong. On the scores z, the cross-entropy is log(1 + exp(z)) - y * z."
        for edit in small_edits(steps):  # either of two signs may be the one, and the gradient tells which
            if repairs := first_that_mends([edit], is_mended):
                yield NearMiss("cost-formula", message, repairs, Certainty.POSSIBLE)
