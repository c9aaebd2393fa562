"""Stable routes: right values and gradients where the textbook sigmoid overflows or cancels.

1 - sigmoid(z) is exactly 0 once z passes 37, so its log is -inf although the true value is just -z.
An exp(u) whose u is that large is tagged with a *form*, and the tag follows the value as it becomes
1 + exp(u), a sigmoid, and a log. The sigmoid and the log then get a *route*: a few nodes, off to the side,
that compute the same thing from u with logaddexp. The written graph stays as it is.
"""

from typing import Any, NamedTuple

import numpy as np

from . import operations as ops
from .mode import MODE
from .node import Node
from .sweep import Sweep

# Past this size of u, a third of the digits of 1 - sigmoid(u) are lost: 12.0 in float64, 5.3 in float32.
_LIMITS = {np.dtype(code): -float(np.log(np.finfo(code).eps)) / 3 for code in "efdg"}


class Exponent:
    """The u of an exp(u), with the two logs that every route from it is built on."""

    def __init__(self, u: Any) -> None:
        self.u = u
        self._logs: dict[int, Any] = {}

    def log_sigmoid(self, sign: int) -> Any:
        """log σ(u) or log σ(-u), built once however many routes ask."""
        if sign not in self._logs:
            self._logs[sign] = -ops.LOGADDEXP(0, -self.u if sign > 0 else self.u)
        return self._logs[sign]


class Form(NamedTuple):
    kind: str  # what the node is, as a function of u; empty once the pattern has ended in a log
    exponent: Exponent
    origin: bool = False  # the exp itself


# (operation, *what its inputs are): (what its result is, the route to that result, if it needs one)
_STEPS: dict[tuple[Any, ...], tuple[str, Any]] = {
    (ops.ADD, 1, "e^u"): ("1+e^u", None),
    (ops.DIVIDE, 1, "1+e^u"): ("σ(-u)", lambda at: np.exp(at.log_sigmoid(-1))),
    (ops.POWER, "1+e^u", -1): ("σ(-u)", lambda at: np.exp(at.log_sigmoid(-1))),
    (ops.DIVIDE, "e^u", "1+e^u"): ("σ(u)", lambda at: np.exp(at.log_sigmoid(1))),
    (ops.SUBTRACT, 1, "σ(u)"): ("σ(-u)", None),
    (ops.SUBTRACT, 1, "σ(-u)"): ("σ(u)", None),
    (ops.NEGATIVE, "σ(u)"): ("-σ(u)", None),
    (ops.NEGATIVE, "σ(-u)"): ("-σ(-u)", None),
    (ops.ADD, 1, "-σ(u)"): ("σ(-u)", None),
    (ops.ADD, 1, "-σ(-u)"): ("σ(u)", None),
    (ops.LOG, "σ(u)"): ("", lambda at: at.log_sigmoid(1)),
    (ops.LOG, "σ(-u)"): ("", lambda at: at.log_sigmoid(-1)),
    (ops.LOG, "1+e^u"): ("", lambda at: -at.log_sigmoid(-1)),
    (ops.LOG1P, "-σ(u)"): ("", lambda at: at.log_sigmoid(-1)),
    (ops.LOG1P, "-σ(-u)"): ("", lambda at: at.log_sigmoid(1)),
    (ops.LOG1P, "e^u"): ("", lambda at: -at.log_sigmoid(-1)),
}
_STEPS |= {(ops.ADD, key[2], 1): step for key, step in _STEPS.items() if key[0] is ops.ADD}


