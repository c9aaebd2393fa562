"""What `compare` says about a diagnosis, paragraph by paragraph."""

from collections.abc import Iterator

import numpy as np

from ..._text import joined_with_and
from ...engine.graph import Node
from .backward.grades import Grade
from .backward.point import INHERITED, RIGHT, UNRELIABLE, WRONG
from .diagnosis import Diagnosis
from .finding import MISTAKE, Finding
from .forward.cross_entropy import CrossEntropy
from .forward.reading import is_named_as_cost
from .matching import Answer
from .repair import as_python
from .wording import about, alike, gradient_of, swapped_with

_OPENINGS = {"data": "Check the data", "forward": "Check the forward pass"}


def paragraphs(diagnosis: Diagnosis, first: Answer, skipped: str | None) -> list[str]:
    """`skipped` is why there was no second point, or None if there was no function."""
    early = [found for found in diagnosis.findings if found.stage in _OPENINGS]
    mistakes = [found for found in early if found.severity == MISTAKE]
    return [
        *map(about_finding, mistakes),
        *_about_spoiled(diagnosis),
        *dict.fromkeys(about_wrong_gradients(diagnosis).values()),
        *_about_the_others(diagnosis, skipped),
        *(about_finding(found) for found in early if found not in mistakes),
        *first.remarks,
        *_remarks(diagnosis, first, skipped),
    ]


def about_finding(found: Finding) -> str:
    place = f", line {found.line}" if found.line and found.stage == "forward" else ""
    text = f"{_OPENINGS[found.stage]}{place}. {found.message}"
    changes = dict.fromkeys(as_python(repair) for repair in found.repairs)
    has_every_name = not any("..." in old + new for old, new in changes)
    if found.code != "unstable-cost" and 0 < len(changes) <= 2 and has_every_name:
        text += f" Write {', and '.join(f'{new} in place of {old}' for old, new in changes)}."
    return text


def _about_spoiled(diagnosis: Diagnosis) -> Iterator[str]:
    if spoiled := [gradient_of(name) for name in diagnosis.spoiled]:
        are, them = ("is", "it as it is") if len(spoiled) == 1 else ("are", "them as they are")
        yield f"{joined_with_and(spoiled)} {are} right once that is fixed, so leave {them}."


def about_wrong_gradients(diagnosis: Diagnosis) -> dict[str, str]:
    """A paragraph for each wrong gradient. Those with one cause share one."""
    found: dict[str, str] = {}
    grades = [grade for grade in diagnosis.grades if grade.causes != ["integer-gradient"]]
    for group in alike(grades):
        grade = group[0]
        sentences = [f"{gradient_of(grade.name)} is {'wrong too' if found else 'the first wrong gradient'}."]
        if grade.point.sample.number:
            sentences.append("That shows only at a second, random point.")
        sentences += about(grade)
        if others := [gradient_of(each.name) for each in group[1:]]:
            sentences.append(f"The same goes for {joined_with_and(others)}.")
        if not grade.explanations and not swapped_with(grade) and (missing := _not_given(grade)):
            sentences.append(f"To narrow it down, also give {joined_with_and(missing)}.")
        found |= {each.name: " ".join(sentences) for each in group}
    return found


def _not_given(grade: Grade) -> list[str]:
    """The nearest gradients that this one is built on, and that the learner did not give."""
    point, given = grade.point, set(grade.point.nodes.values())
    on_the_way = point.graph.between(point.nodes[grade.name], given)
    unseen = [node for node in on_the_way if node.name and node not in given and node is not point.J]
    return [gradient_of(point.graph.names[node]) for node in unseen[:2]]


def _about_the_others(diagnosis: Diagnosis, skipped: str | None) -> Iterator[str]:
    grades = diagnosis.grades
    if inherited := [gradient_of(grade.name) for grade in grades if grade.status == INHERITED]:
        built = "is built" if len(inherited) == 1 else "are built"
        yield f"{joined_with_and(inherited)} {built} correctly on a wrong gradient, so fix that first."
    by_reason: dict[str, list[str]] = {}
    for grade in grades:
        if grade.status == UNRELIABLE:
            by_reason.setdefault(grade.point.verdicts[grade.name].reason, []).append(gradient_of(grade.name))
    for reason, names in by_reason.items():
        has_cause = any(found.stage == "data" for found in diagnosis.findings)
        advice = "" if has_cause else " Try other weights, such as smaller ones, or scale the data."
        yield f"{joined_with_and(names)} cannot be judged at these parameters: {reason}.{advice}"
    if all(grade.status == RIGHT for grade in grades) and not diagnosis.spoiled:
        where = ", here and at a second point" if skipped == "" else ""
        if any(grade.point.sample.number for grade in grades):
            where = " at a second point; at yours, saturation or a kink leaves some beyond judging"
        yield f"Every gradient agrees with autodiff{where}."


def _remarks(diagnosis: Diagnosis, first: Answer, skipped: str | None) -> Iterator[str]:
    J = first.sample.J
    if not diagnosis.findings and _is_log_likelihood_called_cost(J):
        yield (
            f"{J.name} is below 0, at {J.value.item():.4g}, as it has no minus in front. That makes it a "
            "log-likelihood, which training must climb. To descend it as a cross-entropy, add the minus."
        )
    if diagnosis.grades[0].point.conventions.ignores_guards:
        yield "The epsilon or clip that guards the cost's log was left out, as it is in your gradients."
    if skipped:
        yield f"Only your own parameters were checked, because {skipped}."
    weights = [leaf for leaf in first.names.leaves if leaf.value.size > 1]
    if skipped != "" and weights and not any(np.any(leaf.value) for leaf in weights):
        advice = "Pass your function in place of its results, and it is checked at a second point too."
        if skipped:
            advice = "Check again with other weights."
        if all(grade.status != WRONG for grade in diagnosis.grades) or not skipped:
            yield f"The weights are all zero, where several mistakes vanish or look alike. {advice}"


def _is_log_likelihood_called_cost(J: Node) -> bool:
    if not (J.value.item() < 0 and (is_named_as_cost(J) or J.name == "J")):
        return False
    cost = CrossEntropy(J)
    return cost.is_weighted_sum and cost.sign < 0
