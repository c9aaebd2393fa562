"""Running a stretch of the tape again, with other values or with one statement replaced."""

from __future__ import annotations

import ast
import textwrap
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from operator import attrgetter

import numpy as np

from ..engine.types import Tree, Value
from .batching import CannotBatch
from .entry import Entry, entries_in, sources_of, with_entries
from .source import Site, Source
from .tape import Assignment, Long, Tape

_PLACES = ast.Attribute | ast.Subscript | ast.Call  # what may be known by its text, besides a name
_START = attrgetter("start")


class Opaque(TypeError):
    """A value that matters came from an operation that cannot be done again."""

    def __init__(self, entry: Entry, why: str = "") -> None:
        self.entry = entry
        line = entry.site.line
        what = "changes an array in a way that" if entry.op == "unknown change" else f"uses {entry.op}, which"
        super().__init__(f"line {line.number} of {line.file}, `{line.text}`, {what} cannot be followed{why}")


class ReplayError(ValueError):
    """The replaced statement, or something after it, does not run."""


@np.errstate(all="ignore")
def replay(
    tape: Tape,
    entries: Iterable[Entry],
    values: Mapping[Entry, Value] | None = None,
    fixes: Mapping[Site, str] | None = None,
    since: int | None = None,
) -> dict[Entry, Entry]:
    """Map each of the entries, and each that changed on the way to them, to what it would have been.

    A value may be another entry. A fix is the new text of a statement. It applies from the index `since` on,
    which by default is that of the oldest entry given. Branches are taken as they were.
    """
    wanted = list(entries)
    values = values or {}
    if since is None:
        since = min(entry.index for entry in (*wanted, *values))
    first = min([since, *(entry.index for entry in values)])
    end = max(entry.index for entry in wanted) + 1
    due = _fixes_by_time(tape, fixes or {}, since, end)
    again = _Replay()
    for entry, value in values.items():
        if value is not entry:  # an entry that stands for itself is held as it was
            again.new[entry] = (
                value if isinstance(value, Entry) else again.like(entry, "input", (), {}, value)
            )
    # A new statement may read values that the old one did not, so then every entry counts.
    for entry in tape.entries[first:end] if due else sources_of(*wanted, since=first):
        if entry not in values:
            again.redo(entry)
        for statement, runs in due.get(entry.index, ()):
            statement.run_instead_of(runs, again, entry.index)
    changed = {old: new for old, new in again.new.items() if old not in again.errors}
    return changed | {entry: again.now(entry) for entry in wanted}


def _fixes_by_time(
    tape: Tape, fixes: Mapping[Site, str], since: int, end: int
) -> dict[int, list[tuple[_Statement, list[Assignment]]]]:
    """Each run of a fixed statement, under the index of the entry after which it takes effect."""
    due: dict[int, list[tuple[_Statement, list[Assignment]]]] = {}
    for site, text in fixes.items():
        statement = _Statement(tape, site, text)
        in_time = (run for run in tape.runs_of.get(site, ()) if since <= run.start <= end)
        for _, group in groupby(in_time, key=attrgetter("start", "scope")):
            runs = list(group)  # `a, b = ...` has one for each name
            given = entries_in([run.value for run in runs]) + _writes_of(tape, runs[0])[:1]
            time = max([since, runs[0].start - 1, *(entry.index for entry in given)])
            due.setdefault(time, []).append((statement, runs))
    return due


def _writes_of(tape: Tape, run: Assignment) -> list[Entry]:
    """For `array[key] = values`: the array afterwards."""
    made = tape.entries[max(run.start, run.stop - 3) : run.stop]
    return [entry for entry in made if entry.op == "assign" and entry.site.statement is run.site]


class _Replay:
    def __init__(self) -> None:
        self.new: dict[Entry, Entry] = {}
        self.next_use: dict[Entry, Entry] = {}  # these are replaced only where they are next read
        self.other_names: dict[Entry, str] = {}  # after `a = b`, a new `a` must leave `b` as it was
        self.errors: dict[Entry, Exception] = {}  # raised only if the entry turns out to matter

    def now(self, entry: Entry) -> Entry:
        if entry in self.errors:
            raise self.errors[entry]
        return self.new.get(entry, entry)

    def like(self, old: Entry, op: str, args: Tree, kwargs: Tree, value: Value) -> Entry:
        inputs = tuple(entries_in((args, kwargs)))
        new = Entry(
            old.index, old.site, old.scope, op, old.function if inputs else None, args, kwargs, inputs, value
        )
        new.order = old.order
        new.depths, new.make, new.printed = old.depths, old.make, old.printed
        new.previous = old.previous and self.new.get(old.previous, old.previous)
        return new

    def redo(self, old: Entry) -> None:
        once = {source: self.next_use.pop(source) for source in old.inputs if source in self.next_use}
        for source in old.inputs:
            if source in self.other_names and self.other_names[source] in _names_in(old.site.node):
                once[source] = source
        if not once and not any(source in self.new or source in self.errors for source in old.inputs):
            return
        try:
            args, kwargs = with_entries(
                lambda entry: once.get(entry) or self.now(entry), (old.args, dict(old.kwargs))
            )
            if old.opaque:
                raise Opaque(old)
            new = self.like(old, old.op, args, kwargs, None)
            new.kept = new.redo({})
            new.trust()
            self.new[old] = new
        except (Opaque, ReplayError) as error:
            self.errors[old] = error
        except Exception as error:  # any function of NumPy's may be here
            self.errors[old] = ReplayError(f"line {old.site.line.number} would fail: {error}")


