"""The report page: the learner's source with the findings on their lines, the run, and the stepper."""

import re
from html import escape
from importlib.resources import files
from itertools import groupby
from operator import itemgetter

from ..._html import table
from ..._text import printable
from ...capture.source import Source
from ..compare.finding import MISTAKE, Finding
from .report import Report, as_sentence

_AROUND = 4  # lines that stay in view above and below a finding


def whole_page(reports: list[Report]) -> str:
    title = f"{reports[0].file}: {reports[0].outcome}" if len(reports) == 1 else f"{len(reports)} programs"
    frame = files(__package__).joinpath("page.html").read_text("utf-8")
    return frame.format(title=_text(title), report=fragment(reports))


def fragment(reports: list[Report]) -> str:
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    sections = [report.html or section(report) for report in reports]
    if len(reports) > 1:
        rows = [(report.file, report.verdict, report.gist) for report in reports]
        verdicts = [report.verdict for report in reports]
        overview = table(["File", "Verdict", "First finding"], rows, kinds=verdicts, numeric=False)
        sections.insert(0, _part(f"<h1>{len(reports)} programs</h1>{overview}"))
    return f"<style>{style}</style>{''.join(sections)}"


def section(report: Report) -> str:
    """The part of a page that is about one program."""
    parts = [f'<h1>{_text(report.file)}: <span class="tl-{report.verdict}">{report.outcome}</span></h1>']
    if report.reason:
        parts.append(f"<p>{_prose(as_sentence(report.reason, report.file))}</p>")
    # Causes come first here. In the source below, the findings stand in the order of their lines.
    if len(report.findings) > 1 or any(report.source_of(found) is None for found in report.findings):
        parts += [_finding(found, report.place_of(found)) for found in report.findings]
    parts += [f"<p>{_prose(text)}</p>" for text in (report.summary, *report.notes) if text]
    if report.traceback:
        parts.append(f"<pre>{'<br>'.join(map(_text, report.traceback.splitlines()))}</pre>")
    for file in dict.fromkeys(source.file for source in report.sources):
        parts.append(f"<h2>{'Your code' if file == report.file else _text(file)}</h2>")
        parts.append(_listing([source for source in report.sources if source.file == file], report))
    return _part("".join(parts)) + _views(report)


def _part(html: str) -> str:
    # The two "ignore" classes keep notebooks from reading "$" in the source as mathematics.
    return f'<section class="tl-check tex2jax_ignore mathjax_ignore">{html}</section>'


def _views(report: Report) -> str:
    """They bring their own styles, so they stand outside the parts."""
    from ..training import training_html

    html = ""
    if report.analysis and report.analysis.history:
        html += _part("<h2>Your run</h2>") + training_html(report.analysis.history, report.graph)
    if report.graph is not None:
        html += _part("<h2>Step by step</h2>") + report.steps()._repr_html_()
    return html


def _listing(sources: list[Source], report: Report) -> str:
    """One file. What is far from every finding is folded."""
    rows: list[tuple[str, bool]] = []  # the HTML of each line, and whether it is near a finding
    for source in sources:
        found = [
            finding for finding in report.findings if report.source_of(finding) is source and finding.line
        ]
        for number, text in enumerate(source.shown.rstrip().split("\n"), 1):
            here = [finding for finding in found if finding.line == number]
            near = any(abs(number - (finding.line or 0)) <= _AROUND for finding in found)
            if source.cell and (number == 1 or (near and not rows[-1][1])):
                rows.append((f'<div class="tl-cell">cell {source.cell}</div>', near))
            kind = f" tl-{here[0].severity}" if here else ""
            code = f"<code>{_text(text.expandtabs(4))}</code>"
            line = f'<div class="tl-line{kind}" data-number="{number}">{code}</div>'
            rows.append((line + "".join(_finding(finding, "") for finding in here), near))
    html = ""
    for near, group in groupby(rows, key=itemgetter(1)):
        lines = [line for line, _ in group]
        if near or len(lines) <= _AROUND:
            html += "".join(lines)
        else:
            count = sum("tl-line" in line[:20] for line in lines)
            html += f"<details><summary>{count} lines</summary>{''.join(lines)}</details>"
    return f'<div class="tl-source">{html}</div>'


def _finding(finding: Finding, place: str) -> str:
    label = "Mistake" if finding.severity == MISTAKE else "Advice"
    heading = f"{label} at {place}" if place else label
    fix = f"<p><b>Try</b> <code>{_text(finding.fix.strip())}</code></p>" if finding.fix else ""
    message = f"<p><b>{_text(heading)}.</b> {_prose(finding.message)}</p>"
    return f'<div class="tl-finding tl-{finding.severity}">{message}{fix}</div>'


def _prose(text: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", _text(text))


def _text(text: str) -> str:
    return escape(printable(text))
