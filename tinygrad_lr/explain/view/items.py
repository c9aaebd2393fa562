"""What a picture can show: the graph's nodes, and the plain arrays and numbers that went into them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from ..._text import printable
from ...engine import operations as ops
from ...engine.graph import Node
from ...engine.tensor import Tensor
from ...engine.trees import only_numbers
from ...engine.types import Input, Value
from ...symbolic.textbook import ONE_HOT

_LONGEST_LIST = 1_000
_LARGEST_TABLE = 65_536  # entries


class Call(NamedTuple):
    """A composite, such as softmax(Z, axis=1)."""

    label: str
    inputs: tuple[Input, ...]
    settings: dict[str, int]


@dataclass(eq=False)
class Item:
    value: np.ndarray
    name: str = ""
    op: ops.Operation | None = None
    inputs: tuple[Input, ...] = ()  # Items, and the constants and settings that sit inside the label
    node: Node | None = None  # None for a plain array
    is_range: bool = False  # a nameless np.arange(m), which is written out and needs no box
    call: Call | None = None
    users: list[Item] = field(default_factory=list, repr=False)
    number: int = -1  # its place in the forward pass

    @property
    def sources(self) -> list[Item]:
        return only_items(self.inputs)

    @property
    def own_name(self) -> str:
        """The node's name as the learner gave it, before anything was done to it for display."""
        return (self.node.name if self.node is not None else None) or self.name

    @property
    def is_tracked(self) -> bool:
        return self.node is not None and self.node.requires_grad

    @property
    def kind(self) -> str:
        if self.op is not None:
            return "operation"
        if self.node is not None and self.node.op is not None:
            return "earlier"  # the view was narrowed, and ends here
        return "parameter" if self.node is not None and self.node.requires_grad else "data"


def only_items(inputs: tuple[Input, ...]) -> list[Item]:
    return [source for source in inputs if isinstance(source, Item)]


def values_at(items: list[Item], changed: Mapping[Item, np.ndarray]) -> dict[Item, np.ndarray]:
    """Compute the items again, oldest first, after some values have changed."""
    values = dict(changed)
    for item in items:
        if item.op is not None and item not in changed and any(source in values for source in item.sources):
            inputs = (values.get(x, x.value) if isinstance(x, Item) else x for x in item.inputs)
            values[item] = np.asarray(item.op.forward(*inputs))
    return values


def collect(nodes: list[Node], variables: Mapping[str, Value]) -> list[Item]:
    """Items for the nodes, which come oldest first, and for all their inputs. `variables` lend names."""
    items: list[Item] = []
    found: dict[Node, Item] = {}
    arrays = _PlainArrays(variables)
    held = {value.node: name for name, value in reversed([*variables.items()]) if type(value) is Tensor}

    def name_of(node: Node) -> str:
        return printable(node.name or held.get(node, ""))

    # The graph may hold the values of y without its node, as in A[np.arange(m), y].
    for node in held:
        if node.op is None and not node.requires_grad and node.value.size > 1:
            found[node] = arrays.remember(Item(node.value, name_of(node), node=node))

    def place(item: Item) -> Item:
        if item.number < 0:
            for source in item.sources:
                place(source).users.append(item)
            item.number = len(items)
            items.append(item)
        return item

    def input_for(source: Input, operand: Input, in_label: bool = True) -> Input:
        """An Item, or the number itself if it is unnamed and can sit inside the label."""
        if isinstance(source, Node):
            name = name_of(source)
            if source not in found:
                if not (name or source.requires_grad or source.op) and in_label and operand.size == 1:
                    return operand.item()
                found[source] = Item(operand, name, node=source)
            return found[source]
        if not isinstance(operand, np.ndarray):
            return operand
        return operand.item() if in_label and operand.size == 1 else arrays.item_for(operand, source)

    # A composite's own inputs come first, so that its y.reshape(...) and 1 - y are known for what they are.
    for node in nodes:
        for source in node.group.inputs if node.group else ():
            if isinstance(source, np.ndarray):
                input_for(source, source)
    for node in nodes:
        if node.op is None:
            continue
        given = zip(node.inputs, node.operands, strict=True)
        inputs = tuple(input_for(source, operand, node.op.elementwise) for source, operand in given)
        if node.op in (ops.MULTIPLY, ops.WHERE):
            inputs = tuple(arrays.as_comparison(given, only_items(inputs)) for given in inputs)
        item = found[node] = place(Item(node.value, name_of(node), node.op, inputs, node))
        if node.group:
            arguments = tuple(input_for(x, getattr(x, "value", x)) for x in node.group.inputs)
            item.call = Call(node.group.label, arguments, {})
    return items or [place(Item(nodes[-1].value, name_of(nodes[-1]), node=nodes[-1]))]


