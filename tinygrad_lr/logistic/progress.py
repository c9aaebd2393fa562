"""Showing a fit's steps to whoever is waiting for it."""

import math
import time
from contextlib import suppress
from typing import Any

PATIENCE = 1.0  # seconds of work before a progress bar appears


class Progress:
    """Prints the cost every so many steps if asked to. Otherwise, long work gets a bar on a terminal."""

    def __init__(self, print_every: int | None = None, total: int | None = None, bar: bool = False) -> None:
        self._print_every, self._total = print_every, total
        self._bar_is_due = time.monotonic() + PATIENCE if bar else math.inf
        self._bar: Any = None

    def note_step(self, costs: list[float], cost: float) -> None:
        """Add the cost before a step to `costs`, and show it."""
        if self._print_every and len(costs) % self._print_every == 0:
            print(f"Cost at step {len(costs)}: {cost:.6f}")
        costs.append(cost)
        if self._bar is not None:
            self._bar.set_postfix_str(f"cost {cost:.6f}", refresh=False)
            self._bar.update()
        elif time.monotonic() >= self._bar_is_due:
            self._bar_is_due = math.inf
            with suppress(ModuleNotFoundError):  # fitting needs no extra
                from tqdm import tqdm

                self._bar = tqdm(
                    desc="Fitting",
                    total=self._total,
                    initial=len(costs),
                    unit=" steps",
                    leave=False,
                    disable=None,
                )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
