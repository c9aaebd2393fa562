"""The mistake that needs a check of its own: (m, 1) met (m,) or (1, m), and became (m, m)."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ..edges import data_inputs, grew_square, tracked_inputs
from ..replay import as_written, replay
from .anatomy import Anatomy
from .bent import Bent, Slip, instead
from .scene import Scene

_MOST_EXAMPLES = 10_000  # past this, the (m, m) takes a gigabyte
_MOST_LABELS = 2_000  # different ones, each of which costs a pass over the graph


def broadcast(scene: Scene) -> Iterator[Slip]:
    J = scene.anatomy.J
    same = {node: node for node in scene.anatomy.written}
    if grown := [node for node in same if grew(node)]:
        try:
            same = replay(J, {}, _lined_up)
        except ValueError:  # what follows relies on the (m, m), so it was meant
            return
        says = "pairing each example with its own label, which your forward pass does not do"
        meant, m = _gradient(same[J], same[scene.node]), len(grown[0])
        for factor in (1, m):  # a mean over (m, m) divided by m once too often
            yield Slip(scene.node, instead(meant * factor), says)

    for node in filter(partial(_could_have_grown, scene), scene.nodes):
        table, m = _with_each_label(same[J], same[node]), node.size
        says = f"letting shapes ({m}, 1) and ({m},) or (1, {m}) meet, and broadcast to ({m}, {m})"
        for square in () if table is None else (table, table.T):
            for factor in (1, m) if grown else (1,):
                yield Slip(node, instead(square * factor if factor > 1 else square), says)


def _could_have_grown(scene: Scene, node: Any) -> bool:
    """Whether the node has one entry per example, and an (m, m) in its place fits the learner's shape."""
    m = node.size
    if not (1 < m <= _MOST_EXAMPLES and m in node.shape and node in scene.inside & scene.anatomy.sees_data):
        return False
    # Once summed, an (m, m) looks just like a missing 1/m, so that takes other evidence.
    fits = scene.yours.size == scene.node.size * m or "broadcast" in scene.suspects
    return fits and (node.name is not None or any(found.Z is node for found in scene.activations))


def grew(node: Any) -> bool:
    """Whether predictions and labels were broadcast to (m, m) here."""
    return grew_square(node) and any(data_inputs(node))


def describe_growth(node: Any) -> str:
    met = " and ".join(str(np.shape(x)) for x in node.operands if np.size(x) > 1)
    return f"shapes {met} broadcast to {node.shape} in its {node.op.name}, so every example met every label"


def _lined_up(node: Any, inputs: list[Any]) -> Any:
    if node.requires_grad and node.op.elementwise:
        shape = inputs[next(tracked_inputs(node))[0]].shape
        for position, labels in data_inputs(node):
            if labels.size in shape and labels.size == np.prod(shape):
                inputs[position] = labels.reshape(shape)
    return as_written(node, inputs)


def _gradient(J: Any, node: Any) -> Any:
    anatomy = Anatomy(J)
    found = Bent(anatomy, anatomy.after(node), (), None, {}).gradient_at(node)
    return np.zeros(node.shape) if found is None else found


def _with_each_label(J: Any, node: Any) -> np.ndarray | None:
    """Entry (i, j) is the gradient that example i would have with the label of example j."""
    m, later = node.size, Anatomy(J).after(node) - {node}
    labels = {
        (user, position): array.ravel()
        for user in later
        for position, array in data_inputs(user)
        if array.size == m
    }
    if not labels:
        return None
    kinds = np.stack(list(labels.values()), axis=1)
    _, examples, kind_of = np.unique(kinds, axis=0, return_index=True, return_inverse=True)
    if len(examples) > _MOST_LABELS:
        return None

    def gradient_with_label(example: int) -> Any:
        def rebuild(user: Any, inputs: list[Any]) -> Any:
            for position, array in data_inputs(user):
                if (user, position) in labels:
                    inputs[position] = np.full_like(array, array.flat[example])
            return as_written(user, inputs)

        new = replay(J, {}, rebuild)
        return np.ravel(_gradient(new[J], new[node]))

    return np.stack([gradient_with_label(example) for example in examples], axis=1)[:, kind_of.ravel()]
