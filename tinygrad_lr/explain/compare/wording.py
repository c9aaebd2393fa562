"""The findings of the backward stage, in plain sentences."""

from collections.abc import Iterator

import numpy as np

from ..._text import joined_with_and
from .backward.grades import Grade
from .backward.point import WRONG, aligned
from .backward.search import Explanation
from .finding import Finding
from .mistakes import advice_on, finding
from .sample import Sample


def gradient_of(name: str) -> str:
    return f"d{name}"


def backward_findings(grades: list[Grade], first: Sample) -> list[Finding]:
    """One for each cause, at the first gradient that it makes wrong."""
    found: list[Finding] = []
    for group in alike(grades):
        grade = group[0]
        code = grade.explanations[0].codes[0] if grade.explanations else "unexplained"
        sentences = [f"The gradient of {grade.name} is wrong.", *about(grade)]
        if others := [each.name for each in group[1:]]:
            sentences.append(f"The same goes for {joined_with_and(others)}.")
        found.append(finding(code, " ".join(sentences), node=first.nodes[grade.name]))
    return found


def alike(grades: list[Grade]) -> list[list[Grade]]:
    """The wrong gradients. Those with one cause go together, as do those with none and the same clues."""
    groups: dict[object, list[Grade]] = {}
    for grade in grades:
        if grade.status == WRONG:
            causes = tuple(each.says for each in grade.explanations)
            groups.setdefault(causes or tuple(_clues(grade)), []).append(grade)
    return list(groups.values())


def about(grade: Grade) -> Iterator[str]:
    return _about_cause(grade) if grade.explanations else _clues(grade)


def _about_cause(grade: Grade) -> Iterator[str]:
    yield from _about_shape(grade)
    best, *others = grade.explanations
    yield f"It is what you get by {_doing(best)}."
    yield from filter(None, map(advice_on, dict.fromkeys(best.codes)))
    if others:
        yield f"The same numbers also come from {'; or from '.join(map(_doing, others))}."


def _doing(explanation: Explanation) -> str:
    return ", and also ".join(explanation.says)


def _about_shape(grade: Grade) -> Iterator[str]:
    yours, right = grade.point.yours[grade.name], grade.point.right[grade.name]
    if aligned(yours, right.shape) is None:
        yield f"Its shape is {yours.shape}, but {grade.name} has shape {right.shape}."


def _clues(grade: Grade) -> Iterator[str]:
    """What can be said of a wrong gradient that no mistake in the catalogue reproduces."""
    point, name = grade.point, grade.name
    yours, verdict = point.yours[name], point.verdicts[name]
    if other := swapped_with(grade):
        yield f"It is the gradient of {other}."
        return
    yield from _about_shape(grade)
    if not np.isfinite(yours).all():
        yield f"It holds {'NaN' if np.isnan(yours).any() else 'infinity'}."
    elif not yours.any():
        yield "It is all zeros."
    yield "No known mistake reproduces your numbers, alone or in a pair."
    right = aligned(point.right[name] * verdict.factor, yours.shape)
    if right is not None and np.allclose(yours, right, rtol=1e-2, atol=0):
        yield "They are close, as they would be after rounding, or with an epsilon in a denominator."


def swapped_with(grade: Grade) -> str:
    """The name of another wrong gradient whose right numbers these are, or ""."""
    point = grade.point
    for other, verdict in point.verdicts.items():
        is_candidate = other != grade.name and verdict.status == WRONG and point.right[other].any()
        if is_candidate and point.reproduces(grade.name, point.right[other]):
            return other
    return ""
