"""The tape: every value that a program computed, and the calls, loops and assignments around them."""

from __future__ import annotations

import gc
from bisect import bisect_right
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from operator import itemgetter
from types import FrameType
from typing import TYPE_CHECKING, NamedTuple

from ..engine.types import Value
from .entry import Entry, RecentValues, with_entries
from .source import Site
from .values import Function

if TYPE_CHECKING:
    from .rolling import Roll


@contextmanager
def fewer_collections() -> Iterator[None]:
    """A tape is many small objects that all stay alive. Searching them for garbage doubles the time."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        if before[0] != 100_000:  # else another thread got here first, and puts it back
            gc.set_threshold(*before)


class Scope:
    """The top of the program, a call of a learner's function or of an optimiser, or one turn of a loop."""

    __slots__ = ("call", "kind", "loop", "number", "parent", "site", "start", "stop")
    call: Call  # the one whose variables are in use here
    loop: Loop  # of a turn
    number: int  # of a turn, from 0

    def __init__(self, kind: str, site: Site | None, parent: Scope | None, start: int) -> None:
        self.kind = kind  # "top", "call", "library" or "turn"
        self.site = site
        self.parent = parent
        self.start = start  # the index of its first entry
        self.stop: int | None = None

    def chain(self) -> Iterator[Scope]:
        """This scope and those around it, out to the top."""
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent


class Call(Scope):
    """A scope with variables of its own."""

    def __init__(self, kind: str, site: Site | None, parent: Scope | None, start: int) -> None:
        super().__init__(kind, site, parent, start)
        self.call = self
        self.depth: int = parent.call.depth + 1 if parent else 0
        self.called_from: Site | None = parent.call.statement if parent else None
        self.function: Function | None = None  # of a library
        self.function_name = ""
        self.arguments: dict[str | int, Value] = {}
        self.result: Value = None
        self.frame: FrameType | None = None  # until it returns
        self.globals: dict[str, Value] = {}
        self.history: dict[str, list[tuple[int, Value]]] = {}  # what each variable held, and since when
        self.whole_numbers: dict[str, Entry] = {}  # by name
        self.statement: Site | None = None  # the one that is running
        self.statement_start = start

    def is_outdated(self, text: str, since: int, time: int) -> bool:
        """Whether the `row` of a text such as `row[0]` has become another object between these times."""
        owner = self.history.get(text.partition("[")[0], []) if "[" in text else []
        return bisect_right(owner, since, key=itemgetter(0)) < bisect_right(owner, time, key=itemgetter(0))

    def bind(self, text: str, value: Value, time: int) -> None:
        self.history.setdefault(text, []).append((time, value))


class Loop:
    """One run of a loop, from its first turn to its last."""

    def __init__(self, site: Site, parent: Scope, start: int) -> None:
        self.site = site
        self.parent = parent
        self.start = start
        self.count = 0  # of its turns so far
        self.turns: list[Scope] = []  # those that are on the tape
        self.latest: Scope | None = None
        self.items: list[Value] = []  # of a comprehension, while it runs
        self.roll: Roll | None = None  # if its one turn on the tape stands for all


class Assignment(NamedTuple):
    """One run of a statement that gives a value."""

    site: Site
    scope: Scope
    target: str  # such as "W" or "self.W"; "return" for a return, and "" if the value is thrown away
    value: Value  # an entry, a container with entries in it, or any other object
    start: int  # the entries from start up to stop were made by the statement
    stop: int
    key: tuple[int, Value] | None = None  # for `container[key] =` and `owner.key =`, with the container's id


class Long:
    """A list or a dict that is too long to note entry by entry."""

    def __init__(self, container: Value) -> None:
        self.container = container


class Tape:
    def __init__(self, limit: int = 1_000_000) -> None:
        self.limit = limit  # of entries, which take about 500 bytes each
        self.full = False
        self.entries: list[Entry] = []
        self.assignments: list[Assignment] = []
        self.runs_of: dict[Site, list[Assignment]] = {}  # the same, by statement
        self.attributes: dict[
            int, dict[str, list[tuple[int, Value]]]
        ] = {}  # like Call.history, by owner's id
        self.calls: list[Call] = []
        self.loops: list[Loop] = []
        self.top = Call("top", None, None, 0)
        self.bytes_kept = 0
        self.recent = RecentValues()
        self.watcher: Value = None  # which a replay needs, to run the learner's functions

    def erase(self) -> None:
        """Free the values now. Entries and scopes point at each other, so Python would do it later."""
        for entry in self.entries:
            entry.kept = None
        for call in self.calls:
            call.history.clear()
        self.recent.values.clear()

    def variables(self, scope: Scope, time: int, texts: Collection[str] | None = None) -> dict[str, Value]:
        """What the names held when the tape had this length. Texts such as `self.m` count as names."""

        def as_changed(entry: Entry) -> Entry:
            while entry.next is not None and entry.next.index < time:
                entry = entry.next
            return entry

        found = {}
        for call in (self.top, scope.call):
            for text in call.history if texts is None else texts:
                history = call.history.get(text, [])
                position = bisect_right(history, time, key=itemgetter(0))
                if position and not call.is_outdated(text, history[position - 1][0], time):
                    found[text] = with_entries(as_changed, history[position - 1][1])
        # An attribute, such as self.Z, may have been set in another call.
        for text, (_, owner) in ((text, history[-1]) for text, history in scope.call.history.items()):
            for name, history in self.attributes.get(id(owner), {}).items():
                position = bisect_right(history, time, key=itemgetter(0))
                if position and (texts is None or f"{text}.{name}" in texts):
                    found.setdefault(f"{text}.{name}", with_entries(as_changed, history[position - 1][1]))
        return found
