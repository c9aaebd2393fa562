"""The data in a graph. NumPy made some of it before the graph saw it, and then its values say what it is."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...engine import operations as ops
from ...engine.graph import Node
from ...engine.tensor import Tensor
from ...engine.types import Array, Key, Value
from ...symbolic import Graph, Symbol, Term
from ...symbolic.loops import values_taken
from ...symbolic.terms import behind_unit_axes
from ...symbolic.textbook import ONE_HOT, is_range
from ..view.items import Item, as_array
from .naming import Origin

_USUAL_TESTS = [(ops.EQUAL, 1), (ops.EQUAL, 0), (ops.GREATER, 0), (ops.LESS, 0), (ops.GREATER, 0.5)]
_MOST_NUMBERS = 8  # an unnamed array with no more entries than this is written as its numbers


class PlainArrays:
    def __init__(self, graph: Graph, variables: Mapping[str, Value]) -> None:
        self.graph = graph
        arrays = {name: as_array(_data_in(value)) for name, value in variables.items()}
        self.variables = {
            name: x for name, x in arrays.items() if type(x) is np.ndarray and x.dtype.kind in "fiub"
        }
        self._named: dict[str, Symbol] = {}

    def named(self, name: str, value: Array, node: Node | None = None) -> Symbol:
        """One symbol for y, whether the graph holds its node or only its values."""
        known = self._named.get(name)
        if known is None or not np.array_equal(known.value, value, equal_nan=True):
            known = self._named[name] = self.graph.symbol(
                name, value, None, Origin(node), requires_grad=False
            )
        return known

    def with_rows(self, count: int) -> Iterator[Symbol]:
        """The data that has this many rows."""
        for name, value in self.variables.items():
            if value.shape[:1] == (count,):
                yield self.named(name, value)

    def unnamed(self, item: Item) -> Term:
        value = item.value
        if value.dtype == bool and (test := next(self._tests_on_data(value), None)):
            return test
        if value.size and value.dtype != bool and (value == value.flat[0]).all():
            return self.graph.constant(value)
        is_counting = value.dtype.kind in "iu" and np.array_equal(value.ravel(), np.arange(value.size))
        if is_counting or _is_identity(value) or value.size <= _MOST_NUMBERS:
            return self.graph.constant(value)
        stem = "mask" if value.dtype == bool else "Y" if _is_one_hot(value) else "data"
        stem = "X" if value.ndim == 2 and stem == "data" and item.users[0].op is ops.MATMUL else stem
        return self.graph.symbol(stem, value, None, Origin(item.node, made_up=True), requires_grad=False)

    def _tests_on_data(self, mask: Array) -> Iterator[Term]:
        """y == 1 or X > 0, if that gives this mask."""
        for name, data in self.variables.items():
            for op, number in _USUAL_TESTS if data.shape == mask.shape else ():
                if np.array_equal(op.forward(data, number), mask):
                    yield op(self.named(name, data), number)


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


def _data_in(variable: Value) -> Value:
    is_data = isinstance(variable, Tensor) and not variable.requires_grad and variable.node.op is None
    return variable.value if is_data else variable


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
