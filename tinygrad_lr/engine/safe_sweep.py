"""The core's backward pass, with the safeguards: stable routes, and no NaN from entries that were ignored."""

from collections.abc import Mapping, Sequence

import numpy as np

from . import stable
from .core.node import Node
from .core.operation import Operand
from .core.sweep import Sweep, unbroadcast
from .operations import INDEX, OPERATIONS, add_at
from .shapes import placeholder
from .stable import StableNode
from .types import Array, Value


class SafeSweep(Sweep):
    """To watch a backward pass or to change it, override `arrive`, `follows`, `rule` or `send`."""

    takes_routes = True  # False gives the textbook chain rule, overflow and all

    def __init__(self, start: int = -1, keeps_all: bool = True) -> None:
        self.start = start  # nodes that are no newer than this are left alone
        self.keeps_all = keeps_all  # False frees each gradient once it is passed on, if no Tensor wants it
        self.gated: set[Node] = set()  # nodes with entries that a `where` or the like may have ignored
        self.routed: list[Node] = []  # nodes whose gradient took a stable route

    @np.errstate(all="ignore")  # a branch that was not taken may well divide by zero
    def run(self, seeds: Mapping[Node, Value]) -> dict[Node, Value]:
        return super().run(seeds)

    def pass_back(self, node: Node, gradient: Value) -> Sequence[tuple[Node, Value]]:
        gradient = self.gradients[node] = self.arrive(node, gradient)
        if node.op is None:
            return ()
        if not self.keeps_all and (node.tensor is None or node.tensor() is None):
            del self.gradients[node]
        if type(node) is StableNode and node.route is not None and self.takes_routes:
            self.routed.append(node)
            goes_on = node.route.requires_grad and node.route.order > self.start
            shares: Sequence[tuple[Node, Value]] = (
                [(node.route, gradient)] if goes_on and self.follows(node, 0, node.route) else []
            )
        else:
            shares = super().pass_back(node, gradient)
        if node.op.selects or node in self.gated:
            self.gated.update([source for source, _ in shares])
        return shares

    def arrive(self, node: Node, gradient: Value) -> Value:
        """The node's gradient is complete. What this returns is passed on."""
        return gradient

    def follows(self, node: Node, position: int, source: Node) -> bool:
        """Whether the gradient goes along this edge. The source may also be the node's route."""
        return source.order > self.start and (
            node.rules[position] is not None or source is stable.route_of(node)
        )

    def rule(self, node: Node, position: int, gradient: Value) -> Value:
        if node.op in stable.PRECISE_RULES and self.takes_routes:
            return stable.PRECISE_RULES[node.op][position](gradient, node.value, *node.operands)
        return node.rules[position](gradient, node.value, *node.operands)

    def send(self, node: Node, position: int, gradient: Value) -> Value:
        share = self.rule(node, position, gradient)
        if (
            node in self.gated
            and node.op
            and node.op.elementwise
            and not node.op.selects
            and share is not gradient
        ):
            share = _keep_zeros(share, gradient)
        return unbroadcast(share, node.operands[position].shape)


class QuickSweep(SafeSweep):
    """A SafeSweep that nobody watches. It leaves each node that needs no safeguard to the core alone."""

    def __init__(self, start: int = -1) -> None:
        super().__init__(start, keeps_all=False)
        self.entries: dict[Node, Array] = {}  # what has come back to a node through x[i], added up in place

    def pass_back(self, node: Node, gradient: Value) -> Sequence[tuple[Node, Value]]:
        op = node.op
        if op in _ORDINARY and type(node) is Node and node not in self.gated and node.order > self.start:
            if node.tensor is None or node.tensor() is None:
                del self.gradients[node]
            return _pass_back_plainly(node, gradient)
        if node in self.entries:
            gradient = self.gradients[node] = gradient + self.entries.pop(node)
        if op is None or node.order < self.start:
            return ()
        if op is INDEX and type(node) is Node:
            return self._pass_to_entries(node, gradient)
        return super().pass_back(node, gradient)

    def _pass_to_entries(self, node: Node, gradient: Value) -> Sequence[tuple[Node, Value]]:
        """The rule makes a whole new array for each x[i], so a loop over m rows would take m² steps."""
        source, key = node.inputs[0], tuple(node.operands[1:])
        is_first = source not in self.entries
        if is_first:
            self.entries[source] = np.zeros(source.shape, np.result_type(source.value, gradient))
            self.gated.add(source)
        add_at(self.entries[source], key, gradient)
        return [(source, placeholder(source.shape, source.value.dtype))] if is_first else []


_ORDINARY = {op for op in OPERATIONS.values() if not op.selects and op not in stable.PRECISE_RULES}
_pass_back_plainly = Sweep().pass_back


def _keep_zeros(share: Value, gradient: Value) -> Value:
    """An entry that was ignored has no gradient, even where its derivative is infinite or NaN."""
    undefined = np.isnan(share)
    if isinstance(undefined, Operand) or np.count_nonzero(undefined):
        return np.where(undefined & (gradient == 0), 0, share)
    return share


class Bypassed(SafeSweep):
    """The textbook gradients of the nodes that routes went around. They are shown, and go no further."""

    takes_routes = False

    def __init__(self, reached: dict[Node, Value]) -> None:
        super().__init__()
        self.reached = reached

    def follows(self, node: Node, position: int, source: Node) -> bool:
        inside = stable.is_on_the_way(source, node)
        return (inside or source not in self.reached) and super().follows(node, position, source)

    @np.errstate(all="ignore")
    def complete(self, routed: list[Node]) -> dict[Node, Value]:
        """All the gradients: those that the sweep reached, and those of the nodes behind `routed`."""
        self.gated.update(routed)  # a label of 0 silences its log(0)
        shown = self.run({node: self.reached[node] for node in routed})
        for node in shown.keys() & self.reached.keys() - set(routed):
            shown[node] = shown[node] + self.reached[node]
        return {**self.reached, **shown}
