"""Writing the working down: each step as maths in two notations, as NumPy, and with its reason in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from ...engine import operations as ops
from ...engine.graph import Node, ancestors
from ...symbolic import Symbol, Term, symbols_in
from ...symbolic.loops import LOOP_SUM, free_indices, in_order
from ...symbolic.maths import Maths
from ...symbolic.moves import Words
from ...symbolic.notations import PRODUCT, SUM, Formula, InlineLatex, Latex, Unicode
from ...symbolic.textbook import ONE_HOT
from .backward import Working
from .code import Code, identifier
from .naming import origin_of
from .reading import Forward


class Written(NamedTuple):
    """One formula, three ways."""

    latex: str
    text: str
    code: str


Sentence = tuple[str | Written, ...]


class Row(NamedTuple):
    left: Written
    right: Written
    reason: Sentence = ()


@dataclass(frozen=True)
class Line:
    """One line of a derivation: the gradient of the node `name` is `code`, because of `reason`."""

    name: str
    reason: str
    latex: str
    text: str
    code: str
    term: Term = field(repr=False)  # the right side
    row: Row = field(repr=False)
    node: Node | None = field(repr=False)

    def __str__(self) -> str:
        return f"{self.row.left.code} = {self.code}"

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex}$"


class Page(NamedTuple):
    """All that is shown: the forward pass, a block of rows for each gradient, and notes."""

    definitions: list[Row]
    gradients: list[list[Row]]
    assumptions: list[Sentence]
    legend: list[Sentence]


class Writer:
    def __init__(self, forward: Forward) -> None:
        self.forward = forward
        self.code = Code(forward)
        self.notations = [Maths(notation, forward.cost.name) for notation in (Latex(), Unicode())]
        self.assumptions: dict[Words, None] = {}
        self.shown: list[Term] = []
        self._written: dict[Term, Written] = {}

    def written(self, term: Term) -> Written:
        if term not in self._written:
            latex, text = (maths.write(term).text for maths in self.notations)
            self._written[term] = Written(latex, text, self.code.write(term).text)
        return self._written[term]

    def inline(self, term: Term) -> Written:
        return self.written(term)._replace(
            latex=Maths(InlineLatex(), self.forward.cost.name).write(term).text
        )

    def sentence(self, words: Sequence[str | Term | Written]) -> Sentence:
        return tuple(self.inline(part) if isinstance(part, Term) else part for part in words if part)

    def lines(self, working: Working) -> Iterator[Line]:
        symbol = working.symbol
        left = self.written(self.forward.graph.gradient(symbol))._replace(code=identifier(f"d{symbol.name}"))
        rows = []
        for step in working.steps:
            self.shown.append(step.term)
            self.assumptions |= dict.fromkeys(step.assumptions)
            reason = step.reason
            for assumption in step.assumptions:
                reason += (" (checked)",) if reason == assumption else ("; ", *assumption, " (checked)")
            right = self.written(step.term)._replace(code=self.code.of_gradient(symbol, step.term))
            rows.append(Row(left, right, self.sentence(reason)))
        if working.users:
            latex, text = (_chain_rule(maths, working, self.forward.cost).text for maths in self.notations)
            why = "chain rule" if len(working.users) == 1 else "chain rule: the paths add up"
            rows.insert(0, Row(left, Written(latex, text, rows[0].right.code), (why,)))
        terms = [step.term for step in working.steps]
        for row, term in zip(rows, terms[:1] * bool(working.users) + terms, strict=True):
            right = row.right
            latex, text = f"{left.latex} = {right.latex}", f"{left.text} = {right.text}"
            yield Line(
                symbol.name, as_text(row.reason), latex, text, right.code, term, row, origin_of(symbol).node
            )

    def page(self, lines: Sequence[Line]) -> Page:
        definitions = []
        for symbol in self.forward.symbols:
            if symbol.definition is not None:
                self.shown.append(symbol.definition)
                left = self.written(symbol)._replace(code=identifier(symbol.name))
                definitions.append(Row(left, self.written(symbol.definition)))
        gradients: dict[str, list[Row]] = {}
        for line in lines:
            gradients.setdefault(line.name, []).append(line.row)
        legend = list(map(self.sentence, self.legend()))
        return Page(definitions, list(gradients.values()), list(map(self.sentence, self.assumptions)), legend)

    def legend(self) -> Iterator[Sequence[str | Term | Written]]:
        """What the signs mean that the learner did not write."""
        counts, terms = self.forward.counts, ancestors(*self.shown)
        limits = [term.inputs[1].stop for term in terms if term.op is LOOP_SUM]
        for symbol in (*counts.made_up, *counts.measured):
            if symbol in terms or symbol in limits:
                is_m = symbol is self.forward.graph.counts.get(counts.examples or 0)
                yield symbol, f" is {'the number of examples' if is_m else self.code.write(symbol).text}."
        for symbol in self.forward.symbols:
            if symbol.definition is None and origin_of(symbol).made_up:
                kind = "a parameter" if symbol.requires_grad else "an array"
                yield symbol, f" is {kind} of shape {symbol.shape} that has no name in your code."
        if any("⊙" in written.text for written in self._written.values()):
            yield (Written(r"\odot", "⊙", "*"), " multiplies entry by entry.")
        for along in ("row", "column"):
            if any(f"Σ_{along}" in written.text for written in self._written.values()):
                sign = Written(rf"\textstyle\sum_{{\text{{{along}}}}}", f"Σ_{along}", f"sum of a {along}")
                yield sign, f" adds up each {along}."
        if mask := next((x for x in terms if x.dtype == bool and x.op and len(x.inputs) == 2), None):
            yield mask, " is 1 where that holds, and 0 elsewhere."
        if one_hot := next((x for x in terms if x.op is ONE_HOT), None):
            yield one_hot, " has a 1 for each example's class, and 0 elsewhere."
        if any(x.op is ops.SCATTER for x in terms) and any("place" in x.text for x in self._written.values()):
            yield (
                Written(r"\text{place}", "place", "np.pad"),
                " puts values at the positions that it names, with 0 elsewhere.",
            )


def as_text(sentence: Sentence, notation: str = "text") -> str:
    return "".join(part if isinstance(part, str) else getattr(part, notation) for part in sentence)


def _chain_rule(maths: Maths, working: Working, cost: Symbol) -> Formula:
    """∂J/∂A ∂A/∂Z for each user A of Z. Where Z stands in the cost itself, that part is written out."""
    notation, by = maths.notation, maths.write(working.symbol)
    paths = []
    for user in working.users:
        if user is cost:
            part = maths.write(_part_with(working.symbol, cost.definition or cost))
            paths.append(notation.call(notation.derivative(Formula(""), by), [part]))
            continue
        above = maths.write(user)
        path = notation.joined(
            notation.derivative(maths.write(cost), above), "·", notation.derivative(above, by), PRODUCT
        )
        for index in reversed(in_order(free_indices(user) - free_indices(working.symbol))):
            path = notation.big("Σ", *maths.turns(index), path)
        paths.append(path)
    return reduce(lambda total, path: notation.joined(total, "+", path, SUM), paths)


def _part_with(symbol: Symbol, total: Term) -> Term:
    """The terms of a sum that have the symbol in them."""
    while total.op is ops.ADD:
        parts = [part for part in total.sources if symbol in symbols_in(part)]
        if len(parts) != 1:
            break
        total = parts[0]
    return total
