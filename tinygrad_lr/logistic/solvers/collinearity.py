"""Finding terms that are combinations of others, and coordinates in which the rest are easy to fit.

It works on R, from the QR factorisation of the design. R has the same angles between its columns as the
design has, and unlike XᵀX it keeps the difference between two columns that agree to eight digits.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._text import joined_with_and
from .design import Design
from .hessian import InverseHessian, OuterProducts, inverse_of_triangle
from .settings import Terms

ALIKE = 1e-9  # a term is a combination of others if it differs from one by less than this share
PANEL = 64  # terms that are worked on together, as one matrix product beats many with vectors


def triangle_if_needed(design: Design) -> np.ndarray | None:
    """R, unless XᵀX, which is quicker to find, shows that no term is anywhere near collinear."""
    products = OuterProducts(design, None, 1)
    for X, y, weights in design.blocks():
        products.add(X, np.ones((1, len(y))) if weights is None else weights[None])
    return None if InverseHessian(products.means()[0], None).inflation <= 1e4 else triangle(design)


def triangle(design: Design) -> np.ndarray:
    """R, with one column per term, and rows weighted as in the mean cost."""
    stack: list[np.ndarray] = [np.zeros((0, design.n + 1))]
    for X, _, weights in design.blocks():
        if sum(map(len, stack)) > 3 * design.n:  # any sooner, and most of the work would be on the old R
            stack = [factor(stack)]
        stack.append(design.with_ones(X))
        if weights is not None:
            stack[-1] *= np.sqrt(weights)[:, None]
    return factor(stack) / np.sqrt(design.total or 1)


def factor(stack: list[np.ndarray]) -> np.ndarray:
    """R for these blocks of rows together."""
    return np.asarray(np.linalg.qr(np.vstack(stack), mode="r"))


def relations(design: Design, R: np.ndarray, terms: Sequence[int]) -> dict[int, list[int]]:
    """Map each of `terms` that is a combination of earlier ones to those, which are never keys themselves.

    The design must be scaled. The intercept is listed if the combination needs it in the original units.
    R may have several columns for each term, side by side: one for each row of theta.
    """
    assert design.scaling is not None
    width = R.shape[1] // (design.n + 1)
    lengths = np.linalg.norm(R, axis=0)
    shifts = np.append(0, design.scaling[0] / design.scaling[1])
    # Numbers far from zero, and float32 ones, were rounded more coarsely before they reached us.
    precision = np.finfo(design.X.dtype if design.X.dtype.kind == "f" else float).eps
    rounding = precision * (lengths + abs(shifts).repeat(width))

    found: dict[int, list[int]] = {}
    span = _Span(R)
    for column, rest, recipe in span.remainders([width * term + at for term in terms for at in range(width)]):
        noise = np.clip(4 * abs(recipe) @ rounding, ALIKE * lengths[column], 1e-4 * lengths[column])
        if (length := float(np.linalg.norm(rest))) > noise:
            span.add(rest, recipe, is_faint=length < 1e-4 * lengths[column])
            continue
        needed = (abs(recipe) * lengths > 100 * noise).reshape(-1, width).any(axis=1)
        by_term = recipe.reshape(-1, width)
        intercept = by_term[0] - shifts @ by_term
        needed[0] = (abs(intercept) > 1e-6 * (abs(by_term[0]) + abs(shifts) @ abs(by_term)).max()).any()
        term = column // width
        needed[term] = False
        found[term] = sorted({*found.get(term, []), *np.flatnonzero(needed).tolist()})
    return found


class _Span:
    """Gram-Schmidt on the columns of R. Each vector is followed by its recipe: vector = R @ recipe."""

    def __init__(self, R: np.ndarray) -> None:
        self._R = R
        self._rank = 0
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


def whitening(R: np.ndarray | None, kept: list[int], strength: np.ndarray | None) -> np.ndarray | None:
    """A basis that moves the kept terms alone, and in which the Hessian starts as about the identity."""
    if R is None:
        return None
    stack = [R] if strength is None else [R, np.diag(np.sqrt(strength))]
    basis = np.zeros((R.shape[1], len(kept)))
    basis[kept] = inverse_of_triangle(factor([part[:, kept] for part in stack]))
    return basis


def collinearity_notes(collinear: dict[int, list[int]], terms: Terms) -> list[str]:
    def listed(chosen: list[int]) -> str:
        return joined_with_and(terms.shortlist(chosen))

    constant = [term for term, others in collinear.items() if others in ([], [0])]
    combined = [term for term, others in collinear.items() if others not in ([], [0])]
    notes = [f"Constant, and so collinear and held at 0: {listed(constant)}."] if constant else []
    notes += [
        f"{terms.names[term]} is collinear with {listed(collinear[term])}, so it is held at 0. "
        "Leave one out to get standard errors for the rest."
        for term in combined[:10]
    ]
    if combined[10:]:
        notes.append(f"Also collinear with other terms, and held at 0: {listed(combined[10:])}.")
    return notes
