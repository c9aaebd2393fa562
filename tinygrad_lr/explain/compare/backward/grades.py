"""Going through the gradients in backward order: which are wrong, which only inherit, and why."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product

import numpy as np

from ..mistakes import MISTAKES
from ..sample import Sample
from .conventions import Conventions, possible_conventions
from .faulty_sweep import Slip, instead
from .point import INHERITED, RIGHT, UNRELIABLE, WRONG, Point, aligned
from .scene import Scene
from .search import Explanation, Search, Trial

Factors = dict[str, float]  # for each wrong gradient, the convention in which it is taken to be written


@dataclass
class Grade:
    """The status of one gradient, and its causes."""

    name: str
    status: str
    point: Point  # the one that shows it
    explanations: list[Explanation] = field(default_factory=list)
    factors: list[float] = field(default_factory=list)  # the conventions that it may be written in

    @property
    def causes(self) -> list[str]:
        return list(dict.fromkeys(code for each in self.explanations for code in each.codes))

    @property
    def factor(self) -> float:
        """The convention in which to show it: the one that its cause implies, or else the closest."""
        closest = self.point.verdicts[self.name].factor
        return closest if closest in self.factors or not self.factors else self.factors[0]


class Grading:
    """The learner's gradients at one or more points, under whichever conventions suit their numbers best."""

    def __init__(self, samples: list[Sample]) -> None:
        self.samples = samples
        self.readings: list[list[Point]] = []  # the best first
        for conventions in possible_conventions([node for each in samples for node in each.graph.written]):
            self.readings.append([Point(sample, conventions) for sample in samples])
            if _faults(self.readings[-1]) == (0, 0):
                break
        self.readings.sort(key=_faults)

    @cached_property
    def right(self) -> set[str]:
        """The gradients that are right at some point and wrong at none. This takes no search."""
        points = self.readings[0]
        statuses = {name: {point.verdicts[name].status for point in points} for name in points[0].nodes}
        return {name for name, found in statuses.items() if RIGHT in found and WRONG not in found}

    @cached_property
    def grades(self) -> list[Grade]:
        """In backward order."""
        if found := self._with_another_slope_at_kinks():
            return found
        results = []
        for points in self.readings:
            results.append(_Examination(points).grades())
            if not unexplained(results[-1]):
                break
        return min(results, key=lambda grades: len(unexplained(grades)))

    def _with_another_slope_at_kinks(self) -> list[Grade]:
        """Any slope between those on the two sides of a kink is right there, and any other is wrong."""
        usual = self.readings[0]
        slope = _slope_at_kinks(self.readings) if any(_faults(usual)) else None
        if slope is None:
            return []
        conventions = Conventions(slope, usual[0].conventions.ignores_guards)
        points = [Point(sample, conventions) for sample in self.samples]
        if any(_faults(points)):
            return []
        grades = _Examination(points).grades()
        if -1e-3 < slope < 1.001:
            return grades
        says = f"taking the slope to be {slope:.3g} where the input is exactly at a kink, as at ReLU's 0"
        wrong: list[str] = []
        for grade in grades:
            if shown := [point for point in usual if point.verdicts[grade.name].status != RIGHT]:
                grade.point, grade.status = shown[0], INHERITED
                if not any(shown[0].builds_on(grade.name, other) for other in wrong):
                    grade.status = WRONG
                    grade.explanations = [Explanation(("kink-slope",), (says,), grade.factor)]
                    wrong.append(grade.name)
        return grades


def _faults(points: list[Point]) -> tuple[int, int]:
    """How many gradients are not right, and how many are wrong."""
    statuses = [verdict.status for point in points for verdict in point.verdicts.values()]
    return len(statuses) - statuses.count(RIGHT), statuses.count(WRONG)


def _slope_at_kinks(readings: list[list[Point]]) -> float | None:
    """The slope that comes closest to the learner's numbers, from the gradients at slopes of 0 and 1."""
    by_slope = {points[0].conventions.tie: points for points in reversed(readings)}
    for at_zero, at_one in zip(by_slope.get(0.0, ()), by_slope.get(1.0, ()), strict=False):
        order = at_zero.graph.backward_order()
        for name in sorted(at_zero.nodes, key=lambda name: order.get(at_zero.nodes[name], (1,))):
            base = at_zero.right[name]
            change, yours = at_one.right[name] - base, aligned(at_zero.yours[name], base.shape)
            if yours is not None and change.any():
                gap = yours / at_zero.verdicts[name].factor - base
                return float(np.sum(gap * change) / np.sum(change**2))
    return None


def unexplained(grades: list[Grade]) -> list[Grade]:
    return [grade for grade in grades if grade.status == WRONG and not grade.explanations]


