"""Terms: graph nodes that simplify as they are built, and that are never built twice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np

from ..engine import operations as ops
from ..engine.core.operation import Operand
from ..engine.graph import Node
from ..engine.shapes import result_like

Identity = Callable[[Any], Any]  # gives a term or a number that equals the term, or else None
_counter = count()


class Term(Node, Operand):
    """An operation on terms and numbers, a constant, or an argument. `ops.ADD(term, 1.0)` builds the next."""

    __slots__ = ("constant", "dtype", "graph", "shape", "size")
    __match_args__ = ("op", "inputs")

    def __init__(self, graph: Graph, op: Any, inputs: tuple[Any, ...], value: Any) -> None:
        self.graph, self.op, self.inputs, self.value = graph, op, inputs, value
        self.shape, self.dtype, self.size = value.shape, value.dtype, value.size
        self.order, self.constant = next(_counter), False

    def apply(self, op: ops.Operation, *inputs: Any) -> Term:
        return self.graph.build(op, *inputs)

    @property
    def sources(self) -> list[Term]:
        return [source for source in self.inputs if isinstance(source, Term)]


class Graph:
    """Builds terms under one table of identities. Remembering them removes common subexpressions."""

    def __init__(self, identities: Sequence[Identity]) -> None:
        self.identities = identities
        self.known: dict[Any, Term] = {}

    def build(self, op: ops.Operation, *inputs: Any) -> Term:
        parts = [source if isinstance(source, Term) else repr(source) for source in inputs]
        key = (op, frozenset(parts) if op in (ops.ADD, ops.MULTIPLY) else tuple(parts))
        if key not in self.known:
            term = Term(self, op, inputs, result_like(op, values_of(inputs)))
            for identity in self.identities:
                if (simpler := identity(term)) is not None:
                    term = self.like(term, simpler)
                    break
            self.known[key] = term
        return self.known[key]

    def constant(self, value: Any) -> Term:
        value = np.array(value)
        if value.ndim and value.size and (value == value.flat[0]).all():
            return ops.BROADCAST_TO(self.constant(value.flat[0]), value.shape)
        term = Term(self, None, (), value)
        term.constant = True
        return self.known.setdefault((value.dtype, value.shape, value.tobytes()), term)

    def like(self, term: Term, equal: Any) -> Term:
        """`equal` in the term's shape, so that an identity need not mind broadcasting."""
        equal = equal if isinstance(equal, Term) else self.constant(np.array(equal, term.dtype))
        return equal if equal.shape == term.shape else ops.BROADCAST_TO(equal, term.shape)

    def rebuild(
        self, terms: Iterable[Any], improve: Callable[[Any, Any], Term] | None = None
    ) -> dict[Any, Any]:
        """Build the terms again in this graph, oldest first, and map each to its new self."""
        new: dict[Term, Term] = {}
        for term in terms:
            if term.op is None:
                again = self.constant(term.value) if term.constant else term
                again.graph = self
            else:
                again = self.build(term.op, *(new[x] if isinstance(x, Term) else x for x in term.inputs))
            new[term] = improve(term, again) if improve else again
        return new


def in_order_of_need(roots: list[Term]) -> list[Any]:
    """Every term behind the roots, each after its inputs and as late as it can be."""
    ordered: dict[Term, None] = {}
    pending = roots[::-1]
    while pending:
        if missing := [source for source in pending[-1].sources if source not in ordered]:
            pending += missing[::-1]
        else:
            ordered[pending.pop()] = None
    return list(ordered)


def values_of(inputs: Iterable[Any]) -> list[Any]:
    return [source.value if isinstance(source, Term) else source for source in inputs]


def factors(term: Any) -> tuple[float, Any]:
    """The term as a number times the rest."""
    match term:
        case Term(ops.MULTIPLY, (float(number), rest)):
            return number, rest
    return 1.0, term


def behind_moves(term: Any) -> Term:
    """The term whose entries this one only rearranges."""
    while term.op and term.op.moves:
        term = term.inputs[0]
    return term


def only_adds_unit_axes(term: Any) -> bool:
    """Whether the term is its input with axes of length 1 added, dropped or moved: (m,) as (m, 1), say."""
    if not (isinstance(term, Term) and term.op and term.op.moves and len(term.sources) == 1):
        return False
    sizes = [n for n in term.shape if n != 1]
    if sizes != [n for n in term.inputs[0].shape if n != 1]:
        return False
    if term.op is ops.INDEX:
        return all(part in (None, ..., 0, slice(None)) for part in term.inputs[1:])
    return term.op is not ops.TRANSPOSE or len(set(sizes)) == len(sizes)
