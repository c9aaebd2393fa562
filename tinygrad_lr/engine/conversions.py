"""Tracked values that became plain numbers, and the backward passes that this would spoil.

In `w * math.exp(w)`, Python turns w into a float, and the graph sees only a constant: half of the gradient
is lost. But printing a cost turns it into a float too, and that is harmless. The two cannot be told apart at
the time. So a conversion is remembered, and a later backward pass to the same leaves is refused if its graph
took in a constant that may have come from it.
"""

from __future__ import annotations

import re
import weakref
from collections import deque
from collections.abc import Iterable
from types import FrameType

import numpy as np

from .arrays import identical
from .core.node import Line, Node
from .graph import ancestors, now
from .lines import described, learners_frame, line_of
from .types import Value

_MOST_REMEMBERED = 256  # for one leaf
_CALLERS = 6
_SHORTEST_FORMULA = 5  # operations. Two shorter runs of them can be alike by chance
_SHOWS = re.compile(r"(print\(|assert |if |elif |while |(plt|ax\w*|log\w*)\.\w+\()")
_KEEPS = re.compile(r"[\w.\[\]'\"]+\.append\([\[(]?float\(")
_ADVICE = (
    "turns a tracked value into a plain number or array, which would lose its gradient. Keep it a Tensor: "
    "write np.exp for math.exp, np.stack([a, b]) for a list of Tensors, and `@` for X.dot(w)"
)


class Conversion:
    """One tracked value that left the graph. It holds no node, so that it keeps no graph alive."""

    advice = f"{_ADVICE}. To only look at the value, write .data"

    def __init__(self, node: Node, by_float: bool = True) -> None:
        self.by_float = by_float  # and not by NumPy, which converts the entries of a list
        self.source, self.value, self.time = node.order, node.value, now()
        frame = learners_frame()
        self.line: Line = line_of(frame)
        self.statement = "" if frame.f_code.co_name == "<lambda>" else self.line.text
        self.older = _older_floats(frame)
        leaves, self.formula = _leaves_and_formula(node)
        for leaf in leaves:
            PENDING.setdefault(leaf, deque(maxlen=_MOST_REMEMBERED)).append(self)

    def spoils(self, nodes: list[Node], in_grad: bool) -> bool:
        """Whether the graph of these nodes may have been computed from the plain value."""
        operations = [node for node in nodes if node.op and node.requires_grad]
        began_later = all(node.order > self.time for node in operations)
        if _SHOWS.match(self.statement) or (began_later and _KEEPS.match(self.statement)):
            return False
        constants = [value for _, value in self.constants_since(nodes)]
        formula = tuple(node.op for node in operations[: len(self.formula)])
        if began_later and self.by_float and formula == self.formula and len(formula) >= _SHORTEST_FORMULA:
            # It was the same cost on other data, as when a test cost is logged. Only that very number counts.
            return any(
                np.size(x) == 1 and (x == self.value or np.isclose(x * self.value, 1)) for x in constants
            )
        return bool(constants)

    def constants_since(self, nodes: list[Node]) -> list[tuple[Node, Value]]:
        """The constants that came in after the conversion and may be newer than it, with their users."""
        earlier = [value for node in nodes if node.order < self.time for value in _constants(node)]
        return [
            (node, value)
            for node in nodes
            if node.order > self.time
            for value in _constants(node)
            if not any(value is older for older in self.older)
            and not any(_same_array(value, old) for old in earlier)
        ]

    def refuse(self) -> TypeError:
        return TypeError(f"{described(self.line)} {self.advice}")


# By tracked leaf. An update gives a parameter a new leaf, so its old conversions are forgotten.
PENDING: weakref.WeakKeyDictionary[Node, deque[Conversion]] = weakref.WeakKeyDictionary()
ARGUMENTS: weakref.WeakSet[Node] = weakref.WeakSet()  # of a tl.grad inside another. They count as leaves
_SEEN: weakref.WeakKeyDictionary[Node, set[Node]] = weakref.WeakKeyDictionary()  # converted nodes' leaves


def check(root: Node, leaves: Iterable[Node], in_grad: bool = False) -> None:
    """Refuse the leaves' gradients, if a conversion may have spoiled them."""
    pending = [found for leaf in leaves if (found := PENDING.get(leaf))]
    if not pending:
        return
    nodes = ancestors(root)
    for conversion in dict.fromkeys(conversion for found in pending for conversion in list(found)):
        result_is_plain = not root.requires_grad
        if result_is_plain or (conversion.source != root.order and conversion.spoils(nodes, in_grad)):
            raise conversion.refuse()
    # What was converted from this graph was a cost or a part of one, and later graphs are free of it.
    swept = {node.order for node in nodes if node.op}
    for found in pending:
        for conversion in [conversion for conversion in list(found) if conversion.source in swept]:
            found.remove(conversion)


def lost_gradient() -> TypeError:
    """The error for a conversion that is never harmless."""
    return TypeError(
        f"{described(line_of(learners_frame()))} {_ADVICE}. Leave out np.array, and for a DataFrame write "
        "frame.to_numpy() @ w. To only look at the values, write .data"
    )


def _leaves_and_formula(node: Node) -> tuple[set[Node], tuple[object, ...]]:
    """The tracked leaves behind a node, and its operations in order."""

    def unseen_inputs(user: Node) -> list[Node]:  # so that watching a running total takes linear time
        if user in _SEEN and user is not node:
            return []
        return [source for source in user.inputs if isinstance(source, Node) and source.requires_grad]

    behind = ancestors(node, inputs=unseen_inputs)
    leaves = {source for source in behind if source.op is None or source in ARGUMENTS}
    leaves = leaves.union(*[_SEEN.get(source, ()) for source in behind])
    if node not in leaves:
        _SEEN[node] = leaves
    return leaves, tuple(source.op for source in behind if source.op)


def _constants(node: Node) -> list[Value]:
    """The floats that came into the graph at this node. Whole numbers are steps, and have no gradient."""
    if node.op is None:
        values = [] if node.requires_grad else [node.value]
    else:
        values = [source for source in node.inputs[: len(node.op.rules)] if not isinstance(source, Node)]
    return [value for value in values if np.asarray(value).dtype.kind == "f"]


def _same_array(a: Value, b: Value) -> bool:
    """Two equal numbers may be a chance, but two equal arrays are not."""
    return a is b or (np.size(a) > 1 and np.size(b) > 1 and (identical(a, b) or identical(a, b.T)))


def _older_floats(frame: FrameType | None) -> list[float]:
    """Floats that were there before the conversion: those that the running code spells out, or names."""
    known: list[object] = []
    for _ in range(_CALLERS):
        if frame is not None:
            known += [*frame.f_code.co_consts, *map(frame.f_globals.get, frame.f_code.co_names)]
            frame = frame.f_back
    return [value for value in known if type(value) is float]
