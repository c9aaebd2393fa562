"""Compiling a loop and running it, with a share of the rows on each core."""

import hashlib
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numba
import numpy as np

from ..threads import run_together
from . import scalars
from .cache import DiskCache
from .products import matrix_product

_CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_SMALLEST_SHARE = 400_000  # of Plan.work; waking a thread for less takes longer than it saves


class RowLoop:
    """Calls `loop(start, stop, *per_row_results, *inputs)` and returns the totals, then those results."""

    def __init__(
        self, text: str, rows: int, work: int, totals: list[tuple[str, str]], per_row: list[tuple[Any, str]]
    ) -> None:
        self.text, self.settings = text, (rows, work, totals, per_row)
        self.loop, self.per_row = _compiled(text), per_row
        self.totals = [
            (np.maximum if how == "max" else np.add, np.dtype(dtype).type) for how, dtype in totals
        ]
        cores = max(1, min(_CORES, work // _SMALLEST_SHARE, rows))
        self.shares = list(pairwise(rows * core // cores for core in range(cores + 1)))
        self.is_simple = cores == 1 and not per_row and all(dtype == "float64" for _, dtype in totals)

    def __call__(self, *inputs: Any) -> Any:
        if self.is_simple:
            return tuple(map(np.float64, self.loop(*self.shares[0], *inputs)))
        per_row = [np.empty(*kind) for kind in self.per_row]
        totals, *others = run_together([partial(self.loop, *rows, *per_row, *inputs) for rows in self.shares])
        for other in others:
            totals = [combine(a, b) for (combine, _), a, b in zip(self.totals, totals, other, strict=True)]
        return (*(convert(total) for (_, convert), total in zip(self.totals, totals, strict=True)), *per_row)

    def source(self, name: str) -> str:
        settings = ", ".join(map(repr, self.settings))
        definition = f'{name} = _RowLoop("""\n{self.text}""", {settings})'
        return f"from {__name__} import RowLoop as _RowLoop\n\n{definition}"


@lru_cache(64)  # the text does not depend on the number of rows, so a last, shorter batch reuses it
def _compiled(text: str) -> Callable[..., Any]:
    namespace: dict[str, Any] = {
        "__name__": __name__,
        "np": np,
        "scalars": scalars,
        "matrix_product": matrix_product,
    }
    exec(text, namespace)
    function = namespace["loop"]
    # Machine code is found by name, and two loops that are loaded from disk must not have the same one.
    function.__qualname__ = f"loop_{hashlib.sha256(text.encode()).hexdigest()}"
    loop = numba.njit(function, nogil=True, error_model="numpy", fastmath={"contract"}, no_cfunc_wrapper=True)
    loop._cache = DiskCache(text)
    return loop
