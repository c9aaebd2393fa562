"""Rewrites of broadcasts, reshapes and sums. They change no digit."""

from functools import reduce

from ..engine import operations as ops
from ..engine.types import Input, Key
from .terms import Term, only_adds_unit_axes, summed_axes


def delay_broadcasts(term: Term) -> Input:
    """Elementwise work broadcasts by itself, and one number spread out looks the same from every side."""
    narrow = [x.inputs[0] if isinstance(x, Term) and x.op is ops.BROADCAST_TO else x for x in term.inputs]
    if term.operation.elementwise and narrow != list(term.inputs):
        return term.operation(*narrow)
    if (
        term.operation.moves
        and len(term.sources) == 1
        and narrow[0] is not term.inputs[0]
        and not narrow[0].shape
    ):
        return narrow[0]


def merge_moves(term: Term) -> Input:
    """x.T.T is x, and a chain of reshapes is one."""
    match term:
        case Term(ops.COPY, (x,)) | Term(ops.TRANSPOSE, (Term(ops.TRANSPOSE, (x, None)), None)):
            return x
        case Term(ops.ASTYPE, (x, _)) if x.dtype == term.dtype:
            return x
        case Term(ops.TRANSPOSE, (x, (1, 0))):
            return ops.TRANSPOSE(x, None)
    x = term
    while only_adds_unit_axes(x) or x.op is ops.RESHAPE:
        x = x.inputs[0]
    if x is term:
        return None
    if x.shape == term.shape:
        return x
    simplest: tuple[Input, ...]
    if term.shape == (1,) * (len(term.shape) - len(x.shape)) + x.shape:
        simplest = (ops.BROADCAST_TO, x, term.shape)
    elif x.size in x.shape and term.shape == x.shape[::-1]:
        simplest = (ops.TRANSPOSE, x, None)
    else:
        simplest = (ops.RESHAPE, x, term.shape)
    return None if simplest == (term.op, *term.inputs) else term.graph.build(*simplest)


def reductions(term: Term) -> Input:
    """A sum or a product over one entry adds nothing up, and a sum of everything ignores the arrangement."""
    match term:
        case Term(ops.MATMUL, (a, b)) if a.shape[-1] == 1 and min(len(a.shape), len(b.shape)) > 1:
            return ops.MULTIPLY(a, b)
        case Term(ops.SUM, (x, _, _)) if x.size == term.size:
            return ops.RESHAPE(x, term.shape)
        case Term(ops.SUM, (x, axis, keepdims)) if term.size == 1:
            if only_adds_unit_axes(x) or axis is not None or keepdims:
                return ops.SUM(x.inputs[0] if only_adds_unit_axes(x) else x, None, False)


def sum_of_copies(term: Term) -> Input:
    """m copies of x add up to m x."""
    match term:
        case Term(ops.SUM, (Term(ops.BROADCAST_TO, (x, shape)), _, _)) if not x.shape and x.dtype.kind == "f":
            counts = [term.graph.count(shape[at]) for at in summed_axes(term) if shape[at] != 1]
            return reduce(lambda total, count: ops.MULTIPLY(count, total), counts, x)


def plain_sums(term: Term) -> Input:
    """One spelling for each sum, so that equal sums are the same term."""
    match term:
        case Term(ops.SUM, (x, None, False)) if only_adds_unit_axes(x):
            return ops.SUM(x.inputs[0], None, False)
        case Term(ops.SUM, (x, axis, keepdims)) if axis is not None:
            axes = summed_axes(term)
            plain = None if len(axes) == len(x.shape) else axes[0] if len(axes) == 1 else axes
            return None if repr(plain) == repr(axis) else ops.SUM(x, plain, keepdims)


def summed_axes_go(term: Term) -> Input:
    """A sum that keeps its axes, only to lose them in a reshape, need not keep them."""
    match term:
        case Term(ops.RESHAPE, (Term(ops.SUM, (x, axis, True)), _)):
            if (plain := ops.SUM(x, axis, False)).shape == term.shape:
                return plain


def scatter_everywhere(term: Term) -> Input:
    """The gradient of x[:, None] goes back to every entry of x, in the same order."""
    match term:
        case Term(ops.SCATTER, (x, shape, *key)) if x.size == term.size and all(map(_is_whole_axis, key)):
            return ops.RESHAPE(x, shape)


def _is_whole_axis(part: Key) -> bool:
    return part is None or part is ... or isinstance(part, int) or part == slice(None)
