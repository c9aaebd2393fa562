"""Names, tables, paragraphs and lists as plain text."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Line breaks and control characters written out, as no picture or terminal can hold them."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def aligned(grid: Sequence[Sequence[str]], gap: int) -> str:
    """The rows, with the first column lined up on the left and the rest on the right."""
    first, *rest = (max(map(len, column)) for column in zip(*grid, strict=True))
    return "\n".join((" " * gap).join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]) for row in grid)


def wrapped(paragraphs: Iterable[str]) -> str:
    width = shutil.get_terminal_size((10_000, 0)).columns  # a file or a pipe gets whole lines
    return "\n".join(
        textwrap.fill(text, width, subsequent_indent="  ", break_on_hyphens=False) for text in paragraphs
    )


def joined_with_and(words: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)
