"""Rewrites around x - max(x), which keeps an exponential from overflowing and changes nothing else."""

from collections import Counter

from ..engine import operations as ops
from ..engine.graph import ancestors
from ..engine.types import Input
from .moves import Simplifier
from .terms import Graph, Term, behind_moves, behind_unit_axes, factors, summed_axes

_ALGEBRAIC = (ops.ADD, ops.MULTIPLY, ops.DIVIDE, ops.SUM, ops.RESHAPE, ops.TRANSPOSE, ops.BROADCAST_TO)
_MOST_TERMS = 60  # in a gradient that is tested for being 0


def subtract_largest_once(term: Term) -> Input:
    """For u = x - max(x), u - max(u) is x - max(x) again."""
    if (outer := _less_largest(term)) and (inner := _less_largest(outer[0])):
        (_, second), (x, first) = outer, inner
        if summed_axes(second) == summed_axes(first):
            return outer[0]
        if set(summed_axes(second)) < set(summed_axes(first)):
            return ops.SUBTRACT(x, ops.MAX(x, second.inputs[1], True))


def _less_largest(term: Term) -> tuple[Term, Term] | None:
    """The x and the max(x) of x - max(x)."""
    for x, subtracted in (term.inputs, term.inputs[::-1]) if term.op is ops.ADD else ():
        number, spread = factors(subtracted)
        largest = behind_unit_axes(spread)
        if number == -1 and largest.op is ops.MAX and largest.inputs[0] is x:
            axes = summed_axes(largest)
            lined_up = tuple(1 if axis in axes else length for axis, length in enumerate(x.shape))
            if (1,) * (len(x.shape) - len(spread.shape)) + spread.shape == lined_up:
                return x, largest
    return None


def nothing_through_largest(term: Term) -> Input:
    """The gradient of a maximum goes to the largest entries. Where that gradient is 0, so is their share."""
    match term:
        case Term(ops.WHERE, (Term(ops.EQUAL, (x, Term() as largest)), Term() as share, 0)):
            largest = behind_unit_axes(largest)
            if largest.op is ops.MAX and largest.inputs[0] is x and _vanishes(share):
                return 0.0


def _vanishes(term: Term) -> bool:
    """Whether algebra alone shows that the term is 0. Whatever is not algebra counts as a symbol."""
    parts = ancestors(term, inputs=lambda part: part.sources if part.op in _ALGEBRAIC else ())
    if len(parts) > _MOST_TERMS:
        return False
    graph = Graph()
    copies: dict[Term, Term] = {}
    for part in parts:
        if part.op in _ALGEBRAIC:
            copies[part] = graph.build(
                part.op, *(copies[x] if isinstance(x, Term) else x for x in part.inputs)
            )
        elif part.constant:
            copies[part] = graph.constant(part.value)
        else:
            copies[part] = graph.symbol("x", part.value)
    return Simplifier(graph).vanishes(copies[term])


def needless_guard(term: Term) -> Input:
    """The sweep keeps 0 times infinity from becoming NaN. A product of finite factors needs no such care."""
    match term:
        case Term(ops.WHERE, (Term(ops.AND, (Term(ops.ISNAN, (x,)), is_zero)), 0, share)) if x is share:
            match behind_moves(is_zero):
                case Term() as known if known.constant and not known.value.any():
                    return share
                case Term(ops.EQUAL, (Term() as gradient, 0)) as test if test is is_zero:
                    for same in (gradient, ops.NEGATIVE(gradient)):  # -(a - b) is kept as b - a
                        if all(map(_is_finite, _factors_of(share) - _factors_of(same))):
                            return share


def _factors_of(term: Input) -> Counter[tuple[Term, int]]:
    """Each factor with its power, 1 or -1. Numbers are left out."""
    match behind_unit_axes(term):
        case Term(ops.MULTIPLY, (a, b)):
            return _factors_of(a) + _factors_of(b)
        case Term(ops.DIVIDE, (a, Term() as b)):
            return _factors_of(a) + Counter([(behind_unit_axes(b), -1)])
        case Term(ops.BROADCAST_TO, (x, _)):
            return _factors_of(x)
        case Term() as factor if not (
            factor.constant and not factor.shape and abs(factor.value) < float("inf")
        ):
            return Counter([(factor, 1)])
    return Counter()


def _is_finite(factor: tuple[Term, int]) -> bool:
    """exp(x - max(x)) is at most 1. Its sum is at least 1, as one of its entries is exp(0)."""
    match factor:
        case Term(ops.EXP, (exponent,)), 1:
            return _less_largest(exponent) is not None
        case Term(ops.SUM, (Term(ops.EXP, (exponent,)), _, _)) as total, -1:
            found = _less_largest(exponent)
            return found is not None and summed_axes(found[1]) == summed_axes(total)
    return False
