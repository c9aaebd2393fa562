"""`train --report`: the results, their plots and the stepper as one page that needs no network."""

from html import escape
from importlib.resources import files
from string import Template

import numpy as np

from tinygrad_lr._html import table
from tinygrad_lr.cli.charts import Chart, charts
from tinygrad_lr.cli.results import Grid, Results
from tinygrad_lr.data.wording import listed
from tinygrad_lr.explain.steps import steps

STEPPER_ROWS = 4  # few enough to follow with a pencil


def render_report(results: Results) -> str:
    resources = files("tinygrad_lr.cli")
    judged = results.scores[results.judged_on]
    rows = _stepper_rows(results.data.train.y)
    X, y = results.data.train
    return Template((resources / "report.html").read_text("utf-8")).substitute(
        style=(resources / "report.css").read_text("utf-8"),
        name=escape(results.name),
        judged_on=results.judged_on,
        accuracy=f"{100 * judged.accuracy:.1f}",
        baseline=f"{100 * judged.baseline:.1f}",
        majority=escape(results.data.inputs.classes[results.data.majority]),
        terms=escape(listed(results.data.inputs.terms)),
        positive=escape(results.data.inputs.classes[1]),
        warnings="".join(f"<p class=warning><b>Warning.</b> {escape(text)}</p>" for text in results.warnings),
        description="".join(f"<li>{escape(line)}</li>" for line in results.description),
        figures=_table(results.figures),
        confusion=_table(results.confusion),
        coefficients=results.summary._repr_html_(),
        charts="\n".join(map(_figure, charts(results))),
        stepper_rows=len(rows),
        stepper=steps(results.model.graph(X[rows], results.model.classes_[y[rows]]))._repr_html_(),
    )


def _stepper_rows(y: np.ndarray) -> np.ndarray:
    """The first rows of each class, so that both halves of the cost are at work."""
    return np.sort(np.concatenate([np.flatnonzero(y == label)[: STEPPER_ROWS // 2] for label in (0, 1)]))


def _table(grid: Grid) -> str:
    return table(["", *grid[0][1:]], grid[1:])


def _figure(chart: Chart) -> str:
    return (
        f'<figure><picture><source media="(prefers-color-scheme: dark)" srcset="{chart.dark}">'
        f'<img src="{chart.light}" alt="{escape(chart.title)}"></picture>'
        f"<figcaption><b>{escape(chart.title)}.</b> {escape(chart.caption)}</figcaption></figure>"
    )
