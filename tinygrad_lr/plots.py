"""Pictures of the model. Each draws on the matplotlib `ax` that it is given, or a new one, and returns it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._extras import needs_extra
from .logistic import model as _model
from .logistic.cost_surface import CostSurface
from .logistic.estimator import LogisticRegression
from .logistic.estimator import features as _features
from .logistic.estimator import labels as _labels
from .logistic.estimator.fitted import name_terms
from .logistic.solvers.design import spread_out

with needs_extra("data"):
    from matplotlib.axes import Axes
    from matplotlib.colors import BoundaryNorm, CenteredNorm
    from matplotlib.ticker import MaxNLocator

__all__ = ["cost_by_step", "cost_surface", "decision_line", "image_weights", "sigmoid"]

MOST_POINTS = 5_000  # more would only hide each other, and swell an SVG
MOST_IMAGES = 1_000  # enough to tell how much each pixel varies
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # a "$" in a user's name is not mathematics
_GUIDE: dict[str, Any] = {"color": "grey", "linestyle": ":", "linewidth": 1}


def sigmoid(ax: Axes | None = None) -> Axes:
    """The curve that turns a logit into a probability."""
    ax = _axes(ax)
    Z = np.linspace(-8, 8, 321)
    ax.plot(Z, _model.sigmoid(Z).data, linewidth=2)
    ax.axhline(0.5, **_GUIDE)
    ax.axvline(0, **_GUIDE)
    ax.set(title="The sigmoid: A = 1 / (1 + exp(−Z))", xlabel="logit Z", ylabel="probability A")
    return ax


def cost_by_step(model_or_costs: Any, ax: Axes | None = None) -> Axes:
    """The cost before each step, of a fitted model or from a list."""
    if isinstance(model_or_costs, LogisticRegression):
        model_or_costs = model_or_costs._current().solution.costs
    costs = np.asarray(model_or_costs, float)
    if costs.size == 0 or costs.shape[:1] != (costs.size,):
        raise ValueError(f"cost_by_step needs a model, or one cost for each step; got shape {costs.shape}")
    ax = _axes(ax)
    ax.plot(costs.ravel(), marker="o" if costs.size <= 30 else "")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.set(title="The cost before each step", xlabel="step", ylabel="cost J")
    return ax


def decision_line(
    model: LogisticRegression, X: Any, y: Any, features: Sequence[int | str] = (0, 1), ax: Axes | None = None
) -> Axes:
    """The rows over two features, chosen by position or name, and the line where the probability is 0.5.

    Any other feature takes the value that is typical beside those two: its least-squares fit over X.
    """
    names = model._current().names or _features.headings_of(X)
    X = model._checked(X)
    y = _labels.encode(y, len(X), model.classes_)
    names = name_terms(names, X.shape[1])[1:]
    if len(names) < 2:
        raise ValueError("decision_line needs a model with at least two features")
    pair = [] if isinstance(features, int | str) else [_column(feature, names) for feature in features]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise ValueError(f"features must be two different columns, not {features!r}")

    ax = _axes(ax)
    for label, marker in enumerate("o^"):
        rows = np.flatnonzero(y == label)
        rows = rows[spread_out(len(rows), max(MOST_POINTS * len(rows) // len(y), 100))]
        name = f"class {model.classes_[label]}"
        across, up = X[np.ix_(rows, pair)].astype(float).T
        ax.scatter(across, up, s=18, c=f"C{label}", marker=marker, alpha=0.7, linewidths=0, label=name)

    W, b = _logit_over(model, X, pair)
    window = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    across, up = np.meshgrid(*window.values())
    Z = W[0] * across + W[1] * up + b
    sides = [-abs(Z).max() - 1, 0, abs(Z).max() + 1]
    ax.contourf(across, up, Z, levels=sides, colors=["C0", "C1"], alpha=0.1, zorder=0)
    if Z.min() < 0 < Z.max():
        ends = np.array(window["xlim"]), np.array(window["ylim"])
        if np.ptp(Z[0]) < np.ptp(Z[:, 0]):  # solve for the feature that matters more, whose weight is not 0
            line = ends[0], -(b + W[0] * ends[0]) / W[1]
        else:
            line = -(b + W[1] * ends[1]) / W[0], ends[1]
        ax.plot(*line, color=ax.xaxis.label.get_color(), label="probability 0.5")
    else:
        ax.plot([], [], linestyle="", label="the line is out of view")
    ax.set(
        title="The decision line" + "\nwith typical values of the other features" * (len(names) > 2), **window
    )
    ax.set_xlabel(names[pair[0]], **_AS_TEXT)
    ax.set_ylabel(names[pair[1]], **_AS_TEXT)
    for text in ax.legend(fontsize="small", markerscale=1.4, framealpha=0.95).get_texts():
        text.set(**_AS_TEXT)
    return ax


def _logit_over(model: LogisticRegression, X: np.ndarray, pair: list[int]) -> tuple[np.ndarray, float]:
    """The logit's weights and bias over two features, when the others move with them.

    Holding the others still would picture rows that never occur, such as a wide cell with a small area, and
    could shade each class's side in the other's colour.
    """
    X = X[spread_out(len(X), 20 * MOST_POINTS)]
    shown, W = X[:, pair].astype(float), np.ravel(model.coef_)[pair]
    rest = model.decision_function(X) - shown @ W
    mean, spread = shown.mean(axis=0), np.where(np.ptp(shown, axis=0) > 0, shown.std(axis=0), np.inf)
    slopes = np.linalg.lstsq((shown - mean) / spread, rest - rest.mean())[0] / spread
    return W + slopes, rest.mean() - mean @ slopes


def cost_surface(
    X: Any,
    y: Any,
    loss: str = "cross-entropy",
    ax: Axes | None = None,
    *,
    feature: int | str = 0,
    start: tuple[float, float] = (0, 0),
    learning_rate: float | None = None,
    steps: int = 300,
) -> Axes:
    """The cost of a one-feature model over its weight w and bias b, with the path of descent from `start`.

    `loss` is "cross-entropy" or "squared-error". The default learning rate is small enough for the cost
    never to rise. On 3D axes it draws a surface, and otherwise contours.
    """
    headings, X = _features.headings_of(X), _features.as_array(X, "X")
    X = _features.as_features(X[:, None] if X.ndim == 1 else X)
    names = name_terms(headings, X.shape[1])[1:]
    column = _column(feature, names)
    land = CostSurface(X[:, column], _labels.find_classes(y, len(X))[1], loss)
    path = land.descend(start, learning_rate, steps)
    w, b, J = land.around(path)
    is_stalled = not land.is_scaled and path[-1, 2] > 1.05 * J.min()

    ax = _axes(ax)
    if ax.name == "3d":
        surface: Any = ax
        surface.computed_zorder = False
        surface.plot_surface(w, b, J, cmap="viridis", alpha=0.8, linewidth=0)
        surface.set_zlabel("cost J")
    else:
        # Even steps would hide a shallow valley. These go by area, with one more around the path's end.
        levels = np.unique([*np.quantile(J, np.linspace(0, 1, 16) ** 1.5), path[-1, 2] + np.ptp(J) / 500])
        bands = ax.contourf(w, b, J, levels, cmap="viridis", norm=BoundaryNorm(levels, 256))
        ax.contour(w, b, J, levels, colors="white", linewidths=0.5, alpha=0.6)
        ax.figure.colorbar(bands, ax=ax, label="cost J", format="{x:.3g}")
        path = path[:, :2]
    outlined: dict[str, Any] = {"linestyle": "", "markerfacecolor": "white", "markeredgecolor": "black"}
    ax.plot(*path.T, color="tab:red", linewidth=2, label="gradient descent")
    ax.plot(*path[:1].T, marker="o", markersize=7, label="start", **outlined)
    ax.plot(*path[-1:].T, marker="X", markersize=9, label=f"after {len(path) - 1:,} steps", **outlined)
    sampled = f", on {len(land.y):,} of the rows" * (len(land.y) < len(X))
    ax.set(title=f"{land.name.capitalize()}{sampled}", ylabel="bias b")
    if is_stalled:
        ax.plot([], [], linestyle="", label="to get further, scale the feature")
    ax.set_xlabel(f"weight w of {names[column]}", **_AS_TEXT)
    ax.ticklabel_format(scilimits=(-2, 5))
    ax.legend(fontsize="small")
    return ax


def image_weights(
    model: LogisticRegression, size: Sequence[int], ax: Axes | None = None, *, X: Any = None
) -> Axes:
    """The weights laid out as the pixels that they multiply, for images of `size` (height, width).

    Colour images give a colour picture: mid-grey is 0, and more of a colour speaks for class 1.
    Given the images' features X, each weight is multiplied by its pixel's standard deviation. That shows
    what the model relies on, since a pixel that hardly varies can have a huge weight and no effect.
    """
    W = model._current().by_class[0, 1:]
    if not (np.shape(size) in ((2,), (3,)) and all(isinstance(side, int | np.integer) for side in size)):
        raise ValueError(f"size must be the images' (height, width), not {size!r}")
    height, width = size[:2]
    if min(height, width) < 1 or len(W) not in (height * width, 3 * height * width):
        raise ValueError(
            f"the model has {len(W):,} weights, but a {height} × {width} image has {height * width:,} "
            f"features in grey and {3 * height * width:,} in colour"
        )
    what = "weight"
    if X is not None:
        X = model._checked(X)
        W, what = W * X[spread_out(len(X), MOST_IMAGES)].std(axis=0), "effect"
    pixels = W.reshape(height, width, -1)
    # On grey images the three channels are collinear, so a fit uses the first alone or all alike.
    is_grey = not pixels[..., 1:].any() or np.allclose(pixels, pixels[..., :1], atol=0)
    shown = pixels.sum(axis=2) if is_grey else pixels
    # A few huge weights would leave all the others looking like 0.
    reach = np.quantile(abs(shown[shown != 0]), 0.9) if shown.any() else 1.0
    ax, positive = _axes(ax), f"class {model.classes_[1]}"
    if is_grey:
        picture = ax.imshow(shown, "RdBu_r", CenteredNorm(0, reach), interpolation="nearest")
        ax.figure.colorbar(picture, ax=ax, extend="both").set_label(f"{what}, towards {positive}", **_AS_TEXT)
    else:
        ax.imshow(np.clip(0.5 + shown / reach / 2, 0, 1), interpolation="nearest")
        ax.set_xlabel(f"Grey is 0. The colours shown speak for {positive}.", **_AS_TEXT)
    ax.set(title=f"The {what} of each pixel", xticks=[], yticks=[])
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot  # it chooses a window system, which a caller with its own axes may not want

    return matplotlib.pyplot.subplots(layout="constrained")[1]


def _column(feature: int | str, names: list[str]) -> int:
    if feature in names:
        return names.index(str(feature))
    if isinstance(feature, int | np.integer) and -len(names) <= feature < len(names):
        return int(feature) % len(names)
    some = ", ".join(map(repr, names[:10])) + ", ..." * (len(names) > 10)
    raise ValueError(f"there is no feature {feature!r}; give a position below {len(names)}, or one of {some}")
