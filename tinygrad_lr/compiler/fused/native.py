"""Compiling the text of a loop to machine code, with Numba."""

import hashlib
from collections.abc import Callable, Sequence
from functools import lru_cache

import numba
import numpy as np

from ...engine.types import Shape, Value
from . import scalars
from .cache import DiskCache
from .loop import Outputs, RowLoop
from .products import matrix_product


class NumbaLoop(RowLoop):
    def __init__(
        self, text: str, rows: int, work: int, totals: list[tuple[str, str]], per_row: list[tuple[Shape, str]]
    ) -> None:
        threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
        super().__init__(rows, work, threads, Outputs(totals, per_row))
        self.text, self.settings = text, (rows, work, totals, per_row)
        self.loop = _compiled(text)

    def source(self, name: str) -> str:
        """Code that makes this loop again."""
        settings = ", ".join(map(repr, self.settings))
        definition = f'{name} = _NumbaLoop("""\n{self.text}""", {settings})'
        return f"from {__name__} import NumbaLoop as _NumbaLoop\n\n{definition}"


@lru_cache(64)  # the text does not depend on the number of rows, so a last, shorter batch reuses it
def _compiled(text: str) -> Callable[..., Sequence[Value]]:
    namespace: dict[str, Value] = {"np": np, "scalars": scalars, "matrix_product": matrix_product}
    namespace["__name__"] = __name__
    exec(text, namespace)
    function = namespace["loop"]
    # Machine code is found by name, and two loops that are loaded from disk must not have the same one.
    function.__qualname__ = f"loop_{hashlib.sha256(text.encode()).hexdigest()}"
    loop = numba.njit(nogil=True, error_model="numpy", fastmath={"contract"})(function)
    loop._cache = DiskCache(text)  # type: ignore[attr-defined]
    return loop
