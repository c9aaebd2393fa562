"""The slips in a backward pass that are about signs, counts, shapes and paths.

A slip makes a mistake at one place. It is named as a cause only if the learner's numbers come out.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from ....engine.types import Array, Shape
from ...edges import Edge, op_of, rule_of
from .faulty_sweep import Change, Slip, times
from .scene import Scene


def missing_average(scene: Scene) -> Iterator[Slip]:
    for part, m in product(scene.parts, scene.counts):
        if part.is_term:
            yield Slip(part.at, times(m), f"leaving 1/m out of {part.text} (m = {m:g})")


def extra_average(scene: Scene) -> Iterator[Slip]:
    totals = sorted({n for total in scene.graph.totals for n in (total.count, *total.axes)})
    how = "once too often" if scene.counts else "although the cost is a sum"
    for part, m in product(scene.parts, scene.counts or totals):
        if part.is_term:
            yield Slip(part.at, times(1 / m), f"dividing {part.text} by m = {m:g} {how}")
    if "extra-average" in scene.suspects:  # a loop over the layers makes the same slip in each
        for m, layers in product(scene.counts, range(2, len(scene.products) + 1)):
            yield Slip(
                scene.node, times(m**-layers), f"dividing by m = {m:g} again in each of {layers} layers"
            )


def wrong_count(scene: Scene) -> Iterator[Slip]:
    for part, m, n in product(scene.parts, scene.counts, scene.graph.dimensions):
        if part.is_term and n != m:
            yield Slip(part.at, times(m / n), f"dividing {part.text} by {n} in place of {m:g}")


def sign(scene: Scene) -> Iterator[Slip]:
    for part in scene.parts:
        if not part.is_half_a_square:
            yield Slip(part.at, times(-1), f"flipping the sign of {part.text}")


def elementwise_product(scene: Scene) -> Iterator[Slip]:
    for edge in scene.products:
        user, other = edge.user, edge.user.operands[1 - edge.position]
        shapes = (scene.yours.shape, scene.yours.shape[::-1], user.operands[edge.position].shape)
        for turn, factor in product((np.asarray, np.transpose), (other, other.T)):
            if _broadcast_shape(turn(user.value), factor) in shapes:
                says = f"writing * for @ on the way back through {scene.called(user)}"
                yield Slip((edge,), partial(_entry_by_entry, turn, factor), says, reads=user)


def _entry_by_entry(turn: Change, factor: Array, gradient: Array) -> Array:
    return turn(gradient) * factor


def _broadcast_shape(a: Array, b: Array) -> Shape | None:
    try:
        return np.broadcast_shapes(a.shape, b.shape)
    except ValueError:
        return None


def transposed(scene: Scene) -> Iterator[Slip]:
    if scene.node.value.ndim > 1:
        yield Slip(scene.node, np.transpose, "transposing the right gradient")
        for mix_up in _MIX_UPS[:2]:
            yield Slip(scene.node, mix_up, "reshaping the result where it needed a transpose")
    for edge, mix_up in product(scene.products, _MIX_UPS):
        user, other = edge.user, edge.user.operands[1 - edge.position]
        how = "missing a transpose" if mix_up is np.transpose else "reshaping in place of transposing"
        says = f"{how} on the way back through {scene.called(user)}"
        if _changes(mix_up, user.operands[edge.position]):
            yield Slip((edge,), mix_up, says)
        if _changes(mix_up, other):
            yield Slip((edge,), partial(product_with, edge, np.asarray, mix_up), says, reads=user)
        if _changes(mix_up, user.value):
            yield Slip((edge,), partial(product_with, edge, mix_up, np.asarray), says, reads=user)


_MIX_UPS: list[Change] = [
    lambda x: x.reshape(x.shape[::-1]).T,
    lambda x: x.T.reshape(x.shape),
    np.transpose,
]


def _changes(mix_up: Change, x: Array) -> bool:
    """Whether it scrambles this matrix and still fits into the product."""
    return x.ndim == 2 and min(x.shape) > 1 and (mix_up is np.transpose) == (x.shape[0] == x.shape[1])


def product_with(edge: Edge, on_gradient: Change, on_other: Change, g: Array) -> Array:
    """The share along an edge of a matrix product, with a change to either factor."""
    user, position = edge
    operands = [x if index == position else on_other(x) for index, x in enumerate(user.operands)]
    return rule_of(user, position)(on_gradient(g), user.value, *operands)


def not_summed(scene: Scene) -> Iterator[Slip]:
    for edge in scene.edges:
        user, source = edge.user, edge.user.inputs[edge.position]
        if op_of(user).elementwise and source.value.size == scene.node.value.size < user.value.size:
            axes = tuple(axis for axis, n in enumerate(user.shape) if n > 1)
            ways: dict[tuple[int, ...], str] = {
                axes: "summing over every axis",
                (): "not summing the gradient",
            }
            ways |= {(axis,): "summing along the wrong axis" for axis in axes}
            padded = (1,) * (user.value.ndim - source.value.ndim) + source.shape
            for (summed, how), m in product(ways.items(), (1, *scene.counts)):
                left = tuple(1 if axis in summed else n for axis, n in enumerate(user.shape))
                if left != padded and math.prod(left) == scene.yours.size:
                    says = f"{how}, where {scene.name} was broadcast to {user.shape}"
                    yield Slip((edge,), partial(_summed_over, edge, summed, m), says, reads=user)


def _summed_over(edge: Edge, axes: tuple[int, ...], m: float, g: Array) -> Array:
    user, position = edge
    return np.sum(rule_of(user, position)(g, user.value, *user.operands) * m, axes, keepdims=True)


def missing_path(scene: Scene) -> Iterator[Slip]:
    for part in scene.branches:
        # A plain 0 also adds to a gradient that some other mistake has put out of shape.
        is_last = all(user.inputs[position] is scene.node for user, position in part.edges)
        yield Slip(part.at, _nothing if is_last else np.zeros_like, f"leaving out {part.text}")


def _nothing(gradient: Array) -> Array:
    return gradient.dtype.type(0)


def scaled(scene: Scene) -> Iterator[Slip]:
    """The places only: the factor is fitted to the learner's numbers once all else has failed."""
    for part in scene.parts:
        if part.is_term:
            yield Slip(part.at, times(1), f"multiplying {part.text} by")
