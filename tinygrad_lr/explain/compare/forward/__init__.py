"""The forward stage: the standard pieces of a model, known by their values, and their near misses."""

from collections.abc import Iterable
from dataclasses import replace

from ....engine.graph import Node
from ..structure import Structure
from .activations import activation_misses
from .biases import bias_misses, missing_biases
from .cross_entropy_misses import cross_entropy_misses
from .near_miss import NearMiss
from .on_scores import misses_on_scores
from .other_costs import hinge_misses, penalty_misses, squared_error_misses
from .shapes import shape_misses

_MODEL = (bias_misses, activation_misses)
_COST = (cross_entropy_misses, misses_on_scores, squared_error_misses, hinge_misses, penalty_misses)


def near_misses(graph: Structure, parameters: Iterable[Node] = ()) -> list[NearMiss]:
    """In the order of the program. A line that runs many times, as in a loop over the rows, gives one."""
    in_cost = list(shape_misses(graph)) or [miss for find in _COST for miss in find(graph)]
    in_model = [*missing_biases(graph, parameters), *(miss for find in _MODEL for miss in find(graph))]
    merged: dict[object, NearMiss] = {}
    for miss in in_model + in_cost:
        first = miss.repairs[0]
        key = (
            miss.code,
            first.node.line,
            first.node.op,
            *(each.template for each in (first, *miss.as_read[:1])),
        )
        if known := merged.get(key):
            miss = replace(known, repairs=known.repairs + miss.repairs, as_read=known.as_read + miss.as_read)
        merged[key] = miss
    return list(merged.values())
