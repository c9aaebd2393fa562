"""Activations that are nearly right. Each is run on test values, so its spelling does not matter."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node, ancestors
from ....engine.types import Array
from ...edges import constant, data_inputs, op_of
from ..activations import sigmoid
from ..repair import Repair, rebuilt
from ..structure import Structure
from .near_miss import Certainty, NearMiss, first_that_mends, keeping_value, small_edits
from .reading import before_moves, called, first_copies, number_in, only_moves, signed_terms, sources

SIGMOID = "1 / (1 + np.exp(-{0}))"
_LONGEST_FORMULA = 2_000  # nodes; Python's own sum makes two for each row that it adds
_SCALING = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.DIVIDE)


def softmax(z: Array, axis: int) -> Array:
    return np.exp(z) / np.exp(z).sum(axis, keepdims=True)


# What else is written with exp and a division, and is no mistake.
_OTHER_FUNCTIONS: list[Callable[[Array], Array]] = [
    np.tanh,
    lambda z: np.tanh(z / 2),
    lambda z: z * sigmoid(z),  # SiLU
    lambda z: sigmoid(z) * sigmoid(-z),
]


@dataclass
class Formula:
    """A = f(Z), where f is written with an exponential."""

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
    if node.op is not ops.ADD or number_in(node) != 1 or not _is_exponential(sources(node)[0]):
        return False
    users = [edge.user for edge in graph.uses[node]]
    takes_only_logs = all(user.op is ops.LOG or only_moves(user) for user in users) and not node.name
    return not takes_only_logs and not any(map(_divides, [*users, *sources(node)]))


def _is_exponential(node: Node) -> bool:
    return node.op is ops.EXP or (node.op is ops.POWER and 2.7 < (constant(node, 0) or 0) < 2.72)


def _formula_of(A: Node, first: Mapping[Node, Node]) -> Formula | None:
    exponential = next(filter(_is_exponential, _nearby(A, lambda node: False)), None)
    if exponential is None:
        return None
    Z = first[_input_of(exponential)]
    nodes = sorted(_nearby(A, lambda node: first[node] is Z), key=lambda node: node.order)
    inputs = [node for node in nodes if first[node] is Z]
    nodes = [node for node in nodes if first[node] is not Z]
    return Formula(inputs, nodes) if inputs and all(map(_may_be_in_formula, nodes)) else None


def _nearby(A: Node, stops_at: Callable[[Node], bool]) -> Iterator[Node]:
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
        is_shifted = node.op is ops.SUBTRACT and getattr(before_moves(node.inputs[1]), "op", None) is ops.MAX
        is_scaled = node.op is ops.NEGATIVE or (node.op in _SCALING and number_in(node) is not None)
        if not (is_shifted or (is_scaled and not node.name and node.line == exponential.line)):
            return node
        node = sources(node)[0]


def activation_misses(graph: Structure) -> Iterator[NearMiss]:
    for formula in formulas(graph):
        yield from _softmax_misses(formula, graph) if formula.mixes else _sigmoid_misses(formula, graph)
    for node in graph.written:
        if node.op is ops.MINIMUM and number_in(node) == 0 and node in graph.sees_data:
            repair = Repair(node, "np.maximum({0}, {1})", tuple(node.inputs))
            message = "This keeps the negative entries and sets the others to 0. ReLU does the opposite."
            yield NearMiss(
                "activation-formula", message, (repair,), Certainty.POSSIBLE, (keeping_value(repair),)
            )


def _sigmoid_misses(formula: Formula, graph: Structure) -> Iterator[NearMiss]:
    A, Z = formula.A, formula.Z
    sign = next(signed_terms(Z))[0]  # -1 for the Z = -X @ w of 1 / (1 + exp(-X @ w))

    def meant(z: Array) -> Array:
        return sigmoid(sign * z)

    for longer in _with_what_follows(formula, graph):
        if longer.equals(meant) or any(map(longer.equals, _OTHER_FUNCTIONS)):
            return

    edits = list(small_edits(formula.nodes))
    edits.sort(key=lambda repairs: repairs[0].node.op is not ops.NEGATIVE)  # do not write --z
    if sum(map(_is_exponential, formula.nodes)) > 2:
        if repairs := first_that_mends(edits, lambda repairs: formula.equals(np.tanh, repairs)):
            as_read = _with_slope(formula, 1 - A.value**2)
            yield NearMiss("activation-formula", "This is not tanh.", repairs, Certainty.LIKELY, as_read)
        return

    whole = Repair(A, SIGMOID if sign > 0 else "1 / (1 + np.exp({0}))", (Z,))
    repairs = first_that_mends(edits, lambda repairs: formula.equals(meant, repairs)) or (whole,)
    as_read = _with_slope(formula, sign * A.value * (1 - A.value))
    z = called(Z, "z") if sign > 0 else "z"
    if formula.equals(lambda z: meant(-z)):
        if sign < 0 and formula.equals(sigmoid):  # the sigmoid is right, and is given -z
            repairs = _without_minus(Z) or repairs
        message = f"This sigmoid is mirrored: it falls from 1 to 0 as {z} grows, where it should rise."
        yield NearMiss("mirrored-sigmoid", message, repairs, Certainty.POSSIBLE, as_read)
        return
    low, middle, high = (formula.at(np.full(Z.shape, z)).flat[0] for z in (-6.0, 0.0, 6.0))
    is_a_curve_too = 0 <= min(low, high) < middle < max(low, high) <= 1  # such as sigmoid(2 * z)
    message = f"This is not the sigmoid: at {z} = 0 it gives {middle:.3g}, where the sigmoid gives 0.5."
    if np.isclose(middle, 0.5):
        message = f"This is not the sigmoid: at {z} = 6 it gives {high:.3g}, where the sigmoid gives 0.998."
    if not (is_a_curve_too and np.isclose(middle, 0.5)):
        certainty = Certainty.POSSIBLE if is_a_curve_too else Certainty.LIKELY
        yield NearMiss("sigmoid-formula", message, repairs, certainty, as_read)


def _with_what_follows(formula: Formula, graph: Structure) -> Iterator[Formula]:
    """The formula, and then with each further step on its line, as in 2 / (1 + exp(-2 * z)) - 1."""
    while True:
        yield formula
        uses = graph.uses[formula.A]
        if formula.A.name or len(uses) != 1:
            return
        user = uses[0].user
        takes_log = any(edge.user.op is ops.LOG for edge in graph.uses[user])
        if user.op not in _SCALING or number_in(user) is None or user.line != formula.A.line:
            return
        if takes_log and not user.name and formula.A.group:
            return
        formula = Formula(formula.inputs, [*formula.nodes, user])


def _without_minus(Z: Node) -> tuple[Repair, ...]:
    near = ancestors(Z, inputs=lambda node: sources(node) if node.op is not ops.MATMUL else ())[-8:]

    def is_mended(repairs: list[Repair]) -> bool:
        return all(sign > 0 for sign, _ in signed_terms(rebuilt(near, repairs)[Z]))

    return first_that_mends(small_edits(near), is_mended)


def _with_slope(formula: Formula, slope: Array) -> tuple[Repair, ...]:
    """A straight line through the value that A has now."""
    A, Z = formula.A, formula.Z
    if A.shape != Z.shape:
        return ()
    return (Repair(A, "{0} + {1} * ({2} - {3})", (A.value, slope, Z, Z.value)),)


def _softmax_misses(formula: Formula, graph: Structure) -> Iterator[NearMiss]:
    A, Z = formula.A, formula.Z
    axis = _class_axis(Z, graph)
    if axis is None or A.op is not ops.DIVIDE or A.value.size != Z.value.size or Z.shape[axis] == 1:
        return

    def is_softmax(repairs: Sequence[Repair] = ()) -> bool:
        return formula.equals(lambda z: softmax(z, axis), repairs)

    sums = formula.at(formula.probe)
    has_temperature = sums.shape == Z.shape and np.allclose(sums.sum(axis), 1, atol=1e-4)
    shifts = [node for node in formula.nodes if node.op is ops.MAX]
    if is_softmax() or (has_temperature and not shifts):
        return

    along = f"axis={axis}, keepdims=True"
    top = A.inputs[0] if A.inputs[0] in sources(A) else Z
    total = [Repair(A.inputs[1], f"np.sum({{0}}, {along})", (top,))]
    largest = [Repair(node, f"np.max({{0}}, {along})", (node.inputs[0],)) for node in shifts]
    repairs = first_that_mends([total, largest, total + largest], is_softmax)
    if not repairs and has_temperature:
        return
    straight = f"{{0}} + {{0}} * ({{1}} - {{2}} - np.sum({{0}} * ({{1}} - {{2}}), {along}))"
    as_read = (Repair(A, straight, (A.value, Z, Z.value)),) if A.shape == Z.shape else ()
    classes = f"The {Z.shape[axis]} classes are along axis {axis} of {called(Z, 'the scores')}"
    where = f"{classes}, whose shape is {Z.shape}."
    if repairs == tuple(largest):
        message = f"The largest score is not taken over the classes of each example. {where}"
    else:
        message = f"This softmax does not make the probabilities of each example add up to 1. {where}"
    is_about_axes = repairs and any(map(_is_exponential, _nearby(A.inputs[1], lambda node: node is Z)))
    whole = Repair(A, f"np.exp({{0}}) / np.sum(np.exp({{0}}), {along})", (Z,))
    code = "softmax-axis" if is_about_axes else "activation-formula"
    yield NearMiss(code, message, repairs or (whole,), Certainty.LIKELY, as_read)


def _class_axis(Z: Node, graph: Structure) -> int | None:
    """The axis of the scores that comes from the weights. The other one counts the examples."""
    if Z.value.ndim != 2:
        return None
    turned = False
    while Z.op is not ops.MATMUL:
        inputs = [source for source in sources(Z) if source in graph.sees_data and source.value.ndim == 2]
        if not inputs or not (op_of(Z).elementwise or Z.op in (ops.TRANSPOSE, ops.COPY)):
            return None
        turned ^= Z.op is ops.TRANSPOSE
        Z = inputs[0]
    weights = [
        side for side in (0, 1) if Z.inputs[side] in sources(Z) and Z.inputs[side] not in graph.sees_data
    ]
    return weights[0] ^ turned if len(weights) == 1 else None
