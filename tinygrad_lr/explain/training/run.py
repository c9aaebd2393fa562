"""Samples from a run of training, and a run of gradient descent on a graph."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...capture.record import recording_of
from ...engine.backward import seed_for
from ...engine.evaluator import DEFAULT
from ...engine.graph import Node, ancestors
from ...engine.safe_sweep import SafeSweep
from ...engine.tensor import Tensor
from ..view.items import Item, collect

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

    def thinned(self, most: int) -> "Run":
        """The same run with about `most` samples, if it has more."""
        kept = samples_of(len(self.updates) - 1, most)

        def some(series: Mapping[str, Sequence[np.ndarray]]) -> dict[str, list[np.ndarray]]:
            return {name: [values[index] for index in kept] for name, values in series.items()}

        costs = None if self.costs is None else [self.costs[index] for index in kept]
        gradients = None if self.gradients is None else some(self.gradients)
        return Run([self.updates[index] for index in kept], costs, some(self.parameters), gradients)


def samples_of(last: int, most: int = MOST_SAMPLES) -> list[int]:
    """Whole numbers from 0 to `last`: the first few, and about `most` that are evenly spaced."""
    stride = max(1, math.ceil(last / most))
    return sorted({*range(min(_FIRST_SAMPLES, most, last)), *range(0, last, stride), last})


class Model:
    """The cost behind J, as a function of its parameters. J's graph stays as it is."""

    def __init__(self, J: Tensor) -> None:
        self.nodes = ancestors(J.node)
        self.parameters: Values = {x: x.value for x in self.nodes if x.op is None and x.requires_grad}
        recording = recording_of(J)
        self.names = {leaf.node: name for name, leaf in recording.wrt.items()} if recording else {}
        self.recording = recording if self.parameters.keys() <= self.names.keys() else None

    @cached_property
    def items(self) -> list[Item]:
        return collect(self.nodes, {})

    @property
    def has_fixed_masks(self) -> bool:
        """Whether a mask that may have come from the parameters cannot be computed again."""
        return not self.recording and any(not item.op and item.value.dtype == bool for item in self.items)

    @np.errstate(all="ignore")
    def cost_at(self, values: Values) -> tuple[Node, dict[Node, Node]]:
        """The new cost, and the new leaf for each parameter."""
        if self.recording:  # running the function again also renews its masks and branches
            cost = self.recording.rerun({self.names[leaf]: value for leaf, value in values.items()})
            again = recording_of(cost)
            assert again is not None
            return cost.node, {leaf: again.wrt[self.names[leaf]].node for leaf in values}
        leaves = {leaf: Node(np.asarray(value, leaf.value.dtype), True) for leaf, value in values.items()}
        new = {item: leaves[item.node] for item in self.items if item.node in leaves}
        for item in self.items:
            if item.op and any(source in new for source in item.sources):
                inputs = [new.get(x, x.value) if isinstance(x, Item) else x for x in item.inputs]
                new[item] = DEFAULT.evaluate(item.op, inputs)
        return new[self.items[-1]], leaves

    def cost_and_gradients(self, values: Values) -> tuple[float, Values]:
        cost, leaves = self.cost_at(values)
        found = SafeSweep(keeps_all=False).run({cost: seed_for(cost)})
        return cost.value.item(), {
            old: found.get(new, np.zeros_like(new.value)) for old, new in leaves.items()
        }


@np.errstate(all="ignore")
def descend(model: Model, names: Mapping[Node, str], learning_rate: float, updates: int) -> Run:
    """Plain gradient descent. It stops early at a cost or a gradient that is not finite."""
    if model.has_fixed_masks:
        raise ValueError(
            "this graph holds a mask, such as Z > 1, which an update would leave out of date. "
            "Put the model in a function, and get the cost from tl.record(function, ...)"
        )
    wanted, values = set(samples_of(updates)), model.parameters
    samples: list[tuple[int, float, Values, Values]] = []
    for update in range(updates + 1):
        cost, gradients = model.cost_and_gradients(values)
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
        {names[leaf]: [sample[leaf] for sample in all_values] for leaf in values},
        {names[leaf]: [sample[leaf] for sample in all_gradients] for leaf in values},
    )
