"""The faults in the data that show in a cost's graph."""

from collections.abc import Iterator

import numpy as np

from ..._text import joined_with_and
from ...engine.graph import Node, ancestors
from ...engine.types import Array, Input
from .finding import Finding
from .forward.cross_entropy import CrossEntropy
from .forward.reading import called, value_of
from .mistakes import advice_on, finding
from .sample import Sample

_MOST_LABELS = 4  # that a message lists


def data_findings(J: Node) -> list[Finding]:
    return list(_nan_in_data(J)) or list(_labels_not_binary(J))


def _nan_in_data(J: Node) -> Iterator[Finding]:
    if np.isfinite(J.value).all():
        return
    for node in ancestors(J):
        arrays = node.inputs[: len(node.op.rules)] if node.op else ()
        for source in filter(_is_given_data, arrays):
            missing = np.argwhere(np.isnan(value_of(source)))
            if len(missing):
                count = f"{len(missing):,} NaNs, the first" if len(missing) > 1 else "a NaN"
                message = (
                    f"{called(source, 'The data')} has {count}{_place(missing[0].tolist())}, "
                    f"so the cost is NaN. {advice_on('nan-in-data')}"
                )
                origin = source if isinstance(source, Node) else node
                yield finding("nan-in-data", message, origin.line, node=origin)
                return


def _is_given_data(source: Input) -> bool:
    if isinstance(source, Node):
        return source.op is None and not source.requires_grad
    return isinstance(source, np.ndarray)


def _place(index: list[int]) -> str:
    if len(index) == 2:
        return f" in row {index[0]}, column {index[1]} (counting from 0)"
    return f" at index {', '.join(map(str, index))}" if index else ""


def _labels_not_binary(J: Node) -> Iterator[Finding]:
    cost = CrossEntropy(J)
    labels = cost.labels if cost.is_weighted_sum else None
    if labels is None or np.all(np.abs(labels - 0.5) < 0.5001):  # a label of 0.9 is a smoothed one
        return
    source = cost.labels_source()
    given = labels if source is None else value_of(source)
    if np.all(np.abs(given - 0.5) < 0.5001):  # the labels are fine, so the formula is not
        return
    values = [f"{value + 0:g}" for value in np.unique(np.round(given, 4))]
    listed = joined_with_and(values) if len(values) <= _MOST_LABELS else f"from {values[0]} to {values[-1]}"
    effect = "With others it can fall below 0, and never stop."
    if cost.sign * J.value.item() < 0:
        effect = f"That is why the cost is below 0, at {J.value.item():.4g}."
    holder = f" in {name}" if (name := called(source, "")) else ""
    message = (
        f"The labels{holder} are {listed}, but a cross-entropy needs 0 and 1. "
        f"{effect} {advice_on('labels-not-binary')}"
    )
    origin = source if isinstance(source, Node) and source.line else cost.logs[0].node
    yield finding("labels-not-binary", message, origin.line, node=origin)


def cut_gradients(sample: Sample) -> dict[str, Finding]:
    """The gradients that would be right, had they not been stored in an array of integers."""
    whole = {name: node for name, node in sample.nodes.items() if _is_whole(sample.gradients[node])}
    found = {}
    for name, node in whole.items():
        yours, true = np.ravel(sample.gradients[node]), np.ravel(sample.right(node))
        if (
            yours.shape == true.shape
            and np.array_equal(yours, np.trunc(true))
            and not np.allclose(yours, true)
        ):
            worst = int(np.argmax(np.abs(yours - true)))
            message = (
                f"The gradient of {name} is stored in an array of integers, which cuts {true[worst]:.3g} to "
                f"{yours[worst]}. np.zeros_like makes such an array if {name} holds integers. "
                f"{advice_on('integer-gradient')}"
            )
            found[name] = finding("integer-gradient", message, node.line, node=node)
    return found


def _is_whole(gradient: Array) -> bool:
    return isinstance(gradient, np.ndarray) and gradient.ndim > 0 and gradient.dtype.kind in "iu"
