"""Finding a graph's activations, however they are spelled, and their derivatives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...engine import operations as ops
from ...engine.sweep import Sweep
from ..edges import constant, data_inputs, tracked_inputs
from ..replay import replay

SATURATED = 4  # roughly the input at which a sigmoid or a tanh goes flat
_AFFINE = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.DIVIDE, ops.NEGATIVE, ops.COPY)


@dataclass
class Activation:
    """A = f(Z)."""

    Z: Any
    A: Any
    mixes: bool  # like softmax, where each entry depends on the others
    names: Mapping[Any, str]

    @cached_property
    def slope(self) -> Any:
        return self._slope_at(self.Z.value)

    @cached_property
    def slope_at_output(self) -> Any:
        return self._slope_at(self.A.value)

    @property
    def is_softplus(self) -> bool:
        return self.A.op in (ops.LOG, ops.LOG1P, ops.LOGADDEXP)

    def _slope_at(self, values: Any) -> Any:
        new = replay(self.A, {self.Z: values})
        Z, A = new[self.Z], new[self.A]
        if self.mixes:
            return A.value * (1 - A.value)  # the diagonal of softmax's Jacobian, which is what people write
        return Sweep().run({A: np.ones_like(A.value)})[Z]

    def __str__(self) -> str:
        kind = "softmax" if self.mixes else "tanh" if self.A.op is ops.TANH else "activation"
        if self.A.group:
            kind = self.A.group.label
        elif self.A.op is ops.MAXIMUM and 0 in (constant(self.A, 0), constant(self.A, 1)):
            kind = "ReLU"
        elif not self.mixes and np.allclose(2 * self.A.value - 1, np.tanh(self.Z.value / 2), atol=1e-5):
            kind = "sigmoid"
        return f"the {kind} of {self.names[self.Z]}" if self.Z.name else f"the {kind}"


def find_activations(nodes: list[Any], names: Mapping[Any, str]) -> Iterator[Activation]:
    """Follow each run of operations that depend on one value alone, up to the one that bends it."""
    grouped = {
        x for node in nodes if node.group for x in node.group.inputs if getattr(x, "requires_grad", False)
    }
    start: dict[Any, Any] = {}
    curved: set[Any] = set()
    mixed: set[Any] = set()
    unnamed: dict[Any, Activation] = {}  # by their outputs
    for node in nodes:
        sources = [source for _, source in tracked_inputs(node)]
        starts = {start[source] for source in sources}
        start[node] = node
        if len(starts) != 1 or node.op is ops.MATMUL or any(x.dtype != bool for _, x in data_inputs(node)):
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


def _ends_activation(node: Any) -> bool:
    if node.op is ops.DIVIDE:
        return 1 in dict(tracked_inputs(node))
    if node.op is ops.POWER:
        return constant(node, 1) == -1
    if node.op is ops.MULTIPLY:  # Z * (Z > 0)
        return any(data_inputs(node))
    return node.op in (ops.TANH, ops.MAXIMUM, ops.WHERE, ops.LOGADDEXP)
