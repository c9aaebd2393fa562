"""Finite differences: a third opinion that uses the forward pass alone, and none of the gradient rules."""

from typing import Any, NamedTuple

import numpy as np

from ..replay import replay
from .point import Point, aligned

_MOST_ENTRIES = 8
_EFFORT = 3_000_000  # entries of the graph to recompute for one gradient, roughly


class Entry(NamedTuple):
    """One entry of a gradient, in the learner's units."""

    index: tuple[int, ...]
    yours: float | None  # None if the learner's array has another shape
    autodiff: float
    finite_difference: float
    reliable: bool  # whether the finite difference can be trusted


def sample(point: Point, name: str, factor: float) -> list[Entry]:
    """The entries that differ most, or all of a small gradient."""
    node = point.nodes[name]
    right = point.right[name] * np.float64(factor)
    yours = aligned(point.yours[name], right.shape)
    count = int(np.clip(_EFFORT // sum(each.size for each in point.anatomy.written), 1, _MOST_ENTRIES))
    gaps = np.abs(right if yours is None else yours - right).ravel()
    worst = (
        np.argpartition(-np.nan_to_num(gaps, nan=np.inf), count)[:count]
        if gaps.size > count
        else range(gaps.size)
    )
    entries = []
    for spot in sorted(worst, key=lambda spot: -np.nan_to_num(gaps[spot], nan=np.inf)):
        index = tuple(map(int, np.unravel_index(spot, right.shape)))
        slope, reliable = _slope(point, node, index)
        own = None if yours is None else float(yours[index])
        entries.append(Entry(index, own, float(right[index]), slope * factor, reliable))
    return entries


def _slope(point: Point, node: Any, index: tuple[int, ...]) -> tuple[float, bool]:
    """The central difference in float64, and whether it is clear of both kinks and rounding."""
    if node not in point.anatomy.uses:
        return 0.0, True
    J, values = point.J, np.array(point.values[node], float)
    middle = values[index]

    def cost(step: float) -> float:
        values[index] = middle + step
        return float(replay(J, {node: values}, dtype=float)[J].item())

    here, step = cost(0), 1e-5 * max(abs(middle), 1)
    for _ in range(3):  # a column in large units, or a probability near 0 or 1, needs a smaller step
        up, down = cost(step), cost(-step)
        slope, bend = (up - down) / (2 * step), abs(up - 2 * here + down) / step
        if bend <= 1e-3 * abs(slope) or up == here == down:
            break
        step /= 100
    else:
        return slope, False
    rounding = 4 * np.finfo(float).eps * abs(here) / step
    return slope, bool(rounding <= 1e-3 * abs(slope))
