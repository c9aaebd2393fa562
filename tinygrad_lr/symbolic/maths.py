"""Writing terms as maths. One layout serves two notations: LaTeX, and Unicode on one line."""

from __future__ import annotations

import math
from functools import reduce
from itertools import pairwise

import numpy as np

from ..engine import operations as ops
from ..engine.graph import ancestors
from ..engine.types import Input, Key, Shape
from .appearance import (
    counts_up,
    is_number_like,
    is_outer,
    is_scaled,
    is_tall,
    needs_dot,
    seen,
    seen_factors,
    seen_shape,
    vector_parts,
    without_minus,
)
from .layout import as_fraction, is_number
from .loops import LOOP_SUM, STACK, Index, free_indices, in_order, is_total
from .notations import (
    ATOM,
    COMPARISON,
    ENTRYWISE,
    FRACTION,
    MATRIX,
    NEGATION,
    POWER,
    PRODUCT,
    SUM,
    Formula,
    Latex,
    Notation,
    Unicode,
)
from .python import literal
from .terms import Symbol, Term, behind_unit_axes, summed_axes
from .textbook import relu_of

_RELATIONS = {
    ops.LESS: "<",
    ops.LESS_EQUAL: "≤",
    ops.GREATER: ">",
    ops.GREATER_EQUAL: "≥",
    ops.EQUAL: "=",
    ops.NOT_EQUAL: "≠",
}
_FUNCTIONS = (ops.LOG, ops.TANH, ops.SIN, ops.COS)  # written without brackets, as in log A
_MOST_NUMBERS = 8  # of a constant array


def to_latex(term: Input, cost: str = "J") -> str:
    """`cost` is the name above the line in a gradient."""
    return Maths(Latex(), cost).write(term).text


def to_text(term: Input, cost: str = "J") -> str:
    return Maths(Unicode(), cost).write(term).text


