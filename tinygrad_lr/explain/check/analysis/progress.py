"""How the cost went over the whole run, from the sampled parameters."""

import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....engine.graph import Line, Node, ancestors
from ....engine.types import Array
from ...compare.repair import rebuilt
from .entries import number_in
from .history import Values
from .observer import Training
from .referee import true_gradients
from .trial import Trial

_SECONDS = 0.4  # of the processor's time, for the curve


@dataclass(frozen=True)
class Model:
    """A cost, as a function of the parameters."""

    J: Node
    leaves: list[Node]

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for node in ancestors(self.J) if node.requires_grad or node.op]

    def at(self, values: Values) -> dict[Node, Node]:
        """What each node is at other values of the parameters."""
        replaced = {}
        for leaf, value in zip(self.leaves, values, strict=True):
            replaced[leaf] = Node(np.resize(value, leaf.shape), True)
            replaced[leaf].name, replaced[leaf].line = leaf.name, leaf.line
        return rebuilt(self.nodes, replaced=replaced)

    def cost_at(self, values: Values) -> float:
        return float(self.at(values)[self.J].value.item())

    def slope_at(self, values: Values) -> tuple[float, list[Array]]:
        new = self.at(values)
        truth = true_gradients(new[self.J])
        gradients = [np.asarray(truth.get(new[leaf], np.zeros(leaf.shape))) for leaf in self.leaves]
        return float(new[self.J].value.item()), gradients


@dataclass(frozen=True)
class Course:
    """How one run of training went."""

    training: Training
    trial: Trial
    model: Model  # on all the rows, if the program has such a cost
    step_model: Model  # on the rows of one step
    factor: float  # of the learner's gradients, over those of `step_model`
    curve: dict[int, float]  # the cost, by the number of updates
    is_steady: bool  # whether the curve is the cost on all the rows

    @property
    def start(self) -> Values:
        return self.training.history.samples[min(self.curve)]

    @property
    def end(self) -> Values:
        return self.training.history.samples[max(self.curve)]

    @property
    def costs(self) -> list[float]:
        return list(self.curve.values())

    @property
    def fall(self) -> float:
        """The share of the first cost that is gone by the end."""
        return 1 - self.costs[-1] / self.costs[0] if self.costs[0] > 0 else 1

    @cached_property
    def at_end(self) -> dict[Node, Node]:
        return self.model.at(self.end)

    @property
    def rate(self) -> float | None:
        rate = self.trial.readings[0].rate
        return None if rate is None else abs(number_in(rate))

    @property
    def line(self) -> Line:
        """That of the first update."""
        return self.training.steps[0].parameters[0].new.site.line

    @property
    def went(self) -> str:
        return f"goes from {self.costs[0]:.4g} to {self.costs[-1]:.4g} in {max(self.curve):,} steps"


def cost_curve(model: Model, samples: dict[int, Values]) -> dict[int, float]:
    """The cost at as many samples as there is time for: the ends first, and then ever closer together."""
    updates = sorted(samples)
    order = [0, len(updates) - 1, *range(1, min(4, len(updates)))]
    order += sorted(range(len(updates)), key=lambda place: -(place & -place))
    deadline = time.process_time() + _SECONDS
    curve: dict[int, float] = {}
    for place in dict.fromkeys(order):
        if len(curve) < 3 or time.process_time() < deadline:
            curve[updates[place]] = model.cost_at(samples[updates[place]])
    return dict(sorted(curve.items()))
