"""The forward pass as definitions: a symbol for each named value, written with the symbols before it."""

from collections.abc import Mapping

import numpy as np

from ...capture.record import Recording
from ...engine import operations as ops
from ...engine.graph import Node, ancestors
from ...engine.tensor import Tensor
from ...engine.trees import arrays_in
from ...engine.types import Input, Value
from ...symbolic import Graph, Symbol, Term, symbols_in
from ...symbolic.loops import LOOP_SUM, STACK, Index, free_indices
from ...symbolic.terms import only_adds_unit_axes, with_definition
from ..view.items import Item, collect
from .arrays import PlainArrays, as_one_hot, as_positions
from .counts import Counts
from .naming import Origin, origin_of, stems_for_unnamed, tell_apart, variables_of, variables_that_hold
from .rolling import Roller, Summand

_LONGEST = 40  # a longer expression gets a name, and a shared one does at half of this
_ADDING = (ops.ADD, ops.SUBTRACT)


class Forward:
    """`cost` is the last symbol. `symbols` are all that it was computed from, oldest first."""

    def __init__(
        self, J: Tensor, recording: Recording | None, around: Mapping[str, Value], names: Mapping[Node, str]
    ) -> None:
        """`around` has the variables of the code that asked for the derivation."""
        self.graph = Graph()
        self.terms: dict[Item, Input] = {}
        self.sums: dict[Item, list[Summand]] = {}  # what a chain of additions has added so far
        self.rows: dict[Item, dict[int, Input]] = {}  # and what a chain of assignments has set
        variables = variables_of(recording) if recording else around
        self.items = collect(ancestors(J.node), variables)
        for item in self.items:
            item.name = names.get(item.node, item.name) if item.node else item.name
        self.is_recorded = recording is not None
        self.told_apart = (
            {*names, *(x.node for x in arrays_in(dict(variables)) if isinstance(x, Tensor))}
            if recording
            else set(names)
        )
        self.merged: dict[tuple[str, Term], Symbol] = {}
        self.stems = stems_for_unnamed(self.items)
        self.arrays = PlainArrays(self.graph, variables)

        for item in self.items:
            if item.op is None and item.is_tracked:
                self.terms[item] = self._symbol(item, None, "param")
            elif item.op is None and item.name:
                self.terms[item] = self.arrays.named(item.name, item.value, item.node)
        leaves = list(self.terms.values())
        for name in recording.arguments if recording else ():
            if name in self.arrays.variables:  # the cost may use only its length
                leaves.append(self.arrays.named(name, self.arrays.variables[name]))
        self.counts = Counts(self.graph, J, list(dict.fromkeys(leaves)), variables, recording)
        self.roller = Roller(self.counts, self.arrays, {item.name for item in self.items})
        for item in self.items:
            if item not in self.terms:
                self.terms[item] = self._computed(item, item.op) if item.op else self.arrays.unnamed(item)

        self.cost: Symbol = self.terms[self.items[-1]]
        everything = ancestors(self.cost, inputs=with_definition)
        self.symbols = [x for x in everything if isinstance(x, Symbol) and not isinstance(x, Index)]
        reached = {origin_of(symbol).node for symbol in self.symbols}
        self.unused = [  # parameters that the cost does not depend on
            self.graph.symbol(name, leaf.value, None, Origin(leaf.node))
            for name, leaf in (recording.wrt if recording else {}).items()
            if leaf.node not in reached
        ]
        self.symbols = [*self.unused, *self.symbols]
        self.graph.symbols = list(self.symbols)
        self.variables = variables_that_hold(self.symbols, variables if recording else None)
        tell_apart(self.symbols, taken={*(variables if recording else ()), *self.counts.names})

    def _symbol(self, item: Item, definition: Term | None, stem: str) -> Symbol:
        origin = Origin(item.node, not item.name, only_shortens=not item.name and stem.islower())
        symbol = self.graph.symbol(item.name or stem, item.value, definition, origin, item.is_tracked)
        free_indices(symbol)  # found now, from those of the symbols before it, it needs no deep recursion
        return symbol

    def _computed(self, item: Item, op: ops.Operation) -> Term:
        inputs: list[Input] = []
        for source in item.inputs:
            inputs.append(self._input(item, source, inputs, is_setting=len(inputs) >= len(op.rules)))
        term = self._as_loop(item, inputs) or self._built(item, op, inputs)
        if item is self.items[-1]:
            return self._symbol(item, term, "J")
        if item.name and not item.is_tracked and any(origin_of(x).made_up for x in symbols_in(term)):
            return self.arrays.named(item.name, item.value, item.node)  # its own name says more
        is_long = term.length > _LONGEST / min(len(item.users) or 1, 2)
        is_named = item.name and not _is_draft_of_cost(item, self.items[-1])
        if is_named or item in self.stems or is_long:
            return self._one_for_all(item, term)
        return term

    def _one_for_all(self, item: Item, term: Term) -> Symbol:
        """A cost may call sigmoid(X @ w) twice. Unless the learner tells the two apart, they are one."""
        stem = self.stems.get(item, "u")
        if item.node in self.told_apart or (item.name and not self.is_recorded):
            return self._symbol(item, term, stem)
        if (known := self.merged.get((item.name, term))) is None:
            return self.merged.setdefault((item.name, term), self._symbol(item, term, stem))
        known.about = origin_of(known)._replace(node=None)  # its gradient is that of no single node
        return known

    def _input(self, item: Item, source: Input, before: list[Input], is_setting: bool) -> Input:
        if isinstance(source, Item):
            return self.terms[source]
        source = source.item() if isinstance(source, np.generic) else source
        source = float(source) if isinstance(source, float) else source
        return source if item.node is None or is_setting else self.counts.term_for(item.node, before, source)

    def _built(self, item: Item, op: ops.Operation, inputs: list[Input]) -> Term:
        first = inputs[0]
        starts_total = op in _ADDING and _is_typed_zero(item.inputs[0])
        if starts_total and getattr(inputs[1], "shape", None) == item.value.shape:
            return inputs[1] if op is ops.ADD else ops.NEGATIVE(inputs[1])  # Python's sum starts from 0
        if op is ops.SUM and first.op is STACK and len(first.shape) == 1 and not item.value.shape:
            return LOOP_SUM(*first.inputs[:2])
        if op is ops.INDEX:
            inputs = [first, *as_positions(inputs[1:])]
        term = as_one_hot(self.graph.build(op, *inputs))
        return term if term.shape == item.value.shape else ops.BROADCAST_TO(term, item.value.shape)

    def _as_loop(self, item: Item, inputs: list[Input]) -> Term | None:
        """The item as one sum or one array, if it is the last step of a loop."""
        if item.op in _ADDING:
            earlier = self.sums.pop(item.inputs[0], None) if isinstance(item.inputs[0], Item) else None
            summands = earlier or ([] if _is_typed_zero(item.inputs[0]) else [(1, inputs[0])])
            summands.append((1 if item.op is ops.ADD else -1, inputs[1]))
            if _goes_on(item, _ADDING):
                self.sums[item] = summands
                return None
            total = self.roller.sum(summands)
            return total if total is not None and total.shape == item.value.shape else None
        rows = None
        if item.op is ops.ASSIGN and len(inputs) == 3 and type(inputs[2]) is int:
            assigned = self.rows.pop(item.inputs[0], {}) | {inputs[2]: inputs[1]}
            if _goes_on(item, (ops.ASSIGN,)):
                self.rows[item] = assigned
            elif sorted(assigned) == list(range(len(item.value))):
                rows = [assigned[at] for at in sorted(assigned)]
        elif _joins_rows(item) and all(map(only_adds_unit_axes, inputs[:-1])):
            rows = [row.inputs[0] for row in inputs[:-1]]
        array = self.roller.stack(rows) if rows else None
        if array is None or array.size != item.value.size:
            return None
        return array if array.shape == item.value.shape else ops.RESHAPE(array, item.value.shape)


def _joins_rows(item: Item) -> bool:
    return item.op is not None and item.op.name == "concatenate" and item.inputs[-1] == 0


def _is_typed_zero(source: Input) -> bool:
    """The 0 that a total starts from. A label that is 0 would be a NumPy number."""
    return type(source) in (int, float) and source == 0


def _goes_on(item: Item, chain: tuple[ops.Operation, ...]) -> bool:
    """Whether the item is only one step of a longer chain, as a running total is."""
    name = item.name
    while len(item.users) == 1 and item.users[0].op in chain and item.users[0].inputs[0] is item:
        item = item.users[0]
        if item.name or not name:
            return not name or item.name == name
    return False


def _is_draft_of_cost(item: Item, cost: Item) -> bool:
    """As in `cost = cost / m`, or `return np.squeeze(cost)`."""
    return (
        item.users == [cost]
        and item.value.size == 1
        and (bool(cost.op and cost.op.moves) or item.name == cost.name)
    )
