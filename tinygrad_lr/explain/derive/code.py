"""A line as NumPy that holds at any size, in the names that the learner's function has."""

import keyword
import re

from ...engine.types import Shape, Value
from ...symbolic import Symbol, Term, Text
from ...symbolic.expressions import Expression
from ...symbolic.loops import Index, free_indices, in_order
from ...symbolic.python import ATOM
from .reading import Forward

_PATH = re.compile(r"([^\W\d]\w*)(\.[^\W\d]\w*|\[\d+\])*")  # such as layers[0].W
_LONGEST_DEFINITION = 600  # letters. Past this a value goes by its name, although no variable holds it


class Code(Expression):
    def __init__(self, forward: Forward) -> None:
        super().__init__()
        self.forward, self.counts = forward, forward.counts
        self.variables: dict[str, Value] = {}  # the value of each name that has been written
        self.target: Symbol = forward.cost
        self._written: dict[Symbol, Text] = {}
        for symbol in forward.symbols:  # oldest first, so that no definition has far to look back
            self.symbol(symbol)

    def of_gradient(self, symbol: Symbol, term: Term) -> str:
        """Inside a loop, the gradient is an array with one entry for each turn."""
        self.target = symbol
        text = self.write(term)
        for index in reversed(in_order(free_indices(symbol))):
            text = Text(f"np.array([{self.each(text, index)}])")
        return text.text

    def write(self, term: Value) -> Text:
        if (
            isinstance(term, Term)
            and term.op is not None
            and term.op.formula is None
            and term.op.shape is None
        ):
            self.variables[term.op.name] = term.op.forward
        return super().write(term)

    def symbol(self, symbol: Symbol) -> Text:
        if isinstance(symbol, Index):
            return Text(symbol.name)
        if (of := symbol.gradient_of) is not None:
            turns = "".join(f"[{self.position(index)}]" for index in in_order(free_indices(of)))
            return Text(identifier(f"d{of.name}") + turns)
        if symbol in self.counts.measured:
            return Text(self.length_of(*self.counts.measured[symbol]))
        if symbol in self.counts.made_up:
            return Text(self.size(int(symbol.value)))
        if symbol.definition is not None and symbol not in self.forward.variables:
            if symbol not in self._written:
                self._written[symbol] = self.write(symbol.definition)
            if len(self._written[symbol].text) <= _LONGEST_DEFINITION or free_indices(symbol):
                return self._written[symbol]
        name = self.forward.variables.get(symbol, symbol.name)
        name = name if _is_path(name) else identifier(name)
        self.variables[name] = symbol.value[()]
        return Text(name)

    def size(self, length: int) -> str:
        counts = self.counts
        if length not in counts.lengths:
            return str(length)
        symbol = counts.graph.counts.get(length)
        name = symbol.name if symbol else counts.own_name(length)
        if name and (name == "m" or symbol not in counts.made_up):
            self.variables[name] = length
            return name
        leaf = next(leaf for leaf in counts.leaves if length in leaf.shape)
        return self.length_of(leaf, leaf.shape.index(length))

    def classes(self, shape: Shape, axis: int) -> str:
        """There may be as many classes as examples, so they are counted on the array that they belong to."""
        if shape[axis] != self.counts.examples and (name := self.counts.own_name(shape[axis])):
            self.variables[name] = shape[axis]
            return name
        alike = [x for x in self.forward.symbols if x.shape == shape and x.requires_grad]
        held = [x for x in alike if x in self.forward.variables]
        if not held and (shape[axis] != self.counts.examples or not alike):
            return self.size(shape[axis])
        return self.length_of((held or alike)[-1], axis % len(shape))

    def length_of(self, array: Term, axis: int | None) -> str:
        return self.write(array).within(ATOM) + (".size" if axis is None else f".shape[{axis}]")

    def shape(self, shape: Shape) -> str:
        for symbol in (self.target, *reversed(self.forward.variables)):
            if symbol.shape == shape and symbol.size > 1 and symbol in self.forward.variables:
                return f"{self.symbol(symbol).text}.shape"
        return super().shape(shape)


def identifier(name: str) -> str:
    """A name may be any text. In code it is only ever one variable."""
    word = "".join(letter if f"x{letter}".isidentifier() else "_" for letter in name)
    return word if word.isidentifier() and not keyword.iskeyword(word) and word != "np" else f"x_{word}"


def _is_path(name: str) -> bool:
    found = _PATH.fullmatch(name)
    return found is not None and identifier(found[1]) == found[1]
