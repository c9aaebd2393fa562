"""Each gradient as a formula, which comes from running the engine's own rules on terms."""

from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from ... import symbolic
from ...engine import operations as ops
from ...engine.graph import Node, ancestors
from ...engine.types import Input
from ...symbolic import Symbol, Term
from ...symbolic.moves import is_zero
from ..edges import Edge, op_of
from .flow import ROUTE, Flow
from .formulas import Formulas, Symbols
from .items import Item
from .standard import Piece
from .writing import gradient_name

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
        pieces: Iterable[Piece] = (),
    ) -> None:
        super().__init__(symbols, named)
        self.items = {item.node: item for item in items if item.node is not None}
        self.result, self.flow, self.per_example = items[-1], flow, per_example
        self._gradients: dict[tuple[Node, bool], Term] = {}
        self._pieces: dict[Node | None, list[Piece]] = {}  # those that are folded up, by their sources
        for piece in pieces:
            if not any(part in named for part in piece.inner):
                self._pieces.setdefault(piece.source.node, []).append(piece)

    def path(self, node: Node, edge: Edge, share: np.ndarray) -> Path:
        """What comes back to the node along one edge."""
        (term,) = self._sent_along(node, {edge: share})
        return Path(edge.user, self._finished(term, node), share * self.per_example.get(node, 1))

    def paths_through_pieces(self, node: Node) -> tuple[list[Path], set[Node]]:
        """One path for each softmax, ReLU or loss that reads the node, and the nodes that they hide."""
        found, hidden = self._through_pieces(node)
        scale = self.per_example.get(node, 1)
        return [Path(user, self._finished(term, node), share * scale) for user, term, share in found], hidden

    def gradient_symbol(self, item: Item) -> Symbol:
        assert item.node is not None
        value = self.flow.gradients[item.node]
        if item.node not in self.per_example:
            return self.graph.gradient(self.symbols.of(item), value, about=item)
        # This is m times ∂J/∂Z, so as maths too it is written dZ.
        symbol = self.graph.symbol(gradient_name(item.name), value * self.per_example[item.node], about=item)
        symbol.has_gradient = True
        return symbol

    def _through_pieces(self, node: Node) -> tuple[list[Path], set[Node]]:
        paths, hidden = [], set()
        for piece in self._pieces.get(node, ()):
            nodes = {part.node for part in [*piece.inner, piece.result] if part.node}
            # A stable route is another way through. It is this piece's if the node has no other use.
            is_alone = all(user.node in nodes for user in piece.source.users if user.is_tracked)
            shares = {x: share for x, share in self.flow.into(node).items() if is_alone or x.user in nodes}
            if shares and (path := self._through_piece(piece, shares)):
                paths.append(path)
                hidden |= nodes | {edge.user for edge in shares}
        return paths, hidden

    def _through_piece(self, piece: Piece, shares: Mapping[Edge, np.ndarray]) -> Path | None:
        """By the textbook's rule, if that gives these shares. A loss's rule is the sum of its paths."""
        source, result = piece.source.node, piece.result.node
        assert source is not None and result is not None
        share = np.asarray(sum(shares.values()))
        if piece.rule is None:
            return Path(result, total(self._sent_along(source, shares)), share)
        with np.errstate(all="ignore"):
            textbook = piece.rule(self.flow.gradients.get(result, np.nan), result.value, source.value)
            if not np.allclose(textbook, share, rtol=1e-4, atol=1e-9 * np.abs(share).max()):
                return None  # as in saturation, or at the corner of np.maximum(0, Z)
        row = ops.Operation(piece.label, lambda _: result.value, "", piece.rule)
        gradient, out = self._gradient(result, swept_only=False), self.value(piece.result)
        return Path(result, symbolic.share(row, 0, gradient, out, [self.value(piece.source)]), share)

    def _sent_along(self, node: Node, shares: Mapping[Edge, np.ndarray]) -> list[Term]:
        textbook = self.flow.bypassed.get(node, ())
        return [self._sent(edge, share, edge not in textbook) for edge, share in shares.items()]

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
        return symbolic.share(op_of(user), edge.position, gradient, self._of(user), inputs)

    def _gradient(self, node: Node, swept_only: bool) -> Term:
        """With `swept_only`, just the part that a stable route did not carry already."""
        if (node, swept_only) not in self._gradients:
            item = self.items.get(node)
            if item is self.result:
                term = self.graph.constant(np.ones(node.shape))
            elif item and item in self.named and not swept_only:
                term = self.gradient_symbol(item)
                term = ops.DIVIDE(term, self._factor(node)) if node in self.per_example else term
            elif swept_only:
                term = total([self._sent(edge, share, True) for edge, share in self.flow.swept[node].items()])
            else:
                paths, hidden = self._through_pieces(node)
                rest = {
                    edge: share for edge, share in self.flow.into(node).items() if edge.user not in hidden
                }
                term = total([*(path.term for path in paths), *self._sent_along(node, rest)])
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

    return reduce(add, [term for term in terms if not is_zero(term)] or terms[:1])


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
