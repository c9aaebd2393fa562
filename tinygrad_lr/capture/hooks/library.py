"""Calling a library for the program, and noting what came back or what was changed."""

from __future__ import annotations

import copy
import functools
import operator
from collections.abc import Hashable, Iterator
from types import FunctionType, MethodType
from typing import TYPE_CHECKING

import numpy as np

from ...engine.operations import SCATTER
from ...engine.types import Key, Tree, Value
from .. import translate
from ..entry import Entry, entries_in
from ..source import Site
from ..values import Function, is_array, is_numeric
from .callbacks import Callbacks, pieces_of

if TYPE_CHECKING:
    from ..watcher import Watcher

_ITERATE = {zip, enumerate, reversed, iter, list, tuple, sorted, map, filter, functools.reduce}
_USE_UP = {"sum", "max", "min", "prod", "mean", "array"}  # they may be given a generator
_CHANGE_FIRST = {"fill", "sort", "resize", "put", "partition", "insert"}  # as methods
_CHANGE_ARGUMENT = {"shuffle", "copyto", "put", "putmask", "place", "fill_diagonal", "put_along_axis"}
_MOST_PARTS = 100_000  # of a list that is noted number by number


class LibraryCall:
    """Stands in for a library's function in one call."""

    def __init__(self, watcher: Watcher, site: Site, function: Function) -> None:
        self.watcher = watcher
        self.recorder = watcher.recorder
        self.site = site
        self.function = function

    def __call__(self, /, *args: Tree, **kwargs: Tree) -> Value:
        try:
            result = self._run(args, kwargs) if self.watcher.on else self.function(*args, **kwargs)
        except Exception as error:
            self.watcher.failed(self.site, error, self.function, args)
            raise
        if self.site.on_value:
            self.site.on_value(result)
        return result

    def _run(self, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
        function, watcher = self.function, self.watcher
        owner: Value = getattr(function, "__self__", None)
        name = getattr(function, "__name__", "")
        if function is print or function is str or function is repr or name == "format":
            text = function(*(watcher.printed(self.site, part) for part in args), **kwargs)
            if text and (shown := list(filter(None, map(self.recorder.known, args)))):
                watcher.made_from[id(text)] = (text, shown)  # it may be read back as a number
            return text
        if pieces := pieces_of(function, args, kwargs):
            return Callbacks(watcher, self.site).call(functools.partial(function, *args, **kwargs), pieces)
        if name == "dot" and hasattr(owner, "toarray"):
            product = translate.of_sparse("matmul", operator.matmul, owner, None)
            return self._noted(*product, (owner, *args), kwargs, skip=1)
        if is_numeric(owner):
            return self._noted(*translate.of_method(owner, name), (owner, *args), kwargs, skip=1)
        if isinstance(owner, list | dict | str):
            return function(*args, **kwargs)
        if not isinstance(function, Hashable):
            return self._noted(type(function).__name__, None, args, kwargs)
        if function in _ITERATE or getattr(function, "__module__", "") == "itertools":
            return function(*map(self._for_iterating, args), **kwargs)
        if str(getattr(function, "__module__", "")).startswith("scipy.optimize"):
            with watcher.optimiser(self.site, function, args, kwargs):
                kwargs = {key: watcher.watched(part) or part for key, part in kwargs.items()}
                return function(*(watcher.watched(part) or part for part in args), **kwargs)
        op, again = translate.of_function(function)
        if op in _USE_UP and again and args and isinstance(args[0], Iterator) and function is not np.array:
            args = (list(args[0]), *args[1:])
        return self._noted(op, again, args, kwargs)

    def _for_iterating(self, part: Value) -> Value:
        if callable(part):
            return self.watcher.call_to(self.site, part)
        items = self.watcher.items(self.site, part)
        return list(items) if self.function is reversed and items is not part else items

    def _arguments(self, args: tuple[Value, ...], kwargs: dict[str, Value], skip: int) -> tuple[Value, Value]:
        site, entries_for = self.site, self.recorder.entries_for
        noted = [
            part if at - skip in site.literals else entries_for(part, site) for at, part in enumerate(args)
        ]
        named = {
            key: part if key in site.literals else entries_for(part, site) for key, part in kwargs.items()
        }
        return tuple(noted), named

    def _noted(
        self,
        op: str,
        again: Function | None,
        args: tuple[Value, ...],
        kwargs: dict[str, Value],
        skip: int = 0,
    ) -> Value:
        changed = self._changed_by(op, args, kwargs, is_method=bool(skip))
        if changed is not None:
            noted, named = self._arguments(args, kwargs, skip)
            result = self.function(*args[skip:], **kwargs)
            self.recorder.note_change(self.site, *self._change(op, again, noted, named, changed))
            return result
        entries = self.recorder.tape.entries
        before = len(entries)
        result = self.function(*map(self._reporting, args[skip:]), **kwargs)
        # The library may have used what the learner's callbacks computed, or what it was given earlier.
        owner = getattr(self.function, "__self__", None)
        called_back = entries[before:] + self.watcher.sources_in(self.function, owner, *args)
        if self.function in (max, min) and len(args) == 2 and any(map(is_numeric, args)):
            self.watcher.note_test(self.site, "greater", operator.gt, *args, args[0] > args[1])
        if not self.watcher.on or self.recorder.known(result):
            return result
        if is_numeric(result):
            noted, named = self._arguments(args, kwargs, skip)
            if called_back:
                again, noted = None, (*noted, called_back)
            self._note_result(op, again, noted, named, result, args[0] if args else None)
        elif self.function in (copy.deepcopy, copy.copy):
            self._copies(args[0], result, set())
        elif op in ("tolist", "to_list") and np.size(args[0]) <= _MOST_PARTS:
            self._parts(self.recorder.entry_for(args[0], self.site), result, ())
        elif isinstance(result, list | tuple) and any(map(is_numeric, result[:2])):
            self._several(op, again, *self._arguments(args, kwargs, skip), result, args[0] if args else None)
        else:
            if not hasattr(result, "toarray") and (called_back or any(map(is_numeric, args))):
                given = entries_in(self._arguments(args, kwargs, skip))
                self.watcher.came_from(self.site, op, called_back + given, result)
            self.watcher.unwatched(self.site, result)
        return result

    def _reporting(self, part: Value) -> Value:
        return (self.watcher.watched(part) or part) if type(part) in (FunctionType, MethodType) else part

    def _note_result(
        self, op: str, again: Function | None, args: Tree, kwargs: Tree, result: Value, first: Value
    ) -> None:
        if not entries_in((args[1:] if op in translate.SHAPE_ONLY else args, kwargs)):
            again, args, kwargs = None, (), {}
        elif again and not is_array(result) and (type(result) is float or op == "copy"):
            again = translate.reshaped(again, ())  # math.exp and float() also take an array of one number
        if op == "array" and len(args) == 1 and type(args[0]) is Entry:
            op = "copy"
        self.recorder.note(self.site, op, again, args, result, kwargs, first)

    def _changed_by(
        self, op: str, args: tuple[Value, ...], kwargs: dict[str, Value], is_method: bool
    ) -> Value:
        """The array that the call changes in place, or None."""
        changed = kwargs.get("out")
        by_name = op in (_CHANGE_FIRST if is_method else _CHANGE_ARGUMENT) or op.endswith(".at")
        if isinstance(self.function, np.ufunc) and len(args) > self.function.nin:
            changed = args[-1]
        elif args and (
            by_name or kwargs.get("inplace") or (op == "nan_to_num" and not kwargs.get("copy", 1))
        ):
            changed = args[0]
        changed = changed[0] if isinstance(changed, tuple) else changed
        return changed if is_array(changed) else None

    def _change(
        self, op: str, again: Function | None, args: Tree, kwargs: Tree, array: Value
    ) -> tuple[Value, ...]:
        """What to note of a call that changed the array."""
        if op in ("fill", "copyto") and not kwargs:
            return "assign", translate.assign, (args[0], ..., args[1]), array
        if op in ("add.at", "subtract.at"):
            return op, functools.partial(_add_at, op == "subtract.at"), args, array
        if op in _CHANGE_FIRST | _CHANGE_ARGUMENT or op.endswith(".at") or "inplace" in kwargs:
            return op, None, args, array, kwargs
        if isinstance(self.function, np.ufunc):
            *args, old = args if len(args) > self.function.nin else (*args, entries_in(kwargs["out"])[0])
            if "where" in kwargs and again:
                return (
                    "where",
                    lambda keep, old, *args: np.where(keep, again(*args), old),
                    (kwargs["where"], old, *args),
                    array,
                )
        kwargs = {key: part for key, part in kwargs.items() if key not in ("out", "copy")}
        return op, again, tuple(args), array, kwargs

    def _several(
        self, op: str, again: Function | None, args: Tree, kwargs: Tree, results: Tree, source: Value
    ) -> None:
        """A call with several results, such as np.split."""
        for place, result in enumerate(results):
            if is_numeric(result) and not self.recorder.known(result):
                one = again and functools.partial(_one_result, again, place)
                self.recorder.note(self.site, op, one, args, result, kwargs, source)

    def _parts(self, array: Entry, nested: Tree, key: tuple[int, ...]) -> None:
        if isinstance(nested, list):
            for place, part in enumerate(nested):
                self._parts(array, part, (*key, place))
        elif isinstance(nested, float):
            self.recorder.note(self.site, "index", operator.getitem, (array, key), nested)

    def _copies(self, original: Value, copied: Value, seen: set[int]) -> None:
        """Go through an object and its copy side by side."""
        if original is copied or id(copied) in seen:
            return
        seen.add(id(copied))
        if is_numeric(copied):
            entry = self.recorder.entry_for(original, self.site)
            self.recorder.note(self.site, "copy", translate.same, (entry,), copied)
            return
        for pair in zip(_contents(original), _contents(copied), strict=False):
            self._copies(*pair, seen)


def _one_result(function: Function, place: int, /, *args: Tree, **kwargs: Tree) -> Value:
    return function(*args, **kwargs)[place]


def _add_at(subtract: bool, array: Value, key: Key, values: Value) -> Value:
    key = key if isinstance(key, tuple) else (key,)
    values = np.broadcast_to(values, np.broadcast_to(0, array.shape)[key].shape)
    added = SCATTER(values, array.shape, *key)
    return array - added if subtract else array + added


def _contents(value: Value) -> Value:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, FunctionType | MethodType | type):
        return ()
    return (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values()
