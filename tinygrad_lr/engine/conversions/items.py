"""What `.item()` returns for a tracked Tensor: a float that knows where it came from.

`.item()` is how a value is meant to be looked at, so it is never refused on a guess. Its result is followed
through arithmetic. That works at Python's prompt too, where there is no source text to read.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..core.node import Node
from ..core.operation import Operand
from ..lines import Place
from ..types import Value
from .pending import Constant, Conversion


class Look(Conversion):
    """A conversion by `.item()`, `.tolist()` or `round`."""

    advice = (
        "takes a plain number out of a tracked value, and the cost is then computed from that number, which "
        "would lose its gradient. Leave out .item(), .tolist() or round. "
        "To hold the value fixed, write .data"
    )

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.joined_an_array = False
        self.returned: list[float] = []  # the constants that its numbers became, in a graph

    def mark(self, value: float) -> Item:
        item = Item(value)
        item.look = self
        return item

    def spoils(self, constants: Sequence[Constant], sweep: Sequence[Place]) -> bool:
        returned = set(map(id, self.returned))
        if returned and any(id(constant.value) in returned for constant in constants):
            return True
        return super().spoils(constants, sweep)

    def spoils_without_source(self) -> bool:
        return self.joined_an_array and not self.was_a_cost


def _arithmetic(name: str) -> Callable[..., Value]:
    def method(self: Item, *others: Value) -> Value:
        result = getattr(float, name)(self, *others)
        if type(result) is not float:
            return result
        # A running total remembers only its newest term, so that it takes no more room as it grows.
        looks = [number.look for number in (self, *others) if type(number) is Item]
        return max(looks, key=lambda look: look.time).mark(result)

    return method


class Item(float):
    """A float in every way, but for remembering its Look."""

    look: Look

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Value, **options: Value) -> Value:
        if any(isinstance(value, Operand) for value in inputs):
            return NotImplemented  # the Tensor takes it from here
        plain = [float(value) if type(value) is Item else value for value in inputs]
        result = getattr(ufunc, method)(*plain, **options)
        if type(result) is np.float64:
            return self.look.mark(float(result))
        if np.asarray(result).dtype.kind == "f":
            self.look.joined_an_array = True
        return result

    def as_constant(self) -> float:
        self.look.returned.append(float(self))
        return self.look.returned[-1]

    def __reduce__(self) -> tuple[type[float], tuple[float]]:
        return float, (float(self),)


for _name in ("add", "sub", "mul", "truediv", "pow"):
    setattr(Item, f"__{_name}__", _arithmetic(f"__{_name}__"))
    setattr(Item, f"__r{_name}__", _arithmetic(f"__r{_name}__"))
for _name in ("__neg__", "__pos__", "__abs__", "__round__"):
    setattr(Item, _name, _arithmetic(_name))
