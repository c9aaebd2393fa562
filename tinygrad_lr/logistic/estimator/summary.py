"""The table of a fit's estimates, as arrays, as text and as HTML."""

import math
from collections.abc import Callable
from html import escape
from statistics import NormalDist

import numpy as np

from ..._html import table
from ..._text import aligned, printable, quoted, wrapped
from .fitted import Fitted, name_terms

MOST_ROWS = 200  # a longer table, as of an image's pixels, shows only its head
HEAD_ROWS = 20
_HALF_WIDTH = NormalDist().inv_cdf(0.975)  # of a 95 % interval, in standard errors

Grid = list[list[str]]  # the titles, then a row for each term


class Summary:
    """One entry per term in each array, with NaN where a figure would not be valid; `notes` says why.

    The arrays are `estimates`, `std_errors`, `z_values`, `p_values` (two-sided), `intervals` (95 %, with a
    last axis of 2) and `odds_ratios`. With three or more classes, each array has a column for each of
    `classes[1:]`, which compares it with `classes[0]`.
    """

    def __init__(self, fitted: Fitted) -> None:
        solution = fitted.solution
        shown = slice(0 if fitted.has_intercept else 1, None)
        compared = 0 if len(fitted.classes) == 2 else slice(None)
        self.classes = fitted.classes
        self.terms = name_terms(fitted.names, fitted.n)[shown]
        self.estimates = solution.estimates.T[shown, compared].copy()
        self.std_errors = solution.std_errors.T[shown, compared].copy()
        with np.errstate(all="ignore"):
            self.z_values = self.estimates / self.std_errors
            self.odds_ratios = np.exp(self.estimates)
            reach = _HALF_WIDTH * self.std_errors
            self.intervals = np.stack([self.estimates - reach, self.estimates + reach], axis=-1)
            self.p_values = np.vectorize(math.erfc, [float])(abs(self.z_values) / math.sqrt(2))
        self.deviance = fitted.deviance
        self.rows = fitted.rows
        self.notes = [*solution.warnings, *solution.notes]

    def __repr__(self) -> str:
        grids = self._grids()
        # The tables are lined up as one, and then parted by a blank line.
        rows = [[printable(name), *cells] for grid in grids for name, *cells in grid]
        lines, height = aligned(rows, gap=2).split("\n"), len(grids[0])
        tables = ("\n".join(lines[start : start + height]) for start in range(0, len(lines), height))
        return "\n\n".join(tables) + "\n" + wrapped(map(printable, self._remarks()))

    def _repr_html_(self) -> str:
        tables = "".join(table(titles, rows) for titles, *rows in self._grids())
        remarks = "".join(f'<p style="margin:0.5em 0">{escape(remark)}</p>' for remark in self._remarks())
        # The two classes keep notebooks from reading "$" in a name as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{tables}{remarks}</div>'

    @property
    def _shown_terms(self) -> int:
        compared = len(self.classes) - 1
        if len(self.terms) * compared <= MOST_ROWS:
            return len(self.terms)
        return min(len(self.terms), HEAD_ROWS, max(MOST_ROWS // 2 // compared, 2))

    def _grids(self) -> list[Grid]:
        """A table for each class but the first. A column with no valid figure is left out."""
        columns: list[tuple[str, np.ndarray, Callable[[float], str]]] = [
            ("estimate", self.estimates, _digits(6)),
            ("std. error", self.std_errors, _digits(6)),
            ("z", self.z_values, "{:.2f}".format),
            ("p", self.p_values, lambda p: "<0.0001" if p < 1e-4 else f"{p:.4f}"),
            ("95 % from", self.intervals[..., 0], _digits(4)),
            ("to", self.intervals[..., 1], _digits(4)),
            ("odds ratio", self.odds_ratios, _digits(5)),
        ]
        columns = [column for column in columns if not np.isnan(column[1]).all()]
        first, *others = map(str, self.classes)
        grids = []
        for position, label in enumerate(others):
            corner = "Term" if len(others) == 1 else f"{label} against {first}"
            grid = [[corner], *([term] for term in self.terms[: self._shown_terms])]
            for title, values, spell in columns:
                grid[0].append(title)
                for row, value in zip(grid[1:], values.reshape(len(values), -1)[:, position], strict=False):
                    row.append("-" if np.isnan(value) else spell(value))
            grids.append(grid)
        return grids

    def _remarks(self) -> list[str]:
        hidden = len(self.terms) - self._shown_terms
        if len(self.classes) == 2:
            remarks = [f"... and {hidden:,} more terms."] if hidden else []
            remarks.append(f"The estimates are log-odds of the class {quoted(str(self.classes[1]))}.")
        else:
            remarks = [f"... and {hidden:,} more terms for each class."] if hidden else []
            remarks.append(
                f"The estimates are log-odds of each class against {quoted(str(self.classes[0]))}."
            )
        if not math.isnan(self.deviance):
            deviance = f"{self.deviance:.4f}" if self.deviance >= 0.1 else f"{self.deviance:.4g}"
            remarks[-1] += f" The deviance is {deviance} on {self.rows:,} rows."
        return [*remarks, *self.notes]


def _digits(count: int) -> Callable[[float], str]:
    return lambda number: f"{number + 0.0:#.{count}g}".rstrip(".") if number else "0"
