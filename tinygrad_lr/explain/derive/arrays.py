"""The data in a graph. NumPy made some of it before the graph saw it, and then its values say what it is."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...engine import operations as ops
from ...engine.graph import Node
from ...engine.types import Array, Input, Key, Value
from ...symbolic import Graph, Symbol, Term
from ...symbolic.loops import values_taken
from ...symbolic.terms import behind_unit_axes
from ...symbolic.textbook import ONE_HOT, is_range
from ..view.items import Item
from .naming import Origin

_MOST_NUMBERS = 8  # an unnamed array with no more entries than this is written as its numbers


class PlainArrays:
    def __init__(self, graph: Graph, variables: Mapping[str, Value]) -> None:
        self.graph = graph
        self.variables = {name: value for name, value in variables.items() if type(value) is np.ndarray}
        self._named: dict[str, Symbol] = {}

    def named(self, name: str, value: Array, node: Node | None = None) -> Symbol:
        """One symbol for y, whether the graph holds its node or only its values."""
        known = self._named.get(name)
        if known is None or not np.array_equal(known.value, value, equal_nan=True):
            known = self._named[name] = self.graph.symbol(
                name, value, None, Origin(node), requires_grad=False
            )
        return known

    def unnamed(self, item: Item, terms: Mapping[Item, Input]) -> Term:
        value = item.value
        if value.size and value.dtype != bool and (value == value.flat[0]).all():
            return self.graph.constant(value)
        if found := next(_masks(item, terms), None) or next(self._one_hot(value), None):
            return found
        is_counting = value.dtype.kind in "iu" and np.array_equal(value.ravel(), np.arange(value.size))
        if is_counting or _is_identity(value) or value.size <= _MOST_NUMBERS:
            return self.graph.constant(value)
        stem = "mask" if value.dtype == bool else "Y" if _is_one_hot(value) else "data"
        stem = "X" if value.ndim == 2 and stem == "data" and item.users[0].op is ops.MATMUL else stem
        return self.graph.symbol(stem, value, None, Origin(item.node, made_up=True), requires_grad=False)

    def _one_hot(self, value: Array) -> Iterator[Term]:
        """np.eye(k)[y], for a variable y, with the examples as rows or as columns."""
        for rows in (value, value.T):
            for name, labels in self.variables.items() if _is_one_hot(rows) else ():
                if np.array_equal(labels.squeeze(), rows.argmax(axis=1)):
                    found = _encoded(self.named(name, labels), rows.shape[1])
                    yield found if rows is value else ops.TRANSPOSE(found, None)


def as_positions(key: Sequence[Key]) -> list[Key]:
    """An index that was found by its values may be float labels, or labels that just happen to count up."""
    key = [_whole_numbers(part) if isinstance(part, Term) and part.dtype != bool else part for part in key]
    if len(key) == 2 and key[0] is key[1] and isinstance(key[0], Term) and is_range(key[0]):
        return [key[0].graph.constant(key[0].value), key[1]]
    return key


def as_one_hot(term: Term) -> Term:
    """np.eye(k)[y] and y[:, None] == np.arange(k) are both the one-hot matrix of y."""
    match term:
        case Term(ops.INDEX, (Term() as rows, Term() as labels)) if rows.constant and len(labels.shape) == 1:
            if _is_identity(rows.value) and labels.dtype != bool:
                return _encoded(labels, len(rows.value))
        case Term(ops.EQUAL, (Term() as a, Term() as b)) if len(term.shape) == 2:
            for labels, classes in ((a, behind_unit_axes(b)), (b, behind_unit_axes(a))):
                counts_up = classes.constant and np.array_equal(
                    classes.value.ravel(), np.arange(term.shape[1])
                )
                if (
                    counts_up
                    and labels.shape == (term.shape[0], 1)
                    and all(map(_is_one_hot, values_taken(term)))
                ):
                    return ops.ASTYPE(_encoded(behind_unit_axes(labels), term.shape[1]), "bool")
    return term


def _masks(item: Item, terms: Mapping[Item, Input]) -> Iterator[Term]:
    """Z > 0, for a mask that is used beside Z."""
    near = (x for user in item.users for source in user.sources for x in (source, *source.sources))
    for other in near if item.value.dtype == bool else ():
        for op in (ops.GREATER, ops.LESS_EQUAL, ops.LESS, ops.GREATER_EQUAL):
            if other in terms and other.is_tracked and np.array_equal(op.forward(other.value, 0), item.value):
                yield op(terms[other], 0)


def _encoded(labels: Term, classes: int) -> Term:
    labels = labels if len(labels.shape) == 1 else ops.RESHAPE(labels, (labels.size,))
    return ONE_HOT(_whole_numbers(labels), classes)


def _whole_numbers(term: Term) -> Term:
    return term if term.dtype.kind in "iu" else ops.ASTYPE(term, "int64")


def _is_identity(value: Array) -> bool:
    is_square = value.ndim == 2 and value.shape[0] == value.shape[1] > 1
    return is_square and np.count_nonzero(value) == len(value) and bool((value.diagonal() == 1).all())


def _is_one_hot(value: Array) -> bool:
    if value.ndim != 2 or min(value.shape) < 2 or np.count_nonzero(value) != len(value):
        return False
    return bool((value.max(axis=1) == 1).all())
