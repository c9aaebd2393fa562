"""Writing the loop. Each term gets a small nest of its own, over a block of rows that stays in the cache."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from ..._formula import ATOM, Text, literal, write
from ...engine import operations as ops
from ...engine.graph import ancestors
from ...engine.shapes import placeholder
from ..program import Program
from ..terms import Term, behind_moves
from . import scalars
from .nests import nest
from .plan import Index, Plan, best_plan, can_index, index_of, loop_lengths, source_indices
from .runtime import RowLoop

_PART = ops.Operation("part", lambda results, at: results[at], "{0}[{1}]", None)
_CHEAP = (ops.ADD, ops.SUBTRACT, ops.NEGATIVE, ops.MULTIPLY, ops.ASTYPE)
_BLOCK_BYTES = 524_288  # of the data; this much is still in the cache when it is read again
_BLOCK_BY_ROWS, _BLOCK_BY_COLUMNS = 128, 1024  # data laid out by columns needs long runs of each
_DEEPEST_FORMULA = 12  # a term nested this deep is stored, so that no formula grows without end


def fuse(program: Program) -> Program | None:
    """The program with its work on rows replaced by one call of a compiled loop, if that would pay."""
    plan = best_plan(program)
    if plan is None:
        return None
    needed = set(ancestors(*program.roots, inputs=lambda term: () if term in plan.inside else term.inputs))
    kernel = Kernel(plan, [term for term in plan.inside if term in needed])

    graph, loop = plan.data.graph, ops.Operation("fused", kernel.loop, "")
    call = Term(graph, loop, tuple(kernel.inputs), placeholder((), float))
    new = {term: Term(graph, _PART, (call, at), term.value) for at, term in enumerate(kernel.outputs)}
    for old in ancestors(*needed):
        if old not in new:
            inputs = tuple(new[x] if isinstance(x, Term) else x for x in old.inputs)
            new[old] = old if inputs == old.inputs else Term(graph, old.op, inputs, old.value)  # type: ignore[index, assignment]
    return program.replaced(new)


class Kernel:
    """The text of the loop. Its outputs are totals over all rows, and arrays with an entry for each row."""

    def __init__(self, plan: Plan, outputs: list[Term]) -> None:
        self.plan = plan
        totals = [term for term in outputs if term not in plan.row_axis]
        per_row = [term for term in outputs if term in plan.row_axis]
        self.outputs = totals + per_row
        fitting = _BLOCK_BYTES // (plan.width * plan.data.dtype.itemsize)
        most = _BLOCK_BY_ROWS if plan.rows_are_contiguous else _BLOCK_BY_COLUMNS
        self.block = min(2 ** int(np.log2(fitting)), most)
        self.inputs: dict[Term, str] = {}
        self.stored: dict[Term, str] = {}
        self.setup: list[str] = []
        self.body: list[str] = []
        for term in self.worth_storing():
            self.write_nest(term)

        parameters = ["start", "stop", *(self.stored[term] for term in per_row), *self.inputs.values()]
        returned = "".join(self.stored[term] + "[0]" * (not term.shape) + ", " for term in totals)
        lines = [
            *self.setup,
            f"for first in range(start, stop, {self.block}):",
            f"    count = min({self.block}, stop - first)",
            *(f"    {line}" for text in self.body for line in text.splitlines()),
            f"return ({returned})",
        ]
        self.loop = RowLoop(
            f"def loop({', '.join(parameters)}):\n" + "".join(f"    {line}\n" for line in lines),
            plan.rows,
            plan.data.size,
            [("max" if term.op is ops.MAX else "sum", term.dtype.name) for term in totals],
            [(term.shape, term.dtype.name) for term in per_row],
        )

    def worth_storing(self) -> list[Term]:
        """Any other term is written out inside the one formula that reads it."""
        readers = defaultdict(list)
        for term in self.plan.inside:
            for source in term.sources:
                readers[behind_moves(source)].append(term)
        depths: dict[Any, int] = {}
        for term in self.plan.inside:
            depth = 1 + max(depths.get(behind_moves(source), 0) for source in term.sources)
            reads = sum(np.prod(list(loop_lengths(reader).values())) for reader in readers[term])
            if term.op.elementwise and term not in self.outputs and reads <= term.size:
                depths[term] = depth % _DEEPEST_FORMULA
        return [term for term in self.plan.inside if not depths.get(term)]

    def write_nest(self, term: Any) -> None:
        """The loops that compute one stored term for a block. The variable that runs over rows becomes i."""
        plan, row = self.plan, self.plan.inside[term]
        lengths = {("i" if variable == row else variable): n for variable, n in loop_lengths(term).items()}
        index, *reads = (
            tuple("i" if variable == row else variable for variable in at)
            for at in (index_of(term), *source_indices(term, index_of(term)))
        )
        # The innermost loop runs along memory, so that it can use vector instructions.
        order = sorted(lengths, key=lambda v: 1 if v == "i" else 2 * self.is_like_data(lengths[v]))
        loops = {variable: lengths[variable] for variable in order}
        if term.op.elementwise:
            value = self.formula(term, index).text
        else:
            value = " * ".join(
                self.entry(*read).within(ATOM) for read in zip(term.sources, reads, strict=True)
            )
        start, combine = ("-np.inf", "np.maximum") if term.op is ops.MAX else ("0.0", "scalars.add")
        self.store(term, start)
        target = self.entry(term, index).text
        summed = [variable for variable in order if variable not in index]
        finish = f"{target} = {combine}({target}, total)"
        if term.op.elementwise or (term in plan.row_axis and summed == order[-1:]):
            finish = f"{target} = total"
        elif term in plan.row_axis:
            self.body.append(nest({v: n for v, n in loops.items() if v in index}, f"{target} = {start}"))
        if order[-1] in summed:
            self.body.append(nest(loops, f"total = {combine}(total, {value})", f"total = {start}", finish))
        else:
            self.body.append(nest(loops, finish.replace("total", value)))

    def is_like_data(self, length: int) -> bool:
        """Whether an axis of this length runs along a row of the data, and so along memory."""
        return self.plan.rows_are_contiguous and length == self.plan.width

    def store(self, term: Term, start: str) -> None:
        """Give the term an array: its total, or room for one block. The caller supplies an output's rows."""
        name = self.stored[term] = f"t{len(self.stored)}"
        if term not in self.plan.row_axis:  # totals are kept in float64, as there may be millions of rows
            self.setup.append(f"{name} = np.full({term.shape or 1}, {start})")
        elif term not in self.outputs:
            width = term.size // self.plan.rows
            shape = (self.block, width) if self.is_like_data(width) else (width, self.block)
            self.setup.append(f"{name} = np.empty({shape}, np.{term.dtype.type.__name__})")

    def entry(self, term: Any, index: Index, depth: int = 0) -> Text:
        """One entry of a term, as code."""
        if term in self.stored:
            if term not in self.outputs:
                across = next((variable for variable in index if variable not in "i0"), "0")
                index = ("r", across) if self.is_like_data(term.size // self.plan.rows) else (across, "r")
            return Text(f"{self.stored[term]}[{', '.join(index) or 0}]")
        if term in self.plan.inside:
            return self.formula(term, index)
        if can_index(term) and term.op.moves:
            return self.entry(term.sources[0], source_indices(term, index)[0], depth)
        if can_index(term) and term.op in _CHEAP and "i" in index and depth < 3:  # such as 1 - y
            return self.formula(term, index, depth + 1)
        if term not in self.inputs:
            name = self.inputs[term] = f"x{len(self.inputs)}"
            self.setup += [f"{name}_ = {name}.item()"] * (not term.shape)
        return Text(f"{self.inputs[term]}[{', '.join(index)}]" if index else f"{self.inputs[term]}_")

    def formula(self, term: Any, index: Index, depth: int = 0) -> Text:
        """The operation's own formula from the table, on single numbers."""
        reads = iter(source_indices(term, index))
        dtype = term.dtype if term.op.differentiable else term.sources[0].dtype
        texts = []
        for at, x in enumerate(term.inputs[: len(term.op.rules)]):
            text = self.entry(x, next(reads), depth) if isinstance(x, Term) else literal(x)
            same = getattr(x, "dtype", float) == dtype or (term.op is ops.WHERE and at == 0)
            texts.append(text if same or dtype.kind != "f" else Text(f"np.{dtype.name}({text.text})"))
        if term.op is ops.ASTYPE:
            return texts[0]
        text = write(term.op, texts)
        if (function := re.match(r"np\.(\w+)", term.op.formula)) and hasattr(scalars, function[1]):
            text = Text(text.text.replace("np.", "scalars.", 1))
        return Text(f"np.float32({text.text})") if term.dtype == np.float32 else text
