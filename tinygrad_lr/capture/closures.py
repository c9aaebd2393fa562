"""Captured state: everything that a function can read besides its arguments.

The walk starts at the function's globals, closure and defaults. It follows each as narrowly as the source
shows (see uses.py). A value that is used in any other way is watched whole, with all that it holds.
"""

import builtins
import gc
import inspect
import sys
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from numbers import Number
from types import (
    BuiltinFunctionType,
    CellType,
    EllipsisType,
    FrameType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
)

import numpy as np

from ..engine.graph import Node
from ..engine.types import Value
from .libraries import (
    IMPURE_NAMES,
    REASONS,
    has_plain_attributes,
    is_library,
    is_pure,
    is_readable,
    is_readable_class,
    module_of,
    unwrapped,
)
from .snapshot import MISSING, Getter, Snapshot, TooMuchState
from .uses import ANY_USE, CALL, LENGTH, UPDATE, WRITE, Step, Use, uses_of

_CONSTANTS = (Number, str, bytes, range, NoneType, EllipsisType, np.bool_, np.dtype)
_NOT_SEARCHED = (type, ModuleType, FunctionType, FrameType, Node)
_DICTS = (dict, defaultdict, Counter, OrderedDict)
_SHAPE = (LENGTH, Step("attribute", "shape"), Step("attribute", "ndim"), Step("attribute", "size"))
_DTYPE = Step("attribute", "dtype")
_APPEND = Step("attribute", "append")
_CONSTRUCTORS = {"__new__", "__init__", "__post_init__"}
_NEVER_CALLED = {"__del__", "__annotate_func__", "__init_subclass__"}
# These can reach a method that the code does not name.
_REFLECTIVE = {"getattr", "vars", "__dict__", "__getattribute__", "attrgetter", "methodcaller"}


def reachable(function: Callable[..., object]) -> list[tuple[str, object]]:
    """Each value that the function can read from outside its arguments, with the name that it is read by."""
    return CapturedState(function, {}).snapshot.watched


