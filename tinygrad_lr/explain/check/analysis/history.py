"""The parameters' values through the whole run, sampled while the tape is off."""

from collections import Counter, deque
from contextlib import suppress
from functools import partial

import numpy as np

from ....capture import Entry, Site, Watcher
from ....engine.types import Array
from .entries import size_of, value_of
from .steps import Step, entries_of, places

MOST_SAMPLES = 200
MOST_NUMBERS = 5_000_000  # in all samples together

Values = list[Array]  # one for each parameter


class History:
    """Listens at the lines that update the parameters, from the end of `step` on."""

    def __init__(self, watcher: Watcher, step: Step, initial: list[Entry | None]) -> None:
        self.watcher = watcher
        self.updates = step.turn.number + 1  # how many have been made
        self.samples: dict[int, Values] = {}  # by the number of updates
        self.marks: list[
            tuple[int, Values]
        ] = []  # each time the tape went on again: its length, and the values
        self._shapes = [each.new.shape for each in step.parameters]
        self._every = 1
        self._room = max(8, min(MOST_SAMPLES, MOST_NUMBERS // sum(size_of(p.new) for p in step.parameters)))

        starts = [first or each.old for first, each in zip(initial, step.parameters, strict=True)]
        self.samples[self.updates - 2] = self._shaped([value_of(entry) for entry in starts])
        self.samples[self.updates - 1] = [value_of(each.old) for each in step.parameters]
        self.samples[self.updates] = self._last = [value_of(each.new) for each in step.parameters]

        # One line may update several parameters in a turn, so each is known by its place among them.
        where = places(entries_of(watcher.tape, step.turn))
        runs = Counter(place[:2] for place in where.values())
        self._places = [where[each.new] for each in step.parameters]
        self._latest: dict[Site, deque[object]] = {}
        self._heard = 0
        self._per_turn = sum(runs[key] for key in {place[:2] for place in self._places})
        for site, op, _ in self._places:
            self._latest[site] = deque(maxlen=runs[site, op])
            watcher.sample(site, partial(self._hear, self._latest[site]))

    def mark(self, time: int) -> None:
        self.marks.append((time, self._now()))

    def stop(self) -> None:
        if self._latest:
            self.samples[self.updates] = self._now()
        for site in self._latest:
            self.watcher.sample(site, None)
        self._latest = {}

    def _hear(self, latest: deque[object], value: object) -> None:
        latest.append(value)
        self._heard += 1
        if self._heard == self._per_turn:
            self._heard = 0
            self.updates += 1
            if self.updates % self._every == 0:
                self._keep()

    def _keep(self) -> None:
        self.samples[self.updates] = self._now()
        if len(self.samples) > self._room:
            self._every *= 2
            self.samples = {n: values for n, values in self.samples.items() if n % self._every == 0 or n < 4}

    def _now(self) -> Values:
        # There may be no whole turn yet, or the last one may have taken another branch.
        with suppress(IndexError, ValueError, TypeError):
            latest = [self._latest[site][run] for site, _, run in self._places]
            self._last = self._shaped([np.array(value, float) for value in latest])
        return self._last

    def _shaped(self, values: Values) -> Values:
        pairs = zip(values, self._shapes, strict=True)
        return [
            np.broadcast_to(x.item(), shape) if x.size == 1 else np.resize(x, shape) for x, shape in pairs
        ]
