"""Deciding what goes on the tape while the program runs.

The first few steps of a training loop are taped in full. After that the program runs at its own speed, and
only the parameters are sampled. Long loops that train nothing are skipped.
"""

import ast
import time
from collections import Counter
from dataclasses import dataclass, field

from ....capture import Call, Entry, Listener, Loop, Scope, Site, Tape, Watcher
from .entries import size_of, turns_around
from .history import History
from .steps import Step, entries_of, find_step, first_values, places

STEPS = 3  # how many are checked
TRIES = 4  # a loop that has updated nothing in this many turns is no training loop
RUNS = 3  # of one loop that are checked, as when several learning rates are tried
CALLBACKS = 8  # taped calls from an optimiser of SciPy's
LONG = 20_000  # entries
LARGE = 20_000_000  # numbers
# A cost is often computed only at every tenth, hundredth or thousandth turn.
ROUND_TURNS = {9, 10, 99, 100, 999, 1000}


@dataclass
class Training:
    """One run of a training loop."""

    loop: Loop
    steps: list[Step]
    initial: list[Entry | None]  # each parameter's first value
    epochs: Loop  # the outermost loop that carries the parameters round; `loop` itself if there is no other
    history: History
    later: list[list[Entry | None]] = field(default_factory=list)  # the parameters after other taped turns


class Observer(Listener):
    watcher: Watcher

    def __init__(self) -> None:
        self.trainings: list[Training] = []
        self.doubtful: dict[Site, list[Step]] = {}  # loops whose values are replaced, not updated
        self.training_since: float | None = None
        self.skipped: list[Site] = []  # loops that were too long to tape
        self._current: Training | None = None
        self._paused_for: Loop | Call | None = None
        self._tries: Counter[Site] = Counter()
        self._callbacks = 0

    @property
    def tape(self) -> Tape:
        return self.watcher.tape

    def turn(self, scope: Scope) -> None:
        loop = scope.loop
        if self._current is None and self.watcher.on:
            self._look_at(loop)
        training = self._current
        if training is None:
            if self.watcher.on and (self._is_repeat(loop) or self._is_too_long(scope)):
                self._pause(loop)
        elif loop is training.loop or loop is training.epochs:
            self._follow(training, scope)
        elif loop.site in (turn.site for turn in turns_around(training.steps[0].turn)):
            self._pause(loop)  # a later epoch is taped only for its cost

    def loop_ended(self, loop: Loop) -> None:
        if self._current is None and self.watcher.on:
            self._look_at(loop)
        elif self._current and loop is self._current.loop and self.watcher.on:
            self._add_step(self._current)
        if self._paused_for is loop:
            self._resume()
        if self._current and loop is self._current.epochs:
            self._current.history.stop()
            self._current = None

    def called(self, scope: Call) -> None:
        if scope.kind == "library":
            self._callbacks = 0
            self.training_since = self.training_since or time.monotonic()

    def returned(self, scope: Call) -> None:
        if self._paused_for is scope:
            self._resume()
        elif scope.parent and scope.parent.kind == "library":
            self._callbacks += 1
            if self._callbacks == CALLBACKS:
                self._pause(scope.parent.call)

    def _look_at(self, loop: Loop) -> None:
        """See whether the turn that has just ended was a step of training."""
        if not 2 <= len(loop.turns) <= TRIES + 1 or self._tries[loop.site] >= 3 * TRIES:
            return
        if loop.turns[-1].stop is None:
            return
        step = find_step(self.tape, *loop.turns[-2:])
        if step is None or not step.is_certain:
            self._tries[loop.site] += 1
            if step and len(steps := self.doubtful.setdefault(loop.site, [])) < STEPS:
                steps.append(step)
            return
        initial = first_values(step, loop.turns[-2])
        history = History(self.watcher, step, initial)
        self._current = Training(loop, [step], initial, _epochs_of(loop, initial), history)
        self.trainings.append(self._current)
        self.training_since = self.training_since or time.monotonic()

    def _follow(self, training: Training, scope: Scope) -> None:
        loop = scope.loop
        if self.watcher.on and loop is training.loop:
            self._add_step(training)
            is_young = scope.number == len(loop.turns) and scope.number <= STEPS + TRIES
            if is_young and len(training.steps) < STEPS and not self._is_heavy(loop.turns[-1]):
                return
        wanted = scope.number in ROUND_TURNS and loop is training.epochs and _has_a_branch(loop.site)
        if wanted and not self._is_heavy(loop.turns[0]):
            self._resume()
        else:
            self._pause(loop)

    def _add_step(self, training: Training) -> None:
        *_, before, turn = training.loop.turns
        if turn is training.steps[-1].turn or turn.stop is None:
            return
        first = training.steps[0]
        made_at = {place: entry for entry, place in places(entries_of(self.tape, turn)).items()}
        wanted = places(entries_of(self.tape, first.turn))
        news = [made_at.get(wanted[each.new]) for each in first.parameters]
        is_next = turn.number == before.number + 1 and len(training.steps) < STEPS
        step = find_step(self.tape, before, turn) if is_next else None
        if step and [each.new for each in step.parameters] == news:
            training.steps.append(step)
        else:
            training.later.append(news)

    def _is_repeat(self, loop: Loop) -> bool:
        return loop.count == 1 and sum(other.loop.site is loop.site for other in self.trainings) >= RUNS

    def _is_too_long(self, scope: Scope) -> bool:
        """Whether to skip the rest of a loop that trains nothing, such as one that reads a file."""
        if scope.number <= TRIES or any(turn.number <= TRIES for turn in turns_around(scope)[1:]):
            return False
        loop = scope.loop
        numbers = scope.number * sum(map(size_of, entries_of(self.tape, loop.turns[-1])))
        is_long = len(self.tape.entries) - loop.start + scope.number > LONG or numbers > LARGE
        if is_long:
            self.skipped.append(loop.site)
        return is_long

    def _is_heavy(self, turn: Scope) -> bool:
        entries = entries_of(self.tape, turn)
        return len(entries) > LONG / 4 or sum(map(size_of, entries)) > LARGE

    def _pause(self, until_end_of: Loop | Call) -> None:
        if self.watcher.on:
            self._paused_for = until_end_of
            self.watcher.pause()

    def _resume(self) -> None:
        if not self.watcher.on:
            if self._current:
                self._current.history.mark(len(self.tape.entries))
            self._paused_for = None
            self.watcher.resume()


def _epochs_of(loop: Loop, initial: list[Entry | None]) -> Loop:
    """A loop around it goes on with the same training if the parameters were set up before it."""
    made = [entry.index for entry in initial if entry and not isinstance(entry.value, int)]
    for turn in turns_around(loop.parent):
        if turn.number > 0 or (max(made, default=0) >= turn.start and not _is_first_seen(initial)):
            break
        loop = turn.loop
    return loop


def _is_first_seen(initial: list[Entry | None]) -> bool:
    """Numbers in a list or an object come on the tape when they are read, which may be long after."""
    return all(entry is None or (entry.op == "input" and not entry.shape) for entry in initial)


def _has_a_branch(site: Site) -> bool:
    return any(isinstance(node, ast.If) for node in ast.walk(site.node))
