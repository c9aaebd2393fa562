"""Questions about the tape's entries that every part of the analysis asks."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ...._text import joined_with_and
from ....capture import Entry, Scope, Site
from ....engine.types import Array

# These give the same numbers in another shape or container.
RESHAPES = {"copy", "reshape", "ravel", "flatten", "squeeze", "expand_dims", "transpose", "astype"}
# These pick numbers out, or put them together.
MOVES = RESHAPES | {
    "index",
    "assign",
    "array",
    "concatenate",
    "append",
    "stack",
    "hstack",
    "vstack",
    "insert",
}
PRODUCTS = {"multiply", "matmul", "outer", "inner", "einsum"}
SUMS = {"add", "subtract"}

# What people call their parameters. Names only ever break a tie, or raise a doubt.
WEIGHTS = re.compile(r"(?i)^(w|theta|syn|beta)(_?[\dhio]+|_\w+)?$|weight")
BIASES = re.compile(r"(?i)^b(_?[\dhio]+|_\w+|out)?$|bias|intercept")


def value_of(entry: Entry) -> Array:
    return np.asarray(entry.value, dtype=float)


def size_of(entry: Entry) -> int:
    return math.prod(entry.shape)


def is_scalar(operand: object) -> bool:
    """Whether this operand of an entry is a single number, on the tape or written in the source."""
    return size_of(operand) == 1 if isinstance(operand, Entry) else isinstance(operand, int | float)


def number_in(operand: object) -> float:
    return float(np.asarray(operand.value if isinstance(operand, Entry) else operand).item())


def name_of(entry: Entry) -> str:
    return entry.name or entry.site.text


def names_of(
    entries: Sequence[Entry], first_values: Sequence[Entry | None], variables: Mapping[str, object]
) -> list[str]:
    """A name of the learner's for each parameter. Those that share every name are numbered."""
    choices = []
    for entry, first in zip(entries, first_values, strict=True):
        depths = entry.depths or {}
        from_start = first.names if first and first.shape else []
        names = sorted(depths, key=lambda name: (name not in from_start, depths[name]))
        names = [name for name in names if not re.search("^new_|^d_|_new$|^temp", name)] or names
        choices.append([*map(_short, names), *_places_of(entry, variables)] or [name_of(entry)])
    uses = Counter(name for names in choices for name in set(names))
    chosen = [min(names, key=lambda name: uses[name] > 1) for names in choices]
    made = [(first or entry).index for entry, first in zip(entries, first_values, strict=True)]
    numbered = []
    for name, time in zip(chosen, made, strict=True):
        times = sorted(other for same, other in zip(chosen, made, strict=True) if same == name)
        numbered.append(f"{name} ({times.index(time) + 1} of {len(times)})" if len(times) > 1 else name)
    return numbered


def _places_of(entry: Entry, variables: Mapping[str, object]) -> list[str]:
    """Such as weights[1], if it is in a list."""
    lists = {
        name: held
        for name, held in variables.items()
        if isinstance(held, list) and any(item is entry for item in held)
    }
    return [f"{_short(name)}[{held.index(entry)}]" for name, held in lists.items()]


def _short(name: str) -> str:
    return re.sub(r"^\w+\['(\w+)'\]$", r"\1", name.removeprefix("self."))


def is_named(entry: Entry, pattern: re.Pattern[str]) -> bool:
    return any(pattern.search(last_word(name)) for name in entry.names)


def last_word(name: str) -> str:
    """W1, from self.W1 or from params["W1"]. The list's name, from weights[i]."""
    words = re.findall(r"[^\W\d]\w*", re.sub(r"\[[^\]'\"]*\]", "", name))
    return words[-1] if words else name


def weights_in(entries: Iterable[Entry], parameters: Iterable[Entry]) -> set[Entry]:
    """The parameters, and those of the entries that only rearrange or negate them."""
    weights = set(parameters)
    for entry in entries:
        if (entry.op in MOVES or entry.op == "negative") and not weights.isdisjoint(entry.inputs):
            weights.add(entry)
    return weights


def turns_around(scope: Scope) -> list[Scope]:
    """The turns of the loops that this scope is in, from the inside out."""
    return [outer for outer in scope.chain() if outer.kind == "turn"]


def line_name(site: Site) -> str:
    line = site.line
    return f"line {line.number}" if line.cell is None else f"line {line.number} of cell {line.cell}"


def listed(words: Iterable[str], most: int = 8) -> str:
    """W, b and c. A long list is cut short."""
    items = list(dict.fromkeys(words))
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1} more"]
    return joined_with_and(items)
