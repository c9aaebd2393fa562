"""The small identities that anyone would use while writing the chain rule out by hand."""

import numpy as np

from ...engine import operations as ops
from .terms import Term, as_fraction, write


def tidy(op: ops.Operation, inputs: tuple[Term, ...], shape: tuple[int, ...]) -> Term:
    """op(*inputs), or something shorter that equals it. The inputs are tidy already."""
    term = Term(shape, op, inputs)
    for identity in _IDENTITIES:
        if shorter := identity(term):
            return shorter
    return term


def _no_change(term: Term) -> Term | None:
    first = term.inputs[0]
    same = term.op in (ops.COPY, ops.RESHAPE, ops.BROADCAST_TO) and first.shape == term.shape
    return first if same or (term.op is ops.MULTIPLY and term.inputs[1].equals(1)) else None


def _late_broadcast(term: Term) -> Term | None:
    """Elementwise operations broadcast for themselves, so np.broadcast_to can wait and often goes."""
    inputs = tuple(map(_unspread, term.inputs))
    if not (term.op and term.op.elementwise) or inputs == term.inputs:
        return None
    small = tidy(term.op, inputs, np.broadcast_shapes(*(x.shape for x in inputs)))
    return tidy(ops.BROADCAST_TO, (small, Term(value=term.shape)), term.shape)


def _unspread(term: Term) -> Term:
    """Something smaller that broadcasts to the term, as 1 - y does to 1 - y.reshape((1, m))."""
    if term.op is ops.BROADCAST_TO:
        return term.inputs[0]
    if term.op is ops.RESHAPE and term.inputs[0].shape in ((), term.shape[1:]) and term.shape[:1] == (1,):
        return term.inputs[0]
    if term.op is ops.SUBTRACT and term.inputs[0].equals(1):
        small = _unspread(term.inputs[1])
        return term if small is term.inputs[1] else Term(small.shape, term.op, (term.inputs[0], small))
    return term


def _one_number(term: Term) -> Term | None:
    """A cost written with np.dot is a (1, 1) matrix, whose gradient only multiplies."""
    first = term.inputs[0]
    if _is_transposed(term) and first.shape == (1, 1):
        return first
    if term.op is ops.MATMUL and (1, 1) in (x.shape for x in term.inputs) and len(term.shape) == 2:
        return tidy(ops.MULTIPLY, term.inputs if first.shape == (1, 1) else term.inputs[::-1], term.shape)
    return None


def _division(term: Term) -> Term | None:
    """g * (1 / m) is g / m."""
    factor = term.inputs[-1]
    fraction = as_fraction(factor.value) if term.op is ops.MULTIPLY and not factor.name else None
    if fraction and fraction.numerator == 1:
        return Term(term.shape, ops.DIVIDE, (term.inputs[0], Term(value=fraction.denominator)))
    return None


def _one_axis(term: Term) -> Term | None:
    if term.op is ops.SUM and isinstance(axes := term.inputs[1].value, tuple) and len(axes) == 1:
        return Term(term.shape, ops.SUM, (term.inputs[0], Term(value=axes[0]), term.inputs[2]))
    return None


def _signs(term: Term) -> Term | None:
    """Minus signs move to the front, where they cancel or turn + into -."""
    op, shape = term.op, term.shape
    first, last = term.inputs[0], term.inputs[-1]
    plus_first, plus_last = _without_minus(first), _without_minus(last)
    if op is ops.NEGATIVE and first.op is ops.ADD and (plus := _without_minus(first.inputs[0])):
        return Term(shape, ops.SUBTRACT, (plus, first.inputs[1]))
    if op is ops.NEGATIVE:
        return Term(shape, first.op, first.inputs[::-1]) if first.op is ops.SUBTRACT else plus_first
    if op in (ops.MULTIPLY, ops.DIVIDE) and (plus_first or plus_last):
        inputs = (plus_first, last) if plus_first else (first, plus_last or last)
        return tidy(ops.NEGATIVE, (tidy(op, inputs, shape),), shape)
    if op in (ops.ADD, ops.SUBTRACT) and plus_last:
        return Term(shape, ops.SUBTRACT if op is ops.ADD else ops.ADD, (first, plus_last))
    return None


def _without_minus(term: Term) -> Term | None:
    if term.op is ops.NEGATIVE:
        return term.inputs[0]
    negative = not term.name and isinstance(term.value, int | float) and term.value < 0
    return Term(value=-term.value) if negative else None


def _transposes(term: Term) -> Term | None:
    """X.T.T is X, and (dZ @ X.T).T is X @ dZ.T."""
    if not _is_transposed(term):
        return None
    inner = term.inputs[0]
    if _is_transposed(inner):
        return inner.inputs[0]
    if inner.op is ops.MATMUL and all(len(x.shape) == 2 for x in inner.inputs):
        return Term(term.shape, ops.MATMUL, tuple(map(_transposed, reversed(inner.inputs))))
    if inner.op is ops.NEGATIVE:
        return tidy(ops.NEGATIVE, (_transposed(inner.inputs[0]),), term.shape)
    if inner.op is ops.MULTIPLY and not inner.inputs[0].shape:
        return tidy(ops.MULTIPLY, (inner.inputs[0], _transposed(inner.inputs[1])), term.shape)
    return None


def _transposed(term: Term) -> Term:
    return tidy(ops.TRANSPOSE, (term, Term()), term.shape[::-1])


def _is_transposed(term: Term) -> bool:
    return term.op is ops.TRANSPOSE and term.inputs[1].value is None


def _sigmoid_slope(term: Term) -> Term | None:
    """Where A = 1 / (1 + e), the rules give g * A / (1 + e) * e, which courses write g * A * (1 - A)."""
    if term.op is not ops.MULTIPLY or term.inputs[0].op is not ops.DIVIDE:
        return None
    (product, total), e = term.inputs[0].inputs, term.inputs[1]
    if product.op is not ops.MULTIPLY or total.op is not ops.ADD or e not in total.inputs:
        return None
    A = product.inputs[1]
    is_reciprocal = A.item is not None and A.item.op is ops.DIVIDE and A.item.inputs == (1, total.item)
    if not (is_reciprocal and any(x.equals(1) for x in total.inputs)):
        return None
    return Term(term.shape, ops.MULTIPLY, (product, Term(A.shape, ops.SUBTRACT, (Term(value=1), A))))


def _stable_sigmoid(term: Term) -> Term | None:
    """On a stable route, the rules write sigmoid(u) as exp(u - logaddexp(0, u))."""
    if term.op is not ops.EXP or term.inputs[0].op is not ops.SUBTRACT:
        return None
    u, softplus = term.inputs[0].inputs
    if (
        softplus.op is ops.LOGADDEXP
        and softplus.inputs[0].equals(0)
        and write(softplus.inputs[1]) == write(u)
    ):
        return Term(term.shape, inputs=(u,), name="sigmoid")
    return None


_IDENTITIES = (
    _no_change, _late_broadcast, _one_number, _signs, _division, _one_axis, _transposes, _sigmoid_slope,
    _stable_sigmoid,
)  # fmt: skip
