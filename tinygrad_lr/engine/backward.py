"""`backward()`: one sweep, whose gradients go to the Tensors that the user still has."""

from functools import cached_property, partial

import numpy as np

from . import conversions, stable
from .arrays import as_numbers
from .core.node import Node
from .core.tensor import hand_out
from .evaluator import current
from .graph import ancestors
from .safe_sweep import Bypassed, SafeSweep
from .types import Array, ArrayLike, Input


def backward(root: Node, gradient: ArrayLike | None) -> None:
    current().look(root, "backward(), unlike tl.grad,")
    seed = seed_for(root, gradient)
    sweep = SafeSweep(keeps_all=False)
    gradients = sweep.run({root: seed})
    if conversions.PENDING:
        conversions.check(root, gradients)
    hand_out(gradients)
    if sweep.routed:
        _promise_bypassed(_Textbook(root, seed), sweep.routed)


def seed_for(root: Node, gradient: ArrayLike | None = None) -> Array:
    """The gradient that a backward pass from this node starts with."""
    if not root.requires_grad:
        raise RuntimeError(
            "this result tracks no gradient. Make its inputs with requires_grad=True, "
            "and compute it outside tl.no_grad() and without .data or .detach()"
        )
    value = root.value
    if gradient is None:
        if value.size != 1:
            raise ValueError(
                f"backward() needs a single number, but this result has shape {value.shape}. "
                "Take its .sum() or .mean() first, or pass a gradient of that shape"
            )
        return np.ones_like(value) if value.ndim else value.dtype.type(1)
    seed = np.array(as_numbers(gradient), value.dtype)
    if seed.shape != value.shape and not seed.size == value.size == 1:
        raise ValueError(f"backward() got a gradient of shape {seed.shape} for shape {value.shape}")
    return seed.reshape(value.shape)


class _Textbook:
    """The gradients of the nodes that routes went around. They are found only if somebody asks for one."""

    def __init__(self, root: Node, seed: Array) -> None:
        self.root, self.seed = root, seed

    @cached_property
    def gradients(self) -> dict[Node, Array]:
        sweep = SafeSweep()
        return Bypassed(sweep.run({self.root: self.seed})).complete(sweep.routed)

    def of(self, node: Node) -> Array | None:
        return np.array(self.gradients[node], node.value.dtype) if node in self.gradients else None


def _promise_bypassed(textbook: _Textbook, routed: list[Node]) -> None:
    def in_pattern(node: Node) -> list[Input]:
        return (
            list(node.inputs) if type(node) is stable.StableNode and not stable.starts_pattern(node) else []
        )

    for node in ancestors(*routed, inputs=in_pattern):
        tensor: Input = node.tensor() if node.tensor and node.op and node.requires_grad else None
        if tensor is not None and tensor._node is node:
            tensor.receive_later(partial(textbook.of, node))
