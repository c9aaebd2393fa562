"""Rolling up a long loop over rows, so that the tape holds one turn in place of thousands.

If the first turns are all alike, and only add to totals, the rest of the loop runs off the tape. Then one
turn is done again for all rows at once. It replaces the others only if its totals are the program's own.
"""

from __future__ import annotations

import ast
import operator
from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter

import numpy as np

from ..engine.types import Key, Tree, Value
from .batching import Batcher, CannotBatch, RowNumber
from .entry import Entry, entries_in, with_entries
from .recorder import Recorder
from .source import Site
from .tape import Long, Loop, Scope
from .values import agree, is_numeric

NOT_ALIKE = "a long loop"  # the op of its results, if its later turns were not like the first
TURNS_SEEN = 4
FEWEST_ROWS = 200  # a shorter loop is quick enough turn by turn
_CHOICES = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
_FAILURES = (CannotBatch, ValueError, TypeError, IndexError, AttributeError, KeyError)
_KEEPING = {"append", "extend", "insert", "add", "update", "put", "appendleft", "setdefault"}


def plan_roll(recorder: Recorder, loop: Loop) -> Roll | None:
    """A plan, if the turns so far show that the loop can be rolled up."""
    *_, earlier, before, last = loop.turns
    previous = recorder.tape.entries[earlier.stop : before.stop]
    entries = recorder.tape.entries[before.stop : last.stop]
    if not any(map(_picks_next_row, previous, entries)):
        return None
    try:
        roll = Roll(recorder, loop, dict(zip(previous, entries, strict=True)))
        roll.batched(TURNS_SEEN, lambda entry: entry.value)
    except _FAILURES:
        return None
    return roll


def _picks_next_row(old: Entry, entry: Entry) -> bool:
    if not (old.op == entry.op == "index" and len(old.args) == len(entry.args) == 2):
        return False
    axes = zip(np.index_exp[old.args[1]], np.index_exp[entry.args[1]], entry.args[0].shape, strict=False)
    return any(type(a) is type(b) is int and b == a + 1 and size >= FEWEST_ROWS for a, b, size in axes)


