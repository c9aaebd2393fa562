"""Reading a table, as people really save them, into named columns."""

import csv
import difflib
import re
import statistics
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from tinygrad_lr._extras import needs_extra
from tinygrad_lr.data import cells
from tinygrad_lr.data.columns import Column
from tinygrad_lr.data.dialects import records
from tinygrad_lr.data.layout import Expected, Layout, find_layout
from tinygrad_lr.data.parsing import parse_rows, refuse_short_rows, refuse_swallowed_rows, too_many_cells
from tinygrad_lr.data.sources import read_source
from tinygrad_lr.data.wording import counted, listed, quoted

with needs_extra("data"):
    import pandas as pd

DECIMAL_MARKS = {"point": ".", "comma": ","}

_MOST_FOOTER_ROWS = 10
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)


@dataclass
class Table:
    name: str
    columns: list[Column]
    has_header: bool
    notes: list[str]  # what was passed over, in sentences

    @property
    def rows(self) -> int:
        return len(self.columns[0].raw)

    @cached_property
    def real_columns(self) -> list[Column]:
        """All but those with neither a name nor a value, as a separator at the end of each row leaves."""
        return [column for column in self.columns if column.has_name or not column.missing.all()]

    @property
    def width(self) -> int:
        """How many columns there are, up to the last real one."""
        real = self.real_columns
        return self.columns.index(real[-1]) + 1 if real else 0

    def __post_init__(self) -> None:
        self._by_name: dict[str, list[Column]] = {}
        for column in self.columns:
            self._by_name.setdefault(cells.level_key(column.name), []).append(column)

    def column(self, name: str) -> Column:
        """Find a column by name. Case matters only between two columns that differ in nothing else."""
        name = cells.tidy(name)
        alike = self._by_name.get(cells.level_key(name), [])
        found = [column for column in alike if column.name == name] or alike
        if len(found) > 1:
            raise ValueError(f"{self.name} has {len(found)} columns named {quoted(name)}; rename all but one")
        if found:
            return found[0]
        nearest = difflib.get_close_matches(name.casefold(), self._by_name, n=1)
        hint = (
            f"did you mean {quoted(self._by_name[nearest[0]][0].name)}?"
            if nearest
            else f"its columns are {listed([column.name for column in self.columns], 12)}"
        )
        raise ValueError(f"{self.name} has no column {quoted(name)}; {hint}")


def read_table(
    path: Path,
    expected: Expected | None = None,
    *,
    decimal: str | None = None,
    sheet: str | None = None,
    every_row: bool = False,
) -> Table:
    """Read a table, working out its decimal mark unless `decimal` is "point" or "comma".

    `every_row` keeps rows of missing cells, totals and footnotes, so that results line up with the file.
    A blank line is never a row.
    """
    content, mark, notes = read_source(path, DECIMAL_MARKS[decimal] if decimal else None, sheet)
    try:
        layout = find_layout(content, expected or Expected())
        if layout is None:
            raise ValueError(f"{path.name} is empty; save the table again")
        if not layout.sample:
            raise ValueError(f"{path.name} has a header but no rows of data under it; save the table again")
        mark = mark or cells.decimal_mark(chain.from_iterable(layout.sample))
        if mark is None and layout.dialect.separator == "," and layout.dialect.quote.encode() not in content:
            mark = "."  # no cell can hold a comma
        frame = parse_rows(content, layout, mark)
        refuse_swallowed_rows(frame, content, layout)
        refuse_short_rows(frame, content, layout)
        frame = frame.loc[_rows_to_keep(frame, content, layout, every_row)]
    except (csv.Error, pd.errors.ParserError):
        raise ValueError(
            f"{path.name} has a quotation mark that never closes, or a cell of over 131,072 characters; "
            "correct that cell"
        ) from None
    if frame.empty:
        raise ValueError(f"{path.name} has no values: every cell of data is missing")
    if layout.titles:
        notes.append(f"Skipped {counted(layout.titles, 'row')} of text above the table.")
    if layout.header is None:
        notes.append("The file has no header, so its columns are column1, column2 and so on.")
    if layout.has_row_names:
        notes.append("The header is one cell short, so the first column is taken for the rows' names.")
    if not every_row:
        frame = _without_footer(_without_repeated_header(frame, layout, notes), notes)
    return Table(path.name, _columns(frame, layout, mark, notes), layout.header is not None, notes)


