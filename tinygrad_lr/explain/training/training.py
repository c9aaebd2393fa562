"""A run as the data that page/training.js shows, with a table for where scripts do not run."""

import base64
import math
from dataclasses import replace
from typing import cast

import numpy as np

from ..._html import table
from ...engine.tensor import Tensor
from ..stepper import html
from ..stepper.step import Note
from ..view import numbers
from ..view.items import Item
from ..view.view import View
from . import charts
from .boundary import find_boundary
from .run import MOST_SAMPLES, Model, Run

_MOST_WEIGHTS = 160  # numbers shown at each update, which keeps the page small
_MOST_BARS = 40
_MOST_REPLAYED = 10**8  # entries, over all the replays that find a run's gradients
_TABLE_ROWS = 10
_VANISHING = 1e-3  # of the last layer's gradient
_GRID_SIDE = 25  # points each way, at which a boundary is sampled for the page
_LEGEND = "A gradient's size is the root mean square of its entries. The bars are on a log scale."


def training_html(run: Run, J: Tensor | None = None) -> str:
    """The training view, as HTML for a notebook or a report. The cost J adds the layers and the boundary."""
    return Training(run, None if J is None else View(J, False, None)).as_html()


def parameters_by_name(view: View) -> dict[str, Item]:
    """Each under a name of its own, as two may have been given the same."""
    found: dict[str, Item] = {}
    for item in view.items:
        if item.kind == "parameter":
            found[f"{item.name} ({len(found) + 1})" if item.name in found else item.name] = item
    return found


class Training:
    def __init__(self, run: Run, view: View | None) -> None:
        known = parameters_by_name(view) if view else {}
        self.items = {name: known[name] for name in run.parameters if name in known}
        # The graph can stand for the run's model only if it has all of the run's parameters.
        self.view = view if len(self.items) == len(run.parameters) else None
        self.run = run.thinned(MOST_SAMPLES + MOST_SAMPLES // 10)
        if self.view and run.gradients is None:
            self._add_gradients(self.view)
        self.costs = [None] * len(self.run.updates) if self.run.costs is None else list(self.run.costs)
        self.sizes = self._gradient_sizes()

    def as_html(self) -> str:
        every = range(len(self.run.updates))
        return html.widget("training", self.describe(list(every), _GRID_SIDE), self._as_table())

    def describe(self, samples: list[int], side: int) -> dict[str, object]:
        """One frame for each of these samples. The boundary is found on a grid of side × side points."""
        run, costs = self.run, np.array(self.costs, float)
        boundary = find_boundary(self.view, side) if self.view else None
        scale, lengths = charts.bars(np.array(list(self.sizes.values())))
        shown = list(run.parameters)[: _MOST_WEIGHTS // 4]
        rows = min(6, math.isqrt(_MOST_WEIGHTS // max(len(shown), 1)))
        frames = []
        for index in samples:
            corners = [
                numbers.corner(run.parameters[name][index], rows, rows + 1, digits=3) for name in shown
            ]
            sizes = zip(self.sizes.values(), lengths, strict=True)
            frame = {
                "update": f"{run.updates[index]:,}",
                "cost": "" if self.costs[index] is None else numbers.number(costs[index]),
                "points": int(np.isfinite(costs[: index + 1]).sum()),
                "sizes": [[numbers.number(size[index], 2), int(length[index])] for size, length in sizes],
                "weights": [";".join(map(",".join, corner.cells)) for corner in corners],
            }
            frames.append(frame | (boundary.at(self._values(index)) if boundary else {}))
        return {
            "frames": frames,
            "cost": charts.cost_curve(np.array(run.updates), costs),
            "boundary": boundary and boundary.describe(),
            "gradients": {"names": list(self.sizes), "across": scale} if self.sizes else None,
            "parameters": [[name, str(np.shape(run.parameters[name][0]))] for name in shown],
            "notes": self._warnings(),
            "legend": [_LEGEND] if self.sizes else [],
        }

    def describe_end(self, side: int) -> dict[str, object]:
        """The last frame alone, with the class that wins at each point of the grid as a plain list."""
        data = self.describe([len(self.run.updates) - 1], side)
        frames = cast(list[dict[str, str]], data["frames"])
        return data | {"winners": list(base64.b64decode(frames[0].get("regions", ""))[::2])}

    def _values(self, index: int) -> dict[Item, np.ndarray]:
        values = self.run.parameters
        return {item: np.reshape(values[name][index], item.value.shape) for name, item in self.items.items()}

    def _add_gradients(self, view: View) -> None:
        """The true gradients at the run's samples, of which a large model keeps fewer."""
        model = Model(view.J)
        if model.has_fixed_masks:
            return
        entries = sum(item.value.size for item in view.items)
        self.run = self.run.thinned(_MOST_REPLAYED // entries + 1)
        found = []
        for index in range(len(self.run.updates)):
            values = {item.node: value for item, value in self._values(index).items() if item.node}
            found.append(model.cost_and_gradients(model.parameters | values)[1])
        gradients = {name: [sample[x.node] for sample in found] for name, x in self.items.items() if x.node}
        self.run = replace(self.run, gradients=gradients)

    def _gradient_sizes(self) -> dict[str, list[float]]:
        """At each sample, for each layer of a network, and for each parameter that is in no layer."""
        gradients = self.run.gradients or {}
        layers = self.view.layers if self.view and len(self.view.layers) > 1 else []
        titles = {box: f"Layer {number}" for number, boxes in enumerate(layers, 1) for box in boxes}
        groups: dict[str, list[str]] = {title: [] for title in titles.values()}
        for name in gradients:
            title = titles.get(self.items[name]) if name in self.items else None
            groups.setdefault(title or f"d{name}", []).append(name)
        return {
            title: list(map(numbers.typical_size, zip(*(gradients[name] for name in names), strict=True)))
            for title, names in list(groups.items())[:_MOST_BARS]
            if names
        }

    def _warnings(self) -> list[Note]:
        texts = []
        for index, update in enumerate(self.run.updates):
            if not np.isfinite(
                [self.costs[index] or 0, *(size[index] for size in self.sizes.values())]
            ).all():
                texts.append(f"The cost or a gradient is not finite at update {update:,}.")
                break
        layers = [size[0] for title, size in self.sizes.items() if title.startswith("Layer ")]
        if layers and 0 < layers[0] < _VANISHING * layers[-1]:
            texts.append(
                f"The gradient vanishes on its way back: at the start, the last layer's is "
                f"{numbers.number(layers[-1] / layers[0], 2)} times the first layer's."
            )
        return [Note("warning", text) for text in texts]

    def _as_table(self) -> str:
        updates, rows = self.run.updates, []
        for index in np.unique(np.linspace(0, len(updates) - 1, _TABLE_ROWS + 1).round().astype(int)):
            figures = [self.costs[index], *(size[index] for size in self.sizes.values())]
            rows.append([f"{updates[index]:,}", *("" if x is None else numbers.number(x) for x in figures)])
        return table(
            ["update", "cost", *(f"{title}, size" for title in self.sizes)], rows, caption="Training"
        )
