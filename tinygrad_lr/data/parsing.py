"""Having pandas parse the rows under a table's header, on all cores."""

import io
import os
import re
import statistics
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise, zip_longest

from tinygrad_lr._extras import needs_extra
from tinygrad_lr.data import cells
from tinygrad_lr.data.dialects import SPACES, records
from tinygrad_lr.data.layout import Layout

with needs_extra("data"):
    import pandas as pd

PIECE_BYTES = 4_000_000

_NO_MARK = "\x01"  # as pandas's decimal mark, it leaves all but whole numbers as text


def parse_rows(content: bytes, layout: Layout, decimal: str | None) -> pd.DataFrame:
    """One frame row per row of the file, blank ones too, indexed by its row number in a spreadsheet.

    A column of plain numbers comes back as numbers. Anything else stays text, for `Column` to interpret.
    """
    separator, quote = layout.dialect
    width = max(map(len, [layout.header or [], *layout.sample]))
    text_columns = set(range(width)).difference(_number_columns(layout))
    parse = partial(
        pd.read_csv,
        sep=r"\s+" if separator == SPACES else separator,
        quotechar=quote,
        decimal=decimal or _NO_MARK,
        header=None,
        names=range(width + 1),  # one to spare, for a separator at the end of a later row
        dtype=dict.fromkeys(text_columns, object),  # left to itself, pandas would respell TRUE as True
        na_values=[*cells.MISSING, *map(str.upper, cells.MISSING), "NaN"],
        keep_default_na=False,
        skip_blank_lines=False,
    )

    def parse_piece(start: int, end: int, is_whole: bool = False) -> pd.DataFrame:
        # pandas would take the extra cells of an overlong first row for an index, so lead with a blank one.
        piece = b"\n" + memoryview(content)[start:end]
        # Both settings slow pandas down, so each is on only where it is needed.
        return parse(io.BytesIO(piece), skipinitialspace=b" " in piece, low_memory=is_whole).iloc[1:]

    cuts = [content.find(b"\n", at) + 1 for at in range(layout.offset, len(content), PIECE_BYTES)[1:]]
    starts, ends = zip(*pairwise(sorted({layout.offset, *filter(None, cuts), len(content)})), strict=True)
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(os.cpu_count()) as threads:
        try:
            frame = pd.concat(threads.map(parse_piece, starts, ends))
        except pd.errors.ParserError:  # a cut fell inside a quoted cell, or there is a bad row to locate
            try:
                frame = parse_piece(layout.offset, len(content), is_whole=True)
            except pd.errors.ParserError as error:
                if overlong := re.search(r"fields in line (\d+)", str(error)):
                    raise ValueError(too_many_cells(int(overlong[1]) - 1 + layout.start)) from None
                raise
    return frame.set_axis(pd.RangeIndex(len(frame)) + layout.start + 1)


def refuse_swallowed_rows(frame: pd.DataFrame, content: bytes, layout: Layout) -> None:
    """Two stray quotation marks, such as ditto marks, make one cell of all the rows between them."""
    separator, quote = layout.dialect
    if quote.encode() not in content or content.count(b"\n", layout.offset, -1) < len(frame):
        return  # every row is one line
    width = statistics.mode(map(len, layout.sample))
    texts = (cell for _, column in frame.items() if column.dtype.kind == "O" for cell in column.unique())
    if not any("\n" in text and text.count(separator) >= width - 1 for text in map(str, texts)):
        return  # no cell is large enough
    number_columns = _number_columns(layout)

    def is_row(line: str) -> bool:
        row = [cells.tidy(cell.strip(quote)) for cell in line.split(separator.strip(SPACES) or None)]
        numbers = [row[index] for index in number_columns if index < len(row)]
        return len(row) == width and all(cells.is_number(cell) or cells.is_missing(cell) for cell in numbers)

    start = layout.offset
    for row, (_, end) in enumerate(records(content, layout.dialect, start), layout.start + 1):
        lines = list(filter(None, content[start:end].decode().split("\n")))
        # Without a column of numbers, two lines of an address could pass for rows.
        if len(lines) > (1 if number_columns else 2) and width > 1 and all(map(is_row, lines)):
            raise ValueError(
                f"row {row} has a quotation mark ({quote}) that joins {len(lines):,} rows into one; "
                "take it out, and the next one too"
            )
        start = end


def refuse_short_rows(frame: pd.DataFrame, content: bytes, layout: Layout) -> None:
    """Spaces cannot show an empty cell, so the cells after one would slip into the wrong columns."""
    width = statistics.mode(map(len, layout.sample))
    if layout.dialect.separator != SPACES or not frame[width - 1].hasnans:
        return
    for number, (row, _) in enumerate(records(content, layout.dialect, layout.offset), layout.start + 1):
        if 0 < len(row) < width:
            raise ValueError(
                f"row {number} has {len(row)} of the table's {width} cells, and spaces do not show which are "
                "missing; write NA in each gap, or delete the row"
            )


def _number_columns(layout: Layout) -> list[int]:
    """Those that have only numbers in the first rows."""
    return [
        index
        for index, column in enumerate(zip_longest(*layout.sample[:50], fillvalue=""))
        if {cells.is_number(cell) for cell in column if not cells.is_missing(cell)} == {True}
    ]


def too_many_cells(row: int) -> str:
    return (
        f"row {row} has more cells than the table has columns; "
        "put quotation marks around any cell that holds the separator, and give every column a name"
    )
