"""A node of the graph: one value, and how it was computed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, Final, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from .labels import Group, Line
    from .operation import Operation
    from .tensor import Tensor

Array: TypeAlias = np.ndarray  # one number may also be a NumPy scalar, such as np.float64
Shape: TypeAlias = tuple[int, ...]
Input: TypeAlias = Any  # a Node, a constant such as the 1 in 1 - A, or a setting such as an axis
Value: TypeAlias = Any  # whatever NumPy can compute with: an array, a number or a Tensor

_counter = count()


class Node:
    """For c = a * b, the node of c has the op MULTIPLY, and the nodes of a and b as its inputs.

    A leaf, such as a weight, was not computed from anything: it has no op and no inputs.
    """

    def __init__(
        self,
        value: Array,
        requires_grad: bool,
        op: Operation | None = None,
        inputs: Sequence[Input] = (),
        operands: Sequence[Value] = (),
    ) -> None:
        self.value: Final = value
        self.requires_grad: Final = requires_grad  # whether it depends on a leaf whose gradient is wanted
        self.op: Final = op
        self.rules: Final[Sequence[Value]] = op.rules if op else ()  # its gradient rules; a leaf has none
        self.inputs: Final = inputs
        self.operands: Final = operands  # the inputs again, with each node's value in place of the node
        self.order: Final = next(_counter)  # so a node always has a higher number than its inputs

    @property
    def shape(self) -> Shape:
        return self.value.shape

    # The fields above never change. These are notes, which are added later.
    tensor: Callable[[], Tensor | None] | None = None  # finds the Tensor that gets this node's gradient
    name: str | None = None
    line: Line | None = None
    group: Group | None = None
