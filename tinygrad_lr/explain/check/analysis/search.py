"""The search for one small edit that makes the gradients right. Each edit is tried by a replay."""

import time
from dataclasses import dataclass

import numpy as np

from ....capture import Opaque, ReplayError, Site
from ....engine.types import Array
from .edits import edits_of
from .entries import line_name, value_of
from .readings import scalings, step_of
from .referee import Referee
from .statement import Edit, Statement
from .suspects import Suspect
from .trial import Fixes, Trial
from .vocabulary import vocabulary_at

SECONDS = 2  # of the processor's time, for one search
# The kind of edit that each mistake of the catalogue calls for.
_KINDS_FOR = {
    "missing-derivative": ("factor",),
    "wrong-derivative": ("derivative",),
    "derivative-formula": ("formula", "derivative"),
    "missing-path": ("term", "accumulate"),
    "penalty-not-derivative": ("penalty",),
    "not-summed": ("axis",),
}
ONLY_A_FACTOR = {"missing-average", "extra-average", "wrong-count", "scaled"}


@dataclass(frozen=True)
class Fit:
    """How some gradients compare with the true ones."""

    right: frozenset[int]  # the places of the parameters that have the common factor
    factor: float


@dataclass(frozen=True)
class Mend:
    statement: Statement
    edit: Edit
    fixes: Fixes  # this one, and those before it
    fit: Fit
    doubt: float


@np.errstate(all="ignore")
def fit_of(gradients: list[Array], truth: list[Array], any_factor: bool, tolerance: float = 1e-4) -> Fit:
    pairs = [_lined_up(yours, true) for yours, true in zip(gradients, truth, strict=True)]
    factors = [np.vdot(yours, true) / np.vdot(true, true) for yours, true in pairs] if any_factor else []
    fits = []
    for factor in {float(each) for each in factors[:20] if 0 < each < np.inf} or {1.0}:
        errors = [_error(yours, factor * true) for yours, true in pairs]
        right = frozenset(place for place, error in enumerate(errors) if error <= tolerance)
        fits.append(Fit(right, factor))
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
        self.ascending = _ascending(self.trial)
        self.tolerance = 1e-4
        self.before = self._fit(fixes)
        if len(self.before.right) == len(self.trial.readings):  # the mistake is a small term
            self.tolerance = 1e-9
            self.before = self._fit(fixes)

    def best(self, suspects: list[Suspect], first_wrong: Suspect, code: str) -> Mend | None:
        """An edit that mends every gradient, or else one that mends some. `code` is the diagnosis's."""
        deadline = time.process_time() + SECONDS
        best: Mend | None = None
        partial = []
        for doubt, statement, edit in self._in_order(suspects, first_wrong, code):
            if (best and doubt >= best.doubt) or time.process_time() > deadline:
                break
            mend = self._try(statement, edit, doubt)
            if mend and len(mend.fit.right) < len(self.trial.readings):
                partial.append(mend)
            elif mend and (not best or mend.doubt < best.doubt) and self.referee.agrees(mend.fixes):
                best = mend
        partial.sort(key=lambda mend: (-len(mend.fit.right), mend.doubt))
        best = best or next(filter(self._helps, partial[:3]), None)
        if best and len(self._fit({**self.fixes, best.statement.site: best.statement.text}).right) > len(
            self.before.right
        ):
            # The line is right as it stands, so it is the tape that is wrong.
            raise ReplayError(f"{line_name(best.statement.site)} does something that check cannot follow")
        return best

    def _in_order(
        self, suspects: list[Suspect], first_wrong: Suspect, code: str
    ) -> list[tuple[float, Statement, Edit]]:
        """Every edit of every suspect, the least doubtful first."""
        memories = (each for reading in self.trial.readings for each in reading.memory)
        remembering = {each.new.site.statement for each in memories if not each.overwrites}
        found = []
        for place, suspect in enumerate(suspects):
            statement = Statement(suspect.site)
            # Of two lines that would do, blame the first one that is wrong, or the last one that looks right.
            is_late = suspect.is_gradient and not self._updated_by(suspect.site)
            tie = (-place if is_late else place) / 1000
            likely_kinds = _KINDS_FOR.get(code, ()) if suspect is first_wrong or suspect.is_gradient else ()
            for edit in edits_of(statement, vocabulary_at(self.trial, suspect.run)):
                if suspect.site in remembering and edit.kind == "swap":
                    continue  # a trial has the memory at 0, so it cannot see that this turns its sign
                doubt = edit.weight + tie - (edit.kind in likely_kinds)
                doubt += _doubt_of_line(suspect, edit) + self._doubt_of_signs(suspect, edit)
                doubt += 0.5 * (code not in ONLY_A_FACTOR and edit.kind == "scale")
                found.append((doubt, statement, edit))
        return sorted(found, key=lambda each: each[0])

    def _try(self, statement: Statement, edit: Edit, doubt: float) -> Mend | None:
        fixes = {**self.fixes, statement.site: statement.changed(edit.change)}
        try:
            fit = self._fit(fixes)
        except (Opaque, ReplayError, ValueError):
            return None
        if len(fit.right) <= len(self.before.right):
            return None
        # Any one factor will do in a loop, but most people have none. A squared error may be halved or not.
        # A cost that the program does not compute may also be a mean in place of a sum.
        usual = (1,) if self.referee.cost else (1, 2, 1 / max(round(1 / fit.factor), 1))
        doubt += 0.8 * all(abs(fit.factor / factor - 1) > 1e-3 for factor in usual)
        return Mend(statement, edit, fixes, fit, doubt)

    def _fit(self, fixes: Fixes) -> Fit:
        gradients = self.trial.gradients(fixes)
        fits = [fit_of(gradients, truth, self.referee.any_factor, self.tolerance) for truth in self.targets]
        return max(fits, key=lambda fit: len(fit.right))

    def _helps(self, mend: Mend) -> bool:
        """Whether the parameters that it mends at the first step are right at the others too."""
        try:
            ruling = self.referee.rule(mend.fixes)
        except (Opaque, ReplayError):
            return False
        is_telling = self.before.right or sum(self.targets[0][place].size for place in mend.fit.right) > 1
        return bool(is_telling) and ruling is not None and mend.fit.right.isdisjoint(ruling.wrong)

    def _updated_by(self, site: Site) -> set[int]:
        return {place for place, (own, _) in self.ascending.items() if own is site}

    def _doubt_of_signs(self, suspect: Suspect, edit: Edit) -> float:
        """A sign can be mended in the gradient or in the update. Prefer updates that all subtract."""
        flipped = self._updated_by(suspect.site) if edit.kind == "sign" else set()
        adding = {adds != (place in flipped) for place, (_, adds) in self.ascending.items()}
        return (len(adding) > 1) + 0.7 * ((not self.referee.climbs) in adding)


