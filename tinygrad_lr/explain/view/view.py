"""Everything that the picture and the stepper need to know about one graph."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...capture.names import callers_variables, told_apart
from ...capture.record import check_is_graph, recording_of
from ...engine import operations as ops
from ...engine.graph import Node, ancestors
from ...engine.stable import route_of
from ...engine.tensor import Tensor
from .flow import Flow
from .folds import fold, inside
from .items import Item, collect, name_the_rest
from .layers import FEWEST_TO_FOLD, find_layers
from .marks import Mark, find_marks
from .rules import Rules
from .standard import standard_pieces

MOST_NODES = 10_000

Unfold = bool | str | Iterable[str]


class View:
    """The graph behind J, folded into boxes. `kept` are nodes that must have a box even without a name."""

    def __init__(
        self,
        J: Tensor,
        unfold: Unfold,
        last: int | None,
        kept: Collection[Node] = (),
        per_example: Mapping[Node, float] | None = None,
    ) -> None:
        check_is_graph(J, "a picture")
        self.J, self.per_example = J, per_example or {}
        nodes = ancestors(J.node)
        self.items = collect(_newest(nodes, last), _variables(J))
        self.result = self.items[-1]
        heads = {item for item in self.items if item.name or item.node in kept}
        if recording_of(J):  # or a rule could read db = dz + dz
            for item, name in told_apart(self.items).items():
                item.name = name
        name_the_rest(self.items)
        self.pieces = {piece.result: piece for piece in standard_pieces(self.items)}
        for piece in list(self.pieces.values()):
            if any(part.node in kept for part in piece.inner):
                del self.pieces[piece.result]
                continue
            heads -= set(piece.inner)
            if piece.label == "softmax":
                piece.result.call = ("softmax", (piece.source, piece.axis))
            if piece.label in ("softmax", "ReLU"):
                heads |= {piece.source, piece.result}
        self.owners = fold(self.items, heads)
        opened = set(self._opened(unfold))
        for item in opened:
            self.owners[item] = item
        self.folds: dict[Item, list[Item]] = {item: [] for item in self.items if self.owners[item] is item}
        for item in self.items:
            self.folds[self.owners[item]].append(item)  # so each fold ends with its own result

        self.layers = find_layers(self.items, self.owners)
        is_deep = len(self.layers) >= FEWEST_TO_FOLD and unfold is not True
        # The layers that are drawn as one box each, by their numbers from 1.
        self.folded_layers = {
            number: boxes
            for number, boxes in enumerate(self.layers, 1)
            if is_deep and opened.isdisjoint(boxes)
        }

        self.flow = Flow(J.node)
        self.folded = Rules(self.items, self.folds, self.flow, written := set(nodes))
        self.opened = Rules(self.items, self.owners, self.flow, written)
        self.marks: dict[Item, list[Mark]] = {}
        for mark in find_marks(self.items, self.flow):
            self.marks.setdefault(mark.item, []).append(mark)

    def gradient(self, item: Item) -> Any:
        """The gradient of the result with respect to the item, or None."""
        return None if item.node is None else self.flow.gradients.get(item.node)

    @cached_property
    def divisors(self) -> set[int]:
        """The whole numbers that something is divided by, such as the m of a mean. 2m counts as m too."""
        found = set()
        for item in self.items:
            for position, given in enumerate(item.inputs if item.op in (ops.MULTIPLY, ops.DIVIDE) else ()):
                value = given.value if isinstance(given, Item) else given
                if np.size(value) == 1 and (factor := abs(np.asarray(value).item())) > 1e-12:
                    divisor = factor if item.op is ops.DIVIDE and position == 1 else 1 / factor
                    found |= {
                        round(x) for x in (divisor, divisor / 2) if 1 < x < 1e12 and abs(x - round(x)) < 1e-6
                    }
        return found

    def is_saturated(self, item: Item) -> bool:
        """Whether the engine keeps a stable route for this value. It does for NaN too, which is no rescue."""
        route = item.node and route_of(item.node)
        return route is not None and not np.isnan(route.value).any()

    def composites(self, items: Collection[Item]) -> list[tuple[str, list[Item]]]:
        """The label and the parts of each composite, such as sigmoid, that lies open among the items."""
        groups = [(item.call[0], [*inside(item), item]) for item in items if item.call]
        return [(label, parts) for label, parts in groups if all(part in items for part in parts)]

    def _opened(self, unfold: Unfold) -> list[Item]:
        if isinstance(unfold, bool):
            return self.items if unfold else []
        names = {unfold} if isinstance(unfold, str) else set(unfold)
        known = list(dict.fromkeys(box.name for item, box in self.owners.items() if item is box))[::-1]
        if unknown := names - set(known):
            raise ValueError(f"cannot unfold {unknown.pop()!r}: the boxes are {', '.join(known[:40])}")
        return [item for item in self.items if self.owners[item].name in names]


def _variables(J: Tensor) -> dict[str, Any]:
    """Where names for plain arrays are looked for: in the recorded function, and then around the call."""
    recording = recording_of(J)
    own = recording.variables if recording else {}
    return {**own, **callers_variables(), **own}


def _newest(nodes: list[Node], last: int | None) -> list[Node]:
    if last is not None:
        if not isinstance(last, int) or last < 1:
            raise ValueError(f"last must be a number of operations, 1 or more, not {last!r}")
        nodes = [node for node in nodes if node.op is not None][-last:] or nodes
    if len(nodes) > MOST_NODES:
        raise ValueError(
            f"this graph has {len(nodes):,} nodes, and a picture holds at most {MOST_NODES:,}. "
            "Narrow the view: pass last=200 for the last 200 operations, or start from an earlier node"
        )
    return nodes
