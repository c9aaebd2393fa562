"""Watching the engine's backward sweep, to learn what went along each edge. No `.grad` is touched."""

import numpy as np

from ...engine.backward import seed_for
from ...engine.graph import Node, ancestors
from ...engine.safe_sweep import Bypassed, SafeSweep
from ...engine.stable import route_of
from ..edges import Edge

ROUTE = -1  # the position of the edge from a node to its stable route


Shares = dict[Node, dict[Edge, np.ndarray]]  # for each node, what each of its users sent back


class _Watching(SafeSweep):
    shares: Shares

    def send(self, node: Node, position: int, gradient: np.ndarray) -> np.ndarray:
        share = super().send(node, position, gradient)
        self.shares.setdefault(node.inputs[position], {})[Edge(node, position)] = share
        return share


class _WatchingBypassed(_Watching, Bypassed):
    pass


class Flow:
    """One backward pass from J. It is empty unless J is one number that tracks a gradient."""

    @np.errstate(all="ignore")
    def __init__(self, J: Node) -> None:
        self.written = set(ancestors(J))  # the learner's nodes; any other is part of a stable route
        self.gradients: dict[Node, np.ndarray] = {}
        self.swept: Shares = {}  # what reaches the parameters
        self.bypassed: Shares = {}  # the textbook shares behind a stable route, which are only shown
        if not J.requires_grad or J.value.size != 1:
            return
        sweep = _Watching()
        sweep.shares = self.swept
        self.gradients = sweep.run({J: seed_for(J)})
        for node in sweep.routed:
            if route := route_of(node):
                self.swept.setdefault(route, {})[Edge(node, ROUTE)] = self.gradients[node]
        if sweep.routed:
            textbook = _WatchingBypassed(self.gradients)
            textbook.shares = self.bypassed
            self.gradients = textbook.complete(sweep.routed)
        self.gradients = {node: np.asarray(found, node.value.dtype) for node, found in self.gradients.items()}

    @np.errstate(all="ignore")
    def into(self, node: Node) -> dict[Edge, np.ndarray]:
        """The shares that add up to the node's gradient, in the order of the forward pass."""
        shares = dict(self.swept.get(node, {}))
        for edge, share in self.bypassed.get(node, {}).items():
            shares[edge] = shares[edge] + share if edge in shares else share
        return dict(sorted(shares.items(), key=lambda entry: (entry[0].user.order, entry[0].position)))
