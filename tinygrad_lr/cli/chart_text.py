"""Fitting a user's names into a plot, so that long ones can still be told apart."""

from tinygrad_lr._text import printable, width_of

_MOST_LINES = 4


def folded(name: str, width: int) -> str:
    """The name on lines of at most `width` columns. One that needs too many loses its middle."""
    lines = [""]
    for letter in printable(name):
        if width_of(lines[-1] + letter) > width:
            start, space, word = lines[-1].rpartition(" ")
            lines[-1:] = [start, word] if space and width_of(word) < width / 2 else [lines[-1], ""]
        lines[-1] += letter
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES // 2], "…", *lines[-_MOST_LINES // 2 :]]
    return "\n".join(lines)
