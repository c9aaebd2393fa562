"""Collecting like terms: y(A - 1) + (1 - y)A becomes A - y.

A sum is multiplied out into a polynomial, and put together again. The result is kept only if it is shorter.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count

from ..engine import operations as ops
from ..engine.graph import ancestors
from ..engine.types import Input
from .polynomials import Polynomial, plus, times, without
from .rewrites import LINEAR, exponent, is_moderate, mirror
from .terms import Graph, Term, factors, only_adds_unit_axes

_MIRROR_COST = 3  # a sigmoid or a log of one takes at least as long as this many additions
_MOST_STEPS = 64  # a longer sum is left partly as written, so that compiling takes linear time


def collect(graph: Graph, results: list[Term]) -> dict[Term, Term]:
    """Map every term that the results need to its collected form."""
    terms = ancestors(*results)
    # Cancelling changes the last digits of the largest term. A log or a quotient could magnify that.
    delicate = set(ancestors(*(source for term in terms for source in _nonlinear_inputs(term))))
    # The terms that something other than a longer sum needs. Each is collected on its own.
    whole = {_bare(x) for term in terms if not _continues_sum(term) for x in term.sources}
    whole |= delicate | set(map(_bare, results))
    finished: set[Term] = set()

    def improve(old: Term, new: Term) -> Term:
        if old in whole:
            if old.op is ops.ADD and old not in delicate and old.dtype.char in "fd":
                new = _Sum(new, finished).shortest()
            finished.add(_bare(new))
        return new

    return graph.rebuild(terms, improve)


class _Sum:
    def __init__(self, root: Term, finished: set[Term]) -> None:
        self.root, self.finished = root, finished
        self.is_vector = root.size in root.shape  # then (m,), (1, m) and (m, 1) inside it are all alike
        self.steps = count()

    def shortest(self) -> Term:
        """The sum with its like terms collected, or as it was if that saves nothing."""
        written = self.expand(self.root, {})
        atoms = {atom for atoms in written for atom in atoms}
        mirrors = {atom: found for atom in atoms if (found := mirror(atom))}
        # Of σ(Z) and σ(-Z), every sum keeps the one on the newer exponent, so that they all share one exp.
        swaps = {
            atom: same
            for atom, (twin, same) in mirrors.items()
            if twin in mirrors and exponent(atom).order < exponent(twin).order
        }
        self.steps = count()
        polynomial = self.expand(self.root, swaps) if swaps else written
        if not all(map(is_moderate, polynomial.values())):
            return self.root
        rewritten = self.root.graph.like(self.root, self.assemble(polynomial))
        saved = len(list(self.work(self.root))) - len(list(self.work(rewritten))) + _MIRROR_COST * len(swaps)
        return rewritten if saved > 0 else self.root

    def expand(self, term: Input, swaps: Mapping[Term, Term]) -> Polynomial:
        if isinstance(term, float):
            return {(): term}
        if term in swaps or (self.is_vector and only_adds_unit_axes(term)):
            return self.expand(swaps.get(term) or term.inputs[0], swaps)
        if not self.opens(term) or next(self.steps) > _MOST_STEPS:
            return {(term,): 1.0}
        left, right = (self.expand(source, swaps) for source in term.inputs)
        if term.op is ops.ADD:
            return plus(left, right)
        return times(left, right) if len(left) * len(right) <= _MOST_STEPS else {(term,): 1.0}

    def opens(self, term: Term) -> bool:
        """Multiplying out (x - 1e9)(x - 1e9) would lose every digit, so of finished sums only 1 - x opens."""
        match term:
            case Term(ops.MULTIPLY):
                return is_moderate(factors(term)[0])
            case Term(ops.ADD, (-1, _)) | Term(ops.ADD, (1, Term(ops.MULTIPLY, (-1, _)))):
                return True
        return term.op is ops.ADD and term not in self.finished

    def assemble(self, polynomial: Polynomial) -> Input:
        """Take out the commonest factor first, so that wA - wy is w(A - y)."""
        uses = Counter(atom for atoms in polynomial for atom in dict.fromkeys(atoms))
        if not uses:
            return polynomial.get((), 0.0)
        scale = min(map(abs, polynomial.values()))
        if scale != 1 and len({abs(coefficient) for coefficient in polynomial.values()}) == 1:
            return ops.MULTIPLY(scale, self.assemble({key: c / scale for key, c in polynomial.items()}))
        common = max(uses, key=uses.__getitem__)
        inside = {without(atoms, [common]): c for atoms, c in polynomial.items() if common in atoms}
        outside = {atoms: c for atoms, c in polynomial.items() if common not in atoms}
        return ops.ADD(self.assemble(outside), ops.MULTIPLY(self.assemble(inside), self.laid_out(common)))

    def laid_out(self, atom: Term) -> Term:
        """The atom with the axes of length 1 that `expand` left out."""
        if not self.is_vector:
            return atom
        return ops.RESHAPE(atom, self.root.shape if atom.size == self.root.size else ())

    def work(self, term: Term) -> Iterator[Term]:
        """The additions and products that the term costs, on top of what is computed anyway."""
        pending, seen = [_bare(term)], set()
        while pending:
            term = pending.pop()
            if term not in seen and (self.opens(term) or only_adds_unit_axes(term)):
                seen.add(term)
                pending += term.sources
                if self.opens(term) and factors(term)[0] != -1:
                    yield term


def _continues_sum(term: Term) -> bool:
    return term.op is ops.ADD or _bare(term) is not term


def _bare(term: Term) -> Term:
    """The term without its numeric factor or its axes of length 1."""
    term = factors(term)[1]
    return term.inputs[0] if only_adds_unit_axes(term) else term


def _nonlinear_inputs(term: Term) -> list[Term]:
    match term:
        case Term(ops.DIVIDE, (_, Term() as source)) | Term(ops.WHERE, (Term() as source, _, _)):
            return [source]
    linear = (*LINEAR, ops.BROADCAST_TO, ops.ADD, ops.ASTYPE, ops.SCATTER, ops.WHERE)
    return [] if term.op in linear else term.sources
