"""Forms: what a node is, as a function of the u of an exp(u) that may overflow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import operations as ops
from ..core.node import Node
from ..core.operation import Operation
from ..types import Array, Input

if TYPE_CHECKING:
    from ..evaluator import Evaluator

Compute = Callable[[Operation, Sequence[Input]], Node]  # makes one node, with no route of its own
Kinds = tuple[str | float | None, ...]  # for each input, the kind of its form, or the number that it is


class Exponent:
    """The u of an exp(u), with the two logs that every route from a sigmoid is built on."""

    def __init__(self, u: Node) -> None:
        self.u = u
        self._logs: dict[int, Node] = {}
        self._excess: Array | None = None

    def log_sigmoid(self, compute: Compute, sign: int) -> Node:
        """log σ(u) or log σ(-u), built once however many routes ask. log σ(u) = -log(1 + exp(-u))."""
        if sign not in self._logs:
            power = compute(ops.NEGATIVE, [self.u]) if sign > 0 else self.u
            if self._excess is None:  # the costly part, which both logs share
                self._excess = ops.softplus_excess(power.value)
            value = self._excess + np.maximum(power.value, 0)
            softplus = Node(value, power.requires_grad, ops.LOGADDEXP, [0, power], [0, power.value])
            self._logs[sign] = compute(ops.NEGATIVE, [softplus])
        return self._logs[sign]


class Form(NamedTuple):
    kind: str  # such as "1+e^u" or "σ(u)". "Σ" and "softmax" are also exp(u), for a u that the route made
    exponent: Exponent
    origin: bool = False  # the exp itself


class Step(NamedTuple):
    """What one operation on a form leads to."""

    form: Form | None
    route: Node | None = None
    takes_value: bool = False  # the written formula has the wrong value too, and not only the wrong gradient


class StableNode(Node):
    """A node with a form, a route, or both."""

    form: Form | None = None
    route: Node | None = None


def log_step(evaluator: Evaluator, exponent: Exponent, route: Node) -> Step:
    """A log ends a pattern, unless it is infinite: then a label of 0 may still have to switch it off."""
    is_infinite = evaluator.knows(route) and np.count_nonzero(np.isinf(route.value))
    return Step(Form("infinite log", exponent) if is_infinite else None, route, takes_value=True)


def with_route(node: Node, form: Form | None, route: Node | None = None) -> StableNode:
    """The node again, with a form and a route. It is newer than its route, as the sweep needs."""
    stable = StableNode(node.value, node.requires_grad, node.op, node.inputs, node.operands)
    stable.form, stable.route = form, route
    return stable


def form_of(source: Input) -> Form | None:
    return source.form if type(source) is StableNode else None


def route_of(node: Node) -> Node | None:
    """The node that computes the same value safely, if this one has a route."""
    return node.route if type(node) is StableNode else None


def is_saturated(node: Node) -> bool:
    """Whether the node is an exponential that may overflow, or a step of a sigmoid or softmax after one."""
    form = form_of(node)
    return form is not None and form.kind != "infinite log"


def starts_pattern(node: Node) -> bool:
    """Whether the node is that exponential itself."""
    form = form_of(node)
    return form is not None and form.origin


def is_on_the_way(source: Node, user: Node) -> bool:
    """Whether a route to `user` or beyond goes around `source`."""
    return is_saturated(source) and not starts_pattern(user)


def is_probability(node: Node) -> bool:
    """Whether the node is a sigmoid or softmax whose log will take a route."""
    form = form_of(node)
    return form is not None and form.kind in ("σ(u)", "σ(-u)", "softmax")


def as_leaf(node: Node) -> Node:
    """The node's value, cut off from the graph. It keeps its form, so that its log is still right."""
    leaf, form = Node(node.value, False), form_of(node)
    if form is None:
        return leaf
    return with_route(leaf, Form(form.kind, Exponent(Node(form.exponent.u.value, False))))
