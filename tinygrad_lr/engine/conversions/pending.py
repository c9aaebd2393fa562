"""Remembering conversions, and checking a backward pass against them."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.node import Node
from ..graph import ancestors, now
from ..lines import Place, described, learners_line, running_places
from ..types import Value

_MOST_REMEMBERED = 256  # for one leaf
_LOSES = "turns a tracked value into a plain number or array, which would lose its gradient."


class Constant(NamedTuple):
    """A float or an array of floats that came into a graph. Whole numbers are steps, and have no gradient."""

    time: int
    value: Value


class Conversion:
    """One tracked value that left the graph. It holds no node, so that it keeps no graph alive."""

    advice = (
        f"{_LOSES} Keep it a Tensor: write np.exp for math.exp, np.stack([a, b]) for a list of Tensors, "
        "and `@` for X.dot(w). To hold the value fixed, write .data"
    )

    def __init__(self, node: Node, was_a_cost: bool = False) -> None:
        self.source, self.time, self.was_a_cost = node.order, now(), was_a_cost
        self.places = running_places()
        for leaf in _leaves_behind(node):
            PENDING.setdefault(leaf, deque(maxlen=_MOST_REMEMBERED)).append(self)

    def spoils(self, constants: Sequence[Constant], sweep: Sequence[Place]) -> bool:
        """Whether a graph with these constants, swept from there, may rest on the plain value."""
        if not self.has_newer(constants):
            return False
        from .flow import reaches  # it loads Python's parser, which few programs need

        found = reaches(self.places, sweep)
        return self.spoils_without_source() if found is None else found

    def has_newer(self, constants: Sequence[Constant]) -> bool:
        """Whether any constant, of those given newest first, may have come from the plain value."""
        written_out = {id(value) for place in self.places for value in place.code.co_consts}
        for constant in constants:
            if constant.time < self.time:
                break
            if id(constant.value) not in written_out:
                return True
        return False

    def spoils_without_source(self) -> bool:
        return not self.was_a_cost

    def refuse(self) -> TypeError:
        return TypeError(f"{described(self.places[0].line)} {self.advice}")


# By tracked leaf. An update gives a parameter a new leaf, so its old conversions are forgotten.
PENDING: weakref.WeakKeyDictionary[Node, deque[Conversion]] = weakref.WeakKeyDictionary()
ARGUMENTS: weakref.WeakSet[Node] = weakref.WeakSet()  # of a tl.grad inside another. They count as leaves
_SEEN: weakref.WeakKeyDictionary[Node, set[Node]] = weakref.WeakKeyDictionary()  # converted nodes' leaves


def check(root: Node, leaves: Iterable[Node]) -> None:
    """Refuse the leaves' gradients, if a conversion may have spoiled them."""
    pending = dict.fromkeys(conversion for leaf in leaves for conversion in list(PENDING.get(leaf, ())))
    if not pending:
        return
    constants = [constant for node in reversed(ancestors(root)) for constant in _constants(node)]
    sweep = running_places()
    for conversion in pending:
        if conversion.source == root.order:
            conversion.was_a_cost = True
        elif not root.requires_grad or conversion.spoils(constants, sweep):
            raise conversion.refuse()


def lost_gradient() -> TypeError:
    """The error for a conversion that is never harmless."""
    return TypeError(
        f"{learners_line()} {_LOSES} Leave out np.array, and write X @ w for X.dot(w), or "
        "frame.to_numpy() @ w for a DataFrame. For the values alone, write .data"
    )


def _leaves_behind(node: Node) -> set[Node]:
    def unseen_inputs(user: Node) -> list[Node]:  # so that watching a running total takes linear time
        if user in _SEEN:
            return []
        return [source for source in user.inputs if isinstance(source, Node) and source.requires_grad]

    behind = ancestors(node, inputs=unseen_inputs)
    leaves = {source for source in behind if source.op is None or source in ARGUMENTS}
    leaves = leaves.union(*[_SEEN.get(source, ()) for source in behind])
    if node not in leaves:
        _SEEN[node] = leaves
    return leaves


def _constants(node: Node) -> list[Constant]:
    if node.op is None:
        values = [] if node.requires_grad else [node.value]
    else:
        values = [source for source in node.inputs[: len(node.rules)] if not isinstance(source, Node)]
    return [Constant(node.order, value) for value in values if np.asarray(value).dtype.kind == "f"]
