"""The two notations for maths, LaTeX and Unicode, and MathML from the first."""

import html
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from .names import name_to_latex, name_to_text, subscript, text_to_latex

# How tightly the outermost sign of a formula binds. A QUOTIENT is a/b on one line, and a FRACTION is stacked.
COMPARISON, SUM, NEGATION, QUOTIENT, ENTRYWISE, MATRIX, PRODUCT, FRACTION, POWER, ATOM = range(10)

_COMMANDS = {
    "−": "-",
    "·": r"\cdot",
    "⊙": r"\odot",
    "≤": r"\le",
    "≥": r"\ge",
    "≠": r"\ne",
    "∞": r"\infty",
    "…": r"\ldots",
    "𝟏": r"\mathbf{1}",
    "Σ": r"\sum",
}
# The room that LaTeX leaves on each side, and that browsers do not.
_SPACES = dict.fromkeys(["⊙", "·"], ("0.22em", "0.22em"))
_SPACES |= dict.fromkeys(["log", "tanh", "sin", "cos", "max"], ("0em", "0.17em"))
_SPACES |= dict.fromkeys(["/", "∂"], ("0em", "0em"))
_LIMITS = {"msub": "munder", "msubsup": "munderover"}
_SUPERSCRIPTS = dict(zip("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻", strict=True))


class Formula(NamedTuple):
    text: str
    binding: int = ATOM
    open: bool = False  # it ends in Σ x or log x, which would take in whatever came next
    negative: bool = False  # it starts with a minus sign
    tall: bool = False  # it needs large brackets


class Notation(ABC):
    stacks: bool  # whether a fraction has one part above the other

    def within(self, formula: Formula, binding: int) -> Formula:
        return formula if formula.binding >= binding else self.brackets(formula)

    def closed(self, formula: Formula) -> Formula:
        return self.brackets(formula) if formula.open else formula

    def joined(self, left: Formula, sign: str, right: Formula, binding: int) -> Formula:
        text = f"{left.text}{self.between(left, sign, right)}{right.text}"
        return Formula(text, binding, right.open, left.negative, left.tall or right.tall)

    def negative(self, formula: Formula) -> Formula:
        return formula._replace(text=self.sign("−").text + formula.text, binding=NEGATION, negative=True)

    def listed(self, formulas: Sequence[Formula], tight: bool = False) -> Formula:
        text = ("," if tight else ", ").join(formula.text for formula in formulas)
        return Formula(text, COMPARISON, tall=any(formula.tall for formula in formulas))

    def call(self, name: Formula, arguments: Sequence[Formula]) -> Formula:
        inside = self.brackets(self.listed(arguments))
        return inside._replace(text=name.text + inside.text)

    @abstractmethod
    def sign(self, sign: str) -> Formula: ...
    @abstractmethod
    def between(self, left: Formula, sign: str, right: Formula) -> str: ...
    @abstractmethod
    def name(self, name: str, indices: tuple[str, ...] = ()) -> Formula: ...
    @abstractmethod
    def words(self, text: str) -> Formula: ...
    @abstractmethod
    def brackets(self, inside: Formula, pair: str = "()") -> Formula: ...
    @abstractmethod
    def fraction(self, above: Formula, below: Formula) -> Formula: ...
    @abstractmethod
    def derivative(self, of: Formula, by: Formula) -> Formula: ...
    @abstractmethod
    def power(self, base: Formula, exponent: Formula) -> Formula: ...
    @abstractmethod
    def exponential(self, exponent: Formula) -> Formula: ...
    @abstractmethod
    def root(self, inside: Formula) -> Formula: ...
    @abstractmethod
    def transposed(self, matrix: Formula) -> Formula: ...
    @abstractmethod
    def subscript(self, base: Formula, below: Formula) -> Formula: ...
    @abstractmethod
    def big(self, name: str, below: Formula | None, above: Formula | None, argument: Formula) -> Formula:
        """Σ, max or log, and what it applies to."""


