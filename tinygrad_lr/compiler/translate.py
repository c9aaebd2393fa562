"""From the graph that a trace leaves to a program of terms."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..engine import operations as ops
from ..engine.core.operation import Operation
from ..engine.graph import Node, ancestors
from ..engine.shapes import placeholder, sample
from ..engine.stable import route_of
from ..engine.tensor import Tensor
from ..engine.trees import arrays_in, map_arrays
from ..engine.types import Array, Input, Value
from ..symbolic.rewrites import REWRITES
from ..symbolic.terms import Graph, Term
from .arguments import CannotCompile, is_literal
from .opaque import Opaque
from .program import Bound, Program
from .trace import UNGUARDED_INDEX, Trace

_MOST_CLASSES = 256  # with more, a one-hot mask costs much more than the entries that it picks


@np.errstate(all="ignore")
def translate(trace: Trace) -> Program:
    return _Translation(trace).program()


class _Translation:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.graph = trace, Graph(REWRITES)
        self.terms = {
            node: Term(self.graph, None, (), placeholder(node.shape, node.value.dtype))
            for node in trace.arguments.traced
        }
        self.bounds: list[Bound] = []

    def program(self) -> Program:
        trace, terms = self.trace, self.terms
        roots = [x.node for x in arrays_in(trace.results) if type(x) is Tensor]
        roots += [requirement.node for requirement in trace.requirements]
        self.add(roots)
        bounds = [Bound(terms[node], *rest) for node, *rest in trace.requirements] + self.bounds  # type: ignore[arg-type]

        # A route goes around A, but A's name is still wanted for the same value in the gradient.
        everything = ancestors(*roots, *trace.gradients) if trace.names else []
        named = {node: name for node in everything if (name := node.name or trace.names.get(node))}
        self.add(list(named))
        arguments = {terms[node]: argument for node, argument in trace.arguments.traced.items()}
        names = {term: argument.name for term, argument in arguments.items()}
        for node, name in named.items():
            names.setdefault(terms[node], name)
        gradient_names = {
            terms[gradient]: f"d{named[node]}"
            for node, gradient in trace.gradients.items()
            if node in named and gradient in terms
        }
        results = map_arrays(self.result, trace.results)
        return Program(arguments, trace.arguments.fixed, results, bounds, names, gradient_names)

    def result(self, value: Value) -> Value:
        if type(value) is Tensor:
            return self.terms[value.node]
        if (type(value) is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "fiub":
            return self.graph.constant(value)
        if is_literal(value):
            return value
        raise CannotCompile(f"it returns a {type(value).__name__}. Return arrays, or tuples or dicts of them")

    def add(self, roots: list[Node]) -> None:
        """Give a term to the nodes behind the roots. A node with a stable route needs only that."""
        for node in ancestors(*roots, inputs=lambda node: (x,) if (x := route_of(node)) else node.inputs):
            if node not in self.terms:
                self.terms[node] = self.term(node)

    def term(self, node: Node) -> Term:
        if node.order < self.trace.start:
            raise TypeError("the function returns a Tensor from outside; pass it as an argument")
        if node.op is None:
            return self.graph.constant(node.value)
        if route := route_of(node):
            return ops.ASTYPE(self.terms[route], node.value.dtype.name)
        if node.op is ops.DETACH:
            return self.terms[node.inputs[0]]
        op = ops.INDEX if node.op is UNGUARDED_INDEX else node.op
        count = len(op.rules)
        inputs = [self.input(source) for source in node.inputs[:count]]
        inputs += [self.input(part) for setting in node.inputs[count:] for part in self.without_mask(setting)]
        if op.formula is None:
            like = placeholder(node.shape, node.value.dtype)
            return self.graph.build(
                Opaque(op.name, partial(_run_own_operation, op, like), count, like), *inputs
            )
        if op in (ops.INDEX, ops.SCATTER) and (picked := self.picked(op, node, inputs[0])):
            return picked
        if op is ops.MATMUL or (op.elementwise and op is not ops.ASTYPE):
            # NumPy's promotion is spelled out, so that no rewrite can change the precision of a step.
            dtype = node.value.dtype if op.differentiable else np.result_type(*map(sample, node.operands))
            for at in range(int(op is ops.WHERE), count) if dtype.kind == "f" else ():
                given = inputs[at]
                source = given if isinstance(given, Term) else self.graph.constant(dtype.type(given))
                inputs[at] = ops.ASTYPE(source, dtype.name)
        return self.graph.build(op, *inputs)

    def input(self, source: Input) -> Input:
        if isinstance(source, Node):
            return self.terms[source]
        return self.graph.constant(source) if type(source) is np.ndarray else source

    @staticmethod
    def without_mask(setting: Input) -> Sequence[Input]:
        """A mask as the positions that it picks, since a term's shape may not depend on values."""
        value = setting.value if isinstance(setting, Node) else setting
        is_mask = type(value) is np.ndarray and value.dtype == bool and value.ndim > 0
        return value.nonzero() if is_mask else [setting]

    def picked(self, op: Operation, node: Node, x: Term) -> Term | None:
        """A[np.arange(m), y], and its gradient, with a one-hot mask, which rewrites and loops can use."""
        shape, key = (x.shape, node.inputs[1:]) if op is ops.INDEX else (node.shape, node.inputs[2:])
        entries = node if op is ops.INDEX else x
        if len(shape) != 2 or len(key) != 2 or x.dtype.char not in "fd":
            return None
        for axis, (rows, labels) in enumerate([key, key[::-1]]):
            m, classes = shape[axis], shape[1 - axis]
            is_one_each = isinstance(labels, Node) and labels.value.size == entries.value.size == m
            if not (is_one_each and type(rows) is np.ndarray and 1 < classes <= _MOST_CLASSES and m > 1):
                continue
            if labels.value.dtype.kind not in "iu" or not np.array_equal(rows.ravel(), np.arange(m)):
                continue
            complaint = f"an index is out of bounds for axis {1 - axis} with size {classes}"
            self.bounds.append(Bound(self.terms[labels], -classes, classes - 1, complaint, IndexError))
            along, across = ((-1, 1), (1, -1))[axis], ((1, -1), (-1, 1))[axis]
            y = ops.RESHAPE(ops.ASTYPE(self.terms[labels], "float64"), along)
            y = ops.WHERE(ops.LESS(y, 0.0), ops.ADD(y, float(classes)), y)  # -1 is the last class
            mask = ops.EQUAL(y, self.graph.constant(np.arange(float(classes)).reshape(across)))
            zero = self.graph.constant(np.zeros((), x.dtype))
            if op is ops.INDEX:
                return ops.RESHAPE(ops.SUM(ops.WHERE(mask, x, zero), 1 - axis, True), node.shape)
            if self.trace.knows(node.inputs[0]) and np.isfinite(node.operands[0]).all():  # such as 1 / m
                return ops.MULTIPLY(ops.RESHAPE(x, along), ops.ASTYPE(mask, x.dtype.name))
            return ops.WHERE(mask, ops.RESHAPE(x, along), zero)
        return None


def _run_own_operation(op: Operation, like: Array, *inputs: Value) -> Array:
    result = op.forward(*inputs)
    if (result.shape, result.dtype) != (like.shape, like.dtype):
        raise ValueError(
            f"{op.name} gave {result.dtype} of shape {result.shape}, and before that {like.dtype} of shape "
            f"{like.shape}. Under tl.jit these may depend only on the shapes and dtypes of its inputs"
        )
    return result
