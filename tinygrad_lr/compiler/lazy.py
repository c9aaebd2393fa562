"""An evaluator that skips the arithmetic on large arrays, so that compiling is as quick at any size."""

from collections.abc import Sequence

import numpy as np

from ..engine import operations as ops
from ..engine.core.operation import Operation
from ..engine.evaluator import Evaluator
from ..engine.graph import Node, ancestors
from ..engine.shapes import result_like
from ..engine.stable import route_of
from ..engine.types import Array, Input, Value

_LARGE = 50_000  # entries


class LazyEvaluator(Evaluator):
    """Where nobody may look at a large result, it is zeros. The system gives those no memory until used."""

    def __init__(self) -> None:
        self.true_values: dict[Node, Array] = {}

    def compute(self, op: Operation, inputs: Sequence[Input]) -> Node:
        nodes = [source for source in inputs if isinstance(source, Node)]
        operands = [source.value if isinstance(source, Node) else source for source in inputs]
        requires_grad = op.differentiable and any(node.requires_grad for node in nodes)
        if op.formula is None or op is ops.SOLVE:  # on zeros, a solver or the user's own function could fail
            node = Node(op.forward(*map(self.true_value, inputs)), requires_grad, op, inputs, operands)
            self.true_values[node] = node.value
            return node
        if any(isinstance(part, Node) for part in inputs[len(op.rules) :]):  # an index has to be in range
            operands[len(op.rules) :] = map(self.true_value, inputs[len(op.rules) :])
        is_large = any(node.value.size >= _LARGE and not self.knows(node) for node in nodes)
        if is_large and (zeros := _zeros_for(op, operands)) is not None:
            return Node(zeros, requires_grad, op, inputs, operands)
        return Node(op.forward(*operands), requires_grad, op, inputs, operands)

    def true_value(self, source: Input) -> Value:
        if not isinstance(source, Node):
            return source
        known = self.true_values

        def needs(node: Node) -> Sequence[Input]:
            return () if node in known else (route,) if (route := route_of(node)) else node.inputs

        for node in ancestors(source, inputs=needs):
            if node in known:
                continue
            if route := route_of(node):
                known[node] = known[route].astype(node.value.dtype)
            elif node.op:
                known[node] = node.op.forward(*[known[x] if isinstance(x, Node) else x for x in node.inputs])
            else:
                known[node] = node.value
        return known[source]


def _zeros_for(op: Operation, operands: Sequence[Value]) -> Array | None:
    """Zeros like the result, in the layout that NumPy would choose, as that decides what is a view later."""
    arrays = [operand for operand in operands[: len(op.rules)] if isinstance(operand, np.ndarray)]
    if any(array.ndim > 2 or array.size == 0 for array in arrays):
        return None
    if op is ops.MATMUL:
        if len(arrays) < 2 or arrays[0].shape[-1:] != arrays[1].shape[:1]:  # NumPy words the error
            return None
    elif not (op.elementwise or op is ops.SCATTER) or op is ops.DETACH:
        return None
    like = result_like(op, operands)
    if like.dtype.kind not in "fb" or not like.shape:
        return None
    corners = [x[(slice(2),) * x.ndim] if isinstance(x, np.ndarray) else x for x in operands]
    by_columns = op.elementwise and op.forward(*corners).flags.fnc
    return np.zeros(like.shape, like.dtype, "F" if by_columns else "C")
