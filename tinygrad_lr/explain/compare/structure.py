"""The parts of a graph at which people slip: its averages, its activations and its branches."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...capture.names import told_apart
from ...engine import operations as ops
from ...engine.graph import Node, ancestors
from ...engine.stable import is_on_the_way, route_of
from ...engine.types import Array
from ..edges import Edge, constant, op_of, tracked_inputs
from .activations import Activation, find_activations

_FEW = 5  # fewer terms than this may be averaged for another reason than that they are examples


@dataclass(frozen=True, eq=False)
class Average:
    node: Node  # the one that divides
    count: float
    axes: frozenset[int]  # the lengths whose product is the count


class Structure:
    """A cost's graph, with the users of each node."""

    def __init__(self, J: Node) -> None:
        self.J = J
        self.written: list[Node] = [node for node in ancestors(J) if node.requires_grad]
        self.uses: dict[Node, list[Edge]] = {node: [] for node in self.written}
        self.sees_data: set[Node] = set()  # as the cross-entropy does, and an L2 term does not
        for node in self.written:
            tracked = dict(tracked_inputs(node))
            for position, source in tracked.items():
                self.uses[source].append(Edge(node, position))
            arrays = [x for position, x in enumerate(node.operands) if position not in tracked]
            if self.sees_data.intersection(tracked.values()) or any(getattr(x, "ndim", 0) for x in arrays):
                self.sees_data.add(node)

        routes = {node: route for node in self.written if (route := route_of(node))}
        self.swept: list[Node] = [node for node in ancestors(J, *routes.values()) if node.requires_grad]
        self.bypassed = {node: _inside_pattern(node) for node in routes}

    def after(self, start: Node) -> set[Node]:
        """The node and all that is computed from it, stable routes included."""
        found = {start}
        for node in self.swept:
            if route_of(node) in found or any(source in found for _, source in tracked_inputs(node)):
                found.add(node)
        return found

    def feeds_a_rule(self, node: Node) -> bool:
        """Whether any gradient depends on this value, as none does on a loss that is only summed."""
        return not all(map(_is_linear, self.between(node, ())[1:]))

    def between(self, start: Node, walls: Collection[Node]) -> list[Node]:
        """The node and what is computed from it, as far as the walls, oldest first."""

        def users(node: Node) -> list[Node]:
            is_wall = node in walls and node is not start
            return [] if is_wall else [edge.user for edge in self.uses.get(node, ())]

        return ancestors(start, inputs=users)

    def backward_order(self) -> dict[Node, tuple[int, ...]]:
        """Sort keys for the order in which courses work: dZ2, dW2, db2, dA1, dZ1, dW1, db1."""
        products = np.cumsum([node.op is ops.MATMUL for node in self.written])
        layer = dict(zip(self.written, products.tolist(), strict=True))
        feeds: dict[Node, tuple[int, int]] = {}  # the first named node that it feeds, and through which layer
        for node in reversed(self.written):
            onward = [
                (user.order, layer[user])
                if user.name
                else feeds[user]
                if op_of(user).moves
                else (feeds[user][0], layer[user])
                for user, _ in self.uses[node]
            ]
            feeds[node] = min(onward, default=(node.order + 1, 0))
        return {
            node: (-named, -depth, node.op is not None, node.order) for node, (named, depth) in feeds.items()
        }

    @cached_property
    def in_plain_numpy(self) -> dict[Node, Array]:
        """The values that the learner's own program has, where a stable route may have changed them."""
        plain: dict[Node, Array] = {}
        for node in self.written:
            if node in self.bypassed or any(source in plain for _, source in tracked_inputs(node)):
                operands = list(node.operands)
                for position, source in tracked_inputs(node):
                    operands[position] = plain.get(source, source.value)
                plain[node] = op_of(node).forward(*operands)
        return plain

    @cached_property
    def names(self) -> dict[Node, str]:
        return told_apart(ancestors(self.J))

    @cached_property
    def activations(self) -> list[Activation]:
        return list(find_activations(self.written, self.names))

    @cached_property
    def dimensions(self) -> list[int]:
        """Every length that a learner could read off a shape."""
        shapes = [np.shape(x) for node in self.written for x in node.operands if isinstance(x, np.ndarray)]
        return sorted({length for shape in shapes for length in shape if length > 1})

    @cached_property
    def totals(self) -> list[Average]:
        """The sums over the data that end in one number."""
        summed = (
            (node, _summed(node)) for node in self.written if node in self.sees_data and node.value.size == 1
        )
        return [Average(node, math.prod(axes), frozenset(axes)) for node, axes in summed if axes]

    @cached_property
    def averages(self) -> list[Average]:
        return list(self._averages())

    def _averages(self) -> Iterator[Average]:
        sums: dict[Node, set[tuple[int, ...]]] = {}  # the lengths of the axes that each sum so far removed
        for node in self.written:
            sums[node] = set().union(*(sums[source] for _, source in tracked_inputs(node)))
            if node in self.sees_data and (axes := _summed(node)):
                sums[node].add(axes)
            if (divisor := _divisor(node)) is None:
                continue
            if node in self.sees_data:
                known = sums[node] | {(n,) for axes in (*sums[node], node.shape) for n in axes if n > 1}
            else:
                known = {_summed(node.inputs[0])} - {()} if node.op is ops.DIVIDE else set()
            # Squared error is often divided by 2m.
            fits = [a for k in (1, 2) for a in known if math.isclose(k * math.prod(a), divisor, rel_tol=1e-6)]
            if not fits and (m := round(min(divisor, len(self.written)))) and math.isclose(m, divisor):
                fits = [(m,)] if self._ends_a_loop(node, m) else []
            if fits:
                yield Average(node, math.prod(fits[0]), frozenset(fits[0]))
            elif node.op is ops.DIVIDE and node.value.size == 1 and sums[node] and divisor > 2:
                yield Average(node, divisor, frozenset())  # by the sum of some weights

    def _ends_a_loop(self, node: Node, m: int) -> bool:
        """Whether it divides a total that a Python loop added up from m examples, as in J += loss; J /= m."""
        if node.value.size > 1 or m < (2 if node in self.sees_data else _FEW):
            return False
        adding = (ops.ADD, ops.SUBTRACT, ops.NEGATIVE)
        terms, pending = 0, [source for _, source in tracked_inputs(node)]
        while pending and terms <= 2 * m:
            if (last := pending.pop()).op in adding:
                pending += [source for _, source in tracked_inputs(last)]
            else:
                terms += 1
        # The cross-entropy has two terms for each example.
        return terms in (m, 2 * m) and (m >= _FEW or any(m in x.shape for x in ancestors(node)))

    def averages_after(self, node: Node) -> list[Average]:
        later = self.after(node) - {node}
        return [average for average in self.averages if average.node in later]

    def factors(self, node: Node) -> list[float]:
        """What the gradient may be multiplied by: courses write dZ per example, and leave 1/m for dW."""
        if node.op is None or node.value.size == 1:
            return [1]
        counts = {count for average in self.averages_after(node) for count in (average.count, *average.axes)}
        return [1, *sorted(counts - {1}, reverse=True)]


