"""Choosing the terms that one loop over rows can compute. The rest stay with NumPy, before or after it."""

import math
from collections import defaultdict
from collections.abc import Sequence

from ...engine import operations as ops
from ...engine.graph import ancestors
from ...symbolic.terms import Term
from ..program import Program, is_elementwise, is_move, operation_of
from .indexing import Index, can_index, index_of, loop_lengths, source_indices

_WIDEST_PRODUCT = 256  # between two matrices that are both wider, BLAS is faster
_WIDEST_BY_COLUMNS = 512  # with more columns, the runs in a block are too short to read quickly
_MOST_CANDIDATES = 4  # arrays of one size to try as the data
_MOST_TERMS, _MOST_PRODUCTS = 120, 12  # the time that Numba takes to compile grows faster than these
_FIRST_CACHE, _SECOND_CACHE = 24_576, 262_144  # bytes of the data that are still there when read again
_BLOCKS = (96, 48, 24)  # numbers of rows that the tiles of a product divide
_FEWEST_ROWS = 4  # for rows as long as an image
_BLOCK_BY_COLUMNS = 480  # data laid out by columns needs long runs of each
_SLOW_STEP = 16  # an exponential or a log takes about as long as reading this many entries


class Plan:
    """The loop along one axis of one array, the data."""

    def __init__(self, program: Program, data: Term, axis: int) -> None:
        self.arguments = program.arguments
        self.data, self.rows = data, data.shape[axis]
        self.width = data.size // self.rows
        by_columns = self.arguments[data].by_columns if data in self.arguments else self.order_of(data) == "F"
        self.rows_are_contiguous = self.width > 1 and (axis == 0) != by_columns
        self.row_axis = {data: axis}  # of each term that has one entry or one vector per row
        self.inside: dict[Term, str] = {}  # what the loop computes, with the variable that runs over rows
        terms = ancestors(*program.roots)
        self.take_all(terms)
        self.take_side_work(terms, program.roots)

        needed = set(ancestors(*program.roots, inputs=lambda x: () if x in self.inside else x.inputs))
        outputs = [term for term in self.inside if term in needed]
        self.outputs = sorted(outputs, key=lambda term: term in self.row_axis)  # the totals come first
        sizes = [math.prod(loop_lengths(term).values()) for term in self.inside if term.op is ops.MATMUL]
        self.widest_product = max(sizes, default=0) // self.rows  # multiplications for each row
        self.has_matrices = any(len(loop_lengths(term)) == 3 for term in self.inside)
        calls = [x for x in self.inside if is_elementwise(x) and "np." in str(operation_of(x).formula)]
        # About how long the loop takes, counted in reads of one entry.
        self.work = data.size + sum(sizes) // 2 + _SLOW_STEP * sum(term.size for term in calls)

    def take_all(self, terms: list[Term]) -> None:
        after: set[Term] = set()  # what needs a finished total, or rows that the loop cannot work on
        for term in terms:
            sources = term.sources
            needs_total = any(x in after or (x in self.inside and x not in self.row_axis) for x in sources)
            if needs_total or (any(x in self.row_axis for x in sources) and not self.take(term)):
                after.add(term)

    def take(self, term: Term) -> bool:
        """Add the term to the loop, if all its inputs run over the rows together. Says whether it did."""
        if not can_index(term) or len(self.inside) >= _MOST_TERMS:
            return False
        if term.op is ops.MATMUL and sum(x.op is ops.MATMUL for x in self.inside) >= _MOST_PRODUCTS:
            return False
        index = index_of(term)
        reads = list(zip(term.sources, source_indices(term, index), strict=True))
        row, *others = {at[self.row_axis[x]] for x, at in reads if x in self.row_axis}
        lengths = sorted(n for variable, n in loop_lengths(term).items() if variable != row)
        if others or (len(lengths) > 1 and lengths[0] > _WIDEST_PRODUCT):
            return False
        if row in index:
            self.row_axis[term] = index.index(row)
        if not is_move(term):
            self.inside[term] = row
        return True

    def take_side_work(self, terms: list[Term], roots: list[Term]) -> None:
        """Add work such as 1 - y, which does not involve the data, if only the loop reads it, row by row."""
        read_along: dict[Term, set[int | None]] = defaultdict(set)  # None stands for any other way
        for root in roots:
            read_along[root].add(None)
        for term in reversed(terms):
            axis, *others = read_along[term]
            is_new = term not in self.row_axis and term not in self.inside
            if is_new and axis is not None and not others and can_index(term) and term.op is not ops.MATMUL:
                self.row_axis[term] = axis
                if not is_move(term):
                    self.inside[term] = index_of(term)[axis]
            row = index_of(term)[self.row_axis[term]] if term in self.row_axis else self.inside.get(term)
            reads: list[Index] = [()] * len(term.sources)
            if row and can_index(term):
                reads = source_indices(term, index_of(term))
            for source, at in zip(term.sources, reads, strict=True):
                read_along[source].add(at.index(row) if row in at else None)
        self.inside = {term: self.inside[term] for term in terms if term in self.inside}

    def indices(self, term: Term) -> tuple[dict[str, int], Index, list[Index]]:
        """How far each variable runs, the term's entry, and those that it reads. The rows' variable is i."""
        row = self.inside[term]
        lengths = {("i" if variable == row else variable): n for variable, n in loop_lengths(term).items()}
        index, *reads = (
            tuple("i" if variable == row else variable for variable in at)
            for at in (index_of(term), *source_indices(term, index_of(term)))
        )
        return lengths, index, reads

    @property
    def block(self) -> int:
        """The number of rows that Numba's loop works on at a time."""
        row_bytes = self.width * self.data.dtype.itemsize
        if not self.rows_are_contiguous:
            return _BLOCKS[0] if self.has_matrices else _BLOCK_BY_COLUMNS
        if self.has_matrices:  # each block also reads all the weights, so it cannot be small
            return next((rows for rows in _BLOCKS if rows * row_bytes <= _SECOND_CACHE), _BLOCKS[-1])
        fallback = _BLOCKS[-1] if _BLOCKS[-1] * row_bytes <= _SECOND_CACHE else _FEWEST_ROWS
        return next((rows for rows in _BLOCKS if rows * row_bytes <= _FIRST_CACHE), fallback)

    def order_of(self, term: Term) -> str | None:
        """The order in memory, C or F, if the term is known to be one unbroken array."""
        if term.constant:  # NumPy makes a copy of each, in one order or the other
            return "C" if term.value.flags.c_contiguous else "F"
        argument = self.arguments.get(term)
        return None if not (argument and argument.is_contiguous) else "F" if argument.by_columns else "C"

    def can_read_in_place(self, term: Term, row_axis: int) -> bool:
        """Any other input is copied a block at a time, into the layout that the loop works best on."""
        order = self.order_of(term)
        runs_along_rows = term.size == self.rows or order == ("F" if row_axis == 0 else "C")
        return order is not None and (term is self.data or runs_along_rows)

    def pays(self) -> bool:
        return self.rows_are_contiguous or self.has_matrices or self.width <= _WIDEST_BY_COLUMNS

    def merit(self) -> tuple[int, int, int]:
        """How many products the loop takes over, how many terms in all, and how many rows."""
        return sum(term.op is ops.MATMUL for term in self.inside), len(self.inside), self.rows


def best_plan(program: Program, candidates: Sequence[Term] | None = None) -> Plan | None:
    """The loop over the largest array that the program starts from, or over the largest of the candidates."""
    if candidates is None:
        readers = filter(can_index, ancestors(*program.roots))
        candidates = list(dict.fromkeys(x for term in readers for x in term.sources if not can_index(x)))
    largest = max((term.size for term in candidates), default=0)
    plans = [
        Plan(program, data, axis)
        for data in [term for term in candidates if term.size == largest][:_MOST_CANDIDATES]
        for axis, rows in enumerate(data.shape)
        if rows > 1
    ]
    best = max(filter(Plan.pays, plans), key=Plan.merit, default=None)
    # A product on its own is what BLAS does best.
    return best if best and len(best.inside) > max(best.merit()[0], 1) else None
