"""Writing the loop. Each term gets a small nest of its own, over a block of rows that stays in the cache.

In the text, r is a row of the block and i = first + r is the same row of the data.
"""

import re
from collections import defaultdict
from textwrap import indent
from typing import NamedTuple

import numpy as np

from ...engine import operations as ops
from ...symbolic.python import Text, literal, write
from ...symbolic.terms import Graph, Term, behind_moves
from ..lowering import EXP_IS_FINITE
from ..program import Program, is_elementwise, is_move, operation_of
from ..shortcuts import CONTIGUOUS
from . import scalars
from .indexing import Index, can_index, loop_lengths, source_indices
from .loop import Outputs, results_of
from .native import NumbaLoop
from .plan import Plan, best_plan

_MOST_LOOPS = 3
_DEEPEST_FORMULA = 12  # a term nested this deep is stored, so that no formula grows without end


class Block(NamedTuple):
    """The array that holds a term's entries for the rows of one block."""

    name: str
    by_rows: bool  # each row's entries are side by side, as in the data; or else each column's are


def fuse(program: Program) -> Program | None:
    """The program with its work on rows replaced by calls of compiled loops, if that would pay."""
    fused, plan = None, best_plan(program)
    # Work that needs a total over all rows, as Z - Z.max() does, goes in a further loop.
    for _ in range(_MOST_LOOPS):
        if plan is None:
            break
        kernel = Kernel(plan)
        flipped = {term: Graph().build(ops.TRANSPOSE, term, None) for term in kernel.transposed}
        results = results_of(kernel.loop, list(kernel.inputs), [flipped.get(x, x) for x in plan.outputs])
        new = dict(zip(plan.outputs, results, strict=True))
        new |= {term: ops.TRANSPOSE(new[term], None) for term in flipped}
        program = fused = program.with_terms(new)
        plan = best_plan(program, [new[term] for term in plan.outputs if term in plan.row_axis])
    return fused


