"""Cells so far from the rest of their column that rounding hides the other rows, such as one of 1e20."""

from typing import NamedTuple

import numpy as np

from .design import Columns, Design, middle_values

FAR = 1e7  # times the column's typical distance from its middle
TOO_FAR = 1e13  # from here on, Newton's method cannot weigh such a row against the others
LARGE = 1e6  # a 1 among cells of 1e-17 is not far: they are zeros that were rounded


class FarCell(NamedTuple):
    position: int  # among the design's rows
    column: int
    ratio: float  # of its distance from the column's middle to the typical one


class FarCellError(ValueError):
    """It has the cell's row and column in X, for a caller that knows where they came from."""

    def __init__(self, message: str, row: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.row = row
        self.column = column


def far_cells(design: Design, columns: Columns) -> list[FarCell]:
    """Those of an unscaled design, with the farthest first."""
    middle = middle_values(design)
    reach = np.maximum(columns.high.max(axis=0) - middle, middle - columns.low.min(axis=0))
    found = []
    for column in np.flatnonzero(reach > LARGE).tolist():
        distances = abs(design.of_rows(design.X[:, column]) - middle[column])
        differing = distances[distances > 1e-14 * abs(middle[column])]  # any less is only rounding
        if len(differing):
            typical = np.quantile(differing, 0.5, method="lower")
            positions = np.flatnonzero(distances > FAR * typical).tolist()
            found += [FarCell(at, column, distances[at] / typical) for at in positions]
    return sorted(found, key=lambda cell: -cell.ratio)


def refuse_if_too_far(design: Design, cell: FarCell, name: str) -> None:
    if cell.ratio < TOO_FAR:
        return
    row = cell.position if design.rows is None else int(design.rows[cell.position])
    raise FarCellError(
        f"X holds {design.X[row, cell.column]:g} at row {row}, column {name!r}. That is so far from the "
        "column's other numbers that this one cell would decide its weight; correct it, or drop the row",
        row,
        cell.column,
    )
