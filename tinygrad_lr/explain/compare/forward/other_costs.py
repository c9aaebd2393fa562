"""Near misses of the squared error, the hinge loss and a penalty."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node, ancestors
from ..repair import Repair, rebuilt
from ..structure import Structure
from .cross_entropy import CrossEntropy
from .near_miss import Certainty, NearMiss, first_that_mends, keeping_value, negations, small_edits
from .reading import (
    before_moves,
    called,
    is_named_as_labels,
    is_square,
    is_tracked,
    number_in,
    only_moves,
    signed_terms,
    sources,
    value_of,
)
from .weights import penalties, weights_of


def hinges(graph: Structure) -> list[Node]:
    """Each max(0, ...) that goes straight into the cost."""
    maxima = (node for node in graph.written if node.op is ops.MAXIMUM and number_in(node) == 0)
    return [
        node
        for node in maxima
        if before_moves(sources(node)[0]).op in (ops.ADD, ops.SUBTRACT)
        and number_in(before_moves(sources(node)[0])) is not None
    ]


def squared_error_misses(graph: Structure) -> Iterator[NearMiss]:
    squares = [node for node in graph.written if is_square(node) and node in graph.sees_data]
    for square in squares:
        error = before_moves(sources(square)[0])
        total = sources(error)[0] if error.op is ops.DIVIDE else error  # a mean is a sum and a division
        if error.op is ops.ADD and len(sources(error)) == 1:
            prediction, labels = sorted(error.inputs, key=is_tracked, reverse=True)
            is_labels = is_named_as_labels(labels)
            is_array = not isinstance(labels, Node) and value_of(labels).size == error.value.size > 1
            if (is_labels or is_array) and next(signed_terms(prediction))[0] > 0:
                y = called(labels, "the labels")
                message = f"The error adds {y} to the prediction. It must be their difference."
                certainty = Certainty.IN_TRAINING if is_labels else Certainty.POSSIBLE
                repair = Repair(error, "{0} - {1}", tuple(error.inputs))
                yield NearMiss("cost-formula", message, (repair,), certainty, (keeping_value(repair),))
        elif total.op is ops.SUM and before_moves(total.inputs[0]).op is ops.SUBTRACT:
            message = "This squares the sum of the errors, in which they cancel. Square each error, then add."
            repair = Repair(
                square, f"np.{'sum' if total is error else 'mean'}({{0}} ** 2)", (total.inputs[0],)
            )
            yield NearMiss("cost-formula", message, (repair,), Certainty.POSSIBLE)
    is_only_term = len(squares) == 1 and not any(node.op is ops.LOG for node in graph.written)
    if is_only_term and (weights_of(graph.J, squares)[squares[0]] < 0).all() and not penalties(graph):
        last = before_moves(graph.J)
        repair = (
            Repair(last, "{0}", last.inputs) if last.op is ops.NEGATIVE else Repair(last, "-{0}", (last,))
        )
        message = (
            "The squared error has a minus in front, so it is below 0 and grows as the model gets better."
        )
        yield NearMiss("cost-formula", message, (repair,), Certainty.POSSIBLE)


def hinge_misses(graph: Structure) -> Iterator[NearMiss]:
    for hinge in hinges(graph):
        gap = before_moves(sources(hinge)[0])
        margin = sources(gap)[0]
        if abs(number_in(gap) or 0) == 1 and margin.op is ops.MULTIPLY and next(signed_terms(gap))[0] > 0:
            message = "The hinge loss is max(0, 1 - margin). This one grows with the margin."
            yield NearMiss("cost-formula", message, (Repair(gap, "1 - {0}", (margin,)),), Certainty.POSSIBLE)


def penalty_misses(graph: Structure) -> Iterator[NearMiss]:
    subtracted = [penalty for penalty in penalties(graph) if penalty.weight < 0]
    sign = _sign_of_data_term(graph) if subtracted else 0
    if sign > 0:
        nodes = ancestors(graph.J)
        later = set().union(*(graph.after(penalty.node) for penalty in subtracted))
        steps = [node for node in reversed(graph.written) if node in later and not only_moves(node)]

        def is_mended(repairs: list[Repair]) -> bool:
            mended = Structure(rebuilt(nodes, repairs)[graph.J])
            return all(penalty.weight > 0 for penalty in penalties(mended)) and _sign_of_data_term(mended) > 0

        if repairs := first_that_mends(chain(small_edits(steps), negations(steps)), is_mended):
            W = called(subtracted[0].parameter, "the weights")
            message = f"The penalty on {W} is subtracted from the cost, so large weights are rewarded."
            yield NearMiss("subtracted-penalty", message, repairs, Certainty.LIKELY)
    yield from _unsquared_penalties(graph)


def _sign_of_data_term(graph: Structure) -> int:
    """1 if it is a cost, -1 if it is to be climbed, and 0 if it is none that we know."""
    cross_entropy = CrossEntropy(graph.J)
    if cross_entropy.logs:
        return cross_entropy.sign if cross_entropy.is_weighted_sum else 0
    squares = [node for node in graph.written if is_square(node) and node in graph.sees_data]
    terms = [*squares, *hinges(graph)]
    return int(np.sign(sum(weight.sum() for weight in weights_of(graph.J, terms).values())))


def _unsquared_penalties(graph: Structure) -> Iterator[NearMiss]:
    """The sum of the weights themselves, or the square of that sum, in place of the sum of their squares."""
    for node in graph.written:
        is_total = node.op is ops.SUM and node.value.size == 1 and node.operands[0].size > 1
        if not is_total or before_moves(node.inputs[0]).op is not None or graph.J not in graph.sees_data:
            continue
        W = called(before_moves(node.inputs[0]), "the weights")
        square = next((edge.user for edge in graph.uses[node] if is_square(edge.user)), None)
        how = f"squares the sum of {W}" if square else f"adds up {W} without squaring"
        message = f"The penalty {how}. The gradient is that of the sum of the squares."
        repair = Repair(square or node, "np.sum({0} ** 2)", (node.inputs[0],))
        yield NearMiss("cost-formula", message, (repair,), Certainty.POSSIBLE)
