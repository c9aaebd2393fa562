"""Activations that are nearly right, or are not there at all."""

from collections.abc import Iterator

from ....engine import operations as ops
from ....engine.graph import Node
from ...edges import constant
from ..repair import Repair
from ..structure import Structure
from .cross_entropy import CrossEntropy
from .formulas import formula_without_exp, formulas
from .near_miss import Certainty, NearMiss, keeping_value, with_slope
from .reading import before_moves, called, number_in, signed_terms, sources
from .sigmoid_misses import SIGMOID, sigmoid_misses
from .softmax_misses import class_axis, softmax_misses, with_softmax_slope, written_anew


def activation_misses(graph: Structure) -> Iterator[NearMiss]:
    known = set()
    for formula in formulas(graph):
        known.add(formula.A)
        yield from softmax_misses(formula, graph) if formula.mixes else sigmoid_misses(formula, graph)
    for node in graph.written:
        if node.op is ops.MINIMUM and number_in(node) == 0 and node in graph.sees_data:
            repair = Repair(node, "np.maximum({0}, {1})", tuple(node.inputs))
            message = "This keeps the negative entries and sets the others to 0. ReLU does the opposite."
            # The backward pass takes its mask from the input, or from the output, which is never above 0.
            for as_read in ((keeping_value(repair),), with_slope(node, sources(node)[0], node.value > 0)):
                yield NearMiss("activation-formula", message, (repair,), Certainty.POSSIBLE, as_read)
        elif node.op is ops.DIVIDE and node not in known and constant(node, 0) == 1:
            formula = formula_without_exp(node)
            if len(formula.nodes) > 1 and _is_layer(formula.Z, graph):
                yield from sigmoid_misses(formula, graph)
        elif node.op is ops.MATMUL and len(sources(node)) == 2:
            layers = (before_moves(source) for source in sources(node))
            yield from (miss for Z in layers if _is_layer(Z, graph) for miss in _missing_between_layers(Z))
    yield from _missing_before_the_cost(graph)


def _is_layer(Z: Node, graph: Structure) -> bool:
    """Whether it is W @ X, with or without a bias."""
    terms = [term for _, term in signed_terms(Z)]
    is_linear = all(term.op in (None, ops.MATMUL) for term in terms)
    return is_linear and Z in graph.sees_data and Z.op in (ops.ADD, ops.MATMUL)


def _missing_between_layers(Z: Node) -> Iterator[NearMiss]:
    A = Z.value
    guesses = {
        "ReLU": ("np.maximum(0, {0})", A > 0),
        "the sigmoid": (SIGMOID, A * (1 - A)),
        "tanh": ("np.tanh({0})", 1 - A**2),
    }
    for name, (template, slope) in guesses.items():
        message = (
            f"{called(Z, 'This layer')} goes into the next layer with no activation, "
            f"though the backward pass has the derivative of {name}."
        )
        repairs = (Repair(Z, template, (Z,)),)
        yield NearMiss("missing-activation", message, repairs, Certainty.POSSIBLE, with_slope(Z, Z, slope))


def _missing_before_the_cost(graph: Structure) -> Iterator[NearMiss]:
    """The cross-entropy takes the log of something that is no probability."""
    cost = CrossEntropy(graph.J)
    has_both_terms = {log.label for log in cost.logs} == {0, 1}
    for A in dict.fromkeys(before_moves(log.A) for log in cost.logs):
        if _is_layer(A, graph):
            says = (
                f"The cross-entropy takes {called(A, 'this')} for a probability, but it has been through no"
            )
            if has_both_terms:
                repairs, as_read = (Repair(A, SIGMOID, (A,)),), with_slope(A, A, A.value * (1 - A.value))
                yield NearMiss("missing-activation", f"{says} sigmoid.", repairs, Certainty.LIKELY, as_read)
            elif (axis := class_axis(A, graph)) is not None:
                repairs, as_read = (written_anew(A, A, axis),), with_softmax_slope(A, A, axis)
                yield NearMiss("missing-activation", f"{says} softmax.", repairs, Certainty.LIKELY, as_read)
