"""Products of vectors and matrices. Each is a matrix product, after some moving of axes."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from .. import operations as ops
from ..lines import refusal
from ..shapes import placeholder
from ..types import Value
from .operands import as_dtype, as_operand, finish, implements

Labels = list[Hashable]  # one for each axis: a letter of einsum, or a number for an axis of its "..."


@implements(np.dot)
def dot(a: Value, b: Value, out: Value = None) -> Value:
    a, b = (x if type(x) in (int, float) else as_operand(x) for x in (a, b))
    if not getattr(a, "ndim", 0) or not getattr(b, "ndim", 0):
        return finish(ops.MULTIPLY(a, b), out, {})
    if a.ndim > 1 and b.ndim > 2:
        return finish(tensordot(a, b, (-1, -2)), out, {})
    return finish(ops.MATMUL(a, b), out, {})


@implements(np.vdot)
def vdot(a: Value, b: Value) -> Value:
    return as_operand(a).reshape(-1) @ as_operand(b).reshape(-1)


@implements(np.outer)
def outer(a: Value, b: Value, out: Value = None) -> Value:
    return finish(as_operand(a).reshape(-1, 1) * as_operand(b).reshape(1, -1), out, {})


@implements(np.inner)
def inner(a: Value, b: Value) -> Value:
    a, b = as_operand(a), as_operand(b)
    if a.ndim == 0 or b.ndim <= 1:
        return dot(a, b)
    return a @ b.T if b.ndim == 2 else tensordot(a, b, (-1, -1))


@implements(np.trace)
def trace(
    a: Value,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: Value = None,
) -> Value:
    return np.diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


@implements(np.linalg.solve)
def solve(a: Value, b: Value) -> Value:
    a, b = as_operand(a), as_operand(b)
    return ops.SOLVE(a, b[:, None])[..., 0] if b.ndim == 1 else ops.SOLVE(a, b)


@implements(np.linalg.inv)
def inv(a: Value) -> Value:
    return solve(a, np.eye(a.shape[-1], dtype=a.dtype))


@implements(np.tensordot)
def tensordot(a: Value, b: Value, axes: Value = 2) -> Value:
    a, b = as_operand(a), as_operand(b)
    of_a, of_b = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = normalize_axis_tuple(of_a, a.ndim), normalize_axis_tuple(of_b, b.ndim)
    if [a.shape[at] for at in of_a] != [b.shape[at] for at in of_b]:
        raise ValueError(f"tensordot cannot sum axes {of_a} of shape {a.shape} with axes {of_b} of {b.shape}")
    a_labels: Labels = list(range(a.ndim))
    b_labels: Labels = [of_a[of_b.index(at)] if at in of_b else a.ndim + at for at in range(b.ndim)]
    kept = [label for label in a_labels + b_labels if label not in of_a]
    return _arranged(*_contract(a, a_labels, b, b_labels, kept), kept)


@implements(np.einsum)
def einsum(
    subscripts: str,
    *operands: Value,
    out: Value = None,
    dtype: DTypeLike | None = None,
    optimize: object = False,
    **others: object,
) -> Value:
    if not isinstance(subscripts, str):
        raise refusal("gives np.einsum its axes as lists. Write them as one string, such as 'ij,jk->ik'")
    arrays = [as_dtype(operand, dtype) for operand in operands]
    np.einsum(subscripts, *[placeholder((1,) * x.ndim, bool) for x in arrays])  # NumPy checks the string
    labels, wanted = _parsed(subscripts, [array.ndim for array in arrays])
    result, so_far = _diagonal(arrays[0], labels[0])
    for at in range(1, len(arrays)):
        needed = wanted + [label for later in labels[at + 1 :] for label in later]
        result, so_far = _contract(result, so_far, *_diagonal(arrays[at], labels[at]), needed)
    return finish(_arranged(*_summed(result, so_far, wanted), wanted), out, others)


def _parsed(subscripts: str, ndims: Sequence[int]) -> tuple[list[Labels], Labels]:
    """The labels of each operand, and of the result."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")

    def labels_of(text: str, dots: int) -> Labels:
        before, has_dots, after = text.partition("...")
        return [*before, *range(-dots if has_dots else 0, 0), *after]

    texts = inputs.split(",")
    dots = [ndim - len(text.replace("...", "")) for text, ndim in zip(texts, ndims, strict=True)]
    if not arrow:  # the result then has the letters that appear once, in the order of the alphabet
        counts = Counter(filter(str.isalpha, inputs))
        output = "..." + "".join(sorted(letter for letter, count in counts.items() if count == 1))
    return list(map(labels_of, texts, dots)), labels_of(output, max(dots))


def _diagonal(x: Value, labels: Labels) -> tuple[Value, Labels]:
    """A label that one operand has twice, as in "ii", picks its diagonal."""
    for label in labels:
        if labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            if x.shape[first] != x.shape[second]:
                raise ValueError(
                    f"einsum needs the axes named {label} to be equally long, in shape {x.shape}"
                )
            rest = [other for at, other in enumerate(labels) if at not in (first, second)]
            return _diagonal(np.diagonal(x, 0, first, second), [*rest, label])
    return x, labels


def _summed(x: Value, labels: Labels, needed: Labels) -> tuple[Value, Labels]:
    axes = tuple(at for at, label in enumerate(labels) if label not in needed)
    return x.sum(axes) if axes else x, [label for label in labels if label in needed]


def _arranged(x: Value, labels: Labels, wanted: Labels) -> Value:
    return x if labels == wanted else x.transpose([labels.index(label) for label in wanted])


def _contract(a: Value, a_labels: Labels, b: Value, b_labels: Labels, needed: Labels) -> tuple[Value, Labels]:
    """Multiply two operands, and sum over every label that is not needed later."""
    a, a_labels = _summed(a, a_labels, needed + b_labels)
    b, b_labels = _summed(b, b_labels, needed + a_labels)
    lengths: dict[Hashable, int] = {}
    for label, length in zip(a_labels + b_labels, a.shape + b.shape, strict=True):
        lengths[label] = np.broadcast_shapes((lengths.get(label, 1),), (length,))[0]
    stacked = [label for label in a_labels if label in b_labels and label in needed]
    inside = [label for label in a_labels if label in b_labels and label not in needed]
    rows = [label for label in a_labels if label not in b_labels]
    columns = [label for label in b_labels if label not in a_labels]

    def as_matrices(x: Value, labels: Labels, first: Labels, second: Labels) -> Value:
        full = tuple(lengths[label] for label in labels)
        x = _arranged(x if x.shape == full else np.broadcast_to(x, full), labels, stacked + first + second)
        groups = [[label] for label in stacked] + [first, second]
        return _reshaped(x, tuple(math.prod(lengths[label] for label in group) for group in groups))

    left, right = as_matrices(a, a_labels, rows, inside), as_matrices(b, b_labels, inside, columns)
    labels = stacked + rows + columns
    product = left @ right if inside else left * right
    result = _reshaped(product, tuple(lengths[label] for label in labels))
    return result if labels else result[()], labels


def _reshaped(x: Value, shape: tuple[int, ...]) -> Value:
    return x if x.shape == shape else x.reshape(shape)
