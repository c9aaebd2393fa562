"""Running the engine's own gradient rules on terms, so that each writes its formula and no text can drift."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NoReturn

import numpy as np

from ..engine import operations as ops
from ..engine.core.operation import Operation, Rule
from ..engine.core.sweep import Sweep, unbroadcast
from ..engine.graph import Node
from ..engine.numpy_api import ArrayAPI
from ..engine.shapes import placeholder
from ..engine.types import Array, Input, Value
from .loops import LOOP_SUM, STACK, free_indices, in_order
from .terms import Graph, Symbol, Term


class _Array(ArrayAPI):
    """A term that reads like an array. A term itself cannot: its == has to compare formulas, not entries."""

    def __init__(self, term: Term) -> None:
        self.term = term

    @property
    def value(self) -> Array:
        return placeholder(self.term.shape, self.term.dtype)

    def apply(self, op: Operation, *inputs: Value) -> "_Array":
        graph = self.term.graph
        return _Array(graph.build(op, *(_as_input(x, graph) for x in inputs)))

    def read(self, *how: object, **options: object) -> NoReturn:
        raise TypeError("a formula has no values to look at")

    __array__ = __bool__ = __float__ = read


def _as_input(given: Value, graph: Graph) -> Input:
    if isinstance(given, np.ndarray):
        return graph.constant(given)
    return given.term if isinstance(given, _Array) else given


def share(op: Operation, position: int, gradient: Term, out: Term, inputs: Sequence[Input]) -> Term:
    """What one input gets of the gradient, given terms for the operation's result and for its inputs."""
    graph, rule = gradient.graph, op.rules[position]
    if rule is None:
        return graph.like(inputs[position], 0)
    given = [_Array(x) if isinstance(x, Term) else x for x in (gradient, out, *inputs)]
    try:
        found = _as_input(rule(*given), graph)
    except Exception:
        if op.formula is not None:
            raise
        # The user's own rule may be any code at all. Then it is shown by its name.
        found = graph.build(_rule_as_row(op, rule), gradient, out, *inputs)
    found = found if isinstance(found, Term) else graph.constant(found)
    shape = inputs[position].shape
    if found.shape != (spread := np.broadcast_shapes(found.shape, shape)):
        found = ops.BROADCAST_TO(found, spread)
    return found if found.shape == shape else unbroadcast(_Array(found), shape).term


@cache
def _rule_as_row(op: Operation, rule: Rule) -> Operation:
    name = f"{op.name}_rule" + (str(op.rules.index(rule) + 1) if len(op.rules) > 1 else "")
    return Operation(name, rule, None, *[None] * (2 + len(op.rules)), elementwise=False)


class TermSweep(Sweep):
    """The backward pass through one symbol's definition. It stops at the symbols in that.

    A maximum passes nothing back if `vanishes` finds that its gradient is 0, as it is in a softmax.
    """

    def __init__(self, symbol: Symbol, vanishes: Callable[[Term], bool]) -> None:
        self.symbol, self.vanishes = symbol, vanishes
        self.dropped: list[Term] = []  # those maxima

    def shares(self, gradient: Term) -> dict[Symbol, Term]:
        found = self.run({self.symbol.definition or self.symbol: _Array(gradient)})
        return {term: share.term for term, share in found.items() if isinstance(term, Symbol)}

    def follows(self, node: Node, position: int, source: Node) -> bool:
        if isinstance(node, Term) and node.op is ops.MAX and self.vanishes(self.gradients[node].term):
            self.dropped.append(node)
            return False
        return super().follows(node, position, source)

    def send(self, node: Node, position: int, gradient: _Array) -> _Array:
        assert isinstance(node, Term)
        # A student knows the derivative of 1 / d as -1 / d**2, and not yet as -A / d.
        is_quotient = node.op is ops.DIVIDE and getattr(node.inputs[1], "shape", ()) == node.shape
        out = self.symbol if node is self.symbol.definition and not is_quotient else node
        found = share(node.operation, position, gradient.term, out, node.inputs)
        # A value that every turn of a loop uses gets a share from each, just as with broadcasting.
        turning = free_indices(node) | ({node.inputs[1]} if node.op in (LOOP_SUM, STACK) else set())
        for index in reversed(in_order(turning - free_indices(node.inputs[position]))):
            found = LOOP_SUM(found, index)
        return _Array(found)
