"""What a solver is told."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .progress import Progress

DEFAULT_STEPS = {"newton": 200, "gd": 2000}
DEFAULT_TOL = 1e-7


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
    def checked(cls, solver: Any, l2: Any, learning_rate: Any, max_iter: Any, tol: Any, verbose: Any) -> Self:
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


def as_count(name: str, given: Any) -> int:
    if not (_is_amount(given) and given >= 1 and given % 1 == 0):
        raise ValueError(f"{name} must be a count of 1 or more, not {given!r}")
    return int(given)


def as_rate(given: Any) -> float:
    if not (_is_amount(given) and given > 0):
        raise ValueError(f"learning_rate must be a number above 0, not {given!r}")
    return float(given)


def _as_amount(name: str, given: Any, wanted: str) -> float:
    if not _is_amount(given):
        raise ValueError(f"{name} must be {wanted}, not {given!r}")
    return float(given)


def _is_amount(given: Any) -> bool:
    is_number = isinstance(given, int | float | np.integer | np.floating) and not isinstance(given, bool)
    return is_number and 0 <= given < np.inf
