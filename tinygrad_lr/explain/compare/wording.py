"""The diagnosis, in plain sentences."""

from collections.abc import Iterator

import numpy as np

from ..._text import joined_with_and
from ...engine.node import ancestors
from ..view.marks import non_finite
from ..view.numbers import number
from .broadcast import describe_growth, grew
from .findings import Finding
from .learner import Answer
from .mistakes import MISTAKES
from .point import INHERITED, RIGHT, UNRELIABLE, WRONG, aligned
from .search import Explanation


def diagnosis(findings: list[Finding], first: Answer, skipped: str | None) -> list[str]:
    """The paragraphs. `skipped` is why there was no second point, or None if there was no function."""
    wrong = [finding for finding in findings if finding.status == WRONG]
    paragraphs = [" ".join(_about_wrong(group, findings, first)) for group in _alike(wrong)]
    if inherited := _labels(findings, INHERITED):
        built = "is built" if len(inherited) == 1 else "are built"
        paragraphs.append(
            f"{joined_with_and(inherited)} {built} correctly on a wrong gradient, so mend that first."
        )
    for reason in dict.fromkeys(f.point.verdicts[f.name].reason for f in findings if f.status == UNRELIABLE):
        labels = _labels([f for f in findings if f.point.verdicts[f.name].reason == reason], UNRELIABLE)
        paragraphs.append(
            f"{joined_with_and(labels)} cannot be judged at these parameters: {reason}. "
            "Try other weights, such as smaller ones, or scale the data."
        )
    if all(finding.status == RIGHT for finding in findings):
        where = ", here and at a second point" if skipped == "" else ""
        if any(finding.point.answer is not first for finding in findings):
            where = " at a second point; at yours, saturation or a kink leaves some beyond judging"
        paragraphs.append(f"Every gradient agrees with autodiff{where}.")
    return paragraphs + list(_remarks(findings, first, skipped))


def _alike(wrong: list[Finding]) -> list[list[Finding]]:
    """Those with the same cause go together, and so do those with no cause and nothing else to tell."""
    groups: dict[object, list[Finding]] = {}
    for finding in wrong:
        causes = tuple(each.says for each in finding.explanations)
        groups.setdefault(causes or tuple(_clues(finding)), []).append(finding)
    return list(groups.values())


def _about_wrong(group: list[Finding], findings: list[Finding], first: Answer) -> Iterator[str]:
    finding = group[0]
    is_first = finding is next(each for each in findings if each.status == WRONG)
    yield f"d{finding.name} is {'the first wrong gradient' if is_first else 'wrong too'}."
    if finding.point.answer is not first:
        yield "That shows only at a second, random point."
    yield from _about_cause(finding) if finding.explanations else _clues(finding)
    if group[1:]:
        yield f"The same goes for {joined_with_and(_labels(group[1:], WRONG))}."
    if not finding.explanations and not _swapped_with(finding) and (missing := _not_given(finding)):
        yield f"To narrow it down, also give {joined_with_and(missing)}."


def _about_cause(finding: Finding) -> Iterator[str]:
    yield from _about_shape(finding)
    best, *others = finding.explanations
    yield f"It is what you get by {_doing(best)}."
    yield from (mistake.advice for mistake in MISTAKES if mistake.code in best.codes)
    if others:
        yield f"The same numbers also come from {'; or from '.join(map(_doing, others))}."


def _doing(explanation: Explanation) -> str:
    return ", and also ".join(explanation.says)


def _about_shape(finding: Finding) -> Iterator[str]:
    yours, right = finding.point.yours[finding.name], finding.point.right[finding.name]
    if aligned(yours, right.shape) is None:
        yield f"Its shape is {yours.shape}, but {finding.name} has shape {right.shape}."


def _clues(finding: Finding) -> Iterator[str]:
    """What can be said of a wrong gradient that no mistake in the table reproduces."""
    point, name = finding.point, finding.name
    yours, verdict = point.yours[name], point.verdicts[name]
    if other := _swapped_with(finding):
        yield f"It is the gradient of {other}. Follow the order of the parameters, or use a dict."
        return
    yield from _about_shape(finding)
    if found := non_finite(yours):
        yield f"It holds {found}."
    elif not yours.any():
        yield "It is all zeros."
    yield "No known mistake reproduces your numbers, alone or in a pair."
    right = aligned(point.right[name] * verdict.factor, yours.shape)
    if right is not None and np.allclose(yours, right, rtol=1e-2, atol=0):
        yield "They are close, as they would be after rounding, or with an epsilon in a denominator."


def _swapped_with(finding: Finding) -> str:
    """The name of another wrong gradient whose right numbers these are, or ""."""
    point, name = finding.point, finding.name
    others = (other for other, verdict in point.verdicts.items() if other != name and verdict.status == WRONG)
    return next(
        (
            other
            for other in others
            if point.right[other].any() and point.reproduces(name, point.right[other])
        ),
        "",
    )


def _not_given(finding: Finding) -> list[str]:
    """The nearest gradients that this one is built on, and that the learner did not give."""
    point, given = finding.point, set(finding.point.nodes.values())
    on_the_way = point.anatomy.between(point.nodes[finding.name], given)
    unseen = [node for node in on_the_way if node.name and node not in given and node is not point.J]
    return [f"d{point.anatomy.names[node]}" for node in unseen[:2]]


def _remarks(findings: list[Finding], first: Answer, skipped: str | None) -> Iterator[str]:
    point = findings[0].point
    if spoiled := _first_non_finite(first):
        yield spoiled
    grown = [node for node in point.anatomy.written if grew(node)]
    if grown:
        yield f"Check the forward pass: {describe_growth(grown[0])}."
    if point.habits.ignores_guards:
        yield "The epsilon or clip that guards the cost's log was left out, as it is in your gradients."
    if first.unchecked:
        yield f"{joined_with_and(first.unchecked)} was not checked, as it is the gradient of the data."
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
