"""Building a graph again at other values of its leaves."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..engine.mode import using
from ..engine.node import Group, Node, ancestors
from ..engine.operands import check_borrowed
from ..engine.tensor import apply, leaf

Rebuild = Callable[[Any, list[Any]], Any]  # (an old node, its new inputs) -> the new node


def values_in(J: Node) -> dict[Any, Any]:
    """The value that each node had when J was computed, oldest first. `W.data` may have moved on since."""
    values: dict[Node, Any] = {}
    for node in ancestors(J):
        values[node] = node.value
        for source, operand in zip(node.inputs, node.operands, strict=True):
            if isinstance(source, Node):
                values[source] = operand
    return values


def as_written(node: Any, inputs: list[Any]) -> Any:
    return apply(node.op, *inputs)


@np.errstate(all="ignore")  # the new nodes show any overflow themselves
def replay(
    J: Node, new_values: Mapping[Any, Any], rebuild: Rebuild = as_written, dtype: Any = None
) -> dict[Any, Any]:
    """Run J's operations again, and map each old node to its new one. Names and groups are kept.

    A node in `new_values` becomes a leaf with that value, in its own shape and dtype. Plain arrays in the
    graph, such as a mask that came from a comparison, stay as they were. `rebuild` may change an
    operation, and `dtype` changes the precision of the tracked leaves.
    """
    new: dict[Any, Any] = {}

    def moved(source: Any, otherwise: Any) -> Any:
        return new.get(source, otherwise) if isinstance(source, Node) else otherwise

    with using(tracks=True):
        for node, value in values_in(J).items():
            precision = dtype if dtype and node.requires_grad else value.dtype
            if node in new_values:
                again = leaf(np.array(new_values[node], precision).reshape(value.shape))
            elif node.op is None:
                again = leaf(np.asarray(value, precision))
            else:
                check_borrowed(node)
                again = rebuild(node, list(map(moved, node.inputs, node.operands)))
                if node.group:
                    again.group = Group(node.group.label, tuple(moved(x, x) for x in node.group.inputs))
            again.name, again.requires_grad = node.name, node.requires_grad
            new[node] = again
    return new
