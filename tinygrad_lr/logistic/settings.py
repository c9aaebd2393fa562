"""What a solver is told, and how it reports its steps."""

import math
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

DEFAULT_STEPS = {"newton": 200, "gd": 2000}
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

    @classmethod
    def checked(cls, solver: Any, l2: Any, learning_rate: Any, max_iter: Any, tol: Any, verbose: Any) -> Self:
        """The settings for an estimator's arguments, or an error that names the bad one."""
        if not (isinstance(solver, str) and solver in DEFAULT_STEPS):
            raise ValueError(f"solver must be 'newton' or 'gd', not {solver!r}")
        is_auto = isinstance(l2, str) and l2 == "auto"
        steps = DEFAULT_STEPS[solver] if max_iter is None else max_iter
        for name, given, is_valid, wanted in (
            ("l2", l2, is_auto or _is_amount(l2), "'auto' or a number of 0 or more"),
            ("learning_rate", learning_rate, _is_amount(learning_rate) and learning_rate, "a number above 0"),
            ("max_iter", steps, _is_amount(steps) and steps >= 1 and steps % 1 == 0, "a count of 1 or more"),
            ("tol", tol, _is_amount(tol), "a number of 0 or more"),
        ):
            if not is_valid:
                raise ValueError(f"{name} must be {wanted}, not {given!r}")
        l2 = None if is_auto else float(l2)
        return cls(solver, l2, float(learning_rate), int(steps), float(tol), bool(verbose))

    def quiet(self) -> "Settings":
        """Settings for a trial fit, which is no step of the real one."""
        return replace(self, steps=DEFAULT_STEPS["newton"], verbose=False, _started=math.inf, _bar=None)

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


def _is_amount(given: Any) -> bool:
    is_number = isinstance(given, int | float | np.integer | np.floating) and not isinstance(given, bool)
    return is_number and 0 <= given < 1e300
