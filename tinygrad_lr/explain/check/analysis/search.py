"""The search for one small edit that makes the gradients right. Each edit is tried by a replay."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ....capture import Opaque, ReplayError, Site
from ....engine.types import Array
from .edits import Edit, edits_of
from .entries import value_of
from .readings import scalings, step_of
from .referee import Referee
from .statement import Statement
from .suspects import Suspect
from .trial import Fixes, Trial
from .vocabulary import vocabulary_at

SECONDS = 2  # of the processor's time, for one search
_KINDS_FOR = {
    "missing-derivative": ("factor",),
    "wrong-derivative": ("derivative",),
    "missing-path": ("term", "factor"),
    "penalty-not-derivative": ("penalty",),
    "not-summed": ("axis",),
}
_ROUNDS = (1.45, 2.15, 2.65, 4)  # every line gets its likely edits before any line gets its far-fetched ones


@dataclass(frozen=True)
class Fit:
    """How some gradients compare with the true ones."""

    right: frozenset[int]  # the places of the parameters that have the common factor
    factor: float
    error: float  # the smallest among the others


@dataclass(frozen=True, eq=False)
class Mend:
    statement: Statement
    edit: Edit
    fit: Fit
    doubt: tuple[float, int]

    @property
    def fixes(self) -> Fixes:
        return {self.statement.site: self.statement.changed(self.edit.change)}


@np.errstate(all="ignore")
def fit_of(gradients: list[Array], truth: list[Array], any_factor: bool, tolerance: float = 1e-4) -> Fit:
    pairs = [_lined_up(yours, true) for yours, true in zip(gradients, truth, strict=True)]
    factors = [np.vdot(yours, true) / np.vdot(true, true) for yours, true in pairs] if any_factor else []
    fits = []
    for factor in {float(each) for each in factors[:20] if 0 < each < np.inf} or {1.0}:
        errors = [_error(yours, factor * true) for yours, true in pairs]
        right = frozenset(place for place, error in enumerate(errors) if error <= tolerance)
        fits.append(Fit(right, factor, min((error for error in errors if error > tolerance), default=0)))
    # One number is a multiple of any other, so it says little about the factor.
    return max(
        fits,
        key=lambda fit: (sum(min(truth[place].size, 2) for place in fit.right), -abs(np.log(fit.factor))),
    )


def _lined_up(yours: Array, true: Array) -> tuple[Array, Array]:
    if yours.size != true.size:
        return np.full(true.size, np.nan), true.ravel()
    is_turned = yours.shape != true.shape and yours.shape == true.shape[::-1]
    return (yours.T if is_turned else yours).ravel(), true.ravel()


def _error(yours: Array, true: Array) -> float:
    error = np.abs(yours - true).max(initial=0) / max(np.abs(true).max(initial=0), 1e-13)
    return float(np.nan_to_num(error, nan=np.inf))


class Search:
    def __init__(self, referee: Referee, fixes: Fixes, targets: list[list[Array]]) -> None:
        """Each target is the true gradients of one cost, at the first step."""
        self.referee, self.fixes, self.targets = referee, fixes, targets
        self.trial = referee.trials[0]
        self.tolerance = 1e-4
        self.before = self._fit(fixes)
        if len(self.before.right) == len(self.trial.readings):  # the mistake is a small term
            self.tolerance = 1e-9
            self.before = self._fit(fixes)
        self.ascending = _ascending(self.trial)
        self.deadline = time.process_time() + SECONDS

    def best(self, suspects: list[Suspect], first_wrong: Suspect, code: str) -> Mend | None:
        """An edit that mends every gradient, or else one that mends some. `code` is the diagnosis's."""
        self.first_wrong, self.likely_kinds = first_wrong, _KINDS_FOR.get(code, ())
        whole: list[Mend] = []
        partial: list[Mend] = []
        for found, reach in zip(self._rounds(suspects), _ROUNDS, strict=True):
            partial += [mend for mend in found if len(mend.fit.right) < len(self.trial.readings)]
            complete = sorted((mend for mend in found if mend not in partial), key=lambda mend: mend.doubt)
            whole += islice(filter(self._holds, complete[:8]), 1)
            best = min(whole, key=lambda mend: mend.doubt, default=None)
            # A doubtful one may still lose to an edit of the next round.
            if best and (best.doubt[0] <= reach + 0.5 or reach > _ROUNDS[0]):
                return best
        # One number that comes out right may be chance.
        gains = {
            mend: sum(self.targets[0][place].size for place in mend.fit.right - self.before.right)
            for mend in partial
        }
        partial = [mend for mend in partial if gains[mend] > 1 or self.before.right]
        partial.sort(key=lambda mend: (-len(mend.fit.right), mend.doubt))
        return next((mend for mend in partial[:3] if self._helps(mend)), None)

    def _rounds(self, suspects: list[Suspect]) -> Iterator[list[Mend]]:
        suspects = sorted(
            suspects, key=lambda each: (each is not self.first_wrong, each.spoils_right, each.is_gradient)
        )
        statements = {each.site: Statement(each.site) for each in suspects}
        edits = {
            each.site: edits_of(statements[each.site], vocabulary_at(self.trial, each.run))
            for each in suspects
        }
        for low, high in zip((-1, *_ROUNDS), _ROUNDS, strict=False):
            found = []
            for suspect in suspects:
                for edit in edits[suspect.site]:
                    # Only a sign can be wrong here and still leave a gradient right: it may be there twice.
                    weight = edit.weight + (suspect.spoils_right and edit.kind not in ("sign", "swap"))
                    weight -= edit.kind in self.likely_kinds and (
                        suspect is self.first_wrong or suspect.is_gradient
                    )
                    if low < weight <= high and time.process_time() < self.deadline:
                        found += self._try(suspect, statements[suspect.site], edit)
            yield found

    def _try(self, suspect: Suspect, statement: Statement, edit: Edit) -> Iterator[Mend]:
        try:
            fit = self._fit({**self.fixes, suspect.site: statement.changed(edit.change)})
        except (Opaque, ReplayError, ValueError):
            return
        if len(fit.right) > len(self.before.right):
            doubt = edit.weight + self._doubt_of_signs(suspect.site, edit)
            doubt += 0.5 * (
                suspect.is_gradient and edit.kind not in ("sign", "swap", "scale", "function", "factor")
            )
            doubt += 0.6 * (not suspect.computes and edit.kind in ("sign", "swap", "scale"))
            # Without a cost, a squared error may be halved or not.
            usual = (1,) if self.referee.cost else (1, 2)
            doubt += 0.8 * all(abs(fit.factor / factor - 1) > 1e-3 for factor in usual)
            # Of two lines that would do, blame the first one that is wrong, or the last one that looks right.
            time_ = (
                -suspect.run.start
                if suspect.is_gradient and not self._updates(suspect.site)
                else suspect.run.start
            )
            yield Mend(statement, edit, fit, (round(doubt, 3), time_))

    def _fit(self, fixes: Fixes) -> Fit:
        gradients = self.trial.gradients(fixes)
        fits = [fit_of(gradients, truth, self.referee.any_factor, self.tolerance) for truth in self.targets]
        return max(fits, key=lambda fit: len(fit.right))

    def _holds(self, mend: Mend) -> bool:
        try:
            return self.referee.agrees({**self.fixes, **mend.fixes})
        except (Opaque, ReplayError, ValueError):
            return False

    def _helps(self, mend: Mend) -> bool:
        """Whether the parameters that it mends at the first step are right at the others too."""
        try:
            ruling = self.referee.rule({**self.fixes, **mend.fixes})
        except (Opaque, ReplayError, ValueError):
            return False
        return ruling is not None and mend.fit.right.isdisjoint(ruling.wrong)

    def _updates(self, site: Site) -> set[int]:
        return {place for place, (own, _) in self.ascending.items() if own is site}

    def _doubt_of_signs(self, site: Site, edit: Edit) -> float:
        """A sign can be mended in the gradient or in the update. Prefer updates that all subtract."""
        flipped = self._updates(site) if edit.kind == "sign" else set()
        adding = {adds != (place in flipped) for place, (_, adds) in self.ascending.items()}
        return (len(adding) > 1) + 0.7 * ((not self.referee.climbs) in adding)


def is_ascent(trial: Trial) -> bool:
    """Whether every update adds its gradient."""
    adding = [adds for _, adds in _ascending(trial).values()]
    return bool(adding) and all(adding)


def _ascending(trial: Trial) -> dict[int, tuple[Site, bool]]:
    """For each parameter, the statement that updates it, and whether that adds the gradient."""
    found = {}
    varying = set(trial.varying)
    for place, reading in enumerate(trial.readings):
        if reading.update and reading.update.updates and (reading.entry or not reading.memory):
            update = reading.update.updates[-1]
            site = update.after.site.statement
            inner = [entry for entry in scalings(update.step, varying) if entry.site.statement is not site]
            *_, innermost = scalings(update.step, varying)
            gradient = value_of(reading.entry or next(iter(inner), innermost))
            step = update.sign * value_of(update.step) if reading.entry is None else step_of(reading.update)
            found[place] = site, step.size == gradient.size and bool(np.vdot(step, gradient) < 0)
    return found