class _Statement:
    """The new text of a statement."""

    def __init__(self, tape: Tape, site: Site, text: str) -> None:
        self.tape = tape
        self.site = site
        padded = "\n" * (site.node.lineno - 1) + textwrap.dedent(text).strip()  # to keep its line number
        self.source = Source(padded, site.source.file, site.source.cell)
        try:
            (node,) = ast.parse(padded).body
        except (SyntaxError, ValueError):
            raise ReplayError(f"`{text}` is not one statement") from None
        self.targets, self.expression = _parts_of(node)
        runs = tape.runs_of.get(site, ())
        self.is_write = bool(runs and _writes_of(tape, runs[0])) and isinstance(
            self.targets[0], ast.Subscript
        )
        if self.is_write:  # the key may have changed too
            keys = ast.parse("__import__('numpy').s_", mode="eval").body
            key = ast.Subscript(keys, self.targets[0].slice, ast.Load())  # type: ignore[attr-defined]
            self.expression = ast.copy_location(
                ast.Tuple([key, self.expression], ast.Load()), self.expression
            )
        nodes = [node for node in ast.walk(self.expression) if isinstance(node, ast.expr)]
        own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        places = [node for node in nodes if isinstance(node, ast.Name | _PLACES)]
        self.reads = {ast.unparse(node) for node in places if not own & _names_in(node)}
        self.writes = set(map(ast.unparse, self.targets))
        self.codes: dict[frozenset[str], Value] = {}

    def run_instead_of(self, runs: list[Assignment], again: _Replay, time: int) -> None:
        variables = self.tape.variables(runs[0].scope, runs[0].start, self.reads | self.writes)
        if runs[0].start == runs[0].stop:  # `a = b` takes no time, so by then `a` already has its new value
            variables |= self.tape.variables(runs[0].scope, runs[0].start - 1, self.writes)
        for text, entry in runs[
            0
        ].scope.call.whole_numbers.items():  # b = 0 may have been given another value
            if entry in again.new and variables.get(text) is entry.kept:
                variables[text] = entry
        value, made = self._outcome(runs[0], variables, again)
        for place, entry in enumerate(made, 1):
            entry.index = time
            entry.order = time + place / (len(made) + 1)
        if self.is_write:
            key, values = value
            self._write(runs[0], key, values, again)
            return
        old_values = {run.target: run.value for run in runs}
        for target in self.targets:
            for text, part in _unpacked(target, value):
                # A statement with a new target leaves the variable's old value to be replaced.
                old = old_values.get(text, variables.get(text))
                if len(entries_in(old)) != len(entries_in(part)) or not entries_in(old):
                    raise ReplayError(f"the tape does not show where the new {text} is used")
                for before, after in zip(entries_in(old), entries_in(part), strict=True):
                    if after.site.source is self.source or not after.depths:
                        after.depths = before.depths
                    again.errors.pop(before, None)
                    # `return x` hands on a value that the caller may also hold under another name.
                    is_shared = text == "return" and before.index < runs[0].scope.call.start
                    was = getattr(self.site.node, "value", None)
                    is_alias = isinstance(self.site.node, ast.Assign) and isinstance(was, ast.Name)
                    if is_alias and was.id != text and before not in again.new:  # type: ignore[union-attr]
                        again.other_names[before] = was.id  # type: ignore[union-attr]
                    (again.next_use if is_shared else again.new)[before] = after

    def _outcome(
        self, run: Assignment, variables: dict[str, Value], again: _Replay
    ) -> tuple[Tree, list[Entry]]:
        """The new statement's value, and the entries that it made."""
        rolls = [scope.loop.roll for scope in run.scope.chain() if scope.kind == "turn" and scope.loop.roll]
        if not rolls:
            return self._evaluate(run, variables | self._results_of_calls(run), again.now)
        roll, *outer = rolls
        if outer:
            raise ReplayError("the statement is in two long loops")
        value, made = self._evaluate(run, roll.variables[run.site, run.scope], lambda entry: entry)
        try:
            return roll.for_all_rows(value, made, again.now)
        except CannotBatch:
            raise ReplayError("the new statement cannot be done for all rows at once") from None

    def _write(self, run: Assignment, key: Tree, values: Tree, again: _Replay) -> None:
        for old in _writes_of(self.tape, run)[:1]:
            new = again.like(old, old.op, (again.now(old.args[0]), key, values), {}, None)
            new.order = old.order + 0.999
            try:
                new.kept = new.redo({})
            except (TypeError, ValueError, IndexError) as error:
                raise ReplayError(f"the new statement would fail: {error}") from None
            again.errors.pop(old, None)
            again.new[old] = new

    def _results_of_calls(self, run: Assignment) -> dict[str, Value]:
        """What the statement's calls of the learner's functions gave, so that they need not run again."""
        calls = self.tape.calls
        during = calls[bisect_left(calls, run.start, key=_START) : bisect_right(calls, run.stop, key=_START)]
        own = [call for call in during if call.called_from is self.site and call.parent is run.scope]
        written = (
            [node for node in _calls_in(self.site.node) if self._is_learners(node.func, run)] if own else []
        )
        if len(written) != len(own):
            return {}
        return {ast.unparse(node): call.result for node, call in zip(written, own, strict=True)}

    def _is_learners(self, function: ast.expr, run: Assignment) -> bool:
        name, *attributes = ast.unparse(function).split(".")
        call = run.scope.call
        found = self.tape.variables(run.scope, run.start, [name]).get(name, call.globals.get(name))
        for attribute in attributes:
            found = getattr(found, attribute, None)
        return self.tape.watcher.watched(found) is not None

    def _evaluate(
        self, run: Assignment, variables: dict[str, Value], now: Callable[[Entry], Entry]
    ) -> tuple[Tree, list[Entry]]:
        watcher = self.tape.watcher
        known = frozenset(self.reads & variables.keys())
        with watcher.aside(run.scope) as recorder:
            namespace = {"np": np, **run.scope.call.globals}
            for text in known:
                held = with_entries(now, variables[text])
                namespace[text] = held.container if isinstance(held, Long) else recorder.real_values(held)
            if known not in self.codes:
                body = _AsNames(known).visit(ast.parse(ast.unparse(self.expression), mode="eval")).body
                statement = ast.Assign([ast.Name("<value>", ast.Store())], body)
                for node in ast.walk(statement):
                    ast.copy_location(node, self.expression)
                self.codes[known] = watcher.compile(self.source, ast.Module([statement], []))
            try:
                exec(self.codes[known], namespace)
            except Exception as error:  # the learner's functions may raise anything
                raise ReplayError(f"the new statement would fail: {error}") from None
            return recorder.entries_for(namespace["<value>"], self.site), recorder.tape.entries


