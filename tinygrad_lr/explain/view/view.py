"""Everything that the picture and the stepper need to know about one graph."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from ...capture.names import add_callers_lines, callers_variables, told_apart
from ...capture.record import check_is_graph, recording_of
from ...engine.graph import Node, ancestors
from ...engine.stable import route_of
from ...engine.tensor import Tensor
from ...engine.types import Value
from .counts import count_of_examples, name_of_count
from .flow import Flow
from .folds import fold, inside
from .formulas import Symbols
from .items import Call, Item, collect, name_the_rest
from .layers import FEWEST_TO_FOLD, find_layers
from .marks import Mark, find_marks
from .rules import Rules
from .standard import Piece, standard_pieces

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
        variables = _variables(J)
        add_callers_lines()
        self.items = collect(_newest(ancestors(J.node), last), variables)
        self.result = self.items[-1]
        heads = {item for item in self.items if item.name or item.node in kept}
        for item, name in told_apart(self.items).items():  # or a rule could read db = dz + dz
            item.name = name
        name_the_rest(self.items)
        self.pieces: dict[Item, Piece] = {}  # by their results
        for piece in standard_pieces(self.items):
            if not any(part.node in kept for part in piece.inner):
                self._make_one_box(piece, heads)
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
        self.examples = count_of_examples(self.items)
        self.symbols = Symbols(self._count_names(variables))
        self.folded = Rules(
            self.symbols, self.folds, self.items, self.flow, self.per_example, self.pieces.values()
        )
        self.opened = Rules(self.symbols, self.owners, self.items, self.flow, self.per_example)
        self.marks: dict[Item, list[Mark]] = {}
        for mark in find_marks(self.items, self.flow):
            self.marks.setdefault(mark.item, []).append(mark)

    def gradient(self, item: Item) -> np.ndarray | None:
        """The gradient of the result with respect to the item, on the scale at which it is shown."""
        if item.node is None or (gradient := self.flow.gradients.get(item.node)) is None:
            return None
        return gradient * self.per_example[item.node] if item.node in self.per_example else gradient

    def is_saturated(self, item: Item) -> bool:
        """Whether the engine keeps a stable route for this value. It does for NaN too, which is no rescue."""
        route = item.node and route_of(item.node)
        return route is not None and not np.isnan(route.value).any()

    def composites(self, items: Collection[Item]) -> list[tuple[str, list[Item]]]:
        """The label and the parts of each composite, such as sigmoid, that lies open among the items."""
        groups = [(item.call.label, [*inside(item), item]) for item in items if item.call]
        return [(label, parts) for label, parts in groups if all(part in items for part in parts)]

    def _make_one_box(self, piece: Piece, heads: set[Item]) -> None:
        self.pieces[piece.result] = piece
        heads -= set(piece.inner)
        if piece.axis is not None:
            piece.result.call = Call(piece.label, (piece.source,), {"axis": piece.axis})
        if piece.label in ("softmax", "ReLU") and piece.result.value.size > 1:
            heads |= {piece.source, piece.result}

    def _count_names(self, variables: Mapping[str, Value]) -> dict[int, str]:
        if self.examples is None:
            return {}
        recording = recording_of(self.J)
        own = recording.variables if recording else variables
        return {self.examples: name_of_count(self.examples, own, {item.name for item in self.items})}

    def _opened(self, unfold: Unfold) -> list[Item]:
        if isinstance(unfold, bool):
            return self.items if unfold else []
        names = {unfold} if isinstance(unfold, str) else set(unfold)
        known = list(dict.fromkeys(box.name for item, box in self.owners.items() if item is box))[::-1]
        if unknown := names - set(known):
            raise ValueError(f"cannot unfold {unknown.pop()!r}: the boxes are {', '.join(known[:40])}")
        return [item for item in self.items if self.owners[item].name in names]


def _variables(J: Tensor) -> dict[str, Value]:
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
