"""Finite differences: a third opinion that uses the forward pass alone, and none of the gradient rules."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from ...engine.graph import Node
from .backward.point import RIGHT, Point, aligned
from .repair import rebuilt

_MOST_ENTRIES = 8
_PRECISION = 1e-3  # what a finite difference must reach to be shown
_EFFORT = 3_000_000  # entries of the graph to recompute for one gradient, roughly


@dataclass(frozen=True)
class Entry:
    """One entry of a gradient, in the learner's units."""

    index: tuple[int, ...]
    yours: float | None  # None if the learner's array has another shape
    autodiff: float
    measure: Callable[[], tuple[float, float]] = field(repr=False)  # the slope, and the doubt about it

    @cached_property
    def _measured(self) -> tuple[float, float]:
        with np.errstate(all="ignore"):  # only once it is asked for, as it runs the forward pass again
            return self.measure()

    @property
    def finite_difference(self) -> float:
        return self._measured[0]

    @property
    def reliable(self) -> bool:
        """Whether the finite difference can be trusted."""
        slope, doubt = self._measured
        return bool(doubt <= _PRECISION * abs(slope) or (slope == self.autodiff == 0 and doubt < np.inf))


def worst_entries(point: Point, name: str, factor: float) -> list[Entry]:
    """The entries that differ most, worst first. Of a right gradient, the largest."""
    node, right = point.nodes[name], point.right[name] * np.float64(factor)
    yours = aligned(point.yours[name], right.shape)
    count = int(np.clip(_EFFORT // sum(each.value.size for each in point.graph.written), 1, _MOST_ENTRIES))
    differs = yours is not None and point.verdicts[name].status != RIGHT
    ranks = -np.nan_to_num(np.abs(yours - right if differs else right), nan=np.inf).ravel()
    spots = np.argpartition(ranks, count)[:count] if ranks.size > count else np.arange(ranks.size)
    entries = []
    for spot in sorted(spots, key=lambda spot: (ranks[spot], spot)):
        index = tuple(map(int, np.unravel_index(spot, right.shape)))
        own = None if yours is None else float(yours[index])
        entries.append(Entry(index, own, float(right[index]), partial(_slope, point, node, index, factor)))
    return entries


def _slope(point: Point, node: Node, index: tuple[int, ...], factor: float) -> tuple[float, float]:
    """The central difference in float64, and how far rounding may have moved it: infinitely, at a kink."""
    if node not in point.graph.uses:
        return 0.0, 0.0
    J, values = point.J, np.array(node.value, float)
    later = point.graph.between(node, ())
    middle = values[index]

    def cost(step: float) -> float:
        values[index] = middle + step
        return factor * float(
            rebuilt(later, replaced={node: Node(values, requires_grad=True)})[J].value.item()
        )

    here, step = cost(0), 1e-5 * max(abs(middle), 1)
    for _ in range(3):  # a column in large units, or a probability near 0 or 1, needs a smaller step
        up, down = cost(step), cost(-step)
        slope, bend = (up - down) / (2 * step), abs(up - 2 * here + down) / step
        if bend <= _PRECISION * abs(slope):
            return slope, 4 * np.finfo(float).eps * abs(here) / step
        step /= 100
    return slope, np.inf
