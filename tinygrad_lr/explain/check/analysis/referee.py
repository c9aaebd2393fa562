"""Asking the diagnosis about some steps: against the learner's cost, or else against the standard costs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from ....capture import Opaque, ReplayError
from ....engine.graph import Node, ancestors
from ....engine.safe_sweep import SafeSweep
from ....engine.tensor import Tensor
from ....engine.types import Array
from ...compare.diagnosis import Diagnosis, agrees, diagnose
from ...compare.finding import MISTAKE, Finding
from ...compare.sample import Sample
from ...compare.standard_costs import standard_costs
from ...compare.without_cost import diagnose_without_cost
from .costs import Cost, CostRun
from .trial import Fixes, Graph, Trial


@dataclass(frozen=True)
class Ruling:
    """What the diagnosis says, with the graph and the gradients of the first step."""

    diagnosis: Diagnosis
    written: Node  # the cost as the learner wrote it; the diagnosis has it repaired
    graph: Graph
    gradients: list[Array]
    standard_cost: str | None = None  # its name, if the learner's own cost was not used

    @property
    def is_right(self) -> bool:
        return all(self.diagnosis.status.get(leaf) == "right" for leaf in self.graph.leaves)

    @property
    def is_right_if_repaired(self) -> bool:
        """Whether the gradients are those of the forward pass that the learner meant."""
        return all(grade.status == "right" for grade in self.diagnosis.grades)

    @property
    def mistakes(self) -> list[Finding]:
        return [each for each in self.diagnosis.findings if each.severity == MISTAKE]

    @cached_property
    def truth(self) -> dict[Node, Array]:
        return true_gradients(self.diagnosis.J)

    @property
    def target(self) -> list[Array]:
        """What each parameter's gradient should be."""
        return [np.asarray(self.truth.get(leaf, np.zeros(leaf.shape)), float) for leaf in self.graph.leaves]

    @property
    def targets(self) -> list[list[Array]]:
        """The same, for each cost that the learner may have meant."""
        others = standard_costs(ancestors(*self.graph.nodes.values())) if self.standard_cost else ()
        truths = [true_gradients(cost.J) for cost in islice(others, 4)]
        leaves = self.graph.leaves
        return [
            self.target,
            *([truth.get(leaf, np.zeros(leaf.shape)) for leaf in leaves] for truth in truths),
        ]

    @property
    def wrong(self) -> list[int]:
        statuses = [self.diagnosis.status.get(leaf) for leaf in self.graph.leaves]
        return [place for place, status in enumerate(statuses) if status in ("wrong", "inherited")]


@dataclass(frozen=True)
class Referee:
    trials: list[Trial]
    any_factor: bool
    cost: Cost | None = None
    climbs: bool = False  # the cost is a log-likelihood, so its negative is what should fall
    is_negated: bool = False  # the same, but the program takes the negative itself, later on

    @cached_property
    def runs(self) -> list[tuple[CostRun, bool]]:
        assert self.cost is not None
        return [self.cost.run_for(trial.parameters, trial.features) for trial in self.trials]

    @property
    def sign(self) -> int:
        return -1 if self.climbs or self.is_negated else 1

    @property
    def has_same_rows(self) -> bool:
        return all(same for _, same in self.runs)

    def fits_a_standard_cost(self, fixes: Fixes) -> bool:
        """A quick look at the first step, which spares a whole diagnosis. A penalty may be left over."""
        try:
            gradients, graph = self.trials[0].step_graph(fixes)
        except Opaque:
            return False
        for cost in islice(standard_costs(ancestors(*graph.nodes.values())), 4):
            truth = true_gradients(cost.J)
            if _is_near(
                gradients, [truth.get(leaf, np.zeros(leaf.shape)) for leaf in graph.leaves], graph.leaves
            ):
                return True
        return False

    def agrees(self, fixes: Fixes) -> bool:
        """Whether every gradient is right with these fixes. It is not if they cannot run."""
        try:
            if self.cost is None:
                ruling = self.rule(fixes) if self.fits_a_standard_cost(fixes) else None
                return ruling is not None and ruling.is_right
            samples = (self._sample(place, fixes)[0] for place in range(len(self.trials)))
            return all(_may_agree(sample) and agrees(sample, self.any_factor) for sample in samples)
        except (Opaque, ReplayError):
            return False

    def rule(self, fixes: Fixes) -> Ruling | None:
        """None if there is no cost, and no standard one is near."""
        if self.cost is not None:
            samples, graphs = zip(
                *(self._sample(place, fixes) for place in range(len(self.trials))), strict=True
            )
            diagnosis = diagnose(samples, any_factor=self.any_factor)
            return Ruling(diagnosis, samples[0].J, graphs[0], list(samples[0].gradients.values()))
        steps = [trial.step_graph(fixes) for trial in self.trials]
        given = [
            (dict(zip(graph.leaves, gradients, strict=True)), ancestors(*graph.nodes.values()))
            for gradients, graph in steps
        ]
        found = diagnose_without_cost(given)
        return found and Ruling(found[1], found[0].J, steps[0][1], steps[0][0], found[0].name)

    def cost_graph(self, place: int, fixes: Fixes) -> tuple[Node, Graph]:
        J, graph = self.trials[place].cost_graph(self.runs[place][0], fixes)
        total = Tensor.of(J).sum() if J.value.size > 1 else Tensor.of(J)
        root = (total if self.sign > 0 else -total).node
        root.line = J.line
        return root, graph

    def _sample(self, place: int, fixes: Fixes) -> tuple[Sample, Graph]:
        J, graph = self.cost_graph(place, fixes)
        return Sample(J, dict(zip(graph.leaves, self.trials[place].gradients(fixes), strict=True))), graph


def true_gradients(J: Node) -> dict[Node, Array]:
    return SafeSweep().run({J: np.ones_like(J.value)})


def _may_agree(sample: Sample) -> bool:
    """False if a gradient plainly points another way. It spares the many sweeps of the careful test."""
    for node, yours in sample.gradients.items():
        true = sample.right(node)
        if yours.shape == true.shape and np.vdot(yours, true) < 0.9 * np.linalg.norm(yours) * np.linalg.norm(
            true
        ):
            return False
    return True


def _is_near(gradients: list[Array], truth: list[Array], leaves: list[Node]) -> bool:
    """Whether the gradients are roughly a multiple of the true ones, but for a penalty on the arrays."""
    yours, true = (np.concatenate([np.ravel(each) for each in arrays]) for arrays in (gradients, truth))
    if yours.size != true.size or not np.isfinite(yours.sum() + true.sum()):
        return False
    weights = np.concatenate([np.ravel(leaf.value) for leaf in leaves])
    is_wide = np.concatenate([np.full(leaf.value.size, leaf.value.size > 1) for leaf in leaves])
    terms = np.stack([true, weights, weights * is_wide, np.sign(weights) * is_wide], axis=1)
    factors = np.linalg.lstsq(terms, yours)[0]
    return bool(factors[0] > 0 and np.linalg.norm(terms @ factors - yours) <= 0.1 * np.linalg.norm(yours))
