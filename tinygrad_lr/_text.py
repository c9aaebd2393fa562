"""Names, tables, paragraphs and lists as plain text."""

import shutil
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Line breaks and control characters written out, as no picture or terminal can hold them."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def quoted(text: str) -> str:
    """A name in quotation marks, as it was typed. `repr` would double its backslashes."""
    mark = '"' if "'" in text and '"' not in text else "'"
    return f"{mark}{printable(text)}{mark}"


def width_of(text: str) -> int:
    """The columns that the text takes on a terminal, where a Chinese character takes two."""
    return len(text) + sum(unicodedata.east_asian_width(letter) in ("W", "F") for letter in text)


def aligned(grid: Sequence[Sequence[str]], gap: int) -> str:
    """The rows, with the first column lined up on the left and the rest on the right."""
    widths = [max(map(width_of, column)) for column in zip(*grid, strict=True)]
    lines = []
    for row in grid:
        first, *rest = (" " * (width - width_of(cell)) for cell, width in zip(row, widths, strict=True))
        cells = [row[0] + first, *(padding + cell for padding, cell in zip(rest, row[1:], strict=True))]
        lines.append((" " * gap).join(cells))
    return "\n".join(lines)


def wrapped(paragraphs: Iterable[str]) -> str:
    width = shutil.get_terminal_size((10_000, 0)).columns  # a file or a pipe gets whole lines
    return "\n".join(
        textwrap.fill(text, width, subsequent_indent="  ", break_on_hyphens=False) for text in paragraphs
    )


def joined_with_and(words: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)