class CapturedState:
    """Walks from a function to all that it can read, and notes it in `snapshot`. It runs none of that code.

    `arguments` are the objects that it is called with, by position or by keyword.
    """

    def __init__(self, function: Callable[..., object], arguments: Mapping[int | str, object]) -> None:
        self.snapshot = Snapshot()
        self.tests_identity = False  # whether any of the code may ask `a is b`
        self._names: set[str] = set()  # every global and attribute that any of the code names
        self._visited: dict[int, object] = {}
        self._followed: dict[tuple[int, Use], object] = {}
        self._namespaces: dict[int, tuple[str, type | ModuleType, set[str]]] = {}
        self._written: list[tuple[str, Getter]] = []
        name = getattr(function, "__name__", "the function")
        try:
            self._follow_value(name, function, (CALL,))
            self._follow_arguments(function, arguments)
            known = -1
            while known < len(self._visited):  # a method that is found late may name further methods
                known = len(self._visited)
                for entry in list(self._namespaces.values()):
                    self._visit_members(*entry)
        except (TooMuchState, RecursionError):
            self.snapshot.give_up(
                self.snapshot.watched[-1][0], "is part of too much state to check on every call"
            )
        except Exception as error:  # a proxy or the like may raise anything when it is looked at
            self.snapshot.give_up(name, f"holds something that cannot be looked into ({error!r})")

    def holder_of(self, is_wanted: Callable[[object], bool]) -> str | None:
        """The name of a place outside the function that now holds such a value."""
        pending = [(name, get()) for name, get in self._written] + self.snapshot.current_values()
        for name, namespace, _ in self._namespaces.values():
            if not is_library(namespace.__name__):
                pending += [(f"{name}.{key}", member) for key, member in vars(namespace).items()]
        seen: set[int] = set()
        for name, value in pending:
            if is_wanted(value):
                return name
            is_searched = not issubclass(type(value), _NOT_SEARCHED) and type(value).__module__ != "logging"
            if is_searched and id(value) not in seen:
                seen.add(id(value))
                pending += [(name, part) for part in gc.get_referents(value) if gc.is_tracked(part)]
        return None

    # Following one use of a variable.

    def _follow(self, name: str, get: Getter, use: Use) -> None:
        value, step = get(), use[0] if use else None
        only_counts = step == UPDATE and isinstance(value, Number)
        if step == WRITE or only_counts or (step == _APPEND and type(value) is list):
            self._written.append((name, get))  # this use cannot change the result
        elif step in (*_SHAPE, _DTYPE) and hasattr(type(value), "__array__") and hasattr(value, "shape"):
            attribute = "dtype" if step == _DTYPE else "shape"
            self.snapshot.keep_equal(name, lambda: getattr(get(), attribute, None))
        else:
            self._follow_value(name, self.snapshot.keep_same(name, get), use)

    def _follow_value(self, name: str, value: Value, use: Use) -> None:
        if (id(value), use) in self._followed:
            return
        self._followed[id(value), use] = value
        step, rest = use[0] if use else Step("any"), use[1:]
        if step.kind == "attribute":
            self._follow_attribute(name, value, str(step.key), rest)
        elif step.kind == "item" and type(value) in _DICTS and (step.key in value or rest == (UPDATE,)):
            self._follow(f"{name}[{step.key!r}]", partial(value.get, step.key, MISSING), rest)
        elif step.kind == "item" and type(value) is list and type(step.key) is int:
            self._follow(f"{name}[{step.key}]", partial(_entry, value, step.key), rest)
        elif step == CALL and isinstance(value, FunctionType):
            self._read_function(name, value)
        elif step == CALL and isinstance(value, MethodType):
            self._read_method(name, value.__func__, value.__self__)
        elif step == CALL and type(value) is partial:
            self._follow_value(name, value.func, use)
            if value.keywords:
                self.snapshot.keep_parts(name, value.keywords)
            self._follow_arguments(value.func, dict([*enumerate(value.args), *value.keywords.items()]))
        elif step == CALL and is_readable(inspect.getattr_static(type(value), "__call__", None)):
            self._follow_attribute(name, value, "__call__", use)
        else:
            self._visit(name, value)

    def _follow_attribute(self, name: str, owner: Value, attribute: str, rest: Use) -> None:
        if isinstance(owner, ModuleType) and is_library(owner.__name__):
            path = [attribute, *(str(step.key) for step in rest if step.kind == "attribute")]
            self._require_pure(".".join([name, *path]), ".".join([owner.__name__, *path]))
            if isinstance(vars(owner).get(attribute), Number):  # even np.pi can be set
                self.snapshot.keep_same(f"{name}.{attribute}", partial(vars(owner).get, attribute))
            elif not rest:  # as in `linalg = np.linalg`
                self._visit(f"{name}.{attribute}", sys.modules.get(f"{owner.__name__}.{attribute}"))
            return
        if not has_plain_attributes(owner):
            self._visit(name, owner)
            return
        path_name = f"{name}.{attribute}"
        found = inspect.getattr_static(owner, attribute, MISSING)
        cls = owner if isinstance(owner, type) else type(owner)
        is_from_class = found is inspect.getattr_static(cls, attribute, None)
        get = partial(getattr, owner, attribute, MISSING)
        is_computed = is_from_class and hasattr(type(found), "__get__")
        is_unbound = isinstance(found, staticmethod) or (owner is cls and isinstance(found, FunctionType))
        if not is_computed or is_unbound or isinstance(found, MemberDescriptorType):  # the last is a slot
            self._follow(path_name, get, rest)
        elif isinstance(found, property) and owner is not cls:
            self.snapshot.keep_same(path_name, partial(getattr, cls, attribute, MISSING))
            for accessor in (found.fget, found.fset):
                self._read_method(path_name, accessor, owner)
        elif is_readable(unwrapped(found)) and callable(found):  # a method, which is bound anew each time
            self.snapshot.keep_equal(path_name, get)
            self._read_method(path_name, found, owner)
        else:
            self._names.add(attribute)
            self._visit(name, owner)

    def _follow_arguments(self, function: object, arguments: Mapping[int | str, object]) -> None:
        for place, value in arguments.items():
            self.snapshot.watched.append((place if isinstance(place, str) else "an argument", value))
            self._follow_argument(function, place, value)

    def _follow_argument(self, function: Value, place: int | str, value: object) -> None:
        """Follow an object as the function uses its parameter, or else watch it whole."""
        function = unwrapped(function)
        if isinstance(function, MethodType):
            function = unwrapped(function.__func__)
            place = place + 1 if isinstance(place, int) else place
        if is_readable(function):
            code, uses = function.__code__, uses_of(function)
            positional = dict(enumerate(code.co_varnames[: code.co_argcount]))
            keywords = code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]
            parameter = place if place in keywords else positional.get(place)  # type: ignore[arg-type]
            if parameter and uses.names.isdisjoint(
                {"super", "vars"}
            ):  # these use variables without naming them
                for use in uses.variables.get(str(parameter), ()):
                    self._follow_value(str(parameter), value, use)
                return
        self._visit(place if isinstance(place, str) else type(value).__name__, value)

    def _read_method(self, name: str, function: object, owner: object) -> None:
        if function is not None:
            self._follow_value(name, function, (CALL,))
            self._follow_argument(function, 0, owner)

    def _read_function(self, name: str, function: FunctionType) -> None:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if not is_readable(function):
            self._require_pure(name, f"{function.__globals__['__name__']}.{function.__name__}")
            for inside in filter(callable, map(_contents, cells.values())):  # such as the f of tl.grad(f)
                self._follow_value(name, inside, (CALL,))
            self._visit(name, vars(function).get("registry"))  # of functools.singledispatch
            return
        if self.snapshot.unknown and "site-packages" in function.__code__.co_filename:
            return  # the answer is known already, and a large package takes seconds to read
        self.snapshot.keep_same(name, partial(getattr, function, "__code__"))  # autoreload replaces it
        uses = uses_of(function)
        self._names |= uses.names
        self.tests_identity |= uses.tests_identity
        variables = [(variable, partial(_contents, cell)) for variable, cell in cells.items()]
        variables += [(x, partial(function.__globals__.get, x, MISSING)) for x in uses.global_names]
        for variable, get in variables:
            if get() is MISSING and hasattr(builtins, variable):
                self._require_pure(variable, f"builtins.{variable}")
            for use in uses.variables.get(variable, ()):
                self._follow(variable, get, use)
        package = str(function.__globals__.get("__package__") or "").split(".")
        for module in uses.imports:
            for depth in range(len(package) + 1):  # the import may be a relative one
                full_name = ".".join([*package[:depth], module]).strip(".")
                self._follow(full_name, partial(sys.modules.get, full_name), ANY_USE)
        if function.__defaults__:
            self.snapshot.keep_same(name, partial(getattr, function, "__defaults__"))
            parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
            for parameter, default in zip(parameters[::-1], function.__defaults__[::-1], strict=False):
                self.snapshot.watched.append((parameter, default))
                self._visit(parameter, default)
        if function.__kwdefaults__:
            self._follow(name, partial(getattr, function, "__kwdefaults__"), ANY_USE)

    # Watching a value whole.

    def _visit(self, name: str, value: Value) -> None:
        if value is MISSING or id(value) in self._visited:
            return
        self._visited[id(value)] = value
        kind = type(value)
        if (isinstance(value, _CONSTANTS) and is_library(module_of(kind))) or kind.__module__ == "logging":
            return
        if kind is np.ndarray:
            self.snapshot.keep_array(name, value)
        elif hasattr(kind, "__array__"):
            self.snapshot.give_up(name, f"is a {kind.__name__}")
        elif isinstance(value, Iterator) or (kind is np.ufunc and "vectorized" in value.__name__):
            self.snapshot.give_up(name)
        elif isinstance(value, ModuleType):
            self._namespaces[id(value)] = name, value, set()
        elif isinstance(value, type):
            self._visit_class(name, value)
            self._visit_class(name, kind)
            for base in value.__mro__:
                for constructor in _CONSTRUCTORS if id(base) in self._namespaces else ():
                    self._visit(name, vars(base).get(constructor))
        elif isinstance(value, FunctionType):
            self._follow_value(name, value, (CALL,))
            if is_readable(value):
                self._visit(name, vars(value))
        elif isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType | NoneType):
            self._require_pure(name, f"{value.__module__}.{value.__name__}")
            self._names.add(value.__name__)
        elif kind is cached_property:
            self._visit(name, value.func)
        elif is_library(module_of(kind)) and callable(value) and hasattr(value, "__wrapped__"):
            self._visit(name, value.__wrapped__)  # what a cache or an inner tl.jit keeps is no input
        elif kind is not np.ufunc:
            self._visit_class(name, kind)
            self._names.add(kind.__name__)  # it may be an attrgetter
            for label, part in self.snapshot.keep_parts(name, value):
                self._visit(label, part)

    def _visit_class(self, name: str, cls: type) -> None:
        for base in cls.__mro__:
            if is_readable_class(base):
                self._namespaces.setdefault(id(base), (name, base, set()))
            else:
                self._require_pure(name, module_of(base))

    def _visit_members(self, name: str, namespace: type | ModuleType, done: set[str]) -> None:
        """Watch the data of a class or a module, and the code in it that may run."""
        if isinstance(namespace, ModuleType) and is_library(namespace.__name__):
            self._require_pure(name, namespace.__name__)
            for attribute in self._names & IMPURE_NAMES & {"random", *vars(namespace)}:
                self.snapshot.give_up(f"{name}.{attribute}")
            if self._names & _REFLECTIVE:
                self.snapshot.give_up(name)
            return
        members = vars(namespace)
        if not done:
            done.add("")
            self.snapshot.keep_equal(name, partial(len, members))  # a new one could hide one that was read
        new = [key for key, member in members.items() if key not in done and self._may_be_read(key, member)]
        for key in new:
            done.add(key)
            self._follow(f"{name}.{key}", partial(members.get, key, MISSING), ANY_USE)

    def _may_be_read(self, key: str, member: object) -> bool:
        is_code = callable(member) or isinstance(member, classmethod | ModuleType)
        if key.startswith("__") and key.endswith("__"):  # Python calls these without naming them
            return is_code and (key in self._names or key not in _CONSTRUCTORS | _NEVER_CALLED)
        if is_code:
            return key in self._names or not self._names.isdisjoint(_REFLECTIVE)
        return key != "_abc_impl"

    def _require_pure(self, name: str, library_name: str) -> None:
        if reason := REASONS.get(library_name.removeprefix("builtins.").partition(".")[0]):
            self.snapshot.give_up(name, reason)
        elif not (is_library(library_name) and is_pure(library_name)):
            self.snapshot.give_up(name)


def _entry(entries: list[object], position: int) -> object:
    return entries[position] if position < len(entries) else MISSING


def _contents(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return MISSING
