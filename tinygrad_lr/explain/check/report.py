"""What `check` found in one program."""

from __future__ import annotations

import os
import shutil
import textwrap
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..._files import write_atomically
from ..._text import printable
from ...capture.source import Source
from ..compare.finding import MISTAKE, Finding

if TYPE_CHECKING:
    from ...engine.tensor import Tensor
    from ..steps import Steps
    from .analysis import Analysis

_PLAIN_FIELDS = ("summary", "notes", "traceback", "html")


@dataclass(repr=False)
class Report:
    """It prints as text, and displays as a page in a notebook."""

    file: str
    verdict: str  # "right", "wrong" or "unchecked"
    reason: str | None = None  # why it is unchecked
    parameters: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # causes first
    summary: str | None = None  # what was checked, and against which cost
    notes: list[str] = field(default_factory=list)
    traceback: str = ""  # if the program crashed
    sources: list[Source] = field(default_factory=list)
    analysis: Analysis | None = None  # stays in the process that ran the program,
    html: str | None = None  # which sends its part of the page instead

    @property
    def ok(self) -> bool:
        return self.verdict == "right"

    @property
    def graph(self) -> Tensor | None:
        """The cost at one of the checked steps, for `draw`, `steps` and `derive`."""
        return self.analysis.graph if self.analysis else None

    def steps(self) -> Steps:
        """The stepper, opened at the first wrong value."""
        from ..steps import steps

        if self.analysis is None or self.graph is None:
            raise ValueError(
                f"there are no steps to show, as no cost was found: {self.reason or self.outcome}"
            )
        options: dict[str, Any] = self.analysis.stepper_options
        return steps(self.graph, **options)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the report as one HTML file that works offline."""
        return save_page([self], path)

    # As text

    @property
    def mistakes(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == MISTAKE]

    @property
    def outcome(self) -> str:
        """The verdict in a few words, such as "1 mistake"."""
        count = len(self.mistakes)
        if self.verdict == "wrong":
            return f"{count} mistake{'s' * (count != 1)}"
        return "right, with advice" if self.ok and self.findings else self.verdict

    @property
    def gist(self) -> str:
        """The one thing to know beside the verdict."""
        first = next(iter(self.mistakes or self.findings), None)
        if self.reason or first is None:
            return self.reason or ""
        return f"{self.place_of(first)}: {first.message}" if first.line else first.message

    def place_of(self, finding: Finding) -> str:
        parts = [finding.file] if finding.file and finding.file != self.file else []
        parts += [f"cell {finding.cell}"] if finding.cell else []
        parts += [f"line {finding.line}"] if finding.line else []
        return ", ".join(parts)

    def source_of(self, finding: Finding) -> Source | None:
        wanted = (finding.file, finding.cell)
        return next((source for source in self.sources if (source.file, source.cell) == wanted), None)

    def __repr__(self) -> str:
        parts = [printable(f"{self.file}: {self.outcome}")]
        if self.reason:
            parts.append(_filled(as_sentence(self.reason, self.file), ""))
        parts += map(self._text_of, self.findings)
        parts += [_filled(text, "") for text in (self.summary, *self.notes) if text]
        if self.traceback:
            parts.append("\n".join(map(printable, self.traceback.splitlines())))
        return "\n\n".join(parts)

    def _text_of(self, finding: Finding) -> str:
        place, source = printable(self.place_of(finding)), self.source_of(finding)
        indent = " " * 10
        lines = []
        if source and finding.line:
            code = printable(source.line(finding.line).text.expandtabs(4))
            lines += [f"{place:<10}{code}"] if len(place) < 10 else [place, indent + code]
        message = _filled(finding.message, indent)
        lines.append(message if finding.severity == MISTAKE else f"{'advice':>7}{message[7:]}")
        if finding.fix:
            lines.append(f"{'try':>7}   {printable(finding.fix.strip().expandtabs(4))}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from . import page

        return page.fragment([self])

    # As data

    def as_json(self) -> dict[str, object]:
        """What `--json` prints."""
        shown = {name: getattr(self, name) for name in ("file", "verdict", "reason", "parameters")}
        return shown | {"findings": [finding.as_json() for finding in self.findings]}

    def as_data(self) -> dict[str, object]:
        """What one process tells another."""
        sources = [[source.shown, source.file, source.cell] for source in self.sources]
        return {name: getattr(self, name) for name in _PLAIN_FIELDS} | self.as_json() | {"sources": sources}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Report:
        findings = [Finding(**fields) for fields in data["findings"]]
        sources = [Source(*fields) for fields in data["sources"]]
        return replace(cls(**data), findings=findings, sources=sources)


def save_page(reports: list[Report], path: str | os.PathLike[str]) -> Path:
    from . import page

    require_html(path)
    return write_atomically(path, page.whole_page(reports).encode(errors="backslashreplace"))


def require_html(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"cannot save the report as {str(path)!r}: end the name with .html")


def as_sentence(reason: str, file: str) -> str:
    """With a capital and a full stop. A name, such as that of the file, keeps its own case."""
    first = reason.split()[0]
    is_word = first.isalpha() and len(first) > 1 and first.islower() and first not in (file, "check")
    return (reason[0].upper() + reason[1:] if is_word else reason).removesuffix(".") + "."


def _filled(text: str, indent: str) -> str:
    width = shutil.get_terminal_size((10_000, 0)).columns  # a file or a pipe gets whole lines
    room = max(width - len(indent), 20)
    return textwrap.indent(textwrap.fill(printable(text), room, break_on_hyphens=False), indent)
