"""The forward pass, and the Tensor: an array that remembers how it was computed."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from contextvars import ContextVar

import numpy as np

from .arithmetic import Arithmetic
from .node import Array, Input, Node, Value
from .operation import Operation
from .sweep import Sweep


class Evaluator:
    """Computes one operation, and makes the node that remembers it."""

    def evaluate(self, op: Operation, inputs: Sequence[Input]) -> Node:
        operands = []
        requires_grad = False
        for source in inputs:
            if isinstance(source, Node):
                operands.append(source.value)
                requires_grad = requires_grad or source.requires_grad
            else:
                operands.append(source)
        return Node(op.forward(*operands), requires_grad and op.differentiable, op, inputs, operands)


# The one place where the rest of the library plugs in: it puts an Evaluator of its own here.
EVALUATOR: ContextVar[Evaluator] = ContextVar("evaluator")


class Tensor(Arithmetic):
    """Points to a node, and receives its gradient.

    >>> x = Tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    array([2., 4.])
    """

    grad: Array | None = None
    default_evaluator = Evaluator()

    def __init__(self, data: Value, requires_grad: bool = False) -> None:
        self.hold(Node(np.array(data, float), requires_grad))

    def hold(self, node: Node) -> None:
        """Point to the node. It points back weakly, so that a Tensor you no longer use is freed."""
        self._node = node
        node.tensor = weakref.ref(self)

    @property
    def node(self) -> Node:
        return self._node

    def apply(self, op: Operation, *given: Value) -> Value:
        """Every operation on Tensors comes here: Tensors in, a new Tensor out."""
        inputs: list[Input] = []
        for value in given:
            if type(value) is int or type(value) is float:
                inputs.append(value)
            elif isinstance(value, Tensor):
                inputs.append(value.node)
            elif len(inputs) >= len(op.rules):  # after the inputs come settings, such as an axis
                inputs.append(value)
            else:
                inputs.append(self.constant(value))
        evaluator = EVALUATOR.get(self.default_evaluator)  # the one that is plugged in, or else the default
        result = object.__new__(type(self))  # a Tensor with no node yet
        result.hold(evaluator.evaluate(op, inputs))
        return result

    def constant(self, array: Value) -> Input:
        """The graph keeps a copy, so that the gradient is right even if you change the array later."""
        return np.array(array)

    def backward(self) -> None:
        """Find the gradient of this cost with respect to everything that it was computed from."""
        one = np.ones_like(self.node.value)  # the derivative of the cost with respect to itself
        store_gradients(Sweep().run({self.node: one}))

    def receive(self, node: Node, gradient: Array) -> None:
        """A leaf adds up the gradients of all backward passes. Any other Tensor keeps the latest."""
        if node.op is None and self.grad is not None:
            gradient = self.grad + gradient
        self.grad = np.array(gradient, node.value.dtype)


def store_gradients(gradients: dict[Node, Array]) -> None:
    """Give each gradient to its node's Tensor, if you still have that Tensor."""
    for node, gradient in gradients.items():
        tensor = node.tensor() if node.tensor else None
        if tensor is not None:
            tensor.receive(node, gradient)
