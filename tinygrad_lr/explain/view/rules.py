"""Each gradient as a formula, which comes from running the engine's own rules on terms."""

from collections.abc import Collection, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from ... import symbolic
from ...engine import operations as ops
from ...engine.graph import Node, ancestors
from ...engine.types import Input
from ...symbolic import Symbol, Term
from ..edges import Edge
from .flow import ROUTE, Flow
from .formulas import Formulas, Symbols
from .items import Item
from .standard import Piece

_LONGEST_TO_TIDY = 300  # terms. Nobody would read the result of a longer one


class Path(NamedTuple):
    """One contribution to a gradient."""

    user: Node
    term: Term
    share: np.ndarray


class Rules(Formulas):
    """Gradients in terms of those of the named items. Those in `per_example` are multiplied by their m."""

    def __init__(
        self,
        symbols: Symbols,
        named: Collection[Item],
        items: list[Item],
        flow: Flow,
        per_example: Mapping[Node, float],
    ) -> None:
        super().__init__(symbols, named)
        self.items = {item.node: item for item in items if item.node is not None}
        self.result, self.flow, self.per_example = items[-1], flow, per_example
        self._gradients: dict[tuple[Node, bool], Term] = {}

    def path(self, node: Node, edge: Edge, share: np.ndarray) -> Path:
        """What comes back to the node along one edge."""
        term = self._sent(edge, share, edge not in self.flow.bypassed.get(node, ()))
        return Path(edge.user, self._finished(term, node), share * self.per_example.get(node, 1))

    def through_piece(self, piece: Piece, shares: Mapping[Edge, np.ndarray]) -> Path | None:
        """The one path back through a standard piece, by the textbook's rule if that gives these shares."""
        source, result = piece.source.node, piece.result.node
        assert source is not None and result is not None
        share = np.asarray(sum(shares.values()))
        if piece.rule is None:  # a loss, whose rule is the sum of its paths
            term = total([self.path(source, edge, part).term for edge, part in shares.items()])
            return Path(result, _tidied(term), share * self.per_example.get(source, 1))
        with np.errstate(all="ignore"):
            textbook = piece.rule(self.flow.gradients[result], result.value, source.value)
            if not np.allclose(textbook, share, rtol=1e-4, atol=1e-9 * np.abs(share).max()):
                return None  # as in saturation, or at the corner of np.maximum(0, Z)
        row = ops.Operation(piece.label, lambda _: result.value, "", piece.rule)
        gradient = self._gradient(result, swept_only=False)
        term = symbolic.share(row, 0, gradient, self.value(piece.result), [self.value(piece.source)])
        if source in self.per_example or not isinstance(gradient, Symbol):
            term = self._finished(term, source)
        return Path(result, term, share * self.per_example.get(source, 1))

    def gradient_symbol(self, item: Item) -> Symbol:
        assert item.node is not None
        value = self.flow.gradients[item.node]
        if item.node in self.per_example:
            value = value * self.per_example[item.node]
        return self.graph.gradient(self.symbols.of(item), value, about=item)

    def _finished(self, term: Term, node: Node) -> Term:
        return _tidied(ops.MULTIPLY(self._factor(node), term) if node in self.per_example else term)

    def _factor(self, node: Node) -> Input:
        factor = self.per_example[node]
        return self.symbols.count(int(factor)) if factor == int(factor) else float(factor)

    def _sent(self, edge: Edge, share: np.ndarray, swept_only: bool) -> Term:
        user = edge.user
        if user in self.flow.written and not (user in self.items and self.items[user].op):
            return self.symbols.nameless(np.asarray(share), "out_of_view")
        gradient = self._gradient(user, swept_only and user in self.flow.bypassed)
        if edge.position == ROUTE:
            return gradient
        inputs = self._inputs(user)
        if not isinstance(inputs[edge.position], Term):
            inputs[edge.position] = self.graph.constant(inputs[edge.position])
        return symbolic.share(user.op, edge.position, gradient, self._of(user), inputs)

    def _gradient(self, node: Node, swept_only: bool) -> Term:
        """With `swept_only`, just the part that a stable route did not carry already."""
        if (node, swept_only) not in self._gradients:
            item = self.items.get(node)
            if item is self.result:
                term = self.graph.constant(np.ones(node.shape))
            elif item and item in self.named and not swept_only:
                term = self.gradient_symbol(item)
                term = ops.DIVIDE(term, self._factor(node)) if node in self.per_example else term
            else:
                shares = self.flow.swept[node] if swept_only else self.flow.into(node)
                textbook = () if swept_only else self.flow.bypassed.get(node, ())
                term = total(
                    [self._sent(edge, share, edge not in textbook) for edge, share in shares.items()]
                )
            self._gradients[node, swept_only] = term
        return self._gradients[node, swept_only]

    def _inputs(self, node: Node) -> list[Input]:
        if node in self.items:
            return self.inputs(self.items[node])
        return [self._of(x) if isinstance(x, Node) else self.symbols.nameless(x) for x in node.inputs]

    def _of(self, node: Node) -> Term:
        """The node's value. One that is no item is out of view, or is part of a stable route."""
        if node in self.items:
            return self.value(self.items[node])
        if node in self.flow.written or node.op is None:
            return self.symbols.nameless(np.asarray(node.value))
        return self.graph.build(node.op, *self._inputs(node))


def total(terms: list[Term]) -> Term:
    """The sum, with a - b for a + -b."""

    def add(so_far: Term, term: Term) -> Term:
        return ops.SUBTRACT(so_far, term.inputs[0]) if term.op is ops.NEGATIVE else ops.ADD(so_far, term)

    return reduce(add, terms)


def _tidied(term: Term) -> Term:
    if term.length > _LONGEST_TO_TIDY:
        return term
    return symbolic.tidy(term.graph.rebuild(ancestors(term), lambda _, new: _stable_sigmoid(new))[term])


def _stable_sigmoid(term: Term) -> Term:
    """On a stable route, the rules write sigmoid(u) as exp(u - logaddexp(0, u))."""
    match term:
        case Term(ops.EXP, (Term(ops.SUBTRACT, (u, Term(ops.LOGADDEXP, (0, same)))),)) if same is u:
            return _SIGMOID(u)
    return term


_SIGMOID = ops.Operation("sigmoid", lambda u: np.exp(-np.logaddexp(0, -u)), "sigmoid({0})", None)
