"""The engine's backward sweep, with mistakes made on purpose."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine import operations as ops
from ...engine.node import Node
from ...engine.sweep import Sweep
from ..edges import Edge
from .anatomy import Anatomy
from .habits import at_kink


@dataclass(frozen=True, eq=False)
class Slip:
    """One mistake at one place.

    `bend` gets the gradient at that place, or at the node `reads`, and returns the mistaken one.
    """

    at: Node | tuple[Edge, ...]  # a node's whole gradient, or the shares that go along some edges
    bend: Callable[[Any], Any]
    says: str = ""  # completes "It is what you get by ..."
    reads: Node | None = None
    code: str = ""

    @property
    def touches(self) -> set[Node]:
        places = {self.at} if isinstance(self.at, Node) else {user.inputs[i] for user, i in self.at}
        return places | ({self.reads} if self.reads is not None else set())


def times(factor: Any) -> Callable[[Any], Any]:
    return lambda gradient: gradient * factor


def instead(replacement: Any) -> Callable[[Any], Any]:
    return lambda gradient: replacement


class Bent(Sweep):
    """Goes only through `wanted`, and reuses the shares in `sound` wherever no slip has had an effect."""

    def __init__(
        self,
        anatomy: Anatomy,
        wanted: Collection[Node],
        slips: Sequence[Slip],
        tie: float | None,
        sound: dict[Any, Any],
    ) -> None:
        super().__init__()
        self.anatomy, self.wanted, self.tie, self.sound = anatomy, wanted, tie, sound
        self.slips: dict[Any, list[Slip]] = {}
        for slip in slips:
            for place in [slip.at] if isinstance(slip.at, Node) else slip.at:
                self.slips.setdefault(place, []).append(slip)
        self.touched = {node for slip in slips for node in slip.touches}
        self.affected: set[Node] = set()
        self.arrived: dict[Node, Any] = {}

    def gradient_at(self, target: Any) -> Any:
        J: Any = self.anatomy.J
        self.touched.add(target)
        return self.run({J: J.seed()}).get(target)

    def arrive(self, node: Node, gradient: Any) -> Any:
        # A stable route would go around the very place that we are asking about.
        self.takes_routes = self.touched.isdisjoint(self.anatomy.bypassed.get(node, ()))
        if not self.takes_routes:
            self.affected.add(node)
            self.gated.add(node)  # a label of 0 silences its log(0)
        for slip in self.slips.get(node, ()):
            self.affected.add(node)
            gradient = self._bent(slip, gradient)
        self.arrived[node] = gradient
        return gradient

    def follows(self, node: Any, position: int, source: Node) -> bool:
        if node in self.affected:
            self.affected.add(source)
        return source in self.wanted and super().follows(node, position, source)

    def rule(self, node: Any, position: int, gradient: Any) -> Any:
        share = super().rule(node, position, gradient)
        return share if self.tie is None else at_kink(node, position, gradient, share, self.tie)

    def send(self, node: Any, position: int, gradient: Any) -> Any:
        edge, source = (node, position), node.inputs[position]
        if gradient.shape != node.shape and (node.op is ops.MATMUL or source.size == node.size):
            share = self.rule(node, position, gradient)  # a wrong shape spreads, as it does in NumPy
        elif node in self.affected:
            share = super().send(node, position, gradient)
        else:
            if edge not in self.sound:
                self.sound[edge] = super().send(node, position, gradient)
            share = self.sound[edge]
        for slip in self.slips.get(edge, ()):
            self.affected.add(source)
            share = self._bent(slip, share)
        return share

    def _bent(self, slip: Slip, gradient: Any) -> Any:
        return np.asarray(slip.bend(gradient if slip.reads is None else self.arrived[slip.reads]))
