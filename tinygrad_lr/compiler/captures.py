"""Captured state: everything that a function reads besides its arguments.

A trace freezes those values, so they are looked at again on each call. What cannot be, is refused.
"""

import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, MappingView
from dataclasses import is_dataclass
from functools import cached_property, partial
from numbers import Number
from types import (
    BuiltinFunctionType,
    EllipsisType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
)
from typing import Any, NoReturn

import numpy as np

from ..engine.operands import COPY_LIMIT
from .libraries import IMPURE_NAMES, has_library_methods, home_of, is_impure, is_library
from .reads import Read, reads_of

Getter = Callable[[], Any]

_MOST_CHECKS = 10_000
_UNCHANGING = (Number, str, bytes, range, slice, NoneType, EllipsisType, np.bool_, np.dtype)
_MAPPINGS = (dict, MappingProxyType)
_CONTAINERS = (*_MAPPINGS, list, tuple, set, frozenset, deque, bytearray, MappingView)
_WRAPPERS = (partial, MethodType, property, cached_property, staticmethod, classmethod, defaultdict)
_WRAPPED = ("func", "args", "keywords", "__func__", "__self__", "fget", "default_factory")
_LAYOUT = {"shape", "ndim", "size", "dtype", "__len__"}
# These read attributes that the code does not name.
_REFLECTIVE = {"getattr", "hasattr", "vars", "__dict__", "attrgetter", "methodcaller", "asdict", "astuple"}
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
# Python calls special methods without naming them, but these play no part in a result.
_BOOKKEEPING = {
    *_CONSTRUCTORS, "__repr__", "__hash__", "__dir__", "__del__", "__getstate__", "__setstate__",
    "__reduce__", "__replace__", "__annotate_func__", "__sklearn_clone__", "__sklearn_tags__",
}  # fmt: skip
_CHANGES = "can give something new each time"
_MISSING = object()


