"""Terms: the nodes of a formula. They have shapes, need no data, and are never built twice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import TypeAlias

import numpy as np

from ..engine import operations as ops
from ..engine.core.operation import Operand, Operation
from ..engine.graph import Node, ancestors
from ..engine.shapes import placeholder, reduced_axes, result_like
from ..engine.types import Array, Input, Shape, Value

Rewrite: TypeAlias = Callable[["Term"], Input]  # gives a term or a number that equals the term, or else None


class Term(Node, Operand):
    """An operation on terms and numbers, a constant, or an argument. `ops.ADD(term, 1.0)` builds the next."""

    __match_args__ = ("op", "inputs")
    constant = False
    shape: Shape = ()

    def __init__(self, graph: Graph, op: Operation | None, inputs: tuple[Input, ...], value: Array) -> None:
        self.graph = graph
        self.sources = [source for source in inputs if isinstance(source, Term)]
        tracked = op is not None and op.differentiable and any(x.requires_grad for x in self.sources)
        super().__init__(value, tracked, op, inputs, inputs)
        self.shape, self.dtype, self.size = value.shape, value.dtype, value.size

    @property
    def operation(self) -> Operation:
        """The op of a term that is known to be no leaf."""
        assert self.op is not None
        return self.op

    def apply(self, op: Operation, *inputs: Input) -> Term:
        return self.graph.build(op, *inputs)

    @cached_property
    def length(self) -> int:
        """About how long the term is to read. Changes of shape do not count."""
        if self.op is None:
            return 1
        if self.op in (ops.RESHAPE, ops.BROADCAST_TO, ops.ASTYPE):
            return self.inputs[0].length
        return 1 + sum(x.length if isinstance(x, Term) else 1 for x in self.inputs[: len(self.op.rules)])

    @cached_property
    def has_gradient(self) -> bool:
        """Whether a symbol such as dA stands in it."""
        return any(source.has_gradient for source in self.sources)


class Symbol(Term):
    """A named array. It may have a definition, as A = 1 / (1 + exp(-Z)), or be a gradient, as dA is."""

    name: str
    definition: Term | None = None
    gradient_of: Symbol | None = None
    about: object = None  # whatever the maker of the symbol wants to find again


class Graph:
    """Builds terms, each under the given rewrites. Remembering them removes common subexpressions."""

    def __init__(self, rewrites: Sequence[Rewrite] = ()) -> None:
        self.rewrites = rewrites
        self._by_operation: dict[Operation, list[Rewrite]] = {}
        self.known: dict[object, Term] = {}
        self.symbols: list[Symbol] = []
        self.counts: dict[int, Symbol] = {}  # the lengths of axes that have a symbol, such as m
        self.examples: int | None = None  # how many there are, if that is known

    def build(self, op: Operation, *inputs: Input) -> Term:
        parts = [source if isinstance(source, Term) else repr(source) for source in inputs]
        # With no rewrites, a term stays exactly as it was written.
        commutes = self.rewrites and op in (ops.ADD, ops.MULTIPLY)
        key = (op, frozenset(parts) if commutes else tuple(parts))
        if key not in self.known:
            term = Term(self, op, inputs, _result_like(op, inputs))
            for rewrite in self._rewrites_for(op):
                if (simpler := rewrite(term)) is not None:
                    term = self.like(term, simpler)
                    break
            self.known[key] = term
        return self.known[key]

    def _rewrites_for(self, op: Operation) -> list[Rewrite]:
        """A rewrite may list the `operations` that it can match, which spares it all other terms."""
        if op not in self._by_operation:
            self._by_operation[op] = [x for x in self.rewrites if op in getattr(x, "operations", [op])]
        return self._by_operation[op]

    def constant(self, value: Value) -> Term:
        value = np.array(value)
        if value.ndim and value.size and (value == value.flat[0]).all():
            return ops.BROADCAST_TO(self.constant(value.flat[0]), value.shape)
        term = Term(self, None, (), value)
        term.constant = True
        return self.known.setdefault((value.dtype, value.shape, value.tobytes()), term)

    def symbol(
        self,
        name: str,
        value: Value,
        definition: Term | None = None,
        about: object = None,
        requires_grad: bool = True,
    ) -> Symbol:
        """A new symbol. Data and settings are those that do not require a gradient."""
        symbol = Symbol(self, None, (), np.asarray(value))
        vars(symbol).update(name=name, definition=definition, about=about, requires_grad=requires_grad)
        self.symbols.append(symbol)
        return symbol

    def gradient(self, of: Symbol, value: Value = None, about: object = None) -> Symbol:
        """The symbol dA for the symbol A."""
        symbol = self.symbol(f"d{of.name}", of.value if value is None else value, about=about)
        symbol.gradient_of, symbol.has_gradient = of, True
        return symbol

    def call(self, name: str, inputs: Sequence[Input], value: Value) -> Term:
        """A function that is known only by its name and its result, such as softmax(Z)."""
        result = np.asarray(value)
        return self.build(_function(name, len(inputs), result.shape, result.dtype), *inputs)

    def count(self, length: int) -> Term | float:
        """The length of an axis, as a factor."""
        return self.counts.get(length, float(length))

    def like(self, term: Term, equal: Input) -> Term:
        """`equal` in the term's shape, so that a rewrite need not mind broadcasting."""
        equal = equal if isinstance(equal, Term) else self.constant(np.array(equal, term.dtype))
        return equal if equal.shape == term.shape else ops.BROADCAST_TO(equal, term.shape)

    def rebuild(
        self, terms: Iterable[Term], improve: Callable[[Term, Term], Term] | None = None
    ) -> dict[Term, Term]:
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


