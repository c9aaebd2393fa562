"""Each value and each gradient as a formula. A gradient's formula comes from running its rule."""

from collections.abc import Collection
from functools import reduce
from typing import Any, NamedTuple

from ...engine import operations as ops
from ...engine.graph import Node
from ..edges import Edge
from .flow import ROUTE, Flow
from .items import Item
from .symbols import run_rule
from .terms import Term, array, gradient_name, unnamed
from .tidy import tidy


class Path(NamedTuple):
    """One contribution to a gradient."""

    edge: Edge
    term: Term
    share: Any


class Rules:
    """Writes formulas in terms of the items in `named`. All other items are written out."""

    def __init__(self, items: list[Item], named: Collection[Item], flow: Flow, written: Collection[Node]):
        self.items = {item.node: item for item in items if item.node is not None}
        self.named, self.flow = named, flow
        self.written = written  # the learner's nodes; any other is part of a stable route
        self._values: dict[Item, Term] = {}
        self._gradients: dict[tuple[Node, bool], Term] = {}

    def formula(self, item: Item) -> Term:
        """How the item's value is computed."""
        label, inputs = item.call or ("", item.inputs)
        if label and all(source in self.named for source in item.sources if source.op):
            label, inputs = "", item.inputs  # the composite has been opened
        terms = tuple(map(self.value, inputs))
        if item.op is ops.RESHAPE and terms[0].shape == item.value.shape:  # as in np.squeeze(cost)
            return Term(item.value.shape, ops.COPY, terms[:1], item=item)
        return Term(item.value.shape, None if label else item.op, terms, label, item=item)

    def value(self, source: Any) -> Term:
        if not isinstance(source, Item):
            return Term(value=source)
        if source not in self._values:
            by_name = source in self.named or source.op is None
            self._values[source] = (
                array(source.name, source.value, source) if by_name else self.formula(source)
            )
        return self._values[source]

    def paths(self, node: Node, swept_only: bool = False) -> list[Path]:
        """The contributions that add up to the node's gradient."""
        shares = self.flow.swept[node] if swept_only else self.flow.into(node)
        textbook = () if swept_only else self.flow.bypassed.get(node, ())
        return [Path(e, self._sent(e, share, e not in textbook), share) for e, share in shares.items()]

    def _sent(self, edge: Edge, share: Any, swept_only: bool) -> Term:
        user = edge.user
        if user in self.written and not (user in self.items and self.items[user].op):
            return array("out_of_view", share)
        gradient = self._gradient(user, swept_only and user in self.flow.bypassed)
        if edge.position == ROUTE:
            return gradient
        return run_rule(user, edge.position, gradient, self._of(user), self._inputs(user))

    def _gradient(self, node: Node, swept_only: bool) -> Term:
        """With `swept_only`, just the part that a stable route did not carry already."""
        item = self.items.get(node)
        if item and item in self.named and not swept_only:
            return Term(
                node.value.shape,
                name=gradient_name(item.name),
                value=self.flow.gradients[node],
                slope_of=item,
            )
        if (node, swept_only) not in self._gradients:
            self._gradients[node, swept_only] = total([path.term for path in self.paths(node, swept_only)])
        return self._gradients[node, swept_only]

    def _inputs(self, node: Node) -> list[Term]:
        if node in self.items:
            return [self.value(source) for source in self.items[node].inputs]
        return [
            self._of(source) if isinstance(source, Node) else unnamed(operand)
            for source, operand in zip(node.inputs, node.operands, strict=True)
        ]

    def _of(self, node: Node) -> Term:
        if node in self.items:
            return self.value(self.items[node])
        if node in self.written or node.op is None:
            return unnamed(node.value)
        return tidy(node.op, tuple(self._inputs(node)), node.value.shape)


def total(terms: list[Term]) -> Term:
    return reduce(lambda so_far, term: tidy(ops.ADD, (so_far, term), term.shape), terms)
