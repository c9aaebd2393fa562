"""Checking JSON that was read from a file, where no field can be trusted."""

import math
import sys
from collections.abc import Callable
from typing import Any

Json = Any  # what json.loads returns: None, a bool, a number, text, or a list or dict of these
Check = Callable[[Json], bool]


class BadField(ValueError):
    """A field is missing, or holds the wrong kind of value."""


def field(saved: Json, name: str, is_valid: Check) -> Json:
    """The field of a JSON object, if it passes the check."""
    if not is_object(saved) or name not in saved:
        raise BadField(f"its field {name!r} is missing")
    if not is_valid(saved[name]):
        raise BadField(f"its field {name!r} is not valid")
    return saved[name]


def is_object(value: Json) -> bool:
    return isinstance(value, dict)


def is_text(value: Json) -> bool:
    return isinstance(value, str)


def is_boolean(value: Json) -> bool:
    return isinstance(value, bool)


def is_number(value: Json) -> bool:
    """A finite number. Python reads NaN and Infinity too, and counts True as a number."""
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def is_amount(value: Json) -> bool:
    return is_number(value) and value >= 0


def is_count(value: Json) -> bool:
    return is_amount(value) and value % 1 == 0


def null_or(is_valid: Check) -> Check:
    return lambda value: value is None or is_valid(value)


def list_of(is_valid: Check, length: int | None = None) -> Check:
    return lambda values: (
        isinstance(values, list) and length in (None, len(values)) and all(map(is_valid, values))
    )


def distinct(is_valid: Check, at_least: int) -> Check:
    """A list in which no value comes twice."""
    return lambda values: list_of(is_valid)(values) and len(set(values)) == len(values) >= at_least


def finite_or_null(number: float) -> float | None:
    """JSON has no NaN and no infinity."""
    return float(number) if math.isfinite(number) else None
