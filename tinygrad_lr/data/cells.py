"""What one cell's text means: nothing, a number, or a word."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "?"})
CURRENCIES = "$€£¥₹"

_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u200b\ufeff]")
_WHOLE_PART = {
    ".": r"\d+|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}",  # the last is India's 12,34,567
    ",": r"\d+|[1-9]\d{0,2}(?:[. '’]\d{3})+",
}
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}−(", ".--", f"{thousands} '’%){CURRENCIES}")
    for mark, thousands in (".,", ",.")
}


def _number_pattern(mark: str) -> re.Pattern[str]:
    currency = rf"(?:[{CURRENCIES}] ?)?"
    size = rf"(?:(?:{_WHOLE_PART[mark]})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?(?: ?[%{CURRENCIES}])?"
    in_accounts = rf"{currency}(?:\({currency}{size}\)|{size}-)"  # (5) and 5- are negative
    return re.compile(rf"(?:[-+−]?{currency}|{currency}[-−]){size}|{in_accounts}")


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}


def tidy(text: str) -> str:
    """Remove what a reader cannot see: padding, control characters, and accents stored apart."""
    if not (text.isascii() and text.isprintable()):
        text = _INVISIBLE.sub(" ", unicodedata.normalize("NFC", text))
    return " ".join(text.split())


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text))


def to_number(text: str, decimal: str = ".") -> float:
    """The number that the text spells, or NaN. As in Excel, `($1,200)` is -1200 and `12%` is 0.12."""
    if not _NUMBER[decimal].fullmatch(text):
        return math.nan
    if text.endswith("-"):
        text = f"-{text[:-1]}"
    return float(text.translate(_TO_PYTHON[decimal])) / (100 if "%" in text else 1)


def spell(number: float) -> str:
    """One spelling per number, so that 1, 1.0 and 1e0 are the same level."""
    return str(int(number)) if number % 1 == 0 and abs(number) < 1e19 else f"{number:.15g}"


def level_name(text: str, decimal: str = ".") -> str:
    """The text as the name of a level."""
    number = to_number(text, decimal)
    return (
        spell(number) if math.isfinite(number) and text[0] not in CURRENCIES and text[-1].isdigit() else text
    )


def level_key(name: str) -> str:
    """Two levels are the same if these match: Yes, YES, Ｙｅｓ and "Yes." are one answer."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".") or name


def in_order(levels: Iterable[str]) -> list[str]:
    """Sort as numbers if all are numbers, and otherwise as text, ignoring case."""
    levels = sorted(levels, key=str.casefold)
    return levels if any(math.isnan(to_number(level)) for level in levels) else sorted(levels, key=to_number)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more cells call for: `1.5` needs a point and `1,5` a comma; `1,234` could be either."""
    lead = sum(
        bool(_NUMBER["."].fullmatch(text)) - bool(_NUMBER[","].fullmatch(text))
        for text in cells
        if "." in text or "," in text
    )
    return None if lead == 0 else "." if lead > 0 else ","


def quoted(text: str) -> str:
    """A cell as a message shows it."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(texts: list[str], most: int = 8) -> str:
    """The first few of some cells or names, for a message."""
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
