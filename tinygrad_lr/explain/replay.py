"""Building a graph again at other values of its leaves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..engine.mode import using
from ..engine.node import Group, Node, ancestors
from ..engine.operands import check_borrowed
from ..engine.tensor import apply, leaf


def values_in(J: Node) -> dict[Any, Any]:
    """The value that each node had when J was computed, oldest first. `W.data` may have moved on since."""
    values: dict[Node, Any] = {}
    for node in ancestors(J):
        values[node] = node.value
        for source, operand in zip(node.inputs, node.operands, strict=True):
            if isinstance(source, Node):
                values[source] = operand
    return values


@np.errstate(all="ignore")  # the new nodes show any overflow themselves
def replay(J: Node, new_values: Mapping[Any, Any]) -> dict[Any, Any]:
    """Run J's operations again, and map each old node to its new one. Names and groups are kept.

    A node in `new_values` becomes a leaf with that value, in its own shape and dtype. Plain arrays in the
    graph, such as a mask that came from a comparison, stay as they were.
    """
    new: dict[Any, Any] = {}

    def moved(source: Any, otherwise: Any) -> Any:
        return new.get(source, otherwise) if isinstance(source, Node) else otherwise

    with using(tracks=True):
        for node, value in values_in(J).items():
            if node in new_values:
                again = leaf(np.array(new_values[node], value.dtype).reshape(value.shape))
            elif node.op is None:
                again = leaf(value)
            else:
                check_borrowed(node)
                again = apply(node.op, *map(moved, node.inputs, node.operands))
                if node.group:
                    again.group = Group(node.group.label, tuple(moved(x, x) for x in node.group.inputs))
            again.name, again.requires_grad = node.name, node.requires_grad
            new[node] = again
    return new
