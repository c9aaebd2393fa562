"""What `.item()` returns for a tracked Tensor: a float that knows where it came from.

`.item()` is how a value is meant to be looked at, so it must almost never lead to a refusal. Its result is
therefore followed through arithmetic, and counts as a loss only if it does come back into a graph.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable

import numpy as np

from .conversions import Conversion
from .core.node import Node
from .core.operation import Operand
from .types import Value


class Look(Conversion):
    """A conversion by `.item()`, `.tolist()` or `round`."""

    advice = (
        "takes a plain number out of a tracked value, and the cost is then computed from that number, which "
        "would lose its gradient. Leave out .item(), .tolist() or round. "
        "To hold the value fixed, write .detach()"
    )

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.is_held: Callable[[], Value] = lambda: None  # true while one of its numbers is alive
        self.was_seen = False  # printed or compared
        self.joined_an_array = False
        self.returned: list[float] = []  # the constants that its numbers became, in a graph

    def numbers(self) -> Callable[[float], Item]:
        """A function that marks a float as coming from here. Each such float keeps the function alive."""

        def marked(value: float) -> Item:
            item = Item(value)
            item.look, item.mark = self, self.is_held()
            return item

        self.is_held = weakref.ref(marked)
        return marked

    def spoils(self, nodes: list[Node], in_grad: bool) -> bool:
        returned = set(map(id, self.returned))
        if returned and any(id(value) in returned for node in nodes for value in node.inputs):
            return True
        if self.joined_an_array:
            return super().spoils(nodes, in_grad)
        if self.is_held() or self.was_seen or not super().spoils(nodes, in_grad):
            return False
        # Nobody kept the number or saw it, so it went where we cannot follow, such as into math.exp.
        first = min(node.order for node in nodes if node.order > self.time or node is nodes[-1])
        return in_grad or any(
            node.order == first and np.ndim(value) == 0 for node, value in self.constants_since(nodes)
        )


def _arithmetic(name: str) -> Callable[..., Value]:
    def method(self: Item, *others: Value) -> Value:
        result = getattr(float, name)(self, *others)
        if type(result) is not float:
            return result
        # A running total remembers only its newest term, so that it takes no more room as it grows.
        items = [number for number in (self, *others) if type(number) is Item]
        return max(items, key=lambda item: item.look.time).mark(result)

    return method


def _seen(name: str) -> Callable[..., Value]:
    def method(self: Item, *others: Value) -> Value:
        self.look.was_seen = True
        return getattr(float, name)(self, *others)

    return method


class Item(float):
    """A float in every way, but for remembering its Look."""

    look: Look
    mark: Callable[[float], Item]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Value, **options: Value) -> Value:
        if any(isinstance(value, Operand) for value in inputs):
            return NotImplemented  # the Tensor takes it from here
        plain = [float.__float__(value) if type(value) is Item else value for value in inputs]
        result = getattr(ufunc, method)(*plain, **options)
        if type(result) is np.float64:
            return self.mark(float(result))
        if np.asarray(result).dtype.kind == "f":
            self.look.joined_an_array = True
        return result

    def as_constant(self) -> float:
        self.look.returned.append(float.__float__(self))
        return self.look.returned[-1]

    def __reduce__(self) -> tuple[type[float], tuple[float]]:
        return float, (float.__float__(self),)

    __hash__ = float.__hash__


for _name in ("add", "sub", "mul", "truediv", "pow"):
    setattr(Item, f"__{_name}__", _arithmetic(f"__{_name}__"))
    setattr(Item, f"__r{_name}__", _arithmetic(f"__r{_name}__"))
for _name in ("__neg__", "__pos__", "__abs__", "__round__"):
    setattr(Item, _name, _arithmetic(_name))
for _name in ("__repr__", "__format__", "__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__ne__"):
    setattr(Item, _name, _seen(_name))
