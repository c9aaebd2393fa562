"""The weights of a model of images, as pictures."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.image import AxesImage

from ..engine.types import ArrayLike
from ..logistic.estimator import LogisticRegression
from ..logistic.solvers.design import spread_out
from .common import AS_TEXT, axes, class_number

MOST_IMAGES = 1_000  # enough to tell how much each pixel varies
MOST_TILES = 30
MOST_LETTERS = 44  # in the names over one row of tiles


def image_weights(
    model: LogisticRegression,
    size: Sequence[int],
    ax: Axes | None = None,
    *,
    X: ArrayLike | None = None,
    label: Hashable = None,
) -> Axes:
    """The weights laid out as the pixels that they multiply, for images of `size` (height, width).

    Three or more classes get a picture each, unless `label` names one of them.
    Colour images give a colour picture: mid-grey is 0, and more of a colour speaks for the class.
    Given the images' features X, each weight is multiplied by its pixel's standard deviation. That shows
    what the model relies on, since a pixel that hardly varies can have a huge weight and no effect.
    """
    fitted = model._current()
    height, width = _checked_size(size, fitted.n)
    W, classes = fitted.by_class[:, 1:], fitted.classes
    if len(classes) == 2:
        W = np.vstack([-W, W])
    if label is not None:
        chosen = [class_number(label, classes)]
    else:
        chosen = [1] if len(classes) == 2 else list(range(min(len(classes), MOST_TILES)))
    what = "weight"
    if X is not None:
        X = model._checked(X)
        W, what = W * X[spread_out(len(X), MOST_IMAGES)].std(axis=0), "effect"
    pixels = W[chosen].reshape(len(chosen), height, width, -1)
    # On grey images the three channels are collinear, so a fit uses the first alone or all alike.
    is_grey = not pixels[..., 1:].any() or np.allclose(pixels, pixels[..., :1], atol=0)
    pictures = pixels.sum(axis=3) if is_grey else pixels
    # A few huge weights would leave all the others looking like 0.
    reach = np.quantile(abs(pictures[pictures != 0]), 0.9) if pictures.any() else 1.0

    ax = axes(ax)
    if is_grey:
        scale = CenteredNorm(0, reach)
        drawn = [ax.imshow(picture, "RdBu_r", scale, interpolation="nearest") for picture in pictures]
    else:
        colours = np.clip(0.5 + pictures / reach / 2, 0, 1)
        drawn = [ax.imshow(picture, interpolation="nearest") for picture in colours]
    title, towards = f"The {what} of each pixel", f"class {classes[chosen[0]]}"
    if len(chosen) > 1:
        _tile(ax, drawn, [str(label) for label in classes[chosen]], height, width)
        towards = "the class"
        title += f", for {len(chosen)} of {len(classes):,} classes" if len(chosen) < len(classes) else ""
    if is_grey:
        ax.figure.colorbar(drawn[0], ax=ax, extend="both").set_label(f"{what}, towards {towards}", **AS_TEXT)
    else:
        ax.set_xlabel(f"Grey is 0. The colours shown speak for {towards}.", **AS_TEXT)
    ax.set(title=title, xticks=[], yticks=[])
    return ax


def _checked_size(size: Sequence[int], n: int) -> tuple[int, int]:
    if not (np.shape(size) in ((2,), (3,)) and all(isinstance(side, int | np.integer) for side in size)):
        raise ValueError(f"size must be the images' (height, width), not {size!r}")
    height, width = size[:2]
    if min(height, width) < 1 or n not in (height * width, 3 * height * width):
        raise ValueError(
            f"the model has {n:,} weights, but a {height} × {width} image has {height * width:,} "
            f"features in grey and {3 * height * width:,} in colour"
        )
    return height, width


def _tile(ax: Axes, images: list[AxesImage], names: list[str], height: int, width: int) -> None:
    """Move the images into a grid, each under its name."""
    across = min(len(images), math.ceil(math.sqrt(1.3 * len(images) * height / width)))
    down = math.ceil(len(images) / across)
    step = 1.08 * width
    heading = 0.07 * max(across * step, down * height)
    longest = max(MOST_LETTERS // across, 5)
    for number, (image, name) in enumerate(zip(images, names, strict=True)):
        left = number % across * step
        top = number // across * (height + heading) + heading
        image.set_extent((left, left + width, top + height, top))
        if len(name) > longest:
            name = f"{name[: longest // 2]}…{name[-(longest // 2) :]}"
        ax.text(left + width / 2, top - heading / 8, name, ha="center", va="bottom", size="small", **AS_TEXT)
    ax.set(xlim=(0, (across - 1) * step + width), ylim=(down * (height + heading), 0), frame_on=False)
