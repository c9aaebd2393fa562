"""Maths in Typst's notation, for the slides."""

import json
from collections.abc import Sequence

from ..._text import printable
from ...symbolic.names import parts_of
from ...symbolic.notations import COMPARISON, FRACTION, POWER, PRODUCT, Formula, Notation

_NAMES = {"·": "dot.op", "Σ": "sum", "𝟏": "bold(1)"}


class Typst(Notation):
    stacks = True

    def sign(self, sign: str) -> Formula:
        return Formula(_NAMES.get(sign, sign))

    def between(self, left: Formula, sign: str, right: Formula) -> str:
        return f" {self.sign(sign).text} " if sign else " thin "

    def listed(self, formulas: Sequence[Formula], tight: bool = False) -> Formula:
        return Formula(r" \, ".join(formula.text for formula in formulas), COMPARISON)

    def call(self, name: Formula, arguments: Sequence[Formula]) -> Formula:
        inside = self.brackets(self.listed(arguments))
        return inside._replace(text=f"{name.text}#h(0pt);{inside.text.lstrip()}")

    def name(self, name: str, indices: tuple[str, ...] = ()) -> Formula:
        stem, hat, below = parts_of(name, indices)
        letter = Formula(f"hat({self._word(stem).text})") if hat else self._word(stem)
        return self.subscript(letter, self.listed(list(map(self._word, below)))) if below else letter

    def words(self, text: str) -> Formula:
        """A string, in which nothing is markup."""
        return Formula(f"upright({json.dumps(printable(text), ensure_ascii=False)})")

    def brackets(self, inside: Formula, pair: str = "()") -> Formula:
        return Formula(f" lr(\\{pair[0]} {inside.text} \\{pair[1]})", tall=inside.tall)

    def fraction(self, above: Formula, below: Formula) -> Formula:
        return Formula(f" frac({above.text}, {below.text})", FRACTION, tall=True)

    def derivative(self, of: Formula, by: Formula) -> Formula:
        return self.fraction(Formula(f"∂ {of.text}"), Formula(f"∂ {by.text}"))

    def power(self, base: Formula, exponent: Formula) -> Formula:
        return Formula(f"{base.text}^({exponent.text})", POWER, tall=base.tall)

    def exponential(self, exponent: Formula) -> Formula:
        if exponent.tall or exponent.open:
            return self.call(Formula(" exp"), [exponent])._replace(binding=FRACTION)
        return self.power(Formula("e"), exponent)

    def root(self, inside: Formula) -> Formula:
        return Formula(f" sqrt({inside.text})", POWER, tall=inside.tall)

    def transposed(self, matrix: Formula) -> Formula:
        return self.power(matrix, Formula("⊤"))

    def subscript(self, base: Formula, below: Formula) -> Formula:
        return Formula(f"{base.text}_({below.text})", tall=base.tall)

    def big(self, name: str, below: Formula | None, above: Formula | None, argument: Formula) -> Formula:
        text = " " + self.sign(name).text
        text += f"_({below.text})" if below else ""
        text += f"^({above.text})" if above else ""
        return Formula(f"{text} {argument.text}", PRODUCT, True, tall=name == "Σ" or argument.tall)

    def _word(self, word: str) -> Formula:
        is_plain = (word.isascii() and word.isdigit()) or (len(word) == 1 and word.isalpha())
        return Formula(word) if is_plain else self.words(word)
