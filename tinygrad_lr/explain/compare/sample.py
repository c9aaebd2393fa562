"""What the diagnosis is given: a cost, and the learner's gradients for it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...engine.graph import Node
from ...engine.safe_sweep import SafeSweep
from ...engine.types import Array
from .repair import Repair, repaired
from .structure import Structure


@dataclass(frozen=True, eq=False)
class Sample:
    """The gradients at one value of the parameters, such as one step of a training loop."""

    J: Node
    gradients: dict[Node, Array]  # by the node that each belongs to
    names: dict[Node, str] = field(default_factory=dict)  # where the learner's is not the node's own
    number: int = 0  # 1 for compare's second point

    @cached_property
    def graph(self) -> Structure:
        return Structure(self.J)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """The nodes that have a gradient, each under a name of its own."""
        found: dict[str, Node] = {}
        for number, node in enumerate(self.gradients, 1):
            name = self.names.get(node) or node.name or f"param{number}"
            found[f"{name}_{number}" if name in found else name] = node
        return found

    @cached_property
    def _right(self) -> dict[Node, Array]:
        return SafeSweep().run({self.J: np.ones_like(self.J.value)})

    def right(self, node: Node) -> Array:
        """The node's gradient by autodiff."""
        return np.asarray(self._right[node]) if node in self._right else np.zeros(node.shape)

    def repaired(self, repairs: Iterable[Repair]) -> Sample:
        new = repaired([self.J], repairs)
        gradients = {new.get(node, node): gradient for node, gradient in self.gradients.items()}
        names = {new.get(node, node): name for name, node in self.nodes.items()}
        return Sample(new[self.J], gradients, names, self.number)

    def divided_by(self, factor: float) -> Sample:
        if factor == 1:
            return self
        return Sample(
            self.J, {node: x / factor for node, x in self.gradients.items()}, self.names, self.number
        )
