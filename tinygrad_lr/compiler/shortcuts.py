"""Quicker spellings for whole arrays. A fused loop has no use for them."""

from typing import Any

import numpy as np

from ..engine import operations as ops
from ..symbolic.terms import Rewrite, Term
from .lowering import EXP_IS_FINITE

SOFTPLUS = ops.Operation("softplus", lambda x, exp_x: np.logaddexp(0, x), "_softplus({0}, {1})", None, None)
VDOT = ops.Operation("vdot", np.vdot, "np.vdot({0}, {1})", None, None, elementwise=False)

# What emitted code has to define for itself, as NumPy has no such function.
HELPERS = {
    SOFTPLUS: f'''def _softplus(x, exp_x):
    """log(1 + e^x), which is x itself long before e^x overflows."""
    result = np.log1p(exp_x)
    return result if x.item(x.argmax()) < {EXP_IS_FINITE} else np.where(x < {EXP_IS_FINITE}, result, x)''',
    ops.SCATTER: """def _scatter(values, shape, key):
    total = np.zeros(shape, values.dtype)
    np.add.at(total, key, values)
    return total""",
    ops.ASSIGN: """def _assign(array, values, key):
    changed = np.array(array)
    changed[key] = values
    return changed""",
}


def check_range_once(term: Term) -> Any:
    """The `where` that share_exponential wrote is needed only if the largest x is large."""
    match term:
        case Term(
            ops.WHERE, (Term(ops.LESS, (x, float(limit))), Term(ops.LOG1P, (Term(ops.EXP) as power,)), z)
        ):
            if limit == EXP_IS_FINITE and x is power.inputs[0] is z and x.size:
                return Term(term.graph, SOFTPLUS, (x, power), term.value)


def sums_of_products(term: Term) -> Any:
    """A dot product makes one pass and no array, where a product and a sum make two and one."""
    match term:
        case Term(ops.SUM, (x, None, False)) if _is_product_of_vectors(x):
            return Term(term.graph, VDOT, x.inputs, term.value)
        case Term(ops.SUM, (Term(ops.ADD | ops.SUBTRACT as op, parts) as x, None, False)):
            if _has_two_vectors(x) and any(map(_is_product_of_vectors, parts)):
                return op(*(ops.SUM(part, None, False) for part in parts))


def _is_product_of_vectors(term: Term) -> bool:
    return term.op is ops.MULTIPLY and _has_two_vectors(term)


def _has_two_vectors(term: Term) -> bool:
    alike = [x for x in term.sources if (x.size, x.dtype) == (term.size, term.dtype)]
    return len(alike) == 2 and term.size in term.shape and term.dtype.char in "fd"


SHORTCUTS: list[Rewrite] = [check_range_once, sums_of_products]
