"""np.vectorize, np.apply_along_axis and pandas' apply, which call the learner's function on pieces.

They hide how the pieces are cut and joined. So the real call runs off the tape, and then the function is
called again on pieces that are on it.
"""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

import numpy as np

from ...engine.types import Value
from .. import translate
from ..entry import entries_in
from ..source import Site
from ..values import Function, is_numeric, is_table

if TYPE_CHECKING:
    from ..watcher import Watcher

_MOST_PIECES = 20_000


class Callbacks:
    def __init__(self, watcher: Watcher, site: Site) -> None:
        self.watcher = watcher
        self.recorder = watcher.recorder
        self.site = site

    def entry_by_entry(self, function: Function, arrays: tuple[Value, ...], real_call: Function) -> Value:
        with self.watcher.paused():
            result = real_call()
            at_once = _works_on_arrays(function, arrays, result)
        watched = self.watcher.call_to(self.site, function)
        if at_once:
            return self._joined(result, lambda: watched(*arrays), arrays, translate.same)

        def each() -> list[Value]:
            wholes = [
                self._as_plain(array, lambda x: np.broadcast_to(x, result.shape).reshape(-1))
                for array in arrays
            ]
            return [
                watched(*parts)
                for parts in zip(*(self.watcher.items(self.site, whole) for whole in wholes), strict=True)
            ]

        return self._joined(result, each, arrays, translate.as_array)

    def row_by_row(self, function: Function, axis: int, array: Value, real_call: Function) -> Value:
        with self.watcher.paused():
            result = real_call()
        watched = self.watcher.call_to(self.site, function)
        watcher, site = self.watcher, self.site
        indexed = array.iloc if is_table(array) else array
        keys = [np.s_[place, :] if axis else np.s_[:, place] for place in range(array.shape[1 - axis])]

        def join(parts: list[Value]) -> Value:
            return translate.as_array(parts) if axis else translate.as_array(parts).T

        return self._joined(
            result, lambda: [watched(watcher.pick(site, indexed, key)) for key in keys], (array,), join
        )

    def _as_plain(self, array: Value, function: Function) -> np.ndarray:
        plain = np.array(function(np.asarray(array)))
        self.recorder.note(
            self.site, "reshape", function, (self.recorder.entries_for(array, self.site),), plain
        )
        return plain

    def _joined(self, result: Value, pieces: Function, arrays: tuple[Value, ...], join: Function) -> Value:
        if not is_numeric(result) or not self.watcher.on:
            return result
        given = self.recorder.entries_for(arrays, self.site)
        has_text = any(np.isnan(entry.value).all() for entry in entries_in(given))
        if has_text or (join is not translate.same and np.size(result) > _MOST_PIECES):
            self.recorder.note(self.site, "vectorize", None, given, result)
            return result
        parts = self.recorder.entries_for(pieces(), self.site)
        whole = translate.reshaped(lambda parts: _cast(join(parts), result), np.shape(result))
        self.recorder.note(self.site, "copy" if join is translate.same else "array", whole, (parts,), result)
        return result


def _cast(array: Value, like: Value) -> Value:
    """np.vectorize takes the type of all results from the first, so a first `0` cuts the others."""
    is_whole = isinstance(like, np.ndarray) and like.dtype.kind in "iu"
    return array.astype(like.dtype) if is_whole else array


def _works_on_arrays(function: Function, arrays: tuple[Value, ...], result: Value) -> bool:
    try:
        return np.size(result) > 1 and np.allclose(function(*map(copy.copy, arrays)), result, 1e-12, 0)
    except Exception:  # such as from `if z > 0` or math.exp
        return False
