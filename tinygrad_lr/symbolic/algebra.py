"""School algebra: a term as a polynomial, and back in the form that a person would write.

Brackets stay closed. (1 - A) is one factor, and so is 1 / (1 - A), which lets the two cancel.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from ..engine import operations as ops
from .layout import as_floats, as_term, denominator_of, in_shape, is_number, sort_key, sum_of
from .loops import LOOP_SUM, MOST_SUMMANDS, STACK, free_indices, is_total
from .polynomials import (
    Polynomial,
    Product,
    common_factors,
    constant,
    plus,
    polynomial_of,
    scaled,
    times,
    without,
)
from .reshaping import summed_axes_go
from .terms import Input, Rewrite, Term, behind_moves, only_adds_unit_axes, summed_axes
from .textbook import TIDYING, keep_summed_axes, one_axis_first, share_of_exponential, summed_axes_stay

_LARGEST_POWER = 4  # a higher power stays whole
_MOST_PRODUCTS = 200  # multiplying out stops here
_LINEAR = (ops.SUM, ops.RESHAPE, ops.TRANSPOSE, ops.INDEX, ops.SCATTER, LOOP_SUM, STACK)


class Algebra:
    """Tidies terms, and remembers what it has done.

    cancels: whether x / x is 1, and 2 / 2 too. Without it, a line can show what is about to cancel.
    improve: is applied to every polynomial, at any depth.
    """

    def __init__(
        self,
        cancels: bool = True,
        improve: Callable[[Polynomial], Polynomial] = dict,
        rewrites: Sequence[Rewrite] = TIDYING,
    ) -> None:
        self.cancels, self.improve, self.rewrites = cancels, improve, rewrites
        self._polynomials: dict[Term, Polynomial] = {}
        self._tidied: dict[Term, Term] = {}

    def tidy(self, term: Term) -> Term:
        if term.op is None or term.dtype.kind in "iu":  # whole numbers may be positions, and must stay whole
            return term
        if term not in self._tidied:
            self._tidied[term] = self.write(self.polynomial(term), like=term)
        return self._tidied[term]

    def write(self, polynomial: Polynomial, like: Term) -> Term:
        """The polynomial as a term, in the shape of `like`."""
        polynomial = self.improve(polynomial)
        # Matrix products and loops read best apart, as in (A - y) X / m + λ W / m.
        if not any(factor.op in (ops.MATMUL, LOOP_SUM) for product in polynomial for factor in product):
            polynomial = self.factored(polynomial)
        term = sum_of(polynomial)
        term = (
            term
            if isinstance(term, Term)
            else like.graph.constant(np.array(term, bool if like.dtype == bool else float))
        )
        return in_shape(as_floats(term) if like.dtype.kind == "f" else term, like.shape)

    def polynomial(self, term: Input) -> Polynomial:
        """It equals the term after broadcasting."""
        if is_number(term):
            return constant(float(term.value if isinstance(term, Term) else term))
        if term not in self._polynomials:
            self._polynomials[term] = {(term,): 1.0}  # in case the rewrites lead back to it
            self._polynomials[term] = self._read(term)
        return self._polynomials[term]

    def factored(self, polynomial: Polynomial) -> Polynomial:
        """The polynomial as one product: what all its terms share, times a bracket with the rest."""
        if len(polynomial) > 1:
            polynomial = self.improve(polynomial)
        if len(polynomial) < 2:
            return polynomial
        common = common_factors(polynomial)
        rest = plus(*(self._opened(without(product, common), n) for product, n in polynomial.items()))
        if len(rest) < 2:
            return self.times(rest, {common: 1.0})
        sizes = {abs(number) for number in rest.values()}
        # The first term is made positive, so that A - y and y - A are the same bracket.
        scale = np.sign(rest[min(rest, key=sort_key)]).item() * (sizes.pop() if len(sizes) == 1 else 1)
        bracket = sum_of({product: number / scale for product, number in rest.items()})
        return self.times({common: scale}, {(bracket,): 1.0} if isinstance(bracket, Term) else {(): bracket})

    def _opened(self, product: Product, number: float) -> Polynomial:
        """A bracket that is only added or taken away is no bracket."""
        if len(product) == 1 and abs(number) == 1 and product[0].op in (ops.ADD, ops.SUBTRACT):
            return scaled(self.polynomial(product[0]), number)
        return {product: number}

    def times(self, left: Polynomial, right: Polynomial) -> Polynomial:
        product = times(left, right)
        return (
            polynomial_of((cancel(each), number) for each, number in product.items())
            if self.cancels
            else product
        )

    def pieces(self, polynomial: Polynomial) -> Polynomial:
        """What stands for the polynomial inside a product or a sum over entries."""
        return self.factored(polynomial)

    def _read(self, term: Term) -> Polynomial:
        if term.op is None:
            return {(term,): 1.0}
        if _changes_no_value(term):
            return self.polynomial(term.inputs[0])
        # True + True is True, and unsigned numbers wrap around.
        if (term.dtype.kind in "fi" or _flips_labels(term)) and (found := self._arithmetic(term)) is not None:
            return found
        if (sigmoid := share_of_exponential(term)) is not None:  # before tidying hides its pattern
            return self.polynomial(sigmoid)
        whole = term.graph.build(
            term.operation, *(self.tidy(x) if isinstance(x, Term) else x for x in term.inputs)
        )
        for rewrite in self.rewrites:
            if (simpler := rewrite(whole)) is not None:
                return self.polynomial(simpler)
        if whole.dtype.kind == "f" and whole.op is ops.MATMUL:
            return self._matrix_product(whole)
        if whole.dtype.kind == "f" and whole.op in _LINEAR and isinstance(whole.inputs[0], Term):
            inside = self.pieces(self.polynomial(whole.inputs[0]))
            return plus(*(scaled(self._linear(whole, product), number) for product, number in inside.items()))
        return {(whole,): 1.0}

    def _arithmetic(self, term: Term) -> Polynomial | None:
        match term:
            case Term(ops.ADD, (a, b)):
                return plus(self.polynomial(a), self.polynomial(b))
            case Term(ops.SUBTRACT, (a, b)):
                return plus(self.polynomial(a), scaled(self.polynomial(b), -1))
            case Term(op, parts) if is_total(op):
                total = plus(*map(self.polynomial, parts))
                return total if len(total) <= MOST_SUMMANDS else None
            case Term(ops.NEGATIVE, (a,)):
                return scaled(self.polynomial(a), -1)
            case Term(ops.MULTIPLY, (a, b)):
                return self.times(self.pieces(self._factor(a, term)), self.pieces(self._factor(b, term)))
            case Term(ops.DIVIDE, (a, b)) if below := self._factor(b, term):
                return self.times(self.pieces(self._factor(a, term)), one_over(self.factored(below)))
            case Term(ops.POWER, (a, int() | float() as power)) if _is_small_power(power):
                if base := self.polynomial(a):
                    base = self.pieces(base) if power > 0 else one_over(self.factored(base))
                    return reduce(self.times, [base] * int(abs(power)), constant(1))
        return None

    def _factor(self, factor: Input, product: Term) -> Polynomial:
        """Where nothing is to cancel, 2 and 1 / 2 are factors like any other."""
        polynomial = self.polynomial(factor)
        if self.cancels or not is_number(factor) or abs(number := polynomial.get((), 0)) not in (2, 0.5):
            return polynomial
        two: Polynomial = {(product.graph.constant(2.0),): float(np.sign(number))}
        return two if abs(number) == 2 else one_over(two)

    def _matrix_product(self, term: Term) -> Polynomial:
        """(2 a) @ (b / m) is 2 (a @ b) / m."""
        outside: Polynomial = {(): 1.0}
        sides = []
        for side in term.inputs:
            if not (inside := self.factored(self.polynomial(side))):
                return {}
            ((product, number),) = inside.items()
            scalars = tuple(factor for factor in product if not factor.shape)
            outside = self.times(outside, {scalars: number})
            sides.append(_whole(without(product, scalars), side, side.shape))
        if sides == list(term.inputs):
            return {(term,): 1.0}
        return self.times(outside, self.polynomial(ops.MATMUL(*sides)))

    def _linear(self, term: Term, product: Product) -> Polynomial:
        """A sum over entries, or a move, of one product. The factors that it does not touch come out."""
        source, settings = term.inputs[0], term.inputs[1:]
        turns = only_adds_unit_axes(term) or (term.op is ops.TRANSPOSE and settings == (None,))
        if term.op is ops.TRANSPOSE and not any(x.op and x.op.moves for x in product):
            turns = turns and isinstance(self, MultiplyingOut)  # to read, one transpose is better than three
        if turns and (len(product) > 1 or any(map(denominator_of, product))):
            return reduce(self.times, (self._moved(factor, term) for factor in product))
        outside = tuple(factor for factor in product if _is_untouched(factor, term))
        rest = without(product, outside)
        shape = source.shape
        if term.op is ops.SUM:
            # Only the axes that are summed have to be spread out.
            axes, small = summed_axes(term), _aligned(_whole(rest, source), source)
            shape = tuple(shape[at] if at in axes else small[at] for at in range(len(shape)))
        inside = _whole(rest, source, shape)
        if inside is source:
            return {(term,): 1.0}
        result = self.polynomial(term.operation(inside, *settings))
        for factor in outside:
            if term.op is ops.SUM and factor.shape and not settings[1]:
                kept = [size for at, size in enumerate(_aligned(factor, source)) if at not in axes]
                factor = ops.RESHAPE(factor, tuple(kept))
            result = self.times(result, self._factor(factor, term))
        return result

    def _moved(self, factor: Term, move: Term) -> Polynomial:
        """(a / b).T is a.T / b.T, and the same goes for adding axes of length 1."""
        if not factor.shape:
            return {(factor,): 1.0}
        if below := denominator_of(factor):
            return one_over(self.factored(self._moved(below, move)))
        source = move.inputs[0]
        shape = _aligned(factor, source)
        if not only_adds_unit_axes(move):
            return self.polynomial(ops.TRANSPOSE(in_shape(factor, shape), None))
        sizes = (size for size, full in zip(shape, source.shape, strict=True) if full != 1)
        return self.polynomial(ops.RESHAPE(factor, tuple(1 if n == 1 else next(sizes) for n in move.shape)))


class MultiplyingOut(Algebra):
    """Opens every bracket, and splits every sum over entries. It finds out whether a term is 0."""

    def __init__(self, first_axis: int) -> None:
        rewrites = [each for each in TIDYING if each not in (summed_axes_stay, summed_axes_go)]
        super().__init__(rewrites=[*rewrites, keep_summed_axes, partial(one_axis_first, first_axis)])

    def pieces(self, polynomial: Polynomial) -> Polynomial:
        return polynomial if len(polynomial) ** 2 <= _MOST_PRODUCTS else self.factored(polynomial)


def one_over(polynomial: Polynomial) -> Polynomial:
    """The reciprocal of a polynomial that is one product."""
    ((product, number),) = polynomial.items()
    return polynomial_of([((denominator_of(x) or ops.DIVIDE(1.0, x) for x in product), 1 / number)])


def cancelling(product: Product) -> Product:
    """The factors that stand both above and below the line."""
    left = list(product)
    found = []
    for factor in product:
        if (below := denominator_of(factor)) and below in left:
            left.remove(below)
            found.append(below)
    return tuple(found)


def cancel(product: Product) -> Product:
    found = cancelling(product)
    return without(product, [*found, *(ops.DIVIDE(1.0, x) for x in found)]) if found else product


def _flips_labels(term: Term) -> bool:
    """Whether it is 1 - y for labels of 0 and 1, which is right even in unsigned numbers."""
    match term:
        case Term(ops.SUBTRACT, (1, Term() as y)) if behind_moves(y).op is None:
            return bool(behind_moves(y).value.max(initial=0) <= 1)
    return False


def _is_small_power(power: float) -> bool:
    return abs(power) <= _LARGEST_POWER and power == int(power)


def _changes_no_value(term: Term) -> bool:
    """Whether broadcasting, or NumPy's own conversion to floats, would do the same as this operation."""
    if term.op is ops.ASTYPE:
        return term.dtype.kind == "f"
    if only_adds_unit_axes(term):
        return _without_leading_ones(term.shape) == _without_leading_ones(term.inputs[0].shape)
    return term.op in (ops.BROADCAST_TO, ops.COPY, ops.DETACH)


