"""Formulas as trees, which can be written with names, with numbers or with shapes."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ...engine import operations as ops
from ...symbolic import python as _formula
from ...symbolic.python import Text
from .items import Item, OneOver

_PLAIN_NAME = re.compile(r"[\w.\[\]'′]+")
_LARGEST_DENOMINATOR = 10**8


@dataclass(frozen=True, eq=False)
class Term:
    """An operation or a composite on other terms, a named array, or a constant."""

    shape: tuple[int, ...] = ()
    op: ops.Operation | None = None
    inputs: tuple[Term, ...] = ()
    name: str = ""  # of the array, or of the composite
    value: Any = None  # the array, or the constant
    item: Item | None = None  # whose value this is, if anyone's
    slope_of: Item | None = None  # whose gradient this is, if anyone's

    @cached_property
    def size(self) -> int:
        return 1 + sum(term.size for term in self.inputs)

    @property
    def is_array(self) -> bool:
        return bool(self.name) and not self.inputs

    def equals(self, number: float) -> bool:
        return not self.name and isinstance(self.value, int | float) and self.value == number


def array(name: str, value: Any, item: Item | None = None) -> Term:
    return Term(np.shape(value), name=name, value=value, item=item)


def unnamed(operand: Any) -> Term:
    return array("array", operand) if isinstance(operand, np.ndarray) else Term(value=operand)


def gradient_name(name: str) -> str:
    return f"d{name}" if _PLAIN_NAME.fullmatch(name) else f"d({name})"


def by_name(term: Term) -> Text:
    plain = _PLAIN_NAME.fullmatch(term.name) or (term.name.startswith("d(") and term.name.endswith(")"))
    return Text(term.name, _formula.ATOM if plain else _formula.COMPARISON)


def write(term: Term, spell: Callable[[Term], Text] = by_name) -> Text:
    """The term as Python, with `spell` writing each array."""
    if term.is_array:
        return spell(term)
    inputs = [write(inner, spell) for inner in term.inputs]
    if term.name:
        return Text(f"{term.name}({', '.join(given.text for given in inputs)})")
    if term.op is None:
        return _constant(term.value)
    if term.op is ops.NEGATIVE and inputs[0].binding == _formula.PRODUCT and inputs[0].text[0] != "-":
        return Text(f"-{inputs[0].text}", _formula.PRODUCT)
    if term.op in (ops.SCATTER, ops.ASSIGN):  # outside square brackets, a slice needs np.s_
        inputs = [
            Text(f"np.s_[{given.text}]") if isinstance(inner.value, slice) else given
            for inner, given in zip(term.inputs, inputs, strict=True)
        ]
    return _formula.write(term.op, inputs)


def pieces(term: Term) -> list[str | Term]:
    """The formula cut at its arrays, so that each can be shown as numbers. X.T is shown transposed."""
    arrays: list[Term] = []

    def placeholder(found: Term) -> Text:
        arrays.append(found)
        negative = not found.shape and found.value < 0  # so -2 squared reads (-2) ** 2
        return Text(f"\0{len(arrays) - 1}\0", _formula.UNARY if negative else _formula.ATOM)

    parts = write(_with_transposes_done(term), placeholder).text.split("\0")
    return [arrays[int(part)] if index % 2 else part for index, part in enumerate(parts) if part]


def _with_transposes_done(term: Term) -> Term:
    if term.op is ops.TRANSPOSE and term.inputs[0].is_array and term.inputs[1].value is None:
        return array(write(term).text, term.inputs[0].value.T)
    if not term.inputs:
        return term
    return Term(term.shape, term.op, tuple(map(_with_transposes_done, term.inputs)), term.name)


def as_fraction(value: Any) -> Fraction | None:
    """Python worked out -1 / m before the graph saw it. Give it back as -1 / 3, not as sixteen digits."""
    if not (isinstance(value, float | np.floating) and math.isfinite(value)):
        return None
    if _rounded(value) == value and not isinstance(value, OneOver):
        return None
    fraction = Fraction(float(value)).limit_denominator(_LARGEST_DENOMINATOR)
    return fraction if abs(fraction.numerator) < 1000 and float(fraction) == value else None


def _constant(value: Any) -> Text:
    if fraction := as_fraction(value):
        return Text(f"{fraction.numerator} / {fraction.denominator}", _formula.PRODUCT)
    if isinstance(value, float | np.floating):
        return Text("np.e") if value == math.e else _formula.literal(_rounded(value))
    return _formula.literal(value)


def _rounded(value: Any) -> float:
    """Six digits, unless it looks typed, as 1 - 1e-12 does."""
    return float(value) if len(repr(float(value))) <= 15 else float(f"{value:.6g}")
