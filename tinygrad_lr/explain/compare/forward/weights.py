"""The weight that the cost gives to one of its terms, and the penalties among those terms."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ....engine import operations as ops
from ....engine.core.sweep import Sweep
from ....engine.graph import Node
from ....engine.types import Array
from ..structure import Structure
from .reading import before_moves, is_square, sources


class _AsFarAs(Sweep):
    def __init__(self, ends: Collection[Node]) -> None:
        self.ends = set(ends)

    def follows(self, node: Node, position: int, source: Node) -> bool:
        return node not in self.ends and super().follows(node, position, source)


def weights_of(J: Node, terms: Collection[Node]) -> dict[Node, Array]:
    """The cost's gradient with respect to each term, which is its weight if the cost is a sum of them."""
    gradients = _AsFarAs(terms).run({J: np.ones(J.shape)})
    return {term: np.asarray(gradients.get(term, np.zeros(term.shape))) for term in terms}


class Penalty(NamedTuple):
    node: Node  # the squares or the absolute values
    parameter: Node
    weight: float


def penalty_terms(graph: Structure) -> list[Node]:
    """The squares and absolute values of parameters, in a cost that also has a term for the data."""
    return [
        node
        for node in graph.written
        if graph.J in graph.sees_data
        and (is_square(node) or node.op is ops.ABSOLUTE)
        and _unchanged(sources(node)[0]).op is None
    ]


def _unchanged(weights: Node) -> Node:
    """The parameter that these are, with or without the bias: theta[1:], or a copy with its first entry 0."""
    weights = before_moves(weights)
    while weights.op in (ops.ASSIGN, ops.MULTIPLY) and len(sources(weights)) == 1:
        weights = before_moves(sources(weights)[0])
    return weights


def penalties(graph: Structure) -> list[Penalty]:
    """The L1 and L2 terms that count, which one with a strength of 0 does not."""
    terms = [node for node in penalty_terms(graph) if _is_added_to_the_cost(node, graph)]
    weights = weights_of(graph.J, terms) if terms else {}
    found = (Penalty(node, _unchanged(sources(node)[0]), float(weights[node].mean())) for node in terms)
    return [penalty for penalty in found if penalty.weight]


def _is_added_to_the_cost(node: Node, graph: Structure) -> bool:
    """False for the norm that a layer divides its weights by."""
    while node not in graph.sees_data and graph.uses[node]:
        node = graph.uses[node][0].user
    return node.op in (ops.ADD, ops.SUBTRACT) and not graph.feeds_a_rule(node)
