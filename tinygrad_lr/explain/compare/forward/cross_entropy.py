"""A cross-entropy that is nearly right.

However it is spelled, the cost is a weighted sum of logs, and the weight of each log is the cost's gradient
with respect to it. In the standard one, log(A) has the weight -y / m, and log(1 - A) has -(1 - y) / m.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node, ancestors
from ....engine.types import Array, Input
from ...edges import constant, tracked_inputs
from ..repair import Repair, rebuilt
from ..structure import Structure
from .near_miss import Certainty, NearMiss, first_that_mends, negations, small_edits
from .reading import (
    before_moves,
    called,
    first_copies,
    is_named_as_cost,
    is_named_as_likelihood,
    is_tracked,
    number_in,
    only_moves,
    sources,
    value_of,
)
from .weights import penalties, weights_of

LOGS = (ops.LOG, ops.LOG1P)
_BASES = {2: np.log(2), 10: np.log(10)}
_MOST_EDITS = 40  # each costs a pass over the end of the graph


class Log(NamedTuple):
    """log(offset + slope * A), which is log(A) or log(1 - A) if all is well."""

    node: Node
    A: Node
    offset: float
    slope: float

    @property
    def label(self) -> int | None:
        """The class whose probability it takes."""
        return {(0, 1): 1, (1, -1): 0}.get((round(self.offset, 3), round(self.slope, 3)))


def _log_of_probability(node: Node) -> Log | None:
    offset, slope, A = float(node.op is ops.LOG1P), 1.0, node.inputs[0]
    while A.op:
        number, side = number_in(A), next(tracked_inputs(A))[0]
        if A.op is ops.NEGATIVE:
            slope = -slope
        elif A.op in (ops.ADD, ops.SUBTRACT) and number is not None:
            subtracts = A.op is ops.SUBTRACT
            offset += slope * (-number if subtracts and side == 0 else number)
            slope = -slope if subtracts and side == 1 else slope
        else:
            is_clip = A.op in (ops.MAXIMUM, ops.MINIMUM) and number is not None
            if not (is_clip or (only_moves(A) and not A.op.selects)):
                break
        A = A.inputs[side]
    # log(1 + exp(z)) and log(sum(exp(z))) belong to a cost that is written on the scores.
    made_by = before_moves(A).op
    return (
        None
        if made_by in (None, ops.EXP, ops.SUM, ops.POWER) and not _is_reciprocal(A)
        else Log(node, A, offset, slope)
    )


def _is_reciprocal(A: Node) -> bool:
    source = before_moves(A)
    return source.op is ops.POWER and constant(source, 1) == -1


class CrossEntropy:
    """The logs of probabilities in a cost, and their weights."""

    def __init__(self, J: Node) -> None:
        self.J, self.nodes = J, ancestors(J)
        self.tracked = [node for node in self.nodes if node.requires_grad]
        logs = (_log_of_probability(node) for node in self.tracked if node.op in LOGS)
        self.logs = [log for log in logs if log]

    @cached_property
    def after_logs(self) -> list[Node]:
        """The logs, and all that is computed from them."""
        found = dict.fromkeys(log.node for log in self.logs)
        for node in self.tracked:
            if any(source in found for source in sources(node)):
                found[node] = None
        return [node for node in self.tracked if node in found]

    @cached_property
    def is_weighted_sum(self) -> bool:
        """False for a focal loss or an entropy, where a log is multiplied by another tracked value."""
        products = (node for node in self.after_logs if node.op in (ops.MULTIPLY, ops.MATMUL))
        return bool(self.logs) and all(len(sources(node)) == 1 for node in products)

    @cached_property
    def weights(self) -> tuple[Array, Array]:
        """Those of log(1 - A) and of log(A), for each probability in turn."""
        weight_of, first = weights_of(self.J, [log.node for log in self.logs]), first_copies(self.tracked)
        found: dict[Node, Array] = {}
        for log in self.logs:
            shape, weight = log.A.shape, weight_of[log.node]
            both = found.setdefault(first[log.A], np.zeros((2, log.A.value.size)))
            if log.label is not None and weight.size == log.A.value.size:
                both[log.label] += np.ravel(weight.T if weight.shape == shape[::-1] != shape else weight)
        if_zero, if_one = np.concatenate(list(found.values()), axis=1)
        return if_zero, if_one

    @cached_property
    def is_on_softmax(self) -> bool:
        outputs = {before_moves(log.A) for log in self.logs}
        return any(is_normalised(output) for output in outputs)

    @cached_property
    def labels(self) -> Array | None:
        """The y of y * log(A) + (1 - y) * log(1 - A), if the cost is a multiple of that."""
        if_zero, if_one = self.weights
        total = if_zero + if_one
        is_even = total.any() and np.allclose(total, total[0], rtol=1e-4, atol=0)
        return if_one / total if is_even and {log.label for log in self.logs} <= {0, 1} else None

    @cached_property
    def sign(self) -> int:
        """1 for a cross-entropy, -1 for a log-likelihood, and 0 for anything else."""
        if any(log.label is None for log in self.logs):
            return 0
        if_zero, if_one = self.weights
        total = if_zero + if_one
        has_both = {log.label for log in self.logs} == {0, 1}
        if self.labels is not None and (has_both or len(self.logs) != 2 or self.is_on_softmax):
            return -int(np.sign(total[0]))
        # Classes may have weights of their own, and under softmax only the true class has a log.
        is_one_or_other = not np.any(if_zero * if_one) and (has_both or self.is_on_softmax)
        if is_one_or_other and (total.all() or self.is_on_softmax):
            return 1 if (total <= 0).all() else -1 if (total >= 0).all() else 0
        return 0

    def after(self, repairs: Sequence[Repair]) -> "CrossEntropy":
        return CrossEntropy(rebuilt(self.nodes, repairs)[self.J])

    def labels_source(self) -> Input:
        """The learner's y: the data that the first log is multiplied by, or what that is 1 minus."""
        for node in self.after_logs:
            if node.op in (ops.MULTIPLY, ops.MATMUL):
                data = next(source for source in node.inputs if not is_tracked(source))
                if value_of(data).size == self.logs[0].A.value.size:
                    return _without_arithmetic(data)
        return None