class Latex(Notation):
    stacks = True

    def sign(self, sign: str) -> Formula:
        return Formula(_COMMANDS.get(sign, sign))

    def between(self, left: Formula, sign: str, right: Formula) -> str:
        return f" {self.sign(sign).text} " if sign else r" \, "

    def name(self, name: str, indices: tuple[str, ...] = ()) -> Formula:
        return Formula(name_to_latex(name, indices))

    def words(self, text: str) -> Formula:
        return Formula(f"{{{text_to_latex(text)}}}")

    def brackets(self, inside: Formula, pair: str = "()") -> Formula:
        left, right = (rf"\left{pair[0]}", rf"\right{pair[1]}") if inside.tall else tuple(pair)
        # The braces keep a power outside the whole bracket, and keep \\ from reading [ as its option.
        text = f"{{{inside.text}}}" if inside.negative else inside.text  # or MathML would read a - b
        return Formula(f"{{{left} {text} {right}}}", tall=inside.tall)

    def fraction(self, above: Formula, below: Formula) -> Formula:
        return Formula(rf"\frac{{{above.text}}}{{{below.text}}}", FRACTION, tall=True)

    def derivative(self, of: Formula, by: Formula) -> Formula:
        return self.fraction(Formula(rf"\partial {of.text}".strip()), Formula(rf"\partial {by.text}"))

    def power(self, base: Formula, exponent: Formula) -> Formula:
        return Formula(f"{base.text}^{{{exponent.text}}}", POWER, tall=base.tall)

    def exponential(self, exponent: Formula) -> Formula:
        if exponent.tall or exponent.open:
            return self.call(Formula(r"\exp"), [exponent])._replace(binding=FRACTION)
        return self.power(Formula("e"), exponent)

    def root(self, inside: Formula) -> Formula:
        return Formula(rf"\sqrt{{{inside.text}}}", POWER, tall=inside.tall)

    def transposed(self, matrix: Formula) -> Formula:
        return self.power(matrix, Formula(r"\top"))

    def subscript(self, base: Formula, below: Formula) -> Formula:
        whole = f"{{{base.text}}}" if "_" in base.text else base.text
        return Formula(f"{whole}_{{{below.text}}}", tall=base.tall)

    def big(self, name: str, below: Formula | None, above: Formula | None, argument: Formula) -> Formula:
        text = _COMMANDS.get(name, f"\\{name}")
        text += f"_{{{below.text}}}" if below else ""
        text += f"^{{{above.text}}}" if above else ""
        return Formula(f"{text} {argument.text}", PRODUCT, True, tall=name == "Σ" or argument.tall)


class InlineLatex(Latex):
    """For a formula inside a sentence, where a stacked fraction would be too small to read."""

    stacks = False

    def fraction(self, above: Formula, below: Formula) -> Formula:
        above, below = self.within(above, ENTRYWISE), self.closed(self.within(below, POWER))
        return Formula(f"{above.text} / {below.text}", QUOTIENT)

    def derivative(self, of: Formula, by: Formula) -> Formula:
        return Formula(rf"\partial {of.text} / \partial {by.text}", FRACTION)


class Unicode(Notation):
    stacks = False

    def sign(self, sign: str) -> Formula:
        return Formula(sign)

    def between(self, left: Formula, sign: str, right: Formula) -> str:
        if sign:
            return f" {sign} "
        return "" if left.text.replace(".", "").isdigit() and not right.open else " "

    def name(self, name: str, indices: tuple[str, ...] = ()) -> Formula:
        return Formula(name_to_text(name, indices))

    def words(self, text: str) -> Formula:
        return Formula(text)

    def brackets(self, inside: Formula, pair: str = "()") -> Formula:
        return Formula(f"{pair[0]}{inside.text}{pair[1]}")

    def fraction(self, above: Formula, below: Formula) -> Formula:
        above, below = self.within(above, ENTRYWISE), self.closed(self.within(below, POWER))
        is_short = not set(above.text + below.text) & {" ", "/"}
        return Formula(f"{above.text}{'/' if is_short else ' / '}{below.text}", QUOTIENT)

    def derivative(self, of: Formula, by: Formula) -> Formula:
        return Formula(f"∂{of.text}/∂{by.text}", FRACTION)

    def power(self, base: Formula, exponent: Formula) -> Formula:
        if set(exponent.text) <= _SUPERSCRIPTS.keys():
            return Formula(base.text + "".join(map(_SUPERSCRIPTS.__getitem__, exponent.text)), POWER)
        return Formula(f"{base.text}^{self.closed(self.within(exponent, ATOM)).text}", POWER)

    def exponential(self, exponent: Formula) -> Formula:
        return self.call(Formula("exp"), [exponent])

    def root(self, inside: Formula) -> Formula:
        return Formula(f"√{self.within(inside, ATOM).text}", POWER)

    def transposed(self, matrix: Formula) -> Formula:
        return Formula(f"{matrix.text}ᵀ", POWER)

    def subscript(self, base: Formula, below: Formula) -> Formula:
        small = subscript(below.text)
        return Formula(f"{base.text}[{below.text}]" if small.startswith("_") else base.text + small)

    def big(self, name: str, below: Formula | None, above: Formula | None, argument: Formula) -> Formula:
        name += subscript(below.text.partition(" =")[0]) if below else ""
        gap = "" if argument.text.startswith("(") else " "
        return Formula(f"{name}{gap}{argument.text}", PRODUCT, True)


def mathml(latex: str, block: bool = False) -> str:
    """A <math> element that is safe to put in a page."""
    from latex2mathml.converter import convert_to_element

    math = convert_to_element(latex, display="block" if block else "inline")
    # The library writes "&#x3B1;" for α. Its own way to write the tree out would let < through as well.
    for element in math.iter():
        element.text = element.text and html.unescape(element.text)
        if element.tag in _LIMITS and html.unescape(element[0].text or "") == "∑":
            element.tag = _LIMITS[element.tag]  # inside a bracket, it would put them at the side
        if element.tag in ("mi", "mo") and element.text in _SPACES:
            element.tag = "mo"
            element.attrib.update(zip(("lspace", "rspace"), _SPACES[element.text], strict=True))
    return ElementTree.tostring(math, encoding="unicode")
