"""The table of a fit's estimates, as arrays, as text and as HTML."""

import math
from html import escape
from statistics import NormalDist
from typing import Any

import numpy as np

from .._html import table
from .._text import aligned, printable, wrapped
from .fitted import Fitted, name_terms

MOST_ROWS = 200  # a longer table, as of an image's pixels, shows only its head
HEAD_ROWS = 20
_HALF_WIDTH = NormalDist().inv_cdf(0.975)  # of a 95 % interval, in standard errors


class Summary:
    """One entry per term in each array, with NaN where a figure would not be valid; `notes` says why.

    The arrays are `estimates`, `std_errors`, `z_values`, `p_values` (two-sided), `intervals` (95 %, of
    shape (terms, 2)) and `odds_ratios`.
    """

    def __init__(self, fitted: Fitted) -> None:
        solution, shown = fitted.solution, slice(0 if fitted.has_intercept else 1, None)
        self.terms = name_terms(fitted.names, fitted.n)[shown]
        self.estimates = solution.theta[shown].copy()
        self.std_errors = solution.std_errors[shown].copy()
        with np.errstate(all="ignore"):
            self.z_values = self.estimates / self.std_errors
            self.odds_ratios = np.exp(self.estimates)
            self.intervals = self.estimates[:, None] + np.outer(self.std_errors, [-_HALF_WIDTH, _HALF_WIDTH])
        self.p_values = np.array([math.erfc(abs(z) / math.sqrt(2)) for z in self.z_values.tolist()])
        self.deviance = fitted.deviance
        self.rows = fitted.rows
        self.notes = [*solution.warnings, *solution.notes]
        self._positive = str(fitted.classes[1])

    def __repr__(self) -> str:
        grid = [[printable(name), *cells] for name, *cells in self._grid()]
        return f"{aligned(grid, gap=2)}\n{wrapped(map(printable, self._remarks()))}"

    def _repr_html_(self) -> str:
        titles, *rows = self._grid()
        remarks = "".join(f'<p style="margin:0.5em 0">{escape(remark)}</p>' for remark in self._remarks())
        # The two classes keep notebooks from reading "$" in a name as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table(titles, rows)}{remarks}</div>'

    def _grid(self) -> list[list[str]]:
        """The titles, then a row for each term. A column with no valid figure is left out."""
        columns: list[tuple[str, np.ndarray, Any]] = [
            ("estimate", self.estimates, _digits(6)),
            ("std. error", self.std_errors, _digits(6)),
            ("z", self.z_values, "{:.2f}".format),
            ("p", self.p_values, lambda p: "<0.0001" if p < 1e-4 else f"{p:.4f}"),
            ("95 % from", self.intervals[:, 0], _digits(4)),
            ("to", self.intervals[:, 1], _digits(4)),
            ("odds ratio", self.odds_ratios, _digits(5)),
        ]
        columns = [column for column in columns if not np.isnan(column[1]).all()]
        terms = self.terms if len(self.terms) <= MOST_ROWS else self.terms[:HEAD_ROWS]
        rows = [
            [term, *("-" if np.isnan(values[row]) else spell(values[row]) for _, values, spell in columns)]
            for row, term in enumerate(terms)
        ]
        return [["Term", *(title for title, _, _ in columns)], *rows]

    def _remarks(self) -> list[str]:
        remarks = [f"... and {len(self.terms) - HEAD_ROWS:,} more terms."] * (len(self.terms) > MOST_ROWS)
        remarks.append(f"The estimates are log-odds of the class {self._positive!r}.")
        if not math.isnan(self.deviance):
            deviance = f"{self.deviance:.4f}" if self.deviance >= 0.1 else f"{self.deviance:.4g}"
            remarks[-1] += f" The deviance is {deviance} on {self.rows:,} rows."
        return [*remarks, *self.notes]


def _digits(count: int) -> Any:
    return lambda number: f"{number + 0.0:#.{count}g}".rstrip(".") if number else "0"
