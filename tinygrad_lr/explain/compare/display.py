"""A report as text for a terminal, and as HTML for a notebook."""

from __future__ import annotations

import textwrap
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from ... import _html
from ..._text import printable
from ..view.numbers import number
from .backward.point import RIGHT, WRONG
from .differences import Entry

if TYPE_CHECKING:
    from .report import Row

_WIDTH = 79
_MOST_ENTRIES = 5


class Table(NamedTuple):
    caption: str
    headings: list[str]
    lines: list[tuple[str, list[str]]]  # each with the status that colours it


def as_text(rows: list[Row], paragraphs: list[str]) -> str:
    prose = [textwrap.fill(printable(paragraph), _WIDTH, break_long_words=False) for paragraph in paragraphs]
    return "\n\n".join([_lined_up(_verdicts(rows)), "\n".join(prose), _lined_up(_side_by_side(rows))])


def as_html(rows: list[Row], paragraphs: list[str]) -> str:
    style = files(__package__).joinpath("report.css").read_text("utf-8")
    prose = "".join(f"<p>{escape(printable(paragraph))}</p>" for paragraph in paragraphs)
    body = _html_table(_verdicts(rows)) + prose + _html_table(_side_by_side(rows))
    return f'<div class="tl-report"><style>{style}</style>{body}</div>'


def _verdicts(rows: list[Row]) -> Table:
    lines = []
    for row in rows:
        shape = str(row.shape) + " per example" * row.per_example
        error = number(row.max_error, 2) if _fits(row) else "wrong shape"
        lines.append((row.status, [f"d{row.name}", row.status, shape, error]))
    return Table("", ["gradient", "status", "shape", "largest error"], lines)


def _side_by_side(rows: list[Row]) -> Table:
    """One entry of each gradient. Without a cause to name, more numbers are the best clue."""
    lines = []
    for row in rows:
        puzzling = row.status == WRONG and not row.causes and _fits(row)
        lines += [("", _cells(row.name, entry)) for entry in row.entries[: _MOST_ENTRIES if puzzling else 1]]
    caption = "The largest entries:" if all(row.status == RIGHT for row in rows) else "The worst entries:"
    return Table(caption, ["entry", "yours", "autodiff", "finite differences"], lines)


def _fits(row: Row) -> bool:
    """Whether the learner's array has the right shape."""
    return all(entry.yours is not None for entry in row.entries)


def _cells(name: str, entry: Entry) -> list[str]:
    return [
        f"d{name}{list(entry.index) or ''}",
        "" if entry.yours is None else number(entry.yours, 6),
        number(entry.autodiff, 6),
        number(entry.finite_difference, 6) if entry.reliable else "unreliable",
    ]


def _lined_up(table: Table) -> str:
    lines = [table.headings, *(list(map(printable, cells)) for _, cells in table.lines)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    body = "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return f"{table.caption}\n{body}".lstrip()


def _html_table(table: Table) -> str:
    statuses, rows = [status for status, _ in table.lines], [cells for _, cells in table.lines]
    return _html.table(table.headings, rows, caption=table.caption, kinds=statuses, numeric=False)
