"""From a stretch of the tape to the engine's graph: each entry is done again, on Tensors."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from ..engine import operations as ops
from ..engine.arrays import as_floats
from ..engine.core.operation import Operation
from ..engine.evaluator import Evaluator, using
from ..engine.graph import Line, Node
from ..engine.tensor import Tensor, leaf
from ..engine.types import Input, Key, Value
from . import translate
from .entry import Entry, dependents, sources_of, with_entries
from .names import name_nodes
from .replay import Opaque

_STEPS = {"round", "around", "rint", "floor", "ceil", "trunc", "fix", "sign", "floor_divide", "heaviside"}
_LARGE = 256  # entries of an array


@np.errstate(all="ignore")  # the program has already given its own warnings
def graph_of(
    roots: Entry | Iterable[Entry], parameters: Iterable[Entry], data: Iterable[Entry] = ()
) -> dict[Entry, Node]:
    """The node of each entry that the roots were computed from, back to the parameters.

    The parameters become leaves that need a gradient. What does not depend on them is followed back to the
    nearest array with a name, or to `data`. Raises Opaque if the way from a parameter is not known.
    """
    roots = [roots] if isinstance(roots, Entry) else list(roots)
    parameters, data = list(parameters), list(data)
    builder = _Builder(roots, parameters, data)
    with using(builder):
        for entry in builder.steps:
            builder.build(entry)
        nodes = {root: builder.as_tensor(root).node for root in roots}
    nodes = {
        entry: value.node for entry, value in builder.values.items() if isinstance(value, Tensor)
    } | nodes
    builder.values.clear()  # so that its Tensors die, and the caller's get the gradients
    for node in nodes.values():
        node.tensor = None
    name_nodes([(node, entry.depths or {}) for entry, node in nodes.items()], [nodes[root] for root in roots])
    return nodes


class _Builder(Evaluator):
    """As the evaluator, it gives each new node the line of the entry that is being done again."""

    def __init__(self, roots: list[Entry], parameters: list[Entry], data: list[Entry]) -> None:
        self.line: Line | None = None
        self.values: dict[Entry, Value] = {}
        for entry in parameters:
            value = entry.value
            self._add_leaf(entry, value if np.asarray(value).dtype.kind == "f" else as_floats(value), True)
        for entry in data:
            self._add_leaf(entry, entry.value, False)
        leaves = set(self.values)
        first = min((entry.order for entry in leaves), default=0)
        computed = [root for root in roots if root not in leaves]
        stretch = sources_of(*computed, follow=lambda entry: entry.order >= first and entry not in leaves)
        self.tracked = dependents(stretch, parameters)
        from_data = self.from_data = dependents(stretch, data)

        def is_step(entry: Entry) -> bool:
            if entry in leaves or entry in self.tracked:
                return entry not in leaves
            is_part_of_formula = entry in from_data or (bool(entry.shape) and entry.name is None)
            return is_part_of_formula and bool(entry.inputs) and entry.op != "assign" and not entry.opaque

        self.steps = sources_of(*filter(is_step, roots), follow=is_step)
        self.writes = Counter(step.args[0] for step in self.steps if step.function is translate.assign)

    def compute(self, op: Operation, inputs: Sequence[Input]) -> Node:
        node = super().compute(op, inputs)
        node.line = self.line
        return node

    def evaluate(self, op: Operation, inputs: Sequence[Input]) -> Node:
        node = super().evaluate(op, inputs)  # one with a stable route is not made by `compute`
        node.line = self.line
        return node

    def knows(self, node: Node) -> bool:
        """A comparison stays a node, so that a mask can be told from data."""
        return node.op is None or node.op.differentiable or not (self.is_tracking or self.is_mask)

    def look(self, node: Node, action: str) -> None:
        """NumPy turns a setting, such as the start of np.arange, into a plain number."""
        if node.requires_grad and "conversion" in action:
            raise TypeError("the gradient would be lost")

    def _add_leaf(self, entry: Entry, value: Value, requires_grad: bool) -> Tensor:
        tensor = self.values[entry] = leaf(value, requires_grad)
        tensor.node.line = entry.site.line
        return tensor

    def value_of(self, entry: Entry) -> Value:
        """A Tensor, or a constant."""
        if entry not in self.values:
            value = entry.value
            is_leaf = bool(entry.shape) and (entry.name is not None or value.size > _LARGE)
            return self._add_leaf(entry, value, False) if is_leaf else value
        if isinstance(self.values[entry], _Patchwork):
            self.values[entry] = self.values[entry].joined()
        return self.values[entry]

    def as_tensor(self, entry: Entry) -> Tensor:
        value = self.value_of(entry)
        return value if isinstance(value, Tensor) else self._add_leaf(entry, value, False)

    def build(self, entry: Entry) -> None:
        self.line = entry.site.line
        self.is_tracking = entry in self.tracked
        self.is_mask = entry in self.from_data and np.asarray(entry.value).dtype == bool
        if self.is_tracking and entry.opaque:
            raise Opaque(entry)
        try:
            value = self._again(entry)
        except (TypeError, ValueError, AttributeError) as error:  # the engine does not have this operation
            if self.is_tracking and np.asarray(entry.value).dtype.kind == "f":
                raise Opaque(entry) from error
            return
        if self._lost_gradient(entry, value):
            raise Opaque(entry)
        if isinstance(value, _Patchwork):
            self.values[entry] = value
        elif isinstance(value, Tensor):
            if value.shape != entry.shape:
                raise Opaque(entry)
            if value.dtype.kind == "f" or not value.requires_grad:  # whole numbers have no gradient
                self.values[entry] = value

    def _lost_gradient(self, entry: Entry, value: Value) -> bool:
        if (
            not self.is_tracking
            or isinstance(value, _Patchwork)
            or _has_gradient(value)
            or entry.op in _STEPS
        ):
            return False
        sources = entry.args[:1] if entry.op == "index" else entry.inputs  # a key has none to lose
        return (
            any(_has_gradient(self.values.get(x)) for x in sources)
            and np.asarray(entry.value).dtype.kind == "f"
        )

    def _again(self, entry: Entry) -> Value:
        if entry.function is translate.assign:
            array, key, values = entry.args
            return self._assigned(array, _plain(key), translate.as_array(with_entries(self.value_of, values)))
        if entry.op == "index" and len(entry.args) == 2:
            array, key = entry.args
            earlier = self.values.get(array)
            if isinstance(earlier, _Patchwork) and (piece := earlier.piece_at(_plain(key))) is not None:
                return piece
            return entry.function(self.value_of(array), _plain(key))  # type: ignore[misc]
        values = {source: self.value_of(source) for source in entry.inputs}
        return entry.redo(values) if any(isinstance(value, Tensor) for value in values.values()) else None

    def _assigned(self, array: Entry, key: Key, values: Value) -> Value:
        earlier = self.values.get(array)
        if isinstance(earlier, _Patchwork) and self.writes[array] == 1:
            return earlier.write(key, values)
        base = self.value_of(array)
        if base.size > _LARGE and values.size * 16 < base.size and base.dtype.kind == "f":
            return _Patchwork(base).write(key, values)
        values = values.reshape(()) if values.size == 1 and values.ndim else values
        return ops.ASSIGN(base, values, *(key if isinstance(key, tuple) else (key,)))


def _has_gradient(value: Value) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _plain(key: Key) -> Key:
    return with_entries(lambda entry: entry.value, key)


class _Patchwork:
    """A large array that is filled piece by piece. A node for each version would take quadratic memory."""

    def __init__(self, base: Value) -> None:
        self.pieces = {0: base}  # by the position at which each starts, when all are laid end to end
        self.size = base.size
        self.positions = translate.positions_in(base)

    def write(self, key: Key, values: Value) -> "_Patchwork":
        self.positions[key] = self.size + translate.positions_in(values) if values.size > 1 else self.size
        self.pieces[self.size] = values
        self.size += values.size
        return self

    def piece_at(self, key: Key) -> Value:
        """What the key picks, if that is one piece or a part of the first. Otherwise None."""
        picked = np.asarray(self.positions[key])
        if picked.size and picked.max() < self.pieces[0].size:
            return self.pieces[0][key]
        start = int(picked.flat[0]) if picked.size else -1
        piece = self.pieces.get(start)
        is_whole = piece is not None and np.array_equal(picked, start + translate.positions_in(piece))
        return piece if is_whole else None

    def joined(self) -> Value:
        laid_out = np.concatenate([piece.reshape(-1) for piece in self.pieces.values()])
        return laid_out[self.positions.copy()]
