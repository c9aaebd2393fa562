"""Writing one sheet of an xlsx workbook out as TSV, so that it meets the same rules as any other file."""

import csv
import io
import warnings

from tinygrad_lr._extras import needs_extra
from tinygrad_lr.data import cells
from tinygrad_lr.data.wording import listed, quoted

with needs_extra("data"):
    import pandas as pd


def sheet_as_text(
    content: bytes, name: str, decimal: str | None, sheet: str | None
) -> tuple[bytes, str | None, list[str]]:
    """Return the text in UTF-8, its decimal mark, and a sentence on the sheet if there was a choice."""
    sheets, visible = _read_sheets(content, name)
    if sheet is None:  # the first that is neither hidden nor a cover note
        largest = max(sheets[title].size for title in visible)
        title = max(
            visible, key=lambda title: (min(*sheets[title].shape, 2), sheets[title].size > largest / 10)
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
    notes = []
    if sheet is None and len(sheets) > 1:
        notes.append(f"Read the sheet {quoted(title)}, one of {len(sheets)}; --sheet names another.")
    return text.getvalue().replace("\r", " ").encode(), decimal, notes


def _read_sheets(content: bytes, name: str) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Every sheet by its title, and the titles of those that Excel shows."""
    with needs_extra("data"):
        import openpyxl  # noqa: F401
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and macros, which do not matter here
            pd.ExcelFile(io.BytesIO(content), engine="openpyxl") as workbook,
        ):
            sheets = pd.read_excel(workbook, None, header=None, dtype=object, na_filter=False)
            visible = [title for title in sheets if workbook.book[title].sheet_state == "visible"]
    except Exception as error:  # a workbook can fail in its zip, XML or spreadsheet layer
        raise ValueError(
            f"{name} is damaged or is not an xlsx workbook; save it again as xlsx or CSV"
        ) from error
    return sheets, visible or list(sheets)
