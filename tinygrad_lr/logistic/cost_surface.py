"""The cost of a one-feature model over the plane of its weight and bias, and descent across that plane."""

import numpy as np

from ..compiler.jit import jit
from ..engine.grad import value_and_grad
from ..engine.types import Value
from .model import log_likelihood, sigmoid
from .solvers.design import Design, spread_out
from .solvers.optimum import find_optimum
from .solvers.settings import Settings, Terms, as_count, as_rate

MOST_ROWS = 2_000  # each is scored at every point of the grid
GRID = 61
LOSSES = {
    "cross-entropy": lambda A, y: -log_likelihood(A, y),
    "squared-error": lambda A, y: (A - y) ** 2,
}


def _cost(w: Value, b: Value, x: Value, y: Value, loss: str) -> Value:
    return LOSSES[loss](sigmoid(w * x + b), y).mean(axis=-1)


@jit
def _cost_and_gradient(w: Value, b: Value, x: Value, y: Value, loss: str) -> Value:
    return value_and_grad(_cost, (0, 1))(w, b, x, y, loss)


class CostSurface:
    def __init__(self, x: np.ndarray, y: np.ndarray, loss: str) -> None:
        self.loss = str(loss).replace("_", "-").replace(" ", "-")
        if self.loss not in LOSSES:
            raise ValueError(f"loss must be {' or '.join(map(repr, LOSSES))}, not {loss!r}")
        self.name = self.loss.replace("squared-", "squared ")
        # Sampling in order of class keeps the classes' shares, and a row of each.
        rows = np.argsort(y, kind="stable")[spread_out(len(y), MOST_ROWS)]
        self.x = x[rows].astype(float)
        self.y = y[rows].astype(float)

    @property
    def is_scaled(self) -> bool:
        """Whether w and b curve the cost about alike, so that one learning rate suits both."""
        return bool(abs(self.x.mean()) <= 2 * self.x.std() and 0.2 < self.x.std() < 5)

    def descend(self, start: tuple[float, float], learning_rate: float | None, steps: int) -> np.ndarray:
        """One row of w, b and the cost for the start, and one after each step."""
        if np.shape(start) != (2,) or not np.isfinite(start).all():
            raise ValueError(f"start must be two numbers, (w, b), not {start!r}")
        if learning_rate is None:
            learning_rate = 2 / (1 + np.mean(self.x**2))  # neither loss curves by more than 1/4 in a logit
        rate, steps = as_rate(learning_rate), as_count("steps", steps)
        (w, b), path = map(float, start), np.empty((steps + 1, 3))
        for step in range(steps + 1):
            with np.errstate(all="ignore"):
                J, (dw, db) = _cost_and_gradient(w, b, self.x, self.y, self.loss)
            path[step] = w, b, J
            if not abs(path[step]).max() < 1e100:
                raise ValueError("gradient descent diverged; scale the feature or lower the learning rate")
            w, b = w - rate * float(dw), b - rate * float(db)
        return path

    def around(self, path: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Grids of w, b and the cost, which take in the path and the best fit."""
        design = Design(self.x[:, None], self.y.astype(int), 2, None, has_intercept=True)
        with np.errstate(all="ignore"):
            best = find_optimum(design, Settings(), Terms(["b", "w"], {}))
        seen = np.vstack([path[:, :2], best.estimates[0, ::-1]])
        # Leave room to see the slopes: at least enough to move a typical logit by 3.
        margin = np.maximum(np.ptp(seen, axis=0) / 4, [3 / (np.sqrt(np.mean(self.x**2)) or 1), 3])
        w, b = np.meshgrid(*np.linspace(seen.min(axis=0) - margin, seen.max(axis=0) + margin, GRID).T)
        rows = zip(w[:, :, None], b[:, :, None], strict=True)
        return w, b, np.array([_cost(*row, self.x, self.y, self.loss).data for row in rows])
