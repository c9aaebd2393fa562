"""Changing a Tensor in place, by `+=`, `out=` or assignment to entries.

A node never changes. The Tensor moves on to a new node, so every name for that Tensor sees the change, as in
NumPy, and the graph so far keeps its old values.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from . import operations as ops
from .conversions.pending import Constant, Conversion
from .core.node import Node
from .evaluator import Evaluator, current
from .lines import Place, learners_frame, refusal
from .numpy_api import as_operand, index_parts, is_operand
from .types import Array, Key, Value

if TYPE_CHECKING:
    from .tensor import Tensor

_UPDATE_IN_GRAPH = (
    "changes a Tensor that has requires_grad=True, and the change would become part of the graph. For an "
    "update, put it under `with tl.no_grad():`, or write W.data -= learning_rate * W.grad. Otherwise write "
    "a = a + b, or change a .copy()"
)
_ARRAY_HAS_OTHER_NAMES = (
    "puts a Tensor into a plain array that is also seen under another name, or through out=. The array would "
    "not follow the graph. Write a = a + b in place of a += b, and use or return the new value"
)


def augmented(op: Callable[[Value, Value], Value]) -> Callable[[Tensor, Value], Value]:
    """The method for `a += b`, or for another operator."""

    def method(target: Tensor, other: Value) -> Value:
        result = op(target, other)
        if type(target.value) is not np.ndarray:
            return result  # one number, which Python and NumPy replace and do not change
        return store(result, target)

    return method


def store(result: Value, out: Value) -> Value:
    """Put a result where `out=` says, and return that."""
    if not is_operand(result):  # a comparison
        out[...] = result
        return out
    if result.shape != out.shape:
        if np.broadcast_shapes(result.shape, out.shape) != out.shape:
            raise ValueError(
                f"a result of shape {result.shape} does not fit in place into shape {out.shape}. "
                "Write a = a + b in place of a += b"
            )
        result = np.broadcast_to(result, out.shape)
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise refusal(f"puts {result.dtype} values into an array of {out.dtype}. Make it with dtype=float")
    if not is_operand(out):
        return _into_array(out, result)
    write(out, result.node)
    return out


def assign(target: Tensor, key: Key, values: Value) -> None:
    """target[key] = values."""
    if type(target.value) is not np.ndarray:
        raise refusal("assigns to an entry of a single number. Assign to the name itself")
    parts = index_parts(key)
    if getattr(values, "_view", None) and values._view.is_entries_of(target, parts):
        return  # the second half of `Z[0] += 1`, whose first half has already changed Z
    values = values if isinstance(values, int | float) else as_operand(values)
    mask = parts[0] if len(parts) == 1 and getattr(parts[0], "dtype", None) == np.dtype(bool) else None
    if mask is not None and mask.shape == target.shape and np.ndim(values) == 0:
        changed = ops.WHERE(mask, values, target)  # Z[Z < 0] = 0 is how many people write ReLU
    else:
        while (
            np.ndim(values) and np.shape(values)[0] == 1
        ):  # NumPy lets these axes be more than the target has
            values = values.reshape(values.shape[1:])
        changed = ops.ASSIGN(target, values, *parts)
    write(target, changed.node)


def write(target: Tensor, new: Node) -> None:
    """Make the target, and with it its base and their views, hold `new`, which has the target's shape."""
    evaluator = current()
    if view := target._view:
        target, new = view.base, view.base_with(new, evaluator)
    old = target.node
    evaluator.change(old)
    if evaluator.tracks:
        _check_not_a_parameter(target, old, new, evaluator)
    new = _laid_out_as(old, new, evaluator)
    in_graph = evaluator.tracks and (old.requires_grad or new.requires_grad or old.op is not None)
    if not in_graph and evaluator.knows(new):
        new = with_values(old, new.value)
    elif old.requires_grad and not evaluator.tracks:
        raise refusal("changes a tracked value under no_grad, which tl.jit cannot follow. Write a = a + b")
    if target._buffer is not None:
        target._buffer[...] = new.value
        if new.requires_grad and not old.requires_grad:  # an array on that memory now has tracked values
            Conversion(new)
    target.move_to(new)


def with_values(old: Node, values: Array) -> Node:
    """The node for a change that is not part of the graph: one to `.data`, or under no_grad."""
    if old.op is None or not old.requires_grad or old.shape != values.shape:
        return Node(values, old.requires_grad)
    return Node(values, True, OVERWRITE, [old, values], [old.value, values])


# As in PyTorch, the gradient goes on as if the values had not been changed.
OVERWRITE = ops.Operation("overwrite", lambda old, new: new, "{1}", lambda g, out, old, new: g, None)


def _check_not_a_parameter(target: Tensor, old: Node, new: Node, evaluator: Evaluator) -> None:
    """A parameter that moved into the graph would stop being a leaf, and its updates would be lost."""
    is_argument = evaluator.start is not None and old.order > evaluator.start
    if old.op is not None or not old.requires_grad or is_argument:
        return
    # A total that starts as Tensor(0.0, requires_grad=True) is no parameter.
    adds_a_term = new.op is ops.ADD and getattr(new.inputs[1], "requires_grad", False)
    if not adds_a_term or target._had_gradient or np.any(old.value):
        raise RuntimeError(str(refusal(_UPDATE_IN_GRAPH)))


def _laid_out_as(old: Node, new: Node, evaluator: Evaluator) -> Node:
    """An array that is changed in place keeps its dtype, and its layout, on which later views depend."""
    was, value = old.value, new.value
    if new.requires_grad and was.dtype.kind != "f":
        raise refusal("puts tracked values into an array of whole numbers. Make the array with dtype=float")
    if value.dtype != was.dtype:
        new = evaluator.evaluate(ops.ASTYPE, [new, was.dtype.name])
    if type(new.value) is not np.ndarray or new.value.strides != was.strides:
        new = evaluator.evaluate(ops.ASSIGN, [old, new, ...])
    return new


def _into_array(array: Array, result: Tensor) -> Value:
    """`array += tensor`, or `out=array`. An array cannot hold a graph, so its name moves on to the result."""
    evaluator = current()
    known = evaluator.knows(result.node)
    if known:
        array[...] = result.value
    if known and not result.requires_grad:
        return array
    if result.dtype != array.dtype:
        result = result.astype(array.dtype)
    replaced = Replaced(array)
    evaluator.replaced(replaced)
    if result.requires_grad:
        _LeftBehind(result.node, replaced)
    return result


class Replaced:
    """Watches an array whose name has moved on to a Tensor. That is right only if it had no other name."""

    def __init__(self, array: Array) -> None:
        frame = learners_frame()
        self.place = id(frame), frame.f_lineno
        self.error = refusal(_ARRAY_HAS_OTHER_NAMES)
        self.had_one_name = False
        owner = array.base if isinstance(array.base, np.ndarray) else array
        self.watch = weakref.ref(owner, self._freed)

    def _freed(self, _: object) -> None:
        frame = learners_frame()
        self.had_one_name = (id(frame), frame.f_lineno) == self.place  # freed by that very assignment


class _LeftBehind(Conversion):
    """Tracked values in a plain array, unless that array is gone."""

    def __init__(self, node: Node, replaced: Replaced) -> None:
        super().__init__(node)
        self.replaced = replaced
        self.source = -1  # even if the new Tensor is the cost, the array may have been read

    def spoils(self, constants: Sequence[Constant], sweep: Sequence[Place]) -> bool:
        return not self.replaced.had_one_name and self.has_newer(constants)

    def refuse(self) -> TypeError:
        return self.replaced.error
