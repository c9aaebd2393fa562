"""Finding a graph's activations, however they are spelled, and their derivatives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...engine import operations as ops
from ...engine.graph import Node, ancestors
from ...engine.safe_sweep import SafeSweep
from ...engine.types import Array
from ..edges import constant, data_inputs, op_of, tracked_inputs
from .repair import rebuilt

SATURATED = 4  # roughly the input at which a sigmoid or a tanh goes flat
_AFFINE = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.DIVIDE, ops.NEGATIVE, ops.COPY)


def sigmoid(z: Array) -> Array:
    return np.exp(-np.logaddexp(0, -z))


@dataclass
class Activation:
    """A = f(Z)."""

    Z: Node
    A: Node
    mixes: bool  # like softmax, where each entry depends on the others
    names: Mapping[Node, str]

    @cached_property
    def steps(self) -> list[Node]:
        """The nodes of f, oldest first."""
        nodes = ancestors(self.A, inputs=lambda node: node.inputs if node.order > self.Z.order else ())
        return [node for node in nodes if node.order > self.Z.order]

    @cached_property
    def slope(self) -> Array:
        return self.slope_at(self.Z.value)

    @cached_property
    def slope_at_output(self) -> Array:
        return self.slope_at(self.A.value)

    @property
    def is_softplus(self) -> bool:
        return self.A.op in (ops.LOG, ops.LOG1P, ops.LOGADDEXP)

    def slope_at(self, values: Array) -> Array:
        Z = Node(np.asarray(values), requires_grad=True)
        A = rebuilt(self.steps, replaced={self.Z: Z})[self.A]
        if self.mixes:
            return A.value * (1 - A.value)  # the diagonal of softmax's Jacobian, which is what people write
        return SafeSweep().run({A: np.ones_like(A.value)})[Z]

    @cached_property
    def kind(self) -> str:
        if self.mixes:
            return "softmax"
        if self.A.op is ops.MAXIMUM:
            return "ReLU" if 0 in (constant(self.A, 0), constant(self.A, 1)) else "activation"
        Z, A = self.Z.value, self.A.value
        if op_of(self.A).selects or self.A.op is ops.MULTIPLY:
            return "ReLU" if np.array_equal(A, np.maximum(Z, 0)) else "activation"
        if np.allclose(A, sigmoid(Z), atol=1e-5):
            return "sigmoid"
        return "tanh" if np.allclose(A, np.tanh(Z), atol=1e-5) else "activation"

    def __str__(self) -> str:
        return f"the {self.kind} of {self.names[self.Z]}" if self.Z in self.names else f"the {self.kind}"


def find_activations(nodes: list[Node], names: Mapping[Node, str]) -> Iterator[Activation]:
    """Follow each run of operations that depend on one value alone, up to the one that ends it."""
    grouped = {
        x for node in nodes if node.group for x in node.group.inputs if getattr(x, "requires_grad", False)
    }
    start: dict[Node, Node] = {}
    curved: set[Node] = set()
    mixed: set[Node] = set()
    unnamed: dict[Node, Activation] = {}  # by their outputs
    for node in nodes:
        sources = [source for _, source in tracked_inputs(node)]
        starts = {start[source] for source in sources}
        start[node] = node
        reads_data = any(x.dtype != bool for _, x in data_inputs(node))
        if len(starts) != 1 or node.op is ops.MATMUL or reads_data:
            continue
        Z, follows_curve = starts.pop(), not curved.isdisjoint(sources)
        mixes = node.op in (ops.SUM, ops.MAX) or not mixed.isdisjoint(sources)
        curves = follows_curve or node.op not in _AFFINE
        is_softplus = node.op in (ops.LOG, ops.LOG1P) and follows_curve and not mixes
        if node.shape == Z.shape and (is_softplus or _ends_activation(node)):
            yield (found := Activation(Z, node, mixes, names))
            unnamed |= {} if node.name else {node: found}
        elif node.shape == Z.shape and not curves and (node.name or node in grouped):
            # A run starts afresh at Z = W @ X + 1, and an activation may end in A = (1 + tanh(Z / 2)) / 2.
            if Z in unnamed:
                yield Activation(unnamed[Z].Z, node, unnamed[Z].mixes, names)
        elif node.shape == Z.shape or mixes:
            start[node] = Z
            mixed |= {node} if mixes else set()
            curved |= {node} if curves else set()


def _ends_activation(node: Node) -> bool:
    if node.op is ops.DIVIDE:
        return 1 in dict(tracked_inputs(node))
    if node.op is ops.POWER:
        return constant(node, 1) == -1
    if node.op is ops.MULTIPLY:  # Z * (Z > 0)
        return any(data_inputs(node))
    return node.op in (ops.TANH, ops.MAXIMUM, ops.WHERE, ops.ASSIGN, ops.LOGADDEXP)
