"""Building a graph again at other values of its leaves."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..engine.evaluator import DEFAULT
from ..engine.graph import Group, Node, ancestors

Rebuild = Callable[[Any, list[Any]], Any]  # (an old node, its new inputs) -> the new node


def as_written(node: Any, inputs: list[Any]) -> Any:
    return DEFAULT.evaluate(node.op, inputs)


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

    for node in ancestors(J):
        precision = dtype if dtype and node.requires_grad else node.value.dtype
        if node in new_values:
            again = Node(np.array(new_values[node], precision).reshape(node.shape), node.requires_grad)
        elif node.op is None:
            again = Node(np.asarray(node.value, precision), node.requires_grad)
        else:
            again = rebuild(node, list(map(moved, node.inputs, node.operands)))
            if node.group:
                again.group = Group(node.group.label, tuple(moved(x, x) for x in node.group.inputs))
        again.name, again.line = node.name, node.line
        new[node] = again
    return new
