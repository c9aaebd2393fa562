"""A term as a formula in single entries: Z = X @ W is Z[j, k] = the sum over p of X[j, p] * W[p, k]."""

from collections.abc import Sequence

import numpy as np

from ...engine import operations as ops
from ...engine.shapes import reduced_axes
from ...symbolic.terms import Term, only_adds_unit_axes
from ..program import operation_of

Index = tuple[str, ...]  # a loop variable for each axis, or "0" for an axis of length 1


def can_index(term: Term) -> bool:
    """Whether one entry of the term can be written as a formula in entries of its inputs."""
    op, involved = term.op, (term, *term.sources)
    if op is None or any(len(x.shape) > 2 or 0 in x.shape or not _is_supported(x.dtype) for x in involved):
        return False
    if op.moves:
        return op in (ops.TRANSPOSE, ops.BROADCAST_TO) or only_adds_unit_axes(term)
    if not op.elementwise and op not in (ops.MATMUL, ops.SUM, ops.MAX):
        return False
    if not op.differentiable:
        return term.dtype.kind in "bf" and len({x.dtype for x in term.sources}) == 1
    return term.dtype.kind == "f"


def _is_supported(dtype: np.dtype) -> bool:
    return dtype.isnative and (dtype.kind in "biu" or dtype.char in "fd")


def index_of(term: Term) -> Index:
    return _index("jk", term.shape)


def source_indices(term: Term, index: Index) -> list[Index]:
    """The entries of its inputs that one entry of the term reads. It adds up along p and q."""
    op, shapes = operation_of(term), [source.shape for source in term.sources]
    if op.elementwise or op is ops.BROADCAST_TO:
        return [_index(index[len(index) - len(shape) :], shape) for shape in shapes]
    if op is ops.MATMUL:
        left, right = shapes
        return [_index((*index[: len(left) - 1], "p"), left), _index(("p", *index[len(left) - 1 :]), right)]
    if op is ops.TRANSPOSE:
        return [index if term.inputs[1] == (0, 1) else index[::-1]]
    summed = () if op.moves else reduced_axes(term.inputs[1], len(shapes[0]))
    kept = (variable for variable, n in zip(index, term.shape, strict=True) if n != 1)
    return [
        tuple("0" if n == 1 else "pq"[at] if at in summed else next(kept) for at, n in enumerate(shapes[0]))
    ]


def loop_lengths(term: Term) -> dict[str, int]:
    """How far each variable runs, to compute all of the term."""
    index = index_of(term)
    involved = zip((term, *term.sources), (index, *source_indices(term, index)), strict=True)
    return {variable: n for x, at in involved for variable, n in zip(at, x.shape, strict=True) if n != 1}


def _index(variables: Sequence[str], shape: tuple[int, ...]) -> Index:
    return tuple("0" if n == 1 else variable for variable, n in zip(variables, shape, strict=False))
