"""Recognising a cross-entropy.

However it is spelled, the cost is a weighted sum of logs, and the weight of each log is the cost's gradient
with respect to it. In the standard one, log(A) has the weight -y / m, and log(1 - A) has -(1 - y) / m.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node, ancestors
from ....engine.types import Array, Input
from ...edges import constant, tracked_inputs
from ..repair import Repair, rebuilt
from .reading import (
    before_moves,
    first_copies,
    is_tracked,
    number_in,
    only_moves,
    sources,
    value_of,
)
from .weights import weights_of

LOGS = (ops.LOG, ops.LOG1P)


class Log(NamedTuple):
    """log(offset + slope * A), which is log(A) or log(1 - A) if all is well."""

    node: Node
    A: Node
    offset: float
    slope: float

    @property
    def label(self) -> int | None:
        """The class whose probability it takes."""
        labels: dict[tuple[float, float], int] = {(0, 1): 1, (1, -1): 0}
        return labels.get((round(self.offset, 3), round(self.slope, 3)))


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
