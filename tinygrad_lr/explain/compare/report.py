"""What `compare` returns."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..._text import printable
from ...engine.node import ancestors
from . import display
from .differences import Entry, sample
from .findings import Finding
from .learner import Answer
from .point import RIGHT, WRONG, aligned
from .wording import diagnosis

if TYPE_CHECKING:
    from ..steps import Steps


@dataclass(frozen=True)
class Row:
    """The verdict on one of the learner's gradients."""

    name: str  # of the node, so W for dW
    status: str  # right, wrong, inherited or unreliable
    max_error: float  # infinite if the shape is wrong
    shape: tuple[int, ...]  # of the learner's array
    per_example: bool  # it leaves 1/m for later, as courses do with dZ
    causes: list[str]
    entries: list[Entry] = field(repr=False)  # those that differ most, with finite differences


class Report:
    """It prints as a table, and displays itself in a notebook."""

    def __init__(self, findings: list[Finding], first: Answer, skipped: str | None) -> None:
        self.rows = [_row(finding) for finding in findings]
        self.ok = all(row.status == RIGHT for row in self.rows)
        wrong = [finding for finding in findings if finding.status == WRONG]
        self.first_wrong = wrong[0].name if wrong else None
        self.causes = list(dict.fromkeys(code for row in self.rows for code in row.causes))
        self._paragraphs = diagnosis(findings, first, skipped)
        self.diagnosis = "\n".join(self._paragraphs)

        point = wrong[0].point if wrong else None
        self._answer = point.answer if point else first
        self._factors = {finding.name: finding.factor for finding in findings}

    def steps(self) -> Steps:
        """The stepper, opened at the first wrong gradient, with your numbers beside the right ones."""
        from ..steps import steps

        J, nodes, gradients, _ = self._answer
        inside, learner = set(ancestors(J)), {}
        for name, node in nodes.items():
            if node in inside:
                fitted = aligned(gradients[name], node.shape)
                learner[node] = gradients[name] if fitted is None else fitted / self._factors[name]
        note = self._paragraphs[0]
        if scaled := [f"d{name} by {factor:g}" for name, factor in self._factors.items() if factor != 1]:
            note += f" To match the graph, what you wrote per example is shown divided: {', '.join(scaled)}."
        start = nodes.get(self.first_wrong or "")
        return steps(J, learner=learner, start_at=start if start in inside else None, note=note)

    def __bool__(self) -> bool:
        return self.ok  # so that `assert report` cannot pass by accident

    def __str__(self) -> str:
        return display.as_text(self.rows, self._paragraphs)

    def __repr__(self) -> str:
        # This is what pytest shows for `assert report.ok, report`, cut to 240 characters.
        return f"<Report: {textwrap.shorten(printable(self._paragraphs[0]), 228)}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return display.as_html(self.rows, self._paragraphs)


def _row(finding: Finding) -> Row:
    point, name = finding.point, finding.name
    causes = list(dict.fromkeys(code for each in finding.explanations for code in each.codes))
    per_example = finding.factor != 1
    return Row(
        name,
        finding.status,
        point.error(name, finding.factor),
        point.yours[name].shape,
        per_example,
        causes,
        sample(point, name, finding.factor),
    )