def name_the_rest(items: list[Item]) -> None:
    """Make up names for the unnamed: J for the cost, t1 and t2 for the steps on the way, and so on."""
    taken = {item.name for item in items}
    stems = {"operation": "t", "earlier": "t", "parameter": "param", "data": "data"}
    counters = {stem: count(1) for stem in [*stems.values(), "mask", "index"]}
    result = "J" if np.size(items[-1].value) == 1 else "result"
    if not items[-1].name and result not in taken:
        items[-1].name = result
    for item in items:
        stem = "mask" if item.value.dtype == bool else stems[item.kind]
        if (
            stem == "data"
            and item.value.dtype.kind in "iu"
            and {user.op for user in item.users} == {ops.INDEX}
        ):
            stem = "index"
        while not item.name:
            name = f"{stem}{next(counters[stem])}"
            item.name = "" if name in taken else name


class _PlainArrays:
    """NumPy computes X.T and 1 - y before the graph sees them. This tells them from new data by value."""

    def __init__(self, variables: Mapping[str, Value]) -> None:
        self.known: dict[tuple[object, ...], list[Item]] = {}
        for name, value in variables.items():
            value = as_array(value)
            if type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "fiub" and value.size > 1:
                self.remember(Item(value, name))

    def item_for(self, array: np.ndarray, given: Input) -> Item:
        if not array.size:
            return Item(array)
        if same := self._find(array, given):
            return same
        if array.ndim == 2 and (flipped := self._find(array.T, getattr(given, "base", None))):
            return self.remember(Item(array, op=ops.TRANSPOSE, inputs=(flipped, None)))
        if array.squeeze().ndim == 1 and array.dtype != bool and (labels := self._find(1 - array, None)):
            return self.remember(Item(array, op=ops.SUBTRACT, inputs=(1, labels)))
        if array.ndim == 2 and array.shape[1] > 1 and (classes := self._classes_behind(array)):
            return self.remember(Item(array, op=ONE_HOT, inputs=(classes, array.shape[1])))
        is_range = array.dtype.kind in "iu" and np.array_equal(array, np.arange(array.size))
        return Item(array, is_range=True) if is_range else self.remember(Item(array))

    def _classes_behind(self, array: np.ndarray) -> Item | None:
        """The class numbers, if this is their one-hot matrix."""
        classes = self._find(array.argmax(axis=1), None) if array.dtype.kind == "f" else None
        if classes is None or not np.array_equal(array, classes.value[:, None] == np.arange(array.shape[1])):
            return None
        if classes.value.dtype.kind in "iu":
            return classes
        return Item(classes.value.astype(int), op=ops.ASTYPE, inputs=(classes, "int64"))

    def as_comparison(self, mask: Input, beside: list[Item]) -> Input:
        """A nameless mask as Z > 0, if it equals that for a Z beside it and may not be y > 0 for labels y."""
        if not isinstance(mask, Item) or mask.name or mask.op or mask.value.dtype != bool:
            return mask
        data = [x.value for alike in self.known.values() for x in alike if x.value.dtype != bool]
        signs = [(y > 0).ravel() for y in data if y.size == mask.value.size]
        if any(np.array_equal(mask.value.ravel(), either) for sign in signs for either in (sign, ~sign)):
            return mask
        for Z in beside:
            for op in (ops.GREATER, ops.LESS_EQUAL, ops.GREATER_EQUAL, ops.LESS) if Z.is_tracked else ():
                if np.array_equal(mask.value, op.forward(Z.value, 0)):
                    return Item(mask.value, op=op, inputs=(Z, 0))
        return mask

    def _find(self, array: np.ndarray, given: Input) -> Item | None:
        alike = self.known.get(_fingerprint(array), [])
        for item in sorted(
            alike, key=lambda item: (item.value.shape != array.shape, item.value is not given)
        ):
            if np.array_equal(item.value.squeeze(), array.squeeze(), equal_nan=True):
                if item.value.shape != array.shape:
                    return self.remember(Item(array, op=ops.RESHAPE, inputs=(item, array.shape)))
                if item.number < 0 and item.value.dtype == array.dtype:
                    item.value = array  # the graph's own copy, which the caller cannot change
                return item
        return None

    def remember(self, item: Item) -> Item:
        self.known.setdefault(_fingerprint(item.value), []).append(item)
        return item


def as_array(value: Value) -> Value:
    """A small table or list of numbers as the array that an operation would have made of it."""
    if type(value).__name__ in ("DataFrame", "Series") and value.size <= _LARGEST_TABLE:
        return np.asarray(value)
    if type(value) is list and len(value) <= _LONGEST_LIST and only_numbers(value):
        with suppress(ValueError):  # its rows differ in length
            return np.array(value)
    return value


def _fingerprint(array: np.ndarray) -> tuple[object, ...]:
    spots = array.flat[:: max(array.size // 251, 1)].astype(float)
    return array.squeeze().shape, array.dtype == bool, spots.tobytes()
