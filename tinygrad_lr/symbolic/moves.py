"""The moves of a derivation. Each gives an equal term, and its reason in a few words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple, TypeAlias

import numpy as np

from ..engine import operations as ops
from ..engine.graph import ancestors
from .algebra import Algebra, MultiplyingOut, cancel, cancelling, one_over
from .layout import as_term, denominator_of, is_number, sum_of
from .loops import values_taken
from .polynomials import Polynomial, Product, constant, has_factors, plus, polynomial_of, times, without
from .terms import Graph, Symbol, Term, behind_unit_axes, substitute, summed_axes, symbols_in
from .textbook import ONE_HOT, picked_by

Words: TypeAlias = tuple[str | Term, ...]  # a sentence with formulas in it

_LONGEST = 150  # a longer term is only tidied
_MOST_ROUNDS = 8
_DEEPEST = 6  # definitions are put in for their symbols this many times over


class Step(NamedTuple):
    term: Term
    reason: Words
    assumptions: tuple[Words, ...] = ()  # what it needs of the data. Each has been checked.


Move: TypeAlias = Callable[[Term], Step | None]


class _Quotient(NamedTuple):
    """For A = n / d: some factors that hold d, and the shorter term that they are."""

    factors: Product
    equal: Term
    symbol: Symbol


class Simplifier:
    """Finds the moves that make a term shorter, for the terms of one graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.algebra = Algebra()
        self.tidy = self.algebra.tidy

    def steps(self, term: Term) -> list[Step]:
        """The steps from a tidy term to its shortest form. Some make it longer first."""
        plans: list[list[Move]] = [
            [self.use_definitions],
            [self.pick_entries],
            [self.known_sums],
            [self.distribute, self.use_definitions, self.multiply_out],
        ]
        if any(part.op is ops.DIVIDE for part in ancestors(term)):
            plans.append([self.common_denominator, self.multiply_out])
        found: list[Step] = []
        for _ in range(_MOST_ROUNDS if term.length <= _LONGEST else 0):
            if not (shorter := next(filter(None, (_follow(plan, term) for plan in plans)), None)):
                break
            found += shorter
            term = shorter[-1].term
        return found

    def cancel(self, term: Term) -> Step | None:
        """Tidy the term, if that makes any factors cancel."""
        gone: list[Product] = []

        def note(polynomial: Polynomial) -> Polynomial:
            gone.extend(filter(None, map(cancelling, polynomial)))
            return polynomial

        Algebra(cancels=False, improve=note).tidy(term)
        if not gone:
            return None
        factors = reduce(or_, map(Counter, gone)).elements()
        return Step(self.tidy(term), (self._term({tuple(factors): 1.0}), " cancels"))

    def use_definitions(self, term: Term) -> Step | None:
        """Where A = n / d, the factor n / d is A, and (d - n) / d is 1 - A."""
        used: list[_Quotient] = []

        def shorten(product: Product) -> Product:
            for quotient in (each for factor in product[::-1] for each in self._quotients.get(factor, ())):
                if has_factors(product, quotient.factors):
                    used.append(quotient)
                    return shorten((*without(product, quotient.factors), quotient.equal))
            return product

        shorter = self._with_products(term, shorten) if self._quotients else term
        if not used:
            return None
        if all(quotient.equal is quotient.symbol for quotient in used):
            return Step(shorter, ("the definition of ", used[0].symbol))
        facts = {x.equal: (", and ", self._term({x.factors: 1.0}), " is ", x.equal) for x in reversed(used)}
        return Step(shorter, sum(list(facts.values())[:2], ())[1:])

    def pick_entries(self, term: Term) -> Step | None:
        """Beside the one-hot matrix of y, A[np.arange(m), y] can be all of A: the rest is multiplied by 0."""
        masks: list[Term] = []

        def whole(factor: Term, product: Product) -> Term:
            if below := denominator_of(factor):
                return ops.DIVIDE(1.0, whole(below, product))
            picked = behind_unit_axes(factor)
            if isinstance(picked, Symbol) and picked.definition is not None:
                picked = behind_unit_axes(self.tidy(picked.definition))
            if picked.op is ops.INDEX and (found := picked_by(picked.inputs[1:], picked.inputs[0].shape)):
                mask, spread = found
                if self.tidy(mask) in product and np.broadcast_shapes(factor.shape, spread) == spread:
                    masks.append(mask)
                    return picked.inputs[0]
            return factor

        if not any(part.op is ONE_HOT for part in ancestors(term)):
            return None
        shorter = self._with_products(term, lambda product: tuple(whole(x, product) for x in product))
        return Step(shorter, (masks[0], " is 0 at every other entry")) if masks else None

    def known_sums(self, term: Term) -> Step | None:
        """A sum that is 1 or 0, by definitions or by the values of the data."""
        for total in ancestors(term):
            if total.op is not ops.SUM or total.has_gradient or not symbols_in(total):
                continue
            if not total.requires_grad:
                if all(map(_is_one, values_taken(total))):
                    return Step(
                        self.tidy(substitute(term, {total: 1})), _adds_up_to(1, total), _assumed([total])
                    )
            elif any(part.op is ops.DIVIDE for part in ancestors(self.written_out(total))):
                for number in (1, 0):
                    if proof := self.prove_zero(ops.SUBTRACT(total, number)):
                        known = self.tidy(substitute(term, {total: number}))
                        return Step(known, _adds_up_to(number, total), proof.assumptions)
        return None

    def distribute(self, term: Term) -> Step | None:
        """Take a factor into a bracket of fractions, where it cancels a denominator."""

        def has_fractions(factor: Term) -> bool:
            return any(denominator_of(x) for product in self.algebra.polynomial(factor) for x in product)

        opened = self._opened(term, has_fractions)
        return None if opened is term else Step(opened, ("multiply into the bracket, and cancel",))

    def multiply_out(self, term: Term) -> Step | None:
        """Only above the line, so that a common denominator stays one."""
        above, below = term.inputs if term.op is ops.DIVIDE else (term, 1)
        if not isinstance(above, Term) or (opened := self._opened(above, lambda x: True, deep=True)) is above:
            return None
        return Step(self.tidy(ops.DIVIDE(opened, below)), ("multiply out, and collect like terms",))

    def common_denominator(self, term: Term) -> Step | None:
        def joined(factor: Term) -> Polynomial:
            bracket = self.algebra.polynomial(factor)
            below = [Counter(filter(None, map(denominator_of, product))) for product in bracket]
            if len(bracket) < 2 or not (common := tuple(reduce(or_, below).elements())):
                return {(factor,): 1.0}
            above = self.algebra.times(bracket, {common: 1.0})
            return times(self.algebra.factored(above), one_over({common: 1.0}))

        whole = self.algebra.factored(self.algebra.polynomial(term))
        if not whole or has_matmul(term):
            return None
        ((product, number),) = whole.items()
        result = self.algebra.write(reduce(self.algebra.times, map(joined, product), {(): number}), term)
        return None if result is term else Step(result, ("common denominator",))

    def vanishes(self, term: Term) -> bool:
        """Whether the term is 0, whatever the data."""
        proof = self.prove_zero(term)
        return proof is not None and not proof.assumptions

    def prove_zero(self, term: Term) -> Step | None:
        """Put in the definitions and multiply everything out, to see whether anything is left."""
        whole = self.tidy(self.written_out(term))
        sums_a_matrix = any(x.op is ops.SUM and len(summed_axes(x)) == 2 for x in ancestors(whole))
        for first_axis in (1, 0) if sums_a_matrix else (1,):
            algebra = MultiplyingOut(first_axis)
            left = algebra.tidy(whole)
            sums = [x for x in ancestors(left) if x.op is ops.SUM and not x.requires_grad and symbols_in(x)]
            ones = {total: 1 for total in sums if all(map(_is_one, values_taken(total)))}
            if not algebra.polynomial(substitute(left, ones)):
                return Step(term.graph.like(term, 0), (), _assumed(ones))
        return None

    def written_out(self, term: Term) -> Term:
        """The term with definitions in place of its symbols, back to the nearest matrix products."""
        for _ in range(_DEEPEST):
            definitions: dict[Term, Term] = {
                symbol: symbol.definition
                for symbol in symbols_in(term)
                if symbol.definition is not None
                and symbol.requires_grad
                and not has_matmul(symbol.definition)
            }
            if not definitions or term.length > _LONGEST:
                break
            term = substitute(term, definitions)
        return term

    def _opened(self, term: Term, wanted: Callable[[Term], bool], deep: bool = False) -> Term:
        def of_polynomial(polynomial: Polynomial) -> Polynomial:
            return plus(*(reduce(multiply, product, constant(n)) for product, n in polynomial.items()))

        def multiply(so_far: Polynomial, factor: Term) -> Polynomial:
            bracket = self.algebra.polynomial(factor)
            if len(bracket) < 2 or len(so_far) * len(bracket) > _LONGEST or not wanted(factor):
                return self.algebra.times(so_far, {(factor,): 1.0})
            return self.algebra.times(so_far, of_polynomial(bracket) if deep else bracket)

        polynomial = self.algebra.polynomial(term)
        opened = of_polynomial(polynomial)
        is_hopeless = len(opened) > term.length / 2
        return term if opened == polynomial or is_hopeless else self.tidy(self.algebra.write(opened, term))

    def _with_products(self, term: Term, change: Callable[[Product], Product]) -> Term:
        def improve(polynomial: Polynomial) -> Polynomial:
            return polynomial_of((cancel(change(product)), n) for product, n in polynomial.items())

        return self.tidy(Algebra(improve=improve).tidy(term))

    @cached_property
    def _quotients(self) -> dict[Term, list[_Quotient]]:
        """Each is filed under its last factor."""
        found = defaultdict(list)
        for symbol in self.graph.symbols:
            for quotient in self._find_quotients(symbol):
                found[quotient.factors[-1]].append(quotient)
        return found

    def _find_quotients(self, A: Symbol) -> Iterator[_Quotient]:
        definition = {} if A.definition is None else self.algebra.polynomial(A.definition)
        if list(definition.values()) != [1]:
            return
        (product,) = definition
        below = [factor for factor in product if denominator_of(factor)]
        if len(below) != 1 or not below[0].requires_grad:
            return
        above, d = without(product, below), below[0].inputs[1]
        written_out = d.definition if isinstance(d, Symbol) and d.definition is not None else d
        rest = plus(self.algebra.polynomial(written_out), {above: -1.0})
        if list(rest.values()) == [1] and () not in rest:
            complement = self.tidy(ops.SUBTRACT(1, A))
            yield _Quotient((*next(iter(rest)), *below), complement, A)
            if not above:
                yield _Quotient((*next(iter(rest)), A), complement, A)
        yield _Quotient((*above, *below), A, A)

    def _term(self, polynomial: Polynomial) -> Term:
        return as_term(sum_of(polynomial), self.graph)


