"""How far rounding alone can move each entry of a gradient, in any reasonable way of computing it.

Errors are taken as independent, so their squares add up. They go forward through the values, and then
backward through the gradients, along the same rules as everything else.
"""

from collections.abc import Mapping

import numpy as np

from ....engine import operations as ops
from ....engine.core.sweep import unbroadcast
from ....engine.graph import Node
from ....engine.safe_sweep import SafeSweep
from ....engine.stable import route_of
from ....engine.types import Array
from ...edges import constant, op_of, rule_of, tracked_inputs

MARGIN = 8  # standard deviations


def _squared(values: Array) -> Array:
    return np.square(values, dtype=float)


def _growth(terms: int) -> float:
    """What adding up this many terms, in the worst order, does to the square of their rounding error."""
    return terms * (1 + terms / 1000)


class Squares(SafeSweep):
    """Sends squares backward. From a seed of 1, that gives the size of the terms that a gradient sums."""

    def send(self, node: Node, position: int, gradient: Array) -> Array:
        return self.spread(node, position, gradient)

    def spread(self, node: Node, position: int, squares: Array) -> Array:
        squares = np.broadcast_to(squares, node.shape)
        if node.op is ops.MATMUL:
            share = rule_of(node, position)(squares, None, *map(_squared, node.operands))
        elif op_of(node).elementwise:
            share = np.where(squares == 0, 0, _squared(self.rule(node, position, np.sqrt(squares))))
        else:
            share = np.abs(self.rule(node, position, squares))
        return self.gather(node, position, share)

    def gather(self, node: Node, position: int, share: Array) -> Array:
        return unbroadcast(share, node.operands[position].shape)


class Noise(Squares):
    """From a seed of 0, gives the variance of each gradient's rounding error."""

    def __init__(self, nodes: list[Node], gradients: Mapping[Node, Array], precision: np.finfo) -> None:
        super().__init__()
        self.right = gradients
        self.eps, self.least = float(precision.eps), float(precision.smallest_subnormal)
        self.minuends = {
            node.inputs[0] for node in nodes if node.op is ops.SUBTRACT and constant(node, 1) == 1
        }
        self.variances: dict[Node, Array] = {}  # of the values
        for node in nodes:
            self.variances[node] = self._rounded(node.value) + self._carried(node)

    def _rounded(self, values: Array) -> Array:
        return _squared(np.abs(values, dtype=float) * self.eps + self.least * (values != 0))

    def _carried(self, node: Node) -> Array:
        """The variance that a value gets from its inputs, and from adding them up."""
        if (route := route_of(node)) in self.variances:
            # In plain NumPy, log(1 + exp(u)) loses whatever is below eps.
            return self.variances[route] + (self.eps**2 if node.op is ops.LOG else 0)
        total = np.zeros(())
        for position, source in tracked_inputs(node):
            variance, operands = self.variances[source], list(node.operands)
            if op_of(node).elementwise:
                total = total + np.nan_to_num(_squared(self.rule(node, position, np.sqrt(variance))))
                continue
            terms = (
                operands[0].shape[-1]
                if node.op is ops.MATMUL
                else source.value.size // max(node.value.size, 1)
            )
            if node.op is ops.MATMUL:
                operands[1 - position] = _squared(operands[1 - position])
            elif (
                node.op is ops.ASSIGN or op_of(node).name == "concatenate"
            ):  # the other inputs have their turn
                arrays = len(op_of(node).rules)
                operands[:arrays] = [np.zeros(np.shape(x)) for x in operands[:arrays]]
            elif (
                len(op_of(node).rules) > 1 or op_of(node).formula is None
            ):  # nothing is known of how it mixes errors
                total = total + np.max(variance, initial=0)
                continue
            operands[position] = variance + _growth(terms) * self._rounded(operands[position])
            total = total + op_of(node).forward(*operands)
        return total

    def send(self, node: Node, position: int, gradient: Array) -> Array:
        g, op, size = self.right[node], op_of(node), max(node.operands[position].size, 1)
        terms = node.value.size * (node.operands[0].shape[-1] if op is ops.MATMUL else 1) // size
        total = self.spread(node, position, gradient + _growth(max(terms, 1)) * self._rounded(g))
        if op.elementwise:
            g = np.hypot(g, np.sqrt(gradient))  # it may itself be all rounding
            return total + self.gather(node, position, np.where(g == 0, 0, self._shaken(node, position, g)))
        if op is ops.MAX:  # people give a tie to the first, or to all
            share = self.rule(node, position, np.ones_like(g))
            return total + np.where(share < 1, _squared(self.rule(node, position, g)), 0)
        if op is ops.MATMUL and (other := dict(tracked_inputs(node)).get(1 - position)) is not None:
            operands = list(node.operands)
            operands[1 - position] = self.variances[other]
            return total + self.gather(node, position, rule_of(node, position)(_squared(g), None, *operands))
        return total

    def _shaken(self, node: Node, position: int, g: Array) -> Array:
        """The variance that a share gets from the errors in the values that its rule reads."""
        op, rule = op_of(node), rule_of(node, position)
        if op in (ops.ADD, ops.SUBTRACT, ops.NEGATIVE):
            return np.zeros(())
        operands = [np.asarray(x, float) if isinstance(x, np.ndarray) else x for x in node.operands]
        out = op.forward(*operands)
        share = rule(g, out, *operands)
        changes = [(rule(g, out * (1 + MARGIN * self.eps), *operands) - share) / MARGIN]
        for index, source in tracked_inputs(node):
            # Next to a kink, rounding decides which side an entry falls on.
            for step in (MARGIN, -MARGIN) if op.selects or op is ops.ABSOLUTE else (MARGIN,):
                moved = list(operands)
                moved[index] = operands[index] + step * np.sqrt(self.variances[source])
                changes.append((rule(g, op.forward(*moved), *moved) - share) / (MARGIN / 2))
        # People write these slopes as 1 - A, and as A + 1 for exp(Z) - 1, which loses whatever is below eps.
        if op is ops.LOGADDEXP or (op is ops.EXP and node in self.minuends):
            changes.append(g * self.eps)
        return sum(map(_squared, changes), np.zeros(()))
