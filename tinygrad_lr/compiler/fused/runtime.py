"""Running a compiled loop, with a share of the rows on each core.

Plain threads do the sharing. Numba's own parallel layer aborts the process if two threads enter it at once.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numba
import numpy as np

from . import scalars

_CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_SMALLEST_SHARE = 150_000  # entries of the data; waking a thread for fewer takes longer than it saves


class RowLoop:
    """Calls `loop(start, stop, *per_row_results, *inputs)` and returns the totals, then those results."""

    def __init__(
        self, text: str, rows: int, size: int, totals: list[tuple[str, str]], per_row: list[tuple[Any, str]]
    ) -> None:
        self.text, self.settings = text, (rows, size, totals, per_row)
        self.loop, self.totals, self.per_row = _compiled(text), totals, per_row
        cores = max(1, min(_CORES, size // _SMALLEST_SHARE, rows))
        self.first, *self.others = pairwise(rows * core // cores for core in range(cores + 1))
        self.is_finished = not self.others and all(dtype == "float64" for _, dtype in totals)

    def __call__(self, *inputs: Any) -> Any:
        per_row = [np.empty(*kind) for kind in self.per_row]
        if self.is_finished:
            return (*map(np.float64, self.loop(*self.first, *per_row, *inputs)), *per_row)
        others = [_pool(os.getpid()).submit(self.loop, *rows, *per_row, *inputs) for rows in self.others]
        shares = [self.loop(*self.first, *per_row, *inputs), *(other.result() for other in others)]
        parts = zip(self.totals, zip(*shares, strict=True), strict=True)
        return (*(getattr(np.array(part), how)(0).astype(dtype) for (how, dtype), part in parts), *per_row)

    def source(self, name: str) -> str:
        settings = ", ".join(map(repr, self.settings))
        definition = f'{name} = _RowLoop("""\n{self.text}""", {settings})'
        return f"from {__name__} import RowLoop as _RowLoop\n\n{definition}"


@lru_cache(64)  # the text does not depend on the number of rows, so a last, shorter batch reuses it
def _compiled(text: str) -> Callable[..., Any]:
    namespace: dict[str, Any] = {"np": np, "scalars": scalars}
    exec(text, namespace)
    return numba.njit(nogil=True, error_model="numpy", fastmath={"contract"})(namespace["loop"])


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(_CORES - 1, "tinygrad_lr")