class Maths:
    def __init__(self, notation: Notation, cost: str) -> None:
        self.notation, self.cost = notation, cost

    def write(self, term: Input) -> Formula:
        term = seen(term)
        if isinstance(term, Symbol):
            return self.symbol(term)
        if not isinstance(term, Term) or term.op is None:
            return self.constant(term.value if isinstance(term, Term) else term)
        return self.vector(term) or self.arithmetic(term) or self.along_axes(term) or self.function(term)

    def symbol(self, symbol: Symbol) -> Formula:
        if symbol.gradient_of is not None:
            return self.notation.derivative(self.notation.name(self.cost), self.symbol(symbol.gradient_of))
        indices = () if isinstance(symbol, Index) else in_order(free_indices(symbol))
        return self.notation.name(symbol.name, tuple(index.name for index in indices))

    def constant(self, value: Input) -> Formula:
        notation = self.notation
        if isinstance(value, np.ndarray) and value.shape:
            entries = [self.constant(entry) for entry in value.flat[:_MOST_NUMBERS]]
            entries += [notation.sign("…")] * (value.size > _MOST_NUMBERS)
            return notation.brackets(notation.listed(entries), "[]")
        value = value.item() if isinstance(value, np.ndarray | np.generic) else value
        if not isinstance(value, int | float):
            return notation.words(literal(value).text)
        if value < 0:
            return self.negative(self.constant(-value))
        if fraction := as_fraction(value):
            return notation.fraction(self.constant(fraction.numerator), self.constant(fraction.denominator))
        if value == math.e or not math.isfinite(value):
            return notation.sign({math.e: "e", math.inf: "∞"}[value]) if value > 0 else notation.words("NaN")
        # Six digits, unless the number looks typed, as 1 - 1e-12 does.
        text = f"{value:.15g}" if len(f"{value:.15g}") <= 15 else f"{value:.6g}"
        text = repr(value) if float(text) != value and float(text).is_integer() and value < 1e5 else text
        digits, _, exponent = text.partition("e")
        if not exponent:
            return Formula(digits)
        power = notation.power(Formula("10"), self.constant(int(exponent)))
        return power if digits == "1" else notation.joined(Formula(digits), "·", power, PRODUCT)

    def vector(self, term: Term) -> Formula | None:
        """The gradients of w[0] and of w[1:], each in its place, are the two parts of one vector."""
        entries = vector_parts(term)
        if entries is None:
            return None
        return self.notation.brackets(self.notation.listed([self.write(x) for x in entries]), "[]")

    def arithmetic(self, term: Term) -> Formula | None:
        notation, write = self.notation, self.write
        match term:
            case Term(ops.ADD | ops.SUBTRACT as op, (a, b)):
                right = notation.within(write(b), NEGATION + 1 if op is ops.SUBTRACT else SUM)
                right = notation.brackets(right) if right.negative else right
                return notation.joined(
                    notation.within(write(a), SUM), "+" if op is ops.ADD else "−", right, SUM
                )
            case Term(ops.NEGATIVE, (x,)):
                return self.negative(write(x))
            case Term(ops.MULTIPLY):
                return self.product(seen_factors(term))
            case Term(ops.DIVIDE, (a, b)):
                return self.quotient(a, b)
            case Term(ops.MATMUL, (a, b)):
                is_dot = len(a.shape) == len(b.shape) == 1
                left, right = self.matrix(a), self.matrix(b)
                left = notation.closed(notation.within(left, NEGATION if is_scaled(a) else MATRIX))
                right = notation.within(right, MATRIX + 1)
                dot = is_dot or needs_dot(a, b, right)
                return notation.joined(left, "·" if dot else "", right, min(MATRIX, left.binding))
            case Term(ops.POWER, (x, power)):
                return notation.power(notation.closed(notation.within(write(x), ATOM)), write(power))
            case Term(ops.TRANSPOSE, (x, None)):
                return notation.transposed(notation.closed(notation.within(write(x), ATOM)))
            case Term(op, (a, b)) if op in _RELATIONS:
                return notation.brackets(
                    notation.joined(write(a), _RELATIONS[op], write(b), COMPARISON), "[]"
                )
            case Term(ops.AND, inputs) if term.dtype == bool:
                return self.product(list(inputs))
            case Term(ops.INVERT, (x,)) if term.dtype == bool:
                return notation.joined(Formula("1"), "−", notation.within(write(x), PRODUCT), SUM)
        return None

    def negative(self, formula: Formula) -> Formula:
        notation = self.notation
        return notation.negative(notation.within(formula, NEGATION + 1))

    def matrix(self, term: Term) -> Formula:
        """In a matrix product, one number that is spread out is that number times a matrix of ones."""
        if term.op is not ops.BROADCAST_TO or term.inputs[0].size > 1 or term.size == 1:
            return self.write(term)
        ones = self.notation.sign("𝟏")
        return ones if is_number(term.inputs[0], 1) else self.times(self.write(term), "", ones)

    def product(self, factors: list[Input]) -> Formula:
        if factors[1:] and is_outer(seen_shape(factors[-1]), seen_shape(factors[-2])):
            factors = [*factors[:-2], factors[-1], factors[-2]]
        formula, shape = self.write(factors[0]), seen_shape(factors[0])
        if factors[1:] and is_number(factors[0], 0.5):
            formula = self.notation.fraction(Formula("1"), Formula("2"))
        for before, factor in pairwise(factors):
            right, other = self.write(factor), seen_shape(factor)
            if is_outer(shape, other):
                sign = ""
                if len(seen_shape(seen(factor))) == 1:
                    right = self.notation.transposed(self.notation.within(right, ATOM))
            elif math.prod(shape) > 1 and math.prod(other) > 1:
                sign = "⊙"
            else:
                sign = "·" if needs_dot(before, factor, self.notation.within(right, ENTRYWISE)) else ""
                sign = "·" if getattr(before, "gradient_of", None) and math.prod(other) == 1 else sign
            formula, shape = self.times(formula, sign, right), np.broadcast_shapes(shape, other)
        return formula

    def times(self, left: Formula, sign: str, right: Formula) -> Formula:
        notation = self.notation
        if sign == "⊙":  # beside it, a matrix product is in brackets
            left, right = (notation.brackets(x) if x.binding == MATRIX else x for x in (left, right))
        left = notation.closed(notation.within(left, NEGATION if left.negative else ENTRYWISE))
        right = notation.within(right, ENTRYWISE)
        binding = min(left.binding, right.binding, ENTRYWISE if sign == "⊙" else PRODUCT)
        return notation.joined(left, sign, right, binding)

    def quotient(self, above: Input, below: Input) -> Formula:
        """The minus sign goes in front, and so does a tall factor. 1/m stands before a sum or a product."""
        notation, factors = self.notation, seen_factors(above)
        if (first := without_minus(factors[0])) is not None:
            factors[0] = first
            return self.negative(self.fraction(factors, below))
        return self.fraction(factors, below) if notation.stacks else self.fraction([above], below)

    def fraction(self, factors: list[Input], below: Input) -> Formula:
        notation = self.notation
        tall = [x for x in factors if is_tall(x)] if notation.stacks else []
        inside = [x for x in factors if not any(x is each for each in tall)]
        if notation.stacks and is_number_like(below) and (tall or any(map(is_number_like, inside))):
            inside = [x for x in inside if is_number_like(x)]
            after = [x for x in factors if not any(x is each for each in inside)]
            front = notation.fraction(self.product(inside or [1]), self.write(below))
            return self.times(front, "", self.product(after)) if after else front
        fraction = notation.fraction(self.product(inside or [1]), self.write(below))
        if not tall:
            return fraction
        is_array = [math.prod(seen_shape(x)) > 1 for x in (*tall, *inside, below)]
        sign = "⊙" if any(is_array[: len(tall)]) and any(is_array[len(tall) :]) else "·"
        if not inside and not all(getattr(x, "gradient_of", None) for x in tall):
            return self.times(fraction, sign, self.product(tall))
        return self.times(self.product(tall), sign, fraction)

    def along_axes(self, term: Term) -> Formula | None:
        notation, write = self.notation, self.write
        match term:
            case Term(ops.SUM | ops.MAX as op, (x, _, _)):
                sign = "Σ" if op is ops.SUM else "max"
                return notation.big(sign, self.extent(term), None, self.argument(x, MATRIX))
            case Term(op, (body, index)) if op is LOOP_SUM:
                return notation.big("Σ", *self.turns(index), self.argument(body, MATRIX))
            case Term(op, (body, index, _)) if op is STACK:
                every = notation.words(f" for each {index.name}")
                return notation.brackets(write(body)._replace(text=write(body).text + every.text), "[]")
            case Term(ops.INDEX, (x, *key)):
                whole = notation.closed(notation.within(write(x), ATOM))
                return notation.subscript(whole, self.key(key))
            case Term(ops.SCATTER, (x, _, *key)):
                return notation.call(notation.subscript(notation.words("place"), self.key(key)), [write(x)])
            case Term(ops.ASSIGN, (x, values, *key)):
                name = notation.subscript(notation.words("set"), self.key(key))
                return notation.call(name, [write(x), write(values)])
        return None

    def extent(self, total: Term) -> Formula | None:
        """What a sum or a maximum runs over. Nothing is said if that is every entry."""
        x, axes = total.inputs[0], summed_axes(total)
        if total.size == 1 and x.op is not ops.SUM:
            picks = (part for part in ancestors(x) if part.op is ops.INDEX and part.size == x.size)
            return self.notation.name("i") if any(counts_up(k) for p in picks for k in p.inputs[1:]) else None
        lengths = [x.shape[axis] for axis in axes]
        if lengths == [total.graph.examples] and x.shape.count(lengths[0]) == 1:
            return self.notation.words("examples")
        named: dict[Shape, str] = {(0,): "column", (1,): "row"} if len(x.shape) == 2 else {}
        return self.notation.words(named.get(axes) or f"axis {', '.join(map(str, axes))}")

    def turns(self, index: Index) -> tuple[Formula, Formula]:
        """What stands below and above a sum. Maths counts all rows from 1, and only some as Python does."""
        start, stop = index.values.start, index.stop
        last = (ops.SUBTRACT(stop, 1) if isinstance(stop, Term) else stop - 1) if start else stop
        return self.notation.joined(self.write(index), "=", self.constant(start or 1), ATOM), self.write(last)

    def key(self, key: Key) -> Formula:
        # In A[np.arange(m), y], the two go together: row i, and column y[i].
        counts = any(map(counts_up, key))
        i = self.notation.name("i")

        def part_of(part: Input) -> Formula:
            if not (counts and isinstance(part, Term)):
                return self.write(part)
            whole = self.notation.within(self.write(behind_unit_axes(part)), ATOM)
            return i if counts_up(part) else self.notation.subscript(whole, i)

        return self.notation.listed([part_of(part) for part in key], tight=True)

    def function(self, term: Term) -> Formula:
        notation, write, op = self.notation, self.write, term.operation
        first = term.inputs[0]
        if op is ops.EXP:
            return notation.exponential(write(first))
        if op in (ops.SQRT, ops.ROOT):
            return notation.root(write(first))
        if op is ops.ABSOLUTE:
            return notation.brackets(write(first), "||")
        if op in _FUNCTIONS:
            return notation.big(op.name, None, None, self.argument(first, POWER))
        if is_total(op):
            parts = (notation.within(write(x), NEGATION + 1) for x in term.inputs)
            return reduce(lambda total, part: notation.joined(total, "+", part, SUM), parts)
        if x := relu_of(term):
            return write(ops.MAXIMUM(0, x))
        if op is ops.LOG1P:
            return write(ops.LOG(ops.ADD(1, first)))
        if op is ops.EXPM1:
            return write(ops.SUBTRACT(ops.EXP(first), 1))
        if op is ops.LOGADDEXP:
            powers = (1 if is_number(x, 0) else term.graph.build(ops.EXP, x) for x in term.inputs)
            return write(ops.LOG(reduce(ops.ADD, powers)))
        name = {ops.MAXIMUM: "max", ops.MINIMUM: "min"}.get(op, op.name)
        shown = term.inputs if op.name in ("cumsum", "transpose") else term.inputs[: len(op.rules)]
        return notation.call(notation.words(name), [write(x) for x in shown])

    def argument(self, term: Input, binding: int) -> Formula:
        """What follows log or Σ."""
        formula = self.write(term)
        is_fraction = formula.binding == FRACTION and binding < POWER
        return formula if is_fraction else self.notation.within(formula, binding)
