"""Rewrites towards the way that textbooks write: masks, one-hot labels, and few transposes."""

import math

import numpy as np

from ..engine import operations as ops
from ..engine.core.operation import Operation
from ..engine.types import Input, Key, Shape
from .layout import is_number
from .loops import Index, fill_in_turn, values_taken, whole_array
from .reshaping import merge_moves, plain_sums, scatter_everywhere, sum_of_copies, summed_axes_go
from .terms import Rewrite, Term, behind_unit_axes, summed_axes

# fmt: off
ONE_HOT = Operation("onehot", lambda labels, classes: np.eye(classes)[labels], "np.eye({1})[{0}]", None,
    settings=("classes",), shape=lambda labels, classes: (*labels, classes))
# fmt: on

_OPPOSITE = {ops.GREATER: ops.LESS_EQUAL, ops.LESS: ops.GREATER_EQUAL, ops.EQUAL: ops.NOT_EQUAL}
_OPPOSITE |= {opposite: op for op, opposite in _OPPOSITE.items()}
_MIRRORED = {ops.GREATER: ops.LESS, ops.GREATER_EQUAL: ops.LESS_EQUAL}
_MIRRORED |= {mirrored: op for op, mirrored in _MIRRORED.items()} | {ops.EQUAL: ops.EQUAL}


def masks(term: Term) -> Input:
    """np.where(Z > 0, dA, 0) is dA * (Z > 0)."""
    match term:
        case Term(ops.WHERE, (Term() as mask, a, b)) if mask.dtype == bool and term.dtype.kind == "f":
            if is_number(b, 0) and _is_finite(a):
                return ops.MULTIPLY(a, mask)
            if is_number(a, 0) and _is_finite(b):
                on_data = not any(x.requires_grad for x in mask.sources)  # then y and 1 - y may cancel
                return ops.MULTIPLY(b, ops.SUBTRACT(1, mask) if on_data else ops.INVERT(mask))
            if mask.op is ops.EQUAL and _is_zero_at_ties(b, mask):
                return ops.ADD(b, ops.MULTIPLY(a, mask))
        case Term(ops.INVERT, (Term(op, inputs),)) if op in _OPPOSITE:
            return _OPPOSITE[op](*inputs)
        case Term(op, (a, b)) if op in _MIRRORED and is_number(a) and not is_number(b):
            return _MIRRORED[op](b, a)


def relu_of(term: Term) -> Term | None:
    """The Z of np.where(Z > 0, Z, 0), which is the larger of 0 and Z."""
    match term:
        case Term(ops.WHERE, (Term(ops.GREATER, (x, 0)), same, 0) | (Term(ops.LESS_EQUAL, (x, 0)), 0, same)):
            return x if x is same else None
    return None


def _is_finite(given: Input) -> bool:
    """A value that `where` leaves out may be NaN, as in log(x) for x < 0. A gradient that arrives is not."""
    if isinstance(given, Term) and given.op is ops.BROADCAST_TO and not given.requires_grad:
        return given.inputs[0].size == 1 and all(np.isfinite(x).all() for x in values_taken(given.inputs[0]))
    return isinstance(given, Term) and given.has_gradient and behind_unit_axes(given).op is not ops.DIVIDE


def _is_zero_at_ties(term: Input, ties: Term) -> bool:
    match term:
        case Term(ops.GREATER | ops.LESS, inputs):
            return inputs in (ties.inputs, ties.inputs[::-1])
        case Term(ops.MULTIPLY | ops.NEGATIVE, inputs):
            return any(_is_zero_at_ties(x, ties) for x in inputs)
    return False


def share_of_exponential(term: Term) -> Input:
    """exp(a - log(e^a + e^b)) is e^a / (e^a + e^b), which is a sigmoid of a - b."""
    match term:
        case Term(ops.EXP, (Term(ops.SUBTRACT, (a, Term(ops.LOGADDEXP, inputs))),)) if a in inputs:
            b = inputs[1] if inputs[0] is a else inputs[0]
            return ops.DIVIDE(1, ops.ADD(1, ops.EXP(ops.SUBTRACT(b, a))))


def transposes(term: Term) -> Input:
    """(dZ @ X.T).T is X @ dZ.T, and the rows of X.T are the columns of X."""
    match term:
        case Term(ops.TRANSPOSE, (Term(ops.MATMUL, (a, b)), None)) if len(a.shape) == len(b.shape) == 2:
            if ops.TRANSPOSE in (a.op, b.op):
                return ops.MATMUL(ops.TRANSPOSE(b, None), ops.TRANSPOSE(a, None))
        case Term(ops.SUM, (Term(ops.TRANSPOSE, (x, None)), axis, keepdims)) if len(x.shape) == 2:
            axes = None if axis is None else tuple(1 - at for at in summed_axes(term))
            return ops.TRANSPOSE(ops.SUM(x, axes, keepdims), None) if keepdims else ops.SUM(x, axes, False)


