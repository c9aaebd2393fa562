"""What `compare` returns."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Protocol

from ..._text import printable
from ...engine.graph import ancestors
from ...engine.tensor import Tensor
from ...engine.types import Shape
from . import display, summary
from .backward.grades import Grade
from .backward.point import INHERITED, RIGHT, WRONG, aligned
from .diagnosis import Diagnosis
from .differences import Entry, worst_entries
from .finding import ADVICE, MISTAKE
from .matching import Answer

if TYPE_CHECKING:
    from ..steps import Steps


@dataclass(frozen=True)
class Row:
    """The verdict on one of the learner's gradients."""

    name: str  # of the node, so W for dW
    status: str  # right, wrong, inherited or unreliable
    max_error: float  # infinite if the shape is wrong
    shape: Shape  # of the learner's array
    per_example: bool  # it leaves 1/m for later, as courses do with dZ
    causes: list[str]
    entries: list[Entry] = field(repr=False)  # those that differ most, with finite differences


class _Printer(Protocol):
    def text(self, text: str) -> None: ...


class Report:
    """It prints as a table, and displays itself in a notebook."""

    def __init__(self, diagnosis: Diagnosis, first: Answer, skipped: str | None) -> None:
        # Only a recorded function has run in plain NumPy, and its gradients may be right all the same.
        diagnosis.findings = [
            replace(found, severity=ADVICE) if found.code == "unstable-cost" else found
            for found in diagnosis.findings
            if found.code != "unstable-cost" or first.names.recording
        ]
        self._diagnosis, self._first = diagnosis, first.sample
        self.findings = diagnosis.findings
        mistakes = [found for found in self.findings if found.severity == MISTAKE]
        early = [found.code for found in mistakes if found.stage != "backward"]

        self.rows = [_row(grade) for grade in diagnosis.grades]
        for index, row in enumerate(self.rows):
            if row.name in diagnosis.spoiled:
                self.rows[index] = replace(
                    _row(diagnosis.as_written(row.name)), status=INHERITED, causes=early
                )
        self.ok = not mistakes and all(row.status == RIGHT for row in self.rows)
        differing = [row.name for row in self.rows if row.status == WRONG or row.name in diagnosis.spoiled]
        self.first_wrong = differing[0] if differing else None
        self.causes = list(dict.fromkeys([*early, *(code for row in self.rows for code in row.causes)]))
        self._paragraphs = summary.paragraphs(diagnosis, first, skipped)
        self.diagnosis = "\n".join(self._paragraphs)

    def steps(self) -> Steps:
        """The stepper, opened at the first mistake, with your numbers beside the right ones."""
        from ..steps import steps

        grades = {grade.name: grade for grade in self._diagnosis.grades}
        wrong = [grade for grade in grades.values() if grade.status == WRONG]
        early = [found for found in self.findings if found.severity == MISTAKE and found.stage != "backward"]
        sample = wrong[0].point.sample if wrong and not early else self._first
        inside = set(ancestors(sample.J))
        shown = {name: Tensor.of(node) for name, node in sample.nodes.items() if node in inside}

        learner = {}
        for tensor in shown.values():
            given = sample.gradients[tensor.node]
            fitted = aligned(given, tensor.shape)
            learner[tensor] = given if fitted is None else fitted
        per_example = {
            tensor: grades[name].factor for name, tensor in shown.items() if grades[name].factor != 1
        }

        notes = {
            Tensor.of(found.node): summary.about_finding(found)
            for found in early
            if found.node and found.node in inside
        }
        phase = "forward" if notes else "backward"
        about = summary.about_wrong_gradients(self._diagnosis)
        notes |= {shown[name]: text for name, text in about.items() if name in shown}
        return steps(
            Tensor.of(sample.J),
            learner=learner,
            per_example=per_example,
            start_at=next(iter(notes), None),
            start_phase=phase,
            note=notes or self._paragraphs[0],
        )

    def __bool__(self) -> bool:
        return self.ok  # so that `assert report` cannot pass by accident

    def __str__(self) -> str:
        return display.as_text(self.rows, self._paragraphs)

    def __repr__(self) -> str:
        # This is what pytest shows for `assert report.ok, report`, cut to 240 characters.
        return f"<Report: {textwrap.shorten(printable(self._paragraphs[0]), 228)}>"

    def _repr_pretty_(self, printer: _Printer, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return display.as_html(self.rows, self._paragraphs)


def _row(grade: Grade) -> Row:
    point, name = grade.point, grade.name
    return Row(
        name,
        grade.status,
        point.error(name, grade.factor),
        point.yours[name].shape,
        grade.factor != 1,
        grade.causes,
        worst_entries(point, name, grade.factor),
    )