def _result_like(op: Operation, inputs: Sequence[Input]) -> Array:
    """Most terms are arithmetic on a few shapes, so those answers are remembered."""
    if not op.elementwise or not all(isinstance(x, Term) or type(x) is float for x in inputs):
        return result_like(op, values_of(inputs))
    return _elementwise_result(op, *[(x.shape, x.dtype) if isinstance(x, Term) else None for x in inputs])


@lru_cache(maxsize=1024)
def _elementwise_result(op: Operation, *kinds: tuple[Shape, np.dtype] | None) -> Array:
    return result_like(op, [placeholder(*kind) if kind else 1.0 for kind in kinds])


@cache
def _function(name: str, count: int, shape: tuple[int, ...], dtype: np.dtype) -> Operation:
    rules = [None] * count
    return Operation(name, lambda *inputs: np.zeros((), dtype), None, *rules, shape=lambda *shapes: shape)


def substitute(term: Term, new: Mapping[Term, Input]) -> Term:
    """The term with some of its parts replaced by equal ones. Nothing is simplified."""
    graph = term.graph
    return graph.rebuild(
        ancestors(term), lambda old, again: graph.like(old, new[old]) if old in new else again
    )[term]


def symbols_in(term: Term) -> list[Symbol]:
    return [part for part in ancestors(term) if isinstance(part, Symbol)]


def with_definition(term: Term) -> Sequence[Input]:
    """For `ancestors`, to go on through each symbol to what it stands for."""
    return [term.definition] if isinstance(term, Symbol) else term.inputs


def in_order_of_need(roots: list[Term]) -> list[Term]:
    """Every term behind the roots, each after its inputs and as late as it can be."""
    ordered: dict[Term, None] = {}
    pending = roots[::-1]
    while pending:
        if missing := [source for source in pending[-1].sources if source not in ordered]:
            pending += missing[::-1]
        else:
            ordered[pending.pop()] = None
    return list(ordered)


def values_of(inputs: Iterable[Input]) -> list[Value]:
    return [source.value if isinstance(source, Term) else source for source in inputs]


def factors(term: Input) -> tuple[float, Input]:
    """The term as a number times the rest."""
    match term:
        case Term(ops.MULTIPLY, (float(number), rest)):
            return number, rest
    return 1.0, term


def summed_axes(term: Term) -> tuple[int, ...]:
    """The axes of its input that a sum or a maximum runs along."""
    return reduced_axes(term.inputs[1], len(term.inputs[0].shape))


def behind_moves(term: Term) -> Term:
    """The term whose entries this one only rearranges."""
    while term.op and term.op.moves:
        term = term.inputs[0]
    return term


def behind_unit_axes(term: Input) -> Input:
    """The y of y[:, None], and of y.reshape(1, -1).T."""
    while only_adds_unit_axes(term):
        term = term.inputs[0]
    return term


def only_adds_unit_axes(term: Input) -> bool:
    """Whether the term is its input with axes of length 1 added, dropped or moved: (m,) as (m, 1), say."""
    if not (isinstance(term, Term) and term.op and term.op.moves and len(term.sources) == 1):
        return False
    sizes = [n for n in term.shape if n != 1]
    if sizes != [n for n in term.inputs[0].shape if n != 1]:
        return False
    if term.op is ops.INDEX:
        return all(part in (None, ..., 0, slice(None)) for part in term.inputs[1:])
    return term.op is not ops.TRANSPOSE or len(set(sizes)) == len(sizes)
