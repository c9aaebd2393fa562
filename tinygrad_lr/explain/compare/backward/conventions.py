"""Where right code may differ from autodiff: the slope at a kink, and the epsilon that guards a log."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node
from ....engine.types import Array
from ...edges import constant, tracked_inputs
from ..repair import Repair

_LARGEST_GUARD = 1.1e-5


class Conventions(NamedTuple):
    tie: float | None = None  # the slope of ReLU at exactly 0; None leaves it to the engine
    ignores_guards: bool = False  # the cost has log(A + 1e-8) or a clip, and the gradient does not


def possible_conventions(nodes: list[Node]) -> list[Conventions]:
    kinked = any(np.any(on_kink(node)) for node in nodes)
    guarded = any(map(_is_guard, nodes))
    ties = [0.0, 1.0, None] if kinked else [None]
    return [Conventions(tie, ignores) for ignores in (False, True)[: 1 + guarded] for tie in ties]


def at_kink(node: Node, position: int, gradient: Array, share: Array, tie: float) -> Array:
    """The share, with the slope on one side wherever the operation has two."""
    entries = on_kink(node)
    if entries is None:
        return share
    last = max(dict(tracked_inputs(node)))
    slope = 2 * tie - 1 if node.op is ops.ABSOLUTE else tie if position == last else 1 - tie
    return np.where(entries, gradient * slope, share)


def on_kink(node: Node) -> Array | None:
    """The entries at which the operation has two slopes."""
    if node.op in (ops.MAXIMUM, ops.MINIMUM):
        return np.equal(*node.operands)
    if node.op is ops.ABSOLUTE:
        return node.operands[0] == 0
    if node.op in (ops.WHERE, ops.MULTIPLY, ops.ASSIGN):  # np.where(Z > 0, Z, 0), Z * (Z > 0), Z[Z < 0] = 0
        masks = [mask for mask in node.operands if getattr(mask, "dtype", None) == np.dtype(bool)]
        for mask, (position, _) in product(masks, tracked_inputs(node)):
            Z = node.operands[position]
            if any(np.array_equal(mask, side) for side in (Z > 0, Z >= 0, Z < 0, Z <= 0)):
                return (Z == 0) & (node.value == 0)
    return None


def guard_removals(nodes: list[Node]) -> list[Repair]:
    guards = filter(_is_guard, nodes)
    return [Repair(node, "{0}.copy()", (next(tracked_inputs(node))[1],)) for node in guards]


def _is_guard(node: Node) -> bool:
    """Whether it keeps a probability off 0 or 1."""
    if node.op not in (ops.ADD, ops.MAXIMUM, ops.MINIMUM) or not node.requires_grad:
        return False
    number = constant(node, 0) or constant(node, 1)
    if number is None or not 0 < (1 - number if node.op is ops.MINIMUM else number) <= _LARGEST_GUARD:
        return False
    guarded = node.operands[next(tracked_inputs(node))[0]]
    return bool(np.all((guarded >= 0) & (guarded <= 1)))
