"""The rows over two features, and where the model changes its answer."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes

from ..engine.types import ArrayLike
from ..logistic.solvers.design import spread_out
from .common import AS_TEXT, axes, column_of
from .linear import Linear, Model, as_linear

MOST_POINTS = 5_000  # more would only hide each other, and swell an SVG
MOST_IN_LEGEND = 20  # classes
MARKERS = "o^sDvPX"  # seven markers and ten colours tell 70 classes apart


def decision_line(
    model: Model, X: ArrayLike, y: ArrayLike, features: Sequence[int | str] = (0, 1), ax: Axes | None = None
) -> Axes:
    """The rows over two features, chosen by position or name, and the lines where the answer changes.

    `model` is a fitted estimator, or your own (W, b). With (W, b), examples may be rows or columns of X.
    Any other feature takes the value that is typical beside those two: its least-squares fit over X.
    """
    linear = as_linear(model, X, y)
    names, k = linear.names, len(linear.classes)
    if len(names) < 2:
        raise ValueError("decision_line needs a model with at least two features")
    pair = [] if isinstance(features, int | str) else [column_of(feature, names) for feature in features]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise ValueError(f"features must be two different columns, not {features!r}")

    ax = axes(ax)
    _scatter(ax, linear, pair)
    window = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    W, b = _logits_over(linear, pair)
    if k == 2:
        _draw_sides(ax, W[0], b[0], linear.threshold)
    else:
        _draw_regions(ax, W, b)
    title = "The decision line" if k == 2 else "The decision lines"
    ax.set(title=title + ("\nwith typical values of the other features" if len(names) > 2 else ""), **window)
    ax.set_xlabel(names[pair[0]], **AS_TEXT)
    ax.set_ylabel(names[pair[1]], **AS_TEXT)
    legend = ax.legend(fontsize="small", markerscale=1.4, framealpha=0.95)
    if k > 4:  # a long legend would hide the rows, so it goes beside them
        legend.set(loc="upper left", bbox_to_anchor=(1, 1))
    for text in legend.get_texts():
        text.set(**AS_TEXT)
    return ax


def _scatter(ax: Axes, linear: Linear, pair: list[int]) -> None:
    for number, label in enumerate(linear.classes):
        rows = np.flatnonzero(linear.y == number)
        rows = rows[spread_out(len(rows), max(MOST_POINTS * len(rows) // len(linear.y), 100))]
        across, up = linear.X[np.ix_(rows, pair)].astype(float).T
        name = f"class {label}" if number < MOST_IN_LEGEND else None
        marker = MARKERS[number % len(MARKERS)]
        ax.scatter(across, up, s=18, c=f"C{number}", marker=marker, alpha=0.7, linewidths=0, label=name)
    if len(linear.classes) > MOST_IN_LEGEND:
        ax.plot([], [], linestyle="", label=f"and {len(linear.classes) - MOST_IN_LEGEND:,} more")


def _logits_over(linear: Linear, pair: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The weights and biases of the logits over two features, when the others move with them.

    Holding the others still would picture rows that never occur, such as a wide cell with a small area, and
    could shade each class's side in the other's colour.
    """
    X = linear.X[spread_out(len(linear.X), 20 * MOST_POINTS)]
    shown = X[:, pair].astype(float)
    of_others = linear.W.copy()
    of_others[:, pair] = 0
    rest = X @ of_others.T
    mean = shown.mean(axis=0)
    spread = np.where(np.ptp(shown, axis=0) > 0, shown.std(axis=0), np.inf)
    slopes = np.linalg.lstsq((shown - mean) / spread, rest - rest.mean(axis=0))[0].T / spread
    return linear.W[:, pair] + slopes, linear.b + rest.mean(axis=0) - slopes @ mean


def _draw_sides(ax: Axes, W: np.ndarray, b: float, threshold: float) -> None:
    probability = np.clip(threshold, 1e-300, 1 - 1e-16)
    b = b - np.log(probability / (1 - probability))
    ends = np.array(ax.get_xlim()), np.array(ax.get_ylim())
    across, up = np.meshgrid(*ends)
    Z = W[0] * across + W[1] * up + b
    sides = [-abs(Z).max() - 1, 0, abs(Z).max() + 1]
    ax.contourf(across, up, Z, levels=sides, colors=["C0", "C1"], alpha=0.1, zorder=0)
    if not Z.min() < 0 < Z.max():
        ax.plot([], [], linestyle="", label="the line is out of view")
        return
    if np.ptp(Z[0]) < np.ptp(Z[:, 0]):  # solve for the feature that matters more, whose weight is not 0
        line = ends[0], -(b + W[0] * ends[0]) / W[1]
    else:
        line = -(b + W[1] * ends[1]) / W[0], ends[1]
    ax.plot(*line, color=ax.xaxis.label.get_color(), label=f"probability {threshold:g}")


def _draw_regions(ax: Axes, W: np.ndarray, b: np.ndarray) -> None:
    """Each class's region is what is left of the window once every other class has cut its own side off."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    regions = {}
    for number in range(len(W)):
        corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
        for other in range(len(W)):
            lead = corners @ (W[number] - W[other]) + (b[number] - b[other])
            is_tie_lost = other < number and not lead.any()  # as in argmax, the first of equals wins
            corners = corners[:0] if is_tie_lost else _cut(corners, lead)
        if len(corners) > 2:
            regions[number] = corners
            ax.fill(*corners.T, color=f"C{number}", alpha=0.12, linewidth=0, zorder=0)
    for number, other in combinations(regions, 2):
        lead = abs(regions[number] @ (W[number] - W[other]) + (b[number] - b[other]))
        border = regions[number][lead <= 1e-7 * lead.max()]
        if len(border) > 1:
            ax.plot(*border.T, color=ax.xaxis.label.get_color(), linewidth=1.2)
    if len(regions) < 2:
        ax.plot([], [], linestyle="", label="the lines are out of view")


def _cut(corners: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The part of a convex polygon where a plane with these heights at its corners is not below 0."""
    kept = []
    for here in range(len(corners)):
        before = here - 1
        if np.sign(heights[before]) * np.sign(heights[here]) < 0:
            share = heights[before] / (heights[before] - heights[here])
            kept.append(corners[before] + share * (corners[here] - corners[before]))
        if heights[here] >= 0:
            kept.append(corners[here])
    return np.reshape(kept, (-1, 2))
