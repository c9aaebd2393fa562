"""Formulas: one type of expression, one set of rewrites, and printers to Python and to maths.

terms.py         the expression, and the graph that builds each one once
rules.py         the engine's gradient rules, run on terms
rewrites.py      the named rewrites; reshaping.py, maxima.py, textbook.py and loops.py have more of them
polynomials.py   sums of products, for algebra.py, layout.py and collect.py
moves.py         the moves of a derivation: cancel, multiply out, use a definition
expressions.py   a term as NumPy; python.py writes one operation
maths.py         a term as maths, with the help of appearance.py, notations.py and names.py

Nothing here knows about any model.
"""

from .algebra import Algebra
from .expressions import to_python
from .maths import to_latex, to_text
from .moves import Simplifier, without_ties
from .names import name_to_latex, name_to_text
from .notations import mathml
from .python import Text
from .rules import TermSweep, share
from .terms import Graph, Symbol, Term, substitute, symbols_in

__all__ = [
    "Graph",
    "Symbol",
    "Term",
    "Text",
    "mathml",
    "name_to_latex",
    "name_to_text",
    "share",
    "shares",
    "simplify",
    "substitute",
    "symbols_in",
    "tidy",
    "to_latex",
    "to_python",
    "to_text",
]


def tidy(term: Term) -> Term:
    """The term as a person would write it: no factors of 1, minus signs in front, masks for np.where."""
    return Algebra().tidy(without_ties(term).term)


def simplify(term: Term) -> Term:
    """The term tidied, and then as short as the moves of a derivation can make it."""
    simplifier = Simplifier(term.graph)
    tidied = simplifier.tidy(without_ties(term).term)
    return [tidied, *(step.term for step in simplifier.steps(tidied))][-1]


def shares(symbol: Symbol, gradient: Term) -> dict[Symbol, Term]:
    """The chain rule through the symbol's definition: what each symbol in that gets of the gradient."""
    return TermSweep(symbol, Simplifier(symbol.graph).vanishes).shares(gradient)