class _Examination:
    def __init__(self, points: list[Point]) -> None:
        self.points = points
        self.found: dict[str, Grade] = {}

    def grades(self) -> list[Grade]:
        first = self.points[0]
        order = first.graph.backward_order()
        for name in sorted(first.nodes, key=lambda name: order.get(first.nodes[name], (1,))):
            self.found[name] = self._grade(name)
        _keep_likeliest([grade for grade in self.found.values() if grade.explanations])
        return list(self.found.values())

    def _grade(self, name: str) -> Grade:
        wrong, right = ([p for p in self.points if p.verdicts[name].status == s] for s in (WRONG, RIGHT))
        if not wrong:
            if small := self._small_missing_term(name, right):
                return small
            return Grade(name, RIGHT, right[0]) if right else Grade(name, UNRELIABLE, self.points[0])

        # Overflow garbles the numbers, so look for the cause where there is none, if possible.
        clean = [point for point in wrong if not point.overflows(name)]
        if clean:
            wrong, right = clean, [point for point in right if not point.overflows(name)]
        right = [point for point in right if not point.is_all_rounding(name)]
        readings = list(self._readings(name))
        for factors in filter(None, readings):
            if all(self._follows(point, name, factors) for point in wrong):
                return Grade(name, INHERITED, wrong[0])
        grade = Grade(name, WRONG, wrong[0], factors=wrong[0].factors[name])
        searches = [self._search(name, wrong[::-1] + right, factors) for factors in readings]
        attempts = [Search.repeated, Search.singles]
        if not self._follows_unexplained(name):
            attempts.append(Search.explanations)
        for attempt, search in product(attempts, searches):
            if found := attempt(search):
                grade.explanations, grade.factors = found, sorted({each.factor for each in found})
                break
        return grade

    def _follows_unexplained(self, name: str) -> bool:
        """Whether it shares the first step with a gradient that has no cause. Then pairs are in vain."""
        graph, nodes = self.points[0].graph, self.points[0].nodes
        later = graph.after(nodes[name])
        for grade in unexplained(list(self.found.values())):
            layers = (node for node in graph.between(nodes[grade.name], ())[1:] if node.name)
            if nodes[grade.name].op is None and next(layers, graph.J) in later:
                return True
        return False

    def _small_missing_term(self, name: str, points: list[Point]) -> Grade | None:
        """On unscaled data, a forgotten L2 term can be a millionth of the gradient."""
        slight = [point for point in points if point.is_slightly_off(name)]
        if not slight:
            return None
        search = self._search(name, slight + [point for point in points if point not in slight], {})
        own_uses = {slip.says for slip in search.lead.slips if slip.touches == {slight[0].nodes[name]}}
        found = [each for each in search.singles() if each.codes == ("missing-path",)]
        if own_uses.isdisjoint(each.says[0] for each in found):
            return None
        return Grade(name, WRONG, slight[0], found, [found[0].factor])

    def _readings(self, name: str) -> Iterator[Factors]:
        """The ways to read the wrong gradients that this one may be built on."""
        earlier = [
            each
            for each in self.found.values()
            if each.status == WRONG and each.point.builds_on(name, each.name)
        ]
        for factors in islice(product(*(grade.factors for grade in earlier)), 8):
            yield {grade.name: factor for grade, factor in zip(earlier, factors, strict=True)}

    def _given(self, point: Point, name: str, factors: Factors) -> list[Slip]:
        """Slips that put the learner's wrong gradients into the sweep, and any right ones after them."""
        slips = []
        for other, grade in self.found.items():
            node, yours = point.nodes[other], point.yours[other]
            if other in factors:
                views = (aligned(yours, node.shape), aligned(yours.T, node.shape), yours)
                gradient = next(view for view in views if view is not None) / factors[other]
                slips.append(Slip(node, instead(gradient)))
            elif grade.status == RIGHT and any(point.builds_on(other, wrong) for wrong in factors):
                slips.append(Slip(node, instead(point.right[other])))
        return slips

    def _follows(self, point: Point, name: str, factors: Factors) -> bool:
        try:
            predicted = point.swept(name, self._given(point, name, factors))
        except (ValueError, IndexError):  # nothing can be built on a gradient of that shape
            return False
        return any(point.reproduces(name, predicted, factor) for factor in point.factors[name])

    def _search(self, name: str, points: list[Point], factors: Factors) -> Search:
        walls = [other for other, grade in self.found.items() if grade.status != UNRELIABLE]
        known = [each for grade in self.found.values() for each in grade.explanations]
        suspects = {code for each in known for code in each.codes}
        trials = []
        for point in points:
            scene = Scene(point, name, {point.nodes[wall] for wall in walls}, suspects)
            trials.append(Trial(scene, self._given(point, name, factors)))
        return Search(trials, list(dict.fromkeys(each.says for each in known)))


def _keep_likeliest(grades: list[Grade]) -> None:
    """A mistake that accounts for every wrong gradient rules out those that account for only some."""
    rank = {mistake.code: index for index, mistake in enumerate(MISTAKES)}
    kinds = [{frozenset(each.codes) for each in grade.explanations} for grade in grades]
    common = set.intersection(*kinds) if kinds else set()
    for grade in grades:
        kept: dict[frozenset[str], Explanation] = {}
        for each in grade.explanations:
            if not common or frozenset(each.codes) in common:
                kept.setdefault(frozenset(each.codes), each)
        grade.explanations = sorted(kept.values(), key=lambda each: sorted(rank[code] for code in each.codes))