def without_ties(term: Term) -> Step:
    """Rules have a case of their own for ties, as for Z == 0 in a ReLU. It goes if nothing ties."""
    assumptions: dict[Words, None] = {}

    def improve(old: Term, new: Term) -> Term:
        match new:
            case Term(ops.WHERE, (Term(ops.EQUAL, (a, b)) as ties, _, otherwise)) if _never_holds(ties):
                a, b = (as_term(x, term.graph) for x in ((b, a) if is_number(a) else (a, b)))
                assumptions[
                    "no entry of " if a.shape else "", a, " equals " if a.shape else " is not ", b
                ] = None
                return term.graph.like(new, otherwise)
        return new

    return Step(term.graph.rebuild(ancestors(term), improve)[term], (), tuple(assumptions))


def _never_holds(ties: Term) -> bool:
    """Whether computed values tie nowhere. A test on the data alone is the learner's own, and stays."""
    if ties.has_gradient or not any(x.requires_grad for x in ties.sources):
        return False
    can_be_computed = all(part.op is None or part.op.formula for part in ancestors(ties))
    return can_be_computed and not any(map(np.any, values_taken(ties)))


def has_matmul(term: Term) -> bool:
    return any(part.op is ops.MATMUL for part in ancestors(term))


def is_zero(term: Term) -> bool:
    return is_number(term.inputs[0] if term.op is ops.BROADCAST_TO else term, 0)


