"""The ways in which values leave a Tensor: printing, `.item()`, `float()`, `np.asarray` and the like."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from .conversions import Conversion, Look, lost_gradient
from .core.node import Node
from .evaluator import current
from .lines import is_ours
from .types import Array, Value

_CONVERSION = "a conversion to a plain number or array"


class Readable:
    """The part of Tensor that gives its values out."""

    if TYPE_CHECKING:
        _had_gradient: bool

        @property
        def node(self) -> Node: ...

        @property
        def data(self) -> Array: ...

    def read(self, action: str) -> Array:
        """The values, to look at and not to change. tl.jit refuses, and names the action."""
        node = self.node
        current().look(node, action)
        values = np.asarray(node.value).view()
        values.flags.writeable = False
        return values

    def _remember(self) -> None:
        node = self.node
        if node.requires_grad and current().tracks:
            Conversion(node, was_a_cost=node.op is not None and self._had_gradient)

    def _look(self, node: Node) -> Look | None:
        """A cost that has had its backward pass is done with, and may be read freely."""
        is_done = node.op is not None and self._had_gradient
        return Look(node) if node.requires_grad and not is_done and current().tracks else None

    def item(self, *position: int) -> float:
        """The one value as a Python number."""
        node = self.node
        current().look(node, ".item()")
        number = node.value.item(*position)
        look = self._look(node)
        return look.mark(number) if look else number

    def tolist(self) -> Value:
        """The values as nested lists."""
        values = self.read(".tolist()")
        look = self._look(self.node)
        if look is None:
            return values.tolist()
        return np.asarray(np.frompyfunc(look.mark, 1, 1)(values), object).tolist()

    def numpy(self) -> Array:
        """The same as `.data`, for people who come from PyTorch."""
        return self.data

    def __round__(self, digits: int | None = None) -> float:
        return round(self.item(), digits)

    def __float__(self) -> float:
        values = self.read(_CONVERSION)
        if values.size != 1:
            raise TypeError(
                f"only a one-element Tensor converts to a number, not one of shape {values.shape}"
            )
        self._remember()
        return float(values.item())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        values = self.read(_CONVERSION)
        if self.node.requires_grad and values.size > 1 and current().tracks:
            raise lost_gradient()
        self._remember()
        return np.array(values, dtype) if copy else np.array(self.data, dtype, copy=copy)

    def __int__(self) -> int:
        return int(self.read(_CONVERSION).item())

    def __index__(self) -> int:
        return self.read(_CONVERSION).__index__()

    def __bool__(self) -> bool:
        return bool(self.read("a branch (`if`, `while`, `and`, `or`, `bool`)"))

    def __hash__(self) -> int:
        """Inside tl.grad and tl.jit a Tensor may stand for a number, which a dict finds by its value."""
        if current().start is None or type(self.node.value) is np.ndarray:
            return object.__hash__(self)
        return hash(self.read("a lookup in a dict or a set").item())

    def __format__(self, spec: str) -> str:
        values = self.read("printing")
        return format(values.item() if spec and values.size == 1 else values, spec)

    def __repr__(self) -> str:
        node = self.node
        if current().knows(node):
            details = [np.array2string(np.asarray(node.value), separator=", ", prefix="Tensor(")]
        else:
            details = [f"traced, shape={node.shape}"]
        if node.requires_grad:
            details.append("requires_grad=True")
        if node.name:
            details.append(f"name={node.name!r}")
        return f"Tensor({', '.join(details)})"

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Inside tl.grad and tl.jit a Tensor stands for an array, so isinstance(W, np.ndarray) must be true.

        isinstance asks this only after the real class has not matched. Libraries are told the truth.
        """
        asking = sys._getframe(1)
        if current().start is None or (is_ours(asking) and asking.f_code.co_name != "isscalar"):
            return type(self)
        return type(self.node.value)
