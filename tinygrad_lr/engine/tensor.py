"""The Tensor: an array that remembers how it was computed."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from . import operations as ops
from . import stable
from .mode import MODE, no_grad, refuse_if_tracing
from .operands import COPY_LIMIT, as_floats, as_numbers, spot_check
from .spelling import ArraySpelling
from .sweep import Sweep

_counter = count()


def apply(op: ops.Operation, *inputs: Any) -> Any:
    """Compute one operation, and return the node that remembers it. Every node but a leaf is made here."""
    operands: list[Any] = []
    borrowed: tuple[tuple[int, bytes], ...] = ()
    tracked, may_saturate = False, op is ops.EXP or op is ops.POWER
    for source in inputs:
        if type(source) is Tensor:
            tracked = tracked or source.requires_grad
            may_saturate = may_saturate or source.form is not None
            if source._data is None:  # nobody else holds this array, so it needs no copy
                operands.append(source.value)
                continue
            source = source._data
        elif type(source) is not np.ndarray:
            if type(source) in (int, float) or len(operands) >= len(op.rules):  # a number, or a setting
                operands.append(source)
                continue
            source = as_numbers(source)
        elif source.dtype.kind not in "fiub":
            source = as_numbers(source)
        if source.size > COPY_LIMIT and op is not ops.COPY:
            borrowed += ((len(operands), spot_check(source)),)
            operands.append(source)
        else:
            operands.append(source.copy("K"))

    mode = MODE.get()
    forward = op.forward if mode.trace is None else mode.trace.forward(op, inputs)
    try:
        if may_saturate:
            value, form, route = stable.evaluate(op, forward, inputs, operands)
        else:
            value, form, route = forward(*operands), None, None
    except ValueError as error:
        raise ValueError(_explain(op, operands, error)) from None

    if not op.differentiable and mode.trace is None:  # a comparison, say
        return value
    node = object.__new__(Tensor)
    node.value, node.form, node.order = value, form, next(_counter)
    node.name = node.group = node._data = node._grad = node._swept = None
    node.requires_grad = tracked and mode.tracks and op.differentiable
    node.op, node.inputs, node.operands, node.borrowed, node.route = op, inputs, operands, borrowed, route
    if not mode.tracks and mode.trace is None:  # under no_grad, every result is a leaf
        node.op, node.inputs, node.operands, node.borrowed, node.route = None, (), [], (), None
    if borrowed and op.moves:
        node._data = np.asarray(value)  # a view of a borrowed array can change too
    return node


def _explain(op: ops.Operation, operands: list[Any], error: ValueError) -> str:
    listed = " and ".join(str(np.shape(operand)) for operand in operands[: len(op.rules)])
    if op is ops.MATMUL:
        return f"matmul cannot multiply shapes {listed}: the inner sizes must match. Is a .T missing?"
    return f"{op} cannot take {'shapes' if len(op.rules) > 1 else 'shape'} {listed}: {error}"


def leaf(array: Any, requires_grad: bool = False, name: str | None = None) -> Tensor:
    """A Tensor on this very array, of any dtype: no copy and no conversion to float."""
    return object.__new__(Tensor)._start(np.asarray(array), requires_grad, name)


def _in_place(op: ops.Operation) -> Callable[..., Any]:
    """`t += x` changes a leaf that no graph has to follow. Anywhere else it means `t = t + x`."""

    def update(self: Tensor, other: Any) -> Any:
        mode = MODE.get()
        if self.op is None and mode.on_conversion is None and mode.trace is None:
            if not mode.tracks or not (self.requires_grad or getattr(other, "requires_grad", False)):
                self.data[...] = op(self, other).value
                return self
            if self._grad is not None:
                raise RuntimeError(
                    "this update would become part of the graph. Put it under `with tl.no_grad():`, "
                    "or update .data, as in W.data -= learning_rate * W.grad"
                )
        return self.updated(op, self, other)

    return update


class Tensor(ArraySpelling):
    """An array whose operations build a graph, so that `backward()` can find gradients.

    >>> x = Tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    array([2., 4.])
    """

    __slots__ = ("__weakref__", "_data", "_grad", "_swept")
    _data: Any  # the array that the user holds and may change; None until they ask for it
    _grad: Any
    _swept: Any  # the latest gradient, which may be shared with other nodes until `.grad` copies it

    apply = staticmethod(apply)
    current = property(lambda self: self.value if self._data is None else self._data)  # `data`, with no copy

    def __init__(self, data: Any, requires_grad: bool = False, name: str | None = None) -> None:
        self._start(as_floats(data), bool(requires_grad), name)

    def _start(self, array: np.ndarray, requires_grad: bool, name: str | None) -> Tensor:
        self.value = self._data = array
        self.requires_grad, self.order = requires_grad, next(_counter)
        self.name = None if name is None else str(name)
        self.inputs, self.operands, self.borrowed = (), [], ()
        self.op = self.form = self.route = self.group = self._grad = self._swept = None
        return self

    def backward(self, gradient: Any = None) -> None:
        """Set `.grad` on every node behind this one. Leaves add up across calls, until `zero_grad()`."""
        refuse_if_tracing("backward(), unlike tl.grad,")
        sweep = Sweep()
        gradients = sweep.run({self: self.seed(gradient)})
        if sweep.routed:
            gradients = stable.Bypassed(gradients).complete(sweep.routed)
        for node, found in gradients.items():
            if node.op is not None:
                node._swept = found
            else:
                node._grad = np.array(found if node._grad is None else node._grad + found, node.value.dtype)

    def seed(self, gradient: Any = None) -> Any:
        """The gradient that a backward sweep from here starts with."""
        if not self.requires_grad:
            raise RuntimeError(
                "this result tracks no gradient. Make its inputs with requires_grad=True, "
                "and compute it outside tl.no_grad() and without .data or .detach()"
            )
        value = self.value
        if gradient is None:
            if value.size != 1:
                raise ValueError(
                    f"backward() needs a single number, but this result has shape {value.shape}. "
                    "Take its .sum() or .mean() first, or pass a gradient of that shape"
                )
            return value.dtype.type(1).reshape(value.shape) if value.ndim else value.dtype.type(1)
        gradient = np.array(as_numbers(gradient), value.dtype)
        if gradient.shape != value.shape and not gradient.size == value.size == 1:
            raise ValueError(f"backward() got a gradient of shape {gradient.shape} for shape {value.shape}")
        return gradient.reshape(value.shape)

    @property
    def grad(self) -> Any:
        if self._swept is not None:
            self._grad, self._swept = np.array(self._swept, self.dtype), None
        return self._grad

    @grad.setter
    def grad(self, gradient: Any) -> None:
        self._grad, self._swept = gradient, None

    def zero_grad(self) -> None:
        """Forget the gradient, so that the next `backward()` starts afresh."""
        self._grad = self._swept = None

    @property
    def data(self) -> Any:
        """The values as an array. Changing them affects later operations, and not the graph so far."""
        refuse_if_tracing(".data")
        if self._data is None:
            self._data = np.array(self.value)
            if self.op is None and self.form is None:  # a form stays with the value that it describes
                self.value = self._data
        return self._data

    @data.setter
    def data(self, values: Any) -> None:
        self._data = values if values is self._data else as_floats(values)  # `.data -= x` sets it to itself
        if self.op is None:
            self.value, self.form = self._data, None

    def named(self, name: str) -> Tensor:
        """Give this node a name for pictures and reports, and return it."""
        self.name = str(name)
        return self

    def detach(self) -> Tensor:
        """The same values, cut off from the graph."""
        with no_grad():
            return self.copy() if MODE.get().trace else Tensor(self.current, name=self.name)

    def item(self) -> Any:
        """The one value as a Python number."""
        refuse_if_tracing(".item()")
        return self.current.item()

    def tolist(self) -> Any:
        """The values as nested lists."""
        return self.data.tolist()

    def _converted(self) -> Any:
        """The values, for a conversion that the user did not spell out and that the graph cannot follow."""
        refuse_if_tracing("a conversion to a plain number or array")
        if self.requires_grad and (listener := MODE.get().on_conversion):
            listener(self)
        return self.current

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        values = self._converted()
        if self.requires_grad and self.size > 1:
            raise TypeError("an array would lose this Tensor's gradient; use .data for its values")
        return np.array(values, dtype, copy=copy if values is self._data else True)

    def __float__(self) -> float:
        if self.size != 1:
            raise TypeError(f"only a one-element Tensor converts to a number, not one of shape {self.shape}")
        return float(self._converted().item())

    def __int__(self) -> int:
        return int(float(self))

    def __index__(self) -> int:
        return self._converted().__index__()

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __bool__(self) -> bool:
        refuse_if_tracing("a branch (`if`, `while`, `and`, `or`, `bool`)")
        return bool(self.current)

    def __format__(self, spec: str) -> str:
        refuse_if_tracing("printing")
        return format(self.current.item() if spec and self.size == 1 else self.current, spec)

    def __repr__(self) -> str:
        values = np.array2string(np.asarray(self.current), separator=", ", prefix="Tensor(")
        details = [f"traced, shape={self.shape}" if MODE.get().trace else values]
        details += ["requires_grad=True"] * self.requires_grad + [f"name={self.name!r}"] * bool(self.name)
        return f"Tensor({', '.join(details)})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a new leaf."""
        return Tensor, (self.current, self.requires_grad, self.name), (None, {"grad": self.grad})

    def __setitem__(self, key: Any, values: Any) -> None:
        if MODE.get().trace or (MODE.get().tracks and (self.requires_grad or self.op is not None)):
            raise TypeError("a graph cannot follow assignment to entries; use np.where(mask, new, old)")
        if self._data is None and self.value.base is not None:  # as the W[i] of W[i][j] = x
            raise TypeError("this would change only a copy; assign to the Tensor itself, as in W[i, j] = x")
        self.data[key] = values

    __iadd__, __isub__, __imul__ = map(_in_place, (ops.ADD, ops.SUBTRACT, ops.MULTIPLY))
    __itruediv__, __ipow__, __imatmul__ = map(_in_place, (ops.DIVIDE, ops.POWER, ops.MATMUL))
