"""What the plots share: their axes, and finding the column or class that the user asked for."""

from collections.abc import Hashable
from typing import TypedDict

import numpy as np
from matplotlib.axes import Axes

from ..logistic.estimator import labels


class _TextStyle(TypedDict):
    parse_math: bool
    usetex: bool


AS_TEXT = _TextStyle(parse_math=False, usetex=False)  # a "$" in a user's name is not mathematics


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot  # it chooses a window system, which a caller with its own axes may not want

    return matplotlib.pyplot.subplots(layout="constrained")[1]


def column_of(feature: int | str, names: list[str]) -> int:
    if feature in names:
        return names.index(str(feature))
    if isinstance(feature, int | np.integer) and -len(names) <= feature < len(names):
        return int(feature) % len(names)
    some = ", ".join(map(repr, names[:10])) + (", ..." if len(names) > 10 else "")
    raise ValueError(f"there is no feature {feature!r}; give a position below {len(names)}, or one of {some}")


def class_number(label: Hashable, classes: np.ndarray) -> int:
    if label not in classes.tolist():
        raise ValueError(f"there is no class {label!r}; the classes are {labels.some_of(classes)}")
    return classes.tolist().index(label)
