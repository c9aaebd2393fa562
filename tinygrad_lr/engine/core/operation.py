"""What an operation is: a NumPy function, and one gradient rule for each of its inputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from .node import Shape, Value

Rule: TypeAlias = Callable[..., Value]  # see table.py


class Operand:
    """Something that notes down the operations on it, as a Tensor does."""

    def apply(self, op: Operation, *inputs: Value) -> Value:
        raise NotImplementedError


class Operation:
    """One row of the table. Autodiff needs only `forward` and `rules`; the rest describes the row."""

    def __init__(
        self,
        name: str,
        forward: Callable[..., Value],
        formula: str | None,  # how it is written, with {0} for the first input
        *rules: Rule | None,  # None for an input that gets no gradient
        settings: tuple[str, ...] = (),  # the names of what follows the inputs, such as "axis"
        shape: Callable[..., Shape] | None = None,  # the result's shape, if it is not found by broadcasting
        moves: bool = False,  # it only moves entries around, as a transpose does
        selects: bool = False,  # it ignores some entries, as a maximum does
        elementwise: bool = True,
    ) -> None:
        self.name, self.forward, self.formula, self.rules = name, forward, formula, rules
        self.settings, self.shape, self.moves, self.selects = settings, shape, moves, selects
        self.elementwise = elementwise and not moves and shape is None
        self.differentiable = any(rules)

    def __call__(self, *inputs: Value, **settings: Value) -> Value:
        """On arrays, compute the result. On Tensors, also add a node to the graph."""
        if settings:
            inputs = (*inputs, *[settings[name] for name in self.settings])
        for source in inputs:
            if isinstance(source, Operand):
                return source.apply(self, *inputs)
        return self.forward(*inputs)

    def __repr__(self) -> str:
        return self.name
