"""Having pandas parse the rows under a table's header, on all cores."""

import io
import os
import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise, zip_longest

from tinygrad_lr._extras import needs_extra
from tinygrad_lr.data import cells
from tinygrad_lr.data.layout import Layout

with needs_extra("data"):
    import pandas as pd

PIECE_BYTES = 8_000_000

_NO_MARK = "\x01"  # as pandas's decimal mark, it leaves all but whole numbers as text


def parse_rows(content: bytes, layout: Layout, decimal: str | None) -> pd.DataFrame:
    """One frame row per row of the file, blank ones too, indexed by its row number in a spreadsheet.

    A column of plain numbers comes back as numbers. Anything else stays text, for `Column` to interpret.
    """
    width = max(map(len, [layout.header or [], *layout.sample]))
    text_columns = [
        index
        for index, column in enumerate(zip_longest(*layout.sample[:50], fillvalue=""))
        if {cells.is_number(cell) for cell in column if not cells.is_missing(cell)} != {True}
    ]
    parse = partial(
        pd.read_csv,
        sep=layout.separator,
        decimal=decimal or _NO_MARK,
        header=None,
        names=range(width + 1),  # one to spare, for a separator at the end of a later row
        dtype=dict.fromkeys(text_columns, object),  # left to itself, pandas would respell TRUE as True
        na_values=[*cells.MISSING, *map(str.upper, cells.MISSING), "NaN"],
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )

    def parse_piece(start: int, end: int) -> pd.DataFrame:
        # pandas would take the extra cells of an overlong first row for an index, so lead with a blank one.
        return parse(io.BytesIO(b"\n" + memoryview(content)[start:end])).iloc[1:]

    cuts = [content.find(b"\n", at) + 1 for at in range(layout.offset, len(content), PIECE_BYTES)[1:]]
    starts, ends = zip(*pairwise(sorted({layout.offset, *filter(None, cuts), len(content)})), strict=True)
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(os.cpu_count()) as threads:
        try:
            frame = pd.concat(threads.map(parse_piece, starts, ends))
        except pd.errors.ParserError:  # a cut fell inside a quoted cell, or there is a bad row to locate
            try:
                frame = parse_piece(layout.offset, len(content))
            except pd.errors.ParserError as error:
                if overlong := re.search(r"fields in line (\d+)", str(error)):
                    raise ValueError(too_many_cells(int(overlong[1]) - 1 + layout.start)) from None
                raise
    return frame.set_axis(pd.RangeIndex(len(frame)) + layout.start + 1)


def too_many_cells(row: int) -> str:
    return (
        f"row {row} has more cells than the table has columns; "
        "put quotation marks around any cell that holds the separator, and give every column a name"
    )
