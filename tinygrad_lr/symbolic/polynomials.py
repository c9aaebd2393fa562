"""Polynomials: sums of products of terms. y(A - 1) + 2 is {(y, A): 1, (y,): -1, (): 2}."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import and_, attrgetter
from typing import TypeAlias

from .terms import Term

Product: TypeAlias = tuple[Term, ...]  # its factors, oldest first. A square has the same factor twice.
Polynomial: TypeAlias = dict[Product, float]  # each product, with the number in front of it


def polynomial_of(pieces: Iterable[tuple[Iterable[Term], float]]) -> Polynomial:
    """Add up products. Like terms are collected, and those that cancel are left out."""
    total: Polynomial = defaultdict(float)
    for factors, number in pieces:
        total[tuple(sorted(factors, key=attrgetter("order")))] += number
    return {product: number for product, number in total.items() if number != 0}


def constant(number: float) -> Polynomial:
    return polynomial_of([((), number)])


def plus(*polynomials: Polynomial) -> Polynomial:
    return polynomial_of(piece for polynomial in polynomials for piece in polynomial.items())


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    return polynomial_of((a + b, x * y) for a, x in left.items() for b, y in right.items())


def scaled(polynomial: Polynomial, scale: float) -> Polynomial:
    return times(polynomial, {(): scale})


def has_factors(product: Product, factors: Iterable[Term]) -> bool:
    return Counter(factors) <= Counter(product)


def without(product: Product, factors: Iterable[Term]) -> Product:
    return tuple((Counter(product) - Counter(factors)).elements())


def common_factors(polynomial: Polynomial) -> Product:
    return tuple(reduce(and_, map(Counter, polynomial)).elements())
