"""Assignments to names, attributes and entries."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...engine.types import Key, Value
from .. import translate
from ..entry import Entry
from ..source import Site, Syntax
from ..tape import Assignment, Long
from ..values import is_array, is_table, table_maker
from .reading import Reading, behind
from .state import text_of

_SHORT = 200  # a variable that holds a longer list is noted as that list, and not entry by entry


class Assigning(Reading):
    def start(self, site: Site) -> None:
        call = self.recorder.scope.call
        call.statement = site
        call.statement_start = len(self.tape.entries)

    def result(self, site: Site, value: Value, targets: list[ast.expr] | None = None) -> Value:
        """A statement's value, on its way to the statement's targets."""
        node: Syntax = site.node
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

    def bind(self, site: Site, target: ast.expr, value: Value, is_statement: bool = True) -> Value:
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

    def name(self, site: Site, text: str, value: Value, shown: str | None = None) -> Value:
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

    def noted(self, site: Site, value: Value, room: int = _SHORT) -> Value:
        if not isinstance(value, list | tuple | dict):
            self.unwatched(site, value)
            self.meet(value)
            return self.recorder.entry_for(value, site)
        if len(value) > room:
            return Long(value)
        room //= len(value) or 1
        if isinstance(value, dict):
            return {key: self.noted(site, part, room) for key, part in value.items()}
        parts = [self.noted(site, part, room) for part in value]
        return parts if isinstance(value, list) else tuple(parts)

    def _assigned(self, site: Site, target: str, value: Value, key: tuple[int, Value] | None = None) -> None:
        scope = self.recorder.scope
        start, stop = scope.call.statement_start, len(self.tape.entries)
        run = Assignment(site.statement, scope, target, value, start, stop, key)
        self.tape.assignments.append(run)
        if len(self.tape.assignments) == self.tape.limit:
            self.fill_up()
        self.tape.runs_of.setdefault(site.statement, []).append(run)

    def target(self, site: Site, owner: Value) -> Value:
        return _Target(self, site, owner) if self.on or site.on_value else owner

    def update_attribute(self, site: Site, owner: Value, name: str) -> Callable[[Value], None]:
        target = site.node.target
        old = self._read(site, target, getattr(owner, name))

        def finish(other: Value) -> None:
            self.set_attribute(site, target, owner, name, self._sampled(site, self.update(site, old, other)))

        return finish

    def update_item(self, site: Site, container: Value, key: Key) -> Callable[[Value], None]:
        target = site.node.target
        if self.on and isinstance(container, np.ndarray) and container.dtype != object:
            # Change a copy of a view, so that the array is written once and not twice.
            old = container[key]
            old = old.copy() if isinstance(old, np.ndarray) else old
            self._note_pick(site, container, key, old)
        else:
            old = self._read(site, target, self.pick(site, container, key))

        def finish(other: Value) -> None:
            self.set_item(site, target, container, key, self.update(site, old, other))

        return finish

    def set_attribute(self, site: Site, node: ast.expr, owner: Value, name: str, value: Value) -> None:
        if self.on and name == "shape" and is_array(owner):
            old = self.recorder.entry_for(owner, site)
            owner.shape = value
            self.recorder.note_change(site, "reshape", np.reshape, (old, value), owner)
            return
        setattr(owner, name, value)
        if self.on:
            noted = self.name(site, text_of(node), value)
            self._assigned(site, text_of(node), noted, (id(owner), name))
            history = self.tape.attributes.setdefault(id(owner), {}).setdefault(name, [])
            history.append((len(self.tape.entries), noted))

    def set_item(self, site: Site, node: Syntax, container: Value, key: Key, value: Value) -> None:
        array, accessor = behind(container)
        noting = self.on and is_array(array) and getattr(array, "dtype", None) != np.dtype(object)
        if noting:
            given = self.recorder.entries_for(value, site)
            args = (self.recorder.entry_for(array, site), self._key(site, key), given)
            function = (
                translate.set_by_label(table_maker(array), accessor)
                if is_table(array)
                else _set_flat
                if accessor
                else translate.assign
            )
        try:
            container[key] = value
        except Exception as error:
            self.failed(site, error, operator.setitem, (container, key, value))
            raise
        self._sampled(site, array if is_array(array) else value)
        if noting:
            self.recorder.note_change(site, "assign", function, args, array)
            self._assigned(site, text_of(node), given)
        elif self.on and isinstance(key, str | int | tuple):
            noted = self.name(site, text_of(node), value, f"{text_of(node.value)}[{key!r}]")
            self._assigned(site, text_of(node), noted, (id(container), key))


class _Target:
    """Stands for the `a` of `a[key] = value` or `a.name = value`."""

    def __init__(self, hooks: Assigning, site: Site, owner: Value) -> None:
        vars(self)["set_item"] = partial(hooks.set_item, site, site.node, owner)
        vars(self)["set_attribute"] = partial(hooks.set_attribute, site, site.node, owner)

    def __setitem__(self, key: Key, value: Value) -> None:
        vars(self)["set_item"](key, value)

    def __setattr__(self, name: str, value: Value) -> None:
        vars(self)["set_attribute"](name, value)


def _set_flat(array: Value, key: Key, values: Value) -> Value:
    return translate.assign(array.reshape(-1), key, values).reshape(array.shape)
