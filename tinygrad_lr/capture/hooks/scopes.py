"""The calls of the learner's functions, and the turns of their loops."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import FrameType

from ...engine.types import Value
from ..rolling import TURNS_SEEN, plan_roll
from ..source import Site
from ..tape import Call, Loop, Scope, Tape
from ..values import Function
from .assigning import Assigning


class Stop(KeyboardInterrupt):
    """Ends a watched program, as Ctrl-C would."""


class Listener:
    """Hears of loops and calls while the program runs. It may pause the watcher, or raise Stop."""

    def turn(self, scope: Scope) -> None:
        """A turn of a loop is about to run."""

    def loop_ended(self, loop: Loop) -> None:
        """The last turn is over."""

    def called(self, scope: Call) -> None:
        """A function of the learner's, or an optimiser, is about to run."""

    def returned(self, scope: Call) -> None:
        """It has returned, or raised."""


class Scopes(Assigning):
    def __init__(self, tape: Tape, listener: Listener) -> None:
        super().__init__(tape)
        self.listener = listener
        self.stopping = False
        self.was_stopped = False
        self._latest_loops: dict[Site, Loop] = {}
        self._never_rolled: set[Site] = set()
        self._while_loops: dict[tuple[Site, FrameType], Loop] = {}

    def start(self, site: Site) -> None:
        if self.stopping:
            self.was_stopped = True
            raise Stop
        super().start(site)

    # Calls

    def enter(self, site: Site) -> None:
        if not self.on:
            return
        frame = sys._getframe(1)
        call = self._open("call", site, frame)
        call.function_name = frame.f_code.co_name
        site.open_calls += 1
        variables = frame.f_locals
        names = [name for name in frame.f_code.co_varnames if name in variables]
        call.arguments = {name: self.name(site, name, variables[name]) for name in names}
        for name in frame.f_code.co_freevars:
            if name in variables:
                self.name(site, name, variables[name])
        self.listener.called(call)

    def leave(self, site: Site) -> None:
        call = self.recorder.scope.call
        if call.frame is sys._getframe(1):
            site.open_calls -= 1
            self._close(call)

    def lambda_result(self, site: Site, arguments: dict[str, Value], result: Value) -> Value:
        """A lambda has no scope of its own on the tape, but its arguments still give names."""
        for name, value in arguments.items():
            if self.on and (entry := self.recorder.known(value)):
                entry.add_name(name, self.recorder.scope.call.depth + 1)
        return result

    @contextmanager
    def optimiser(
        self, site: Site, function: Function, args: tuple[Value, ...], kwargs: dict[str, Value]
    ) -> Iterator[None]:
        call = self._open("library", site, None)
        call.function = function
        call.function_name = function.__name__
        call.arguments |= {place: self.noted(site, part) for place, part in enumerate(args)}
        call.arguments |= {key: self.noted(site, part) for key, part in kwargs.items()}
        try:
            self.listener.called(call)
            yield
        finally:
            self._close(call)

    def _open(self, kind: str, site: Site, frame: FrameType | None) -> Call:
        call = self.recorder.scope = Call(kind, site, self.recorder.scope, len(self.tape.entries))
        call.frame = frame
        call.globals = frame.f_globals if frame else {}
        self.tape.calls.append(call)
        if len(self.tape.calls) == self.tape.limit // 5:
            self.fill_up()
        return call

    def _close(self, call: Call) -> None:
        call.stop = len(self.tape.entries)
        self.recorder.scope = call.parent or call
        self.listener.returned(call)
        call.frame = None

    # Loops

    def loop(self, site: Site, items: Value, target: ast.expr | None = None) -> Value:
        if not self.on:
            return items
        return self._turns(site, iter(self.items(site, items)), target or site.node.target)

    def _turns(self, site: Site, items: Iterator[Value], target: ast.expr) -> Iterator[Value]:
        loop = self._latest_loops[site] = self._begin(site)
        roll = None
        try:
            for item in items:
                if roll:
                    loop.count += 1
                    yield item
                    continue
                self._turn(loop)
                yield self.bind(site, target, item, is_statement=False) if self.on else item
                self._end_turn(loop)
                if self.on and loop.count == len(loop.turns) == TURNS_SEEN and site not in self._never_rolled:
                    roll = plan_roll(self.recorder, loop)
                    self._switch(roll is None)
        finally:
            if roll:
                self.recorder.pauses += 1
                if not roll.finish():
                    self._never_rolled.add(site)
                self._switch(True)
            loop.items = []
            self._end(loop)

    def item(self, site: Site, value: Value) -> Value:
        """What a comprehension gives at one turn."""
        loop = self._latest_loops.get(site)
        if loop and (self.on or len(loop.items) >= TURNS_SEEN):
            loop.items.append(value)
        return value

    def _switch(self, on: bool) -> None:
        self.on = on

    def while_loop(self, site: Site) -> AbstractContextManager[None]:
        return self._while(site, sys._getframe(1)) if self.on else nullcontext()

    @contextmanager
    def _while(self, site: Site, frame: FrameType) -> Iterator[None]:
        self._while_loops[site, frame] = self._begin(site)
        try:
            yield
        finally:
            self._end(self._while_loops.pop((site, frame)))

    def while_turn(self, site: Site) -> None:
        if self.stopping:
            self.start(site)
        if loop := self._while_loops.get((site, sys._getframe(1))):
            self._end_turn(loop)
            self._turn(loop)

    def _begin(self, site: Site) -> Loop:
        loop = Loop(site, self.recorder.scope, len(self.tape.entries))
        self.tape.loops.append(loop)
        return loop

    def _turn(self, loop: Loop) -> None:
        scope = loop.latest = Scope("turn", loop.site, loop.parent, len(self.tape.entries))
        scope.call = loop.parent.call
        scope.loop = loop
        scope.number = loop.count
        loop.count += 1
        self.recorder.scope = scope
        self.listener.turn(scope)
        if self.on:
            loop.turns.append(scope)
            if len(loop.turns) == self.tape.limit // 5:
                self.fill_up()

    def _end_turn(self, loop: Loop) -> None:
        turn = loop.latest
        if turn is not None and turn.stop is None:
            turn.stop = len(self.tape.entries)
            if self.recorder.scope is turn or turn in self.recorder.scope.chain():  # not so in a generator
                self.recorder.scope = loop.parent

    def _end(self, loop: Loop) -> None:
        self._end_turn(loop)
        self.listener.loop_ended(loop)
