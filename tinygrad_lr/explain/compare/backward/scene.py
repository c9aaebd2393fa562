"""The part of the graph in which to look for the mistake behind one wrong gradient."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from ....engine import operations as ops
from ....engine.graph import Node
from ...edges import Edge, tracked_inputs
from ..activations import Activation
from .point import Point

_MOST_BRANCHES = 100  # of each kind, nearest first


class Part(NamedTuple):
    """The whole gradient, or what comes to it along one path."""

    at: Node | tuple[Edge, ...]
    text: str
    is_term: bool = True  # it is a term of its own in the learner's formula, so it has its own 1/m

    @property
    def edges(self) -> tuple[Edge, ...]:
        return () if isinstance(self.at, Node) else self.at

    @property
    def is_half_a_square(self) -> bool:
        """Whether it is one side of W * W, which nobody writes out as a path of its own."""
        uses = Counter(edge.user for edge in self.edges)
        once = (user for user, count in uses.items() if count == 1)
        return any(user.op is ops.MULTIPLY and user.inputs[0] is user.inputs[1] for user in once)


class Scene:
    """What lies between the wrong gradient and the nearest ones that the learner also gave."""

    def __init__(self, point: Point, name: str, walls: Collection[Node], suspects: Collection[str]) -> None:
        self.suspects = suspects  # the causes of the wrong gradients before this one
        self.point, self.graph, self.name = point, point.graph, name
        self.node, self.yours = point.nodes[name], point.yours[name]
        self.nodes = self.graph.between(self.node, walls)
        self.inside = set(self.nodes).difference(walls)
        self.edges = [
            edge for node in self.nodes if node in self.inside for edge in self.graph.uses.get(node, ())
        ]

    @cached_property
    def activations(self) -> list[Activation]:
        nodes = set(self.nodes)
        return [found for found in self.graph.activations if found.Z in nodes]

    @cached_property
    def counts(self) -> list[float]:
        """The m of each average that the gradient goes through."""
        return sorted({average.count for average in self.graph.averages_after(self.node)})

    @property
    def products(self) -> list[Edge]:
        return [edge for edge in self.edges if edge.user.op is ops.MATMUL]

    @cached_property
    def parts(self) -> list[Part]:
        return [Part(self.node, "the gradient"), *self.branches]

    @cached_property
    def branches(self) -> list[Part]:
        found = [*islice(self._joins(), _MOST_BRANCHES), *islice(self._forks(), _MOST_BRANCHES)]
        # Nobody goes back through exp(Z) / (1 + exp(Z)) path by path: they use the sigmoid's derivative.
        known = {node for f in self.activations if f.kind in ("sigmoid", "tanh") for node in f.steps}
        return [part for part in found if not any(edge.user in known for edge in part.edges)]

    def _joins(self) -> Iterator[Part]:
        """The inputs of each operation at which two paths from the node come together."""
        edges, sees_data = set(self.edges), self.graph.sees_data
        later = self.graph.after(self.node)
        for user in self.nodes:
            sources = {position: source for position, source in tracked_inputs(user) if source in later}
            for position, source in sources.items() if len(sources) > 1 else ():
                if Edge(user, position) in edges:
                    penalty = user in sees_data and source not in sees_data and source.value.size == 1
                    text = (
                        "the penalty (L2) term" if penalty else f"one of the paths into {self.called(user)}"
                    )
                    if source.name:
                        text = f"the use of {self.called(source)} in {self.called(user)}"
                    yield Part((Edge(user, position),), text, user.value.size == 1)

    def _forks(self) -> Iterator[Part]:
        for node in self.nodes:
            uses = self.graph.uses.get(node, []) if node in self.inside else []
            for use in uses if len(uses) > 1 else ():
                text = f"the use of {self.called(node)} in {self.called(use.user)}"
                yield Part((use,), text, node.op is None)
                if len(uses) > 2:
                    yield Part(tuple(other for other in uses if other is not use), f"all but {text}", False)

    def called(self, node: Node) -> str:
        """Its name, or that of the first named value that it goes into."""
        if node.name:
            return self.graph.names[node]
        while not node.name and self.graph.uses[node]:
            node = self.graph.uses[node][0].user
        return f"the formula for {self.graph.names.get(node, 'the cost')}"
