"""What all hooks share."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from ...engine.types import Tree, Value
from ..entry import Entry
from ..recorder import Recorder
from ..source import Site
from ..tape import Tape
from ..values import Function

text_of = cache(ast.unparse)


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
        # Those that a library made from arrays, as table.iterrows() does. Their items depend on those arrays.
        self.iterators: dict[int, tuple[Iterable[Value], str, tuple[Tree, ...]]] = {}

    def fill_up(self) -> None:
        """Hears that the tape has reached its limit."""

    def unwatched(self, site: Site, result: object) -> None:
        """Hears of results that are neither numbers nor arrays."""

    def overloaded(self, operand: Value, function: Function) -> None:
        """Hears of operators on objects that may be of the learner's own classes."""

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
