"""Choosing the terms that one loop over rows can compute. The rest stay with NumPy, before or after it."""

from typing import Any

from ...engine import operations as ops
from ...engine.graph import ancestors
from ...engine.shapes import reduced_axes
from ..program import Program
from ..terms import Term, only_adds_unit_axes

Index = tuple[str, ...]  # a loop variable for each axis, or "0" for an axis of length 1
_NARROW = 8  # against a wider matrix, BLAS does a product faster than a plain loop
_WIDEST_BY_ROWS, _WIDEST_BY_COLUMNS = 4096, 512  # with longer rows, a block does not stay in the cache
_LONG_ROW, _CACHED_SIZES = 64, range(200_000, 2_000_000)
_MOST_TERMS = 300  # Numba takes too long to compile more


class Plan:
    """The loop along one axis of one argument."""

    def __init__(self, terms: list[Any], data: Term, axis: int, by_columns: bool) -> None:
        self.data, self.rows = data, data.shape[axis]
        self.width = data.size // self.rows
        self.rows_are_contiguous = self.width > 1 and (axis == 0) != by_columns
        self.row_axis = {data: axis}  # of each term that has one entry or one vector per row
        self.inside: dict[Term, str] = {}  # what the loop computes, with the variable that runs over rows
        after: set[Term] = set()  # what needs a finished total, or rows that the loop cannot work on
        for term in terms:
            sources = term.sources
            if any(x in after or (x in self.inside and x not in self.row_axis) for x in sources) or (
                any(x in self.row_axis for x in sources) and not self.take(term)
            ):
                after.add(term)

    def take(self, term: Any) -> bool:
        """Add the term to the loop, if all its inputs run over the rows together. Says whether it did."""
        if not can_index(term) or len(self.inside) >= _MOST_TERMS:
            return False
        index = index_of(term)
        reads = list(zip(term.sources, source_indices(term, index), strict=True))
        row, *others = {at[self.row_axis[x]] for x, at in reads if x in self.row_axis}
        lengths = sorted(n for variable, n in loop_lengths(term).items() if variable != row)
        if others or (len(lengths) > 1 and lengths[0] > _NARROW):
            return False
        if row in index:
            self.row_axis[term] = index.index(row)
        if not term.op.moves:
            self.inside[term] = row
        return True

    def pays(self) -> bool:
        """Against a vector, long rows gain only by being read from memory once. In the cache, BLAS wins."""
        with_vectors = all(len(loop_lengths(term)) < 3 for term in self.inside)
        blas_wins = with_vectors and self.width >= _LONG_ROW and self.data.size in _CACHED_SIZES
        widest = _WIDEST_BY_ROWS if self.rows_are_contiguous else _WIDEST_BY_COLUMNS
        return self.width <= widest and not blas_wins

    def merit(self) -> tuple[int, int]:
        """How many products the loop takes over, and how many terms in all."""
        return sum(term.op is ops.MATMUL for term in self.inside), len(self.inside)


def best_plan(program: Program) -> Plan | None:
    terms = ancestors(*program.roots)
    candidates = [term for term in program.arguments if len(term.shape) in (1, 2) and term in terms]
    largest = max((term.size for term in candidates), default=0)
    plans = [
        Plan(terms, data, axis, program.arguments[data].by_columns)
        for data in candidates
        for axis, rows in enumerate(data.shape)
        if data.size == largest > 0 and rows > 1
    ]
    best = max(filter(Plan.pays, plans), key=Plan.merit, default=None)
    # A product on its own is what BLAS does best.
    return best if best and len(best.inside) > max(best.merit()[0], 1) else None


def can_index(term: Any) -> bool:
    """Whether one entry of the term can be written as a formula in entries of its inputs."""
    op, involved = term.op, (term, *term.sources)
    if op is None or any(len(x.shape) > 2 or 0 in x.shape or not _is_supported(x.dtype) for x in involved):
        return False
    if op.moves:
        return op in (ops.TRANSPOSE, ops.BROADCAST_TO) or only_adds_unit_axes(term)
    if not op.differentiable:
        return term.dtype.kind in "bf" and len({x.dtype for x in term.sources}) == 1
    return term.dtype.kind == "f" and op is not ops.SCATTER


def _is_supported(dtype: Any) -> bool:
    return dtype.isnative and (dtype.kind in "biu" or dtype.char in "fd")


def index_of(term: Term) -> Index:
    return _index("jk", term.shape)


def source_indices(term: Any, index: Index) -> list[Index]:
    """The entries of its inputs that one entry of the term reads. It adds up along p and q."""
    op, shapes = term.op, [source.shape for source in term.sources]
    if op.elementwise or op is ops.BROADCAST_TO:
        return [_index(index[len(index) - len(shape) :], shape) for shape in shapes]
    if op is ops.MATMUL:
        left, right = shapes
        return [_index((*index[: len(left) - 1], "p"), left), _index(("p", *index[len(left) - 1 :]), right)]
    if op is ops.TRANSPOSE:
        return [index if term.inputs[1] == (0, 1) else index[::-1]]
    summed = () if op.moves else reduced_axes(term.inputs[1], len(shapes[0]))
    kept = (variable for variable, n in zip(index, term.shape, strict=True) if n != 1)
    return [
        tuple("0" if n == 1 else "pq"[at] if at in summed else next(kept) for at, n in enumerate(shapes[0]))
    ]


def loop_lengths(term: Term) -> dict[str, int]:
    """How far each variable runs, to compute all of the term."""
    index = index_of(term)
    involved = zip((term, *term.sources), (index, *source_indices(term, index)), strict=True)
    return {variable: n for x, at in involved for variable, n in zip(at, x.shape, strict=True) if n != 1}


def _index(variables: Any, shape: tuple[int, ...]) -> Index:
    return tuple("0" if n == 1 else variable for variable, n in zip(variables, shape, strict=False))