class Captures:
    """A walk from a function through the variables that its code reads, and on through what they hold."""

    def __init__(self) -> None:
        self.checks: list[tuple[Getter, Any]] = []  # how to read it again, and what it was
        self.contents: list[tuple[Getter, Any]] = []  # the same, for what is compared by value
        self.arrays: list[np.ndarray] = []
        self._seen: dict[int, Any] = {}  # kept alive, so that no id is used again
        self._owners: dict[int, tuple[str, Any, set[str]]] = {}  # each with the attributes already followed
        self._attributes: set[str] = set()  # those that any of the code reads, of whichever object

    def unchanged(self) -> bool:
        for get, was in self.checks:
            if get() is not was:
                return False
        return not self.contents or all(get() == was for get, was in self.contents)

    def watch(self, roots: list[Any]) -> list[np.ndarray]:
        """Note all that the roots can read, and return the arrays among it."""
        for root in roots:
            self._visit("self" if isinstance(root, MethodType) else _name_of(root), root)
        # An attribute may be a method, whose code names further attributes.
        progress = None
        while progress != (progress := (len(self._seen), len(self._owners), len(self._attributes))):
            for name, owner, followed in list(self._owners.values()):
                self._follow_attributes(name, owner, followed)
        return self.arrays

    def _pin(self, name: str, get: Getter) -> Any:
        """The value, which must be this very object on later calls."""
        self.checks.append((get, value := get()))
        if len(self.checks) > _MOST_CHECKS:
            _refuse(name, "is part of too much state to check on every call")
        return value

    def _compare(self, get: Getter) -> None:
        self.contents.append((get, get()))

    def _visit(self, name: str, value: Any) -> None:
        if value is _MISSING or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, _UNCHANGING):
            return
        if _name_of(value) in _REFLECTIVE:
            self._attributes.add("getattr")
        if isinstance(value, np.ndarray):
            if value.size > COPY_LIMIT or value.dtype == object:
                _refuse(name, f"is an array too large to check on every call (over {COPY_LIMIT:,} numbers)")
            self.arrays.append(value)
            self._compare(lambda: (value.shape, value.dtype, value.tobytes()))
        elif hasattr(type(value), "__array__"):
            _refuse(name, f"is a {type(value).__name__}")
        elif isinstance(value, FunctionType):
            self._visit_function(name, value)
        elif isinstance(value, type):
            for base in self._visit_class(name, value):
                for constructor in _CONSTRUCTORS:
                    self._visit(name, vars(base).get(constructor))
        else:
            self._visit_object(name, value)

    def _visit_function(self, name: str, function: FunctionType) -> None:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if _is_trusted(name, function.__globals__.get("__name__"), function.__name__):
            for inside in map(_contents, cells.values()):  # the f of tl.grad(f)
                if callable(inside):
                    self._visit(name, inside)
            self._visit(name, vars(function).get("registry"))  # of functools.singledispatch
            return
        code = self._pin(name, partial(getattr, function, "__code__"))  # a notebook's autoreload replaces it
        reads, attributes = reads_of(code)
        self._attributes |= attributes
        for read in reads:
            # The variables of an installed package would mean nothing to the learner.
            label = name if "site-packages" in code.co_filename else read.variable
            if read.scope == "closure":
                if read.variable in cells:
                    self._visit_read(label, partial(_contents, cells[read.variable]), read)
                continue
            namespace: Any = sys.modules if read.scope == "import" else function.__globals__
            if read.variable not in namespace:  # a built-in, or a module that is yet to be imported
                self._attributes |= _REFLECTIVE & {read.variable}
                _is_trusted(label, read.variable if read.scope == "import" else "builtins", read.variable)
            self._visit_read(label, partial(namespace.get, read.variable, _MISSING), read)
        for defaults in ("__defaults__", "__kwdefaults__"):
            if getattr(function, defaults):
                label = f"a default of {name}"
                self._visit(label, self._pin(label, partial(getattr, function, defaults)))
        if vars(function):
            self._own(name, function)

    def _visit_read(self, name: str, get: Getter, read: Read) -> None:
        """Watch only the part that is read, so that `data["X"].shape` depends on nothing but a shape."""
        for key in read.keys:
            if type(get()) is not dict:
                return self._visit(name, self._pin(name, get))
            name, get = f"{name}[{key!r}]", partial(self._pin(name, get).get, key, _MISSING)
        first = read.attributes[0] if read.attributes else None
        if first in _LAYOUT and hasattr(type(get()), "__array__") and hasattr(get(), "shape"):
            return self._compare(lambda: getattr(get(), "dtype" if first == "dtype" else "shape", None))
        value = self._pin(name, get)
        if first and isinstance(value, ModuleType) and _is_trusted(name, value.__name__):
            for attribute in read.attributes:
                name = f"{name}.{attribute}"
                _is_trusted(name, value.__name__, attribute)
        elif first and isinstance(value, type) and not isinstance(getattr(value, first, None), MethodType):
            self._visit_class(name, value)  # Model.sigmoid makes no Model, though a class method may
        else:
            self._visit(name, value)

    def _visit_class(self, name: str, cls: type) -> list[type]:
        """Watch the class and its bases, and return those whose code has to be read."""
        bases = [base for base in cls.__mro__ if not _is_trusted(name, home_of(base))]
        for base in bases:
            self._own(name, base)
        return bases

    def _visit_object(self, name: str, value: Any) -> None:
        kind = type(value)
        hides_python = kind is np.ufunc and "vectorized" in value.__name__  # made by np.frompyfunc
        if hides_python or isinstance(value, Iterator | threading.local):
            _refuse(name, _CHANGES)
        if kind is np.ufunc or kind.__module__ == "logging":
            return
        if isinstance(value, ModuleType):
            _is_trusted(name, value.__name__)
        if isinstance(value, _CONTAINERS):
            self._visit_entries(name, value)
        if isinstance(value, _WRAPPERS):
            for part in _WRAPPED:
                self._visit(name, getattr(value, part, None))
        elif callable(value) and is_library(home_of(kind)):
            # A built-in method, such as rng.normal or settings.get, stands for its object.
            owner = getattr(value, "__self__", None)
            _is_trusted(name, getattr(value, "__module__", None), _name_of(value))
            self._visit(name, None if isinstance(owner, ModuleType) and is_library(owner.__name__) else owner)
            self._visit(name, getattr(value, "__wrapped__", None))
        is_plain = not self._visit_class(name, kind) and isinstance(value, _CONTAINERS + _WRAPPERS)
        if not is_plain and not kind.__module__.startswith(__package__):  # an inner jit's cache is no input
            self._own(name, value)

    def _visit_entries(self, name: str, container: Any) -> None:
        def entries() -> list[Any]:
            return [*container, *container.values()] if isinstance(container, _MAPPINGS) else list(container)

        if len(container) > _MOST_CHECKS:
            _refuse(name, "is too long to check on every call")
        for entry in entries():
            self._visit(name, entry)
        if not isinstance(container, tuple | frozenset):
            self._compare(lambda: list(map(id, entries())))

    def _own(self, name: str, owner: Any) -> None:
        """Keep an object whose attributes are to be followed, once the code that names them has been read."""
        self._owners.setdefault(id(owner), (name, owner, set()))

    def _follow_attributes(self, name: str, owner: Any, followed: set[str]) -> None:
        is_library_module = isinstance(owner, ModuleType) and is_library(owner.__name__)
        for attribute in self._attributes & IMPURE_NAMES:
            if is_library_module or (is_library(home_of(type(owner))) and hasattr(type(owner), attribute)):
                _refuse(f"{name}.{attribute}", _CHANGES)
        if is_library_module:
            return
        own = vars(owner) if type(owner).__dictoffset__ else {}
        slots = {
            key
            for base in type(owner).__mro__
            for key, value in vars(base).items()
            if isinstance(value, MemberDescriptorType) and not is_library(home_of(base))
        }
        if "__dict__" not in followed:
            followed.add("__dict__")
            self._compare(lambda: list(own))  # a new attribute could shadow one that was read
        for attribute in self._wanted(owner, own, slots) - followed:
            followed.add(attribute)
            get = partial(getattr, owner) if attribute in slots else own.get
            label = f"{name}.{attribute}"
            self._visit(label, self._pin(label, partial(get, attribute, _MISSING)))

    def _wanted(self, owner: Any, own: Any, slots: set[str]) -> set[str]:
        """The attributes of this object that the function could depend on."""
        special = {key for key in (*own, *slots) if key.startswith("__")}
        wanted = {*own, *slots} - special
        if self._attributes.isdisjoint(_REFLECTIVE):
            # A library's methods go unread, so they might use any state. Dice are caught by name instead.
            unread = has_library_methods(type(owner)) and not isinstance(owner, type)
            state = {key for key in own if unread and not is_impure(type(own[key]).__module__)}
            wanted &= self._attributes | state
        if isinstance(owner, type):
            # A dataclass compares all its fields in __eq__, which would make every one of them an input.
            idle = _BOOKKEEPING | ({"__eq__"} if is_dataclass(owner) else set())
            wanted |= {key for key in special - idle if isinstance(own.get(key), FunctionType)}
        return wanted


def _is_trusted(name: str, module: Any, function: str = "") -> bool:
    """Whether the code can go unread. Library code that depends on the outside world is refused."""
    if is_impure(module, function):
        _refuse(name, _CHANGES)
    return is_library(module)


def _name_of(value: Any) -> str:
    has_name = isinstance(value, FunctionType | BuiltinFunctionType | type)
    return value.__name__ if has_name else type(value).__name__


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return _MISSING


def _refuse(name: str, reason: str) -> NoReturn:
    raise TypeError(
        f"the function reads `{name}`, which {reason}. tl.jit would freeze its value; pass it as an argument"
    )
