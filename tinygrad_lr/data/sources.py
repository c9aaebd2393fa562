"""From a file of any supported kind to one form: UTF-8 text whose lines end in a newline."""

import csv
import io
import warnings
import zipfile
from pathlib import Path
from typing import NamedTuple

from tinygrad_lr._extras import needs_extra
from tinygrad_lr.data import cells
from tinygrad_lr.data.limits import refuse_large_file
from tinygrad_lr.data.wording import listed, quoted

with needs_extra("data"):
    import charset_normalizer
    import pandas as pd


class Source(NamedTuple):
    content: bytes
    decimal: str | None  # the decimal mark, where it is known already
    notes: list[str]


def read_source(path: Path, decimal: str | None = None, sheet: str | None = None) -> Source:
    """Go by the content and not by the name, since people rename files."""
    refuse_large_file(path.name, path.stat().st_size)
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        return _read_workbook(content, path.name, decimal, sheet)
    if sheet is not None:
        raise ValueError(f"{path.name} is not an xlsx workbook, so it has no sheets; leave out --sheet")
    # With no sample to judge, it goes by what decodes. Judging would garble "€3" in a small table.
    match = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise ValueError(f"{path.name} is not a table that can be read; save it as CSV in UTF-8, or as xlsx")
    del content, match  # a large file need not be in memory three times
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return Source(text.encode(), decimal, [])


def _read_workbook(content: bytes, name: str, decimal: str | None, sheet: str | None) -> Source:
    """Write a sheet out as TSV, so that it meets the same rules as any other file."""
    sheets = _sheets(content, name)
    if sheet is None:  # the first that is not a cover note
        largest = max(frame.size for frame in sheets.values())
        title = max(
            sheets, key=lambda title: (min(*sheets[title].shape, 2), sheets[title].size > largest / 10)
        )
    elif not (title := {title.casefold(): title for title in sheets}.get(sheet.casefold(), "")):
        raise ValueError(f"{name} has no sheet {quoted(sheet)}; its sheets are {listed(list(sheets))}")
    rows = sheets[title].to_numpy().tolist()
    texts = {cells.tidy(cell) for row in rows for cell in row if isinstance(cell, str)}
    spelled = [text for text in texts if ("." in text or "," in text) and cells.is_number(text)]
    decimal = decimal or (cells.decimal_mark(spelled) if spelled else ".")  # only text can be in doubt
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [repr(cell).replace(".", decimal or ".") if isinstance(cell, float) else cell for cell in row]
        for row in rows
    )
    has_choice = sheet is None and len(sheets) > 1
    notes = [f"Read the sheet {quoted(title)}, one of {len(sheets)}; --sheet names another."] * has_choice
    return Source(text.getvalue().replace("\r", " ").encode(), decimal, notes)


def _sheets(content: bytes, name: str) -> dict[str, pd.DataFrame]:
    with needs_extra("data"):
        import openpyxl  # noqa: F401
    damaged = ValueError(f"{name} is damaged or is not an xlsx workbook; save it again as xlsx or CSV")
    try:
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    except zipfile.BadZipFile:
        raise damaged from None
    refuse_large_file(f"{name}, once unpacked,", sum(part.file_size for part in parts))
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and macros, which do not matter here
            return pd.read_excel(
                io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
    except Exception as error:  # a workbook can fail in its zip, XML or spreadsheet layer
        raise damaged from error