def _doubt_of_line(suspect: Suspect, edit: Edit) -> float:
    is_sign = edit.kind in ("sign", "swap")
    doubt = 0.0 if suspect.reaches_all else 1.0  # then there would have to be a second mistake
    if suspect.spoils_right and not is_sign:  # a wrong sign may be used twice, and so leave a gradient right
        doubt += 1
    if suspect.is_gradient and not is_sign and edit.kind not in ("scale", "function", "factor", "accumulate"):
        doubt += 0.5
    if not suspect.computes:  # it only hands a value on
        doubt += {"variable": 0.3, "accumulate": 0, "factor": 0, "derivative": 0}.get(edit.kind, 0.6)
    return doubt


def is_ascent(trial: Trial) -> bool:
    """Whether the updates add their gradients. One of them may be the mistake."""
    adding = [adds for _, adds in _ascending(trial).values()]
    has_velocity = any(reading.memory and not reading.entry for reading in trial.readings)  # as in W += v
    return bool(adding) and 2 * sum(adding) >= len(adding) and not has_velocity


def _ascending(trial: Trial) -> dict[int, tuple[Site, bool]]:
    """For each parameter, the statement that updates it, and whether that adds the gradient."""
    found = {}
    varying = set(trial.varying)
    for place, reading in enumerate(trial.readings):
        if reading.update and reading.update.updates:
            update = reading.update.updates[-1]
            site = update.after.site.statement
            inner = [entry for entry in scalings(update.step, varying) if entry.site.statement is not site]
            *_, innermost = scalings(update.step, varying)
            gradient = value_of(reading.entry or next(iter(inner), innermost))
            step = update.sign * value_of(update.step) if reading.entry is None else step_of(reading.update)
            found[place] = site, step.size == gradient.size and bool(np.vdot(step, gradient) < 0)
    return found
