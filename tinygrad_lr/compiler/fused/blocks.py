"""The work on rows in NumPy: laid out so that NumPy is quick, and on a long table one block at a time.

NumPy is slow along a short axis, such as the 3 classes of a (150, 3) array. So here every array has its rows
on the last axis. And a block's arrays stay in the cache, where those of a whole long table would not.
"""

import math
import os
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...engine import operations as ops
from ...engine.shapes import placeholder
from ...engine.types import Array, Value
from ...symbolic.terms import Graph, Term, behind_moves
from ..arguments import Argument
from ..emit import Emitter, Namer
from ..opaque import Opaque
from ..program import Program, is_elementwise, operation_of, with_shortcuts
from ..shortcuts import CONTIGUOUS
from .indexing import Index
from .loop import Outputs, RowLoop, results_of
from .plan import Plan, best_plan

_BLOCK_ENTRIES = 48_000  # of each array that a block computes
_BLOCK_OF_DATA = 450_000  # entries; these are still in the last cache when they are read again
# Past these sizes BLAS would start threads of its own in each block, which would get in the way of ours.
_LONGEST_VECTOR, _LARGEST_PRODUCT = 10_000, 450_000
_FEWEST_ROWS = 100  # if a product of these is too large, BLAS has nearly all the work, and gets it whole
_NARROW = 64  # columns; along this many, NumPy is quick enough
_MOST_THREADS = 4  # between two calls of NumPy, only one of them can run


def in_blocks(program: Program) -> Program | None:
    """The program with its work on rows rearranged, if that would pay."""
    plan = best_plan(program)
    if plan is None:
        return None
    per_row = [term for term in plan.inside if term in plan.row_axis]
    if block := _rows_in_a_block(plan):
        loop = _BlockLoop(plan, block)
        outputs = loop.whole.outputs
        results = results_of(loop, loop.whole.inputs, outputs)
    elif any(plan.row_axis[x] == 0 and plan.rows < x.size <= plan.rows * _NARROW for x in per_row):
        results = _RowsLast(plan, _as_it_is).outputs
    else:
        return None
    restored = {old: _restored(plan, old, new) for old, new in zip(plan.outputs, results, strict=True)}
    return program.with_terms(restored)


