"""Finding the cost among the results of a recorded function, even after it became a plain number."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..engine.evaluator import Evaluator
from ..engine.graph import Node, now
from ..engine.lines import learners_line
from ..engine.tensor import Tensor

_COST_NAMES = ("cost", "j", "loss")


class CostFinder(Evaluator):
    """Hears of every tracked value that leaves the graph. Only the cost may, as nothing follows it."""

    def __init__(self) -> None:
        self.start = now()
        self.converted: dict[Tensor, str] = {}  # by float() or np.array(), and the line that did it
        self.read: list[Tensor] = []  # by .item(), which is deliberate

    def look(self, node: Node, action: str) -> None:
        if not node.requires_grad or "conversion" not in action:
            return
        line, tensor = learners_line(), Tensor.of(node)
        if tensor.size != 1:
            raise _lost_gradient(line)
        self.converted.setdefault(tensor, line)

    def find(
        self, result: Any, names: Mapping[Node, str], variables: Mapping[str, Any], wrt: list[str]
    ) -> tuple[Tensor, bool]:
        """The cost, and whether it was known by a value that arithmetic often leaves alone, such as 0."""
        candidates = []
        for position, (depth, key, value) in enumerate(_single_values(result)):
            node = self._behind(value)
            called = [key, *(name for name, held in variables.items() if held is value)]
            if node is not None:
                called += [node.name, names.get(node.node), names.get(before_moves(node.node))]
            lowered = [str(name).lower() for name in called]
            rank = [name in lowered for name in _COST_NAMES]
            if node is not None or any(rank):
                candidates.append(((rank, -depth, position), node, value))
        (rank, *_), cost, value = max(candidates, key=lambda found: found[0], default=(([],), None, None))

        for tensor, line in self.converted.items():
            closing = any(rank) or value is not cost
            if cost is None or not closing or before_moves(tensor.node) is not before_moves(cost.node):
                raise _lost_gradient(line)
        if cost is None:
            raise ValueError(
                f"record found no cost: the function must return one number computed from {', '.join(wrt)}, "
                f"but it returned {_describe(result)}. End with a sum or a mean, and do not go through "
                ".data. If another function computes the cost, record one that calls both"
            )
        return cost, value is not cost and cost.item() in (0, 1, -1)

    def _behind(self, value: Any) -> Tensor | None:
        """The tracked Tensor that a result is, or was before its conversion."""
        if isinstance(value, Tensor):
            return value if value.requires_grad else None
        for tensor in reversed([*self.read, *self.converted]):
            if tensor.requires_grad and np.array_equal(np.ravel(value), tensor.value.ravel(), equal_nan=True):
                return tensor
        return None


def before_moves(node: Node) -> Node:
    """The one-element node that was only squeezed, reshaped or indexed to give this one."""
    while node.op and node.op.moves and np.size(node.operands[0]) == 1 and isinstance(node.inputs[0], Node):
        node = node.inputs[0]
    return node


def _single_values(result: Any, depth: int = 0, key: Any = None) -> Iterator[tuple[int, Any, Any]]:
    if isinstance(result, dict | tuple | list):
        keys = result if isinstance(result, dict) else getattr(result, "_fields", [None] * len(result))
        for inner, value in zip(keys, result.values() if isinstance(result, dict) else result, strict=True):
            yield from _single_values(value, depth + 1, inner)
    elif isinstance(result, float) or (
        isinstance(result, Tensor | np.ndarray | np.number) and result.size == 1 and result.dtype.kind == "f"
    ):
        yield depth, key, result


def _describe(result: Any) -> str:
    if isinstance(result, tuple):
        return " and ".join(map(_describe, result))
    if np.size(result) == 1 if isinstance(result, Tensor | np.ndarray) else isinstance(result, float | int):
        return "a number that does not depend on them"
    return f"an array of shape {result.shape}" if hasattr(result, "shape") else type(result).__name__


def _lost_gradient(line: str) -> TypeError:
    return TypeError(
        f"{line} turns a tracked value into a plain number or array, which loses its gradient. "
        "Use NumPy's functions on it (np.exp, not math.exp; .copy(), not np.array; whole arrays, not "
        "A[i] = ...), or .item() if you only want to look at it"
    )
