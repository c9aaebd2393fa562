"""Making each mistake on purpose, alone and in pairs, to see whether the learner's numbers come out."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, islice, product
from typing import NamedTuple

import numpy as np

from ....engine.graph import Node
from ....engine.types import Array
from ..mistakes import MISTAKES
from .faulty_sweep import FaultySweep, RoughSweep, Slip, is_large_layer, times
from .point import aligned, largest
from .scene import Scene

# Two of these can make up almost any factor, which would prove nothing.
_COUNTING = {"missing-average", "extra-average", "wrong-count"}
# Each of these stands for a whole line that is wrong, so it is tried after the small slips.
_WHOLE_LINE = {"wrong-derivative", "derivative-formula", "mask-from-gradient", "wrong-value", "overwritten"}
_EFFORT = 60_000_000  # entries that one round of guesses may work through
_LEAST_PLACES = 16  # at which each mistake is tried, however large the graph
_MOST_NODES = 150  # a longer graph comes from a loop over the rows, where each sweep is slow
_PLACES_IF_LONG = 4
_VISITS_IF_LONG = 6_000  # to nodes, for one gradient
_NODE_EFFORT = 2_000  # what visiting a node costs, in entries


class Explanation(NamedTuple):
    """One mistake, or several together, that reproduce a gradient."""

    codes: tuple[str, ...]
    says: tuple[str, ...]
    factor: float  # m if the gradient is written per example


class Trial:
    """One wrong gradient at one point. `given` puts the learner's own earlier gradients into the sweep."""

    def __init__(self, scene: Scene, given: Sequence[Slip]) -> None:
        self.scene, self.point, self.name, self.given = scene, scene.point, scene.name, given
        self.most_sweeps = max(_EFFORT // sum(node.value.size + _NODE_EFFORT for node in scene.nodes), 4)
        self.is_long = len(scene.graph.written) > _MOST_NODES
        most = _PLACES_IF_LONG if self.is_long else max(self.most_sweeps // 2, _LEAST_PLACES)
        self.sweeps_left = _VISITS_IF_LONG // len(scene.graph.written) + 1 if self.is_long else math.inf
        self.slips = [
            replace(slip, code=row.code)
            for row in MISTAKES
            if row.slips
            for slip in islice(row.slips(scene), most)
        ]
        self.has_a_large_layer = any(is_large_layer(*edge) for edge in scene.products)
        self._latest: dict[type[FaultySweep], tuple[list[Slip], Array]] = {}

    def is_last_step(self, slip: Slip) -> bool:
        return slip.at is self.scene.node and slip.reads is None

    def predict(self, slips: Sequence[Slip], kind: type[FaultySweep] = FaultySweep) -> Array | None:
        """The gradient with these slips, or None if they do not run."""
        within = [slip for slip in slips if not self.is_last_step(slip)]
        try:
            if kind not in self._latest or self._latest[kind][0] != within:
                if within and self.sweeps_left <= 0:
                    return None
                self.sweeps_left -= 1
                self._latest[kind] = within, self.point.swept(self.name, [*self.given, *within], kind)
            gradient = self._latest[kind][1]
            # Backward, so that a transpose comes last: before a slope it would broadcast to (m, m).
            for slip in filter(self.is_last_step, reversed(slips)):
                gradient = np.asarray(slip.change(gradient))
        except (ValueError, IndexError):  # shapes that do not fit would have stopped the learner too
            return None
        return gradient

    def _is_plainly_wrong(self, slips: Sequence[Slip]) -> bool:
        """A look at a few entries, which spares a product with all of the data."""
        if not self.has_a_large_layer or all(map(self.is_last_step, slips)):
            return False
        predicted = self.predict(slips, RoughSweep)
        rough = None if predicted is None else aligned(predicted, self.scene.yours.shape)
        if rough is None:
            return True
        known = np.flatnonzero(~np.isnan(rough))[:1000]
        yours, ours = self.scene.yours.flat[known], rough.flat[known]
        gaps = (largest(yours - ours * factor) for factor in self.point.factors[self.name])
        return min(gaps) > 0.05 * largest(yours) + 1e-3 * self._largest_entry

    @cached_property
    def _largest_entry(self) -> float:
        return largest(self.scene.yours)

    def factors(self, slips: Sequence[Slip]) -> list[float]:
        """The conventions under which these slips give the learner's numbers."""
        if self._is_plainly_wrong(slips):
            return []
        predicted = self.predict(slips)
        counting = any(slip.code in _COUNTING for slip in slips)
        factors = [] if predicted is None else [1] if counting else self.point.factors[self.name]
        return [factor for factor in factors if self.point.reproduces(self.name, predicted, factor)]  # type: ignore[arg-type]


class Search:
    """A cause must hold at every point. The first trial is at a point where the gradient is wrong."""

    def __init__(self, trials: list[Trial], known: Collection[tuple[str, ...]]) -> None:
        self.lead, self.known = trials[0], known
        codes = [slip.code for slip in self.lead.slips]
        self.trials = [trial for trial in trials if [slip.code for slip in trial.slips] == codes]
        self.fixed = [index for index, code in enumerate(codes) if code != "scaled"]
        self.scalable = [index for index, code in enumerate(codes) if code == "scaled"]
        self.fixed.sort(key=lambda index: self.lead.is_last_step(self.lead.slips[index]))
        self.evidence = sum(_informative(trial.scene.yours) for trial in self.trials)
        self._singles: list[Explanation] | None = None

    def repeated(self) -> list[Explanation]:
        """The causes of earlier gradients that give this one too, as a wrong dZ gives both dW and db."""
        places: dict[str, list[int]] = {}
        for index in self.fixed:
            places.setdefault(self.lead.slips[index].says, []).append(index)
        guesses = (
            guess for says in self.known for guess in product(*(places.get(each, ()) for each in says))
        )
        return self._confirmed(guesses) if self.evidence else []

    def singles(self) -> list[Explanation]:
        if self._singles is None:
            # Nearly anything can produce a gradient of zeros, so only its shape can be diagnosed.
            slips = self.lead.slips
            order = [
                index for index in sorted(self.fixed) if self.evidence or slips[index].change is np.transpose
            ]
            found = self._confirmed((index,) for index in order if slips[index].code not in _WHOLE_LINE)
            if any(each.codes == ("missing-path",) for each in found):  # a term over m may look like no term
                found = [each for each in found if each.codes != ("extra-average",)]
            others = ((index,) for index in order if slips[index].code in _WHOLE_LINE)
            self._singles = found or _first_cause(self._confirmed(others))
        return self._singles

    def explanations(self) -> list[Explanation]:
        """Those of the simplest kind that has any."""
        if (found := self.singles()) or not self.evidence:
            return found
        if self.lead.is_long:
            return self._fitted([(index,) for index in self.scalable[:1]])
        return (
            self._confirmed(self._in_every_layer())
            or self._first_pair()
            or self._fitted([(index,) for index in self.scalable])
            or self._fitted(self._with_a_factor())
        )

    def _in_every_layer(self) -> Iterator[tuple[int, ...]]:
        """One line in a loop over the layers, or in a function that each of them calls."""
        families: dict[tuple[str, str], list[int]] = {}
        for index, slip in enumerate(self.lead.slips):
            if slip.family:
                families.setdefault((slip.code, slip.family), []).append(index)
        for family in families.values():
            for count in range(2, len(family) + 1):  # the last layers may have a line of their own
                yield tuple(family[:count])

    def _first_pair(self) -> list[Explanation]:
        """Two pairs that give the same numbers would contradict each other, so the search ends at one."""
        for guess in self._pairs():
            found = self._confirmed([guess])
            if found and (self.evidence > 1 or found[0].says in self.known):
                return found
        return []

    def _pairs(self) -> Iterator[tuple[int, ...]]:
        slips = self.lead.slips
        pairs = [(i, j) for i, j in combinations(self.fixed, 2) if not _redundant(slips[i], slips[j])]
        pairs.sort(key=lambda pair: not isinstance(slips[pair[0]].at, Node))  # slips on one path are rarer
        # A second slip in the last step needs no sweep of its own.
        cheap = (pair for pair in pairs if self.lead.is_last_step(slips[pair[1]]))
        yield from islice(cheap, 2 * _EFFORT // (self.lead.scene.node.value.size + _NODE_EFFORT))
        others = (pair for pair in pairs if not self.lead.is_last_step(slips[pair[1]]))
        small = (pair for pair in others if _WHOLE_LINE.isdisjoint(slips[index].code for index in pair))
        yield from islice(small, self.lead.most_sweeps)

    def _with_a_factor(self) -> list[tuple[int, ...]]:
        others = [index for index in self.fixed if self.lead.slips[index].code not in {*_COUNTING, "sign"}]
        return [(index, *self.scalable[:1]) for index in others[: self.lead.most_sweeps] if self.evidence > 3]

    def _confirmed(self, guesses: Iterable[tuple[int, ...]]) -> list[Explanation]:
        found = []
        for guess in guesses:
            found += self._check([[trial.slips[index] for index in guess] for trial in self.trials])
        return found

    def _check(self, slips: list[list[Slip]]) -> list[Explanation]:
        factors = self.lead.factors(slips[0])
        for trial, own in zip(self.trials[1:], slips[1:], strict=True):
            factors = [factor for factor in factors if factor in trial.factors(own)]
        codes, says = tuple(slip.code for slip in slips[0]), tuple(slip.says for slip in slips[0])
        return [Explanation(codes, says, factor) for factor in factors]

    def _fitted(self, guesses: list[tuple[int, ...]]) -> list[Explanation]:
        """Each guess ends with a place for a constant factor, which least squares then finds."""
        for *others, last in guesses:
            slips, place = [self.lead.slips[index] for index in others], self.lead.slips[last]
            fits = {
                factor: self._fit(slips, place, factor) for factor in self.lead.point.factors[self.lead.name]
            }
            found = []
            for constant in sorted(filter(None, fits.values()), key=lambda number: abs(np.log(abs(number)))):
                scaled = {"change": times(constant), "says": f"{place.says} {constant:.4g}"}
                found += self._check(
                    [[*(t.slips[i] for i in others), replace(t.slips[last], **scaled)] for t in self.trials]  # type: ignore[arg-type]
                )
                # Any one number is some multiple of the right one.
                if found and not (self.evidence > 1 or found[0].says in self.known or _is_round(constant)):
                    found = []
            if found:
                return [explanation._replace(says=found[0].says) for explanation in found]
        return []

    def _fit(self, slips: list[Slip], place: Slip, factor: float) -> float | None:
        yours = self.lead.scene.yours
        ends = [self.lead.predict([*slips, replace(place, change=times(constant))]) for constant in (0, 1)]
        without, whole = (None if end is None else aligned(end, yours.shape) for end in ends)
        if without is None or whole is None:
            return None
        part, wanted = np.subtract(whole, without, dtype=float), yours / factor - without
        usable = np.isfinite(part) & np.isfinite(wanted)
        unit = part[usable] / (largest(part) or 1)
        constant = float(np.sum(unit * wanted[usable]) / np.sum(unit * part[usable]))
        return constant if np.isfinite(constant) else None


def _first_cause(found: list[Explanation]) -> list[Explanation]:
    return [each for each in found if each.says == found[0].says]


def _redundant(first: Slip, second: Slip) -> bool:
    same = first.code == second.code and first.touches == second.touches
    return same or {first.code, second.code} <= _COUNTING


def _informative(gradient: np.ndarray) -> int:
    """How many entries are large enough to tell one guess from another."""
    return int(np.count_nonzero(np.isfinite(gradient) & (np.abs(gradient) > 0.01 * largest(gradient))))


def _is_round(number: float) -> bool:
    size = max(abs(number), 1 / abs(number))
    return any(abs(size / whole - 1) < 1e-5 for whole in (1.5, 2, 3, 4, 5, 10, 100, 1000))
