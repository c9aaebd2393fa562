"""Calling a library for the program, and noting what came back or what was changed."""

from __future__ import annotations

import copy
import functools
import operator
from collections.abc import Hashable, Iterator
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine.operations import SCATTER
from . import translate
from .entry import Entry, entries_in
from .source import Site
from .translate import Function
from .values import is_array, is_numeric, is_table

if TYPE_CHECKING:
    from .watcher import Watcher

_ITERATE = {zip, enumerate, reversed, iter, list, tuple, sorted, map, filter, functools.reduce}
_USE_UP = {"sum", "max", "min", "prod", "mean", "array"}  # they may be given a generator
_CHANGE_FIRST = {"fill", "sort", "resize", "put", "partition", "insert"}  # as methods
_CHANGE_ARGUMENT = {"shuffle", "copyto", "put", "putmask", "place", "fill_diagonal", "put_along_axis"}
_MOST_PARTS = 100_000  # of a result that is noted number by number


class LibraryCall:
    """Stands in for a library's function in one call."""

    def __init__(self, watcher: Watcher, site: Site, function: Any) -> None:
        self.watcher = watcher
        self.recorder = watcher.recorder
        self.site = site
        self.function = function

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            result = self._run(args, kwargs) if self.watcher.on else self.function(*args, **kwargs)
        except Exception as error:
            self.watcher.failed(self.site, error, self.function, args)
            raise
        if self.site.on_value:
            self.site.on_value(result)
        return result

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        function, watcher = self.function, self.watcher
        owner = getattr(function, "__self__", None)
        name = getattr(function, "__name__", "")
        if function is print or function is str or name == "format":
            return function(*(watcher.printed(self.site, part) for part in args), **kwargs)
        if isinstance(function, np.vectorize) and not kwargs and not function.signature:
            return self._entry_by_entry(function.pyfunc, args, lambda: function(*args))
        if is_table(owner) and name in ("apply", "map", "applymap") and len(args) == 1 and callable(args[0]):
            if owner.ndim == 1 or name != "apply":
                return self._entry_by_entry(args[0], (owner,), lambda: function(*args, **kwargs))
            axis = int(kwargs.get("axis") in (1, "columns"))
            return self._row_by_row(args[0], axis, owner, lambda: function(*args, **kwargs))
        if function is np.apply_along_axis and len(args) == 3 and np.ndim(args[2]) == 2 and not kwargs:
            return self._row_by_row(args[0], args[1] % 2, args[2], lambda: function(*args))
        if is_numeric(owner):
            return self._noted(*translate.of_method(owner, name), (owner, *args), kwargs, skip=1)
        if not isinstance(function, Hashable) or isinstance(owner, list | dict | str):
            return function(*args, **kwargs)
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

    def _for_iterating(self, part: Any) -> Any:
        if is_array(part) and not (is_table(part) and part.ndim == 2):
            return (
                list(self.watcher.items(self.site, part))
                if self.function is reversed
                else self.watcher.items(self.site, part)
            )
        return (
            self.watcher.call_to(self.site, part) if callable(part) else self.watcher.items(self.site, part)
        )

    def _arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any], skip: int) -> tuple[Any, Any]:
        site, entries_for = self.site, self.recorder.entries_for
        noted = [
            part if at - skip in site.literals else entries_for(part, site) for at, part in enumerate(args)
        ]
        named = {
            key: part if key in site.literals else entries_for(part, site) for key, part in kwargs.items()
        }
        return tuple(noted), named

    def _noted(
        self, op: str, again: Function | None, args: tuple[Any, ...], kwargs: dict[str, Any], skip: int = 0
    ) -> Any:
        changed = self._changed_by(op, args, kwargs, is_method=bool(skip))
        if changed is not None:
            noted, named = self._arguments(args, kwargs, skip)
            result = self.function(*args[skip:], **kwargs)
            self.recorder.note_change(self.site, *self._change(op, again, noted, named, changed))
            return result
        result = self.function(*args[skip:], **kwargs)
        if self.function in (max, min) and len(args) == 2 and any(map(is_numeric, args)):
            self.watcher.note_test(self.site, "greater", operator.gt, *args, args[0] > args[1])
        if not self.watcher.on or self.recorder.known(result):
            return result
        if is_numeric(result):
            noted, named = self._arguments(args, kwargs, skip)
            if op in translate.SHAPE_ONLY and len(entries_in((noted[1:], named))) == 0:
                noted, named = (), {}
            if not entries_in((noted, named)):
                again, noted, named = None, (), {}
            elif again and not is_array(result):
                again = translate.reshaped(again, ())
            op = "copy" if op == "array" and noted and type(noted[0]) is Entry and len(args) == 1 else op
            self.recorder.note(self.site, op, again, noted, result, named, args[0] if args else None)
        elif self.function in (copy.deepcopy, copy.copy):
            self._copies(args[0], result, set())
        elif op in ("tolist", "to_list") and np.size(args[0]) <= _MOST_PARTS:
            self._parts(self.recorder.entry_for(args[0], self.site), result, ())
        elif isinstance(result, list | tuple) and any(map(is_numeric, result[:2])):
            self._several(op, again, *self._arguments(args, kwargs, skip), result, args[0] if args else None)
        elif isinstance(result, Iterator) and any(map(is_array, args)):
            self.watcher.iterators[id(result)] = (result, op, self._arguments(args, kwargs, skip)[0])
        else:
            self.watcher.unwatched(self.site, result)
        return result

    def _changed_by(self, op: str, args: tuple[Any, ...], kwargs: dict[str, Any], is_method: bool) -> Any:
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

    def _change(self, op: str, again: Function | None, args: Any, kwargs: Any, array: Any) -> tuple[Any, ...]:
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
        self, op: str, again: Function | None, args: Any, kwargs: Any, results: Any, source: Any
    ) -> None:
        """A call with several results, such as np.split."""
        for place, result in enumerate(results):
            if is_numeric(result) and not self.recorder.known(result):
                one = again and functools.partial(_one_result, again, place)
                self.recorder.note(self.site, op, one, args, result, kwargs, source)

    def _parts(self, array: Entry, nested: Any, key: tuple[int, ...]) -> None:
        if isinstance(nested, list):
            for place, part in enumerate(nested):
                self._parts(array, part, (*key, place))
        elif isinstance(nested, float):
            self.recorder.note(self.site, "index", operator.getitem, (array, key), nested)

    def _copies(self, original: Any, copied: Any, seen: set[int]) -> None:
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

    # A library that calls the learner's function hides how the pieces are cut and joined. So the real call
    # runs off the tape, and then the function is called again on pieces that are on it.

    def _entry_by_entry(self, function: Any, arrays: tuple[Any, ...], real_call: Function) -> Any:
        with self.watcher.paused():
            result = real_call()
            at_once = _works_on_arrays(function, arrays, result)
        watched = self.watcher.call_to(self.site, function)
        if at_once:
            return self._joined(result, lambda: watched(*arrays), arrays, translate.same)

        def each() -> list[Any]:
            wholes = [
                self._as_plain(array, lambda x: np.broadcast_to(x, result.shape).reshape(-1))
                for array in arrays
            ]
            return [
                watched(*parts)
                for parts in zip(*(self.watcher.items(self.site, whole) for whole in wholes), strict=True)
            ]

        return self._joined(result, each, arrays, translate.as_array)

    def _row_by_row(self, function: Any, axis: int, array: Any, real_call: Function) -> Any:
        with self.watcher.paused():
            result = real_call()
        watched = self.watcher.call_to(self.site, function)
        watcher, site = self.watcher, self.site
        indexed = array.iloc if is_table(array) else array
        keys = [np.s_[place, :] if axis else np.s_[:, place] for place in range(array.shape[1 - axis])]

        def join(parts: list[Any]) -> Any:
            return translate.as_array(parts) if axis else translate.as_array(parts).T

        return self._joined(
            result, lambda: [watched(watcher.pick(site, indexed, key)) for key in keys], (array,), join
        )

    def _as_plain(self, array: Any, function: Function) -> np.ndarray:
        plain = np.array(function(np.asarray(array)))
        self.recorder.note(
            self.site, "reshape", function, (self.recorder.entries_for(array, self.site),), plain
        )
        return plain

    def _joined(self, result: Any, pieces: Function, arrays: tuple[Any, ...], join: Function) -> Any:
        if not is_numeric(result) or not self.watcher.on:
            return result
        given = self.recorder.entries_for(arrays, self.site)
        has_text = any(np.isnan(entry.value).all() for entry in entries_in(given))
        if has_text or (join is not translate.same and np.size(result) > _MOST_PARTS // 10):
            self.recorder.note(self.site, "vectorize", None, given, result)
            return result
        parts = self.recorder.entries_for(pieces(), self.site)
        whole = translate.reshaped(lambda parts: _cast(join(parts), result), np.shape(result))
        self.recorder.note(self.site, "copy" if join is translate.same else "array", whole, (parts,), result)
        return result


def _cast(array: Any, like: Any) -> Any:
    """np.vectorize takes the type of all results from the first, so a first `0` cuts the others."""
    is_whole = isinstance(like, np.ndarray) and like.dtype.kind in "iu"
    return array.astype(like.dtype) if is_whole else array


def _works_on_arrays(function: Any, arrays: tuple[Any, ...], result: Any) -> bool:
    try:
        return np.size(result) > 1 and np.allclose(function(*map(copy.copy, arrays)), result, 1e-12, 0)
    except Exception:  # such as from `if z > 0` or math.exp
        return False


def _one_result(function: Function, place: int, /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)[place]


def _add_at(subtract: bool, array: Any, key: Any, values: Any) -> Any:
    key = key if isinstance(key, tuple) else (key,)
    values = np.broadcast_to(values, np.broadcast_to(0, array.shape)[key].shape)
    added = SCATTER(values, array.shape, *key)
    return array - added if subtract else array + added


def _contents(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, FunctionType | MethodType | type):
        return ()
    return (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values()
