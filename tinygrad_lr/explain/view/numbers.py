"""Arrays as short text: the whole of a small one, and a corner and a summary of a large one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

ACROSS, DOWN = "…", "⋮"


class Corner(NamedTuple):
    cells: list[list[str]]  # with dots where rows or columns were left out
    whole: bool

    def lines(self) -> list[str]:
        """The rows, with the columns lined up."""
        widths = [max(map(len, column)) for column in zip(*self.cells, strict=True)]
        rows = ("  ".join(map(str.rjust, row, widths)) for row in self.cells)
        return [row.replace(DOWN, ":") for row in rows]  # few fixed-width fonts have the dots


def number(value: float | np.generic | np.ndarray, digits: int = 4) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value)
    value = float(value) + 0.0  # no minus on a zero
    text = f"{value:.0f}" if 10**digits <= abs(value) < 1e7 else f"{value:.{digits}g}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def corner(values: np.ndarray, rows: int = 8, columns: int = 8, digits: int = 4) -> Corner:
    """All of an array that fits. Of any other, the first rows and columns of its first matrix."""
    values = np.asarray(values)
    if values.size <= 1:
        return Corner([[number(values.item(), digits + 2) if values.size else "empty"]], True)
    matrix = np.atleast_2d(values[(0,) * (values.ndim - 2)])
    if matrix.shape[0] > rows or matrix.shape[1] > columns:  # a small corner says as much as a large one
        rows, columns = min(rows, 4), min(columns, 4)
    tall, wide = matrix.shape[0] > rows, matrix.shape[1] > columns
    shown = matrix[: rows - tall, : columns - wide]
    cells = [[number(entry, digits) for entry in row] + [ACROSS] * wide for row in shown]
    if tall or matrix.size < values.size:
        cells.append([DOWN] * shown.shape[1] + [""] * wide)
    return Corner(cells, shown.size == values.size)


def extent(values: np.ndarray, digits: int) -> str:
    """As in "-0.5 to 1.3"."""
    return f"{number(values.min(), digits)} to {number(values.max(), digits)}"


@np.errstate(all="ignore")
def summary(values: np.ndarray) -> str:
    """The range and the mean, and how many entries are not finite."""
    values = np.asarray(values)
    low, high, complaint = values.min(), values.max(), ""
    if not (np.isfinite(low) and np.isfinite(high)):
        size, values = values.size, values[np.isfinite(values)]
        if not values.size:
            return "no entry is finite"
        low, high, complaint = values.min(), values.max(), f", {size - values.size:,} not finite"
    low, high, mean = (number(float(x), 3) for x in (low, high, values.mean(dtype=float)))
    return f"{low} to {high}, mean {mean}{complaint}"


@np.errstate(all="ignore")
def typical_size(arrays: Iterable[np.ndarray]) -> float:
    """The root mean square of all their entries, which does not grow with the number of entries."""
    entries = np.concatenate([np.ravel(array) for array in arrays]).astype(float)
    return float(np.sqrt(np.mean(entries**2))) if entries.size else 0.0


def inline(values: np.ndarray, rows: int = 4, columns: int = 8, digits: int = 4) -> str:
    """An array on one line, as nested lists."""
    dimensions = np.ndim(values)
    cells = corner(values, rows, columns, digits).cells
    listed = [ACROSS if row[0] == DOWN else f"[{', '.join(row)}]" for row in cells]
    if dimensions < 2:
        return listed[0] if dimensions else cells[0][0]
    return "[" * (dimensions - 1) + ", ".join(listed) + "]" * (dimensions - 1)
