"""Going through the gradients in backward order: which are wrong, which only inherit, and why."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, product

from .anatomy import Anatomy
from .bent import Slip, instead
from .habits import possible_habits
from .learner import Answer
from .mistakes import MISTAKES
from .point import INHERITED, RIGHT, UNRELIABLE, WRONG, Point, aligned
from .scene import Scene
from .search import Explanation, Search, Trial

Factors = dict[str, float]  # for each wrong gradient, the convention in which it is taken to be written


@dataclass
class Finding:
    name: str
    status: str
    point: Point  # the one that shows it
    explanations: list[Explanation] = field(default_factory=list)
    factors: list[float] = field(default_factory=list)  # the conventions that it may be written in

    @property
    def factor(self) -> float:
        """The convention in which to show it: the one that its cause implies, or else the closest."""
        closest = self.point.verdicts[self.name].factor
        return closest if closest in self.factors or not self.factors else self.factors[0]


def examine(answers: list[Answer]) -> list[Finding]:
    """The findings under whichever harmless habits suit the learner's numbers best."""
    readings = []
    for habits in possible_habits([node for answer in answers for node in Anatomy(answer.J).written]):
        points = [Point(answer, habits) for answer in answers]
        statuses = [verdict.status for point in points for verdict in point.verdicts.values()]
        readings.append(((len(statuses) - statuses.count(RIGHT), statuses.count(WRONG)), points))
        if set(statuses) == {RIGHT}:
            break
    results = []
    for _, points in sorted(readings, key=lambda reading: reading[0]):
        results.append(_Examination(points).findings())
        if not unexplained(results[-1]):
            break
    return min(results, key=lambda findings: len(unexplained(findings)))


def unexplained(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.status == WRONG and not finding.explanations]


class _Examination:
    def __init__(self, points: list[Point]) -> None:
        self.points = points
        self.found: dict[str, Finding] = {}

    def findings(self) -> list[Finding]:
        first = self.points[0]
        order = first.anatomy.backward_order()
        for name in sorted(first.nodes, key=lambda name: order.get(first.nodes[name], (1,))):
            self.found[name] = self._finding(name)
        _keep_likeliest([finding for finding in self.found.values() if finding.explanations])
        return list(self.found.values())

    def _finding(self, name: str) -> Finding:
        wrong, right = ([p for p in self.points if p.verdicts[name].status == s] for s in (WRONG, RIGHT))
        if not wrong:
            if small := self._small_missing_term(name, right):
                return small
            return Finding(name, RIGHT, right[0]) if right else Finding(name, UNRELIABLE, self.points[0])

        # Overflow garbles the numbers, so look for the cause where there is none, if possible.
        clean = [point for point in wrong if not point.overflows(name)]
        if clean:
            wrong, right = clean, [point for point in right if not point.overflows(name)]
        right = [point for point in right if not point.is_all_rounding(name)]
        readings = list(self._readings(name))
        for factors in filter(None, readings):
            if all(self._follows(point, name, factors) for point in wrong):
                return Finding(name, INHERITED, wrong[0])
        finding = Finding(name, WRONG, wrong[0], factors=wrong[0].conventions[name])
        searches = [self._search(name, wrong[::-1] + right, factors) for factors in readings]
        for attempt, search in product((Search.singles, Search.explanations), searches):
            if found := attempt(search):
                finding.explanations, finding.factors = found, sorted({each.factor for each in found})
                break
        return finding

    def _small_missing_term(self, name: str, points: list[Point]) -> Finding | None:
        """On unscaled data, a forgotten L2 term can be a millionth of the gradient."""
        slight = [point for point in points if point.is_slightly_off(name)]
        if not slight:
            return None
        search = self._search(name, slight + [point for point in points if point not in slight], {})
        own_uses = {slip.says for slip in search.lead.slips if slip.touches == {slight[0].nodes[name]}}
        found = [each for each in search.singles() if each.codes == ("missing-path",)]
        if own_uses.isdisjoint(each.says[0] for each in found):
            return None
        return Finding(name, WRONG, slight[0], found, [found[0].factor])

    def _readings(self, name: str) -> Iterator[Factors]:
        """The ways to read the wrong gradients that this one may be built on."""
        earlier = [f for f in self.found.values() if f.status == WRONG and f.point.builds_on(name, f.name)]
        for factors in islice(product(*(finding.factors for finding in earlier)), 8):
            yield {finding.name: factor for finding, factor in zip(earlier, factors, strict=True)}

    def _given(self, point: Point, name: str, factors: Factors) -> list[Slip]:
        """Slips that put the learner's wrong gradients into the sweep, and any right ones after them."""
        slips = []
        for other, finding in self.found.items():
            node, yours = point.nodes[other], point.yours[other]
            if other in factors:
                views = (aligned(yours, node.shape), aligned(yours.T, node.shape), yours)
                gradient = next(view for view in views if view is not None) / factors[other]
                slips.append(Slip(node, instead(gradient)))
            elif finding.status == RIGHT and any(point.builds_on(other, wrong) for wrong in factors):
                slips.append(Slip(node, instead(point.right[other])))
        return slips

    def _follows(self, point: Point, name: str, factors: Factors) -> bool:
        try:
            predicted = point.swept(name, self._given(point, name, factors))
        except (ValueError, IndexError):  # nothing can be built on a gradient of that shape
            return False
        return any(point.reproduces(name, predicted, factor) for factor in point.conventions[name])

    def _search(self, name: str, points: list[Point], factors: Factors) -> Search:
        walls = [other for other, finding in self.found.items() if finding.status != UNRELIABLE]
        known = [each for finding in self.found.values() for each in finding.explanations]
        suspects = {code for each in known for code in each.codes}
        trials = []
        for point in points:
            scene = Scene(point, name, {point.nodes[wall] for wall in walls}, suspects)
            trials.append(Trial(scene, self._given(point, name, factors)))
        return Search(trials, {each.says for each in known})


def _keep_likeliest(findings: list[Finding]) -> None:
    """A mistake that accounts for every wrong gradient rules out those that account for only some."""
    rank = {mistake.code: index for index, mistake in enumerate(MISTAKES)}
    kinds = [{frozenset(each.codes) for each in finding.explanations} for finding in findings]
    common = set.intersection(*kinds) if kinds else set()
    for finding in findings:
        kept: dict[frozenset[str], Explanation] = {}
        for each in finding.explanations:
            if not common or frozenset(each.codes) in common:
                kept.setdefault(frozenset(each.codes), each)
        finding.explanations = sorted(
            kept.values(), key=lambda each: sorted(rank[code] for code in each.codes)
        )
