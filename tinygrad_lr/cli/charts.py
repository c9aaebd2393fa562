"""The report's plots, each drawn for a light page and for a dark one."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tinygrad_lr import plots
from tinygrad_lr._extras import needs_extra
from tinygrad_lr._text import width_of
from tinygrad_lr.cli.chart_text import folded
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
MOST_CLASSES = 10  # that get a colour and a name of their own
MOST_BARS = 10
_WIDTH, _HEIGHT = 4.8, 3.4  # inches
_LINE = 0.17  # inches, for one line of text

# Text stays text, which the browser can draw in any script; and a "$" in a name is not mathematics.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "report", "text.parse_math": False, "font.size": 10}


class Chart(NamedTuple):
    title: str
    caption: str
    light: str  # an image, as a data: address
    dark: str


def charts(results: Results) -> list[Chart]:
    model, classes = results.model, results.data.inputs.classes
    part = results.judged_on
    judged = results.scores[part]
    has_two = len(classes) == 2
    caption = "The training rows' cost before each update. At a good fit, it has levelled off."
    found = [_chart("Cost by step", caption, lambda ax: plots.cost_by_step(model, ax=ax))]

    if has_two:
        caption = f"What the model gives the {part} rows of each class. It answers class 1 right of the line."
    else:
        caption = f"How sure the model is of its answers on the {part} rows, when right and when wrong."
    found.append(_chart("Probabilities", caption, lambda ax: _probabilities(results, ax)))

    if judged.aucs:
        caption = (
            f"The {part} rows, at every threshold{'' if has_two else ', for each class against the rest'}."
        )
        caption += " The area under it is the AUC; guessing gives the diagonal."
        found.append(_chart("ROC curve", caption, lambda ax: _roc_curves(judged, classes, ax)))
    return [*found, _model_chart(results)]


def _model_chart(results: Results) -> Chart:
    """The picture that best shows what this kind of model has learned."""
    model, inputs = results.model, results.data.inputs
    has_two = len(inputs.classes) == 2
    if isinstance(inputs, ImageInputs):
        size = (inputs.height, inputs.width)
        caption = "Each pixel's weight, times how much that pixel varies among the training images."
        X = results.data.train.X
        return _chart("Weights", caption, lambda ax: plots.image_weights(model, size, ax, X=X))
    if model.n_features_in_ == 2 and len(inputs.classes) <= MOST_CLASSES:
        caption = "Training rows, and where the model's answer changes."
        return _chart("Decision line", caption, lambda ax: _decision_line(results, ax))
    caption = "How far the log-odds move when a term rises by one standard deviation"
    caption += "." if has_two else ", between the two classes that it parts most."
    return _chart("Largest effects", caption, lambda ax: _effects(results, ax))


def _chart(title: str, caption: str, draw: Callable[[Axes], object]) -> Chart:
    def image(style: str) -> str:
        colours = {"axes.prop_cycle": matplotlib.rcParamsDefault["axes.prop_cycle"]}  # the same in both
        # A font that lacks some letter only affects the measuring of it here.
        with (
            matplotlib.style.context(["default", style, colours, _SETTINGS]),
            warnings.catch_warnings(action="ignore"),
        ):
            figure = Figure((_WIDTH, _HEIGHT), layout="constrained")
            ax = figure.subplots()
            draw(ax)
            ax.set_title("")  # the caption has it
            ax.spines[["top", "right"]].set_visible(False)
            _make_room_for_names(figure, ax)
            svg = io.BytesIO()
            figure.savefig(svg, format="svg", transparent=True, metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

    return Chart(title, caption, image("default"), image("dark_background"))


def _make_room_for_names(figure: Figure, ax: Axes) -> None:
    """Fold the axes' labels, and put the legend under the plot, where it can be as long as it needs."""
    ax.set_xlabel(folded(ax.get_xlabel(), 48))
    ax.set_ylabel(folded(ax.get_ylabel(), 34))
    lines = ax.get_xlabel().count("\n")
    handles, names = ax.get_legend_handles_labels()
    if handles:
        if inner := ax.get_legend():
            inner.remove()
        columns = 2 if max(map(width_of, names)) <= 22 else 1
        names = [folded(name, 48) for name in names]
        figure.legend(handles, names, loc="outside lower left", ncols=columns, frameon=False)
        lines += sum(name.count("\n") + 1 for name in names) // columns + 1
    figure.set_figheight(figure.get_figheight() + _LINE * lines)


