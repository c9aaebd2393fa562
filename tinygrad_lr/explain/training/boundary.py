"""The decision boundary of a classifier with two features, found by running its graph on a grid."""

import base64
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from ...engine import operations as ops
from ..view.items import Item, values_at
from ..view.layers import applies_weights, weights_behind
from ..view.numbers import number
from ..view.view import View

_MOST_POINTS = 400
_MOST_CLASSES = 10
_MARGIN = 0.12  # of the data's range, on each side
# A cost with none of these after the last layer is a regression, which has no classes.
_CLASSIFYING = (ops.EXP, ops.LOG, ops.LOGADDEXP, ops.TANH, ops.MAXIMUM, ops.WHERE)


class Boundary:
    """`features` holds one example in each row, or in each column if `by_column`.

    `model` ends with the logits, and `slope` is the cost's gradient there. The grid has `side`
    points each way.
    It raises ValueError if the model cannot be run on other examples.
    """

    def __init__(
        self,
        model: list[Item],
        features: Item,
        by_column: bool,
        labels: np.ndarray,
        slope: np.ndarray,
        side: int,
    ) -> None:
        self.model, self.features, self.by_column, self.side = model, features, by_column, side
        table = features.value.T if by_column else features.value
        self.pair = np.flatnonzero(np.ptp(table.astype(float), axis=0) != 0)  # a column of ones is no feature
        if len(self.pair) != 2 or not np.isfinite(table).all():
            raise ValueError("a boundary needs two features")
        self.total = len(table)
        shown = np.sort(np.random.default_rng(0).choice(self.total, min(self.total, _MOST_POINTS), False))
        self.classes = np.unique(labels)
        self.labels, self.points = labels[shown], table[shown][:, self.pair].astype(float)
        margin = _MARGIN * np.ptp(self.points, axis=0) + 1e-12
        self.low, self.high = self.points.min(axis=0) - margin, self.points.max(axis=0) + margin

        across, up = np.linspace(self.low, self.high, self.side).T
        grid = np.tile(table[0].astype(float), (self.side**2, 1))
        grid[:, self.pair] = np.stack(np.meshgrid(across, up[::-1]), axis=-1).reshape(-1, 2)
        self.examples = np.concatenate([grid, table[shown]])

        self.sign = 1
        self._check(shown)
        if slope.size == self.total:
            # In exp(-X @ w) the product is minus the logit. The cost falls as the logit of class 1 rises.
            self.sign = -1 if np.nansum(slope.ravel() * np.where(labels > 0, 1, -1)) > 0 else 1

    def _check(self, shown: np.ndarray) -> None:
        """A model that mixes its examples, as batch normalisation does, scores them wrongly beside a grid."""
        random = np.random.default_rng(0)  # as weights of 0 would give any example a score of 0
        trial = {x: random.normal(size=x.value.shape) for x in self.model if x.kind == "parameter"}
        scores = self._scores(trial)[self.side**2 :]
        own = self._one_row_each(values_at(self.model, trial)[self.model[-1]], self.total)[shown]
        if scores.shape != own.shape or not np.allclose(scores, own, rtol=1e-3, atol=1e-4):
            raise ValueError("the examples are not scored one by one")
        count = scores.shape[1]
        if not set(self.classes) <= set(range(count)) and set(self.classes) != {-1, 1}:
            raise ValueError("these are not the labels of its classes")
        if count > _MOST_CLASSES:
            raise ValueError("there are too many classes to tell apart by colour")

    def describe(self) -> dict[str, object]:
        """What does not move: the axes, and the examples in hundredths of the plot."""
        places = (self.points - self.low) / (self.high - self.low) * [100, -100] + [0, 100]
        name = self.features.name
        across, up = (
            [number(low, 2), f"{name}[{i}]" if self.by_column else f"{name}[:, {i}]", number(high, 2)]
            for low, i, high in zip(self.low, self.pair, self.high, strict=True)
        )
        negative = -1 if self.classes[0] < 0 else 0
        return {
            "side": self.side,
            "across": across,
            "up": up,
            "points": [
                [*place, max(y, 0)]
                for place, y in zip(places.round(1).tolist(), self.labels.tolist(), strict=True)
            ],
            "classes": [f"class {label or negative}" for label in range(max(self.classes[-1], 1) + 1)],
        }

    @np.errstate(all="ignore")
    def at(self, parameters: Mapping[Item, np.ndarray]) -> dict[str, str]:
        """The class that wins at each point of the grid and its lead, as two bytes, and the accuracy."""
        scores = np.nan_to_num(self._scores(parameters), nan=0, posinf=0, neginf=0)
        ranked = np.sort(scores, axis=1)
        winners, leads = scores.argmax(axis=1), ranked[:, -1] - ranked[:, -2]
        on_grid = leads[: self.side**2]
        lead_bytes = np.ceil(255 * on_grid / (on_grid.max() or 1)).clip(0, 255)
        regions = np.column_stack([winners[: self.side**2], lead_bytes]).astype(np.uint8)
        right = np.mean(winners[self.side**2 :] == np.maximum(self.labels, 0))
        sampled = f" of {len(self.labels)} shown" if len(self.labels) < self.total else ""
        return {
            "regions": base64.b64encode(regions.tobytes()).decode(),
            "accuracy": f"{100 * right:.0f} %{sampled} right",
        }

    def _scores(self, parameters: Mapping[Item, np.ndarray]) -> np.ndarray:
        examples = self.examples.T if self.by_column else self.examples
        logits = values_at(self.model, {**parameters, self.features: examples})[self.model[-1]]
        return self._one_row_each(logits, len(self.examples))

    def _one_row_each(self, logits: np.ndarray, count: int) -> np.ndarray:
        """One score for each class. A single logit is the score of class 1, against 0 for class 0."""
        if logits.size == count:
            return np.column_stack([np.zeros(count), self.sign * logits.ravel()])
        if logits.ndim != 2 or count not in logits.shape:
            raise ValueError("there is no score for each example")
        by_column = self.by_column if logits.shape[0] == logits.shape[1] else logits.shape[1] == count
        return logits.T if by_column else logits


