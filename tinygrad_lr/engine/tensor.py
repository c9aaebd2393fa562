"""`tl.Tensor`: the core's Tensor, with NumPy's functions, views, changes in place and the safeguards."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from . import in_place
from . import operations as ops
from .arrays import as_floats, identical, owned, refuse_matrix
from .backward import backward
from .conversions import Item, lost_gradient
from .core import tensor as core
from .core.node import Node
from .core.operation import Operation
from .evaluator import DEFAULT, current
from .numpy_api import ArrayAPI, as_operand, holds_operand
from .reading import Readable
from .types import Array, ArrayLike, Input, Key, Shape, Value
from .views import View, is_view


def _straight(op: Operation) -> tuple[Callable[..., Value], Callable[..., Value]]:
    apply = core.Tensor.apply
    return lambda self, other: apply(self, op, self, other), lambda self, other: apply(self, op, other, self)


class Tensor(Readable, ArrayAPI, core.Tensor):
    """An array whose operations build a graph, so that `backward()` can find gradients.

    >>> x = Tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    array([2., 4.])
    """

    default_evaluator = DEFAULT
    _view: View | None = None
    _buffer: Array | None = None  # the array that `.data` gave out, which the user may have changed since
    _grad: Array | None = None
    _late: Callable[[], Array | None] | None = None
    _had_gradient = False

    def __init__(self, data: ArrayLike, requires_grad: bool = False, name: str | None = None) -> None:
        if type(data) is not np.ndarray and holds_operand(data):
            node = _node_from_tensors(as_operand(data), bool(requires_grad))
        else:
            refuse_matrix(data)
            if type(data) is Item:
                data.look.joined_an_array = True
            node = Node(as_floats(data), bool(requires_grad))
        self.hold(node)
        if name is not None:
            self.name = name

    @classmethod
    def of(cls, node: Node) -> Self:
        """A Tensor that points to this node."""
        tensor = object.__new__(cls)
        tensor._node = node
        if node.tensor is None or node.tensor() is None:
            tensor.hold(node)
        return tensor

    # Which node the Tensor points to.

    @property
    def node(self) -> Node:
        if self._view is not None:
            if self._view.base.node is not self._view.base_node:
                nodes = self._view.nodes(self._view.evaluator)
                self._view.base_node = nodes[0]
                self.move_to(nodes[-1])
        elif self._buffer is not None:
            self._take_in_changes(self._buffer)
            # Checking takes time, so stop once the user holds the array no longer.
            held_elsewhere = weakref.ref(self._buffer)
            self._buffer = None
            self._buffer = held_elsewhere()
        return self._node

    def _take_in_changes(self, buffer: Array) -> None:
        if not identical(buffer, self._node.value):
            self.move_to(in_place.with_values(self._node, buffer.copy("K")))

    def move_to(self, node: Node) -> None:
        """Point to a new node, under the same name."""
        node.name = self._node.name
        if node.op is not None:  # a leaf's gradient outlasts its update, but no other does
            self.zero_grad()
        self.hold(node)

    # Operations.

    def apply(self, op: Operation, *given: Value) -> Value:
        result = core.Tensor.apply(self, op, *given)
        if op.moves:
            if op is not ops.COPY and is_view(result._node.value, given[0]):
                result._view = View.of(given[0], op, given[1:])
        elif not op.differentiable and op is not ops.DETACH and current().knows(result._node):
            return result._node.value  # a comparison, say
        return result

    # Arithmetic gives neither a view nor a plain array, so it goes straight to the core.
    __add__, __radd__ = _straight(ops.ADD)
    __sub__, __rsub__ = _straight(ops.SUBTRACT)
    __mul__, __rmul__ = _straight(ops.MULTIPLY)
    __truediv__, __rtruediv__ = _straight(ops.DIVIDE)
    __matmul__, __rmatmul__ = _straight(ops.MATMUL)

    def __neg__(self) -> Value:
        return core.Tensor.apply(self, ops.NEGATIVE, self)

    def constant(self, array: Value) -> Input:
        if type(array) is not np.ndarray:
            if type(array) is Item:
                return array.as_constant()
            if holds_operand(array):
                return as_operand(array).node
        elif array.dtype == object and holds_operand(array.tolist()):
            return as_operand(array.tolist()).node
        return owned(array)

    def __setitem__(self, key: Key, values: ArrayLike) -> None:
        in_place.assign(self, key, values)

    def fill(self, value: ArrayLike) -> None:
        self[...] = value

    def store(self, result: Value, out: Value) -> Value:
        return in_place.store(result, out)

    __iadd__ = in_place.augmented(ops.ADD)
    __isub__ = in_place.augmented(ops.SUBTRACT)
    __imul__ = in_place.augmented(ops.MULTIPLY)
    __itruediv__ = in_place.augmented(ops.DIVIDE)
    __ipow__ = in_place.augmented(ops.POWER)
    __imatmul__ = in_place.augmented(ops.MATMUL)
    __ifloordiv__ = in_place.augmented(np.floor_divide)
    __imod__ = in_place.augmented(np.remainder)
    __iand__ = in_place.augmented(ops.AND)
    __ior__ = in_place.augmented(ops.OR)

    def view_of_entries(self, *parts: Key) -> Value:
        entries = self[parts]
        entries._view = View.of(self, ops.INDEX, parts)
        return entries

    def like(self, array: Array) -> Value:
        # In a function of arrays, np.zeros_like(W) is often filled with tracked values next.
        return array if current().start is None or array.dtype.kind != "f" else leaf(array)

    # Attributes.

    @property
    def value(self) -> Array:
        """The node's own array. It must not be changed; `data` may be."""
        return self.node.value

    @property
    def shape(self) -> Shape:
        return self._node.value.shape

    @property
    def data(self) -> Array:
        """The values as an array. Changing them affects later operations, and not the graph so far."""
        current().look(self.node, ".data")
        if self._view is not None:
            return self._view.of_array(self._view.base.data)
        if self._buffer is None:
            self._buffer = np.array(self._node.value)
        return self._buffer

    @data.setter
    def data(self, values: ArrayLike) -> None:
        current().look(self._node, ".data")
        if values is not self._buffer:  # `W.data -= step` changes the array, and then sets it to itself
            new = in_place.with_values(
                self.node, as_floats(values.value if type(values) is Tensor else values)
            )
            self._view = self._buffer = None
            self.move_to(new)

    @property
    def name(self) -> str | None:
        return self._node.name

    @name.setter
    def name(self, name: str | None) -> None:
        self._node.name = None if name is None else str(name)

    def named(self, name: str) -> Self:
        """Give this node a name for pictures and reports, and return it."""
        self.name = name
        return self

    @property
    def requires_grad(self) -> bool:
        return self._node.requires_grad if self._view is None else self.node.requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if bool(wanted) != self.requires_grad:
            values = as_floats(self.read("requires_grad"))
            self._view = None
            self.move_to(Node(values, bool(wanted)))

    # Gradients.

    def backward(self, gradient: ArrayLike | None = None) -> None:
        """Set `.grad` on every Tensor behind this one. Leaves add up across calls, until `zero_grad()`."""
        backward(self.node, gradient)

    def receive(self, node: Node, gradient: Array) -> None:
        if node.op is None and self._node.op is None:  # a parameter's leaf from before an update counts too
            core.Tensor.receive(self, node, gradient)
            self._had_gradient = True
        elif node is self._node:
            self.receive_later(partial(np.array, gradient, node.value.dtype))

    def receive_later(self, gradient: Callable[[], Array | None]) -> None:
        """Few of these gradients are ever read, so the work waits until one is."""
        self._late, self._had_gradient = gradient, True

    @property
    def grad(self) -> Array | None:
        if self._late is not None:
            self._grad, self._late = self._late(), None
        return self._grad

    @grad.setter
    def grad(self, gradient: Array | None) -> None:
        self._grad, self._late = gradient, None

    def zero_grad(self) -> None:
        """Forget the gradient, so that the next `backward()` starts afresh."""
        self._grad = self._late = None

    def detach(self) -> Tensor:
        """The same values, cut off from the graph."""
        detached = Tensor.of(current().cut(self.node))
        detached.name = self.name
        return detached

    def __copy__(self) -> Tensor:
        """A copy of a parameter is a new parameter. Any other copy stays in the graph, as `.copy()` does."""
        node = self.node
        if current().start is not None or (node.op is not None and node.requires_grad):
            return self.copy("K")
        twin = Tensor(node.value, node.requires_grad, node.name)
        twin.grad = None if self.grad is None else self.grad.copy()
        twin._node.tensor = partial(_twin_or_original, weakref.ref(twin), weakref.ref(self), node.order)
        return twin

    def __deepcopy__(self, memo: object) -> Tensor:
        return self.__copy__()

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds a new leaf."""
        if current().start is not None and self.requires_grad:
            raise lost_gradient()
        return Tensor, (self.read("pickle"), self.requires_grad, self.name), (None, {"grad": self.grad})


def leaf(array: Value, requires_grad: bool = False, name: str | None = None) -> Tensor:
    """A Tensor on this very array, of any dtype: no copy and no conversion to float."""
    value: Value = array if isinstance(array, np.generic) else np.asarray(array)
    node = Node(value, requires_grad)
    node.name = name
    return Tensor.of(node)


def _node_from_tensors(source: Tensor, requires_grad: bool) -> Node:
    """Tensor([a * a, b * b]) stays in the graph, unless a new parameter is asked for."""
    if current().start is not None or (source.requires_grad and not requires_grad):
        return source.astype(source.dtype if source.dtype.kind == "f" else float).node
    return Node(as_floats(source.value), requires_grad)


def _twin_or_original(
    twin: Callable[[], Tensor | None], original: Callable[[], Tensor | None], copied: int
) -> Tensor | None:
    """Who gets a copy's gradient. A copy inside a function is gone by then, and stood for its original."""
    kept, source = twin(), original()
    if kept is None and source is not None and source.node.order == copied:  # if not, it was a snapshot
        return source
    return kept