def _rows_to_keep(frame: pd.DataFrame, content: bytes, layout: Layout, every_row: bool) -> np.ndarray | slice:
    keep = frame.notna().any(axis=1).to_numpy() if frame[0].hasnans else np.ones(1, bool)
    if keep.all():
        return slice(None)
    if not every_row:
        return keep
    # pandas gives the same for a blank line, for bare separators, and for a row of NAs.
    rows = records(content, layout.dialect, layout.offset)
    has_text, has_cells = np.array([(any(map(str.strip, row)), len(row) > 1) for row, _ in rows]).T
    above_last = np.logical_or.accumulate(has_text[::-1])[::-1]
    return has_text | (above_last & (has_cells | (frame.shape[1] == 2)))  # one column has no separators


def _without_repeated_header(frame: pd.DataFrame, layout: Layout, notes: list[str]) -> pd.DataFrame:
    """Files that were joined end to end have their header in the middle too."""
    names = {index: name for index, name in enumerate(layout.header or []) if name}
    if len(names) < 2 or any(frame[index].dtype.kind != "O" for index in names):
        return frame
    repeats = frame
    for index, name in names.items():
        spellings = [cell for cell in repeats[index].unique() if cells.tidy(str(cell)) == name]
        repeats = repeats[repeats[index].isin(spellings)]
    if 0 < len(repeats) < len(frame):
        notes.append(f"Skipped {counted(len(repeats), 'repeat')} of the header.")
        return frame.drop(repeats.index)
    return frame


def _without_footer(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop a table's total and footnotes: each starts with text that its column has nowhere else."""
    for _ in range(min(_MOST_FOOTER_ROWS, len(frame) - 3)):
        filled = frame.iloc[-1].dropna()
        text = cells.tidy(str(filled.iloc[0]))
        is_footer = _TOTAL.fullmatch(text) or (len(filled) == 1 and not cells.is_number(text))
        if not is_footer or (frame[filled.index[0]] == filled.iloc[0]).sum() > 1:
            break
        notes.append(f"Skipped row {frame.index[-1]}, {quoted(text)}, as a total or a note under the table.")
        frame = frame.iloc[:-1]
    return frame


def _columns(frame: pd.DataFrame, layout: Layout, decimal: str | None, notes: list[str]) -> list[Column]:
    arrays = [values.to_numpy() for _, values in frame.items()]
    if decimal is None:  # the first rows did not settle it, so ask them all
        distinct = (cell for raw in arrays if raw.dtype == object for cell in pd.unique(raw))
        texts = [cell for cell in distinct if isinstance(cell, str) and ("." in cell or "," in cell)]
        decimal = cells.decimal_mark(texts)
        if decimal is None and layout.dialect.separator != ";":
            mark = "," if layout.dialect.separator == "," else "."
            marked = (cells.tidy(text) for text in texts if mark in text)
            if example := next(filter(cells.is_number, marked), None):
                notes.append(
                    f"Read {quoted(example)} as {cells.spell(cells.to_number(example))}; "
                    "add --decimal comma if commas mark decimals in this file, and points thousands."
                )
    # Failing that, go by habit: commas part cells where points mark decimals, and semicolons go with either.
    doubtful_marks = "" if decimal else {",": "", ";": ".,"}.get(layout.dialect.separator, ",")
    names = layout.header or [""] * statistics.mode(map(len, layout.sample))
    row_numbers = frame.index.to_numpy()
    columns = [
        Column(name or f"column{index + 1}", bool(name), raw, row_numbers, decimal or ".", doubtful_marks)
        for index, (name, raw) in enumerate(zip_longest(names, arrays))
    ]
    for extra in columns[len(names) :]:
        if not extra.missing.all():
            raise ValueError(too_many_cells(row_numbers[extra.missing.argmin()]))
    return columns[: len(names)]
