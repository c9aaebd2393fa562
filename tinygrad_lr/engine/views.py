"""Views, such as Z[0] and W.T. As in NumPy, a view follows its base, and a write to it reaches the base."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from . import operations as ops
from .core.node import Node
from .core.operation import Operation
from .evaluator import Evaluator, current
from .lines import refusal
from .types import Array, Input, Value

if TYPE_CHECKING:
    from .tensor import Tensor


class Move(NamedTuple):
    """One step from a base to its view, with the steps before it."""

    op: Operation
    settings: Sequence[Input]
    before: Move | None


class View:
    """How a Tensor comes from its base."""

    def __init__(self, base: Tensor, base_node: Node, last: Move, evaluator: Evaluator) -> None:
        self.base, self.last = base, last
        self.base_node = base_node  # when the base moves on from this node, the view is out of date
        self.evaluator = evaluator  # a view that was taken under no_grad stays outside the graph

    @classmethod
    def of(cls, source: Tensor, op: Operation, settings: Sequence[Value]) -> View:
        """The view that this step takes of the source, which may be a view itself."""
        inputs = [getattr(part, "node", part) for part in settings] if op is ops.INDEX else settings
        earlier, evaluator = source._view, current()
        if earlier is None:
            return cls(source, source._node, Move(op, inputs, None), evaluator)
        evaluator = evaluator if earlier.evaluator.tracks else earlier.evaluator
        return cls(earlier.base, earlier.base_node, Move(op, inputs, earlier.last), evaluator)

    def is_entries_of(self, tensor: Tensor, parts: Sequence[Value]) -> bool:
        """Whether this view is tensor[parts], taken with the graph tracked or not as it is now."""
        base, before = (tensor._view.base, tensor._view.last) if tensor._view else (tensor, None)
        if self.base is not base or self.last.before is not before or self.last.op is not ops.INDEX:
            return False
        same_parts = list(map(id, self.last.settings)) == list(map(id, parts))
        return same_parts and self.evaluator.tracks == current().tracks

    def moves(self) -> list[Move]:
        """The steps, from the base on."""
        moves = [self.last]
        while moves[-1].before:
            moves.append(moves[-1].before)
        return moves[::-1]

    def nodes(self, evaluator: Evaluator) -> list[Node]:
        """The base as it is now, then the result of each step."""
        nodes = [self.base.node]
        for move in self.moves():
            nodes.append(evaluator.evaluate(move.op, [nodes[-1], *move.settings]))
        return nodes

    def of_array(self, array: Array) -> Array:
        for move in self.moves():
            array = move.op.forward(array, *move.settings)
        return array

    def base_with(self, new: Node, evaluator: Evaluator) -> Node:
        """What the base becomes when the view becomes `new`. The steps are undone, the last one first."""
        if evaluator.tracks and not self.evaluator.tracks and self.base.requires_grad:
            raise refusal(
                "writes to a view that was taken under no_grad. Take the view again outside that block"
            )
        for move, before in reversed(list(zip(self.moves(), self.nodes(evaluator), strict=False))):
            if move.op is ops.INDEX:
                new = evaluator.evaluate(ops.ASSIGN, [before, new, *move.settings])
            elif move.op is ops.RESHAPE:
                new = evaluator.evaluate(ops.RESHAPE, [new, before.shape])
            elif move.op is ops.TRANSPOSE:
                axes = move.settings[0]
                new = evaluator.evaluate(ops.TRANSPOSE, [new, axes and tuple(np.argsort(axes).tolist())])
            else:
                raise refusal(
                    "writes to a broadcast array, which NumPy does not allow either. Write to a .copy()"
                )
        return new


def is_view(result: Array, source: Value) -> bool:
    """Whether NumPy gave a view of the source. It copies for a list of positions, and for some reshapes."""
    base = result.base
    if base is None or type(result) is not np.ndarray or not hasattr(source, "_node"):
        return False
    return base is source._node.value or base is source._node.value.base
