"""What all hooks share."""

from __future__ import annotations

import ast
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...engine.types import Value
from ..entry import Entry
from ..recorder import Recorder
from ..source import Site
from ..tape import Tape
from ..values import Function, is_numeric

text_of = lru_cache(maxsize=10_000)(ast.unparse)


class Failure(NamedTuple):
    """The operation that raised the latest exception."""

    error: Exception
    site: Site
    function: Function
    operands: tuple[Value, ...]


class State:
    def __init__(self, tape: Tape) -> None:
        self.on = True
        self.begin(tape)

    def begin(self, tape: Tape) -> None:
        self.tape = tape
        self.recorder = Recorder(tape, self.fill_up)
        self.failure: Failure | None = None
        self.latest_test: Entry | None = None
        # The objects that a library made from numbers, as table.groupby() does, each with those numbers.
        self.made_from: dict[int, tuple[object, list[Entry]]] = {}

    def fill_up(self) -> None:
        """Hears that the tape has reached its limit."""

    def unwatched(self, site: Site, result: object) -> None:
        """Hears of results that are neither numbers nor arrays."""

    def meet(self, value: object) -> None:
        """Hears of an object that may be of one of the learner's own classes."""

    def sources_in(self, *objects: object) -> list[Entry]:
        return [entry for each in objects for entry in self.made_from.get(id(each), (None, ()))[1]]

    def came_from(self, site: Site, op: str, sources: list[Entry], result: Value) -> None:
        """Note a result that depends on the sources in a way that only a library knows."""
        if not sources or self.recorder.known(result):
            return
        if is_numeric(result):
            self.recorder.note(site, op, None, (sources,), result)
        elif isinstance(result, tuple):
            for part in result:
                self.came_from(site, op, sources, part)
        elif not isinstance(result, int | str | type | np.bool_ | np.dtype | None):
            self.made_from[id(result)] = (result, sources)

    def failed(self, site: Site, error: Exception, function: Function, operands: tuple[Value, ...]) -> None:
        if self.failure is None or self.failure.error is not error:
            self.failure = Failure(error, site, function, operands)

    def printed(self, site: Site, value: Value) -> Value:
        for part in value if type(value) is tuple else (value,):
            if self.on and (entry := self.recorder.known(part)):
                entry.printed = True
        return value

    def _sampled(self, site: Site, value: Value) -> Value:
        if site.on_value:
            site.on_value(value)
        return value
