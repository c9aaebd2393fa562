"""The watcher runs a learner's code on real NumPy, rewritten to report what it does."""

from __future__ import annotations

import ast
import collections
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType, MethodType

import numpy as np

from ..engine.types import Tree, Value
from .entry import Entry
from .functions import definition_of, implicit_methods, inner_code, is_library
from .hooks.library import LibraryCall
from .hooks.scopes import Listener, Scopes
from .recorder import Recorder
from .rewrite import Rewriter
from .source import Site, Source
from .tape import Call, Scope, Tape
from .values import Function, is_numeric

# These look at the frame that calls them, or give nothing that the tape needs.
_READ_THE_FRAME = (super, locals, globals, vars, dir, eval, exec, breakpoint, collections.namedtuple, type)
_LEFT_ALONE = set(map(id, (*_READ_THE_FRAME, len, range, isinstance, int, getattr, setattr, hasattr, next)))
_LEFT_ALONE_BY_NAME = {"query", "eval", "warn", "append", "_getframe", "currentframe"}


class Watcher(Scopes):
    def __init__(self, listener: Listener | None = None, limit: int = 1_000_000) -> None:
        super().__init__(Tape(limit), listener or Listener())
        self.tape.watcher = self
        self.sources: list[Source] = []
        self.without_source: list[object] = []  # the learner's functions that ran unwatched
        self._switches: list[Site] = []
        self._samples: set[Site] = set()
        self._rewritten: dict[CodeType, CodeType | None] = {}
        self._classes: set[type] = set()
        self._swapped: dict[FunctionType, CodeType] = {}  # each with its own code
        self._own_code: set[int] = set()
        self._modules: list[CodeType] = []  # kept alive, so that the ids in _own_code stay theirs

    # Running

    def restart(self, listener: Listener, limit: int = 1_000_000) -> None:
        """Begin a new tape. What has been rewritten need not be again."""
        self.begin(Tape(limit))
        self.tape.watcher = self
        self.listener = listener
        self._switch(True)

    def compile(self, source: Source, module: ast.Module | None = None) -> CodeType:
        """The source's code, rewritten to report here."""
        rewriter = Rewriter(source, self)
        code = rewriter.compile(module or ast.parse(source.text, source.name))
        self._switches += rewriter.switches
        for site in rewriter.switches:
            site.live = self.on
        if not any((known.name, known.text) == (source.name, source.text) for known in self.sources):
            self.sources.append(source)
        self._modules.append(code)
        self._own_code.update(map(id, _codes_in(code)))
        return code

    def run(self, source: Source, namespace: dict[str, Value]) -> None:
        """Run a script, or one cell of a notebook."""
        self.tape.top.globals = namespace
        exec(self.compile(source), namespace)

    def call(self, function: Function, /, *args: Tree, **kwargs: Tree) -> Value:
        """Call a function, and watch it and those of the learner's that it calls."""
        return (self.watched(function) or function)(*args, **kwargs)

    def watched(self, function: Value) -> Function | None:
        """A function that does the same and reports here. None for a library's."""
        if type(function) is FunctionType and not is_library(function.__code__.co_filename):
            return self._watched_function(function)
        if type(function) is MethodType:
            inner = self.watched(function.__func__)
            return inner and MethodType(inner, function.__self__)
        if type(function) is functools.partial:
            inner = self.watched(function.func)
            return inner and functools.partial(inner, *function.args, **function.keywords)
        if isinstance(function, type) and type(function).__call__ is type.__call__:
            self.meet(function)
            start = self.watched(function.__init__) if function.__new__ is object.__new__ else None  # type: ignore[misc]
            return start and functools.partial(_construct, function, start)
        inner = getattr(function, "__dict__", {}).get("__wrapped__")
        if inner and self.watched(inner) not in (None, inner):  # a library's decorator calls it unwatched
            self.without_source.append(inner)
        if callable(function) and type(method := type(function).__call__) is FunctionType:
            return self.watched(MethodType(method, function))
        return None

    def _watched_function(self, function: FunctionType) -> FunctionType | None:
        old = function.__code__
        if id(old) in self._own_code:
            return function
        if old not in self._rewritten:
            found = definition_of(function)
            self._rewritten[old] = found and inner_code(self.compile(*found), old)
        code = self._rewritten[old]
        if code is None:
            if not old.co_qualname.startswith("__create_fn__"):  # a dataclass writes such methods for itself
                self.without_source.append(function)
            return None
        cells = dict(zip(old.co_freevars, function.__closure__ or (), strict=True))
        closure = tuple(cells[name] for name in code.co_freevars)
        new = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
        new.__kwdefaults__ = function.__kwdefaults__
        return new

    # Switching

    def pause(self) -> None:
        """Stop taping. The program's statements run as they were written."""
        self._switch(False)

    def resume(self) -> None:
        if self.on or self.tape.full:
            return
        self._switch(True)
        self.recorder.pauses += 1
        here = self.recorder.scope
        site = here.site or here.call.statement
        for call in (self.tape.top, here.call):
            self.recorder.scope = call if call is not here.call else here
            for name, value in list((call.frame.f_locals if call.frame else call.globals).items()):
                if (
                    site
                    and not name.startswith("__")
                    and (is_numeric(value) or type(value) in (int, list, tuple, dict))
                ):
                    self.name(site, name, value)
        self.recorder.scope = here

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Pause for a call that changes no variable."""
        was_on = self.on
        self._switch(False)
        try:
            yield
        finally:
            self._switch(was_on)

    @contextmanager
    def aside(self, scope: Scope) -> Iterator[Recorder]:
        """Write on a spare tape for a while, as if in that scope, and tell nobody."""
        before = self.tape, self.recorder, self.listener, self.on, self.sources
        samples = {site: site.on_value for site in self._samples}
        self.tape = Tape(self.tape.limit)
        self.recorder = Recorder(self.tape, self.fill_up)
        self.recorder.scope = Call("call", scope.site, scope, 0)
        self.recorder.scope.call.depth = scope.call.depth
        self.listener = Listener()
        self.sources = []
        self._switch(True)
        switches = len(self._switches)
        for site in samples:
            site.on_value = None
        try:
            yield self.recorder
        finally:
            self.tape, self.recorder, self.listener, was_on, self.sources = before
            del self._switches[switches:]  # what was compiled meanwhile runs only on spare tapes
            self._switch(was_on)
            for site, callback in samples.items():
                site.on_value = callback

    def _switch(self, on: bool) -> None:
        if on != self.on:
            self.on = on
            for site in self._switches:
                site.live = on
            for site in self._samples:
                site.statement.live = True

    def stop(self) -> None:
        """From another thread: have each statement raise Stop, so that no `except` lets the program go on."""
        self.stopping = True
        for site in self._switches:
            site.live = True

    def finish(self) -> bool:
        """Leave the learner's functions to run as they were written. Says whether the run was stopped."""
        self.stopping = self.on = False
        for site in self._samples:
            site.on_value = None
        self._samples.clear()
        for method, code in self._swapped.items():
            method.__code__ = code
        self._swapped.clear()
        self._classes.clear()
        for site in self._switches:
            site.live = False
        return self.was_stopped

    def fill_up(self) -> None:
        self.tape.full = True
        self.pause()

    def sample(self, site: Site, callback: Callable[[Value], None] | None) -> None:
        """Hand the callback the real value each time that the site gives one, even while paused."""
        site.on_value = callback
        if callback:
            self._samples.add(site)
        else:
            self._samples.discard(site)
        site.statement.live = self.on or any(other.statement is site.statement for other in self._samples)

    def entry_of(self, value: object) -> Entry | None:
        return self.recorder.known(value)

    # Calls

    def call_to(self, site: Site, function: Function) -> Value:
        """What to call in place of the function. The learner's own are called from their own frame."""
        if watched := self.watched(function):
            return watched
        if not callable(function) or not (self.on or site.on_value) or id(function) in _LEFT_ALONE:
            return function
        if getattr(function, "__name__", None) in _LEFT_ALONE_BY_NAME and function is not np.append:
            return function
        return LibraryCall(self, site, function)

    def meet(self, value: object) -> None:
        """Python calls some methods by itself, such as __iter__. So they are swapped until the run ends."""
        kind = value if isinstance(value, type) else type(value)
        if kind in self._classes:
            return
        self._classes.add(kind)
        for method in implicit_methods(kind):
            watched = self.watched(method)
            if isinstance(watched, FunctionType) and watched is not method:
                self._swapped[method] = method.__code__
                method.__code__ = watched.__code__


def _construct(kind: type, start: Callable[..., None], /, *args: Tree, **kwargs: Tree) -> object:
    made: object = object.__new__(kind)
    start(made, *args, **kwargs)
    return made


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for part in code.co_consts:
        if isinstance(part, CodeType):
            yield from _codes_in(part)
