"""Writing on the tape, and knowing which entry each of the program's objects stands for.

An object is known by its identity. A number is kept alive by its entry, so that its id is never reused.
An array is forgotten when it dies.
"""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..engine.types import Tree, Value
from . import translate
from .entry import Dropped, Entry, entries_in, with_entries
from .source import Site
from .tape import Scope, Tape
from .values import NUMBERS, Function, fingerprint, is_array, maker_of, snapshot

_NO_KEYWORDS: Mapping[str, Value] = {}
_SMALL = 256  # an array with no more entries than this is always kept
_HUGE = 8_000_000  # bytes; an array this large is kept only if it cannot be computed again
_BUDGET = 200_000_000  # bytes; after this much, the same goes for all that are not small
_LONG = 1000  # in a longer list, numbers that are not on the tape yet are taken for constants


class Held:
    """What is known of one of the program's arrays."""

    __slots__ = ("base", "entry", "fingerprint", "pauses", "reference", "view")
    reference: weakref.ref[Value]
    entry: Entry
    fingerprint: object
    pauses: int  # how often the tape had been paused when the entry was last known to be right
    base: Value  # the array that this one is a view of, or None
    view: Entry  # how it came from the base


class Recorder:
    def __init__(self, tape: Tape, on_full: Callable[[], None]) -> None:
        self.tape = tape
        self.on_full = on_full
        self.scope: Scope = tape.top
        self.pauses = 0
        self.numbers: dict[int, Entry] = {}
        self.alive: list[Value] = []  # those numbers that are not their entry's own value
        self.rows: dict[int, tuple[Entry, int]] = {}  # the items that a rolled-up loop gave
        self.rows_used: list[tuple[int, int]] = []  # when each got an entry, and its id
        self.arrays: dict[int, Held] = {}

    def add(
        self,
        site: Site,
        op: str,
        function: Function | None,
        args: tuple[Value, ...],
        kept: Value,
        kwargs: Mapping[str, Value] = _NO_KEYWORDS,
    ) -> Entry:
        inputs: list[Entry] = []
        for part in (*args, *kwargs.values()) if kwargs else args:
            if type(part) is Entry:
                inputs.append(part)
            elif type(part) in (list, tuple, dict):
                inputs += entries_in(part)
        entries = self.tape.entries
        entry = Entry(len(entries), site, self.scope, op, function, args, kwargs, tuple(inputs), kept)
        entries.append(entry)
        if len(entries) == self.tape.limit:
            self.on_full()
        return entry

    def note(
        self,
        site: Site,
        op: str,
        function: Function | None,
        args: tuple[Value, ...],
        result: Value,
        kwargs: Mapping[str, Value] = _NO_KEYWORDS,
        source: Value = None,
    ) -> Entry:
        """Put a new number or array on the tape. `source` is an object that it may be a view of."""
        entry = self.add(site, op, function, args, result, kwargs)
        if isinstance(result, NUMBERS):
            self.numbers[id(result)] = entry
            return entry
        is_view = function is not None and _is_view(result, source)
        self._keep(entry, result, cheap=is_view or op == "assign")
        held = self.arrays.get(id(result)) or self._hold(result)
        held.entry = entry
        held.fingerprint = fingerprint(result)
        held.pauses = self.pauses
        if is_view:
            held.base, held.view = source, entry
        return entry

    def _hold(self, array: Value) -> Held:
        key, arrays = id(array), self.arrays
        held = arrays[key] = Held()
        held.reference = weakref.ref(array, lambda _: arrays.pop(key, None))
        held.base = None
        return held

    def _keep(self, entry: Entry, array: Value, cheap: bool) -> None:
        """Copy the array, unless it is better to compute it again if it is ever needed."""
        if type(array) is not np.ndarray:
            entry.make = maker_of(array)
            if entry.function not in (None, translate.assign):
                entry.function = translate.reshaped(entry.function, array.shape)
        if array.size > _SMALL and entry.function and entry.inputs and _holds_numbers(array):
            huge = array.nbytes > _HUGE
            if cheap or huge or self.tape.bytes_kept > _BUDGET:
                entry.kept = Dropped(array, self.tape.recent, weakref.ref(array) if huge else None)
                return
        entry.kept = snapshot(array)
        self.tape.bytes_kept += entry.kept.nbytes

    def known(self, value: object) -> Entry | None:
        held = self.arrays.get(id(value))
        if not held and (row := self.rows.get(id(value))):
            return self.entry_for(value, row[0].site)
        return held.entry if held else self.numbers.get(id(value))

    def entry_for(self, value: Value, site: Site) -> Value:
        """The entry of a number or an array; a new one is an input. Other objects stay themselves."""
        if entry := self.numbers.get(id(value)):
            return entry
        if held := self.arrays.get(id(value)):
            return self._up_to_date(held, value, site)
        if row := self.rows.get(id(value)):
            self.rows_used.append((len(self.tape.entries), id(value)))
            return self.note(row[0].site, "index", operator.getitem, row, value)
        if isinstance(value, NUMBERS) or is_array(value):
            return self.note(site, "input", None, (), value)
        return value

    def entries_for(self, nested: Tree, site: Site, room: int = _LONG) -> Value:
        """The same, inside lists, tuples and dicts."""
        if isinstance(nested, list | tuple):
            if nested and id(nested[0]) in self.rows and (rows := self._all_rows(nested)):
                return rows
            room //= len(nested) or 1
            parts = [self.entries_for(part, site, room) for part in nested]
            return parts if isinstance(nested, list) else tuple(parts)
        if isinstance(nested, dict):
            return {key: self.entries_for(part, site, room) for key, part in nested.items()}
        if not room and isinstance(nested, NUMBERS) and id(nested) not in self.rows:
            return self.numbers.get(id(nested), nested)
        return self.entry_for(nested, site)

    def _up_to_date(self, held: Held, array: Value, site: Site) -> Entry:
        old = held.entry
        if held.base is not None:
            base = self.entry_for(held.base, site)
            if base is not held.view.args[0]:  # the base has changed, and the view with it
                view = held.view
                args = (base, *view.args[1:])
                new = self.note(view.site, view.op, view.function, args, array, view.kwargs, held.base)
                return _follows(old, new)
        was_paused = held.pauses != self.pauses
        held.pauses = self.pauses
        if held.fingerprint == fingerprint(array) and not (was_paused and _table_differs(array, old)):
            return old
        held.base = None
        if was_paused:
            return _follows(old, self.note(site, "input", None, (), array))
        return _follows(old, self.note(site, "unknown change", None, (old,), array))

    def note_change(
        self,
        site: Site,
        op: str,
        function: Function | None,
        args: tuple[Value, ...],
        array: Value,
        kwargs: Mapping[str, Value] = _NO_KEYWORDS,
    ) -> Entry:
        """Note an array's new values. Its entry must have been asked for just before they changed."""
        held = self.arrays[id(array)]
        old = held.entry
        new = _follows(old, self.note(site, op, function, args, array, kwargs))
        if held.base is not None:
            view = held.view
            base, *settings = view.args
            if view.function is operator.getitem:
                base = self.note_change(site, "assign", translate.assign, (base, *settings, new), held.base)
            else:
                write = translate.write_through(lambda positions: view.redo({view.args[0]: positions}))
                base = self.note_change(site, "assign", write, (base, new), held.base)
            # Not on the tape: it only says how the view comes from the base's new entry.
            held.view = Entry(
                base.index,
                view.site,
                view.scope,
                view.op,
                view.function,
                (base, *settings),
                view.kwargs,
                (),
                None,
            )
        return new

    def stands_for(self, value: Value, entry: Entry) -> None:
        if isinstance(value, NUMBERS):
            self.numbers[id(value)] = entry
            self.alive.append(value)
        elif is_array(value):
            held = self.arrays.get(id(value)) or self._hold(value)
            held.entry, held.fingerprint, held.pauses = entry, fingerprint(value), self.pauses

    def are_rows_of(self, values: list[Value], entry: Entry) -> None:
        """Each of them gets an entry only if it is used by itself."""
        self.alive += values
        for row, value in enumerate(values):
            self._forget(id(value))
            self.rows[id(value)] = (entry, row)

    def forget_rows_since(self, index: int) -> None:
        """The entries that such items got in a loop have gone, now that it is rolled up too."""
        while self.rows_used and self.rows_used[-1][0] >= index:
            self._forget(self.rows_used.pop()[1])

    def _forget(self, identity: int) -> None:
        self.numbers.pop(identity, None)
        self.arrays.pop(identity, None)

    def _all_rows(self, values: Sequence[Value]) -> Entry | None:
        entry, _ = self.rows[id(values[0])]
        in_order = all(self.rows.get(id(value)) == (entry, row) for row, value in enumerate(values))
        return entry if in_order and len(values) == entry.shape[0] else None

    def real_values(self, nested: Tree) -> Value:
        """New objects for the program to use, each of which stands for its entry."""

        def real(entry: Entry) -> Value:
            value = entry.value
            if isinstance(value, np.ndarray):
                value = entry.make(value.copy()) if entry.make else value.copy()
            self.stands_for(value, entry)
            return value

        return with_entries(real, nested)


def _follows(old: Entry, new: Entry) -> Entry:
    new.previous = old
    old.next = new
    new.depths = old.depths and dict(old.depths)
    return new


def _is_view(array: Value, source: Value) -> bool:
    if not isinstance(array, np.ndarray) or not isinstance(source, np.ndarray) or array is source:
        return False
    return array.base is not None and (array.base is source or np.may_share_memory(array, source))


def _holds_numbers(array: Value) -> bool:
    return isinstance(array, np.ndarray) and array.dtype != object


def _table_differs(array: Value, entry: Entry) -> bool:
    """A table has no fingerprint, as reading one takes too long to do at each use."""
    return not isinstance(array, np.ndarray) and not np.array_equal(
        snapshot(array), entry.value, equal_nan=True
    )