def slices_to_the_end(term: Term) -> Input:
    """The part of a gradient that goes to the last of some joined arrays is [1:], at any size."""
    match term:
        case Term(ops.INDEX, (x, *before, slice(start=int(start), stop=int(stop), step=None))) if (
            x.has_gradient
        ):
            if all(part == slice(None) for part in before) and stop == x.shape[len(before)]:
                return ops.INDEX(x, *before, slice(start, None))


def single_numbers(term: Term) -> Input:
    """A cost written with np.dot is a (1, 1) matrix, whose gradient only multiplies."""
    match term:
        case Term(ops.MATMUL, (a, b)) if len(a.shape) == len(b.shape) == 2:
            if any(x.shape == (1, 1) and x.op is ops.BROADCAST_TO for x in (a, b)):
                return ops.MULTIPLY(a, b)
        case Term(ops.SUM, (x, _, _)) if x.size == term.size and (x.size > 1 or not x.shape):
            return ops.RESHAPE(x, term.shape)


def summed_axes_stay(term: Term) -> Input:
    """x.sum(axis=1)[:, None] is x.sum(axis=1, keepdims=True)."""
    match term:
        case Term(ops.RESHAPE | ops.BROADCAST_TO, (Term(ops.SUM | ops.MAX as op, (x, axis, False)), shape)):
            if axis is not None and (kept := op(x, axis, True)).shape == shape:
                return kept


def keep_summed_axes(term: Term) -> Input:
    """The other way: every sum keeps its axes, so that it is one term however it was written."""
    match term:
        case Term(ops.SUM, (x, axis, False)) if x.shape:
            return ops.RESHAPE(ops.SUM(x, axis, True), term.shape)
        case Term(ops.RESHAPE, (x, _)) if x.shape == (*term.shape, 1) and len(term.shape) == 1:
            return ops.TRANSPOSE(x, None)  # a row, which broadcasts as the vector does


def one_axis_first(axis: int, term: Term) -> Input:
    """The sum of a whole matrix is the sum of the sums of its rows, or of its columns."""
    match term:
        case Term(ops.SUM, (x, None, True)) if len(x.shape) == 2 and min(x.shape) > 1:
            return ops.SUM(ops.SUM(x, axis, True), 1 - axis, True)


def one_hot(term: Term) -> Input:
    """The gradient of A[np.arange(m), y] goes to the entries where the one-hot matrix of y has a 1."""
    match term:
        case Term(ops.SCATTER, (values, shape, *key)) if found := picked_by(key, shape):
            mask, spread = found
            return ops.MULTIPLY(ops.RESHAPE(values, spread), mask)


def picked_by(key: Key, shape: Shape) -> tuple[Term, Shape] | None:
    """If the key picks one entry of each row or column: a mask of them, and the shape that fits the mask."""
    if len(key) != len(shape) or not all(isinstance(part, Term) and part.dtype.kind in "iu" for part in key):
        return None
    if len(key) == 1 and not key[0].shape and not isinstance(key[0], Index) and shape[0] > 1:
        return ONE_HOT(key[0], shape[0]), ()
    if len(key) != 2 or key[0].shape != key[1].shape:
        return None
    for axis in sorted((0, 1), key=lambda at: not behind_unit_axes(key[at]).constant):
        count, classes = shape[axis], shape[1 - axis]
        if is_range(behind_unit_axes(key[axis])) and key[axis].size == count and classes > 1:
            labels = behind_unit_axes(key[1 - axis])
            mask = ONE_HOT(labels if len(labels.shape) == 1 else ops.RESHAPE(labels, (count,)), classes)
            return (ops.TRANSPOSE(mask, None), (1, count)) if axis else (mask, (count, 1))
    return None


def is_range(term: Term) -> bool:
    """Whether the term is np.arange(m), in a row or in a column."""
    if term.op is not None or term.dtype.kind not in "iu" or term.size != max(term.shape, default=0):
        return False
    return np.array_equal(term.value.ravel(), np.arange(math.prod(term.shape)))


TIDYING: list[Rewrite] = [
    merge_moves,
    scatter_everywhere,
    single_numbers,
    sum_of_copies,
    plain_sums,
    summed_axes_stay,
    summed_axes_go,
    transposes,
    slices_to_the_end,
    masks,
    one_hot,
    fill_in_turn,
    whole_array,
]
