"""A term as the NumPy that a step shows, either with names or cut up so that numbers can take their place."""

import math
import re
from typing import NamedTuple

import numpy as np

from ...engine import operations as ops
from ...engine.types import Input, Key, Shape
from ...symbolic import Symbol, Term, Text, python
from ...symbolic.expressions import Expression
from ...symbolic.layout import as_fraction
from ...symbolic.textbook import is_range

_LONGEST_NUMBER = 15  # letters. A longer one was computed, and its last digits are noise
_PLAIN_NAME = re.compile(r"[\w.\[\]'′]+")


class Operand(NamedTuple):
    """An array in a formula."""

    name: str
    value: np.ndarray


class _Short(Expression):
    """NumPy has no expression for scatter and assign that a learner could read, so they go by name."""

    def write(self, term: Input) -> Text:
        if isinstance(term, float) and len(repr(term)) > _LONGEST_NUMBER and not as_fraction(term):
            term = math.e if term == math.e else float(f"{term:.10g}")
        return super().write(term)

    def constant(self, term: Term) -> Text:
        if len(term.shape) == 1 and is_range(term) and term.size in term.graph.counts:
            return Text(f"np.arange({term.graph.counts[term.size].name})")
        return super().constant(term)

    def scatter(self, values: str, shape: Shape, key: Key) -> str:
        return f"scatter({values}, {self.shape(shape)}, {self._positions(key)})"

    def assign(self, x: Term, values: Input, key: Key) -> Text:
        return Text(f"assign({self.write(x).text}, {self.write(values).text}, {self._positions(key)})")

    def _positions(self, key: Key) -> str:
        """Outside square brackets, a slice needs np.s_."""
        return ", ".join(
            f"np.s_[{self.write(part).text}]" if isinstance(part, slice) else self.write(part).text
            for part in key
        )


class _WithGaps(_Short):
    """Leaves a numbered gap for each array, and collects the arrays. X.T is one array."""

    def __init__(self) -> None:
        super().__init__()
        self.operands: list[Operand] = []

    def write(self, term: Input) -> Text:
        match term:
            case Symbol() if not term.name.isdigit():
                return self._gap(Operand(code(term), term.value))
            case Term(ops.TRANSPOSE, (Symbol() as matrix, None)):
                return self._gap(Operand(code(term), matrix.value.T))
        return super().write(term)

    def _gap(self, operand: Operand) -> Text:
        self.operands.append(operand)
        is_negative = not operand.value.shape and operand.value < 0  # so -2 squared reads (-2) ** 2
        return Text(f"\0{len(self.operands) - 1}\0", python.UNARY if is_negative else python.ATOM)


def code(term: Term) -> str:
    return _Short().write(term).text


def pieces(term: Term) -> list[str | Operand]:
    """The formula, cut at its arrays."""
    writer = _WithGaps()
    parts = writer.write(term).text.split("\0")
    return [writer.operands[int(part)] if index % 2 else part for index, part in enumerate(parts) if part]


def gradient_name(name: str) -> str:
    return f"d{name}" if _PLAIN_NAME.fullmatch(name) else f"d({name})"
