"""From the form that suits algebra back to the form that people write: a - b, and x / m."""

import numpy as np

from ..engine import operations as ops
from ..engine.types import Input
from ..symbolic.terms import Rewrite, Term

EXP_IS_FINITE = 80.0  # even in float32; and past this, log(1 + e^x) is x to the last digit


def plain_arithmetic(term: Term) -> Input:
    """Minus signs and quotients, where the identities left only sums and products."""
    match term:
        case Term(ops.MULTIPLY, (float(number), Term(ops.DIVIDE, (1, x)))) if number > 0:
            return ops.DIVIDE(number, x)
        case Term(ops.MULTIPLY, (float(number), x)) if number == -1:
            return ops.NEGATIVE(x)
        case Term(ops.MULTIPLY, (float(number), x)) if 1e-15 < abs(number) < 1:
            divisor = round(1 / number)
            reads_well = len(repr(number)) <= len("0.125") and "e" not in repr(number)
            if abs(divisor * number - 1) <= 2 * np.finfo(term.dtype).eps and not reads_well:
                return ops.DIVIDE(x, float(divisor))
        case Term(ops.ADD, (a, b)) if term.dtype.kind == "f":
            for first, second in ((a, b), (b, a)):
                if (subtracted := _without_minus(second)) is not None:
                    return ops.SUBTRACT(first, subtracted)
        case Term(ops.BROADCAST_TO, (x, shape)) if x.size == term.size:
            return ops.RESHAPE(x, shape)


def _without_minus(term: Input) -> Input:
    match term:
        case float() if term < 0:
            return -term
        case Term(ops.NEGATIVE, (x,)):
            return x
        case Term(ops.MULTIPLY, (float(number), x)) if number < 0:
            return ops.MULTIPLY(-number, x)
        case Term(ops.DIVIDE, (x, float(number))) if number < 0:
            return ops.DIVIDE(x, -number)


def share_exponential(term: Term) -> Input:
    """log(1 + e^x) from the e^x that the sigmoid needs anyway. np.logaddexp is several times slower."""
    match term:
        case Term(ops.LOGADDEXP, (0, x)) if term.dtype.char in "fd":
            return ops.WHERE(ops.LESS(x, EXP_IS_FINITE), ops.LOG1P(ops.EXP(x)), x)


def implicit_conversions(term: Term) -> Input:
    """A - y, where NumPy would convert whole-number labels by itself."""
    op = term.op
    match term.inputs:
        case (Term() as a, Term() as b) if op and op.elementwise and a.dtype == b.dtype == float:
            if not (a.shape and b.shape):  # a scalar may be a Python float, which would not widen the other
                return None
            if a.op is ops.ASTYPE:
                return op(a.inputs[0], b)
            if b.op is ops.ASTYPE:
                return op(a, b.inputs[0])


LOWERINGS: list[Rewrite] = [plain_arithmetic, share_exponential, implicit_conversions]