def _rows_in_a_block(plan: Plan) -> int:
    """0 if the table is best left whole."""
    widest = max((term.size // plan.rows for term in plan.inside if term in plan.row_axis), default=1)
    if plan.rows * widest < 2 * _BLOCK_ENTRIES or plan.widest_product * _FEWEST_ROWS > _LARGEST_PRODUCT:
        return 0
    return min(_BLOCK_ENTRIES // widest, _BLOCK_OF_DATA // plan.width, _LONGEST_VECTOR)


def _threads() -> int:
    """As many as BLAS would use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(asked) if asked.isdecimal() else cores, _MOST_THREADS)


def _product_in_pieces(left: Array, right: Array, sums_rows: bool, step: int) -> Array:
    """left @ right, so many rows at a time."""
    if sums_rows:
        starts = range(0, len(right), step)
        return np.add.reduce([left[..., at : at + step] @ right[at : at + step] for at in starts])
    result = np.empty((*left.shape[:-1], right.shape[-1]), left.dtype)
    for at in range(0, right.shape[-1], step):
        np.matmul(left, right[:, at : at + step], out=result[..., at : at + step])
    return result


class _RowsLast:
    """The plan's terms again, with no axes of length 1, and with the rows on the last axis.

    `stand_in` gives the term to compute on, for each of `inputs`. It may have only the rows of one `block`.
    """

    def __init__(self, plan: Plan, stand_in: Callable[[Term, bool], Term], block: int = 0) -> None:
        self.block = block
        self.plan, self.stand_in, self.graph = plan, stand_in, Graph()
        self.inputs: list[Term] = []
        self.has_rows: list[bool] = []
        self.stand_ins: dict[tuple[Term, bool], Term] = {}
        self.computed: dict[Term, Term] = {}
        for term in plan.inside:
            self.computed[term] = self.compute(term)
        self.outputs = [self.computed[term] for term in plan.outputs]

    def compute(self, term: Term) -> Term:
        lengths, index, reads = self.plan.indices(term)
        axes, build = _axes(index), self.graph.build
        sources = list(zip(term.sources, reads, strict=True))
        if term.op in (ops.SUM, ops.MAX):
            source, at = sources[0]
            along = tuple(axis for axis, variable in enumerate(_axes(at)) if variable not in axes)
            axis = None if not axes else along[0] if along else ()
            return build(operation_of(term), self.read(source, at, _axes(at)), axis, False)
        summed = tuple(variable for variable in _axes(reads[0]) if variable not in axes)
        if term.op is ops.MATMUL and summed:
            if "i" in axes and "i" in reads[0]:  # the rows of the result come from the right factor
                sources.reverse()
            (a, in_a), (b, in_b) = sources
            left = self.read(a, in_a, (*(x for x in axes if x in in_a), *summed))
            product = build(ops.MATMUL, left, self.read(b, in_b, (*summed, *(x for x in axes if x in in_b))))
            step = max(_LARGEST_PRODUCT // math.prod(n for x, n in lengths.items() if x != "i"), 1)
            if step >= self.block:
                return product
            in_pieces = partial(_product_in_pieces, sums_rows="i" in summed, step=step)
            return build(Opaque("product", in_pieces, 2, product.value), *product.inputs)
        operands = iter([self.read(source, at, axes, entry_by_entry=True) for source, at in sources])
        op = operation_of(term) if is_elementwise(term) else ops.MULTIPLY  # a product that adds nothing up
        return build(op, *(next(operands) if isinstance(x, Term) else x for x in term.inputs))

    def read(self, term: Term, index: Index, axes: Index, entry_by_entry: bool = False) -> Term:
        """The term, with its axes in this order. Those that it lacks have length 1."""
        if "i" not in index:
            return self.input(_arranged(self.graph, term, index, axes), has_rows=False)
        if behind_moves(term) in self.computed and term in self.plan.row_axis:
            found = self.computed[behind_moves(term)]
            if len(found.shape) < len(_axes(index)):  # a broadcast across each row
                found = self.graph.build(ops.BROADCAST_TO, found, (term.size // self.plan.rows, *found.shape))
        else:
            found = self.input(_arranged(self.graph, term, index, _axes(index)), has_rows=True)
            if entry_by_entry and len(found.shape) == 2 and found.shape[0] <= _NARROW:
                found = self.graph.build(CONTIGUOUS, found)
        return _transposed(self.graph, found) if len(found.shape) == 2 and axes[0] == "i" else found

    def input(self, term: Term, has_rows: bool) -> Term:
        if (term, has_rows) not in self.stand_ins:
            self.inputs.append(term)
            self.has_rows.append(has_rows)
            self.stand_ins[term, has_rows] = self.stand_in(term, has_rows)
        return self.stand_ins[term, has_rows]


class _BlockLoop(RowLoop):
    def __init__(self, plan: Plan, block: int) -> None:
        self.whole = _RowsLast(plan, _as_it_is)
        self.count = sum(term not in plan.row_axis for term in plan.outputs)  # of totals
        outputs = Outputs.of(plan.outputs[: self.count], self.whole.outputs[self.count :])
        super().__init__(plan.rows, plan.work, _threads(), outputs)
        self.block = block
        sizes = {block, *((stop - start) % block for start, stop in self.shares)} - {0}
        self.functions = {rows: _function_for(plan, rows) for rows in sizes}

    @np.errstate(all="ignore")  # each thread has its own setting
    def loop(self, start: int, stop: int, *arrays: Array) -> Sequence[Value]:
        results, inputs = arrays[: len(self.per_row)], arrays[len(self.per_row) :]
        totals = None
        for first in range(start, stop, self.block):
            last = min(first + self.block, stop)
            given = zip(inputs, self.whole.has_rows, strict=True)
            parts = [x[..., first:last] if has_rows else x for x, has_rows in given]
            found = self.functions[last - first](*parts)
            totals = found[: self.count] if totals is None else self.combined(totals, found[: self.count])
            for result, rows in zip(results, found[self.count :], strict=True):
                result[..., first:last] = rows
        return totals or ()


def _function_for(plan: Plan, rows: int) -> Callable[..., Sequence[Value]]:
    """The work on one block with this many rows."""
    namer, arguments = Namer(), {}

    def stand_in(term: Term, has_rows: bool) -> Term:
        shape = (*term.shape[:-1], rows) if has_rows else term.shape
        argument, name = Term(term.graph, None, (), placeholder(shape, term.dtype)), namer("x")
        arguments[argument] = Argument(name, name, np.ndarray, False, False)
        return argument

    results = tuple(_RowsLast(plan, stand_in, rows).outputs)
    program = with_shortcuts(Program(arguments, {}, results, [], {}, {}), standalone=False)
    return Emitter(program, "block", [x.name for x in arguments.values()], namer, standalone=False).function()


def _as_it_is(term: Term, has_rows: bool) -> Term:
    return term


def _axes(index: Index) -> Index:
    """The variables of an index, with the one for the rows last."""
    return tuple(sorted((variable for variable in index if variable != "0"), key=lambda x: x == "i"))


def _arranged(graph: Graph, term: Term, index: Index, axes: Index) -> Term:
    """The term, which is read at `index`, with its axes in the order of `axes`."""
    lengths = dict(zip(index, term.shape, strict=True))
    present = [variable for variable in index if variable != "0"]
    if present != [variable for variable in axes if variable in present]:
        term = _transposed(graph, term)
    shape = tuple(lengths.get(variable, 1) for variable in axes) if present else ()
    return term if term.shape == shape else graph.build(ops.RESHAPE, term, shape)


def _transposed(graph: Graph, term: Term) -> Term:
    if term.op is ops.TRANSPOSE and term.inputs[1] is None:
        return term.sources[0]
    return graph.build(ops.TRANSPOSE, term, None)


def _restored(plan: Plan, old: Term, new: Term) -> Term:
    """The new term in the shape of the old one."""
    graph = Graph()
    if len(new.shape) == 2 and plan.row_axis.get(old) == 0:
        new = _transposed(graph, new)
    return new if new.shape == old.shape else graph.build(ops.RESHAPE, new, old.shape)
