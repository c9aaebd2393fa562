"""The engine's backward sweep, with mistakes made on purpose."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node
from ....engine.safe_sweep import SafeSweep
from ....engine.types import Array
from ...edges import Edge
from ..structure import Structure
from .conventions import at_kink

Change = Callable[[Array], Array]  # from the right gradient to the mistaken one

_LARGE = 200_000  # entries of data, from which a product with it is most of a sweep's time
_FEW_FEATURES = 8


@dataclass(frozen=True, eq=False)
class Slip:
    """One mistake at one place.

    `change` gets the gradient at that place, or at the node `reads`, and returns the mistaken one.
    """

    at: Node | tuple[Edge, ...]  # a node's whole gradient, or the shares that go along some edges
    change: Change
    says: str = ""  # completes "It is what you get by ..."
    reads: Node | None = None
    code: str = ""
    family: str = ""  # shared by the slips that one line makes in each layer

    @property
    def touches(self) -> set[Node]:
        places = {self.at} if isinstance(self.at, Node) else {user.inputs[i] for user, i in self.at}
        return places | ({self.reads} if self.reads is not None else set())


def times(factor: Array | float) -> Change:
    return lambda gradient: gradient * factor


def instead(replacement: Array) -> Change:
    return lambda gradient: replacement


class FaultySweep(SafeSweep):
    """Goes only through `wanted`, and reuses the shares in `sound` wherever no slip has had an effect."""

    def __init__(
        self,
        graph: Structure,
        wanted: Collection[Node],
        slips: Sequence[Slip],
        tie: float | None,
        sound: dict[tuple[Node, int], Array],
    ) -> None:
        super().__init__()
        self.graph, self.wanted, self.tie, self.sound = graph, wanted, tie, sound
        self.slips: dict[Node | tuple[Node, int], list[Slip]] = {}
        for slip in slips:
            for place in [slip.at] if isinstance(slip.at, Node) else slip.at:
                self.slips.setdefault(place, []).append(slip)
        self.touched = {node for slip in slips for node in slip.touches}
        self.affected: set[Node] = set()
        self.arrived: dict[Node, Array] = {}

    def gradient_at(self, target: Node) -> Array:
        J = self.graph.J
        self.touched.add(target)
        found = self.run({J: np.ones_like(J.value)}).get(target)
        return np.zeros(target.shape) if found is None else np.asarray(found)

    def arrive(self, node: Node, gradient: Array) -> Array:
        # A stable route would go around the very place that we are asking about.
        self.takes_routes = self.touched.isdisjoint(self.graph.bypassed.get(node, ()))
        if not self.takes_routes:
            self.affected.add(node)
            self.gated.add(node)  # a label of 0 silences its log(0)
        for slip in self.slips.get(node, ()):
            self.affected.add(node)
            gradient = self._changed(slip, gradient)
        self.arrived[node] = gradient
        return gradient

    def follows(self, node: Node, position: int, source: Node) -> bool:
        if node in self.affected:
            self.affected.add(source)
        return source in self.wanted and super().follows(node, position, source)

    def rule(self, node: Node, position: int, gradient: Array) -> Array:
        share = super().rule(node, position, gradient)
        return share if self.tie is None else at_kink(node, position, gradient, share, self.tie)

    def send(self, node: Node, position: int, gradient: Array) -> Array:
        edge, source = (node, position), node.inputs[position]
        if gradient.shape != node.shape and (node.op is ops.MATMUL or source.value.size == node.value.size):
            share = self.rule(node, position, gradient)  # a wrong shape spreads, as it does in NumPy
        elif node in self.affected:
            share = super().send(node, position, gradient)
        else:
            if edge not in self.sound:
                self.sound[edge] = super().send(node, position, gradient)
            share = self.sound[edge]
        for slip in self.slips.get(edge, ()):
            self.affected.add(source)
            share = self._changed(slip, share)
        return share

    def _changed(self, slip: Slip, gradient: Array) -> Array:
        return np.asarray(slip.change(gradient if slip.reads is None else self.arrived[slip.reads]))


class RoughSweep(FaultySweep):
    """Works out a large layer's gradient for a few features only, and gives NaN for the others.

    That is enough to turn nearly every wrong guess away.
    """

    def rule(self, node: Node, position: int, gradient: Array) -> Array:
        if node not in self.affected or not is_large_layer(node, position) or gradient.shape != node.shape:
            return super().rule(node, position, gradient)
        X, share = node.operands[1 - position], np.full(node.operands[position].shape, np.nan)
        few = np.linspace(0, X.shape[position] - 1, _FEW_FEATURES + 2)[1:-1].astype(int)
        if position == 1:  # X @ W
            share[few] = X[:, few].T @ gradient
        else:
            share[..., few] = gradient @ X[few].T
        return share


def is_large_layer(node: Node, position: int) -> bool:
    """Whether it multiplies the weights at this position by a large table of data."""
    if node.op is not ops.MATMUL or getattr(node.inputs[1 - position], "requires_grad", False):
        return False
    X, W = node.operands[1 - position], node.operands[position]
    return X.ndim == 2 and W.ndim <= 2 and X.size > _LARGE and X.shape[position] > 4 * _FEW_FEATURES
