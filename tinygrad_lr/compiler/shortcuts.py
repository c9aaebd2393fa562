"""Quicker spellings for whole arrays. A fused loop has no use for them."""

from functools import cache, partial

import numpy as np
from numpy.lib.introspect import opt_func_info

from ..engine import operations as ops
from ..engine.types import Input
from ..symbolic.terms import Graph, Rewrite, Term, summed_axes
from .lowering import EXP_IS_FINITE

SOFTPLUS = ops.Operation("softplus", lambda x, exp_x: np.logaddexp(0, x), "_softplus({0}, {1})", None, None)
VDOT = ops.Operation("vdot", np.vdot, "np.vdot({0}, {1})", None, None, shape=lambda a, b: ())
DOT = ops.Operation("dot", np.dot, "{0}.dot({1})", None, None, shape=ops.MATMUL.shape)
CONTIGUOUS = ops.Operation("contiguous", np.ascontiguousarray, "np.ascontiguousarray({0})", None, shape=tuple)
TANH = ops.Operation("quick_tanh", np.tanh, "_tanh({0})", None)
SUM_OF_SOFTPLUS = ops.Operation(
    "sum_of_softplus", np.vdot, "_sum_of_softplus({0}, {1})", None, None, shape=lambda x, exp_x: ()
)

_SMALL = 16_384  # entries. With no more, a call costs about as much as its arithmetic
_LONGEST_DOT = 10_000  # for a longer one, BLAS starts threads
_LARGE = 2_000  # with no fewer, several quick passes beat one slow one

# What emitted code has to define for itself, as NumPy has no such function.
HELPERS = {
    SOFTPLUS: f'''def _softplus(x, exp_x):
    """log(1 + e^x), which is x itself long before e^x overflows."""
    result = np.log1p(exp_x)
    return result if x.item(x.argmax()) < {EXP_IS_FINITE} else np.where(x < {EXP_IS_FINITE}, result, x)''',
    SUM_OF_SOFTPLUS: '''def _sum_of_softplus(x, exp_x):
    """A sum of logs is the log of a product, so one log does for 16 entries."""
    factors = (1 + exp_x).ravel()
    whole = len(factors) // 16 * 16
    total = np.log(factors[:whole].reshape(16, -1).prod(axis=0)).sum() + np.log(factors[whole:]).sum()
    is_accurate = x.size / 100 < total < np.inf  # 1 + e^x drops the digits of a tiny e^x
    return total if is_accurate else (np.log1p(np.exp(-np.abs(x))) + np.maximum(x, 0)).sum()''',
    TANH: '''def _tanh(x):
    """From one exponential, except near 0, where that would lose digits."""
    near_zero = np.abs(x) < 0.01
    if np.count_nonzero(near_zero) > x.size / 8:
        return np.tanh(x)
    result = np.exp(x + x)
    result += 1
    np.divide(-2, result, out=result)
    result += 1
    return np.tanh(x, out=result, where=near_zero)''',
    ops.SCATTER: """def _scatter(values, shape, key):
    total = np.zeros(shape, values.dtype)
    np.add.at(total, key, values)
    return total""",
    ops.ASSIGN: """def _assign(array, values, key):
    changed = np.array(array)
    changed[key] = values
    return changed""",
}


def check_range_once(term: Term) -> Input:
    """The `where` that share_exponential wrote is needed only if the largest x is large."""
    match term:
        case Term(
            ops.WHERE, (Term(ops.LESS, (x, float(limit))), Term(ops.LOG1P, (Term(ops.EXP) as power,)), z)
        ):
            if limit == EXP_IS_FINITE and x is power.inputs[0] is z and x.size:
                return Term(term.graph, SOFTPLUS, (x, power), term.value)


def sums_of_products(term: Term) -> Input:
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


def quick_tanh(term: Term) -> Input:
    if term.op is ops.TANH and term.dtype == float and term.size >= _LARGE and _tanh_is_slow():
        return TANH(*term.inputs)


@cache
def _tanh_is_slow() -> bool:
    """Without AVX-512, NumPy's tanh takes over twice as long as its exp. With it, both are quick."""
    found = opt_func_info("^tanh$", "float64").get("tanh", {})
    return any(kind["current"] in ("AVX2", "FMA3__AVX2", "X86_V3") for kind in found.values())


def fewer_logs(term: Term) -> Input:
    match term:
        case Term(ops.SUM, (Term(op, inputs) as x, None, False)):
            if op is SOFTPLUS and x.dtype == float and x.size >= _LARGE:
                return SUM_OF_SOFTPLUS(*inputs)


def with_dot(term: Term) -> Input:
    """On small arrays `.dot` is the cheapest call that NumPy has, also for a sum."""
    if not all(x.dtype == float and 0 < x.size <= _SMALL and len(x.shape) <= 2 for x in term.sources):
        return None
    match term:
        case Term(ops.MATMUL, (a, b)) if a.shape[-1] > 1:  # or else .dot would take 0 * inf for 0
            return DOT(a, b)
        case Term(ops.SUM, (Term(ops.MULTIPLY, (Term() as a, Term() as b)), None, False)):
            if a.shape == b.shape and a.dtype == b.dtype and a.size <= _LONGEST_DOT:
                return VDOT(a, b)
    match term:
        case Term(ops.SUM, (x, _, False)) if x.size > term.size:
            ones = partial(_ones, term.graph)
            if not term.shape:
                return VDOT(ones(x.size), x) if x.size <= _LONGEST_DOT else None
            return DOT(ones(x.shape[0]), x) if summed_axes(term) == (0,) else DOT(x, ones(x.shape[1]))


def _ones(graph: Graph, length: int) -> Term:
    """Written out in full, which `graph.constant` would not do."""
    ones = Term(graph, None, (), np.ones(length))
    ones.constant = True
    return ones


# These would only clutter the text that `source` shows.
UNSEEN_SHORTCUTS: list[Rewrite] = [quick_tanh, fewer_logs, with_dot]
SHORTCUTS: list[Rewrite] = [check_range_once, sums_of_products]
