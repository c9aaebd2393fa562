"""What one cell's text means: nothing, a number, or a word."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "?"})
CURRENCIES = "$€£¥₹"

_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u200b\ufeff]")
_MINUS_AT_END = re.compile(r"^(.*)-$", re.MULTILINE)
_MEASURE = re.compile(r"(.*?\d) ?((?:[^\W\d_]|°)\S*)")
_LETTER_PAIRS = re.compile(r"(?:([a-z])[/|]?\1 ?)+", re.IGNORECASE)
_ONES = str.maketrans("23456789", "1" * 8)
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
    """Remove what a reader cannot see: padding, control characters, and accents stored apart.

    Single quotation marks around the whole cell go too: a spreadsheet or pandas leaves Weka's in place.
    """
    if not (text.isascii() and text.isprintable()):
        text = _INVISIBLE.sub(" ", unicodedata.normalize("NFC", text))
    text = " ".join(text.split())
    return text[1:-1].strip() if text[:1] == text[-1:] == "'" and text.count("'") == 2 else text


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text))


def to_number(text: str, decimal: str = ".") -> float:
    """The number that the text spells, or NaN. As in Excel, `($1,200)` is -1200 and `12%` is 0.12."""
    return read_numbers([text], decimal)[0] if _NUMBER[decimal].fullmatch(text) else math.nan


def read_numbers(texts: list[str], decimal: str) -> list[float]:
    """The values of tidy cells that are known to be numbers. One long text is far quicker than many."""
    joined = "\n".join([*texts, ""])
    if "-\n" in joined:
        joined = _MINUS_AT_END.sub(r"-\1", joined)
    numbers = list(map(float, joined.translate(_TO_PYTHON[decimal]).split()))
    if "%" in joined:
        return [number / 100 if "%" in text else number for number, text in zip(numbers, texts, strict=True)]
    return numbers


def shapes(texts: list[str]) -> list[str]:
    """The cells with every digit but 0 turned into 1, which changes no cell's kind.

    A million different numbers have few different shapes, so only those need to be examined.
    """
    return "\0".join([*texts, ""]).translate(_ONES).split("\0")[:-1]


def unit_of(text: str) -> str:
    """The sign or word that goes with a number, as in `12%`, `$5` and `70 kg`, or else nothing."""
    if is_number(text):
        return next((sign for sign in f"%{CURRENCIES}" if sign in text), "")
    measure = _MEASURE.fullmatch(text)
    return measure[2] if measure and is_number(measure[1]) else ""


def spell(number: float) -> str:
    """One spelling per number, so that 1, 1.0 and 1e0 are the same level."""
    is_whole = isinstance(number, int) or (number % 1 == 0 and abs(number) < 1e19)
    return str(int(number)) if is_whole else f"{number:.15g}"


def level_name(text: str, decimal: str = ".") -> str:
    """The text as the name of a level."""
    if text.isascii() and text.isdigit():  # as floats, two long codes could round to the same
        return text.lstrip("0") or "0"
    number = to_number(text, decimal)
    is_bare = math.isfinite(number) and text[0] not in CURRENCIES and text[-1].isdigit()
    return spell(number) if is_bare else text


def level_key(name: str, keeps_case: bool = False) -> str:
    """Two levels are the same if these match: Yes, YES, Ｙｅｓ, Yes. and 'Yes' are one answer."""
    key = unicodedata.normalize("NFKC", tidy(name))
    return (key if keeps_case else key.casefold()).rstrip(".") or name


def case_matters(names: Iterable[str]) -> bool:
    """Whether these are codes that differ in case on purpose, as the genotypes AA, Aa and aa do."""
    spellings = {level_key(name, keeps_case=True) for name in names}
    keys = Counter(map(str.casefold, spellings))
    if len(keys) == 1:  # case is all that the column has to tell
        (key,) = keys
        if len(key) <= 2 and key not in ("no", "ja", "ok"):
            return True
    return any(
        keys[text.casefold()] > 1 and _LETTER_PAIRS.fullmatch(text) and not (text.isupper() or text.islower())
        for text in spellings
    )


def match_levels(names: list[str], levels: list[str]) -> list[int | None]:
    """Each name's index among known levels, or None where it is none of them."""
    exact = {level_key(level, keeps_case=True): index for index, level in enumerate(levels)}
    loose = {level_key(level): index for index, level in enumerate(levels)}
    if len(loose) < len(exact) or case_matters([*levels, *names]):
        loose = {}
    return [exact.get(level_key(name, keeps_case=True), loose.get(level_key(name))) for name in names]


def in_order(levels: Iterable[str]) -> list[str]:
    """Sort as numbers if all are numbers, and otherwise as text, ignoring case."""
    levels = sorted(levels, key=lambda level: (level.casefold(), level))
    return levels if any(math.isnan(to_number(level)) for level in levels) else sorted(levels, key=to_number)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more cells call for: `1.5` needs a point and `1,5` a comma; `1,234` could be either."""
    counts = Counter(shapes([text for text in cells if "." in text or "," in text]))
    lead = sum(
        count * (bool(_NUMBER["."].fullmatch(shape)) - bool(_NUMBER[","].fullmatch(shape)))
        for shape, count in zip(map(tidy, counts), counts.values(), strict=True)
    )
    return None if lead == 0 else "." if lead > 0 else ","
