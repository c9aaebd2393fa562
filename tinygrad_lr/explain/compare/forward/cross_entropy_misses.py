"""A cross-entropy that is nearly right."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node, ancestors
from ....engine.types import Input
from ...edges import constant
from ..repair import Repair
from ..structure import Structure
from .cross_entropy import CrossEntropy
from .near_miss import Certainty, NearMiss, by_place, first_that_mends, negations, small_edits
from .reading import (
    before_moves,
    called,
    is_named_as_cost,
    is_named_as_likelihood,
    is_tracked,
    number_in,
    only_moves,
    sources,
    value_of,
)
from .shapes import lined_up
from .weights import penalties

_BASES = {2: np.log(2), 10: np.log(10)}
_MOST_EDITS = 40  # each costs a pass over the end of the graph


def cross_entropy_misses(graph: Structure) -> Iterator[NearMiss]:
    cost = CrossEntropy(graph.J)
    if not cost.is_weighted_sum:
        return
    if cost.sign == 0:
        yield from _wrong_formula(cost)
        return

    def is_mended(repairs: list[Repair]) -> bool:
        mended = cost.after(repairs)
        return mended.sign > 0 and all(penalty.weight > 0 for penalty in penalties(Structure(mended.J)))

    if cost.sign < 0:
        yield from lost_minus(cost.after_logs, is_mended)
    yield from wrong_base(cost.after_logs)
    yield from _swapped_terms(cost)


def lost_minus(after_logs: list[Node], is_mended: Callable[[list[Repair]], bool]) -> Iterator[NearMiss]:
    J = after_logs[-1]
    if not is_named_as_cost(J) and any(map(is_named_as_likelihood, after_logs)):
        return
    # The minus belongs on the first value that is called a cost, or else on the last that is worked out.
    steps = [node for node in after_logs if not only_moves(node)]
    named = [node for node in steps if is_named_as_cost(node)]
    places = list(negations([*named, *reversed([node for node in steps if node not in set(named)])]))
    if repairs := first_that_mends(places[:_MOST_EDITS], is_mended):
        message = (
            f"The cost has lost its minus. It is the log-likelihood, {J.value.item():.4g}, "
            "which is below 0 and grows as the model gets better."
        )
        yield NearMiss("lost-minus", message, repairs, Certainty.POSSIBLE)


def wrong_base(after_logs: list[Node]) -> Iterator[NearMiss]:
    logs = {node for node in after_logs if node.op is ops.LOG}
    for base, factor in _BASES.items():
        rescaled = [
            node
            for node in after_logs
            if node.op is ops.DIVIDE and node.inputs[0] in logs and np.isclose(number_in(node) or 0, factor)
        ]
        if rescaled:
            repairs = tuple(Repair(node, "np.log({0})", (node.inputs[0].inputs[0],)) for node in rescaled)
            message = f"The cost takes logs to base {base}, but the gradient is that of the natural log."
            yield NearMiss("wrong-base", message, repairs, Certainty.POSSIBLE)


def _swapped_terms(cost: CrossEntropy) -> Iterator[NearMiss]:
    if {log.label for log in cost.logs} != {0, 1}:
        return
    label_of = {log.node: log.label for log in cost.logs}
    is_seen = False
    for node in cost.after_logs:
        if node.op in (ops.MULTIPLY, ops.MATMUL) and any(map(_is_one_minus, node.inputs)):
            if label_of.get(before_moves(sources(node)[0])) != 1:
                return  # (1 - y) * log(1 - A) is there to see
            is_seen = True
    # Where every probability is 0.5, swapped terms look just like a lost minus in the gradient.
    if not is_seen and (cost.J.group or np.allclose(cost.logs[0].A.value, 0.5)):
        return
    repairs = tuple(
        Repair(log.node, "np.log(1 - {0})", (log.node.inputs[0],))
        if log.label
        else Repair(log.node, "np.log({0})", (_other_class(log.node),))
        for log in cost.logs
    )
    A = called(cost.logs[0].A, "A")
    message = f"The two terms are swapped: the labels go with log({A}), and 1 minus them with log(1 - {A})."
    yield NearMiss("swapped-terms", message, repairs, Certainty.POSSIBLE)


def _is_one_minus(source: Input) -> bool:
    while isinstance(source, Node) and (only_moves(source) or source.op is ops.NEGATIVE):
        source = source.inputs[0]
    return isinstance(source, Node) and not source.requires_grad and source.op is ops.SUBTRACT


def _other_class(log: Node) -> Node:
    """The A of log(1 - A), in the shape that it has there."""
    node = log.inputs[0]
    while node.op not in (ops.SUBTRACT, ops.NEGATIVE) or not is_tracked(node.inputs[-1]):
        node = sources(node)[0]
    return node.inputs[-1]


def _wrong_formula(cost: CrossEntropy) -> Iterator[NearMiss]:
    if_zero, if_one = cost.weights
    kinds = {log.label for log in cost.logs}
    A, y = called(cost.logs[0].A, "A"), called(cost.labels_source(), "y")
    standard = f"-({y} * log({A}) + (1 - {y}) * log(1 - {A}))"

    outputs, inside = {log.A for log in cost.logs}, set(cost.after_logs)
    steps = ancestors(cost.J, inputs=lambda node: _within_cost(node, outputs, inside))
    steps = [node for node in reversed(steps) if node not in outputs and not only_moves(node)]
    edits = list(chain(small_edits(steps), negations([node for node in steps if node in inside])))
    edits.sort(key=lambda repairs: not _is_minus_one(repairs[0].node))  # odder than a sign further on
    edits += _added_logs(steps, inside)

    def is_mended(repairs: list[Repair]) -> bool:
        mended = cost.after(repairs)
        labels = mended.labels
        return mended.sign > 0 and labels is not None and bool(np.all(np.abs(labels - 0.5) < 0.5001))

    repairs = first_that_mends(edits[:_MOST_EDITS], is_mended)
    if kinds == {0, 1} and if_zero.sum() * if_one.sum() < 0 and not np.any(if_zero * if_one):
        term = f"log(1 - {A})" if if_zero.sum() > 0 else f"log({A})"
        code = "lost-minus"
        message = f"The term with {term} has the wrong sign. The minus must cover both terms: {standard}."
    elif not repairs and kinds == {1} and len(cost.logs) == 1 and not cost.is_on_softmax:
        code = "cost-formula"
        message = f"The cost has no term for the labels that are 0. The cross-entropy is {standard}."
    elif not cost.is_on_softmax:
        code, message = "cost-formula", f"This is not the cross-entropy, which is {standard}."
    else:
        return
    certainty = Certainty.LIKELY if repairs else Certainty.POSSIBLE
    if repairs := repairs or _written_anew(cost):
        yield NearMiss(code, message, repairs, certainty)


def _is_minus_one(node: Node) -> bool:
    return node.op is ops.SUBTRACT and constant(node, 1) == 1


def _added_logs(steps: list[Node], after_logs: set[Node]) -> Iterator[list[Repair]]:
    """For a term such as y * A, which has lost its log."""
    products = [node for node in steps if node.op is ops.MULTIPLY and node not in after_logs]
    for group in by_place([node for node in products if len(sources(node)) == 1]):
        template = "np.log({0}) * {1}" if is_tracked(group[0].inputs[0]) else "{0} * np.log({1})"
        yield [Repair(node, template, tuple(node.inputs)) for node in group]


def _within_cost(node: Node, outputs: set[Node], after_logs: set[Node]) -> Sequence[Input]:
    is_named_data = not node.requires_grad and node.name
    return () if node in outputs or is_named_data else node.inputs


def _written_anew(cost: CrossEntropy) -> tuple[Repair, ...]:
    """The textbook's sum of logs, in place of the first value that holds all of the learner's."""
    outputs, y = {before_moves(log.A) for log in cost.logs}, cost.labels_source()
    if y is None or len(cost.logs) > 2 or len({output.shape for output in outputs}) > 1:
        return ()
    A = cost.logs[0].A
    if A.value.size == 1 or not np.isin(value_of(y), (0, 1)).all():
        return ()

    # It takes the place of all that leads to one number, up to where a penalty is added.
    inside = set(cost.after_logs)
    alone = [
        node for node in cost.after_logs if all(x in inside for x in sources(node)) and not only_moves(node)
    ]
    total = alone[-1]
    if total.value.size > 1:
        return ()
    labels = lined_up("{1}", value_of(y).shape, A.shape, "{0}")
    logs = f"{labels} * np.log({{0}}) + (1 - {labels}) * np.log(1 - {{0}})"
    averages = Structure(total).averages
    if not averages:
        return (Repair(total, f"-np.sum({logs})", (A, y)),)
    if min(A.shape) == 1 or A.value.ndim == 1 or averages[-1].count == A.value.size:
        return (Repair(total, f"-np.mean({logs})", (A, y)),)
    return (Repair(total, f"-np.sum({logs}) / {averages[-1].count:g}", (A, y)),)
