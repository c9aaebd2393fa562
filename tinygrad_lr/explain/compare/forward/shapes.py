"""Predictions and labels that meet as (m, 1) and (m,) or (1, m), so that each example meets every label."""

from collections.abc import Iterator

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node, ancestors
from ....engine.types import Shape
from ...edges import constant, data_inputs, grew_square, op_of, tracked_inputs
from ..repair import Repair, rebuilt
from ..structure import Structure
from .near_miss import Certainty, NearMiss
from .reading import before_moves, is_square, sources


def grew(node: Node) -> bool:
    """Whether predictions and labels became (m, m) here, by broadcasting or as a column times a row."""
    is_outer_product = node.op is ops.MATMUL and node.value.ndim == 2 and node.operands[0].shape[-1] == 1
    is_m_by_m = is_outer_product and node.shape[0] == node.shape[1] > 1
    return (is_m_by_m or grew_square(node)) and any(data_inputs(node))


def shape_misses(graph: Structure) -> Iterator[NearMiss]:
    grown = [node for node in graph.written if grew(node) and _meets_predictions(node, graph)]
    if not grown:
        return
    repairs = tuple(map(_entry_by_entry, grown))
    try:
        rebuilt(ancestors(graph.J), repairs)
    except (ValueError, IndexError):  # what follows relies on the (m, m), so it was meant
        return
    first = grown[0]
    met = " and ".join(str(np.shape(x)) for x in first.operands)
    how = "multiply out" if first.op is ops.MATMUL else "broadcast"
    message = f"Shapes {met} {how} to {first.shape} here, so every example meets every label."
    means = [
        node
        for node in graph.between(first, ())
        if node.op is ops.DIVIDE and constant(node, 1) == first.value.size
    ]
    effects = tuple(Repair(node, "{0} / {1}", (node.inputs[0], len(first.value))) for node in means)
    around = [*sources(first), *(edge.user for edge in graph.uses[first])]
    is_in_a_loss = any(before_moves(node).op is ops.LOG or is_square(node) for node in around)
    certainty = Certainty.CERTAIN if is_in_a_loss else Certainty.IN_TRAINING
    yield NearMiss("broadcast", message, repairs, certainty, effects=effects)


def _meets_predictions(node: Node, graph: Structure) -> bool:
    """False for a layer with one feature and as many units as there are examples."""
    is_layer = any(user.op is ops.MATMUL and user.value.size > 1 for user in graph.between(node, ())[1:])
    return not is_layer and all(source in graph.sees_data for _, source in tracked_inputs(node))


def _entry_by_entry(node: Node) -> Repair:
    side, labels = next(data_inputs(node))
    texts = ["{0}", "{1}"]
    texts[side] = lined_up(texts[side], labels.shape, node.operands[1 - side].shape, texts[1 - side])
    inputs = list(node.inputs)
    turned = inputs[side]
    if texts[side].endswith(".T") and isinstance(turned, Node) and turned.op is ops.TRANSPOSE:
        inputs[side], texts[side] = turned.inputs[0], texts[side].removesuffix(".T")  # not Y.T.T
    formula = "{0} * {1}" if node.op is ops.MATMUL else str(op_of(node).formula)
    return Repair(node, formula.format(*texts), tuple(inputs))


def lined_up(text: str, shape: Shape, wanted: Shape, other: str) -> str:
    """How to write an array of this shape so that it meets `other`, of the wanted shape, entry by entry."""
    if shape == wanted or (1, *shape) == wanted:
        return text
    if shape == wanted[::-1]:
        return f"{text}.T"
    if len(wanted) == 1:
        return f"{text}.ravel()"
    return f"{text}.reshape(-1, 1)" if wanted[1:] == (1,) else f"{text}.reshape({other}.shape)"
