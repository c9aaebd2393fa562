"""The routes of the sigmoid and its logs, in each of their usual spellings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .. import operations as ops
from ..core.node import Node
from ..core.operation import Operation
from ..types import Input
from .forms import Form, Kinds, Step, form_of, log_step

if TYPE_CHECKING:
    from ..evaluator import Evaluator

# (operation, *what its inputs are): what its result is
_RESULTS: dict[tuple[object, ...], str] = {
    (ops.ADD, 1, "e^u"): "1+e^u",
    (ops.ADD, "e^u", 1): "1+e^u",
    (ops.DIVIDE, 1, "1+e^u"): "σ(-u)",
    (ops.POWER, "1+e^u", -1): "σ(-u)",
    (ops.DIVIDE, "e^u", "1+e^u"): "σ(u)",
    (ops.SUBTRACT, 1, "σ(u)"): "σ(-u)",
    (ops.SUBTRACT, 1, "σ(-u)"): "σ(u)",
    (ops.NEGATIVE, "σ(u)"): "-σ(u)",
    (ops.NEGATIVE, "σ(-u)"): "-σ(-u)",
    (ops.ADD, 1, "-σ(u)"): "σ(-u)",
    (ops.ADD, "-σ(u)", 1): "σ(-u)",
    (ops.ADD, 1, "-σ(-u)"): "σ(u)",
    (ops.ADD, "-σ(-u)", 1): "σ(u)",
    (ops.LOG, "σ(u)"): "log σ(u)",
    (ops.LOG, "σ(-u)"): "log σ(-u)",
    (ops.LOG, "1+e^u"): "-log σ(-u)",
    (ops.LOG1P, "-σ(u)"): "log σ(-u)",
    (ops.LOG1P, "-σ(-u)"): "log σ(u)",
    (ops.LOG1P, "e^u"): "-log σ(-u)",
}


def step(evaluator: Evaluator, op: Operation, inputs: Sequence[Input], kinds: Kinds) -> Step | None:
    result = _RESULTS.get((op, *kinds))
    if result is None:
        return None
    first, last = form_of(inputs[0]), form_of(inputs[-1])
    if first and last and first is not last and not _same(evaluator, first.exponent.u, last.exponent.u):
        return None
    form: Input = last or first
    exponent, compute = form.exponent, evaluator.compute
    if "log" not in result and "1+e^u" not in kinds:  # a step on the way, which is right as it is
        return Step(Form(result, exponent))
    log = exponent.log_sigmoid(compute, -1 if "-u" in result else 1)
    if "log" in result:
        route = compute(ops.NEGATIVE, [log]) if result.startswith("-") else log
        return log_step(evaluator, exponent, route)
    if result == "σ(u)":  # e^u / (1 + e^u) would be inf / inf
        return Step(Form(result, exponent), compute(ops.EXP, [log]), takes_value=True)
    # 1 / (1 + e^u) has the right value, and only its gradient overflows. So the route can use that value.
    value = 1 / inputs[kinds.index("1+e^u")].value
    return Step(Form(result, exponent), Node(value, log.requires_grad, ops.EXP, [log], [log.value]))


def _same(evaluator: Evaluator, a: Input, b: Input, depth: int = 8) -> bool:
    """Whether two nodes are one expression written twice, as in exp(-z) / (1 + exp(-z))."""
    if a is b or not (isinstance(a, Node) or isinstance(b, Node)):
        return a is b or np.array_equal(a, b)
    if not (isinstance(a, Node) and isinstance(b, Node) and a.requires_grad == b.requires_grad):
        return False
    if not a.requires_grad and evaluator.knows(a) and evaluator.knows(b):  # then only the values matter
        return np.array_equal(a.value, b.value, equal_nan=True)
    if depth == 0 or a.op is None or a.op is not b.op or len(a.inputs) != len(b.inputs):
        return False
    return all(_same(evaluator, x, y, depth - 1) for x, y in zip(a.inputs, b.inputs, strict=True))
