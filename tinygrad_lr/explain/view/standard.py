"""Recognising softmax, ReLU and the usual losses, however they were written, by the values that they give."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ...engine import operations as ops
from ...engine.core.operation import Rule
from .items import Item, values_at

_MOST_OPERATIONS = 16  # in one piece
_LAST_OF_AN_ACTIVATION = (ops.DIVIDE, ops.MULTIPLY, ops.POWER, ops.EXP, ops.MAXIMUM, ops.WHERE, ops.TRANSPOSE)


class Piece(NamedTuple):
    """A standard function, which computes `result` from `source` through `inner`."""

    label: str
    source: Item
    result: Item
    inner: list[Item]
    axis: int | None = None
    rule: Rule | None = None  # the textbook's, for an activation


def _softmax(Z: np.ndarray, axis: int) -> np.ndarray:
    E = np.exp(Z - Z.max(axis, keepdims=True))
    return E / E.sum(axis, keepdims=True)


def _softmax_rule(axis: int) -> Rule:
    return lambda dA, A, Z: A * (dA - (dA * A).sum(axis=axis, keepdims=True))


class _Activation(NamedTuple):
    label: str
    function: Callable[[np.ndarray], np.ndarray]
    rule: Rule
    axis: int | None = None


# A rule from here is shown only where it gives the same numbers as the engine's own rules do.
_ENTRY_BY_ENTRY = [
    _Activation("ReLU", lambda Z: np.maximum(Z, 0), lambda dA, A, Z: dA * (Z > 0)),
    _Activation("sigmoid", lambda Z: 1 / (1 + np.exp(-Z)), lambda dA, A, Z: dA * A * (1 - A)),
    # In np.exp(-X @ w), Python takes the minus of X first.
    _Activation("sigmoid of minus", lambda Z: 1 / (1 + np.exp(Z)), lambda dA, A, Z: -dA * A * (1 - A)),
]
# Each example's loss. A cost is their sum, times a positive number such as 1 / m.
_LOSSES: list[tuple[str, Callable[[np.ndarray, np.ndarray], np.ndarray]]] = [
    ("cross-entropy", lambda A, y: -y * np.log(A) - (1 - y) * np.log(1 - A)),
    ("cross-entropy", lambda A, Y: -Y * np.log(A)),
    ("cross-entropy", lambda Z, y: np.logaddexp(0, Z) - y * Z),
    ("squared error", lambda A, y: (A - y) ** 2),
    ("hinge loss", lambda Z, y: np.maximum(0, 1 - y * Z)),
]


@np.errstate(all="ignore")
def standard_pieces(items: list[Item]) -> list[Piece]:
    """The pieces, which do not overlap."""
    computed = [item for item in items if item.is_tracked and item.op]
    # An activation ends as early as it can, and a loss as late as it can, so that it takes in its mean.
    searches = [(item, _activation) for item in computed if item.op in _LAST_OF_AN_ACTIVATION]
    searches += [(item, _loss) for item in reversed(computed) if item.value.size == 1]
    pieces: list[Piece] = []
    taken: set[Item] = set()
    for result, recognise in searches:
        cuts = [(x, inner) for x, inner in _cuts(result) if taken.isdisjoint([*inner, result])]
        found = [piece for x, inner in cuts if (piece := recognise(x, result, inner))]
        if found:
            # The piece reaches as far back as it can: over Z - max(Z) in a softmax, or A + 1e-8 in a loss.
            pieces.append(found[-1])
            taken.update([*pieces[-1].inner, result])
    return pieces


def _cuts(result: Item) -> Iterator[tuple[Item, list[Item]]]:
    """Each item that the whole gradient from `result` goes through, nearest first, with the items between."""
    inner: list[Item] = []
    frontier = {source for source in result.sources if source.is_tracked}
    while frontier and len(inner) < _MOST_OPERATIONS:
        newest = max(frontier, key=lambda item: item.number)
        if len(frontier) == 1:
            yield newest, inner[::-1]
        if newest.op is None or any(user is not result and user not in inner for user in newest.users):
            return
        inner.append(newest)
        frontier = frontier - {newest} | {source for source in newest.sources if source.is_tracked}


def _activation(source: Item, result: Item, inner: list[Item]) -> Piece | None:
    if source.value.shape != result.value.shape or not source.value.size:
        return None
    Z, parts = source.value, [*inner, result]
    candidates = _ENTRY_BY_ENTRY
    if not all(item.op and item.op.elementwise for item in parts):
        candidates = [
            _Activation("softmax", partial(_softmax, axis=axis), _softmax_rule(axis), axis)
            for axis in range(Z.ndim)
        ]
    for label, function, rule, axis in candidates:
        if np.allclose(result.value, function(Z), rtol=1e-4, equal_nan=True) and all(
            np.allclose(values_at(parts, {source: probe})[result], function(probe), rtol=1e-4, atol=0)
            for probe in _probes(Z, parts)
        ):
            return Piece(label, source, result, inner, axis, rule)
    return None


def _probes(Z: np.ndarray, parts: list[Item]) -> list[np.ndarray]:
    """Other values for Z, as many functions agree at 0. A fixed mask such as Z > 0 needs the signs kept."""
    sizes = np.random.default_rng(0).uniform(0.1, 9, Z.shape)
    if any(x.value.dtype == bool for part in parts for x in part.sources):
        return [np.where(Z > 0, sizes, -sizes)]
    return [sizes, -sizes]


def _loss(source: Item, result: Item, inner: list[Item]) -> Piece | None:
    if source.value.size < 2:
        return None
    parts = [*inner, result]
    data = dict.fromkeys(leaf for part in parts for given in part.sources for leaf in _data_behind(given))
    labels = [y for item in data for y in _as_labels(item.value, source.value.shape)]
    if not labels:
        return None
    probes = np.random.default_rng(0).uniform(0.05, 0.95, (2, *source.value.shape))
    costs = np.array([values_at(parts, {source: probe})[result].item() for probe in probes])
    for y in labels:
        for label, loss in _LOSSES:
            first, second = costs / [np.sum(loss(probe, y)) for probe in probes]
            if first > 0 and abs(first - second) < 1e-6 * first:
                return Piece(label, source, result, inner)
    return None


def _data_behind(item: Item) -> list[Item]:
    """An item with no gradient, and what it was computed from: 1 - y, and y."""
    return [] if item.is_tracked else [item, *(source for source in item.sources if not source.op)]


def _as_labels(y: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The ways to read an array as one label for each entry of that shape. Class numbers become one-hot."""
    if y.size == np.prod(shape):
        return [y.reshape(shape).astype(float)]
    if len(shape) != 2 or y.dtype.kind not in "iu":
        return []
    by_row = [y.reshape(-1, 1) == np.arange(shape[1])] if y.size == shape[0] else []
    by_column = [y.reshape(1, -1) == np.arange(shape[0])[:, None]] if y.size == shape[1] else []
    return [one_hot.astype(float) for one_hot in by_row + by_column]
