"""Finding the table in a file's first rows: its separator, its header, and any title above it."""

import csv
import io
import statistics
from collections.abc import Collection, Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from tinygrad_lr.data.cells import is_missing, is_number, tidy

SEPARATORS = "\t;|,"  # a tie goes to the earlier one, since commas also occur in numbers
SAMPLE_ROWS = 500
SAMPLE_CELLS = 50_000

Row = list[str]


class Expected(NamedTuple):
    """What is known of a table beforehand, which settles where its header is."""

    names: Collection[str] = ()
    values: Collection[str] = ()  # a first row that holds one of these is data


class Layout(NamedTuple):
    separator: str
    header: Row | None
    titles: int  # rows with text above the table
    start: int  # rows above the first row of data, blank ones included
    offset: int  # the bytes that those rows take
    sample: list[Row]  # the first rows of data


def records(content: bytes, separator: str, offset: int = 0) -> Iterator[tuple[Row, int]]:
    """The rows of UTF-8 text, one at a time, each with the offset of its end."""
    stream = io.BytesIO(content)
    stream.seek(offset)
    for row in csv.reader(map(bytes.decode, stream), delimiter=separator, skipinitialspace=True):
        yield row, stream.tell()


def find_layout(content: bytes, expected: Expected, separator: str | None = None) -> Layout | None:
    """Return None if there is no text."""
    separator = separator or _find_separator(content)
    head: dict[int, Row] = {}
    offsets = [0]
    for place, (record, end) in enumerate(records(content, separator)):
        offsets.append(end)
        if any(row := [tidy(cell) for cell in record]):
            head[place] = row
        if len(head) >= SAMPLE_ROWS or (len(head) > 20 and len(head) * len(row) > SAMPLE_CELLS):
            break
    if not head:
        return None
    places, rows = list(head), list(head.values())
    names, values = ({tidy(text).casefold() for text in texts} for texts in expected)
    if (first := _row_of_names(rows, names)) is not None:
        has_header = True
        if separator == "," and len(rows[first]) == 1 and _are_comma_numbers(rows[first + 1 :]):
            return find_layout(content, expected, ";")
    else:
        is_prose = [b", " in content[offsets[place] : offsets[place + 1]] for place in places]
        first, has_header = _top_of_table(rows, places, is_prose)
        has_header &= values.isdisjoint(map(str.casefold, rows[first]))
    start = places[first] + has_header
    header = rows[first] if has_header else None
    return Layout(separator, header, first, start, offsets[start], rows[first + has_header :])


def _find_separator(content: bytes) -> str:
    """Of those that cut most rows into as many cells each, the one that yields the most numbers."""
    cuts = {separator: _evenly_split_rows(content, separator) for separator in SEPARATORS}
    most = max(map(len, cuts.values()))
    numbers = {
        separator: sum(is_number(cell.strip()) for row in rows for cell in row[:50])
        for separator, rows in cuts.items()
        if len(rows) > 0.6 * most
    }
    return max(numbers, key=lambda separator: (numbers[separator], len(cuts[separator])), default=",")


def _evenly_split_rows(content: bytes, separator: str) -> list[Row]:
    try:
        rows = [row for row, _ in islice(records(content, separator), 100) if len(row) > 1]
    except csv.Error:  # with the wrong separator, a quote can seem never to close
        return []
    width = statistics.mode(map(len, rows)) if rows else 0
    return [row for row in rows if len(row) == width]


def _row_of_names(rows: list[Row], names: set[str]) -> int | None:
    """The first row that holds most of these names, if there is one."""
    matches = [len(names.intersection(map(str.casefold, row))) for row in rows]
    most = max(matches)
    if most <= len(names) / 2 or (most == 1 and matches.count(most) > 1):
        return None
    index = matches.index(most)
    # A single name may be a value that was given by mistake, so it must come before any number.
    above = (cell for row in rows[: index + 1] for cell in row if cell.casefold() not in names)
    return None if most == 1 and any(map(is_number, above)) else index


def _are_comma_numbers(rows: list[Row]) -> bool:
    """Whether these rows are one column of numbers, cut in two at their decimal commas."""
    split_cells = [",".join(row) for row in rows if len(row) > 1]
    return bool(split_cells) and all(map(is_number, split_cells))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _top_of_table(rows: list[Row], places: list[int], is_prose: list[bool]) -> tuple[int, bool]:
    """The index of the table's first row, and whether that is a header."""
    usual = sorted(map(_filled, rows))[len(rows) * 3 // 4]
    top = next(index for index, row in enumerate(rows) if _filled(row) >= usual)
    # A title ("Survey, March") can be as wide as a narrow table. What sets it apart is a blank row, more
    # cells than the table has, or the spaces after its commas.
    with_numbers = [index for index, row in enumerate(rows[:20]) if any(map(is_number, row))]
    for index in range(top + 1, with_numbers[1] if len(with_numbers) > 1 else 0):
        is_apart = (
            places[index] > places[index - 1] + 1
            or _filled(rows[index - 1]) > len(rows[index])
            or (is_prose[index - 1] and not is_prose[index])
        )
        if is_apart and _filled(rows[index]) >= usual and _is_header(rows[index], rows[index + 1 :]):
            return index, True
    # Rows with blank cells may lie above the first full one: data, or a header that leaves a column unnamed.
    while not _is_header(rows[top], rows[top + 1 :]):
        above = rows[top - 1] if top else []
        if _filled(above) <= usual / 2 and not any(map(is_number, above)):
            return top, False
        top -= 1
    return top, True


def _is_header(row: Row, below: list[Row]) -> bool:
    """A header differs in kind from the rows below it. Its names may be numbers: years, or 0, 1, 2."""
    word_over_numbers, is_new = False, []
    for cell, column in zip(row, zip_longest(*below, fillvalue=""), strict=False):
        values = [value.casefold() for value in column if not is_missing(value)]
        if not values or is_missing(cell):
            continue
        if not word_over_numbers and not is_number(cell):
            word_over_numbers = sum(map(is_number, values)) > 0.7 * len(values)
        if len(set(values)) <= 2:  # such as the label, whose name is neither of its values
            is_new.append(cell.casefold() not in values)
    mostly_new = 2 * sum(is_new) >= len(is_new)
    numbers = [cell for cell in row if is_number(cell)]
    if not numbers:
        return word_over_numbers or mostly_new
    counts_up = len(numbers) > 1 and numbers == [str(index) for index in range(len(numbers))]
    if word_over_numbers:
        return mostly_new or counts_up  # otherwise it is data with a stray word
    if len(below) < 10 or not is_new or not all(map(str.isdigit, numbers)):
        return False
    return all(is_new) or (counts_up and len(numbers) == len(row) and is_new[-1])
