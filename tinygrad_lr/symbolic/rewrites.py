"""The named rewrites. Each holds for any graph, and none knows about logistic regression.

REWRITES lists those that keep NumPy's own digits, as compiled code must. They leave arithmetic in one form:
a - b is a + (-1.0 * b), a number comes first, and numeric factors and broadcasts move outwards. That is how
1/m ends up outside the product with X. textbook.py lists those for formulas that people read.
"""

import math
from functools import wraps

from ..engine import operations as ops
from ..engine.types import Input
from .maxima import needless_guard, nothing_through_largest, subtract_largest_once
from .reshaping import (
    delay_broadcasts,
    merge_moves,
    plain_sums,
    reductions,
    scatter_everywhere,
    sum_of_copies,
    summed_axes_go,
)
from .terms import Rewrite, Term, factors, values_of

LINEAR = (ops.MULTIPLY, ops.MATMUL, ops.DIVIDE, ops.SUM, ops.RESHAPE, ops.TRANSPOSE, ops.INDEX)


def fold_constants(term: Term) -> Input:
    if (
        term.op is not ops.BROADCAST_TO
        and term.operation.formula
        and all(source.constant for source in term.sources)
    ):
        return term.graph.constant(term.operation.forward(*values_of(term.inputs)))


def inline_numbers(term: Term) -> Input:
    """A constant scalar becomes a plain number, where another input carries its dtype."""
    if term.operation.elementwise and any(x.constant and not x.shape for x in term.sources):
        carried = {x.dtype for x in term.sources if not x.constant and x.dtype.char in "fd"}
        plain = {x: float(x.value) for x in term.sources if x.constant and not x.shape and x.dtype in carried}
        if plain:
            return term.operation(*(plain.get(x, x) if isinstance(x, Term) else x for x in term.inputs))


def convert_first(term: Term) -> Input:
    """1 - y is the same before or after whole-number labels become floats."""
    match term:
        case Term(
            ops.ASTYPE, (Term(ops.ADD | ops.SUBTRACT | ops.NEGATIVE as op, inputs) as whole, "float64")
        ):
            if whole.dtype == "int64" and all(x.op is None or x.op.moves for x in whole.sources):
                return op(*(ops.ASTYPE(x, "float64") if isinstance(x, Term) else float(x) for x in inputs))


def stable_routes(term: Term) -> Input:
    """The routes and their gradients are written with logaddexp. Most of them are just sigmoids."""
    match term:
        case Term(ops.SUBTRACT, (x, Term(ops.LOGADDEXP, (0, same)))) if x is same:
            return ops.NEGATIVE(ops.LOGADDEXP(0.0, ops.NEGATIVE(x)))
        case Term(ops.EXP, (Term(ops.MULTIPLY, (-1, Term(ops.LOGADDEXP, (0, x)))),)):
            return ops.DIVIDE(1.0, ops.ADD(1.0, ops.EXP(x)))
        case Term(ops.LOGADDEXP, (Term() as x, 0)):
            return ops.LOGADDEXP(0.0, x)


def exponent(term: Term) -> Input:
    """The x of 1 / (1 + e^x) or of log(1 + e^x)."""
    match term:
        case Term(ops.DIVIDE, (1, Term(ops.ADD, (1, Term(ops.EXP, (x,)))))) | Term(ops.LOGADDEXP, (0, x)):
            return x


def mirror(term: Term) -> tuple[Term, Term] | None:
    """The term at -x in place of x, and the term rewritten with that. Only `collect` decides if it pays."""
    if (x := exponent(term)) is None:
        return None
    if term.op is ops.DIVIDE:  # σ(-x) = 1 - σ(x)
        twin = ops.DIVIDE(1.0, ops.ADD(1.0, ops.EXP(ops.NEGATIVE(x))))
        return twin, ops.SUBTRACT(1.0, twin)
    twin = ops.LOGADDEXP(0.0, ops.NEGATIVE(x))  # log(1 + e^x) = log(1 + e^-x) + x
    return twin, ops.ADD(twin, x)


