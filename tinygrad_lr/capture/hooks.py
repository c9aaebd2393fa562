"""What rewritten expressions and assignments call. Each does the real thing, and then notes it."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from . import translate
from .entry import Entry
from .recorder import Recorder
from .source import Site
from .tape import Assignment, Tape
from .translate import ATTRIBUTES, OPERATORS
from .values import is_array, is_numeric, is_table, maker_of

_SHORT = 200  # a variable that holds a longer list is noted as that list, and not entry by entry
_text = cache(ast.unparse)


class Hooks:
    keys = np.s_  # keys[1:, 0] is the key itself

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.recorder = Recorder(tape, self.fill_up)
        self.on = True
        # Those that a library made from arrays, as table.iterrows() does. Their items depend on those arrays.
        self.iterators: dict[int, tuple[Any, str, tuple[Any, ...]]] = {}
        self.latest_test: Entry | None = None
        self.failure: tuple[Exception, Site, Any, tuple[Any, ...]] | None = (
            None  # the latest, with its operands
        )

    def fill_up(self) -> None:
        raise NotImplementedError

    def unwatched(self, site: Site, result: object) -> None:
        """Hears of results that are neither numbers nor arrays."""

    def overloaded(self, operand: Any, function: Any) -> None:
        """Hears of operators on objects that may be of the learner's own classes."""

    def failed(self, site: Site, error: Exception, function: Any, operands: tuple[Any, ...]) -> None:
        if self.failure is None or self.failure[0] is not error:
            self.failure = (error, site, function, operands)

    # Arithmetic

    def binary(self, site: Site, left: Any, right: Any) -> Any:
        node: Any = site.node
        name, function, _ = OPERATORS[type(node.ops[0] if type(node) is ast.Compare else node.op)]
        try:
            result = function(left, right)
        except Exception as error:
            self.failed(site, error, function, (left, right))
            raise
        if self.on:
            if hasattr(left, "__dict__") or hasattr(right, "__dict__"):
                self.overloaded(left, function)
                self.overloaded(right, function)
            if is_numeric(result) and not self.recorder.known(result):
                args = (self._operand(site, 0, left), self._operand(site, 1, right))
                self.recorder.note(site, *self._translated(name, function, left, right), args, result)
            elif isinstance(result, bool | np.bool_):
                if is_numeric(left) or is_numeric(right):
                    self.note_test(site, name, function, left, right, result)
            elif type(result) is list and name == "multiply":  # [0.0] * n
                result = [self.fresh(site, part) if len(result) <= 10_000 else part for part in result]
            elif type(result) is str:
                self.printed(site, right)
            else:
                self.unwatched(site, result)
        if site.on_value:
            site.on_value(result)
        return result

    def note_test(self, site: Site, name: str, function: Any, left: Any, right: Any, result: Any) -> None:
        """A comparison of numbers. It shows where a replay would take another branch."""
        args = (self._operand(site, 0, left), self._operand(site, 1, right))
        self.latest_test = self.recorder.add(site, name, function, args, result)

    def _translated(self, name: str, function: Any, left: Any, right: Any) -> translate.Translation:
        if isinstance(left, list | tuple) or isinstance(right, list | tuple):
            return name, lambda a, b: function(translate.as_array(a), translate.as_array(b))
        return translate.of_operator(name, function, left, right)

    def unary(self, site: Site, operand: Any) -> Any:
        name, function, _ = OPERATORS[type(site.node.op)]  # type: ignore[attr-defined]
        result = function(operand)
        if self.on and is_numeric(result) and result is not operand:
            self.recorder.note(site, name, function, (self._operand(site, 0, operand),), result)
        if site.on_value:
            site.on_value(result)
        return result

    def _operand(self, site: Site, place: int, value: Any) -> Any:
        if place in site.literals:
            return value
        if type(value) is int:
            return self._whole_number(site, _operands_of(site.node)[place], value)
        test = self.latest_test
        if type(value) in (bool, np.bool_) and test and test.site.node is _operands_of(site.node)[place]:
            return test  # as in (z > 0) * g
        return self.recorder.entries_for(value, site)

    def _whole_number(self, site: Site, node: ast.expr, value: int) -> Entry | int:
        """Python shares its small integers, so a variable that holds one is known by its name."""
        if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
            return value
        call, text = self.recorder.scope.call, _text(node)
        entry = call.whole_numbers.get(text)
        if entry is None or entry.kept != value:
            entry = call.whole_numbers[text] = self.recorder.add(site, "input", None, (), value)
            entry.add_name(text, call.depth)
        return entry

    def fresh(self, site: Site, value: Any) -> Any:
        """An equal float that is another object."""
        if type(value) is not float:
            return value
        known = self.on and self.recorder.known(value)
        return value if known and known.inputs else value * 1.0

    def update(self, site: Site, old: Any, other: Any) -> Any:
        """`old += other`, which changes an array in place and makes a new number."""
        name, function, in_place = OPERATORS[type(site.node.op)]  # type: ignore[attr-defined]
        noting = self.on and (is_numeric(old) or (type(old) is int and is_numeric(other)))
        if noting:
            args = (self._operand(site, 0, old), self._operand(site, 1, other))
        try:
            result = in_place(old, other)  # type: ignore[misc]
        except Exception as error:
            self.failed(site, error, in_place, (old, other))
            raise
        if noting and result is old and is_array(old):
            self.recorder.note_change(site, *self._translated(name, function, old, other), args, result)
        elif noting and is_numeric(result):
            self.recorder.note(site, *self._translated(name, function, old, other), args, result)
        return result

    def update_attribute(self, site: Site, owner: Any, name: str) -> Callable[[Any], None]:
        target = site.node.target  # type: ignore[attr-defined]
        old = self._read(site, target, getattr(owner, name))

        def finish(other: Any) -> None:
            self.set_attribute(site, target, owner, name, self._sampled(site, self.update(site, old, other)))

        return finish

    def update_item(self, site: Site, container: Any, key: Any) -> Callable[[Any], None]:
        target = site.node.target  # type: ignore[attr-defined]
        if self.on and isinstance(container, np.ndarray) and container.dtype != object:
            # Change a copy of a view, so that the array is written once and not twice.
            old = container[key]
            old = old.copy() if isinstance(old, np.ndarray) else old
            self._note_pick(site, container, key, old)
        else:
            old = self._read(site, target, self.pick(site, container, key))

        def finish(other: Any) -> None:
            self.set_item(site, target, container, key, self.update(site, old, other))

        return finish

    # Reading

    def index(self, site: Site, container: Any, key: Any) -> Any:
        result = self.pick(site, container, key)
        if self.on and isinstance(container, dict | list | tuple):
            self._read(site, site.node, result)
        return self._sampled(site, result)

    def pick(self, site: Site, container: Any, key: Any) -> Any:
        try:
            result = container[key]
        except Exception as error:
            self.failed(site, error, operator.getitem, (container, key))
            raise
        if self.on and not isinstance(container, dict | list | tuple):
            if hasattr(container, "__dict__"):
                self.overloaded(container, operator.getitem)
            self._note_pick(site, container, key, result)
        return result

    def _note_pick(self, site: Site, container: Any, key: Any, result: Any) -> None:
        recorder = self.recorder
        if not is_numeric(result) or recorder.known(result):
            return
        if container is np.r_ or container is np.c_:
            recorder.note(
                site, "concatenate", translate.joined(container), (recorder.entries_for(key, site),), result
            )
            return
        array, accessor = _behind(container)
        if not is_array(array):
            return
        function: Any = operator.getitem
        if is_table(array):
            function = translate.by_label(maker_of(array), accessor)  # type: ignore[arg-type]
        elif accessor:
            function = _flat_item
        args = (recorder.entry_for(array, site), self._key(site, key))
        recorder.note(site, "index", function, args, result, source=array)

    def _key(self, site: Site, key: Any) -> Any:
        return key if type(key) is int else self.recorder.entries_for(key, site, room=0)

    def attribute(self, site: Site, owner: Any, name: str) -> Any:
        result = getattr(owner, name)
        if self.on and not is_numeric(owner):
            self._read(site, site.node, result)
        elif self.on and is_numeric(result) and not self.recorder.known(result):
            if name in ATTRIBUTES:
                op, function = ATTRIBUTES[name]
                args = (self.recorder.entry_for(owner, site),)
                self.recorder.note(
                    site,
                    op,
                    function and translate.reshaped(function, result.shape),
                    args,
                    result,
                    source=owner,
                )
            else:
                self._note_pick(site, owner, name, result)  # a column, as in table.age
        return self._sampled(site, result)

    def _read(self, site: Site, node: Any, value: Any) -> Any:
        """Remember what a text such as `self.W` stood for, in case the line is replayed with a change."""
        if self.on and (type(value) is int or is_numeric(value)):
            call = self.recorder.scope.call
            noted = self.recorder.entry_for(value, site)
            call.bind(_text(node), noted, call.statement_start)
            if (
                type(noted) is Entry
                and not noted.depths
                and not isinstance(getattr(node, "slice", None), ast.Name)
            ):
                noted.add_name(_text(node), call.depth)
        return value

    def items(self, site: Site, items: Any) -> Iterable[Any]:
        """The same items. Those of an array are noted as they come."""
        if self.on and id(items) in self.iterators:
            return self._from_library(site, *self.iterators.pop(id(items)))
        array, accessor = _behind(items)
        if not self.on or not is_array(array) or not array.ndim or (is_table(array) and array.ndim == 2):
            return items
        return self._rows(site, items, array.iloc if is_table(array) else array.flat if accessor else array)

    def _from_library(self, site: Site, items: Any, op: str, args: tuple[Any, ...]) -> Iterator[Any]:
        for item in items:
            for part in item if isinstance(item, tuple) else (item,):
                if self.on and is_numeric(part) and not self.recorder.known(part):
                    self.recorder.note(site, op, None, args, part)
            yield item

    def _rows(self, site: Site, items: Any, container: Any) -> Iterator[Any]:
        for place, row in enumerate(items):
            if self.on:
                self._note_pick(site, container, place, row)
            yield row

    def printed(self, site: Site, value: Any) -> Any:
        for part in value if type(value) is tuple else (value,):
            if self.on and (entry := self.recorder.known(part)):
                entry.printed = True
        return value

    def _sampled(self, site: Site, value: Any) -> Any:
        if site.on_value:
            site.on_value(value)
        return value

    # Assigning

    def start(self, site: Site) -> None:
        call = self.recorder.scope.call
        call.statement = site
        call.statement_start = len(self.tape.entries)

    def result(self, site: Site, value: Any, targets: list[ast.expr] | None = None) -> Any:
        """A statement's value, on its way to the statement's targets."""
        node: Any = site.node
        if self.on:
            if type(node) in (ast.Return, ast.Expr):
                noted = self.noted(site, value)
                self._assigned(site, "return" if type(node) is ast.Return else "", noted)
                if type(node) is ast.Return:
                    self.recorder.scope.call.result = noted
            else:
                targets = targets or getattr(node, "targets", None) or [node.target]
                unpacked = [self.bind(site, target, value) for target in targets]
                value = unpacked[0] if len(targets) == 1 else value
        return self._sampled(site, value)

    def bind(self, site: Site, target: ast.expr, value: Any, is_statement: bool = True) -> Any:
        """Note the names in a target such as `a, (b, c)`. Returns the value to assign to it."""
        if isinstance(target, ast.Name):
            noted = self.name(site, target.id, value)
            if is_statement:
                self._assigned(site, target.id, noted)
        elif isinstance(target, ast.Tuple | ast.List) and (
            isinstance(value, list | tuple | Iterator) or is_array(value)
        ):
            value = tuple(self.items(site, value))
            if len(value) == len(target.elts):
                return [self.bind(site, *pair, is_statement) for pair in zip(target.elts, value, strict=True)]
        return value

    def name(self, site: Site, text: str, value: Any, shown: str | None = None) -> Any:
        call = self.recorder.scope.call
        noted = self.noted(site, value)
        call.bind(text, noted, len(self.tape.entries))
        if type(noted) is Entry:
            noted.add_name(shown or text, call.depth)
        elif type(noted) is dict:
            for key, part in noted.items():
                if type(part) is Entry:
                    part.add_name(f"{text}[{key!r}]", call.depth)
        return noted

    def noted(self, site: Site, value: Any, room: int = _SHORT) -> Any:
        if not isinstance(value, list | tuple | dict):
            self.unwatched(site, value)
            return self.recorder.entry_for(value, site)
        if len(value) > room:
            return Long(value)
        room //= len(value) or 1
        if isinstance(value, dict):
            return {key: self.noted(site, part, room) for key, part in value.items()}
        parts = [self.noted(site, part, room) for part in value]
        return parts if isinstance(value, list) else tuple(parts)

    def _assigned(self, site: Site, target: str, value: Any, key: tuple[int, Any] | None = None) -> None:
        scope = self.recorder.scope
        start, stop = scope.call.statement_start, len(self.tape.entries)
        run = Assignment(site.statement, scope, target, value, start, stop, key)
        self.tape.assignments.append(run)
        if len(self.tape.assignments) == self.tape.limit:
            self.fill_up()
        self.tape.runs_of.setdefault(site.statement, []).append(run)

    def target(self, site: Site, owner: Any) -> Any:
        return _Target(self, site, owner) if self.on or site.on_value else owner

    def set_attribute(self, site: Site, node: ast.expr, owner: Any, name: str, value: Any) -> None:
        if self.on and name == "shape" and is_array(owner):
            old = self.recorder.entry_for(owner, site)
            owner.shape = value
            self.recorder.note_change(site, "reshape", np.reshape, (old, value), owner)
            return
        setattr(owner, name, value)
        if self.on:
            self._assigned(site, _text(node), self.name(site, _text(node), value), (id(owner), name))

    def set_item(self, site: Site, node: Any, container: Any, key: Any, value: Any) -> None:
        array, accessor = _behind(container)
        noting = self.on and is_array(array) and getattr(array, "dtype", None) != np.dtype(object)
        if noting:
            given = self.recorder.entries_for(value, site)
            args = (self.recorder.entry_for(array, site), self._key(site, key), given)
            function = (
                translate.set_by_label(maker_of(array), accessor)
                if is_table(array)
                else _set_flat
                if accessor
                else translate.assign
            )  # type: ignore[arg-type]
        try:
            container[key] = value
        except Exception as error:
            self.failed(site, error, operator.setitem, (container, key, value))
            raise
        self._sampled(site, array if is_array(array) else value)
        if noting:
            self.recorder.note_change(site, "assign", function, args, array)
            self._assigned(site, _text(node), given)
        elif self.on and isinstance(key, str | int | tuple):
            noted = self.name(site, _text(node), value, f"{_text(node.value)}[{key!r}]")
            self._assigned(site, _text(node), noted, (id(container), key))


