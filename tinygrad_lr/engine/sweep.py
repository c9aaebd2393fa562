"""The backward sweep: the chain rule, applied from the newest node to the oldest."""

from heapq import heappop, heappush
from typing import Any

import numpy as np

from .node import Node
from .operands import check_borrowed
from .operations import SUM


class Sweep:
    """One backward pass. To watch it or to bend it, override `arrive`, `follows`, `rule` or `send`."""

    takes_routes = True  # False gives the textbook chain rule, overflow and all

    def __init__(self, start: int = -1, keeps_all: bool = True) -> None:
        self.start = start  # nodes that are no newer than this are left alone
        self.keeps_all = keeps_all  # False frees each gradient but a leaf's, once it has been passed on
        self.gated: set[Node] = set()  # nodes with entries that a `where` or the like may have ignored
        self.routed: list[Node] = []  # nodes whose gradient took a stable route

    @np.errstate(all="ignore")  # a branch that was not taken may well divide by zero
    def run(self, seeds: dict[Any, Any]) -> dict[Any, Any]:
        """Given the gradient at the result, return the gradient at every node behind it."""
        gradients = dict(seeds)
        # Newest first: by the time a node's turn comes, everything that uses it has had its say.
        waiting = sorted((-node.order, node) for node in seeds)
        while waiting:
            node = heappop(waiting)[1]
            gradient = gradients[node] = self.arrive(node, gradients[node])
            sources, stable = node.inputs, node.route is not None and self.takes_routes
            if stable:
                sources = (node.route,)
                self.routed.append(node)
            if node.borrowed:
                check_borrowed(node)
            gates = node in self.gated or (sources and node.op.selects)  # see _keep_zeros
            for position, source in enumerate(sources):
                if isinstance(source, Node) and source.requires_grad and self.follows(node, position, source):
                    share = gradient if stable else self.send(node, position, gradient)
                    if gates:
                        self.gated.add(source)
                    if source in gradients:
                        gradients[source] = gradients[source] + share  # two paths meet, and add up
                    else:
                        gradients[source] = share
                        heappush(waiting, (-source.order, source))
            if sources and not self.keeps_all:
                del gradients[node]
        return gradients

    def arrive(self, node: Node, gradient: Any) -> Any:
        """The node's gradient is complete. What this returns is passed on."""
        return gradient

    def follows(self, node: Any, position: int, source: Node) -> bool:
        """Whether the gradient goes along this edge."""
        return source.order > self.start and (source is node.route or node.op.rules[position] is not None)

    def rule(self, node: Any, position: int, gradient: Any) -> Any:
        """The operation's own rule for one input, before broadcasting is undone."""
        return node.op.rules[position](gradient, node.value, *node.operands)

    def send(self, node: Any, position: int, gradient: Any) -> Any:
        """The share of the gradient that one input gets, in that input's shape."""
        share = self.rule(node, position, gradient)
        if node in self.gated and node.op.elementwise and not node.op.selects and share is not gradient:
            share = _keep_zeros(share, gradient)
        shape = node.operands[position].shape
        return share if share.shape == shape else unbroadcast(share, shape)


def unbroadcast(gradient: Any, shape: tuple[int, ...]) -> Any:
    """Broadcasting uses a value many times over, so its gradient is the sum over those uses."""
    if not shape:
        return SUM(gradient, None, False)
    added = gradient.ndim - len(shape)
    if added:
        gradient = SUM(gradient, tuple(range(added)), False)
    stretched = tuple(axis for axis, size in enumerate(shape) if size != gradient.shape[axis])
    return SUM(gradient, stretched, True) if stretched else gradient


def _keep_zeros(share: Any, gradient: Any) -> Any:
    """An entry that was ignored has no gradient, even where its derivative is infinite or NaN."""
    undefined = np.isnan(share)
    if isinstance(undefined, Node) or np.count_nonzero(undefined):
        return np.where(undefined & (gradient == 0), 0, share)
    return share
