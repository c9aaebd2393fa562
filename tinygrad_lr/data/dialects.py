"""How a text is cut into cells: its separator and its quotation mark."""

import csv
import io
import re
import statistics
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tinygrad_lr.data.cells import is_number

SEPARATORS = "\t;|,"  # a tie goes to the earlier one, since commas also occur in numbers
SPACES = " "  # any run of spaces and tabs

_SAMPLE_LINES = 100
_OPENING_QUOTE = re.compile(rb"""(?m)(?:^|(?<=[\t;|, ]))['"]""")
_SINGLE_QUOTED = re.compile(rb"(?m)(?:^|(?<=[\t;|, ]))'(?:[^'\n]|'')*+'(?=[\t;|, ]|$)")

Row = list[str]


class Dialect(NamedTuple):
    separator: str
    quote: str = '"'


def records(content: bytes, dialect: Dialect, offset: int = 0) -> Iterator[tuple[Row, int]]:
    """The rows of UTF-8 text, one at a time, each with the offset of its end."""
    stream = io.BytesIO(content)
    stream.seek(offset)
    lines = (b" ".join(line.split()) + b"\n" for line in stream) if dialect.separator == SPACES else stream
    for row in csv.reader(
        map(bytes.decode, lines), delimiter=dialect.separator, quotechar=dialect.quote, skipinitialspace=True
    ):
        yield row, stream.tell()


def find_dialect(content: bytes) -> Dialect:
    """Of the separators that cut most rows into as many cells each, the one that yields the most numbers."""
    head = b"".join(islice((line for line in io.BytesIO(content) if line.strip()), _SAMPLE_LINES))
    quote = "'" if _has_single_quotes(head) else '"'
    if _is_parted_by_spaces(head, quote):
        return Dialect(SPACES, quote)
    cuts = {separator: _even_rows(content, Dialect(separator, quote)) for separator in SEPARATORS}
    most = max(map(len, cuts.values()))
    numbers = {
        separator: sum(is_number(cell.strip()) for row in rows for cell in row[:50])
        for separator, rows in cuts.items()
        if len(rows) > 0.6 * most
    }
    best = max(numbers, key=lambda separator: (numbers[separator], len(cuts[separator])), default=",")
    return Dialect(best, quote)


def _has_single_quotes(head: bytes) -> bool:
    """Whether some cells are in single quotation marks, and no other starts with either kind."""
    rest, count = _SINGLE_QUOTED.subn(b"x", head)
    return count > 0 and not _OPENING_QUOTE.search(rest)


def _is_parted_by_spaces(head: bytes, quote: str) -> bool:
    """Cells often hold spaces, so spaces must do clearly better than every other separator."""
    head = re.sub(f"{quote}[^{quote}]*{quote}".encode(), b"x", head)
    rows = _even_rows(head, Dialect(SPACES))
    if len(rows) <= 0.6 * len(head.splitlines()):
        return False
    if statistics.mean(any(map(_holds_separator, row[:50])) for row in rows) > 0.5:
        return False
    numbers = _numbers_per_row(rows)
    for separator in SEPARATORS:
        rival = _even_rows(head, Dialect(separator))
        if not rival or len(rival) < len(rows) - 3:  # a title or a footnote can make up a few rows
            continue
        # A comma that is left is inside a number. A tab parts cells for sure, if it parts any number off.
        has_to_beat = _numbers_per_row(rival)
        if numbers <= max(has_to_beat, 1) or (separator == "\t" and has_to_beat):
            return False
    return True


def _holds_separator(word: str) -> bool:
    return word.endswith(",") or (not set(word).isdisjoint(SEPARATORS) and not is_number(word))


def _numbers_per_row(rows: list[Row]) -> int:
    return statistics.median_low(sum(is_number(cell.strip()) for cell in row[:50]) for row in rows)


def _even_rows(content: bytes, dialect: Dialect) -> list[Row]:
    """Of the first rows, those with the commonest number of cells, if that is more than one."""
    try:
        rows = [row for row, _ in islice(records(content, dialect), _SAMPLE_LINES) if len(row) > 1]
    except csv.Error:  # with the wrong separator, a quote can seem never to close
        return []
    width = statistics.mode(map(len, rows)) if rows else 0
    return [row for row in rows if len(row) == width]
