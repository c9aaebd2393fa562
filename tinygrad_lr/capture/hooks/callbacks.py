"""np.vectorize, np.apply_along_axis and pandas' apply, which call the learner's function on pieces.

They hide how the pieces are cut and joined. So the real call runs off the tape, and then the function is
called again on pieces that are on it.
"""

from __future__ import annotations

import copy
import dis
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...engine.types import Tree, Value
from .. import translate
from ..entry import entries_in
from ..source import Site
from ..values import Function, is_numeric, is_table

if TYPE_CHECKING:
    from ..watcher import Watcher

_MOST_PIECES = 5000
_EFFECTS = {
    "random",
    "rand",
    "randn",
    "choice",
    "normal",
    "uniform",
    "print",
    "append",
    "pop",
    "next",
    "write",
}
_STORES = {"STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "STORE_SUBSCR"}


class Pieces(NamedTuple):
    function: Function
    arrays: tuple[Value, ...]
    axis: int | None = None  # along which each piece lies; None if it is one number


def pieces_of(library: Value, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Pieces | None:
    """What the library would call, and on what. None if it is not one of these."""
    table, name = getattr(library, "__self__", None), getattr(library, "__name__", "")
    if isinstance(library, np.vectorize) and not kwargs and not library.signature:
        return Pieces(library.pyfunc, args)
    if name in ("apply", "map") and is_table(table) and len(args) == 1 and callable(args[0]):
        is_by_entry = getattr(table, "ndim", 0) == 1 or name == "map"
        return Pieces(args[0], (table,), None if is_by_entry else int(kwargs.get("axis") in (1, "columns")))
    if library is np.apply_along_axis and len(args) == 3 and np.ndim(args[2]) == 2 and not kwargs:
        return Pieces(args[0], args[2:], args[1] % 2)
    return None


class Callbacks:
    def __init__(self, watcher: Watcher, site: Site) -> None:
        self.watcher = watcher
        self.recorder = watcher.recorder
        self.site = site

    def call(self, real_call: Function, pieces: Pieces) -> Value:
        function, arrays, axis = pieces
        may_repeat = not _has_effects(function)
        with self.watcher.paused():
            result = real_call()
            at_once = may_repeat and axis is None and _works_on_arrays(function, arrays, result)
        if not is_numeric(result):
            return result
        given = self.recorder.entries_for(arrays, self.site)
        watched = self.watcher.call_to(self.site, function)
        has_text = any(np.isnan(entry.value).all() for entry in entries_in(given))
        count = np.size(result) if axis is None else arrays[0].shape[1 - axis]
        if at_once:
            self._note("copy", translate.same, watched(*arrays), result)
        elif has_text or count > _MOST_PIECES or not may_repeat:
            self.recorder.note(self.site, "vectorize", None, given, result)
        elif axis is None:
            wholes = [self.watcher.items(self.site, self._flat(array, result.shape)) for array in arrays]
            self._note("array", translate.as_array, [watched(*x) for x in zip(*wholes, strict=True)], result)
        else:
            indexed = arrays[0].iloc if is_table(arrays[0]) else arrays[0]
            keys = [np.s_[place, :] if axis else np.s_[:, place] for place in range(count)]
            parts = [watched(self.watcher.pick(self.site, indexed, key)) for key in keys]
            self._note("array", translate.as_array if axis else _as_columns, parts, result)
        return result

    def _flat(self, array: Value, shape: tuple[int, ...]) -> np.ndarray:
        def flatten(values: Value) -> Value:
            return np.broadcast_to(values, shape).reshape(-1)

        flat = np.array(flatten(np.asarray(array)))
        self.recorder.note(
            self.site, "reshape", flatten, (self.recorder.entries_for(array, self.site),), flat
        )
        return flat

    def _note(self, op: str, join: Function, parts: Tree, result: Value) -> None:
        whole = translate.reshaped(lambda parts: _cast(join(parts), result), np.shape(result))
        self.recorder.note(self.site, op, whole, (self.recorder.entries_for(parts, self.site),), result)


def _as_columns(parts: list[Value]) -> Value:
    return translate.as_array(parts).T


def _has_effects(function: Function) -> bool:
    """Whether calling it again would change what the program does, as far as its own code shows."""
    code = getattr(function, "__code__", None)
    if code is None:
        return getattr(function, "__name__", "") in _EFFECTS
    stores = any(step.opname in _STORES for step in dis.get_instructions(code))
    return stores or not _EFFECTS.isdisjoint(code.co_names)


def _cast(array: Value, like: Value) -> Value:
    """np.vectorize takes the type of all results from the first, so a first `0` cuts the others."""
    is_whole = isinstance(like, np.ndarray) and like.dtype.kind in "iu"
    return array.astype(like.dtype) if is_whole else array


def _works_on_arrays(function: Function, arrays: tuple[Value, ...], result: Value) -> bool:
    try:
        return np.size(result) > 1 and np.allclose(function(*map(copy.copy, arrays)), result, 1e-12, 0)
    except Exception:  # such as from `if z > 0` or math.exp
        return False
