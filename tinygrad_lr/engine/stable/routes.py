"""Following a form through each operation, and building a route where one is needed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .. import operations as ops
from ..core.node import Node
from ..core.operation import Operation
from ..types import Input
from . import sigmoid, softmax
from .forms import Exponent, Form, Kinds, StableNode, Step, form_of, with_route
from .rules import is_large

if TYPE_CHECKING:
    from ..evaluator import Evaluator

STARTS = frozenset({ops.EXP, ops.POWER})  # these may need a form or a route though no input has one


def evaluate(evaluator: Evaluator, op: Operation, inputs: Sequence[Input]) -> Node:
    """The node for an exponential or a power, or for an operation on a node that has a form."""
    compute = evaluator.compute
    if op is ops.EXP or (op is ops.POWER and _kind(evaluator, inputs[0]) == np.e):
        u = inputs[-1]
        if not isinstance(u, Node) or (evaluator.knows(u) and not is_large(u.value)):
            return compute(op, inputs)
        with np.errstate(over="ignore"):
            node = compute(op, inputs)
        return with_route(node, Form("e^u", Exponent(u), origin=True)) if _fits(node, u) else node

    kinds = tuple([_kind(evaluator, source) for source in inputs[: len(op.rules)]])
    form = form_of(inputs[0])
    if form and op.moves:
        moved = compute(op, [form.exponent.u, *inputs[1:]])
        return with_route(compute(op, inputs), Form(form.kind, Exponent(moved)))

    step = (
        sigmoid.step(evaluator, op, inputs, kinds)
        or softmax.step(evaluator, op, inputs, kinds)
        or _times_infinite_log(evaluator, op, inputs, kinds)
        or _power_of_norm(evaluator, op, inputs, kinds)
    )
    if step is None:
        return compute(op, inputs)
    form, route, takes_value = step
    if takes_value and route is not None:
        operands = [source.value if isinstance(source, Node) else source for source in inputs]
        tracked = any(isinstance(source, Node) and source.requires_grad for source in inputs)
        node = Node(route.value.astype(np.result_type(*operands), copy=False), tracked, op, inputs, operands)
    else:
        node = compute(op, inputs)
    if not _fits(node, form.exponent.u if form else route):  # an array of ones has stretched it
        return compute(op, inputs)
    return with_route(node, form, route)


def _fits(node: Node, other: Node | None) -> bool:
    return other is not None and node.value.shape == other.value.shape and other.value.dtype.kind == "f"


def _kind(evaluator: Evaluator, source: Input) -> str | float | None:
    """What an input is: the kind of its form, or the one number that it is fixed at, or else None."""
    if type(source) is StableNode and source.form:
        return source.form.kind
    if isinstance(source, Node):
        if source.requires_grad or not evaluator.knows(source):
            return None
        source = source.value
    if not isinstance(source, np.ndarray):
        return source
    if source.size and source.item(0) == source.item(-1) and (source == source.item(0)).all():
        return source.item(0)
    return None


def _times_infinite_log(
    evaluator: Evaluator, op: Operation, inputs: Sequence[Input], kinds: Kinds
) -> Step | None:
    """In y * log(A), a label of 0 switches its term off, even if an infinite logit made the log -inf."""
    if op not in (ops.MULTIPLY, ops.MATMUL) or kinds.count("log") != 1:
        return None
    at = kinds.index("log")
    log, label = inputs[at], inputs[1 - at]
    if isinstance(label, Node):
        if label.requires_grad or not evaluator.knows(label):
            return None
        label = label.value
    if not evaluator.knows(log) or not np.count_nonzero(np.isinf(log.value)):
        return None
    switched_off = np.equal(label, 0)
    if op is ops.MATMUL:  # np.dot(y, log(A)), for two vectors
        if not label.size == log.value.size == max(log.shape) == inputs[0].shape[-1]:
            return None
        switched_off = switched_off.reshape(log.shape)
    kept = list(inputs)
    kept[at] = evaluator.compute(ops.WHERE, [switched_off, 0, log])
    return Step(None, evaluator.compute(op, kept), takes_value=True)


def _power_of_norm(evaluator: Evaluator, op: Operation, inputs: Sequence[Input], kinds: Kinds) -> Step | None:
    """A norm has a kink at 0, but its square has none. So the square goes around the root."""
    if op is ops.POWER and kinds[1] == 2 and isinstance(inputs[0], Node) and inputs[0].op is ops.ROOT:
        return Step(None, evaluator.compute(ops.COPY, inputs[0].inputs))
    return None
