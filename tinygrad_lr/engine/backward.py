"""`backward()`: one sweep, whose gradients go to the Tensors that the user still has."""

from functools import cached_property, partial

import numpy as np

from . import conversions
from .arrays import as_numbers
from .core.node import Node
from .core.tensor import store_gradients
from .evaluator import current
from .safe_sweep import Bypassed, QuickSweep, SafeSweep
from .stable import StableNode, starts_pattern
from .types import Array, ArrayLike


def backward(root: Node, gradient: ArrayLike | None) -> None:
    current().look(root, "backward(), unlike tl.grad,")
    seed = seed_for(root, gradient)
    sweep = QuickSweep()
    gradients = sweep.run({root: seed})
    if conversions.PENDING:
        conversions.check(root, gradients)
    store_gradients(gradients)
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
    """Tell the Tensors between each route's two ends where to get their gradients."""
    pending, seen = list(routed), set()
    while pending:
        for source in pending.pop().inputs:
            if (
                type(source) in (Node, StableNode)
                and source.op
                and source.requires_grad
                and source not in seen
            ):
                seen.add(source)
                tensor = source.tensor() if source.tensor else None
                if tensor is not None and tensor._node is source:
                    tensor.receive_later(partial(textbook.of, source))
                if type(source) is StableNode and not starts_pattern(source):
                    pending.append(source)
