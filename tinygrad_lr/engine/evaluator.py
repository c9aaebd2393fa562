"""The evaluator that `tl.Tensor` runs on: the core's, with no_grad, stable routes and clearer errors.

This is the seam. `tl.grad` and `tl.jit` put in an evaluator of their own for the length of a call, and the
engine asks that evaluator wherever they need a say. Each thread has its own.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from . import operations as ops
from . import stable
from .core import tensor as core
from .core.node import Node
from .core.operation import Operation
from .stable import STARTS, StableNode
from .types import Input, Value

if TYPE_CHECKING:
    from .in_place import Replaced


class Evaluator(core.Evaluator):
    tracks = True  # False inside no_grad
    start: int | None = None  # inside tl.grad or tl.jit, newer nodes stand in for the caller's arrays

    compute = core.Evaluator.evaluate  # just the operation, with no safeguard

    def evaluate(self, op: Operation, inputs: Sequence[Input]) -> Node:
        try:
            for source in inputs:
                if type(source) is StableNode and source.form:
                    node = stable.evaluate(self, op, inputs)
                    break
            else:
                node = stable.start(self, op, inputs) if op in STARTS else self.compute(op, inputs)
        except ValueError as error:
            raise ValueError(_explained(op, inputs, error)) from None
        return node if self.tracks else self.cut(node)

    def cut(self, node: Node) -> Node:
        """A node with the same value, through which no gradient goes."""
        return stable.as_leaf(node)

    def knows(self, node: Node) -> bool:
        """Whether a decision may rest on the node's values. Compiled code must be ready for other values."""
        return True

    def look(self, node: Node, action: str) -> None:
        """The program is about to read the node's values, for an action such as "printing"."""

    def change(self, node: Node) -> None:
        """The program is about to change in place the Tensor that points to this node."""

    def replaced(self, array: Replaced) -> None:
        """The program has written `array += tensor`."""

    def require(self, values: Value, low: float, high: float, complaint: str) -> None:
        """Raise ValueError unless all the values, of a node or an array, are between low and high."""
        array = values.value if isinstance(values, Node) else values
        if array.size and not (low <= array.item(array.argmin()) and array.item(array.argmax()) <= high):
            raise ValueError(complaint)

    def differentiated(self, gradients: Mapping[Node, Value]) -> None:
        """tl.grad has found these gradients."""

    def but(self, **changes: object) -> Self:
        """The same evaluator with other values for some of its attributes."""
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed


DEFAULT = Evaluator()


def current() -> Evaluator:
    return core.EVALUATOR.get(DEFAULT)  # type: ignore[return-value]


@contextmanager
def using(evaluator: Evaluator) -> Iterator[None]:
    token = core.EVALUATOR.set(evaluator)
    try:
        yield
    finally:
        core.EVALUATOR.reset(token)


@contextmanager
def no_grad() -> Iterator[None]:
    """Compute without building a graph, as in `with tl.no_grad(): W -= learning_rate * W.grad`."""
    with using(current().but(tracks=False)):
        yield


def _explained(op: Operation, inputs: Sequence[Input], error: ValueError) -> str:
    listed = " and ".join(str(getattr(source, "shape", ())) for source in inputs[: len(op.rules)])
    if op is ops.MATMUL:
        return f"matmul cannot multiply shapes {listed}: the inner sizes must match. Is a .T missing?"
    return f"{op} cannot take {'shapes' if len(op.rules) > 1 else 'shape'} {listed}: {error}"