def _probabilities(results: Results, ax: Axes) -> None:
    scores, classes = results.scores[results.judged_on], results.data.inputs.classes
    if len(classes) == 2:
        A = sigmoid(scores.evidence[1]).data
        groups = {f"actual {name}": A[scores.y == label] for label, name in enumerate(classes)}
        ax.axvline(results.model.threshold_, color="grey", linestyle="--")
        ax.set_xlabel(f"probability of {classes[1]}")
    else:
        log_A = np.array(list(scores.evidence.values()))
        A = np.exp(log_A.max(axis=0))
        is_right = log_A.argmax(axis=0) == scores.y
        groups = {"right": A[is_right], "wrong": A[~is_right]}
        ax.set_xlabel("probability of the model's answer")
    for (name, values), colour, hatch in zip(groups.items(), ("C0", "C1"), ("", "///"), strict=True):
        counts, edges = np.histogram(values, 20, (0, 1))
        ax.stairs(counts, edges, fill=True, alpha=0.55, hatch=hatch, color=colour, label=name)
    ax.locator_params("y", integer=True)
    ax.set(ylabel="rows", xlim=(0, 1))


def _roc_curves(scores: Scores, classes: list[str], ax: Axes) -> None:
    is_named = 2 < len(classes) <= MOST_CLASSES
    for label, auc in scores.aucs.items():
        evidence, is_in_class = scores.evidence[label], scores.y == label
        thresholds = np.unique(evidence)
        points = max(MOST_POINTS // len(scores.aucs), 20)
        thresholds = np.append(thresholds[spread_out(len(thresholds), points)], np.inf)
        false_rate, true_rate = (
            1 - np.searchsorted(np.sort(evidence[rows]), thresholds) / np.count_nonzero(rows)
            for rows in (~is_in_class, is_in_class)
        )
        if is_named:
            ax.plot(false_rate, true_rate, color=f"C{label}", label=f"AUC {auc:.3f}: {classes[label]}")
        else:
            ax.plot(false_rate, true_rate, color="C0", alpha=1 if len(classes) == 2 else 0.4)
    ax.plot([0, 1], [0, 1], color="grey", linestyle="--")
    ax.text(
        1, 0.02, f"{'mean ' if len(classes) > 2 else ''}AUC {scores.auc:.3f}", horizontalalignment="right"
    )
    ax.set(xlabel="false positive rate", ylabel="true positive rate")


def _decision_line(results: Results, ax: Axes) -> None:
    X, y = results.data.train
    rows = spread_out(len(y), MOST_POINTS)
    plots.decision_line(results.model, X[rows], results.model.classes_[y[rows]], ax=ax)


def _effects(results: Results, ax: Axes) -> None:
    """Each name stands above its bar, where it has the whole width."""
    W, inputs = results.model.coef_, results.data.inputs
    effects = (W[0] if len(W) == 1 else np.ptp(W, axis=0)) * results.data.train.X.std(axis=0)
    terms = inputs.terms
    line = 0.0  # how many lines of text down the plot
    for index in np.argsort(-np.abs(effects), stable=True)[:MOST_BARS]:
        name = terms[index]
        if len(W) > 1:
            name += f": from {inputs.classes[W[:, index].argmin()]} to {inputs.classes[W[:, index].argmax()]}"
        name = folded(name, 56)
        ax.text(0, line, name, transform=ax.get_yaxis_transform(), verticalalignment="top", in_layout=False)
        line += name.count("\n") + 1
        ax.barh(line + 0.45, effects[index], height=0.7, color="C0")
        ax.vlines(0, line, line + 0.9, color="grey")
        line += 1.2
    ax.spines["left"].set_visible(False)
    ax.set(xlabel="change in log-odds", yticks=[], ylim=(line, 0))
    ax.figure.set(figheight=max(_HEIGHT, _LINE * line + 0.6))