def _without_leading_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    return _without_leading_ones(shape[1:]) if shape[:1] == (1,) else shape


def _aligned(factor: Term, whole: Term) -> tuple[int, ...]:
    """The factor's shape, with as many axes as the whole has."""
    shape = _without_leading_ones(factor.shape)
    return (1,) * (len(whole.shape) - len(shape)) + shape


def _whole(product: Product, source: Term, shape: tuple[int, ...] | None = None) -> Term:
    """A product of some of the source's factors, as a term of floats."""
    term = as_term(sum_of({product: 1.0}), source.graph)
    term = as_floats(term) if source.dtype.kind == "f" else term
    return term if shape is None else in_shape(term, shape)


def _is_untouched(factor: Term, term: Term) -> bool:
    """Whether the factor is the same for everything that the term adds up or moves."""
    if term.op in (LOOP_SUM, STACK) and term.inputs[1] in free_indices(factor):
        return False
    if term.op is ops.SCATTER and (free_indices(factor) or not term.inputs[0].shape):
        return False
    if term.op is ops.SUM and factor.shape:
        shape, source = _aligned(factor, term.inputs[0]), term.inputs[0]
        return all(shape[at] == 1 for at in summed_axes(term)) and factor.size < source.size
    return term.op is LOOP_SUM or not factor.shape
