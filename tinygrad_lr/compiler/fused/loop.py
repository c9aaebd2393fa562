"""Running a loop over rows, with a share of the rows on each core, and putting it into a program."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...engine import operations as ops
from ...engine.types import Array, Shape, Value
from ...symbolic.terms import Graph, Term
from ..opaque import Opaque
from .threads import run_together

_WAKING = 400_000  # waking a thread takes about as long as this much of Plan.work
_COMBINE = {"sum": np.add, "max": np.maximum}


class Outputs(NamedTuple):
    """What a loop gives: totals over all rows, and then arrays with an entry for each row."""

    totals: list[tuple[str, str]]  # "sum" or "max", and the dtype
    per_row: list[tuple[Shape, str]]

    @classmethod
    def of(cls, totals: Sequence[Term], per_row: Sequence[Term]) -> "Outputs":
        return cls(
            [("max" if term.op is ops.MAX else "sum", term.dtype.name) for term in totals],
            [(term.shape, term.dtype.name) for term in per_row],
        )


class RowLoop:
    """Calls `loop(start, stop, *per_row_results, *inputs)`, which returns the totals of those rows."""

    loop: Callable[..., Sequence[Value]]

    def __init__(self, rows: int, work: int, threads: int, outputs: Outputs) -> None:
        cores = max(1, min(threads, work // _WAKING, rows))
        # The caller starts at once while the others wake up, so it takes that many rows more.
        extra = min(rows * _WAKING // work, rows - cores)
        ends = [extra + (rows - extra) * core // cores for core in range(1, cores + 1)]
        self.shares = list(pairwise([0, *ends]))
        self.per_row = outputs.per_row
        self.combine = [_COMBINE[how] for how, _ in outputs.totals]
        self.convert = [np.dtype(dtype).type for _, dtype in outputs.totals]
        self.is_simple = cores == 1 and not self.per_row and set(self.convert) == {np.float64}

    def __call__(self, *inputs: Array) -> tuple[Value, ...]:
        if self.is_simple:
            return tuple(map(np.float64, self.loop(*self.shares[0], *inputs)))
        per_row = [np.empty(*kind) for kind in self.per_row]
        totals, *others = run_together([partial(self.loop, *rows, *per_row, *inputs) for rows in self.shares])
        for other in others:
            totals = self.combined(totals, other)
        return (*(convert(total) for convert, total in zip(self.convert, totals, strict=True)), *per_row)

    def combined(self, totals: Sequence[Value], more: Sequence[Value]) -> list[Value]:
        """Totals are kept in float64, as there may be millions of rows."""
        return [how(a, b, dtype=float) for how, a, b in zip(self.combine, totals, more, strict=True)]


def results_of(loop: RowLoop, inputs: Sequence[Term], outputs: Sequence[Term]) -> list[Term]:
    """Terms for what one call of the loop gives, each in the shape of an output."""
    graph = Graph()
    call = graph.build(Opaque("loop", loop, len(inputs), np.zeros(())), *inputs)
    return [
        graph.build(Opaque("part", None, 1, x.value, f"{{0}}[{at}]"), call) for at, x in enumerate(outputs)
    ]
