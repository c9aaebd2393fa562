"""From a polynomial to the term that a person would write: one fraction a product, and a - b for a + -b."""

import math
from collections import Counter
from fractions import Fraction
from functools import reduce

import numpy as np

from ..engine import operations as ops
from ..engine.types import Shape
from .polynomials import Polynomial, Product, without
from .terms import Graph, Input, Symbol, Term

_LARGEST_DENOMINATOR = 10**8


def sum_of(polynomial: Polynomial) -> Input:
    """A term, or a number. What is added comes before what is taken away."""
    if not polynomial:
        return 0
    if len(polynomial) == 1:
        return _signed(*next(iter(polynomial.items())))
    first, *others = sorted(polynomial, key=lambda product: (polynomial[product] < 0, sort_key(product)))
    total = as_floats(_signed(first, polynomial[first]))
    for product in others:
        op = ops.ADD if polynomial[product] > 0 else ops.SUBTRACT
        total = op(total, as_floats(_fraction(product, abs(polynomial[product]))))
    return total


def sort_key(product: Product) -> tuple[object, ...]:
    """The order of a sum: 1 - A, dZ @ X + λ W, dA - sum(dA * A), A - y, and else the longest first."""
    gradients = [factor for factor in product if factor.has_gradient]
    return (
        bool(product),
        not any(factor.op is ops.MATMUL for factor in product),
        not gradients,
        not any(isinstance(factor, Symbol) for factor in gradients),
        not any(factor.requires_grad for factor in product),
        -sum(factor.length for factor in product),
        [-factor.order for factor in product],
    )


def denominator_of(factor: Term) -> Term | None:
    """The x of a factor 1 / x."""
    return factor.inputs[1] if factor.op is ops.DIVIDE and is_number(factor.inputs[0], 1) else None


def is_number(given: Input, equal_to: float | None = None) -> bool:
    if isinstance(given, Term):
        if not given.constant or given.shape:
            return False
        given = given.value[()]
    return isinstance(given, int | float | np.number | np.bool_) and (equal_to is None or given == equal_to)


def as_term(given: Input, graph: Graph) -> Term:
    return given if isinstance(given, Term) else graph.constant(float(given))


def in_shape(term: Term, shape: Shape) -> Term:
    """The term, which equals something of this shape after broadcasting, in exactly this shape."""
    if len(term.shape) > len(shape):
        term = ops.RESHAPE(term, term.shape[len(term.shape) - len(shape) :])
    return term if term.shape == shape else ops.BROADCAST_TO(term, shape)


def as_fraction(number: float) -> Fraction | None:
    """Python worked out 1 / 3 before the graph saw it. This gives it back, in place of sixteen digits."""
    if not math.isfinite(number) or float(f"{number:.10g}") == number:
        return None
    fraction = Fraction(float(number)).limit_denominator(_LARGEST_DENOMINATOR)
    is_exact = abs(fraction - number) <= 2 * math.ulp(number)
    return fraction if is_exact and abs(fraction.numerator) < 1000 else None


def _signed(product: Product, number: float) -> Input:
    if number >= 0:
        return _fraction(product, number)
    for factor in product:
        # -(a - b) is b - a. But 1 - A is better known than A - 1.
        if factor.op is ops.SUBTRACT and product.count(factor) == 1 and factor.dtype.kind in "fi":
            a, b = factor.inputs
            if isinstance(a, Term) and a.op is not ops.NEGATIVE and not a.has_gradient:
                return _fraction((*without(product, [factor]), ops.SUBTRACT(b, a)), -number)
    positive = _fraction(product, -number)
    return ops.NEGATIVE(as_floats(positive)) if isinstance(positive, Term) else -positive


def _fraction(product: Product, number: float) -> Input:
    """A product with a positive number in front, as what is above the line over what is below."""
    below = [x for x in map(denominator_of, product) if x is not None]
    above = [x for x in product if denominator_of(x) is None]
    top, bottom = number, 1.0
    if product and (fraction := Fraction(1, 2) if number == 0.5 else as_fraction(number)):
        top, bottom = fraction.as_integer_ratio()
    numerator, denominator = _product(top, above), _product(bottom, below)
    if not below and bottom == 1:
        return numerator
    return product[0].graph.build(ops.DIVIDE, numerator, denominator)


def _product(number: float, factors: list[Term]) -> Input:
    number *= math.prod(float(x.value) for x in factors if is_number(x))
    if math.isfinite(number) and math.isclose(number, rounded := float(f"{number:.12g}"), rel_tol=1e-15):
        number = int(rounded) if rounded.is_integer() and rounded < 1e15 else rounded
    counts = Counter(sorted((x for x in factors if not is_number(x)), key=_place))
    powers = [x if times == 1 else ops.POWER(as_floats(x), times) for x, times in counts.items()]
    if number == 1 and powers:
        return reduce(ops.MULTIPLY, [as_floats(powers[0], "u") if powers[1:] else powers[0], *powers[1:]])
    return reduce(ops.MULTIPLY, [as_floats(x, "u") for x in powers], number)


def _place(factor: Term) -> tuple[object, ...]:
    """The order of a product: λ, a gradient, (A - y), A, (1 - A), log A, a sum over entries, and a mask."""
    is_setting = not factor.shape and factor.op is None and not factor.requires_grad
    is_setting = is_setting and getattr(factor, "about", None) is None
    is_gradient = factor.has_gradient and factor.op not in (ops.ADD, ops.SUBTRACT, ops.SUM)
    is_bracket = factor.op in (ops.ADD, ops.SUBTRACT)
    is_error = factor.op is ops.SUBTRACT and len(factor.sources) == 2 and factor.length <= 7
    return (
        not is_setting or factor.has_gradient,
        not is_gradient,
        not is_error or factor.has_gradient,
        factor.dtype == bool,
        factor.op is ops.SUM,
        bool(factor.shape),
        factor.op not in (None, ops.INDEX) and not is_bracket,
        is_bracket,
        factor.order,
    )


def as_floats(term: Input, kinds: str = "bu") -> Input:
    """NumPy cannot take away truth values, and unsigned numbers wrap around."""
    return ops.ASTYPE(term, "float64") if isinstance(term, Term) and term.dtype.kind in kinds else term
