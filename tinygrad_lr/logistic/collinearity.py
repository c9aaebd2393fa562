"""Finding terms that are combinations of others, and coordinates in which the rest are easy to fit.

It works on R, from the QR factorisation of the design. R has the same angles between its columns as the
design has, and unlike XᵀX it keeps the difference between two columns that agree to eight digits.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from .design import Design
from .objective import inverse_of_triangle

ALIKE = 1e-9  # a term is a combination of others if it differs from one by less than this share
PANEL = 64  # terms that are worked on together, as one matrix product beats many with vectors


def triangle(design: Design) -> np.ndarray:
    """R, with one column per term, and rows weighted as in the mean cost."""
    stack: list[np.ndarray] = [np.zeros((0, design.n + 1))]
    for X, _, weights in design.blocks():
        if sum(map(len, stack)) > 3 * design.n:  # any sooner, and most of the work would be on the old R
            stack = [_factor(stack)]
        stack.append(design.with_ones(X))
        if weights is not None:
            stack[-1] *= np.sqrt(weights)[:, None]
    return _factor(stack) / np.sqrt(design.total or 1)


def _factor(stack: list[np.ndarray]) -> np.ndarray:
    return np.asarray(np.linalg.qr(np.vstack(stack), mode="r"))


def relations(design: Design, R: np.ndarray, terms: Sequence[int]) -> dict[int, list[int]]:
    """Map each of `terms` that is a combination of earlier ones to those, which are never keys themselves.

    The design must be scaled. The intercept is listed if the combination needs it in the original units.
    """
    assert design.scaling is not None
    lengths = np.linalg.norm(R, axis=0)
    shifts = np.append(0, design.scaling[0] / design.scaling[1])
    # Numbers far from zero, and float32 ones, were rounded more coarsely before they reached us.
    precision = np.finfo(design.X.dtype if design.X.dtype.kind == "f" else float).eps
    rounding = precision * (lengths + abs(shifts))

    found: dict[int, list[int]] = {}
    span = _Span(R)
    for term, rest, recipe in span.remainders(terms):
        noise = np.clip(4 * abs(recipe) @ rounding, ALIKE * lengths[term], 1e-4 * lengths[term])
        if (length := float(np.linalg.norm(rest))) > noise:
            span.add(rest, recipe, is_faint=length < 1e-4 * lengths[term])
            continue
        needed = abs(recipe) * lengths > 100 * noise
        needed[0] = abs(recipe[0] - recipe @ shifts) > 1e-6 * (abs(recipe[0]) + abs(recipe) @ abs(shifts))
        needed[term] = False
        found[term] = np.flatnonzero(needed).tolist()
    return found


class _Span:
    """Gram-Schmidt on the columns of R. Each vector is followed by its recipe: vector = R @ recipe."""

    def __init__(self, R: np.ndarray) -> None:
        self._R, self._rank = R, 0
        self._units = np.zeros((len(R), sum(R.shape)))

    def remainders(self, terms: Sequence[int]) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each term, with the part of it that is outside the span at that moment, and that part's recipe."""
        R = self._R
        for start in range(0, len(terms), PANEL):
            panel, first = list(terms[start : start + PANEL]), self._rank
            recipes = np.equal.outer(panel, np.arange(R.shape[1]))
            for term, row in zip(panel, self._outside(np.hstack([R[:, panel].T, recipes])), strict=True):
                row = self._outside(row, first)
                yield term, row[: len(R)], row[len(R) :]

    def add(self, rest: np.ndarray, recipe: np.ndarray, is_faint: bool) -> None:
        row = np.append(rest, recipe)
        if is_faint:  # the rounding left by the earlier panels is no longer small beside it
            row = self._outside(row)
        self._units[self._rank] = row / np.linalg.norm(row[: len(rest)])
        self._rank += 1

    def _outside(self, rows: np.ndarray, first: int = 0) -> np.ndarray:
        units, size = self._units[first : self._rank], len(self._R)
        for _ in range(2):  # Gram-Schmidt needs a second round to be accurate
            rows = rows - rows[..., :size] @ units[:, :size].T @ units
        return rows


def whitening(R: np.ndarray, kept: list[int], strength: np.ndarray | None) -> np.ndarray:
    """A basis that moves the kept terms alone, and in which the Hessian starts as about the identity."""
    stack = [R] if strength is None else [R, np.diag(np.sqrt(strength))]
    basis = np.zeros((R.shape[1], len(kept)))
    basis[kept] = inverse_of_triangle(_factor([part[:, kept] for part in stack]))
    return basis
