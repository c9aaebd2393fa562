"""What a solver is told, and how it reports its steps."""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

PATIENCE = 1.0  # seconds of work before a progress bar appears


@dataclass
class Settings:
    solver: str
    l2: float | None  # None for "auto"
    learning_rate: float
    steps: int  # how many gradient descent takes, and the most that Newton may
    tol: float
    verbose: bool = False
    _started: float = field(default_factory=time.monotonic)
    _bar: Any = None

    def note_step(self, costs: list[float], cost: float) -> None:
        """Add the cost before a step to `costs`, and show it to whoever is waiting."""
        if self.verbose and (self.solver == "newton" or len(costs) % 100 == 0):
            print(f"Cost at step {len(costs)}: {cost:.6f}")
        costs.append(cost)
        if self._bar is not None:
            self._bar.set_postfix_str(f"cost {cost:.6f}", refresh=False)
            self._bar.update()
        elif not self.verbose and time.monotonic() - self._started > PATIENCE:
            self._started = float("inf")
            self._open_bar(len(costs))

    def _open_bar(self, done: int) -> None:
        if sys.stderr is not None and sys.stderr.isatty():
            with suppress(ModuleNotFoundError):  # fitting needs no extra
                from tqdm import tqdm

                total = self.steps if self.solver == "gd" else None
                self._bar = tqdm(desc="Fitting", total=total, initial=done, unit=" steps", leave=False)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
