"""The one diagnosis behind `check` and `compare`: is it the data, the forward pass or the backward pass?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from ...engine.graph import Node
from .backward.grades import Grade, Grading
from .backward.point import INHERITED, RIGHT, WRONG
from .backward.search import Explanation
from .data_stage import cut_gradients, data_findings
from .factor import common_factor
from .finding import ADVICE, MISTAKE, Finding
from .forward import near_misses
from .forward.near_miss import Certainty, NearMiss
from .forward.overflow import non_finite_cost, unstable_cost
from .mistakes import advice_on, finding
from .sample import Sample
from .structure import Structure
from .wording import backward_findings

_MOST_GUESSES = 5  # near misses that are tried in every combination


@dataclass
class Diagnosis:
    findings: list[Finding]  # causes only, in the order of the program
    grades: list[Grade]  # one for each gradient in backward order, against the repaired forward pass
    J: Node  # the cost at the first sample, with the forward pass repaired
    written: Grading  # against the cost as it is written
    factor: float = 1  # by which every gradient is too large
    spoiled: list[str] = field(default_factory=list)  # right gradients, but not those of the cost as written
    status: dict[Node, str] = field(default_factory=dict)  # for the nodes of the first sample

    def as_written(self, name: str) -> Grade:
        """A spoiled gradient, beside that of the cost as it is written."""
        points = self.written.readings[0]
        point = next((point for point in points if point.verdicts[name].status != RIGHT), points[0])
        factor = next(grade.factor for grade in self.grades if grade.name == name)
        return Grade(name, INHERITED, point, factors=[factor])

    @property
    def first_wrong(self) -> Node | None:
        return next((node for node, status in self.status.items() if status == WRONG), None)


class Hypothesis:
    """Some near misses are mistakes, and the learner meant the graph that has them repaired."""

    def __init__(
        self,
        samples: Sequence[Sample],
        any_factor: bool,
        misses: Sequence[Sequence[NearMiss]] = (),
        as_read: bool = False,
    ) -> None:
        self.misses = [each[0] for each in misses]  # each near miss is given once for each sample
        if misses:
            samples = [
                sample.repaired(r for miss in own for r in miss.changes(as_read))
                for sample, own in zip(samples, zip(*misses, strict=True), strict=True)
            ]
        self.factor = common_factor(samples) if any_factor else 1
        self.grading = Grading([sample.divided_by(self.factor) for sample in samples])
        self.not_right = len(samples[0].gradients) - len(self.grading.right)

    @cached_property
    def slips(self) -> int:
        """How many it takes to explain the gradients that are still wrong. No explanation counts as three."""
        wrong = [grade for grade in self.grading.grades if grade.status == WRONG]
        return sum(len(grade.explanations[0].codes) if grade.explanations else 3 for grade in wrong)

    @property
    def has_a_lost_minus(self) -> bool:
        return any("sign" in each.codes for grade in self.grading.grades for each in grade.explanations)


@np.errstate(all="ignore")  # the findings say where numbers went non-finite
def diagnose(samples: Sequence[Sample], *, any_factor: bool = False) -> Diagnosis:
    """What is wrong with these gradients, or with the cost. `any_factor` allows one factor on all of them."""
    first = samples[0]
    written = Hypothesis(samples, any_factor)
    found = data_findings(first.J)
    alike, misses = _near_misses(samples) if not found else ([], [])
    best = _likeliest(written, alike, misses, any_factor)

    found += [_forward_finding(miss, MISTAKE) for miss in best.misses]
    if not found:
        found += _overflows(samples)
        found += [
            _forward_finding(each[0], ADVICE) for each in misses if each[0].certainty >= Certainty.LIKELY
        ]

    grades = [replace(grade) for grade in best.grading.grades]
    cut = cut_gradients(first)
    for grade in grades:
        if grade.name in cut and grade.status == WRONG:
            grade.explanations = [Explanation(("integer-gradient",), ("",), 1)]
            found.insert(0, cut[grade.name])
    found += backward_findings([grade for grade in grades if grade.name not in cut], first)

    right = [grade.name for grade in grades if grade.status == RIGHT]
    spoiled = [name for name in right if best.misses and name not in written.grading.right]
    status = {first.nodes[g.name]: INHERITED if g.name in spoiled else g.status for g in grades}
    J = alike[0].repaired(r for miss in best.misses for r in miss.changes()).J if best.misses else first.J
    return Diagnosis(found, grades, J, written.grading, best.factor, spoiled, status)


@np.errstate(all="ignore")
def agrees(sample: Sample, any_factor: bool = False) -> float | None:
    """The factor on the gradients, which is 1 unless any is allowed, or None if they are not right."""
    written = Hypothesis([sample], any_factor)
    return None if written.not_right else written.factor


@np.errstate(all="ignore")
def forward_findings(J: Node) -> list[Finding]:
    """What can be said of a cost with no gradient to go by."""
    misses = [miss for miss in near_misses(Structure(J)) if miss.certainty >= Certainty.LIKELY]
    forward = [_forward_finding(miss, MISTAKE) for miss in misses]
    return data_findings(J) or forward or list(_overflows([Sample(J, {})]))


def _near_misses(samples: Sequence[Sample]) -> tuple[list[Sample], list[tuple[NearMiss, ...]]]:
    """The samples that show the same near misses, and each of those in each of them."""
    found = {sample: near_misses(sample.graph, sample.gradients) for sample in samples}
    codes = max(([miss.code for miss in misses] for misses in found.values()), key=len)
    alike = [sample for sample, misses in found.items() if [miss.code for miss in misses] == codes]
    return alike, list(zip(*(found[sample] for sample in alike), strict=True))


def _likeliest(
    written: Hypothesis, samples: list[Sample], misses: list[tuple[NearMiss, ...]], any_factor: bool
) -> Hypothesis:
    """Blame the forward pass for as little as will make the most gradients right."""
    is_finite = all(np.isfinite(sample.J.value).all() for sample in samples)
    needed = Certainty.IN_TRAINING if any_factor else Certainty.CERTAIN
    if written.not_right or not is_finite:
        needed = Certainty.LIKELY
    # A wrong base only multiplies the gradient, so it would pass for a learning rate.
    sure = [
        each
        for each in misses
        if each[0].certainty >= needed or (each[0].code == "wrong-base" and written.factor != 1)
    ]
    guesses = [each for each in misses if not any(each is other for other in sure)][:_MOST_GUESSES]

    def hypotheses(chosen: Sequence[tuple[NearMiss, ...]]) -> Iterator[Hypothesis]:
        yield Hypothesis(samples, any_factor, chosen) if chosen else written
        if any(each[0].as_read for each in chosen):
            yield Hypothesis(samples, any_factor, chosen, as_read=True)

    tried = list(hypotheses(sure))
    base = min(tried, key=lambda each: each.not_right)
    if base.not_right and len(tried) > 1 and tried[0].not_right == tried[1].not_right:
        base = min(tried, key=lambda each: each.slips)
    best = base
    others: list[Hypothesis] = []
    for count in range(1, len(guesses) + 1):
        for chosen in combinations(guesses, count):
            if not best.not_right:
                return best
            if len({each[0].repairs[0].node for each in chosen}) < count:
                continue  # two guesses about one node
            others += hypotheses([*sure, *chosen])
            best = min([base, *others], key=lambda each: each.not_right)

    # With a second mistake, no gradient comes out right. Yet a minus that the forward pass has lost must not
    # be made up for in the backward pass.
    if best is base and base.not_right and others and base.has_a_lost_minus:
        return min(
            [base, *(each for each in others if each.not_right == base.not_right)],
            key=lambda each: each.slips,
        )
    return best


def _forward_finding(miss: NearMiss, severity: str) -> Finding:
    node = miss.repairs[0].node
    message = f"{miss.message} {advice_on(miss.code)}".strip()
    return finding(
        miss.code, message, node.line, severity=severity, stage="forward", node=node, repairs=miss.repairs
    )


def _overflows(samples: Sequence[Sample]) -> Iterator[Finding]:
    if found := non_finite_cost(samples[0].J):
        yield found
        return
    for sample in samples:
        if found := unstable_cost(sample.graph):
            yield found
            return
