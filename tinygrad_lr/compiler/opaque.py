"""Steps that rewrites cannot look into, such as a loop or a function that the user wrote."""

from collections.abc import Callable

import numpy as np

from ..engine.core.operation import Operation
from ..engine.types import Array, Value


class Opaque(Operation):
    """Only the shape and dtype of its result are known. Emitted code calls `function`, or has the formula."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Value] | None,
        inputs: int,
        like: Array,
        formula: str | None = None,
    ) -> None:
        shape, dtype, rules = like.shape, like.dtype, [None] * inputs
        super().__init__(name, lambda *_: np.zeros((), dtype), formula, *rules, shape=lambda *_: shape)
        self.function = function
