"""The sigmoid, and the cost: by step, and as a surface."""

from collections.abc import Hashable
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d import Axes3D

from ..engine.types import ArrayLike
from ..logistic import model
from ..logistic.cost_surface import CostSurface
from ..logistic.estimator import LogisticRegression, features, labels
from ..logistic.estimator.fitted import name_terms
from .common import AS_TEXT, axes, class_number, column_of


def sigmoid(ax: Axes | None = None) -> Axes:
    """The curve that turns a logit into a probability."""
    ax = axes(ax)
    Z = np.linspace(-8, 8, 321)
    ax.plot(Z, model.sigmoid(Z).data, linewidth=2)
    ax.axhline(0.5, color="grey", linestyle=":", linewidth=1)
    ax.axvline(0, color="grey", linestyle=":", linewidth=1)
    ax.set(title="The sigmoid: A = 1 / (1 + exp(−Z))", xlabel="logit Z", ylabel="probability A")
    return ax


def cost_by_step(model_or_costs: LogisticRegression | ArrayLike, ax: Axes | None = None) -> Axes:
    """The cost before each step, of a fitted model or from a list."""
    if isinstance(model_or_costs, LogisticRegression):
        model_or_costs = model_or_costs._current().solution.costs
    costs = np.asarray(model_or_costs, float)
    if costs.size == 0 or costs.shape[:1] != (costs.size,):
        raise ValueError(f"cost_by_step needs a model, or one cost for each step; got shape {costs.shape}")
    ax = axes(ax)
    ax.plot(costs.ravel(), marker="o" if costs.size <= 30 else "")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.set(title="The cost before each step", xlabel="step", ylabel="cost J")
    return ax


def cost_surface(
    X: ArrayLike,
    y: ArrayLike,
    loss: str = "cross-entropy",
    ax: Axes | None = None,
    *,
    feature: int | str = 0,
    start: tuple[float, float] = (0, 0),
    learning_rate: float | None = None,
    steps: int = 300,
    label: Hashable = None,
) -> Axes:
    """The cost of a one-feature model over its weight w and bias b, with the path of descent from `start`.

    `loss` is "cross-entropy" or "squared-error". The default learning rate is small enough for the cost
    never to rise. On 3D axes it draws a surface, and otherwise contours. One weight can tell only two classes
    apart: `label` against the rest, which is by default the last class.
    """
    headings = features.headings_of(X)
    if headings is not None and features.is_dataframe(X):  # its other columns may hold text
        position = column_of(feature, headings)
        X, headings, feature = X.iloc[:, [position]], [headings[position]], 0
    X = features.as_array(X, "X")
    X = features.as_features(X[:, None] if X.ndim == 1 else X)
    names = name_terms(headings, X.shape[1])[1:]
    column = column_of(feature, names)
    classes, numbers = labels.find_classes(y, len(X))
    positive = len(classes) - 1 if label is None else class_number(label, classes)
    surface = CostSurface(X[:, column], numbers == positive, loss)
    path = surface.descend(start, learning_rate, steps)
    w, b, J = surface.around(path)
    is_stalled = not surface.is_scaled and path[-1, 2] > 1.05 * J.min()

    ax = axes(ax)
    if ax.name == "3d":
        space = cast(Axes3D, ax)
        space.computed_zorder = False
        space.plot_surface(w, b, J, cmap="viridis", alpha=0.8, linewidth=0)
        space.set_zlabel("cost J")
    else:
        # Even steps would hide a shallow valley. These go by area, with one more around the path's end.
        levels = np.unique([*np.quantile(J, np.linspace(0, 1, 16) ** 1.5), path[-1, 2] + np.ptp(J) / 500])
        bands = ax.contourf(w, b, J, levels, cmap="viridis", norm=BoundaryNorm(levels, 256))
        ax.contour(w, b, J, levels, colors="white", linewidths=0.5, alpha=0.6)
        ax.figure.colorbar(bands, ax=ax, label="cost J", format="{x:.3g}")
        path = path[:, :2]
    ax.plot(*path.T, color="tab:red", linewidth=2, label="gradient descent")
    for point, marker, size, name in (
        (path[:1], "o", 7, "start"),
        (path[-1:], "X", 9, f"after {len(path) - 1:,} steps"),
    ):
        ax.plot(
            *point.T, marker, markersize=size, markerfacecolor="white", markeredgecolor="black", label=name
        )
    title = surface.name.capitalize()
    if len(surface.y) < len(X):
        title += f", on {len(surface.y):,} of the rows"
    if len(classes) > 2 or label is not None:
        title += f"\nclass {classes[positive]} against the rest"
    ax.set_title(title, **AS_TEXT)
    ax.set_ylabel("bias b")
    if is_stalled:
        ax.plot([], [], linestyle="", label="to get further, scale the feature")
    ax.set_xlabel(f"weight w of {names[column]}", **AS_TEXT)
    ax.ticklabel_format(scilimits=(-2, 5))
    ax.legend(fontsize="small")
    return ax
