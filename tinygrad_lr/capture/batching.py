"""Doing what one turn of a loop did to one row, to all rows at once.

`z = np.dot(X[i], w)` becomes `X @ w`, and `total += z` becomes `total + z.sum(axis=0)`.
"""

import operator
from collections.abc import Callable, Mapping

import numpy as np

from ..engine.types import Key, Tree, Value
from . import translate
from .entry import Entry, entries_in, with_entries
from .values import Function

_ENTRY_BY_ENTRY = {"copy", "expit", "log_expit", "xlogy", "clip", "where", "astype"}
_RESHAPES = {"reshape", "ravel", "flatten", "squeeze", "expand_dims", "transpose"}


class CannotBatch(ValueError):
    pass


class RowNumber(int):
    """An index that goes up by one at each turn."""


class Batcher:
    """Makes a new entry for each entry of the turn, which is of one of three kinds.

    A shared value is the same at every turn. A value by row gets a first axis, with one place for each turn.
    A total is carried from turn to turn, and its new entry has the terms of all turns in it.
    """

    def __init__(self, turns: int, number: int) -> None:
        self.turns = turns
        self.number = number  # of the turn whose entries are given
        self.new: dict[Entry, Entry] = {}
        self.by_row: set[Entry] = set()
        self.totals: set[Entry] = set()
        self.made: list[Entry] = []

    def branch(self, now: Callable[[Entry], Entry], sources: list[Entry]) -> "Batcher":
        """A batcher for more entries of the same turn, in a replay that may have changed their sources."""
        other = Batcher(self.turns, self.number)
        other.new = {source: now(self.new.get(source, source)) for source in sources}
        other.by_row = self.by_row.intersection(sources)
        other.totals = self.totals.intersection(sources)
        return other

    def batch(self, entry: Entry) -> None:
        self.entry = entry
        if entry.inputs and (entry.opaque or entry.make):
            raise CannotBatch
        if not self.totals.isdisjoint(entry.inputs):
            new = self._total()
        elif not self.by_row.isdisjoint(entry.inputs) or _row_axis(entry) is not None:
            new = self._shaped(self._by_row(), entry.shape)
            self.by_row.add(entry)
        else:
            new = self._again(*self._new(entry.args))
        if new in self.made:
            new.depths = new.depths or entry.depths
        self.new[entry] = new

    def _new(self, nested: Tree) -> Tree:
        return with_entries(lambda entry: self.new.get(entry, entry), nested)

    def _is_by_row(self, operand: Tree) -> bool:
        return type(operand) is Entry and operand in self.by_row

    def _add(self, op: str, function: Function | None, *args: Tree, kwargs: Mapping[str, Tree] = {}) -> Entry:
        old = self.entry
        new = Entry(
            old.index,
            old.site,
            old.scope,
            op,
            function,
            args,
            kwargs,
            tuple(entries_in((args, kwargs))),
            None,
        )
        new.kept = new.redo({}) if function else old.value
        self.made.append(new)
        return new

    def _again(self, *args: Tree) -> Entry:
        return self._add(self.entry.op, self.entry.function, *args, kwargs=self._new(self.entry.kwargs))

    def _shaped(self, rows: Entry, shape: tuple[int, ...]) -> Entry:
        wanted = (self.turns, *shape)
        return rows if rows.shape == wanted else self._add("reshape", np.reshape, rows, wanted)

    def _lined_up(self, operand: Tree, axes: int) -> Tree:
        """NumPy lines shapes up from the right, so the first axis must stand clear of the others."""
        if not self._is_by_row(operand):
            if not self.by_row.isdisjoint(entries_in(operand)):
                raise CannotBatch
            return self._new(operand)
        return self._shaped(self.new[operand], (1,) * (axes - len(operand.shape)) + operand.shape)

    def _every_row(self, operand: Tree) -> Entry:
        if self._is_by_row(operand):
            return self.new[operand]
        shape = np.shape(operand.value if type(operand) is Entry else operand)
        return self._add("broadcast_to", np.broadcast_to, self._new(operand), (self.turns, *shape))

    def _sum(self, rows: Entry, axis: int) -> Entry:
        return self._add("sum", np.sum, rows, kwargs={"axis": axis})

    def _rows(self, row: int) -> slice:
        return slice(row - self.number, row - self.number + self.turns)

    def _total(self) -> Entry:
        entry = self.entry
        is_total = [type(part) is Entry and part in self.totals for part in entry.args]
        first, *rest = entry.args
        by_number = _row_axis(entry) is not None
        if by_number and entry.op == "index" and first.op == "assign" and first.args[1] == rest[0]:
            self.by_row.add(entry)  # what was just written
            return self._shaped(self._every_row(first.args[2]), entry.shape)
        self.totals.add(entry)
        if (
            by_number
            and entry.op == "assign"
            and type(rest[0]) is RowNumber
            and is_total == [True, False, False]
        ):
            written = self._shaped(self._every_row(rest[1]), first.shape[1:])
            return self._again(self.new[first], self._rows(rest[0]), written)
        if not by_number and entry.op in ("index", "assign", "copy") and is_total[0] and all(is_total[2:]):
            return self._again(*self._new(entry.args))
        if (entry.op, is_total) in (
            ("add", [True, False]),
            ("add", [False, True]),
            ("subtract", [True, False]),
        ):
            pairs = zip(entry.args, is_total, strict=True)
            return self._again(
                *[self.new[x] if total else self._sum(self._every_row(x), 0) for x, total in pairs]
            )
        raise CannotBatch

    def _by_row(self) -> Entry:
        entry = self.entry
        op, (first, *rest), axis = entry.op, entry.args, _row_axis(entry)
        if not self.by_row.isdisjoint(entries_in(entry.kwargs)):
            raise CannotBatch
        if op == "index" and axis is not None and not self._is_by_row(first):
            return self._picked(first, _parts(rest[0]), axis)
        if op == "index" and axis is None and not entries_in(rest):
            return self._again(self.new[first], (slice(None), *_parts(rest[0])))
        if op == "assign" and axis is None and not entries_in(rest[0]):
            key = (slice(None), *_parts(rest[0]))
            values = self._lined_up(rest[1], np.empty(entry.shape)[rest[0]].ndim)
            return self._again(self._every_row(first), key, values)
        if op == "matmul":
            return self._product(first, *rest)
        if op == "outer" and all(type(part) is Entry and len(part.shape) == 1 for part in entry.args):
            column = self._shaped(self._every_row(first), (*first.shape, 1))
            return self._add("multiply", operator.mul, column, self._lined_up(rest[0], 2))
        if op in _ENTRY_BY_ENTRY or isinstance(vars(np).get(op), np.ufunc):
            axes = max(len(source.shape) for source in entry.inputs)
            return self._again(*[self._lined_up(part, axes) for part in entry.args])
        if op in ("sum", "array") and isinstance(first, list | tuple) and not rest:
            stacked = self._add("stack", _stack, list(map(self._every_row, first)))
            return self._sum(stacked, 1) if op == "sum" else stacked
        if op == "transpose" and len(entry.shape) == 2 and min(entry.shape) > 1:
            return self._add(op, np.transpose, self.new[first], (0, 2, 1))
        if op in _RESHAPES and self._is_by_row(first):
            return self.new[first]
        if op in ("sum", "mean", "max") and self._is_by_row(first) and np.size(entry.value) == 1:
            rows = self._shaped(self.new[first], (np.size(first.value),))
            return self._add(op, vars(np)[op], rows, kwargs={"axis": 1})
        raise CannotBatch

    def _picked(self, array: Entry, key: tuple[Key, ...], axis: int) -> Entry:
        rows, picked = self._rows(key[axis]), self._new(array)
        if len(key) > 1 or (rows.start, rows.stop) != (0, array.shape[0]):
            picked = self._again(picked, (*key[:axis], rows, *key[axis + 1 :]))
        is_column = axis == 1 and isinstance(key[0], slice)
        return self._add("transpose", np.transpose, picked) if is_column else picked

    def _product(self, left: Tree, right: Tree) -> Entry:
        if type(left) is not Entry or type(right) is not Entry:
            raise CannotBatch
        a, b = self._new((left, right))
        axes = len(left.shape), len(right.shape)
        if 0 in axes:
            return self._add("multiply", operator.mul, *[self._lined_up(x, max(axes)) for x in (left, right)])
        if not self._is_by_row(right) or axes == (2, 2):
            return self._add("matmul", operator.matmul, a, b)
        if not self._is_by_row(left) and axes[1] == 1:
            return self._add(
                "matmul", operator.matmul, b, self._add("transpose", np.transpose, a) if axes[0] > 1 else a
            )
        if axes == (1, 1):
            return self._sum(self._add("multiply", operator.mul, a, b), 1)
        raise CannotBatch


def _parts(key: Key) -> tuple[Key, ...]:
    return key if isinstance(key, tuple) else (key,)


def _row_axis(entry: Entry) -> int | None:
    """Which part of an index is the row's number."""
    key = _parts(entry.args[1]) if entry.op in ("index", "assign") and len(entry.args) > 1 else ()
    return next((axis for axis, part in enumerate(key) if type(part) is RowNumber), None)


def _stack(parts: list[Value]) -> Value:
    return np.stack(list(map(translate.as_array, parts)), axis=1)
