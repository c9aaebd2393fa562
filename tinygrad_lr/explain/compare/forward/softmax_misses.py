"""A softmax that is nearly right."""

from collections.abc import Iterator, Sequence

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node
from ....engine.types import Array
from ...edges import op_of, tracked_inputs
from ..repair import Repair
from ..structure import Structure
from .formulas import Formula, is_exponential, nearby
from .near_miss import Certainty, NearMiss, first_that_mends, small_edits
from .reading import called, sources


def softmax(z: Array, axis: int) -> Array:
    return np.exp(z) / np.exp(z).sum(axis, keepdims=True)


def softmax_misses(formula: Formula, graph: Structure) -> Iterator[NearMiss]:
    A, Z = formula.A, formula.Z
    axis = class_axis(Z, graph)
    if axis is None or A.op is not ops.DIVIDE or A.value.size != Z.value.size:
        return

    def is_softmax(repairs: Sequence[Repair] = ()) -> bool:
        return formula.equals(lambda z: softmax(z, axis), repairs)

    if is_softmax():
        return
    as_read = with_softmax_slope(A, Z, axis)
    whole = (written_anew(A, Z, axis),)
    if formula.equals(lambda z: softmax(-z, axis)):
        message = "This softmax is mirrored: the largest score gets the smallest probability."
        repairs = first_that_mends(small_edits(formula.nodes), is_softmax) or whole
        yield NearMiss("activation-formula", message, repairs, Certainty.POSSIBLE, as_read)
        return

    along = _along(Z, axis)
    top = A.inputs[0] if A.inputs[0] in sources(A) else Z
    total = [Repair(A.inputs[1], f"np.sum({{0}}{along})", (top,))]
    shifts = [node for node in formula.nodes if node.op is ops.MAX]
    largest = [Repair(node, f"np.max({{0}}{along})", (node.inputs[0],)) for node in shifts]
    repairs = first_that_mends([total, largest, total + largest], is_softmax)
    probabilities = formula.at(formula.probe)
    if not repairs and probabilities.shape == Z.shape and np.allclose(probabilities.sum(axis), 1, atol=1e-4):
        return  # it has a temperature

    message = "This softmax does not make the probabilities of each example add up to 1."
    if repairs and repairs == tuple(largest):
        message = "The largest score is not taken over the classes of each example."
    code = "activation-formula"
    if repairs and any(map(is_exponential, nearby(A.inputs[1], lambda node: node is Z))):
        code, scores = "softmax-axis", called(Z, "the scores")
        message += (
            f" The {Z.shape[axis]} classes are along axis {axis} of {scores}, whose shape is {Z.shape}."
        )
    yield NearMiss(
        code, message, repairs or whole, Certainty.LIKELY if repairs else Certainty.POSSIBLE, as_read
    )


def _along(Z: Node, axis: int) -> str:
    return f", axis={axis}, keepdims=True" if len(Z.shape) > 1 else ""


def written_anew(A: Node, Z: Node, axis: int) -> Repair:
    return Repair(A, f"np.exp({{0}}) / np.sum(np.exp({{0}}){_along(Z, axis)})", (Z,))


def with_softmax_slope(A: Node, Z: Node, axis: int) -> tuple[Repair, ...]:
    """A as a straight line in Z, with the slope that a softmax has where its value is A's."""
    line = f"{{0}} + {{0}} * ({{1}} - {{2}} - np.sum({{0}} * ({{1}} - {{2}}){_along(Z, axis)}))"
    return (Repair(A, line, (A.value, Z, Z.value)),) if A.shape == Z.shape else ()


def class_axis(Z: Node, graph: Structure) -> int | None:
    """The axis of the scores that comes from the weights, if it has several classes."""
    shape, turned = Z.shape, False
    while Z.op is not ops.MATMUL:
        inputs = [source for source in sources(Z) if source in graph.sees_data and source.value.size > 1]
        if not inputs or not (op_of(Z).elementwise or Z.op in (ops.TRANSPOSE, ops.COPY)):
            return None
        turned ^= Z.op is ops.TRANSPOSE
        Z = inputs[0]
    sides = [side for side, x in tracked_inputs(Z) if x not in graph.sees_data and len(x.shape) == 2]
    if len(sides) != 1 or len(shape) != len(Z.shape) or len(shape) > 2:
        return None
    axis = sides[0] ^ turned if len(shape) == 2 else 0
    return axis if shape[axis] > 1 else None
