"""A Python loop as one sum over an index, and the rewrites that turn such sums back into whole arrays."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from ..engine import operations as ops
from ..engine.core.operation import Operation
from ..engine.types import Array, Input, Key
from .terms import Graph, Symbol, Term

# fmt: off
# sum(body for i in ...), and np.array([body for i in ...]). Only formulas have these rows.
LOOP_SUM = Operation("loop_sum", lambda body, index: body, None,
    lambda g, out, body, index: g, None, shape=lambda body, index: body)
STACK = Operation("stack", lambda body, index, count: body, None,
    lambda g, out, body, index, count: g[index], None, shape=lambda body, index, count: (count, *body))
# fmt: on

MOST_SUMMANDS = 24

_free: WeakKeyDictionary[Term, frozenset["Index"]] = WeakKeyDictionary()


class Index(Symbol):
    """The i of `for i in range(m)`."""

    def __init__(self, graph: Graph, name: str, values: range, stop: Input) -> None:
        super().__init__(graph, None, (), np.asarray(values.start))
        self.name, self.values = name, values
        self.stop = stop  # the m, as a symbol or a number


def free_indices(term: Input) -> frozenset[Index]:
    """The indices that the term depends on: {i} for X[i] @ w, and none for a sum of it over i."""
    if isinstance(term, Index):
        return frozenset([term])
    if not isinstance(term, Term):
        return frozenset()
    if term not in _free:
        parts = [term.gradient_of or term.definition] if isinstance(term, Symbol) else term.sources
        found = frozenset().union(*map(free_indices, parts))
        _free[term] = found - {term.inputs[1]} if term.op in (LOOP_SUM, STACK) else found
    return _free[term]


def in_order(indices: Iterable[Index]) -> list[Index]:
    return sorted(indices, key=lambda index: index.name)


def stack(body: Term, index: Index) -> Term:
    return STACK(body, index, len(index.values))


def added(terms: Sequence[Term]) -> Term:
    """The sum of terms of one shape. A long one is a single row, as a + (b + (...)) would nest too deeply."""
    return reduce(ops.ADD, terms) if len(terms) <= MOST_SUMMANDS else _total(len(terms))(*terms)


def is_total(op: Operation | None) -> bool:
    return op is not None and op.name == "total" and op.formula is not None


@cache
def _total(count: int) -> Operation:
    formula = f"np.sum([{', '.join(f'{{{at}}}' for at in range(count))}], axis=0)"
    return Operation("total", lambda *terms: sum(terms), formula, *[lambda g, *others: g] * count)


def values_taken(term: Term) -> Iterator[Array]:
    """The term's value, from those of its symbols. Inside a loop, there is one for each turn."""
    indices = in_order(free_indices(term))
    for turn in product(*(index.values for index in indices)):
        yield _value(term, dict(zip(indices, turn, strict=True)))


@np.errstate(all="ignore")
def _value(term: Input, turn: dict[Index, int]) -> Array:
    if not isinstance(term, Term):
        return term
    if isinstance(term, Index):
        return np.asarray(turn[term])
    if isinstance(term, Symbol) and free_indices(term):
        return _value(term.definition, turn)
    if term.op is None:
        return term.value
    if term.op in (LOOP_SUM, STACK):
        body, index = term.inputs[:2]
        turns = np.array([_value(body, turn | {index: at}) for at in index.values])
        return turns if term.op is STACK else turns.sum(axis=0)
    return term.op.forward(*(_value(x, turn) for x in term.inputs))


def fill_in_turn(term: Term) -> Input:
    """A loop that adds to one entry in each turn has written those entries out, one after the other."""
    match term:
        case Term(op, (Term(ops.SCATTER, (values, shape, *key)), index)) if op is LOOP_SUM:
            if (whole := _over_all_turns(key, index, shape)) is not None:
                before = sum(isinstance(part, slice) for part in key[: key.index(index)])
                if not before:
                    return ops.SCATTER(stack(values, index), shape, *whole)
                if len(values.shape) == 1:
                    return ops.SCATTER(ops.TRANSPOSE(stack(values, index), None), shape, *whole)


def whole_array(term: Term) -> Input:
    """[2 * x[j] for every j] is 2 * x."""
    if term.op is not STACK:
        return None
    body, index, _ = term.inputs
    if body.op is LOOP_SUM:
        return LOOP_SUM(stack(body.inputs[0], index), body.inputs[1])
    return None if body.shape or index not in free_indices(body) else _for_all_turns(body, index)


def _for_all_turns(body: Input, index: Index) -> Input:
    if index not in free_indices(body):
        return body
    if body.op is ops.INDEX and index not in free_indices(x := body.inputs[0]):
        key = _over_all_turns(body.inputs[1:], index, x.shape)
        return None if key is None else ops.INDEX(x, *key)
    if body.op is None or not body.op.elementwise:
        return None
    inputs = [_for_all_turns(x, index) for x in body.inputs]
    return None if any(x is None for x in inputs) else body.op(*inputs)


def _over_all_turns(key: Key, index: Index, shape: tuple[int, ...]) -> Key:
    """The key with a slice in place of the index, if it has the index just once."""
    others = [part for part in key if part is not index]
    if len(others) != len(key) - 1 or not all(isinstance(part, int | slice | Index) for part in others):
        return None
    values = index.values
    turns = slice(values.start or None, None if values.stop == shape[key.index(index)] else values.stop)
    whole = [turns if part is index else part for part in key]
    while whole[1:] and whole[-1] == slice(None):
        whole.pop()
    return whole