def is_normalised(A: Node) -> bool:
    """Whether it is divided by a sum of values like itself, as softmax is and the sigmoid is not."""
    if A.op is not ops.DIVIDE:
        return (
            A.op is not ops.ADD and A.value.ndim == 2 and any(np.allclose(A.value.sum(k), 1) for k in (0, 1))
        )
    below = A.inputs[1]
    while is_tracked(below) and (only_moves(below) or number_in(below) is not None):
        below = sources(below)[0]
    return is_tracked(below) and below.op in (ops.SUM, ops.ADD) and len(sources(A)) == 2


def _without_arithmetic(data: Input) -> Input:
    """The y of -y.T and of 1 - y."""
    while isinstance(data, Node) and not data.name and data.op:
        arrays = [x for x in data.inputs[: len(data.op.rules)] if value_of(x).size == data.value.size]
        if not arrays or not (
            only_moves(data) or data.op in (ops.NEGATIVE, ops.SUBTRACT, ops.ADD, ops.MULTIPLY)
        ):
            break
        data = arrays[-1]
    return data


def cross_entropy_misses(graph: Structure) -> Iterator[NearMiss]:
    cost = CrossEntropy(graph.J)
    if not cost.is_weighted_sum:
        return
    if cost.sign == 0:
        yield from _wrong_formula(cost)
        return
    if cost.sign < 0:
        yield from _lost_minus(cost)
    yield from _wrong_base(cost)
    yield from _swapped_terms(cost)


def _lost_minus(cost: CrossEntropy) -> Iterator[NearMiss]:
    def is_mended(repairs: list[Repair]) -> bool:
        mended = cost.after(repairs)
        return mended.sign > 0 and all(penalty.weight > 0 for penalty in penalties(Structure(mended.J)))

    if not is_named_as_cost(cost.J) and any(map(is_named_as_likelihood, cost.after_logs)):
        return
    # The minus belongs on the first value that is called a cost, or else on the last that is worked out.
    steps = [node for node in cost.after_logs if not only_moves(node)]
    named = [node for node in steps if is_named_as_cost(node)]
    places = list(negations([*named, *reversed([node for node in steps if node not in set(named)])]))
    if repairs := first_that_mends(places[:_MOST_EDITS], is_mended):
        message = (
            f"The cost has lost its minus. It is the log-likelihood, {cost.J.value.item():.4g}, "
            "which is below 0 and grows as the model gets better."
        )
        yield NearMiss("lost-minus", message, repairs, Certainty.POSSIBLE)


def _wrong_base(cost: CrossEntropy) -> Iterator[NearMiss]:
    logs = {log.node for log in cost.logs}
    for base, factor in _BASES.items():
        rescaled = [
            node
            for node in cost.after_logs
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
    edits.sort(key=lambda repairs: repairs[0].node.op is ops.LOG and repairs[0].node is cost.logs[0].node)

    def is_mended(repairs: list[Repair]) -> bool:
        mended = cost.after(repairs)
        labels = mended.labels
        return mended.sign > 0 and labels is not None and bool(np.all(np.abs(labels - 0.5) < 0.5001))

    repairs = first_that_mends(edits[:_MOST_EDITS], is_mended) if len(cost.logs) > 1 else ()
    if kinds == {0, 1} and if_zero.sum() * if_one.sum() < 0 and not np.any(if_zero * if_one):
        term = f"log(1 - {A})" if if_zero.sum() > 0 else f"log({A})"
        code = "lost-minus"
        message = f"The term with {term} has the wrong sign. The minus must cover both terms: {standard}."
    elif len(cost.logs) == 1 and kinds == {1} and not cost.is_on_softmax:
        code = "cost-formula"
        message = f"The cost has no term for the labels that are 0. The cross-entropy is {standard}."
    elif not cost.is_on_softmax:
        code, message = "cost-formula", f"This is not the cross-entropy, which is {standard}."
    else:
        return
    certainty = Certainty.LIKELY if repairs else Certainty.POSSIBLE
    if repairs := repairs or written_anew(cost):
        yield NearMiss(code, message, repairs, certainty)


def _within_cost(node: Node, outputs: set[Node], after_logs: set[Node]) -> Sequence[Input]:
    is_named_data = not node.requires_grad and node.name
    return () if node in outputs or is_named_data else node.inputs


def written_anew(cost: CrossEntropy) -> tuple[Repair, ...]:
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


def lined_up(text: str, shape: tuple[int, ...], wanted: tuple[int, ...], other: str) -> str:
    """How to write an array of this shape so that it meets `other`, of the wanted shape, entry by entry."""
    if shape == wanted or (1, *shape) == wanted:
        return text
    if shape == wanted[::-1]:
        return f"{text}.T"
    if len(wanted) == 1:
        return f"{text}.ravel()"
    return f"{text}.reshape(-1, 1)" if wanted[1:] == (1,) else f"{text}.reshape({other}.shape)"
