"""How a term looks as maths: what is seen of it, whether it is tall, and whether it needs a dot."""

import math

import numpy as np

from ..engine import operations as ops
from ..engine.types import Input, Key, Shape
from .layout import is_number
from .loops import LOOP_SUM, STACK, free_indices
from .names import is_one_letter
from .notations import Formula
from .terms import Symbol, Term, behind_unit_axes, only_adds_unit_axes
from .textbook import is_range

_UNSEEN = (ops.BROADCAST_TO, ops.ASTYPE, ops.COPY, ops.DETACH)


def seen(term: Input) -> Input:
    """Maths does not show broadcasting, dtypes, or axes of length 1 that come and go."""
    while isinstance(term, Term) and (
        term.op in _UNSEEN or (only_adds_unit_axes(term) and not _turns_around(term))
    ):
        term = term.inputs[0]
    return term


def vector_parts(term: Term) -> list[Input] | None:
    """The parts of a vector that is written as a sum of scatters. Only the first entry may be left at 0."""
    parts: dict[tuple[Shape, int], Input] = {}
    pending = [term]
    while pending:
        match pending.pop():
            case Term(ops.ADD, (a, b)):
                pending += [a, b]
            case Term(ops.SCATTER, (x, shape, int() | slice(step=None) as at)) if shape[0] == term.size:
                positions = np.atleast_1d(np.arange(term.size)[at]).tolist()
                parts[tuple(positions), len(parts)] = x
            case _:
                return None
    covered = [position for positions, _ in sorted(parts) for position in positions]
    entries = [parts[key] for key in sorted(parts)]
    if covered == list(range(1, term.size)):
        return [0, *entries]
    return entries if covered == list(range(term.size)) else None


def is_outer(left: Shape, right: Shape) -> bool:
    """Whether a product of these shapes is a column times a row."""
    return left[1:] == (1,) and right[:-1] in ((), (1,)) and min(math.prod(left), math.prod(right)) > 1


def _turns_around(term: Term) -> bool:
    return term.op is ops.TRANSPOSE and term.shape != term.inputs[0].shape


def counts_up(part: Key) -> bool:
    return isinstance(part, Term) and behind_unit_axes(part).constant and is_range(behind_unit_axes(part))


def seen_shape(term: Input) -> tuple[int, ...]:
    while isinstance(term, Term) and term.op is ops.BROADCAST_TO:
        term = term.inputs[0]
    return getattr(term, "shape", ())


def seen_factors(term: Input) -> list[Input]:
    match seen(term):
        case Term(ops.MULTIPLY, (a, b)):
            return [*seen_factors(a), b]
    return [term]


def without_minus(factor: Input) -> Input:
    match seen(factor):
        case Term(ops.NEGATIVE, (x,)):
            return x
        case int() | float() as number if number < 0:
            return -number
    return None


def is_scaled(term: Input) -> bool:
    """Whether it is a number times an array, which needs no brackets in a matrix product."""
    return sum(math.prod(seen_shape(x)) > 1 for x in seen_factors(term)) < 2


def is_number_like(factor: Input) -> bool:
    """A number, a count or a setting."""
    factor = seen(factor)
    return is_number(factor) or (factor.size == 1 and not factor.requires_grad and not free_indices(factor))


def is_tall(factor: Input) -> bool:
    """Whether it looks wrong above a fraction's line."""
    factor = seen(factor)
    if not isinstance(factor, Term):
        return False
    if factor.has_gradient or factor.op in (ops.SUM, ops.MATMUL, ops.DIVIDE, ops.LOG, LOOP_SUM, STACK):
        return True
    return factor.op is not ops.EXP and any(map(is_tall, factor.sources))


def needs_dot(left: Input, right: Input, written: Formula) -> bool:
    """2 · 3 and cost · rate would run together without one."""
    is_word = (
        isinstance(x, Symbol) and not x.gradient_of and not is_one_letter(x.name)
        for x in map(seen, (left, right))
    )
    return written.text[0].isdigit() or any(is_word)