def evaluate(op: ops.Operation, forward: Any, inputs: Any, operands: list[Any]) -> tuple[Any, Any, Any]:
    """The value, form and route of an exponential, or of an operation on a node that has a form."""
    if op is ops.EXP or (op is ops.POWER and _kind(inputs[0], operands[0]) == np.e):
        if not isinstance(inputs[-1], Node) or not _saturated(operands[-1]):
            return forward(*operands), None, None
        # The copy holds today's u, should the learner update it before the log is taken.
        with np.errstate(over="ignore"):
            return forward(*operands), Form("e^u", Exponent(ops.COPY(inputs[-1])), origin=True), None

    forms = [form for form in map(form_of, inputs, operands) if form]
    if forms and op.moves:
        moved = Exponent(op(forms[0].exponent.u, *inputs[1:]))
        return forward(*operands), Form(forms[0].kind, moved), None

    step = _STEPS.get((op, *map(_kind, inputs, operands))) if forms else None
    if step is None or not _same(forms[0].exponent.u, forms[-1].exponent.u):
        return forward(*operands), None, None
    (kind, build), exponent = step, forms[-1].exponent
    if exponent.u.requires_grad and not MODE.get().tracks:  # keep no_grad's logs apart from the graph's
        exponent = Exponent(ops.COPY(exponent.u))
    route = build and build(exponent)
    if route is None or kind == "σ(-u)":  # 1 / (1 + e^u) has the right value; only its gradient overflows
        value = forward(*operands)
    else:
        value = route.value.astype(operands[-1].dtype, copy=False)
    if value.shape != exponent.u.shape:  # an array of ones stretched it
        return value, None, None
    return value, Form(kind, exponent) if kind else None, route


def form_of(source: Any, operand: Any) -> Any:
    """An input's form, unless the learner has changed its `.data` since."""
    form = source.form if isinstance(source, Node) else None
    intact = form and (operand is source.value or np.array_equal(operand, source.value, equal_nan=True))
    return form if intact else None


def _saturated(u: Any) -> bool:
    limit = _LIMITS.get(u.dtype)
    if limit is None or u.size == 0:
        return False
    # Compiled code must be ready for any values.
    return MODE.get().trace is not None or not -limit <= u.item(u.argmin()) <= u.item(u.argmax()) <= limit


def _kind(source: Any, operand: Any) -> Any:
    """What an input is: the kind of its form, or the number that it is fixed at, or else None."""
    if form := form_of(source, operand):
        return form.kind
    if isinstance(source, Node) and source.requires_grad:
        return None
    if isinstance(operand, np.ndarray):  # no step needs a 0, which is all that a traced array seems to hold
        first = operand.size and operand.item(0)
        return first if first and (operand == first).all() else None
    return operand if isinstance(operand, int | float | np.number) else None


def _same(a: Any, b: Any, depth: int = 8) -> bool:
    """Whether two nodes are one expression written twice, as in exp(-z) / (1 + exp(-z))."""
    if a is b or not (isinstance(a, Node) or isinstance(b, Node)):
        return a is b or np.array_equal(a, b)
    if not (isinstance(a, Node) and isinstance(b, Node) and a.requires_grad == b.requires_grad):
        return False
    if not a.requires_grad and MODE.get().trace is None:  # only the values matter, and no_grad keeps no more
        return np.array_equal(a.value, b.value, equal_nan=True)
    alike = depth > 0 and a.op is not None and a.op is b.op and len(a.inputs) == len(b.inputs)
    return alike and all(_same(x, y, depth - 1) for x, y in zip(a.inputs, b.inputs, strict=True))


class Bypassed(Sweep):
    """The textbook gradients of the nodes that routes went around. They are shown, and go no further."""

    takes_routes = False

    def __init__(self, reached: dict[Node, Any]) -> None:
        super().__init__()
        self.reached = reached

    def follows(self, node: Any, position: int, source: Node) -> bool:
        inside = source.form is not None and not (node.form and node.form.origin)
        return (inside or source not in self.reached) and super().follows(node, position, source)

    @np.errstate(all="ignore")
    def complete(self, routed: list[Node]) -> dict[Any, Any]:
        """All the gradients: those that the sweep reached, and those of the nodes behind `routed`."""
        self.gated.update(routed)  # a label of 0 silences its log(0)
        shown = self.run({node: self.reached[node] for node in routed})
        for node in shown.keys() & self.reached.keys() - set(routed):
            shown[node] = shown[node] + self.reached[node]
        return {**self.reached, **shown}
