"""`train --report`: the results, their plots and the stepper as one page that needs no network."""

from html import escape
from importlib.resources import files
from itertools import zip_longest
from string import Template

import numpy as np

from tinygrad_lr._html import table
from tinygrad_lr.cli.charts import Chart, charts
from tinygrad_lr.cli.results import Grid, Results
from tinygrad_lr.data.wording import listed, quoted
from tinygrad_lr.explain.steps import steps

STEPPER_ROWS = 4  # few enough to follow with a pencil


def render_report(results: Results) -> str:
    resources = files("tinygrad_lr.cli")
    judged = results.scores[results.judged_on]
    classes = results.data.inputs.classes
    X, y = results.data.train
    rows = _stepper_rows(y)
    if len(classes) == 2:
        meaning = f"A positive estimate makes {quoted(classes[1])} more likely."
    else:
        meaning = f"A positive estimate makes its table's class more likely, against {quoted(classes[0])}."
    return Template((resources / "report.html").read_text("utf-8")).substitute(
        style=(resources / "report.css").read_text("utf-8"),
        name=escape(results.name),
        judged_on=results.judged_on,
        accuracy=f"{100 * judged.accuracy:.1f}",
        baseline=f"{100 * judged.baseline:.1f}",
        majority=escape(classes[results.data.majority]),
        terms=escape(listed(results.data.inputs.terms)),
        meaning=escape(meaning),
        verdict=escape(results.verdict),
        warnings="".join(f"<p class=warning><b>Warning.</b> {escape(text)}</p>" for text in results.warnings),
        description="".join(f"<li>{escape(line)}</li>" for line in results.description),
        scores=_score_tables(results),
        coefficients=results.summary._repr_html_(),
        charts="\n".join(map(_figure, charts(results))),
        stepper_rows=len(rows),
        stepper=steps(results.model.graph(X[rows], results.model.classes_[y[rows]]))._repr_html_(),
    )


def _stepper_rows(y: np.ndarray) -> np.ndarray:
    """The first row of each class, then the second, and so on, so that each part of the cost is at work."""
    firsts = [np.flatnonzero(y == label)[:STEPPER_ROWS].tolist() for label in range(STEPPER_ROWS)]
    in_turn = [row for turn in zip_longest(*firsts) for row in turn if row is not None]
    return np.sort(in_turn[:STEPPER_ROWS])


def _score_tables(results: Results) -> str:
    rows = f"{results.judged_on} rows"
    scores = _section("Scores", [results.figures])
    confusion = _section(f"Confusion matrix, {rows}", results.confusion, "scores confusion")
    if len(results.data.inputs.classes) == 2:
        return f'<div class="pair">{scores}{confusion}</div>'
    by_class = _section(f"By class, {rows}", [results.by_class])
    return f'<div class="pair">{scores}{by_class}</div>{confusion}'


def _section(title: str, grids: list[Grid], kind: str = "scores") -> str:
    tables = "".join(table(headings, rows) for headings, *rows in grids)
    return f'<section class="{kind}"><h2>{title}</h2>{tables}</section>' if grids else ""


def _figure(chart: Chart) -> str:
    return (
        f'<figure><img class="light" src="{chart.light}" alt="{escape(chart.title)}">'
        f'<img class="dark" src="{chart.dark}" alt="{escape(chart.title)}">'
        f"<figcaption><b>{escape(chart.title)}.</b> {escape(chart.caption)}</figcaption></figure>"
    )
