"""What a solver is told: its settings, the names of the terms, and where to show its progress."""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self, TypeGuard

import numpy as np

if TYPE_CHECKING:
    from tqdm import tqdm

DEFAULT_STEPS = {"newton": 200, "gd": 2000}
DEFAULT_TOL = 1e-7
PATIENCE = 1.0  # seconds of work before a progress bar appears
MOST_NAMES = 50  # in one message


class Terms(NamedTuple):
    names: list[str]  # the intercept's, then each column's
    first_levels: dict[str, list[int]]  # the name of each level with no term, and its column's other levels

    def shortlist(self, chosen: Iterable[int]) -> list[str]:
        names = [self.names[term] for term in sorted(chosen)]
        if len(names) > MOST_NAMES:
            names[MOST_NAMES:] = [f"{len(names) - MOST_NAMES:,} more"]
        return names


class Progress:
    """Prints the cost every so many steps if asked to. Otherwise, long work gets a bar on a terminal."""

    def __init__(self, print_every: int | None = None, total: int | None = None, bar: bool = False) -> None:
        self._print_every = print_every
        self._total = total
        self._bar_is_due = time.monotonic() + PATIENCE if bar else math.inf
        self._bar: tqdm | None = None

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


@dataclass(frozen=True)
class Settings:
    """The defaults are those of a silent trial fit."""

    solver: str = "newton"
    l2: float | None = None  # None for "auto"
    learning_rate: float = 0.5
    steps: int = DEFAULT_STEPS["newton"]  # how many gradient descent takes, and the most that Newton may
    tol: float = DEFAULT_TOL
    progress: Progress = field(default_factory=Progress)

    @classmethod
    def checked(
        cls, solver: object, l2: object, learning_rate: object, max_iter: object, tol: object, verbose: object
    ) -> Self:
        """The settings for an estimator's arguments, or an error that names the bad one."""
        if not (isinstance(solver, str) and solver in DEFAULT_STEPS):
            raise ValueError(f"solver must be 'newton' or 'gd', not {solver!r}")
        is_auto = isinstance(l2, str) and l2 == "auto"
        steps = DEFAULT_STEPS[solver] if max_iter is None else as_count("max_iter", max_iter)
        return cls(
            solver,
            None if is_auto else _as_amount("l2", l2, "'auto' or a number of 0 or more"),
            as_rate(learning_rate),
            steps,
            _as_amount("tol", tol, "a number of 0 or more"),
            Progress(print_every=100 if solver == "gd" else 1)
            if verbose
            else Progress(total=steps if solver == "gd" else None, bar=True),
        )


def as_count(name: str, given: object) -> int:
    if not (_is_amount(given) and given >= 1 and given % 1 == 0):
        raise ValueError(f"{name} must be a count of 1 or more, not {given!r}")
    return int(given)


def as_rate(given: object) -> float:
    if not (_is_amount(given) and given > 0):
        raise ValueError(f"learning_rate must be a number above 0, not {given!r}")
    return float(given)


def _as_amount(name: str, given: object, wanted: str) -> float:
    if not _is_amount(given):
        raise ValueError(f"{name} must be {wanted}, not {given!r}")
    return float(given)


def _is_amount(given: object) -> TypeGuard[float]:
    if isinstance(given, bool) or not isinstance(given, int | float | np.integer | np.floating):
        return False
    return bool(0 <= given < np.inf)
