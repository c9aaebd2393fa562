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
from .forms import Compute, Exponent, Form, Kinds, StableNode, Step, form_of, with_route
from .rules import is_large

if TYPE_CHECKING:
    from ..evaluator import Evaluator

STARTS = frozenset({ops.EXP, ops.POWER})  # these may need a form or a route though no input has one


def start(evaluator: Evaluator, op: Operation, inputs: Sequence[Input]) -> Node:
    """The node for an exponential, with a form if it may overflow, or for a power."""
    if op is ops.POWER and _kind(evaluator, inputs[0]) != np.e:
        return _power(evaluator, inputs)
    u = inputs[-1]
    if not isinstance(u, Node) or u.value.dtype.kind != "f" or (evaluator.knows(u) and not is_large(u.value)):
        return evaluator.compute(op, inputs)
    node = _quietly(evaluator.compute, op, inputs)
    return (
        with_route(node, Form("e^u", Exponent(u), origin=True)) if node.value.shape == u.value.shape else node
    )


@np.errstate(over="ignore")
def _quietly(compute: Compute, op: Operation, inputs: Sequence[Input]) -> Node:
    return compute(op, inputs)


def evaluate(evaluator: Evaluator, op: Operation, inputs: Sequence[Input]) -> Node:
    """The node for an operation on a node that has a form."""
    compute = evaluator.compute
    if op.moves and (form := form_of(inputs[0])):
        moved = compute(op, [form.exponent.u, *inputs[1:]])
        return with_route(compute(op, inputs), Form(form.kind, Exponent(moved)))

    kinds = tuple([_kind(evaluator, source) for source in inputs[: len(op.rules)]])
    step = (
        sigmoid.step(evaluator, op, inputs, kinds)
        or softmax.step(evaluator, op, inputs, kinds)
        or _times_infinite_log(evaluator, op, inputs, kinds)
    )
    if step is None:
        return start(evaluator, op, inputs) if op in STARTS else compute(op, inputs)
    form, route, takes_value = step
    if takes_value and route is not None:
        # The written operation is not even run.
        operands = [source.value if isinstance(source, Node) else source for source in inputs]
        routed = StableNode(route.value, route.requires_grad, op, inputs, operands)
        routed.form, routed.route = form, route
        return routed
    node = compute(op, inputs)
    stretched = form is not None and node.value.shape != form.exponent.u.value.shape  # by an array of ones
    return node if stretched else with_route(node, form, route)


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
    if op not in (ops.MULTIPLY, ops.MATMUL) or kinds.count("infinite log") != 1:
        return None
    at = kinds.index("infinite log")
    log, label = inputs[at], inputs[1 - at]
    if isinstance(label, Node):
        if label.requires_grad or not evaluator.knows(label):
            return None
        label = label.value
    switched_off = np.equal(label, 0)
    if op is ops.MATMUL:  # np.dot(y, log(A)), for two vectors
        if not label.size == log.value.size == max(log.shape) == inputs[0].shape[-1]:
            return None
        switched_off = switched_off.reshape(log.shape)
    kept = list(inputs)
    kept[at] = evaluator.compute(ops.WHERE, [switched_off, 0, log])
    return Step(None, evaluator.compute(op, kept), takes_value=True)


def _power(evaluator: Evaluator, inputs: Sequence[Input]) -> Node:
    """A norm has a kink at 0, but its square has none. So the square goes around the root."""
    base, power = inputs
    if isinstance(base, Node) and base.op is ops.ROOT and type(power) in (int, float) and power == 2:
        route = evaluator.compute(ops.COPY, base.inputs)
        return with_route(evaluator.compute(ops.POWER, inputs), None, route)
    return evaluator.compute(ops.POWER, inputs)
