"""Writing one operation as Python, from its formula in the table, with only the brackets that it needs."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.operations import INDEX, Operation
from ..engine.types import Input

COMPARISON, OR, AND, SUM, PRODUCT, UNARY, POWER, ATOM = range(8)
_BINDING = {"|": OR, "&": AND, "+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "@": PRODUCT, "**": POWER}
_INFIX = re.compile(r"\{0\} (\S+) \{1\}")


class Text(NamedTuple):
    """An expression, and how tightly its outermost operator binds."""

    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def literal(value: Input) -> Text:
    """A number, or a setting such as an axis, a shape or a slice."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, tuple | list):
        return Text(f"({', '.join(literal(part).text for part in value)}{',' * (len(value) == 1)})")
    if isinstance(value, slice):
        ends = [value.start, value.stop] + [value.step] * (value.step is not None)
        return Text(":".join("" if end is None else str(int(end)) for end in ends))
    text = "..." if value is ... else repr(value)
    if isinstance(value, float) and not math.isfinite(value):
        text = text.replace("inf", "np.inf").replace("nan", "np.nan")
    return Text(text, UNARY if text.startswith("-") else ATOM)


def write(op: Operation, inputs: Sequence[Text]) -> Text:
    """The operation applied to inputs that are already written."""
    formula, texts = op.formula, [given.text for given in inputs]
    if formula is None:
        return Text(f"{op.name}({', '.join(texts)})")
    if formula == "{0}":
        return inputs[0]
    if infix := _INFIX.fullmatch(formula):
        binding = _BINDING.get(infix[1], COMPARISON)
        # a - b - c groups to the left, but a ** b ** c does not, and a < b < c means something else.
        left = inputs[0].within(binding + 1 if binding in (POWER, COMPARISON) else binding)
        right = inputs[1].within(UNARY if binding == POWER else binding + 1)
        return Text(formula.format(left, right), binding)
    if formula[0] in "-~":
        return Text(formula.format(inputs[0].within(POWER)), UNARY)
    if formula.startswith("{0}"):
        texts[0] = inputs[0].within(ATOM)
    # Settings that are at their defaults go unsaid.
    if texts[1:] == ["None"]:
        formula = formula.replace(".transpose({1})", ".T")
    if texts[2:] == ["False"]:
        formula = formula.replace(", keepdims={2}", "")
    if texts[1:2] == ["None"]:
        formula = formula.replace("axis={1}, ", "").replace("axis={1}", "")
    rest = ", ".join(texts[len(op.rules) :]) or ("()" if op is INDEX else "")
    return Text(formula.format(*texts, rest=rest))
