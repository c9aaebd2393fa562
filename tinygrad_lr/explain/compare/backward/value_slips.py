"""The slips in which a right rule is given the wrong value."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node
from ....engine.types import Array
from ...edges import Edge, tracked_inputs
from ..forward.weights import penalties
from .faulty_sweep import Slip, instead, times
from .scene import Scene
from .slips import product_with

_MOST_READS = 8  # the nearest to the wrong gradient
_MOST_OTHERS = 4  # values of the same shape, for each of those

# Makes the slip in which a rule gets another value, given that value and the words for the slip.
Misread = Callable[[Array, str], Slip]


def penalty_not_derivative(scene: Scene) -> Iterator[Slip]:
    has_two_uses = scene.node.op is None and len(scene.graph.uses.get(scene.node, ())) > 1
    for penalty in penalties(scene.graph) if has_two_uses else ():
        if penalty.parameter is not scene.node:
            continue
        edges = tuple(Edge(penalty.node, position) for position, _ in tracked_inputs(penalty.node))
        W = penalty.node.operands[0]
        if any(user.operands[position].shape != W.shape for user, position in edges):
            continue  # W.T @ W
        is_l1 = penalty.node.op is ops.ABSOLUTE
        terms = np.abs(W) if is_l1 else W**2
        says = f"adding the penalty on {scene.name} itself, in place of its derivative"
        for wrong in (terms, np.full_like(W, terms.sum())):
            for factor in (1,) if is_l1 else (1, 2):  # with the cost's 1/2, or with the derivative's factor
                yield Slip(edges, instead(wrong * penalty.weight * factor / len(edges)), says)


def overwritten(scene: Scene) -> Iterator[Slip]:
    """By its own gradient, as after `dZ = A; dZ -= y`, or by a later value of the same variable."""
    for node, misread in _reads(scene):
        name = scene.called(node)
        for other in _same_shape(scene, node):
            if other.name == node.name and other.order > node.order:
                yield misread(
                    other.value, f"reading {name} after it was overwritten by {scene.called(other)}"
                )
        layer = next((f for f in scene.graph.activations if f.A is node), None)
        for owner in (node, layer.Z) if layer else ():
            gradient = np.broadcast_to(scene.point.textbook.get(owner, 0.0), node.shape)
            for m in (1, *scene.counts[-1:]):
                says = f"reading {name} after it was overwritten by the gradient of {scene.called(owner)}"
                yield misread(gradient * m, says)


def wrong_value(scene: Scene) -> Iterator[Slip]:
    input_of = {f.A: f.Z for f in scene.activations}  # its own input would be a mistake in the derivative
    for node, misread in _reads(scene):
        for other in _same_shape(scene, node):
            if other.name != node.name and other is not input_of.get(node):
                yield misread(other.value, f"reading {scene.called(other)} in place of {scene.called(node)}")


def _reads(scene: Scene) -> list[tuple[Node, Misread]]:
    """The named values of the forward pass that a rule reads."""
    found: list[tuple[Node, Misread]] = []
    for edge in scene.products[:_MOST_READS]:
        other = edge.user.inputs[1 - edge.position]
        if isinstance(other, Node) and other.requires_grad:
            is_turned = other.op is ops.TRANSPOSE and not other.name
            found.append((other.inputs[0] if is_turned else other, partial(_in_product, edge, is_turned)))
    for f in scene.activations[:_MOST_READS]:
        if f.kind in _SLOPE_FROM_OUTPUT:
            found.append((f.A, partial(_in_derivative, f.Z, f.A, f.kind)))
    return [(node, misread) for node, misread in found if node.name]


def _in_product(edge: Edge, is_turned: bool, value: Array, says: str) -> Slip:
    other = instead(value.T if is_turned else value)
    return Slip((edge,), partial(product_with, edge, np.asarray, other), says, reads=edge.user)


_SLOPE_FROM_OUTPUT: dict[str, Callable[[Array], Array]] = {
    "sigmoid": lambda A: A * (1 - A),
    "tanh": lambda A: 1 - A**2,
    "ReLU": lambda A: A > 0,
}


def _in_derivative(Z: Node, A: Node, kind: str, value: Array, says: str) -> Slip:
    return Slip(Z, times(_SLOPE_FROM_OUTPUT[kind](value)), says, reads=A)


def _same_shape(scene: Scene, node: Node) -> list[Node]:
    named = (other for other in scene.graph.written if other.name and other is not node)
    return list(islice((other for other in named if other.shape == node.shape), _MOST_OTHERS))