def _is_linear(node: Node) -> bool:
    """Whether its gradient rules do without the values of its tracked inputs."""
    tracked = dict(tracked_inputs(node))
    if node.op in (ops.MULTIPLY, ops.MATMUL):
        return len(tracked) == 1
    is_sum = node.op in (ops.ADD, ops.SUBTRACT, ops.NEGATIVE, ops.SUM, ops.WHERE)
    return is_sum or op_of(node).moves or (node.op is ops.DIVIDE and 1 not in tracked)


def _inside_pattern(routed: Node) -> set[Node]:
    """The nodes that this node's stable route goes around."""

    def in_pattern(node: Node) -> list[Node]:
        return [source for _, source in tracked_inputs(node) if is_on_the_way(source, node)]

    return set(ancestors(routed, inputs=in_pattern)) - {routed}


def _summed(node: Node) -> tuple[int, ...]:
    """The lengths of the axes that a sum or a dot product removes."""
    if node.op is ops.MATMUL and node.value.size == 1:
        lengths = node.operands[0].shape[-1:]
    elif node.op is ops.SUM:
        x, axis = node.operands[:2]
        lengths = x.shape if axis is None else np.take(x.shape, np.ravel(axis).astype(int)).tolist()
    else:
        return ()
    return tuple(length for length in lengths if length > 1)


def _divisor(node: Node) -> float | None:
    """The m of x / m or of (-1 / m) * x."""
    if node.op is ops.DIVIDE and (number := constant(node, 1)):
        return abs(number)
    if node.op is ops.MULTIPLY and (number := constant(node, 0) or constant(node, 1)):
        return 1 / abs(number)
    return None
