"""A report as text for a terminal, and as HTML for a notebook."""

from __future__ import annotations

import textwrap
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from ..view.items import printable
from ..view.numbers import number
from .differences import Entry
from .point import WRONG

if TYPE_CHECKING:
    from .report import Row

_COLUMNS = ["yours", "autodiff", "finite differences"]


class Table(NamedTuple):
    caption: str
    lines: list[list[str]]  # the headings, and then the cells


def as_text(rows: list[Row], paragraphs: list[str]) -> str:
    prose = [textwrap.fill(printable(paragraph), 100, break_long_words=False) for paragraph in paragraphs]
    details = [f"{printable(table.caption)}\n{_lined_up(table)}" for table in _worst_entries(rows)]
    return "\n\n".join([_lined_up(_overview(rows)), "\n".join(prose), *details])


def as_html(rows: list[Row], paragraphs: list[str]) -> str:
    style = files(__package__).joinpath("report.css").read_text("utf-8")
    prose = "".join(f"<p>{escape(printable(paragraph))}</p>" for paragraph in paragraphs)
    overview = _html_table(_overview(rows), [row.status for row in rows])
    details = "".join(_html_table(table, [""] * len(table.lines)) for table in _worst_entries(rows))
    return f'<div class="tl-report"><style>{style}</style>{overview}{prose}{details}</div>'


def _overview(rows: list[Row]) -> Table:
    lines = [["gradient", "status", "shape", "largest error", "at", *_COLUMNS]]
    for row in rows:
        shape = str(row.shape) + " per example" * row.per_example
        fits = all(entry.yours is not None for entry in row.entries)
        worst = _cells(row.entries[0]) if row.entries else [""] * 4
        error = number(row.max_error, 2) if fits else "wrong shape"
        lines.append([f"d{row.name}", row.status, shape, error, *worst])
    return Table("", lines)


def _worst_entries(rows: list[Row]) -> list[Table]:
    """Without a cause to name, the numbers are the best clue."""
    return [
        Table(f"The worst entries of d{row.name}:", [["at", *_COLUMNS], *map(_cells, row.entries[:5])])
        for row in rows
        if row.status == WRONG
        and not row.causes
        and len(row.entries) > 1
        and row.entries[0].yours is not None
    ]


def _cells(entry: Entry) -> list[str]:
    return [
        str(list(entry.index)) if entry.index else "",
        "" if entry.yours is None else number(entry.yours, 6),
        number(entry.autodiff, 6),
        number(entry.finite_difference, 6) if entry.reliable else "unreliable",
    ]


def _lined_up(table: Table) -> str:
    lines = [list(map(printable, line)) for line in table.lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _html_table(table: Table, classes: list[str]) -> str:
    head, *body = ([escape(printable(cell)) for cell in line] for line in table.lines)
    caption = f"<caption>{escape(printable(table.caption))}</caption>" if table.caption else ""
    headings = "".join(f'<th scope="col">{cell}</th>' for cell in head)
    rows = "".join(
        f'<tr class="tl-{kind}">{"".join(f"<td>{cell}</td>" for cell in line)}</tr>'
        for line, kind in zip(body, classes, strict=False)
    )
    return (
        f'<div class="tl-scroll" tabindex="0"><table>{caption}'
        f"<thead><tr>{headings}</tr></thead><tbody>{rows}</tbody></table></div>"
    )
