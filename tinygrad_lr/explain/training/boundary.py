"""The decision boundary of a classifier with two features, found by running its graph on a grid."""

import base64
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ..view.items import Item
from ..view.numbers import number
from ..view.view import View
from .classifier import Classifier, readings

_MOST_POINTS = 400
_MOST_CLASSES = 10  # more could not be told apart by colour
_MARGIN = 0.12  # of the data's range, on each side


class Boundary:
    """The grid has `side` points each way. It raises ValueError if the classifier has no boundary to draw."""

    def __init__(self, classifier: Classifier, side: int) -> None:
        self.classifier, self.side = classifier, side
        table = classifier.table
        self.pair = np.flatnonzero(np.ptp(1.0 * table, axis=0) != 0)  # a column of ones is no feature
        if len(self.pair) != 2 or not np.isfinite(table).all():
            raise ValueError("a boundary needs two features")
        shown = np.sort(np.random.default_rng(0).choice(len(table), min(len(table), _MOST_POINTS), False))
        self.labels, self.points = classifier.labels[shown], table[shown][:, self.pair].astype(float)
        margin = _MARGIN * np.ptp(self.points, axis=0) + 1e-12
        self.low, self.high = self.points.min(axis=0) - margin, self.points.max(axis=0) + margin

        across, up = np.linspace(self.low, self.high, side).T
        grid = np.tile(table[0].astype(float), (side**2, 1))
        grid[:, self.pair] = np.stack(np.meshgrid(across, up[::-1]), axis=-1).reshape(-1, 2)
        self.examples = np.concatenate([grid, table[shown]])
        self.classes = self._checked_classes(shown)

    def _checked_classes(self, shown: np.ndarray) -> list[int]:
        """A model that mixes its examples, as batch normalisation does, scores them wrongly beside a grid."""
        classifier = self.classifier
        random = np.random.default_rng(0)  # as weights of 0 would give any example a score of 0
        trial = {x: random.normal(size=x.value.shape) for x in classifier.model if x.kind == "parameter"}
        beside_grid = classifier.scores(self.examples, trial)[self.side**2 :]
        alone = classifier.scores(classifier.table, trial)[shown]
        if beside_grid.shape != alone.shape or not np.allclose(beside_grid, alone, rtol=1e-3, atol=1e-4):
            raise ValueError("the examples are not scored one by one")
        classes = [-1, 1] if classifier.labels.min() < 0 else list(range(alone.shape[1]))
        if (
            not np.isin(classifier.labels, classes).all()
            or not len(classes) == alone.shape[1] <= _MOST_CLASSES
        ):
            raise ValueError("these are not the labels of its classes")
        return classes

    def describe(self) -> dict[str, object]:
        """What does not move: the axes, and the examples in hundredths of the plot."""
        places = (self.points - self.low) / (self.high - self.low) * [100, -100] + [0, 100]
        data = self.classifier.data
        pattern = "{}[:, {}]" if self.classifier.table is data.value else "{}[{}]"
        across, up = (
            [number(low, 2), pattern.format(data.name, column), number(high, 2)]
            for low, column, high in zip(self.low, self.pair, self.high, strict=True)
        )
        colours = np.maximum(self.labels, 0).tolist()
        return {
            "side": self.side,
            "across": across,
            "up": up,
            "points": [
                [*place, colour] for place, colour in zip(places.round(1).tolist(), colours, strict=True)
            ],
            "classes": [f"class {label}" for label in self.classes],
        }

    @np.errstate(all="ignore")
    def at(self, parameters: Mapping[Item, np.ndarray]) -> dict[str, str]:
        """The class that wins at each point of the grid and its lead, as two bytes, and the accuracy."""
        scores = np.nan_to_num(self.classifier.scores(self.examples, parameters), nan=0, posinf=0, neginf=0)
        on_grid, on_points = scores[: self.side**2], scores[self.side**2 :]
        leads = np.ptp(np.sort(on_grid, axis=1)[:, -2:], axis=1)
        lead_bytes = np.ceil(255 * (leads / (leads.max() or 1)))
        regions = np.column_stack([on_grid.argmax(axis=1), lead_bytes]).astype(np.uint8)
        right = np.mean(on_points.argmax(axis=1) == np.maximum(self.labels, 0))
        sampled = f" of {len(self.labels)} shown" if len(self.labels) < len(self.classifier.labels) else ""
        return {
            "regions": base64.b64encode(regions.tobytes()).decode(),
            "accuracy": f"{100 * right:.0f} %{sampled} right",
        }


@np.errstate(all="ignore")
def find_boundary(view: View, side: int) -> Boundary | None:
    """The boundary, if the graph is a classifier of examples that have two features."""
    for classifier in readings(view):
        with suppress(ValueError, IndexError):  # this reading of the graph does not fit
            return Boundary(classifier, side)
    return None