def arithmetic(term: Term) -> Input:
    match term:
        case Term(ops.ADD, (0, x)) | Term(ops.MULTIPLY, (1, x)) | Term(ops.POWER, (x, 1)):
            return x
        case Term(ops.NEGATIVE, (x,)):
            return ops.MULTIPLY(-1.0, x)
        case Term(ops.SUBTRACT, (a, b)):
            return ops.ADD(a, ops.NEGATIVE(b))
        case Term(ops.DIVIDE, (x, float(number))) if is_moderate(number):
            return ops.MULTIPLY(1 / number, x)
        case Term(ops.DIVIDE, (float(number), x)) if is_moderate(number) and number != 1:
            return ops.MULTIPLY(number, ops.DIVIDE(1.0, x))
        case Term(ops.POWER, (math.e, x)):
            return ops.EXP(x)
        case Term(ops.MULTIPLY, (float(number), Term(ops.ADD, (a, b)))) if number < 0:  # -(a - b) = b - a
            if is_moderate(number) and is_negative(a) != is_negative(b):
                return ops.MULTIPLY(-number, ops.ADD(ops.NEGATIVE(a), ops.NEGATIVE(b)))


def numbers_first(term: Term) -> Input:
    match term:
        case Term(ops.ADD | ops.MULTIPLY as op, (Term() as x, float(number))):
            return op(number, x)


def factor_out(term: Term) -> Input:
    """(2a) @ (3b) = 6(a @ b), and 2a - 2b = 2(a - b)."""
    if term.op is ops.ADD:
        (first, a), (second, b) = map(factors, term.inputs)
        number = first if first == second else abs(first)
        if abs(first) == abs(second) and number != 1 and is_moderate(number):
            return ops.MULTIPLY(
                number, ops.ADD(ops.MULTIPLY(first / number, a), ops.MULTIPLY(second / number, b))
            )
    elif term.op in LINEAR:
        numbers, rest = zip(*map(_factors_under_broadcast, term.inputs), strict=True)
        if all(map(is_moderate, numbers)) and any(number != 1 for number in numbers):
            number = numbers[0] / numbers[1] if term.op is ops.DIVIDE else math.prod(numbers)
            if factors(term)[1] is not term:  # a number times a number times the rest
                return ops.MULTIPLY(number * rest[0], rest[1]) if is_moderate(rest[0]) else None
            return ops.MULTIPLY(number, term.op(*rest))


def _factors_under_broadcast(term: Input) -> tuple[float, Input]:
    match term:
        case Term(ops.BROADCAST_TO, (Term(ops.MULTIPLY, (float(number), rest)), shape)):
            return number, ops.BROADCAST_TO(rest, shape)
    return factors(term)


def is_moderate(number: float) -> bool:
    """Moving a huge or tiny factor could overflow where the code as written does not."""
    return 1e-10 < abs(number) < 1e10


def is_negative(term: Input) -> bool:
    return (term if isinstance(term, float) else factors(term)[0]) < 0


def _on_floats(rewrite: Rewrite, *operations: ops.Operation) -> Rewrite:
    """Algebra is for float32 and float64. Integers wrap around, and float16 overflows too soon."""
    guarded = wraps(rewrite)(lambda term: rewrite(term) if term.dtype.char in "fd" else None)
    vars(guarded)["operations"] = operations
    return guarded


REWRITES: list[Rewrite] = [
    fold_constants,
    merge_moves,
    delay_broadcasts,
    inline_numbers,
    convert_first,
    scatter_everywhere,
    _on_floats(numbers_first, ops.ADD, ops.MULTIPLY),
    _on_floats(stable_routes, ops.SUBTRACT, ops.EXP, ops.LOGADDEXP),
    _on_floats(factor_out, ops.ADD, *LINEAR),
    _on_floats(arithmetic, ops.ADD, ops.SUBTRACT, ops.NEGATIVE, ops.MULTIPLY, ops.DIVIDE, ops.POWER),
    _on_floats(sum_of_copies, ops.SUM),
    _on_floats(reductions, ops.SUM, ops.MATMUL),
    _on_floats(plain_sums, ops.SUM),
    _on_floats(summed_axes_go, ops.RESHAPE),
    _on_floats(subtract_largest_once, ops.ADD),
    _on_floats(nothing_through_largest, ops.WHERE),
    _on_floats(needless_guard, ops.WHERE),
]
