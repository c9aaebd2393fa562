"""Indexing, attributes and iteration."""

from __future__ import annotations

import ast
import operator
from collections.abc import Iterable, Iterator

import numpy as np

from ...engine.types import Key, Value
from .. import translate
from ..entry import Entry
from ..source import Site, Syntax
from ..translate import ATTRIBUTES
from ..values import Function, is_array, is_numeric, is_table, table_maker
from .operators import Operators
from .state import text_of


class Reading(Operators):
    keys = np.s_  # keys[1:, 0] is the key itself

    def index(self, site: Site, container: Value, key: Key) -> Value:
        result = self.pick(site, container, key)
        if self.on and isinstance(container, dict | list | tuple):
            self._read(site, site.node, result)
        return self._sampled(site, result)

    def pick(self, site: Site, container: Value, key: Key) -> Value:
        try:
            result = container[key]
        except Exception as error:
            self.failed(site, error, operator.getitem, (container, key))
            raise
        if self.on and not isinstance(container, dict | list | tuple):
            self.came_from(site, "index", self.sources_in(container), result)
            self._note_pick(site, container, key, result)
        return result

    def _note_pick(self, site: Site, container: Value, key: Key, result: Value) -> None:
        recorder = self.recorder
        if not is_numeric(result) or recorder.known(result):
            return
        if container is np.r_ or container is np.c_:
            recorder.note(
                site, "concatenate", translate.joined(container), (recorder.entries_for(key, site),), result
            )
            return
        array, accessor = behind(container)
        if not is_array(array):
            return
        function: Function = operator.getitem
        if is_table(array):
            function = translate.by_label(table_maker(array), accessor)
        elif accessor:
            function = _flat_item
        args = (recorder.entry_for(array, site), self._key(site, key))
        recorder.note(site, "index", function, args, result, source=array)

    def _key(self, site: Site, key: Key) -> Value:
        return key if type(key) is int else self.recorder.entries_for(key, site, room=0)

    def attribute(self, site: Site, owner: Value, name: str) -> Value:
        if self.on:
            self.meet(owner)
        result = getattr(owner, name)
        if self.on and not is_numeric(owner):
            self.came_from(site, name, self.sources_in(owner), result)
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

    def _read(self, site: Site, node: Syntax, value: Value) -> Value:
        """Remember what a text such as `self.W` stood for, in case the line is replayed with a change."""
        if self.on and (type(value) is int or is_numeric(value)):
            call = self.recorder.scope.call
            noted = self.recorder.entry_for(value, site)
            call.bind(text_of(node), noted, call.statement_start)
            if (
                type(noted) is Entry
                and not noted.depths
                and not isinstance(getattr(node, "slice", None), ast.Name)
            ):
                noted.add_name(text_of(node), call.depth)
        return value

    def items(self, site: Site, items: Value) -> Iterable[Value]:
        """The same items. Those of an array are noted as they come."""
        if self.on and id(items) in self.made_from:
            return self._from_library(site, items)
        array, accessor = behind(items)
        if not self.on or not is_array(array) or not array.ndim or (is_table(array) and array.ndim == 2):
            return items
        return self._rows(site, items, array.iloc if is_table(array) else array.flat if accessor else array)

    def _from_library(self, site: Site, items: Iterable[Value]) -> Iterator[Value]:
        for item in items:
            if self.on:
                self.came_from(site, type(items).__name__, self.sources_in(items), item)
            yield item

    def _rows(self, site: Site, items: Value, container: Value) -> Iterator[Value]:
        for place, row in enumerate(items):
            if self.on:
                self._note_pick(site, container, place, row)
            yield row


def behind(container: Value) -> tuple[Value, str | None]:
    """For `table.loc` and `array.flat`: the table or the array, and that name."""
    if isinstance(container, np.flatiter):
        return container.base, "flat"
    if type(container).__module__ == "pandas.core.indexing":
        return container.obj, container.name
    return container, None


def _flat_item(array: Value, key: Key) -> Value:
    return array.reshape(-1)[key]