class Roll:
    def __init__(self, recorder: Recorder, loop: Loop, successors: dict[Entry, Entry]) -> None:
        self.recorder = recorder
        self.tape = tape = recorder.tape
        self.loop = loop
        self.turn = loop.turns[-1]
        self.successors = successors  # for each entry of the turn before, the same one of this turn
        self.entries = list(successors.values())
        self.first = self.entries[0].index
        recent = tape.assignments[bisect_left(tape.assignments, self.first, key=attrgetter("stop")) :]
        self.runs = [run for run in recent if self.turn in run.scope.chain()]
        self.named = {run.target: run.value for run in self.runs if run.scope.call is self.turn.call}
        self.keys = self._keys()
        self.starts = self._starts()
        self.lists = self._lists()
        self.variables: dict[tuple[Site, Scope], dict[str, Tree]] = {}  # of one row, at each statement

    def _keys(self) -> dict[Entry, Key]:
        """Compare the two turns. They may differ only in the row that their indexes pick."""
        keys = {}
        for old, entry in self.successors.items():
            is_branch = entry.op in _CHOICES and not entry.shape
            is_outside = entry.index >= self.turn.start and self.turn not in entry.scope.chain()
            if (old.site, old.op) != (entry.site, entry.op) or is_branch or is_outside:
                raise CannotBatch
            if not entry.inputs and not agree(old.value, entry.value):
                raise CannotBatch
            if entry.op in ("index", "assign"):
                keys[entry] = _marked(old.args[1], entry.args[1])
        return keys

    def _lists(self) -> list[tuple[list[Value], Entry]]:
        """The lists that get one item at each turn. A value may leave the loop in no other way."""
        lists = [] if isinstance(self.loop.site.node, ast.For) else [self.loop.items]
        for run in self.runs:
            changes_an_array = type(run.value) is Entry and run.value.previous is not None
            match run.site.node:
                case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"))) if run.scope is self.turn:
                    lists.append(self._real_variables()[name])
                case ast.Expr(ast.Call(ast.Attribute(_, method))) if method in _KEEPING:
                    raise CannotBatch
            grows = isinstance(run.value, list | tuple | Long) and run.target in _reads(run.site.node)
            if (run.key and not changes_an_array) or grows or "yield" in run.site.text:
                raise CannotBatch
        items = [self.recorder.known(found[-1]) for found in lists]
        if not all(item in self.entries for item in items) or len(set(map(id, lists))) < len(lists):
            raise CannotBatch
        return [(found, item) for found, item in zip(lists, items, strict=True) if item]

    def _real_variables(self) -> dict[str, Value]:
        call = self.turn.call
        return call.frame.f_locals if call.frame else call.globals

    def _starts(self) -> dict[Entry, Entry]:
        """For each total that the turn took over, what it was before the loop."""
        starts = {}
        for entry in self.entries:
            for source in entry.inputs:
                if self.loop.start <= source.index < self.first and source.inputs and source not in starts:
                    if source not in self.successors or source not in entry.args:
                        raise CannotBatch
                    alike = (
                        other for other in self.tape.entries[self.loop.start :] if other.site is entry.site
                    )
                    starts[source] = next(x for x in alike if x.op == entry.op).args[entry.args.index(source)]
        if not all(type(x) is Entry and (x.index < self.loop.start or not x.inputs) for x in starts.values()):
            raise CannotBatch
        for end in map(self.successors.__getitem__, starts):
            if end.previous is None and end not in entries_in(
                self.named
            ):  # its last value could not be found
                raise CannotBatch
        return starts

    @np.errstate(all="ignore")
    def batched(self, turns: int, real_total: Callable[[Entry], Value]) -> Batcher:
        """The entries for so many turns, which are checked against the one turn and the real totals."""
        batcher = Batcher(turns, self.turn.number)
        batcher.new |= self.starts
        batcher.totals |= self.starts.keys()
        for entry in self.entries:
            if entry in self.keys:
                entry.args = (entry.args[0], self.keys[entry], *entry.args[2:])
            batcher.batch(entry)
            if entry in batcher.by_row and not agree(batcher.new[entry].value[self.turn.number], entry.value):
                raise CannotBatch
        for end in map(self.successors.__getitem__, self.starts):
            if end not in batcher.totals or not agree(batcher.new[end].value, real_total(end)):
                raise CannotBatch
        return batcher

    def finish(self) -> bool:
        """The loop is over. Say whether it could be rolled up."""
        recorder, variables, turns = self.recorder, self._real_variables(), self.loop.count
        real = {
            held.entry: held.reference() for held in recorder.arrays.values() if held.entry in self.entries
        }
        real |= {
            x: variables[name] for name, x in self.named.items() if type(x) is Entry and name in variables
        }
        real = {entry: value for entry, value in real.items() if is_numeric(value)}
        try:
            self.batcher = self.batched(turns, real.__getitem__)
            if not all(
                agree(np.array(items[-turns:]), self.batcher.new[item].value) for items, item in self.lists
            ):
                raise CannotBatch
        except _FAILURES:
            listed = [
                (item, value) for items, item in self.lists for value in items[-turns:] if is_numeric(value)
            ]
            for entry, value in (*real.items(), *listed):
                recorder.note(self.loop.site, NOT_ALIKE, None, (entry,), value)
            return False
        for run in self.runs:
            self.variables[run.site, run.scope] = self._with_row_numbers(
                self.tape.variables(run.scope, run.start)
            )
        self._replace_turns()
        recorder.forget_rows_since(self.loop.start)
        for entry, value in real.items():
            new = self.batcher.new.get(entry, entry)
            if entry in self.batcher.by_row:  # a variable keeps the last row's value
                recorder.note(entry.site, "index", operator.getitem, (new, -1), value)
            else:
                recorder.stands_for(value, new)
        for items, item in self.lists:
            recorder.are_rows_of(items[-turns:], self.batcher.new[item])
        return True

    def _with_row_numbers(self, variables: dict[str, Tree]) -> dict[str, Tree]:
        node = self.loop.site.node
        target = node.target if isinstance(node, ast.For) else node.generators[0].target
        counters = {part.id for part in ast.walk(target) if isinstance(part, ast.Name)}
        return variables | {
            name: RowNumber(variables[name]) for name in counters if type(variables.get(name)) is int
        }

    def for_all_rows(
        self, value: Tree, made: list[Entry], now: Callable[[Entry], Entry]
    ) -> tuple[Tree, list[Entry]]:
        """In a replay: from what a new statement makes and gives for one row, the same for all rows."""
        sources = {source for entry in made for source in entry.inputs}.union(entries_in(value))
        batcher = self.batcher.branch(now, list(sources.difference(made)))
        try:
            for entry in made:
                batcher.batch(entry)
        except _FAILURES:
            raise CannotBatch from None
        return with_entries(batcher.new.__getitem__, value), batcher.made

    def _replace_turns(self) -> None:
        tape, loop, turn, new = self.tape, self.loop, self.turn, self.batcher.new
        inputs = [entry for entry in tape.entries[loop.start : self.first] if not entry.inputs]
        kept = inputs + self.batcher.made
        old_indexes = [entry.index for entry in kept]
        tape.entries[loop.start :] = kept
        for index, entry in enumerate(kept, loop.start):
            entry.index = entry.order = index
        for entry in self.entries:
            if entry.previous in new:
                new[entry].previous = new[entry.previous]
                new[entry.previous].next = new[entry]

        def time(old: int) -> int:
            return old if old <= loop.start else loop.start + bisect_left(old_indexes, old)

        def values(nested: Tree) -> Tree:
            return with_entries(lambda entry: new.get(entry, entry), nested)

        while tape.assignments and _is_in(tape.assignments[-1].scope, loop):
            tape.runs_of[tape.assignments.pop().site].pop()
        for run in self.runs:
            moved = run._replace(value=values(run.value), start=time(run.start), stop=time(run.stop))
            tape.assignments.append(moved)
            tape.runs_of[run.site].append(moved)
        tape.calls[:] = [call for call in tape.calls if not _is_in(call, loop) or turn in call.chain()]
        tape.loops[:] = [
            inner for inner in tape.loops if not _is_in(inner.parent, loop) or turn in inner.parent.chain()
        ]
        calls = [call for call in tape.calls if turn in call.chain()]
        inner_turns = [scope for inner in tape.loops if turn in inner.parent.chain() for scope in inner.turns]
        for scope in (turn, *calls, *inner_turns):
            scope.start, scope.stop = time(scope.start), time(scope.stop or 0)
        for call in (turn.call, *calls):
            for history in call.history.values():
                recent = [(when, value) for when, value in history if when >= self.first]
                history[:] = [(time(when), value) for when, value in history if when <= loop.start]
                history += [(time(when), values(value)) for when, value in recent]
        for call in calls:
            call.arguments, call.result = values((call.arguments, call.result))
        turn.start = loop.start
        loop.turns[:] = [turn]
        loop.roll = self


def _reads(statement: ast.stmt) -> set[str]:
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    return {
        name.id for name in names if isinstance(name.ctx, ast.Load) or isinstance(statement, ast.AugAssign)
    }


def _is_in(scope: Scope, loop: Loop) -> bool:
    return any(outer.kind == "turn" and outer.loop is loop for outer in scope.chain())


def _marked(before: Key, key: Key) -> Key:
    """The key, with a RowNumber where it is one more than in the turn before."""
    if isinstance(key, tuple):
        return tuple(_marked(*pair) for pair in zip(before, key, strict=True))
    if isinstance(key, int) and key == before + 1:
        return RowNumber(key)
    if entries_in(key) or not np.array_equal(before, key):
        raise CannotBatch
    return key
