"""Finding the cost among the results of a recorded function."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from ..engine.graph import Node
from ..engine.tensor import Tensor
from ..engine.types import Tree, Value
from .values import is_numeric

_COST_NAMES = ("cost", "j", "loss")
_COST_WORD = re.compile(r"(?i:cost|loss|objective|likelihood)|^J")
_GRADIENT = re.compile(r"^d[A-Z_jwbz]|(?i:grad|delta)")


def find_cost(
    result: Tree, names_of: Callable[[Value], list[str]], is_tracked: Callable[[Value], bool], wrt: list[str]
) -> Value:
    """The number that is named like a cost, or else the last that is not named like a gradient."""
    numbers, arrays = [], []
    for position, (depth, key, value) in enumerate(_values_in(result)):
        names = [*names_of(value), key] if isinstance(key, str) else names_of(value)
        exact = [name in map(str.lower, names) for name in _COST_NAMES]
        is_gradient = any(map(_GRADIENT.search, names))
        is_cost = any(exact) or (not is_gradient and any(map(_COST_WORD.search, names)))
        if np.size(value) > 1:
            arrays += [(names[0], value)] if is_cost and is_tracked(value) else []
        elif is_tracked(value) or any(exact):
            numbers.append(((exact, is_cost, is_cost or not is_gradient, -depth, position), value))
    rank, cost = max(numbers, key=lambda found: found[0], default=(None, None))
    if arrays and (rank is None or not rank[2]):
        name, array = arrays[0]
        raise ValueError(
            f"the cost must be one number, but {name} is an array of shape {array.shape}. A sum may be "
            "missing, or a product or a broadcast may have paired every example with every other"
        )
    if cost is None or not is_tracked(cost):
        raise ValueError(
            f"record found no cost: the function must return one number computed from {', '.join(wrt)}, "
            f"but it returned {_describe(result)}. End with a sum or a mean, and do not go through "
            ".data. If another function computes the cost, record one that calls both"
        )
    return cost


def before_moves(node: Node) -> Node:
    """The one-element node that was only squeezed, reshaped or indexed to give this one."""
    while node.op and node.op.moves and np.size(node.operands[0]) == 1 and isinstance(node.inputs[0], Node):
        node = node.inputs[0]
    return node


def _values_in(result: Tree, depth: int = 0, key: object = None) -> Iterator[tuple[int, object, Value]]:
    if isinstance(result, dict | tuple | list):
        keys = result if isinstance(result, dict) else getattr(result, "_fields", [None] * len(result))
        for inner, value in zip(keys, result.values() if isinstance(result, dict) else result, strict=True):
            yield from _values_in(value, depth + 1, inner)
    elif (isinstance(result, Tensor) or is_numeric(result)) and _holds_floats(result):
        yield depth, key, result


def _holds_floats(value: Value) -> bool:
    return getattr(value, "dtype", np.dtype(float)).kind == "f"


def _describe(result: Tree) -> str:
    if isinstance(result, tuple):
        return " and ".join(map(_describe, result))
    if np.size(result) == 1 if isinstance(result, Tensor | np.ndarray) else isinstance(result, float | int):
        return "a number that does not depend on them"
    return f"an array of shape {result.shape}" if hasattr(result, "shape") else type(result).__name__
