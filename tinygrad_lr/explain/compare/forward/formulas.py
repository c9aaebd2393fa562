"""Finding the formulas for a sigmoid or a softmax, and running them on test values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node
from ....engine.types import Array
from ...edges import constant, data_inputs
from ..repair import Repair, rebuilt
from ..structure import Structure
from .reading import before_moves, first_copies, number_in, only_moves, sources

_LONGEST_FORMULA = 2_000  # nodes; Python's own sum makes two for each row that it adds
_SCALING = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.DIVIDE)


@dataclass
class Formula:
    """A = f(Z), with the nodes that f is made of."""

    inputs: list[Node]  # Z, as often as it was computed
    nodes: list[Node]  # those of f, oldest first

    @property
    def Z(self) -> Node:
        return self.inputs[0]

    @property
    def A(self) -> Node:
        return self.nodes[-1]

    @property
    def mixes(self) -> bool:
        """Whether an entry of A depends on other entries of Z, as in softmax."""
        return any(node.op in (ops.SUM, ops.INDEX) for node in self.nodes)

    @cached_property
    def probe(self) -> Array:
        return np.random.default_rng(0).uniform(0.3, 1.7, self.Z.shape)

    def at(self, values: Array, repairs: Sequence[Repair] = ()) -> Array:
        replaced = dict.fromkeys(self.inputs, Node(values, requires_grad=True))
        return rebuilt(self.nodes, repairs, replaced)[self.A].value

    def equals(self, function: Callable[[Array], Array], repairs: Sequence[Repair] = ()) -> bool:
        found, wanted = self.at(self.probe, repairs), function(self.probe)
        views = (view for view in (wanted, wanted.T) if view.squeeze().shape == found.squeeze().shape)
        return any(np.allclose(found.squeeze(), view.squeeze(), rtol=1e-4, atol=0) for view in views)


def formulas(graph: Structure) -> Iterator[Formula]:
    """Each formula that divides by an exponential, or adds 1 to one and takes no log of it."""
    first = first_copies(graph.written)
    for node in graph.written:
        if (_divides(node) or _lacks_a_division(node, graph)) and (formula := _formula_of(node, first)):
            yield formula


def _divides(node: Node) -> bool:
    if node.op is ops.POWER:
        return constant(node, 1) == -1
    return node.op is ops.DIVIDE and node.inputs[1] in sources(node)


def _lacks_a_division(node: Node, graph: Structure) -> bool:
    """Whether it is the 1 + exp(-z) that Python makes of 1 / 1 + exp(-z)."""
    if node.op is not ops.ADD or number_in(node) != 1 or not is_exponential(sources(node)[0]):
        return False
    users = [edge.user for edge in graph.uses[node]]
    takes_only_logs = all(user.op is ops.LOG or only_moves(user) for user in users)
    return not takes_only_logs and not any(map(_divides, [*users, *sources(node)]))


def is_exponential(node: Node) -> bool:
    return node.op is ops.EXP or (node.op is ops.POWER and 2.7 < (constant(node, 0) or 0) < 2.72)


def _formula_of(A: Node, first: Mapping[Node, Node]) -> Formula | None:
    exponential = next(filter(is_exponential, nearby(A, lambda node: False)), None)
    if exponential is None:
        return None
    Z = first[_input_of(exponential)]
    nodes = sorted(nearby(A, lambda node: first[node] is Z), key=lambda node: node.order)
    inputs = [node for node in nodes if first[node] is Z]
    nodes = [node for node in nodes if first[node] is not Z]
    return Formula(inputs, nodes) if inputs and all(map(_may_be_in_formula, nodes)) else None


def nearby(A: Node, stops_at: Callable[[Node], bool]) -> Iterator[Node]:
    """The nodes behind A, nearest first, as far as they could be part of one formula."""
    found, seen = [A], {A}
    for node in found:
        yield node
        if _may_be_in_formula(node) and not stops_at(node) and len(found) < _LONGEST_FORMULA:
            found += [source for source in dict.fromkeys(sources(node)) if source not in seen]
            seen.update(sources(node))


def _may_be_in_formula(node: Node) -> bool:
    if node.op is None or node.op is ops.LOG:
        return False
    if node.op.elementwise:
        return not any(data_inputs(node))
    return only_moves(node) or node.op in (ops.SUM, ops.MAX)


def _input_of(exponential: Node) -> Node:
    """The z of exp(-z), of exp(1 + z) and of exp(z - z.max())."""
    node = sources(exponential)[0]
    while True:
        unshifted = [source for source in sources(node) if before_moves(source).op is not ops.MAX]
        is_shifted = node.op in (ops.ADD, ops.SUBTRACT) and len(unshifted) == 1 < len(sources(node))
        is_scaled = node.op is ops.NEGATIVE or (node.op in _SCALING and number_in(node) is not None)
        if not (is_shifted or (is_scaled and not node.name and node.line == exponential.line)):
            return node
        node = unshifted[0] if is_shifted else sources(node)[0]


def with_what_follows(formula: Formula, graph: Structure) -> Iterator[Formula]:
    """The formula, and then with each further step on its line, as in 2 / (1 + exp(-2 * z)) - 1."""
    while True:
        yield formula
        uses = graph.uses[formula.A]
        if formula.A.name or len(uses) != 1:
            return
        user = uses[0].user
        if user.op not in _SCALING or number_in(user) is None or user.line != formula.A.line:
            return
        formula = Formula(formula.inputs, [*formula.nodes, user])


def formula_without_exp(A: Node) -> Formula:
    """The steps that lead to A from one value, as in 1 / (1 - z)."""
    nodes: list[Node] = []
    while _may_be_in_formula(A) and len(sources(A)) == 1 and not only_moves(A):
        nodes.insert(0, A)
        A = sources(A)[0]
    return Formula([A], nodes)
