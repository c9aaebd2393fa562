"""The statements that may be to blame, and the first one whose value is no true gradient."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ....capture import Assignment, Entry, Site, entries_in, sources_of
from ....engine.graph import Node
from ....engine.types import Array
from .entries import RESHAPES, SUMS, turns_around, value_of
from .statement import is_simple
from .trial import Fixes, Trial


@dataclass(frozen=True)
class Suspect:
    run: Assignment  # its first run in the step that bears on a wrong gradient
    is_gradient: bool  # whether its value is a multiple of a true gradient, in every run
    follows_gradient: bool  # whether it was computed from one
    spoils_right: bool  # whether a right gradient was computed from it too
    reaches_all: bool  # whether every wrong gradient was computed from it

    @property
    def computes(self) -> bool:
        """False if it only hands a value on, as a return or a dictionary does."""
        given = entries_in(self.run.value)
        return not given or any(
            entry.site.statement is self.site and entry.op not in RESHAPES for entry in given
        )

    @property
    def site(self) -> Site:
        return self.run.site


def runs_behind(trial: Trial, entries: Iterable[Entry]) -> list[Assignment]:
    """The runs of statements that gave these entries, in order."""
    wanted = set(entries)
    start, stop = min(entry.index for entry in wanted), max(entry.index for entry in wanted) + 1
    runs = (run for run in trial.tape.assignments if start < run.stop and run.start <= stop and run.target)
    return [run for run in runs if is_simple(run.site) and not wanted.isdisjoint(_given_by(trial, run))]


def _given_by(trial: Trial, run: Assignment) -> list[Entry]:
    """The statement's value, or the array that it wrote into."""
    last = trial.tape.entries[run.stop - 1]
    is_write = last.op == "assign" and last.site.statement is run.site and last.index >= run.start
    return [last, *entries_in(run.value)] if is_write else entries_in(run.value)


def find_suspects(
    trial: Trial, wrong: Iterable[int], truth: Mapping[Node, Array], fixes: Fixes
) -> list[Suspect]:
    """The statements behind the parameters at these places, in the order in which they ran."""
    window, varying = set(trial.window), set(trial.varying)

    def behind(places: Iterable[int]) -> set[Entry]:
        readings = [trial.readings[place] for place in places]
        hessians = {reading.hessian for reading in readings}  # the gradient is read whatever they hold
        needed = [entry for reading in readings for entry in reading.needs if entry not in hessians]
        return set(sources_of(*needed, follow=lambda entry: entry in window and entry not in hessians))

    wrong = set(wrong)
    behind_right = behind(place for place in range(len(trial.readings)) if place not in wrong)
    behind_each = [behind([place]) for place in sorted(wrong)[:8]]
    new = trial.replayed(fixes)[0]
    is_true = _Truth(
        truth, {turn.loop.count for entry in trial.varying[:1] for turn in turns_around(entry.scope)}
    )
    runs = [run for run in runs_behind(trial, behind(wrong)) if run.site not in fixes]
    values = {entry for run in runs for entry in _given_by(trial, run) if entry in varying}
    gradients = {entry for entry in values if is_true(value_of(new.get(entry, entry)))}
    for entry in sorted(values - gradients, key=lambda entry: entry.index):  # a running sum of true gradients
        is_sum = isinstance(entry.site.node, ast.AugAssign) and entry.op in SUMS
        if is_sum and is_true(value_of(new.get(entry.inputs[-1], entry.inputs[-1]))):
            gradients.add(entry)
    following: set[Entry] = set()
    for entry in trial.varying:
        if any(source in following or source in gradients for source in entry.inputs):
            following.add(entry)

    by_site: dict[Site, list[Assignment]] = {}
    for run in runs:
        by_site.setdefault(run.site, []).append(run)
    suspects = []
    for own in by_site.values():
        given = [
            entry
            for run in own
            for entry in entries_in(run.value) or _given_by(trial, run)
            if entry in varying
        ]
        is_gradient = all(entry in gradients for entry in given)
        follows = any(entry in following for entry in given)
        spoils_right = any(entry.index >= own[0].start for entry in entries_in(own[0].value)) and all(
            entry in behind_right for entry in given
        )
        made = [entry for run in own for entry in _given_by(trial, run)]
        reaches_all = all(not sources.isdisjoint(made) for sources in behind_each)
        suspects.append(Suspect(own[0], is_gradient, follows, spoils_right, reaches_all))
    return suspects


def first_wrong(suspects: list[Suspect], forward: set[Site], code: str) -> Suspect:
    """Where the backward pass leaves the true gradients. If it only scales them, that is the last line."""
    backward = [each for each in suspects if each.site not in forward and each.computes] or suspects
    own = [each for each in backward if not each.spoils_right] or backward
    wrong = [each for each in own if not each.is_gradient]
    if code == "missing-derivative" and (gradients := [each for each in own if each.is_gradient]):
        return gradients[-1]  # that of the activation's output, which is taken for that of its input
    named = [each for each in own if re.match(r"(self\.)?(d|grad)", each.run.target)]
    return next(iter([each for each in wrong if each.follows_gradient] + wrong), (named or own)[-1])


class _Truth:
    """Tells whether an array is a multiple of the true gradient of anything."""

    def __init__(self, truth: Mapping[Node, Array], counts: set[int]) -> None:
        """The cost may be divided by one of the `counts`, while the learner's values are not yet."""
        self.by_size: dict[int, list[Array]] = {}
        for gradient in truth.values():
            self.by_size.setdefault(np.size(gradient), []).append(np.asarray(gradient, float))
        numbers = np.abs([gradient.item() for gradient in self.by_size.pop(1, [])])
        factors = np.outer([1, *counts, *self.by_size], [0.5, 1, 2])
        self.numbers = np.sort(np.outer(numbers, factors), axis=None)

    def __call__(self, value: Array) -> bool:
        if value.size == 1:  # any number is a multiple of any other, so only the usual factors count
            low, high = np.searchsorted(self.numbers, abs(value.item()) * np.array([1 - 1e-7, 1 + 1e-7]))
            return bool(high > low)
        gradients = self.by_size.get(value.size, [])[:100]
        return any(_is_multiple(value, each) or _is_multiple(value.T, each) for each in gradients)


def _is_multiple(a: Array, b: Array) -> bool:
    product = np.vdot(a, b) ** 2
    return bool(product > 0 and product > (1 - 1e-9) * np.vdot(a, a) * np.vdot(b, b))
