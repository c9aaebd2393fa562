"""Finding the table in a file's first rows: its header, and any title above it."""

import re
import statistics
from collections.abc import Collection
from itertools import zip_longest
from typing import NamedTuple

from tinygrad_lr.data.cells import is_missing, is_number, level_key, tidy
from tinygrad_lr.data.dialects import SPACES, Dialect, Row, find_dialect, records

SAMPLE_ROWS = 500
SAMPLE_CELLS = 50_000
_SAVETXT_NUMBER = re.compile(r"-?\d\.\d+e[-+]\d+")
_TITLE = ["title"]  # stands in for a row that is known to be no header


class Expected(NamedTuple):
    """What is known of a table beforehand, which settles where its header is."""

    names: Collection[str] = ()
    values: Collection[str] = ()  # a first row that holds one of these is data


class Layout(NamedTuple):
    dialect: Dialect
    header: Row | None
    titles: int  # rows with text above the table
    start: int  # rows above the first row of data, blank ones included
    offset: int  # the bytes that those rows take
    sample: list[Row]  # the first rows of data
    has_row_names: bool  # a first column that the header leaves out, as R writes it


def find_layout(content: bytes, expected: Expected, dialect: Dialect | None = None) -> Layout | None:
    """Return None if there is no text."""
    dialect = dialect or find_dialect(content)
    head: dict[int, Row] = {}
    offsets = [0]
    for place, (record, end) in enumerate(records(content, dialect)):
        offsets.append(end)
        if any(row := [tidy(cell) for cell in record]):
            head[place] = row
        if len(head) >= SAMPLE_ROWS or (len(head) > 20 and len(head) * len(row) > SAMPLE_CELLS):
            break
    if not head:
        return None
    places, rows = list(head), list(head.values())
    names, values = ({level_key(text) for text in texts} for texts in expected)
    if _is_one_column(rows, names, dialect.separator):
        return find_layout(content, expected, dialect._replace(separator=";"))
    short_header = _line_up_top(rows, names, content, dialect.separator)
    if (first := _row_of_names(rows, names)) is not None:
        has_header = True
    elif short_header is not None:
        first, has_header = short_header, True
    else:
        is_prose = [b", " in content[offsets[place] : offsets[place + 1]] for place in places]
        first, has_header = _top_of_table(rows, places, is_prose)
        has_header &= values.isdisjoint(map(level_key, rows[first]))
    start = places[first] + has_header
    header = rows[first] if has_header else None
    sample = rows[first + has_header :]
    return Layout(dialect, header, first, start, offsets[start], sample, first == short_header)


def _is_one_column(rows: list[Row], names: set[str], separator: str) -> bool:
    """Whether this is the one expected column, cut in two at its spaces or its decimal commas."""
    if len(names) != 1 or separator not in (",", SPACES):
        return False
    for index, row in enumerate(rows):
        if level_key(separator.join(row)) in names:
            cut_cells = [separator.join(below) for below in rows[index + 1 :] if len(below) > 1]
            return separator == SPACES or (bool(cut_cells) and all(map(is_number, cut_cells)))
    return False


def _line_up_top(rows: list[Row], names: set[str], content: bytes, separator: str) -> int | None:
    """Change the rows above the data in place, so that a header fits the columns and a title does not.

    Return the index of a header that has no cell for the rows' names, if there is one.
    """
    width = statistics.mode(map(len, reversed(rows)))
    for index, row in enumerate(rows[:-1]):
        below = rows[index + 1 :]
        if row[0].startswith("#") and below[0][0].startswith("#") and not any(map(is_number, below[0])):
            row[:] = _TITLE
        _take_off_comment_sign(row, below[0], names, separator)
        if _lacks_row_names(row, below, separator, content):
            row.insert(0, "")
            return index
        if separator == SPACES and len(row) < width == len(words := " ".join(row).split()):
            row[:] = words  # no-break spaces held them together
        if _is_line_of_counts(row, width, content) or (separator == SPACES and _is_prose(row, width)):
            row[:] = _TITLE
        elif any(map(is_number, row)):
            break
    return None


def _take_off_comment_sign(row: Row, below: Row, names: set[str], separator: str) -> None:
    """np.savetxt writes "# " before the header. In other files, "# of rooms" is a name."""
    bare = row[0].removeprefix("# ")
    if separator == SPACES and row[0] == "#" and len(row) > 1:
        del row[0]
    elif level_key(row[0]) not in names and (level_key(bare) in names or _SAVETXT_NUMBER.fullmatch(below[0])):
        row[0] = bare


def _lacks_row_names(row: Row, below: list[Row], separator: str, content: bytes) -> bool:
    """Whether this is a header, and every row below has one more cell: a name that no other row has."""
    if any(map(is_number, row)) or {len(other) for other in below} != {len(row) + 1}:
        return False
    first, *rest = zip(*below, strict=True)
    if len(row) < 2 or not any(rest[-1]) or len(set(first)) < len(first):
        return False
    if not any(map(is_number, first)):
        return not _is_header(below[0], below[1:]) or not any(is_number(cell) for cell in below[-1])
    is_quoted = f'\n"{first[0]}",'.encode() in content[:SAMPLE_CELLS]
    if separator == "," and not is_quoted and all(cell.isdigit() for cell in rest[0]):
        # These could be numbers cut in two at a decimal comma, unless they count the rows.
        return len(first) > 3 and first == tuple(str(number + 1) for number in range(len(first)))
    return all(map(str.isdigit, first))


def _is_line_of_counts(row: Row, width: int, content: bytes) -> bool:
    """scikit-learn's own files start with the numbers of rows and features, and the classes' names."""
    if len(row) < 4 or row[1] != str(width - 1) or any(map(is_number, row[2:])):
        return False
    return row[0] == str(content.rstrip().count(b"\n"))


def _is_prose(row: Row, width: int) -> bool:
    """Where spaces part the cells, a title falls into as many as it has words."""
    return len(row) != width and 2 * sum(map(is_number, row)) <= len(row)


def _row_of_names(rows: list[Row], names: set[str]) -> int | None:
    """The first row that holds most of these names, if there is one."""
    matches = [len(names.intersection(map(level_key, row))) for row in rows]
    most = max(matches)
    if most <= len(names) / 2 or (most == 1 and matches.count(most) > 1):
        return None
    index = matches.index(most)
    # A single name may be a value that was given by mistake, so it must come before any number.
    above = (cell for row in rows[: index + 1] for cell in row if level_key(cell) not in names)
    return None if most == 1 and any(map(is_number, above)) else index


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
        if len(set(values)) <= max(2, len(values) / 5):  # such as the label, whose name is not a value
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
    return all(is_new) or (counts_up and len(numbers) == len(row) and (is_new[-1] or len(row) > 4))