class Long:
    """A list or a dict that is too long to note entry by entry."""

    def __init__(self, container: Any) -> None:
        self.container = container


class _Target:
    """Stands for the `a` of `a[key] = value` or `a.name = value`."""

    def __init__(self, hooks: Hooks, site: Site, owner: Any) -> None:
        vars(self)["set_item"] = partial(hooks.set_item, site, site.node, owner)
        vars(self)["set_attribute"] = partial(hooks.set_attribute, site, site.node, owner)

    def __setitem__(self, key: Any, value: Any) -> None:
        vars(self)["set_item"](key, value)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)["set_attribute"](name, value)


def _operands_of(node: Any) -> tuple[ast.expr, ...]:
    match node:
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]) | ast.AugAssign(left, _, right):
            return left, right
        case ast.Call(_, args):
            return tuple(args)
    return (node.operand,)


def _behind(container: Any) -> tuple[Any, str | None]:
    """For `table.loc` and `array.flat`: the table or the array, and that name."""
    if isinstance(container, np.flatiter):
        return container.base, "flat"
    if type(container).__module__ == "pandas.core.indexing":
        return container.obj, container.name
    return container, None


def _flat_item(array: Any, key: Any) -> Any:
    return array.reshape(-1)[key]


def _set_flat(array: Any, key: Any, values: Any) -> Any:
    return translate.assign(array.reshape(-1), key, values).reshape(array.shape)
