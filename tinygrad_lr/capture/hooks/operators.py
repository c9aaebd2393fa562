"""Arithmetic and comparisons."""

from __future__ import annotations

import ast

import numpy as np

from ...engine.types import Value
from .. import translate
from ..entry import Entry, entries_in
from ..source import Site, Syntax
from ..translate import OPERATORS
from ..values import Function, is_array, is_numeric
from .state import State, text_of


class Operators(State):
    def binary(self, site: Site, left: Value, right: Value) -> Value:
        node: Syntax = site.node
        name, function, _ = OPERATORS[type(node.ops[0] if type(node) is ast.Compare else node.op)]
        if self.on and (hasattr(left, "__dict__") or hasattr(right, "__dict__")):
            self.meet(left)
            self.meet(right)
        try:
            result = function(left, right)
        except Exception as error:
            self.failed(site, error, function, (left, right))
            raise
        if self.on:
            if self.made_from and (sources := self.sources_in(left, right)):
                self.came_from(
                    site, name, sources + entries_in(self.recorder.entries_for((left, right), site)), result
                )
            if is_numeric(result) and not self.recorder.known(result):
                args = (self._operand(site, 0, left), self._operand(site, 1, right))
                self.recorder.note(site, *self._translated(name, function, left, right), args, result)
            elif isinstance(result, bool | np.bool_):
                if is_numeric(left) or is_numeric(right):
                    self.note_test(site, name, function, left, right, result)
            elif type(result) is list and name == "multiply" and len(result) <= 100_000:
                result = self._repeated(site, result)
            elif type(result) is str:
                self.printed(site, right)
            else:
                self.unwatched(site, result)
        if site.on_value:
            site.on_value(result)
        return result

    def unary(self, site: Site, operand: Value) -> Value:
        name, function, _ = OPERATORS[type(site.node.op)]
        result = function(operand)
        if self.on and is_numeric(result) and not self.recorder.known(result):
            self.recorder.note(site, name, function, (self._operand(site, 0, operand),), result)
        if site.on_value:
            site.on_value(result)
        return result

    def update(self, site: Site, old: Value, other: Value) -> Value:
        """`old += other`, which changes an array in place and makes a new number."""
        name, function, in_place = OPERATORS[type(site.node.op)]
        assert in_place is not None
        noting = self.on and (is_numeric(old) or (type(old) is int and is_numeric(other)))
        if noting:
            args = (self._operand(site, 0, old), self._operand(site, 1, other))
        try:
            result = in_place(old, other)
        except Exception as error:
            self.failed(site, error, in_place, (old, other))
            raise
        if noting and result is old and is_array(old):
            self.recorder.note_change(site, *self._translated(name, function, old, other), args, result)
        elif noting and is_numeric(result):
            self.recorder.note(site, *self._translated(name, function, old, other), args, result)
        return result

    def note_test(
        self, site: Site, name: str, function: Function, left: Value, right: Value, result: Value
    ) -> None:
        """A comparison of numbers. It shows where a replay would take another branch."""
        args = (self._operand(site, 0, left), self._operand(site, 1, right))
        self.latest_test = self.recorder.add(site, name, function, args, result)

    def fresh(self, site: Site, value: Value) -> Value:
        """An equal float that is another object."""
        return value * 1.0 if type(value) is float else value

    def _repeated(self, site: Site, parts: list[Value]) -> list[Value]:
        """`[0.0] * n` holds one object n times, and each may be about to become a parameter."""
        return [part if self.recorder.known(part) else self.fresh(site, part) for part in parts]

    def _translated(self, name: str, function: Function, left: Value, right: Value) -> translate.Translation:
        if hasattr(left, "toarray") or hasattr(right, "toarray"):
            return translate.of_sparse(name, function, left, right)
        if isinstance(left, list | tuple) or isinstance(right, list | tuple):
            return name, lambda a, b: function(translate.as_array(a), translate.as_array(b))
        return translate.of_operator(name, function, left, right)

    def _operand(self, site: Site, place: int, value: Value) -> Value:
        if place in site.literals:
            return value
        if type(value) is int:
            return self._whole_number(site, site.operands[place], value)
        test = self.latest_test
        if type(value) in (bool, np.bool_) and test and test.site.node is site.operands[place]:
            return test  # as in (z > 0) * g
        return self.recorder.entries_for(value, site)

    def _whole_number(self, site: Site, node: ast.expr, value: int) -> Entry | int:
        """Python shares its small integers, so a variable that holds one is known by its name."""
        if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
            return value
        call, text = self.recorder.scope.call, text_of(node)
        entry = call.whole_numbers.get(text)
        if entry is None or entry.kept != value:
            entry = call.whole_numbers[text] = self.recorder.add(site, "input", None, (), value)
            entry.add_name(text, call.depth)
        return entry
