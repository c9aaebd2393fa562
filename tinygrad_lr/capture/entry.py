"""An entry of the tape: one value, and how the program computed it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from ..engine.types import Tree, Value
from .source import Site
from .values import Function, agree, sample_of

if TYPE_CHECKING:
    from .tape import Scope

_LAST_WORD = re.compile(r"(?:^|\.|\[')([^\W\d]\w*)(?:'\])?$")


def last_word(text: str) -> str | None:
    """The A of `A`, `self.A` or `cache['A']`."""
    found = _LAST_WORD.search(text)
    return found[1] if found and found[1] != "_" else None


class Entry:
    """An entry never changes. When the program changes an array in place, the array gets a new entry."""

    __slots__ = (
        "_opaque", "args", "depths", "function", "index", "inputs", "kept", "kwargs", "make", "next", "op",
        "order", "previous", "printed", "scope", "site",
    )  # fmt: skip

    def __init__(
        self,
        index: int,
        site: Site,
        scope: Scope,
        op: str,
        function: Function | None,
        args: tuple[Value, ...],
        kwargs: Mapping[str, Value],
        inputs: tuple[Entry, ...],
        kept: Value,
    ) -> None:
        self.index = index
        self.order: float = index  # a replay puts new entries between the old ones
        self.site = site
        self.scope = scope
        self.op = op  # NumPy's name for it, however it was written
        self.function = function  # does it again, on plain arrays or on Tensors; None if nothing can
        self.args = args
        self.kwargs = kwargs
        self.inputs = inputs
        self.kept = kept  # the value, or a Dropped
        self.make: Callable[[np.ndarray], Value] | None = None  # see values.maker_of
        self.previous: Entry | None = None  # the same array, before it was changed in place
        self.next: Entry | None = None
        self.depths: dict[str, int] | None = None  # each name, and how many calls deep it was given
        self.printed = False
        self._opaque: bool | None = None

    @property
    def value(self) -> Value:
        """A number, or a plain array that the program cannot reach."""
        kept = self.kept
        return _computed_again(self) if type(kept) is Dropped else kept

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self.kept, "shape", ())

    @property
    def columns(self) -> list[Value] | None:
        labels = getattr(self.make, "keywords", None)
        return (
            None if labels is None else list(labels["columns"]) if "columns" in labels else [labels["name"]]
        )

    @property
    def names(self) -> list[str]:
        return list(self.depths or ())

    @property
    def name(self) -> str | None:
        """A caller's name wins over its helpers': `A`, and not the `s` inside `sigmoid`."""
        return next(iter(self.short_names()), None)

    def short_names(self) -> list[str]:
        depths = self.depths or {}
        return list(filter(None, map(last_word, sorted(depths, key=depths.__getitem__))))

    def add_name(self, text: str, depth: int) -> None:
        if self.depths is None:
            self.depths = {text: depth}
        elif self.depths.get(text, depth) >= depth:
            self.depths[text] = depth

    def redo(self, values: Mapping[Entry, Value]) -> Value:
        """Compute the entry again, with other values for some of its inputs."""
        assert self.function is not None

        def value_of(entry: Entry) -> Value:
            return values[entry] if entry in values else entry.value  # noqa: SIM401 (a value may be costly)

        args = [value_of(part) if type(part) is Entry else with_entries(value_of, part) for part in self.args]
        return self.function(*args, **with_entries(value_of, self.kwargs))

    @property
    def opaque(self) -> bool:
        """Whether the tape does not know how this came from its inputs. The tape checks itself here."""
        if self._opaque is None:
            self._opaque = bool(self.inputs) and not self._gives_the_same()
        return self._opaque

    def trust(self) -> None:
        """Its value came from `redo`, so there is nothing to check."""
        self._opaque = False

    def _gives_the_same(self) -> bool:
        if self.function is None:
            return False
        try:
            with np.errstate(all="ignore"):
                again = self.redo({})
                if type(self.kept) is Dropped:
                    return again.shape == self.shape and agree(sample_of(again), self.kept.sample)
                return agree(again, self.kept)
        except Exception:  # any function of NumPy's may be here
            return False

    def __repr__(self) -> str:
        return f"<{self.index}: {self.name or ''}{self.shape} = {self.op}, line {self.site.node.lineno}>"


class Dropped:
    """Stands for a large value, which is computed again when somebody asks for it."""

    __slots__ = ("recent", "sample", "shape", "still_there")

    def __init__(
        self, array: np.ndarray, recent: RecentValues, still_there: Callable[[], Value] | None
    ) -> None:
        self.shape = array.shape
        self.sample = sample_of(array).copy()
        self.recent = recent
        self.still_there = still_there  # a weak reference to the program's own array

    def at_hand(self, entry: Entry) -> np.ndarray | None:
        array = self.still_there and entry.next is None and self.still_there()
        if isinstance(array, np.ndarray) and sample_of(array).tobytes() == self.sample.tobytes():
            return np.asarray(array)
        return self.recent.values.get(entry)


class RecentValues:
    """The dropped values that were asked for last."""

    LIMIT = 200_000_000  # bytes

    def __init__(self) -> None:
        self.values: dict[Entry, np.ndarray] = {}
        self.size = 0

    def add(self, entry: Entry, value: np.ndarray) -> None:
        while self.values and (self.size + value.nbytes > self.LIMIT or len(self.values) >= 200):
            self.size -= self.values.pop(next(iter(self.values))).nbytes
        self.values[entry] = value
        self.size += value.nbytes


@np.errstate(all="ignore")
def _computed_again(wanted: Entry) -> np.ndarray:
    if (value := wanted.kept.at_hand(wanted)) is not None:
        return value
    values: dict[Entry, Value] = {}

    def is_missing(entry: Entry) -> bool:
        if type(entry.kept) is not Dropped:
            return False
        values[entry] = entry.kept.at_hand(entry)
        return values[entry] is None

    missing = sources_of(wanted, follow=is_missing)
    uses = Counter(source for entry in missing for source in entry.inputs)
    for entry in missing:
        values[entry] = entry.redo(values)
        uses.subtract(entry.inputs)
        for source in entry.inputs:
            if not uses[source]:  # a long chain of them must not fill the memory
                values.pop(source, None)
    wanted.kept.recent.add(wanted, values[wanted])
    return values[wanted]


def with_entries(function: Callable[[Entry], Value], nested: Tree) -> Value:
    """Rebuild lists, tuples and dicts with function(entry) in place of each entry."""
    kind = type(nested)
    if kind is Entry:
        return function(nested)
    if kind is tuple or kind is list:
        return kind([with_entries(function, part) for part in nested])
    if kind is dict:
        return {key: with_entries(function, part) for key, part in nested.items()}
    return nested


def entries_in(nested: Tree) -> list[Entry]:
    found: list[Entry] = []
    with_entries(found.append, nested)
    return found


def sources_of(*entries: Entry, since: int = 0, follow: Callable[[Entry], bool] | None = None) -> list[Entry]:
    """The entries and all that they were computed from, oldest first."""
    found = set(entries)
    pending = list(found)
    while pending:
        for source in pending.pop().inputs:
            if source not in found and source.index >= since and (follow is None or follow(source)):
                found.add(source)
                pending.append(source)
    return sorted(found, key=attrgetter("order"))


def dependents(entries: Iterable[Entry], of: Iterable[Entry]) -> set[Entry]:
    """Those of the entries, given oldest first, that are in `of` or were computed from one that is."""
    reached = set(of)
    found = set()
    for entry in entries:
        if entry in reached or not reached.isdisjoint(entry.inputs):
            reached.add(entry)
            found.add(entry)
    return found