class Kernel:
    """The text of the loop. Its outputs are totals over all rows, and arrays with an entry for each row."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        totals = [term for term in plan.outputs if term not in plan.row_axis]
        per_row = [term for term in plan.outputs if term in plan.row_axis]
        self.inputs: dict[Term, str] = {}
        self.totals: dict[Term, str] = {}
        self.transposed: set[Term] = set()  # totals that are added up as their transposes
        self.blocks: dict[tuple[Term, int | None], Block] = {}  # by term, and the axis of its rows
        self.products: list[str] = []
        self.setup: list[str] = []
        self.body: list[str] = []
        for term in self.worth_storing():
            if term.op is ops.MATMUL:
                self.write_product(term)
            else:
                self.write_nest(term)
        results = [f"result{at}" for at in range(len(per_row))]
        for term, result in zip(per_row, results, strict=True):
            index = self.row_index(term, plan.row_axis[term])
            self.write_loops(term, index, f"{_entry_text(result, index)} = {self.entry(term, index).text}")

        returned = "".join(self.totals[term] + "[0]" * (not term.shape) + ", " for term in totals)
        lines = [
            *self.setup,
            f"for first in range(start, stop, {plan.block}):",
            f"    count = min({plan.block}, stop - first)",
            *(indent(text, "    ") for text in self.body),
            f"return ({returned})",
        ]
        heading = f"def loop({', '.join(['start', 'stop', *results, *self.inputs.values()])}):"
        self.loop = NumbaLoop(
            "\n".join([*self.products, heading, *(indent(line, "    ") for line in lines), ""]),
            plan.rows,
            plan.work,
            *Outputs.of(totals, per_row),
        )

    def worth_storing(self) -> list[Term]:
        """Any other term is written out inside the one formula that reads it."""
        readers = defaultdict(list)
        for term in self.plan.inside:
            for source in term.sources:
                readers[behind_moves(source)].append(term)
        depths: dict[Term, int] = {}
        for term in self.plan.inside:
            depth = 1 + max(depths.get(behind_moves(source), 0) for source in term.sources)
            reads = sum(np.prod(list(loop_lengths(reader).values())) for reader in readers[term])
            is_factor = any(reader.op is ops.MATMUL for reader in readers[term])
            if (
                is_elementwise(term)
                and term not in self.plan.outputs
                and reads <= term.size
                and not is_factor
            ):
                depths[term] = depth % _DEEPEST_FORMULA
        return [term for term in self.plan.inside if not depths.get(term)]

    def write_nest(self, term: Term) -> None:
        """The loops that compute an elementwise term, a sum or a maximum for one block."""
        lengths, index, reads = self.plan.indices(term)
        entry_by_entry = is_elementwise(term)
        value = (self.formula(term, index) if entry_by_entry else self.entry(term.sources[0], reads[0])).text
        # The innermost loop runs along memory, so that it can use vector instructions.
        rows_first = any(map(self.is_by_rows, term.sources))
        order = sorted(lengths, key=lambda variable: (variable == "i") != rows_first)
        loops = {variable: lengths[variable] for variable in order}
        start, combine = ("-np.inf", "np.maximum") if term.op is ops.MAX else ("0.0", "scalars.add")
        self.store(term, start, rows_first and entry_by_entry)
        target = self.entry(term, index).text
        if entry_by_entry:
            self.body.append(_nest(loops, f"{target} = {value}"))
            return
        if term in self.plan.row_axis:
            self.body.append(_nest({"i": 0}, f"{target} = {start}"))
        if order[-1] in index:
            self.body.append(_nest(loops, f"{target} = {combine}({target}, {value})"))
        else:
            innermost = _nest({order[-1]: loops.pop(order[-1])}, f"total = {combine}(total, {value})")
            self.body.append(
                _nest(loops, f"total = {start}\n{innermost}\n{target} = {combine}({target}, total)")
            )

    def write_product(self, term: Term) -> None:
        lengths, index, reads = self.plan.indices(term)
        factors = [self.factor(source, at) for source, at in zip(term.sources, reads, strict=True)]
        # Vectors run along the rows, unless a factor has each row's entries side by side.
        along = next((_across(at) for x, at in factors if "i" in at and self.is_by_rows(x)), "r")
        self.store(term, "0.0", False, transposed=len(index) == 2 and index[0] == along)
        arrays = [self.place(term, index)]
        for factor, at in factors:
            if "i" not in at and along in at:  # the weights are small, and can be laid out to suit
                if len(at) == 2 and at[0] == along and at[1] != "0":
                    factor, at = ops.TRANSPOSE(factor, None), at[::-1]
                factor = self.contiguous(factor)
            arrays.append(self.place(factor, at))
        names, letters = [name for name, _ in arrays], ["".join(at) or "0" for _, at in arrays]
        lengths = {"r": self.plan.block} | {x: n for x, n in lengths.items() if x != "i"}
        name = f"product{len(self.products)}"
        settings = f"{', '.join(map(repr, letters))}, {lengths}, along={along!r}, adds={term in self.totals}"
        self.products.append(f"{name} = matrix_product({settings})")
        self.body.append(f"{name}({', '.join(names)}, first, count)")

    def factor(self, term: Term, index: Index) -> tuple[Term, Index]:
        """The array behind a product's input, and its index. A broadcast is written out in full."""
        behind, at = self.behind_moves(term, index)
        if at and set(index) - {"0"} <= set(at):
            return behind, at
        if "i" in index:
            self.copy_block(term, index.index("i"), self.entry(term, self.row_index(term, index.index("i"))))
        return term, index

    def contiguous(self, term: Term) -> Term:
        if self.plan.order_of(term) == "C":
            return term
        known = (x for x in self.inputs if x.op is CONTIGUOUS and x.inputs == (term,))
        return next(known, Term(term.graph, CONTIGUOUS, (term,), term.value))

    def store(self, term: Term, start: str, by_rows: bool, transposed: bool = False) -> None:
        """Give the term an array: its total, or room for one block."""
        if term in self.plan.row_axis:
            self.make_block(term, self.plan.row_axis[term], by_rows)
            return
        name = self.totals[term] = f"total{len(self.totals)}"
        if transposed:
            self.transposed.add(term)
        shape = term.shape[::-1] if transposed else term.shape
        # Totals are kept in float64, as there may be millions of rows.
        self.setup.append(f"{name} = np.zeros({shape or 1})")
        if start != "0.0":
            self.setup.append(f"{name}[:] = {start}")

    def make_block(self, term: Term, row_axis: int, by_rows: bool) -> None:
        width = term.size // self.plan.rows
        block = self.blocks[term, row_axis] = Block(f"block{len(self.blocks)}", by_rows and width > 1)
        shape = (self.plan.block, width) if block.by_rows else (width, self.plan.block)
        self.setup.append(f"{block.name} = np.empty({shape}, np.{term.dtype.type.__name__})")

    def copy_block(self, term: Term, row_axis: int, value: Text) -> None:
        self.make_block(term, row_axis, term is self.plan.data and self.plan.rows_are_contiguous)
        index = self.row_index(term, row_axis)
        self.write_loops(term, index, f"{_entry_text(*self.place(term, index))} = {value.text}")

    def write_loops(self, term: Term, index: Index, statement: str) -> None:
        """The statement for each entry in the block, a row at a time."""
        width = term.size // self.plan.rows
        self.body.append(_nest({"i": 0, "j": width} if "j" in index else {"i": 0}, statement))

    @staticmethod
    def row_index(term: Term, row_axis: int) -> Index:
        return tuple("i" if axis == row_axis else "0" if n == 1 else "j" for axis, n in enumerate(term.shape))

    def is_by_rows(self, term: Term) -> bool:
        """Whether the term has each row's entries side by side in memory, or comes from one that has."""
        if block := self.blocks.get((term, self.plan.row_axis.get(term))):
            return block.by_rows
        if term is self.plan.data:
            return self.plan.rows_are_contiguous
        return term in self.plan.row_axis and any(map(self.is_by_rows, term.sources))

    def block_of(self, term: Term, index: Index) -> Block | None:
        return self.blocks.get((term, index.index("i"))) if "i" in index else None

    def behind_moves(self, term: Term, index: Index) -> tuple[Term, Index]:
        while not self.block_of(term, index) and can_index(term) and is_move(term):
            term, index = term.sources[0], source_indices(term, index)[0]
        return term, index

    def place(self, term: Term, index: Index) -> tuple[str, Index]:
        """The array that holds the term, and the index in that array."""
        if term in self.totals:
            return self.totals[term], index[::-1] if term in self.transposed else index
        if block := self.block_of(term, index):
            return block.name, ("r", _across(index)) if block.by_rows else (_across(index), "r")
        if term not in self.inputs:
            name = self.inputs[term] = f"x{len(self.inputs)}"
            if not term.shape:
                self.setup.append(f"{name}_ = {name}.item()")
        if "i" in index and not self.plan.can_read_in_place(term, index.index("i")):
            at = self.row_index(term, index.index("i"))
            self.copy_block(term, index.index("i"), Text(_entry_text(self.inputs[term], at)))
            return self.place(term, index)
        return self.inputs[term], index

    def entry(self, term: Term, index: Index) -> Text:
        """One entry of a term, as code."""
        term, index = self.behind_moves(term, index)
        if term in self.plan.inside and not self.block_of(term, index) and term not in self.totals:
            return self.formula(term, index)
        name, index = self.place(term, index)
        return Text(_entry_text(name, index) if index or term in self.totals else f"{name}_")

    def formula(self, term: Term, index: Index) -> Text:
        """The operation's own formula from the table, on single numbers."""
        reads = iter(source_indices(term, index))
        dtype = term.dtype if operation_of(term).differentiable else term.sources[0].dtype
        texts = []
        for at, x in enumerate(term.inputs[: len(operation_of(term).rules)]):
            text = self.entry(x, next(reads)) if isinstance(x, Term) else self.number(x, term)
            same = getattr(x, "dtype", float) == dtype or (term.op is ops.WHERE and at == 0)
            texts.append(text if same or dtype.kind != "f" else Text(f"np.{dtype.name}({text.text})"))
        if term.op is ops.ASTYPE:
            return texts[0]
        text = write(operation_of(term), texts)
        if (function := re.match(r"np\.(\w+)", str(operation_of(term).formula))) and hasattr(
            scalars, function[1]
        ):
            text = Text(text.text.replace("np.", "scalars.", 1))
        return Text(f"np.float32({text.text})") if term.dtype == np.float32 else text

    def number(self, value: float, term: Term) -> Text:
        """A rate or a count is passed in, so that another one needs no new loop."""
        is_fixed = term.op is ops.POWER or value in (-1, 0, 1, 2, EXP_IS_FINITE)
        return literal(value) if is_fixed else self.entry(term.graph.constant(np.float64(value)), ())


def _across(index: Index) -> str:
    """The variable that runs across a row."""
    return next((variable for variable in index if variable not in "i0"), "0")


def _entry_text(array: str, index: Index) -> str:
    return f"{array}[{', '.join(index) or 0}]"


def _nest(lengths: dict[str, int], body: str) -> str:
    """Loops over the variables, the first one outermost."""
    for variable in reversed(lengths):
        heading = f"for {variable} in range({lengths[variable]}):"
        if variable == "i":
            heading = "for r in range(count):"
            if re.search(r"\bi\b", body):  # an unsigned index needs no check for counting from the end
                body = f"i = np.uint64(first + r)\n{body}"
        body = f"{heading}\n{indent(body, '    ')}"
    return body
