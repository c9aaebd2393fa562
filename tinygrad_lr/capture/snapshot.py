"""A record of some state, which can tell quickly whether any of it has changed."""

import gc
from collections.abc import Callable
from types import BuiltinFunctionType, MethodType

import numpy as np

from .libraries import REASONS

Getter = Callable[[], object]  # reads one value again
MISSING = object()  # what a getter gives for a name that has no value

LARGEST_ARRAY = 65_536
_MOST_VALUES = 10_000
_IMMUTABLE = (tuple, frozenset, slice, MethodType, BuiltinFunctionType, property, classmethod)


class TooMuchState(Exception):
    """It would take too long to check all of it."""


class Snapshot:
    def __init__(self) -> None:
        self.watched: list[tuple[str, object]] = []  # also keeps them alive, so that no id is used again
        self.unknown: list[str] = []  # a sentence for each value that cannot be checked
        self.arrays: set[int] = set()  # their ids
        self._names: dict[int, str] = {}  # of the getters
        self._same: list[tuple[Getter, object]] = []
        self._equal: list[tuple[Getter, object]] = []

    def unchanged(self) -> bool:
        for get, was in self._same:
            if get() is not was:
                return False
        return not self._equal or all(get() == was for get, was in self._equal)

    def keep_same(self, name: str, get: Getter) -> object:
        """The value, which has to stay this very object."""
        value = get()
        if not (self._same and self._same[-1][0] is get):  # a variable may be used in several ways
            self._same.append((get, value))
            self._names[id(get)] = name
            self._count(name, value)
        return value

    def keep_equal(self, name: str, get: Getter) -> None:
        self._equal.append((get, get()))
        self._count(name, None)

    def keep_array(self, name: str, array: np.ndarray) -> None:
        self.arrays.add(id(array))
        if array.dtype.hasobject:
            self.give_up(name, "is an array of objects")
        elif array.size > LARGEST_ARRAY:
            self.give_up(name, f"is too large to check on every call (over {LARGEST_ARRAY:,} numbers)")
        else:
            self.keep_equal(name, lambda: (array.shape, array.dtype, array.tobytes()))

    def give_up(self, name: str, reason: str = "may give something new each time") -> None:
        advice = (
            "Leave it out" if reason in REASONS.values() else "To compile it, pass the value as an argument"
        )
        self.unknown.append(f"it reads `{name}`, which {reason}. {advice}")

    def current_values(self) -> list[tuple[str, object]]:
        """All that is watched, and whatever has taken the place of any of it."""
        return self.watched + [(self._names[id(get)], get()) for get, _ in self._same]

    def keep_parts(self, name: str, whole: object) -> list[tuple[str, object]]:
        """All that an object holds, with names. It has to go on holding just these."""
        attributes = getattr(whole, "__dict__", {}) if type(whole).__dictoffset__ else {}
        parts = _parts(whole, attributes)
        if len(parts) > _MOST_VALUES:
            self.give_up(name, "is too long to check on every call")
            return []
        if isinstance(whole, bytearray):
            self.keep_equal(name, whole.copy)
        if type(whole) not in _IMMUTABLE:
            self.keep_equal(name, lambda: list(map(id, _parts(whole, attributes))))
        names = {id(part): f"{name}.{key}" for key, part in attributes.items()}
        if isinstance(whole, dict):
            names |= {id(part): f"{name}[{key!r}]" for key, part in whole.items()}
        inside = {id(part): part for part in parts if part is not type(whole) and part is not attributes}
        named = [(names.get(key, name), part) for key, part in inside.items()]
        for label, part in named:
            self._count(label, part)
        return named

    def _count(self, name: str, value: object) -> None:
        self.watched.append((name, value))
        if len(self.watched) > _MOST_VALUES:
            raise TooMuchState


def _parts(whole: object, attributes: dict[str, object]) -> list[object]:
    """The garbage collector knows what any object holds, but it may leave out keys and attribute names."""
    keys = whole if isinstance(whole, dict) else ()
    return [*gc.get_referents(whole), *keys, *attributes, *attributes.values()]
