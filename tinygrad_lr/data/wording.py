"""Cells, names and counts as a message shows them."""

from tinygrad_lr._text import quoted as in_quotes

_LONGEST = 100


def quoted(text: str) -> str:
    """A cell as a message shows it. A very long one keeps both ends, where names tend to differ."""
    half = _LONGEST // 2
    return in_quotes(text if len(text) <= _LONGEST else f"{text[:half]}...{text[-half:]}")


def listed(texts: list[str], most: int = 8) -> str:
    """The first few of some cells or names, for a message."""
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
