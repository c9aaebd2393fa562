"""A backward pass in which (m, 1) met (m,) or (1, m), and became (m, m)."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ....engine.graph import Node, ancestors
from ....engine.types import Array
from ...edges import data_inputs
from ..repair import rebuilt
from ..structure import Structure
from .faulty_sweep import FaultySweep, Slip, instead
from .scene import Scene

_MOST_EXAMPLES = 10_000  # past this, the (m, m) takes a gigabyte
_MOST_LABELS = 2_000  # different ones, each of which costs a pass over the graph


def broadcast(scene: Scene) -> Iterator[Slip]:
    for node in filter(partial(_could_have_grown, scene), scene.nodes):
        table, m = _with_each_label(scene.graph, node), node.value.size
        says = f"letting shapes ({m}, 1) and ({m},) or (1, {m}) meet, and broadcast to ({m}, {m})"
        for square in () if table is None else (table, table.T):
            yield Slip(node, instead(square), says)


def _could_have_grown(scene: Scene, node: Node) -> bool:
    """Whether the node has one entry per example, and an (m, m) in its place fits the learner's shape."""
    m = node.value.size
    if not (1 < m <= _MOST_EXAMPLES and m in node.shape and node in scene.inside & scene.graph.sees_data):
        return False
    # Once summed, an (m, m) looks just like a missing 1/m, so that takes other evidence.
    fits = scene.yours.size == scene.node.value.size * m or "broadcast" in scene.suspects
    return fits and (node.name is not None or any(found.Z is node for found in scene.activations))


def _with_each_label(graph: Structure, node: Node) -> Array | None:
    """Entry (i, j) is the gradient that example i would have with the label of example j."""
    m, later = node.value.size, graph.after(node) - {node}
    labels = {
        (user, position): array.ravel()
        for user in later
        for position, array in data_inputs(user)
        if array.size == m and position < len(user.rules)
    }
    if not labels:
        return None
    kinds = np.stack(list(labels.values()), axis=1)
    _, examples, kind_of = np.unique(kinds, axis=0, return_index=True, return_inverse=True)
    if len(examples) > _MOST_LABELS:
        return None

    def gradient_with_label(example: int) -> Array:
        constants = {
            edge: np.full_like(edge[0].operands[edge[1]], row[example]) for edge, row in labels.items()
        }
        new = rebuilt(ancestors(graph.J), constants=constants)
        again = Structure(new[graph.J])
        return np.ravel(FaultySweep(again, again.after(new[node]), (), None, {}).gradient_at(new[node]))

    return np.stack([gradient_with_label(example) for example in examples], axis=1)[:, kind_of.ravel()]