@np.errstate(all="ignore")
def find_boundary(view: View, side: int) -> Boundary | None:
    """The boundary, if the graph is a classifier of examples that have two features."""
    items = view.items
    if (logits := _logits(items)) is None or (slope := view.gradient(logits)) is None:
        return None
    if not _decides(logits, items):
        return None
    behind = {logits}
    for item in reversed(items):
        if item in behind:
            behind.update(item.sources)
    model = [item for item in items if item in behind]
    others = [item for item in items if item.kind == "data" and item not in behind]
    for features in model:
        if features.value.ndim == 2 and not features.is_tracked:
            for by_column in (False, True):
                for labels in _labels(others, features.value.shape[by_column]):
                    with suppress(ValueError, IndexError):  # this reading of the graph does not fit
                        return Boundary(model, features, by_column, labels, slope, side)
    return None


def _logits(items: list[Item]) -> Item | None:
    """The last product with weights, with its bias added."""
    found = next(filter(applies_weights, reversed(items)), None)
    while found is not None and len(found.users) == 1:
        user = found.users[0]
        adds_bias = user.op in (ops.ADD, ops.SUBTRACT) and any(map(weights_behind, user.sources))
        if not (adds_bias or user.op in (ops.TRANSPOSE, ops.NEGATIVE)):
            break
        found = user
    return found


def _decides(logits: Item, items: list[Item]) -> bool:
    """Whether the classes follow from these logits alone, with no further parameter on the way."""
    after = {logits}
    for item in items[logits.number + 1 :]:
        if not after.isdisjoint(item.sources):
            if item.value.size > 1 and any(x.is_tracked and x not in after for x in item.sources):
                return False
            after.add(item)
    return any(item.op in _CLASSIFYING for item in after)


def _labels(data: list[Item], count: int) -> Iterator[np.ndarray]:
    """Each array that could hold the examples' classes, as whole numbers. np.arange(m) comes last."""
    for item in sorted(data, key=lambda item: np.array_equal(item.value, np.arange(count))):
        y = item.value
        if y.size == count and np.array_equal(y, y.astype(int)):
            yield y.ravel().astype(int)
        for axis in (1, 0) if y.ndim == 2 and y.size > count else ():
            if y.shape[1 - axis] == count and np.allclose(y.sum(axis), 1):
                yield y.argmax(axis)
