"""Writing a whole term as one NumPy expression, which needs only `np` and the term's own symbols."""

import math
import re
from collections.abc import Callable

import numpy as np

from ..engine import operations as ops
from ..engine.types import Input, Key, Shape
from . import python
from .layout import as_fraction
from .loops import LOOP_SUM, STACK, Index, free_indices, in_order
from .python import ATOM, COMPARISON, PRODUCT, Text, literal
from .terms import Symbol, Term
from .textbook import ONE_HOT, is_range

_PLAIN_NAME = re.compile(r"[\w.\[\]'′]+")


def to_python(term: Input, spell: Callable[[Symbol], Text] | None = None) -> str:
    """`spell` writes each symbol, where something other than its name is wanted."""
    return Expression(spell).write(term).text


class Expression:
    """Override `symbol`, `shape` and `size` for code that holds at other sizes too."""

    def __init__(self, spell: Callable[[Symbol], Text] | None = None) -> None:
        self.spell = spell or self.symbol

    def symbol(self, symbol: Symbol) -> Text:
        if (of := symbol.gradient_of) is not None:
            name = symbol.name if _PLAIN_NAME.fullmatch(of.name) else f"d({of.name})"
            return Text(name + "".join(f"[{self.position(i)}]" for i in in_order(free_indices(symbol))))
        return Text(symbol.name, ATOM if _PLAIN_NAME.fullmatch(symbol.name) else COMPARISON)

    def position(self, index: Index) -> str:
        """Which turn of its loop this is."""
        return f"{index.name} - {index.values.start}" if index.values.start else index.name

    def size(self, length: int) -> str:
        return str(length)

    def shape(self, shape: Shape) -> str:
        return _tuple(list(map(self.size, shape)))

    def classes(self, shape: Shape, axis: int) -> str:
        """The number of classes, for a one-hot matrix of this shape that has them along this axis."""
        return self.size(shape[axis])

    def write(self, term: Input) -> Text:
        if isinstance(term, Symbol):
            return self.spell(term)
        if not isinstance(term, Term):
            return number(term)
        if term.op is None:
            return self.constant(term)
        if special := self.arithmetic(term) or self.reshaping(term) or self.loop(term):
            return special
        return python.write(term.op, [self.write(x) for x in term.inputs])

    def constant(self, term: Term) -> Text:
        if not term.shape:
            return number(term.value[()])
        if is_range(term):
            key = ", ".join(":" if length > 1 else "None" for length in term.shape)
            return Text(f"np.arange({self.size(term.size)})" + (f"[{key}]" if term.shape[1:] else ""))
        if term.shape[1:] == term.shape[:1] and np.array_equal(term.value, np.eye(term.shape[0])):
            return Text(f"np.eye({self.size(term.shape[0])})")
        return Text(f"np.array({_nested(term.value.tolist())})")

    def arithmetic(self, term: Term) -> Text | None:
        match term:
            case Term(ops.NEGATIVE, (x,)):
                inside = self.write(x)
                if inside.binding == PRODUCT and _can_take_minus(x):  # -a / b needs no brackets
                    return Text(f"-{inside.text}", PRODUCT)
                return python.write(ops.NEGATIVE, [inside])
            case Term(ops.MULTIPLY, (Term(ops.MATMUL) as a, b)):
                return python.write(ops.MULTIPLY, [Text(f"({self.write(a).text})"), self.write(b)])
            case Term(ops.MATMUL, (Term(ops.MULTIPLY | ops.DIVIDE) as a, b)):
                return python.write(ops.MATMUL, [Text(f"({self.write(a).text})"), self.write(b)])
            case Term(ops.ASTYPE, (x, "float64")):
                inside = self.write(x)
                return Text(
                    f"{inside.within(ATOM)}.astype(float)" if x.shape else f"np.float64({inside.text})"
                )
            case Term(op, (labels, _)) if op is ONE_HOT:
                return python.write(op, [self.write(labels), Text(self.classes(term.shape, -1))])
            case Term(ops.TRANSPOSE, (Term(op, (labels, _)), None)) if op is ONE_HOT:
                rows = python.write(op, [self.write(labels), Text(self.classes(term.shape, 0))])
                return Text(f"{rows.text}.T")
        return None

    def reshaping(self, term: Term) -> Text | None:
        match term:
            case Term(ops.RESHAPE | ops.BROADCAST_TO, (x, _)) if x.shape == term.shape:
                return self.write(x)
            case Term(ops.BROADCAST_TO, (x, shape)) if x.constant and x.dtype.kind in "iu":
                return Text(f"np.full({shape}, {x.value})")  # positions, such as [1, 1]
            case Term(ops.BROADCAST_TO, (x, _)) if x.size != term.size or not x.shape:
                function = "np.broadcast_to({}, {})" if x.shape else "np.full({1}, {0})"
                return Text(function.format(self.write(x).text, self.shape(term.shape)))
            case Term(ops.RESHAPE | ops.BROADCAST_TO, (x, _)):
                shape = self.shape(term.shape)
                if sum(length > 1 for length in term.shape) == 1:
                    shape = _tuple(["-1" if length > 1 else "1" for length in term.shape])
                if not x.shape:  # a Python number has no methods
                    return Text(f"np.reshape({self.write(x).text}, {shape})")
                bare = shape[1:-1].rstrip(",") if shape.startswith("(") and term.shape else shape
                return Text(f"{self.write(x).within(ATOM)}.reshape({bare})")
            case Term(ops.SCATTER, (values, shape, *key)):
                return Text(self.scatter(self.write(values).text, shape, key))
            case Term(ops.ASSIGN, (x, values, *key)):
                return self.assign(x, values, key)
        return None

    def loop(self, term: Term) -> Text | None:
        if term.op is LOOP_SUM:
            return Text(f"sum({self.each(self.write(term.inputs[0]), term.inputs[1])})")
        if term.op is STACK:
            return Text(f"np.array([{self.each(self.write(term.inputs[0]), term.inputs[1])}])")
        return None

    def each(self, body: Text, index: Index) -> str:
        start = f"{index.values.start}, " if index.values.start else ""
        return f"{body.text} for {index.name} in range({start}{self.write(index.stop).text})"

    def key(self, key: Key) -> str:
        return ", ".join(self.write(part).text for part in key) or "()"

    def scatter(self, values: str, shape: Shape, key: Key) -> str:
        """Zeros, with the values added at the key. For slices, that is the values with zeros around them."""
        if all(type(part) is int or (isinstance(part, slice) and part.step in (None, 1)) for part in key):
            whole = [*key, *[slice(None)] * (len(shape) - len(key))]
            widths = list(map(self.zeros_around, whole, shape))
            if lost := [str(axis) for axis, part in enumerate(whole) if type(part) is int]:
                values = f"[{values}]" if lost == ["0"] else f"np.expand_dims({values}, {_tuple(lost)})"
            return f"np.pad({values}, {widths[0] if len(widths) == 1 else _tuple(widths)})"
        size, whole_shape = " * ".join(map(self.size, shape)) or "1", self.shape(shape)
        positions = f"np.arange({size}).reshape({whole_shape})[{self.key(key)}]"
        return f"np.bincount(np.ravel({positions}), np.ravel({values}), {size}).reshape({whole_shape})"

    def zeros_around(self, part: int | slice, length: int) -> str:
        """How many zeros go before the part, and after it."""
        given = part if isinstance(part, slice) else slice(part, part + 1 or None)
        start, stop, _ = given.indices(length)
        before = f"{self.size(length)} - {length - start}" if (given.start or 0) < 0 else str(start)
        after = str(length - max(start, stop))
        if given.stop is not None and 0 <= given.stop <= length and self.size(length) != str(length):
            after = f"{self.size(length)} - {max(start, stop)}"
        return f"({before}, {after})"

    def assign(self, x: Term, values: Input, key: Key) -> Text:
        """x after x[key] = values. An expression cannot assign, so this finds where each entry comes from."""
        whole, picked = self.write(x).text, ops.INDEX(x, *key).shape
        chosen = self.scatter(f"np.ones({self.shape(picked)})" if picked else "1", x.shape, key)
        if getattr(values, "size", 1) == 1:
            return Text(f"np.where({chosen} > 0, {self.write(values).text}, {whole})")
        if not any(isinstance(part, Term) and part.shape and part.dtype != bool for part in key):
            spread = f"np.broadcast_to({self.write(values).text}, {self.shape(picked)})"
            return Text(f"np.where({chosen} > 0, {self.scatter(spread, x.shape, key)}, {whole})")
        # A position may come twice, and then only the last value stays.
        change = "(lambda x, key, values: x.__setitem__(key, values) or x)"
        return Text(f"{change}(np.array({whole}), np.s_[{self.key(key)}], {self.write(values).text})")


def number(value: Input) -> Text:
    """A number or a setting. A fraction is written as one: 1 / 3."""
    if isinstance(value, float | np.floating):
        if fraction := as_fraction(float(value)):
            return Text(f"{fraction.numerator} / {fraction.denominator}", PRODUCT)
        if value == math.e:
            return Text("np.e")
    return literal(value)


def _can_take_minus(product: Input) -> bool:
    """NumPy cannot negate truth values, and unsigned numbers wrap around."""
    while isinstance(product, Term) and product.op in (ops.MULTIPLY, ops.DIVIDE, ops.MATMUL):
        product = product.inputs[0]
    if not isinstance(product, Term):
        return product >= 0
    return product.dtype.kind in "fi" and product.op is not ops.NEGATIVE


def _nested(entries: Input) -> str:
    return f"[{', '.join(map(_nested, entries))}]" if isinstance(entries, list) else literal(entries).text


def _tuple(parts: list[str]) -> str:
    return f"({', '.join(parts)}{',' * (len(parts) == 1)})"
