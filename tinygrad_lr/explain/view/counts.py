"""Finding the m of a mean, which reaches the graph only as a number such as 614 or -0.0016287."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ...engine import operations as ops
from .items import Item
from .layers import applies_weights

_USUAL_NAMES = ("m", "n", "N")


class Division(NamedTuple):
    """The input at `position` is above / (times * length), or in a quotient just times * length."""

    position: int
    above: int
    times: int
    length: int


def find_division(item: Item, counts: Collection[int]) -> Division | None:
    """How the item divides by a count: one of `counts`, or the number of entries that were just added up."""
    if item.op not in (ops.MULTIPLY, ops.DIVIDE) or len(item.sources) != 1:
        return None
    source = item.sources[0]
    position = 1 if item.inputs[0] is source else 0
    number = float(item.inputs[position])
    if not number or not math.isfinite(number) or (item.op is ops.DIVIDE and (position == 0 or number < 0)):
        return None
    candidates = list(counts) if item.value.size == 1 else []  # in 0.2 * Z, the 0.2 is no 1 / m
    if source.op is ops.SUM and source.sources:
        candidates.append(source.sources[0].value.size // max(source.value.size, 1))
    divisor = abs(number if item.op is ops.DIVIDE else 1 / number)
    for times in (1, 2):  # a count of 2 could not be told from the half in front of a squared error
        for count in candidates:
            if count > 2 and math.isclose(divisor, times * count, rel_tol=1e-12):
                return Division(position, 1 if number > 0 else -1, times, count)
    return None


def count_of_examples(items: list[Item]) -> int | None:
    """The length of the data that the cost is divided by, if it is a mean over examples."""
    lengths = [n for item in items if item.kind == "data" for n in item.value.shape]
    scored = [n for item in items if applies_weights(item) for n in item.value.shape]
    candidates = list(dict.fromkeys(n for n in lengths if n > 2 and (n in scored or not scored)))
    for item in reversed(items):
        if (division := find_division(item, candidates)) and division.length in candidates:
            return division.length
    return None


def name_of_count(count: int, variables: Mapping[str, object], taken: Collection[str]) -> str:
    """The learner's own name for it, or else m. If m means something else, the count stays a number."""
    own = [name for name, value in variables.items() if type(value) is int and value == count]
    likely = [name for name in _USUAL_NAMES if name in own] or [
        name for name in own if "exam" in name or "sampl" in name
    ]
    name = next(iter(likely), "m")
    return str(count) if name in taken or (not likely and name in variables) else name
