"""Samples from a run of training, and a run of gradient descent on a graph."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...capture.record import recording_of
from ...engine.backward import seed_for
from ...engine.graph import Node
from ...engine.safe_sweep import SafeSweep
from ...engine.tensor import Tensor
from ..replay import replay

MOST_SAMPLES = 200
_FIRST_SAMPLES = 10  # the first updates change the most, so none of them is left out

Values = dict[Node, np.ndarray]  # by the parameter's leaf


@dataclass(frozen=True)
class Run:
    """Each sequence has one entry for each sample."""

    updates: Sequence[int]  # how many updates had been made
    costs: Sequence[float | None] | None
    parameters: Mapping[str, Sequence[np.ndarray]]
    gradients: Mapping[str, Sequence[np.ndarray]] | None = None


def samples_of(last: int, most: int = MOST_SAMPLES) -> list[int]:
    """Whole numbers from 0 to `last`: the first few, and about `most` that are evenly spaced."""
    stride = max(1, math.ceil(last / most))
    return sorted({*range(min(_FIRST_SAMPLES, most, last)), *range(0, last, stride), last})


@np.errstate(all="ignore")
def cost_at(J: Tensor, values: Values) -> tuple[Node, dict[Node, Node]]:
    """The cost at other values of its parameters, and the new leaf for each. J's graph stays as it is."""
    recording = recording_of(J)
    if recording is None or not values.keys() <= {leaf.node for leaf in recording.wrt.values()}:
        new = replay(J.node, values)
        return new[J.node], {leaf: new[leaf] for leaf in values}
    # Running the function again also renews its masks and branches, which a graph has frozen.
    names = {leaf.node: name for name, leaf in recording.wrt.items() if leaf.node in values}
    cost = recording.rerun({name: values[leaf] for leaf, name in names.items()})
    again = recording_of(cost)
    assert again is not None
    return cost.node, {leaf: again.wrt[name].node for leaf, name in names.items()}


def cost_and_gradients(J: Tensor, values: Values) -> tuple[float, Values]:
    cost, leaves = cost_at(J, values)
    found = SafeSweep(keeps_all=False).run({cost: seed_for(cost)})
    return cost.value.item(), {
        leaf: found.get(new, np.zeros_like(values[leaf])) for leaf, new in leaves.items()
    }


@np.errstate(all="ignore")
def descend(J: Tensor, start: Values, names: Mapping[Node, str], learning_rate: float, updates: int) -> Run:
    """Plain gradient descent. It stops early at a cost or a gradient that is not finite."""
    wanted, values = set(samples_of(updates)), start
    samples: list[tuple[int, float, Values, Values]] = []
    for update in range(updates + 1):
        cost, gradients = cost_and_gradients(J, values)
        is_finite = math.isfinite(cost) and all(
            np.isfinite(gradient).all() for gradient in gradients.values()
        )
        if update in wanted or not is_finite:
            samples.append((update, cost, values, gradients))
        if not is_finite:
            break
        values = {leaf: value - learning_rate * gradients[leaf] for leaf, value in values.items()}
    counts, costs, all_values, all_gradients = zip(*samples, strict=True)
    return Run(
        counts,
        costs,
        {names[leaf]: [sample[leaf] for sample in all_values] for leaf in start},
        {names[leaf]: [sample[leaf] for sample in all_gradients] for leaf in start},
    )
