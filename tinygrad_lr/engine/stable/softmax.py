"""The routes of softmax and its log.

Sums and quotients of exponentials are exponentials again: exp(a) / exp(b) = exp(a - b), and a sum of them is
exp(logsumexp). So each such node's form holds its log, which does not overflow.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .. import operations as ops
from ..core.node import Node
from ..core.operation import Operation
from ..types import Axis, Input
from .forms import Compute, Exponent, Form, Kinds, Step, form_of, log_step

if TYPE_CHECKING:
    from ..evaluator import Evaluator

_EXPONENTIALS = frozenset({"e^u", "Σ", "softmax"})


def step(evaluator: Evaluator, op: Operation, inputs: Sequence[Input], kinds: Kinds) -> Step | None:
    if _EXPONENTIALS.isdisjoint(kinds):
        return None
    if op is ops.LOG and (form := form_of(inputs[0])):
        return log_step(evaluator, form.exponent, evaluator.compute(ops.COPY, [form.exponent.u]))
    if op not in (ops.SUM, ops.ADD, ops.DIVIDE, ops.MULTIPLY):
        return None
    compute, logs = evaluator.compute, [_log_of(evaluator, source) for source in inputs[: len(kinds)]]
    has_logs = None not in logs
    if op is ops.SUM and logs[0].value.size:
        return Step(Form("Σ", _LogOfSum(compute, logs[0], *inputs[1:])))
    if op is ops.ADD and kinds[0] == 0:  # Python's sum starts from 0, and then adds the rows one by one
        return Step(Form("Σ", Exponent(logs[1])))
    if op is ops.ADD and has_logs:
        return Step(Form("Σ", Exponent(compute(ops.LOGADDEXP, logs))))
    if op is ops.DIVIDE and has_logs and kinds[1] == "Σ":
        log, form = logs[0], form_of(inputs[1])
        for part in form.exponent.parts if form and isinstance(form.exponent, _LogOfSum) else logs[1:]:
            log = compute(ops.SUBTRACT, [log, part])
        return Step(Form("softmax", Exponent(log)), compute(ops.EXP, [log]), takes_value=True)
    if op is ops.MULTIPLY and kinds.count("softmax") == 1:
        at = kinds.index("softmax")
        return _picked(evaluator, logs[at], inputs[1 - at])
    return None


class _LogOfSum(Exponent):
    """log(sum(exp(u))) = largest + log(sum(exp(u - largest))), in which no exp can overflow."""

    def __init__(self, compute: Compute, u: Node, axis: Axis, keepdims: bool) -> None:
        largest = compute(ops.DETACH, [compute(ops.MAX, [u, axis, True])])
        with np.errstate(invalid="ignore", divide="ignore"):
            powers = compute(ops.EXP, [compute(ops.SUBTRACT, [u, largest])])
            rest = compute(ops.LOG, [compute(ops.SUM, [powers, axis, keepdims])])
        if not keepdims:
            largest = compute(ops.RESHAPE, [largest, rest.shape])
        self.parts = largest, rest  # subtracted one at a time, they lose no digits to a large logit
        super().__init__(compute(ops.ADD, self.parts))


def _log_of(evaluator: Evaluator, source: Input) -> Input:
    """The node that is the log of this one, or None. An exp that is too small to have a form has one too."""
    form = form_of(source)
    if form is None or form.kind not in _EXPONENTIALS:
        is_exp = isinstance(source, Node) and source.op is ops.EXP and isinstance(source.inputs[0], Node)
        return source.inputs[0] if is_exp else None
    u = form.exponent.u
    if form.kind == "e^u" and evaluator.knows(u) and np.isposinf(u.value).any():  # inf - inf would be NaN
        return evaluator.compute(ops.MINIMUM, [u, np.finfo(u.value.dtype).max])
    return u


def _picked(evaluator: Evaluator, log: Node, labels: Input) -> Step | None:
    """A * Y for one-hot labels, as in log(sum(A * Y, axis=1)). What is not picked is exp(-inf)."""
    if isinstance(labels, Node):
        if labels.requires_grad or not evaluator.knows(labels):
            return None
        labels = labels.value
    picked = labels == 1
    if np.shape(labels) != log.value.shape or not np.all(picked | (labels == 0)):
        return None
    return Step(Form("softmax", Exponent(evaluator.compute(ops.WHERE, [picked, log, -np.inf]))))
