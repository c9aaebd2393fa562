"""One step of the program, which can be replayed at other values, or with some lines fixed."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ....capture import Entry, Opaque, ReplayError, Site, Tape, dependents, graph_of, replay, sources_of
from ....engine.graph import Node
from ....engine.types import Array
from .costs import STEPWISE, CostRun, features_in
from .entries import PRODUCTS, SUMS, size_of, value_of, weights_in
from .readings import Reading, all_at_once

Fixes = Mapping[Site, str]  # the new text of some statements

FEWER_ROWS = 1000
_LARGE = 1_000_000  # numbers in the data
_SQUASHING = {"exp", "expit", "tanh", "softmax"}
_SATURATED = 15  # past this, a sigmoid's slope is under a millionth, and rounding hides mistakes


@dataclass(frozen=True)
class Graph:
    """Part of a replay, in the engine."""

    nodes: dict[Entry, Node]
    leaves: list[Node]  # one for each parameter


@dataclass(frozen=True)
class Trial:
    tape: Tape
    parameters: list[Entry]
    names: list[str]
    readings: list[Reading]
    start: int  # on the tape
    values: Mapping[Entry, Array] = field(default_factory=dict)  # in place of those that the program had
    held: tuple[Entry, ...] = ()  # what else the step took over from the one before
    rows: Mapping[Entry, Array] = field(default_factory=dict)  # the first rows, in place of large data
    reads_early: bool = False  # whether a gradient reads a parameter that has already moved

    @cached_property
    def window(self) -> list[Entry]:
        """All that went into the gradients in this step, oldest first."""
        needed = [entry for reading in self.readings for entry in reading.needs]
        given = {*self.parameters, *self.held}
        return sources_of(*needed, since=self.start, follow=lambda entry: entry not in given)

    @cached_property
    def varying(self) -> list[Entry]:
        """Those of the window's entries that depend on the parameters."""
        found = dependents(self.window, self.parameters)
        return [entry for entry in self.window if entry in found]

    @cached_property
    def weights(self) -> set[Entry]:
        """The parameters, and their transposes, slices and copies."""
        return weights_in(self.varying, self.parameters)

    @cached_property
    def features(self) -> frozenset[float]:
        return features_in(self.varying, self.parameters)

    @property
    def names_in_order(self) -> list[str]:
        """As the forward pass uses them."""
        first_use = {source: entry.index for entry in reversed(self.window) for source in entry.inputs}
        places = sorted(range(len(self.names)), key=lambda place: first_use.get(self.parameters[place], 0))
        return [self.names[place] for place in places]

    @property
    def point(self) -> list[Array]:
        return [self.values[entry] if entry in self.values else value_of(entry) for entry in self.parameters]

    def at(self, point: list[Array]) -> "Trial":
        return replace(self, values={**self.values, **dict(zip(self.parameters, point, strict=True))})

    def replay(self, entries: list[Entry], fixes: Fixes) -> dict[Entry, Entry]:
        if not (entries and (self.values or fixes)):
            return {}
        unchanged = {entry: entry for entry in (*self.parameters, *self.held)} if self.values else {}
        return replay(self.tape, entries, unchanged | dict(self.values), fixes, self.start)

    def outcome_with(self, fixes: Fixes, last: Entry) -> dict[Entry, Entry]:
        """What changes up to this entry with the fixes. Nothing does if they cannot run."""
        try:
            return self.replay([last], fixes)
        except (Opaque, ReplayError):
            return {}

    def can_run(self, site: Site, text: str) -> bool:
        """Whether every name in this text was in scope at the statement."""
        run = next(run for run in self.tape.runs_of[site] if run.start >= self.start)
        names = {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}
        return names <= self.tape.variables(run.scope, run.start).keys()

    def replayed(self, fixes: Fixes) -> tuple[dict[Entry, Entry], list[Reading]]:
        needed = [entry for reading in self.readings for entry in reading.needs]
        new = self.replay(needed, fixes)
        readings = [reading.after(new) for reading in self.readings]
        if self.reads_early:
            unmoved = all_at_once(self.tape, [reading.update for reading in readings if reading.update])
            readings = [reading.after(unmoved) for reading in readings]
        return new, readings

    def gradients(self, fixes: Fixes) -> list[Array]:
        return [reading.gradient() for reading in self.replayed(fixes)[1]]

    def cost(self, run: CostRun, fixes: Fixes) -> dict[Entry, Entry]:
        """Replay a computation of the cost, at this step's parameters."""
        point = self.point
        values = {entry: _fitted(point[place], entry) for entry, place in run.parameters.items()}
        made = max(entry.index for entry in run.parameters)
        starts = [scope.start for scope in run.varying[0].scope.chain()]
        since = min([starts[0], *(start for start in starts if start > made)])
        rows = {entry: self.rows[entry] for entry in sources_of(run.entry) if entry in self.rows}
        return replay(self.tape, [run.entry, *values], values | rows, fixes, since)

    def cost_graph(self, run: CostRun, fixes: Fixes) -> tuple[Node, Graph]:
        if fixes:
            return self._cost_graph(run, fixes)
        if run.entry not in self._as_written:
            self._as_written[run.entry] = self._cost_graph(run, {})
        return self._as_written[run.entry]

    @cached_property
    def _as_written(self) -> dict[Entry, tuple[Node, Graph]]:
        return {}

    def _cost_graph(self, run: CostRun, fixes: Fixes) -> tuple[Node, Graph]:
        new = self.cost(run, fixes)
        read = {place: new[entry] for entry, place in run.parameters.items()}
        nodes = graph_of([new[run.entry]], list(read.values()))
        leaves = [
            nodes[read[place]] if place in read and read[place] in nodes else Node(value, True)
            for place, value in enumerate(self.point)
        ]
        return nodes[new[run.entry]], self._named(nodes, leaves)

    def step_graph(self, fixes: Fixes) -> tuple[list[Array], Graph]:
        """The gradients, and all that they were computed from."""
        new, readings = self.replayed(fixes)
        parameters = [new.get(entry, entry) for entry in self.parameters]
        roots = [entry for reading in readings for entry in reading.roots(set(parameters))]
        # One row's label is a plain number, which the graph would not tell from the 1 of 1 - A.
        varying = {*self.varying, *self.parameters}
        differences = [entry for entry in self.varying if entry.op in SUMS and not entry.shape]
        labels = {source for entry in differences for source in entry.inputs if source not in varying}
        nodes = graph_of(roots, parameters, labels - set(self.held) - new.keys())
        leaves = [nodes.get(entry) or Node(value_of(entry), True) for entry in parameters]
        return [reading.gradient() for reading in readings], self._named(nodes, leaves)

    def _named(self, nodes: dict[Entry, Node], leaves: list[Node]) -> Graph:
        for leaf, name in zip(leaves, self.names, strict=True):
            leaf.name = name
        return Graph(nodes, leaves)

    @property
    def has_data(self) -> bool:
        """Whether anything but a plain factor is multiplied in, as the features are in any model."""
        varying = {*self.varying, *self.parameters}
        products = (entry for entry in self.varying if entry.op in PRODUCTS)
        return any(
            size_of(entry) == 1 or size_of(x) > 1
            for entry in products
            for x in entry.inputs
            if x not in varying
        )

    @cached_property
    def has_branches(self) -> bool:
        """Whether the program tests a number that depends on the parameters. A replay keeps its choice."""
        varying = {*self.varying, *self.parameters}
        entries = self.tape.entries[self.start : self.window[-1].index]
        return any(
            entry.op in STEPWISE and not entry.shape and not varying.isdisjoint(entry.inputs)
            for entry in entries
        )

    def on_fewer_rows(self) -> "Trial | None":
        """The same step on the first rows of large data, as if the others added nothing to any sum."""
        read = {source for entry in self.window for source in entry.inputs}
        data = [
            entry for entry in read - set(self.parameters) if entry.index < self.start or not entry.inputs
        ]
        count = max((n for entry in data for n in entry.shape), default=0)
        is_only_rows = all(count not in entry.shape for entry in self.parameters)
        has_a_mean = any(entry.op in ("mean", "average") for entry in self.varying)  # its m would change
        if count < 5 * FEWER_ROWS or sum(map(size_of, data)) < _LARGE or has_a_mean or not is_only_rows:
            return None
        rows = {
            entry: np.take(entry.value, range(FEWER_ROWS), entry.shape.index(count))
            for entry in data
            if count in entry.shape
        }
        return replace(self, values={**self.values, **rows}, rows=rows)

    def is_calm(self) -> bool:
        """Whether no number here is so large that rounding could hide a mistake, or pass for one."""
        if not all(np.abs(value).max(initial=0) < 1e12 for value in self.point):
            return False
        squashed = [entry.inputs[-1] for entry in self.varying if _squashes(entry)]
        new = self.replay(squashed, {})
        return all(np.abs(value_of(new.get(entry, entry))).max(initial=0) < _SATURATED for entry in squashed)

    def calmed(self) -> "Trial":
        """The same step at smaller parameters, if that is needed."""
        if self.is_calm():
            return self
        return self.nudged()

    def nudged(self) -> "Trial":
        """The same step at parameters that are neither large nor zero."""
        random = np.random.default_rng(0)
        point = [random.normal(size=value.shape) for value in self.point]
        trials = (self.at([value * 0.3**power for value in point]) for power in range(1, 24, 2))
        return next((trial for trial in trials if trial.is_calm()), self)


def telling(trials: list[Trial]) -> list[Trial]:
    """The steps, at values where a mistake would show: many vanish at zero, or drown in large numbers."""
    trials = [each.calmed() for each in trials]
    return trials if any(np.any(value) for value in trials[0].point) else away_from_zero(trials)


def away_from_zero(trials: list[Trial]) -> list[Trial]:
    """Near zero every curve looks straight, and different mistakes give much the same numbers."""
    if max(np.abs(value).max() for value in trials[0].point) < 0.05 and not trials[0].has_branches:
        return [trials[0].nudged(), *trials[:2]]
    return trials


def _squashes(entry: Entry) -> bool:
    return entry.op in _SQUASHING or (entry.op == "power" and not isinstance(entry.args[0], Entry))


def _fitted(value: Array, entry: Entry) -> Array:
    """A parameter may start as a plain 0, or as a column, and take another shape in the loop."""
    return value.reshape(entry.shape) if value.size == np.prod(entry.shape) else value
