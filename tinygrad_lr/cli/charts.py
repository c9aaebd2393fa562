"""The report's plots, each drawn for a light page and for a dark one."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tinygrad_lr import plots
from tinygrad_lr._extras import needs_extra
from tinygrad_lr.cli.results import Results
from tinygrad_lr.cli.scores import Scores
from tinygrad_lr.data.inputs import ImageInputs
from tinygrad_lr.logistic.model import sigmoid
from tinygrad_lr.logistic.solvers.design import spread_out

with needs_extra("data"):
    import matplotlib.style
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_POINTS = 1_000  # in one plot, so that the page stays small whatever the table's size

# Text stays text, which the browser can draw in any script; and a "$" in a name is not mathematics.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "report", "text.parse_math": False, "font.size": 10}


class Chart(NamedTuple):
    title: str
    caption: str
    light: str  # an image, as a data: address
    dark: str


def charts(results: Results) -> list[Chart]:
    model, inputs = results.model, results.data.inputs
    part = results.judged_on
    judged = results.scores[part]
    found = [
        _chart(
            "Cost by step",
            "The training rows' cost before each update. At a good fit, it has levelled off.",
            lambda ax: plots.cost_by_step(model, ax=ax),
        ),
        _chart(
            "Probabilities",
            f"What the model gives the {part} rows of each class. It answers class 1 right of the line.",
            lambda ax: _probabilities(judged, inputs.classes, ax),
        ),
    ]
    if judged.auc is not None:
        caption = (
            f"The {part} rows, at every threshold. The area under it is the AUC; guessing gives the diagonal."
        )
        found.append(_chart("ROC curve", caption, lambda ax: _roc_curve(judged, ax)))
    if isinstance(inputs, ImageInputs):
        size = (inputs.height, inputs.width)
        caption = "Each pixel's weight, times how much that pixel varies among the training images."
        X = results.data.train.X
        found.append(_chart("Weights", caption, lambda ax: plots.image_weights(model, size, ax, X=X)))
    elif model.n_features_in_ == 2:
        caption = "Training rows, and the line on which the probability is one half."
        found.append(_chart("Decision line", caption, lambda ax: _decision_line(results, ax)))
    else:
        caption = "How far the log-odds move when a term rises by one standard deviation."
        found.append(_chart("Largest effects", caption, lambda ax: _effects(results, ax)))
    return found


def _chart(title: str, caption: str, draw: Callable[[Axes], Any]) -> Chart:
    def image(*styles: Any) -> str:
        # A font that lacks some letter only affects the measuring of it here.
        with (
            matplotlib.style.context(["default", *styles, _SETTINGS]),
            warnings.catch_warnings(action="ignore"),
        ):
            figure = Figure((4.8, 3.4), layout="constrained")
            ax = figure.subplots()
            draw(ax)
            ax.set_title("")  # the caption has it
            ax.spines[["top", "right"]].set_visible(False)
            svg = io.BytesIO()
            figure.savefig(svg, format="svg", transparent=True, metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

    same_colours = {"axes.prop_cycle": matplotlib.rcParamsDefault["axes.prop_cycle"]}
    return Chart(title, caption, image(), image("dark_background", same_colours))


def _short(name: str) -> str:
    return name if len(name) <= 22 else f"{name[:10]}…{name[-11:]}"


def _probabilities(scores: Scores, classes: list[str], ax: Axes) -> None:
    A = sigmoid(scores.logits).data
    for label, hatch in enumerate(("", "///")):
        counts, edges = np.histogram(A[scores.y == label], 20, (0, 1))
        name = f"actual {_short(classes[label])}"
        ax.stairs(counts, edges, fill=True, alpha=0.55, hatch=hatch, color=f"C{label}", label=name)
    ax.axvline(0.5, color="grey", linestyle="--")
    ax.locator_params("y", integer=True)
    ax.set(xlabel=f"probability of {_short(classes[1])}", ylabel="rows", xlim=(0, 1))
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def _roc_curve(scores: Scores, ax: Axes) -> None:
    thresholds = np.unique(scores.logits)
    thresholds = np.append(thresholds[spread_out(len(thresholds), MOST_POINTS)], np.inf)
    by_class = (np.sort(scores.logits[scores.y == label]) for label in (0, 1))
    ax.plot(*(1 - np.searchsorted(logits, thresholds) / len(logits) for logits in by_class))
    ax.plot([0, 1], [0, 1], color="grey", linestyle="--")
    ax.text(1, 0.02, f"AUC {scores.auc:.3f}", horizontalalignment="right")
    ax.set(xlabel="false positive rate", ylabel="true positive rate")


def _decision_line(results: Results, ax: Axes) -> None:
    X, y = results.data.train
    rows = spread_out(len(y), MOST_POINTS)
    plots.decision_line(results.model, X[rows], results.model.classes_[y[rows]], ax=ax)


def _effects(results: Results, ax: Axes) -> None:
    effects = results.model.coef_[0] * results.data.train.X.std(axis=0)
    largest = np.argsort(np.abs(effects))[-10:]
    terms = results.data.inputs.terms
    ax.barh(range(len(largest)), effects[largest], tick_label=[_short(terms[index]) for index in largest])
    ax.axvline(0, color="grey")
    ax.set(xlabel="change in log-odds")
