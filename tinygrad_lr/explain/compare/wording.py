"""The diagnosis, in plain sentences."""

from collections.abc import Iterator

import numpy as np

from ...engine.node import ancestors
from ..view.marks import non_finite
from ..view.numbers import number
from .broadcast import describe_growth, grew
from .findings import Finding
from .learner import Answer
from .mistakes import MISTAKES
from .point import INHERITED, RIGHT, UNRELIABLE, WRONG, Point, aligned
from .search import Explanation


def diagnosis(findings: list[Finding], first: Answer, skipped: str | None) -> list[str]:
    """The paragraphs. `skipped` is why there was no second point, or None if there was no function."""
    wrong = [finding for finding in findings if finding.status == WRONG]
    groups: dict[object, list[Finding]] = {}
    for finding in wrong:
        groups.setdefault(tuple(each.says for each in finding.explanations) or finding.name, []).append(
            finding
        )
    paragraphs = [" ".join(_about_wrong(group, group[0] is wrong[0], first)) for group in groups.values()]
    if inherited := _labels(findings, INHERITED):
        built = "is built" if len(inherited) == 1 else "are built"
        paragraphs.append(f"{_listed(inherited)} {built} correctly on a wrong gradient, so mend that first.")
    for reason in dict.fromkeys(f.point.verdicts[f.name].reason for f in findings if f.status == UNRELIABLE):
        labels = _labels([f for f in findings if f.point.verdicts[f.name].reason == reason], UNRELIABLE)
        paragraphs.append(
            f"{_listed(labels)} cannot be judged at these parameters: {reason}. "
            "Try other weights, such as smaller ones, or scale the data."
        )
    if all(finding.status == RIGHT for finding in findings):
        where = ", here and at a second point" if skipped == "" else ""
        if any(finding.point.answer is not first for finding in findings):
            where = " at a second point; at yours, saturation or a kink leaves some beyond judging"
        paragraphs.append(f"Every gradient agrees with autodiff{where}.")
    return paragraphs + list(_remarks(findings, first, skipped))


def _about_wrong(group: list[Finding], is_first: bool, first: Answer) -> Iterator[str]:
    finding = group[0]
    yield (
        f"d{finding.name} is the first wrong gradient."
        if is_first
        else f"d{finding.name} has a mistake of its own."
    )
    if finding.point.answer is not first:
        yield "That shows only at a second, random point."
    point, name = finding.point, finding.name
    if aligned(point.yours[name], point.right[name].shape) is None:
        yield f"Its shape is {point.yours[name].shape}, but {name} has shape {point.right[name].shape}."
    if not finding.explanations:
        yield from _without_cause(point, name)
        return
    best, *others = finding.explanations
    yield f"It is what you get by {_doing(best)}."
    yield from (mistake.advice for mistake in MISTAKES if mistake.code in best.codes)
    if others:
        yield f"The same numbers also come from {'; or from '.join(map(_doing, others))}."
    if group[1:]:
        yield f"The same goes for {_listed(_labels(group[1:], WRONG))}."


def _doing(explanation: Explanation) -> str:
    return ", and also ".join(explanation.says)


def _without_cause(point: Point, name: str) -> Iterator[str]:
    yours, verdict = point.yours[name], point.verdicts[name]
    if found := non_finite(yours):
        yield f"It holds {found}."
    elif not yours.any():
        yield "It is all zeros."
    yield "No known mistake reproduces your numbers, alone or in a pair."
    right = aligned(point.right[name] * verdict.factor, yours.shape)
    if right is not None and np.allclose(yours, right, rtol=1e-2, atol=0):
        yield "They are close, as they would be after rounding, or with an epsilon in a denominator."


def _remarks(findings: list[Finding], first: Answer, skipped: str | None) -> Iterator[str]:
    point = findings[0].point
    if spoiled := _first_non_finite(first):
        yield spoiled
    grown = [node for node in point.anatomy.written if grew(node)]
    if grown:
        yield f"Check the forward pass: {describe_growth(grown[0])}."
    if point.habits.ignores_guards:
        yield "The epsilon or clip that guards the cost's log was left out, as it is in your gradients."
    if skipped:
        yield f"Only your own parameters were checked, because {skipped}."
    weights = [node for node in point.anatomy.written if node.op is None and node.size > 1]
    if skipped is None and weights and not any(np.any(point.values[node]) for node in weights):
        yield (
            "The weights are all zero, where several mistakes vanish or look alike. "
            "Pass your function in place of its results, and it is checked at a second point too."
        )


def _first_non_finite(answer: Answer) -> str:
    if not non_finite(answer.J.value):
        return ""
    # An exp that overflows inside a sigmoid does no harm.
    node = next(n for n in ancestors(answer.J) if non_finite(n.value) and (not n.form or n is answer.J))
    where = node.name or (f"the result of {node.op.name}" if node.op else "an input")
    return f"The cost is {number(answer.J.item())}. The first non-finite value is {where}."


def _labels(findings: list[Finding], status: str) -> list[str]:
    return [f"d{finding.name}" for finding in findings if finding.status == status]


def _listed(labels: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))