class _AsNames(ast.NodeTransformer):
    """Makes each known text, such as `self.W`, one variable."""

    def __init__(self, known: frozenset[str]) -> None:
        self.known = known

    def visit(self, node: ast.AST) -> Value:
        if isinstance(node, _PLACES) and ast.unparse(node) in self.known:
            return ast.Name(ast.unparse(node), ast.Load())
        return self.generic_visit(node)


def _calls_in(node: ast.AST) -> list[ast.Call]:
    """In the order in which they are made."""
    inner = [call for part in ast.iter_child_nodes(node) for call in _calls_in(part)]
    return [*inner, node] if isinstance(node, ast.Call) else inner


def _names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _parts_of(node: ast.stmt) -> tuple[list[ast.expr], ast.expr]:
    match node:
        case ast.Assign(targets, value):
            return targets, value
        case ast.AnnAssign(target, _, ast.expr() as value):
            return [target], value
        case ast.AugAssign(target, op, value):
            return [target], ast.copy_location(
                ast.BinOp(ast.parse(ast.unparse(target), mode="eval").body, op, value), node
            )
        case ast.Return(ast.expr() as value):
            return [ast.Name("return")], value
    raise ReplayError("only an assignment or a return can be replayed")


def _unpacked(target: ast.expr, value: Value) -> list[tuple[str, Value]]:
    if isinstance(target, ast.Tuple | ast.List) and isinstance(value, tuple | list):
        return [
            pair for inner, part in zip(target.elts, value, strict=False) for pair in _unpacked(inner, part)
        ]
    return [(ast.unparse(target), value)]