def _follow(plan: list[Move], term: Term) -> list[Step]:
    """The plan's steps, as far as the shortest term. None at all, unless that is shorter than this one."""
    steps = [Step(term, ())]
    for move in plan:
        if step := move(steps[-1].term):
            steps.append(step)
    lengths = [step.term.length for step in steps]
    return steps[1 : lengths.index(min(lengths)) + 1]


def _is_one(total: np.ndarray) -> bool:
    rounding = 16 * np.finfo(total.dtype).eps if total.dtype.kind == "f" else 0
    return bool(np.all(np.abs(total - 1) <= rounding))


def _assumed(totals: Iterable[Term]) -> tuple[Words, ...]:
    """That these sums are 1. For the rows of a one-hot matrix, that is no assumption."""
    return tuple(_adds_up_to(1, total) for total in totals if not _sums_one_hot(total))


def _sums_one_hot(total: Term) -> bool:
    x = total.inputs[0].inputs[0] if total.inputs[0].op is ops.ASTYPE else total.inputs[0]
    return x.op is ONE_HOT and summed_axes(total) == (len(x.shape) - 1,)


def _adds_up_to(number: int, total: Term) -> Words:
    x, axes = behind_unit_axes(total.inputs[0]), summed_axes(total)
    if len(x.shape) == 2 and len(axes) == 1:
        return f"each {'row' if axes == (1,) else 'column'} of ", x, f" adds up to {number}"
    return (total, f" is {number}") if total.size > 1 else (x, f" adds up to {number}")
