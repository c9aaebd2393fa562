"""A run as the data that page/training.js shows, with a table for where scripts do not run."""

import math
from dataclasses import replace

import numpy as np

from ..._html import table
from ...engine.tensor import Tensor
from ..stepper import html
from ..stepper.step import Note
from ..view import numbers
from ..view.items import Item
from ..view.view import View
from .boundary import find_boundary
from .run import MOST_SAMPLES, Model, Run, samples_of

_MOST_WEIGHTS = 160  # numbers shown at each update, which keeps the page small
_MOST_BARS = 40
_MOST_REPLAYED = 10**8  # entries, over all the replays that find a run's gradients
_TABLE_ROWS = 10
_VANISHING = 1e-3  # of the last layer's gradient


def training_html(run: Run, J: Tensor | None = None) -> str:
    """The training view, as HTML for a notebook or a report. The cost J adds the layers and the boundary."""
    return training_widget(run, None if J is None else View(J, False, None))


def training_widget(run: Run, view: View | None) -> str:
    items = (
        {name: item for item, name in parameter_names(view).items() if name in run.parameters} if view else {}
    )
    if view and run.gradients is None and len(items) == len(run.parameters):
        run = _with_gradients(run, view, items)
    run = _thinned(run, MOST_SAMPLES + 20)
    costs = [math.nan if cost is None else float(cost) for cost in run.costs or [None] * len(run.updates)]
    sizes = _gradient_sizes(run, view, items)
    boundary = find_boundary(view) if view and len(items) == len(run.parameters) else None
    shown = list(run.parameters)[: _MOST_WEIGHTS // 4]
    side = min(6, math.isqrt(_MOST_WEIGHTS // max(len(shown), 1)))
    bars, lengths = _bars(sizes)

    frames = []
    for index, update in enumerate(run.updates):
        corners = [numbers.corner(run.parameters[name][index], side, side + 1, digits=3) for name in shown]
        frame = {
            "update": f"{update:,}",
            "cost": "" if run.costs is None or run.costs[index] is None else numbers.number(costs[index]),
            "points": int(np.isfinite(costs[: index + 1]).sum()),
            "sizes": [[numbers.number(sizes[name][index], 2), lengths[name][index]] for name in sizes],
            "weights": [";".join(map(",".join, corner.cells)) for corner in corners],
        }
        if boundary:
            frame |= boundary.at(_values(run, items, index))
        frames.append(frame)

    data = {
        "frames": frames,
        "cost": _cost_curve(np.array(run.updates), np.array(costs)),
        "boundary": boundary and boundary.describe(),
        "gradients": bars,
        "parameters": [[name, str(np.shape(run.parameters[name][0]))] for name in shown],
        "notes": _notes(run, costs, sizes),
        "legend": ["A gradient's size is the root mean square of its entries. The bars are on a log scale."]
        * bool(bars),
    }
    return html.widget("training", data, _as_table(run, costs, sizes))


def parameter_names(view: View) -> dict[Item, str]:
    """A name of its own for each parameter, as two may have been given the same."""
    names: dict[Item, str] = {}
    for item in view.items:
        if item.kind == "parameter":
            names[item] = item.name if item.name not in names.values() else f"{item.name} ({len(names) + 1})"
    return names


def _values(run: Run, items: dict[str, Item], index: int) -> dict[Item, np.ndarray]:
    return {item: np.reshape(run.parameters[name][index], item.value.shape) for name, item in items.items()}


def _thinned(run: Run, most: int) -> Run:
    kept = samples_of(len(run.updates) - 1, most)
    return Run(
        [run.updates[index] for index in kept],
        None if run.costs is None else [run.costs[index] for index in kept],
        {name: [values[index] for index in kept] for name, values in run.parameters.items()},
        run.gradients and {name: [values[index] for index in kept] for name, values in run.gradients.items()},
    )


def _with_gradients(run: Run, view: View, items: dict[str, Item]) -> Run:
    """The run with the true gradients at its samples, of which a large model keeps fewer."""
    model, leaves = Model(view.J), {name: item.node for name, item in items.items() if item.node}
    if model.has_fixed_masks:
        return run
    entries = sum(item.value.size for item in view.items)
    run = _thinned(run, min(MOST_SAMPLES, _MOST_REPLAYED // entries + 1))
    gradients: dict[str, list[np.ndarray]] = {name: [] for name in leaves}
    for index in range(len(run.updates)):
        values = {
            leaves[name]: value
            for name, value in zip(items, _values(run, items, index).values(), strict=True)
        }
        found = model.cost_and_gradients(model.parameters | values)[1]
        for name, leaf in leaves.items():
            gradients[name].append(found[leaf])
    return replace(run, gradients=gradients)


def _gradient_sizes(run: Run, view: View | None, items: dict[str, Item]) -> dict[str, list[float]]:
    """At each sample, for each layer of a network, and for each parameter that is in no layer."""
    gradients = run.gradients or {}
    layers = view.layers if view and len(view.layers) > 1 else []
    groups: dict[str, list[str]] = {}
    for number, boxes in enumerate(layers, 1):
        if names := [name for name in gradients if items.get(name) in boxes]:
            groups[f"Layer {number}"] = names
    groups |= {f"d{name}": [name] for name in gradients if not any(name in held for held in groups.values())}
    return {
        title: [
            numbers.typical_size(sample) for sample in zip(*(gradients[name] for name in names), strict=True)
        ]
        for title, names in list(groups.items())[:_MOST_BARS]
    }


@np.errstate(all="ignore")
def _bars(sizes: dict[str, list[float]]) -> tuple[dict[str, list[str]] | None, dict[str, list[int]]]:
    """The bars' names and scale, and their lengths in hundredths. One scale serves the whole run."""
    if not sizes:
        return None, {}
    powers = np.log10(list(sizes.values()))
    finite = powers[np.isfinite(powers)]
    high = math.ceil(finite.max()) if finite.size else 0
    low = max(math.floor(finite.min(initial=high - 1) - 0.2), high - 20)
    lengths = np.nan_to_num(100 * (powers - low) / (high - low)).clip(0, 100).round().astype(int)
    scale = [f"1e{power}" if abs(power) > 3 else f"{10.0**power:g}" for power in (low, high)]
    return {"names": list(sizes), "across": scale}, dict(zip(sizes, lengths.tolist(), strict=True))


def _cost_curve(updates: np.ndarray, costs: np.ndarray) -> dict[str, object] | None:
    """The finite costs, in hundredths of the plot from its top left corner."""
    finite = np.isfinite(costs)
    if not finite.any():
        return None
    low, high = min(costs[finite].min(), 0), costs[finite].max()
    across = 100 * (updates[finite] - updates[0]) / max(np.ptp(updates), 1)
    down = 100 - 100 * ((costs[finite] - low) / ((high - low) or 1))
    return {
        "points": np.column_stack([across, down]).round(2).tolist(),
        "across": [f"{updates[0]:,}", "updates", f"{updates[-1]:,}"],
        "up": [numbers.number(low, 3), "cost", numbers.number(high, 3)],
    }


def _notes(run: Run, costs: list[float], sizes: dict[str, list[float]]) -> list[Note]:
    notes = []
    known = [
        (update, cost)
        for update, cost, given in zip(run.updates, costs, run.costs or (), strict=False)
        if given is not None
    ]
    broken = [update for update, cost in known if not math.isfinite(cost)]
    broken += [
        update
        for row in sizes.values()
        for update, size in zip(run.updates, row, strict=True)
        if math.isnan(size)
    ]
    if broken:
        notes.append(Note("warning", f"The cost or a gradient is not finite at update {min(broken):,}."))
    layers = [row[0] for name, row in sizes.items() if name.startswith("Layer ")]
    if layers and 0 < layers[0] < _VANISHING * layers[-1]:
        text = (
            f"The gradient vanishes on its way back: at the start, the first layer's is "
            f"{numbers.number(layers[-1] / layers[0], 2)} times smaller than the last layer's."
        )
        notes.append(Note("warning", text))
    return notes


def _as_table(run: Run, costs: list[float], sizes: dict[str, list[float]]) -> str:
    columns = ({"cost": costs} if run.costs else {}) | {f"{name}, size": row for name, row in sizes.items()}
    rows = [
        [f"{run.updates[index]:,}", *(numbers.number(column[index]) for column in columns.values())]
        for index in np.unique(np.linspace(0, len(run.updates) - 1, _TABLE_ROWS + 1).round().astype(int))
    ]
    return table(["update", *columns], rows, caption="Training")
