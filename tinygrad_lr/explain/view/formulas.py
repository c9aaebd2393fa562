"""Each value as a formula in the names of other values."""

from collections.abc import Collection, Mapping

import numpy as np

from ...engine import operations as ops
from ...engine.types import Input
from ...symbolic import Graph, Symbol, Term
from .counts import find_division
from .items import Item


class Symbols:
    """One symbol for each item and for each count. `counts` names some of those, as m for 614."""

    def __init__(self, counts: Mapping[int, str]) -> None:
        self.graph, self.count_names = Graph(), counts
        self._made: dict[Item | int, Symbol] = {}
        self.graph.counts = {number: self.count(number) for number in counts}

    def of(self, item: Item) -> Symbol:
        if item not in self._made:
            varies = item.is_tracked or not item.value.shape  # which puts x after dz, in dz * x
            self._made[item] = self.graph.symbol(item.name, item.value, None, item, varies)
        return self._made[item]

    def count(self, number: int) -> Symbol:
        """Even with no name it is a symbol, so that algebra cannot turn / 4 into * 0.25."""
        if number not in self._made:
            name = self.count_names.get(number, str(number))
            self._made[number] = self.graph.symbol(name, number, requires_grad=False)
        return self._made[number]

    def nameless(self, value: Input, name: str = "array") -> Input:
        return self.graph.symbol(name, value) if isinstance(value, np.ndarray) else value


class Formulas:
    """Writes formulas in terms of the items in `named`. All other items are written out."""

    def __init__(self, symbols: Symbols, named: Collection[Item]) -> None:
        self.symbols, self.graph, self.named = symbols, symbols.graph, named
        self._values: dict[Item, Term] = {}

    def formula(self, item: Item) -> Term:
        """How the item's value is computed. A composite that is folded up goes by its name."""
        if not item.call or all(source in self.named for source in item.sources if source.op):
            return self.written_out(item)
        label, inputs, settings = item.call
        gaps = [f"{{{position}}}" for position in range(len(inputs))]
        formula = f"{label}({', '.join([*gaps, *(f'{name}={value}' for name, value in settings.items())])})"
        rules = [None] * len(inputs)
        row = ops.Operation(label, lambda *_: item.value, formula, *rules, shape=lambda *_: item.value.shape)
        # A composite may first turn its labels into floats, which nobody needs to read.
        given = [
            x.inputs[0] if x not in self.named and getattr(x, "op", None) is ops.ASTYPE else x for x in inputs
        ]
        return self.graph.build(row, *map(self.value, given))

    def written_out(self, item: Item) -> Term:
        assert item.op is not None
        return self.graph.build(item.op, *self.inputs(item))

    def inputs(self, item: Item) -> list[Input]:
        """Python worked out -1 / m before the graph saw it. Here it gets its m back."""
        inputs = list(map(self.value, item.inputs))
        if division := find_division(item, self.symbols.count_names):
            position, above, times, count = division
            below = self.symbols.count(count)
            below = below if times == 1 else ops.MULTIPLY(times, below)
            inputs[position] = below if item.op is ops.DIVIDE else ops.DIVIDE(above, below)
        return inputs

    def value(self, source: Input) -> Input:
        if not isinstance(source, Item):
            return source.item() if isinstance(source, np.generic) else source
        if source not in self._values:
            if source.is_range:
                self._values[source] = self.graph.constant(source.value)
            elif source in self.named or source.op is None:
                self._values[source] = self.symbols.of(source)
            else:
                self._values[source] = self.formula(source)
        return self._values[source]
