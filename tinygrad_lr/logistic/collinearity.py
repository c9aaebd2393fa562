"""Finding terms that are combinations of others, and coordinates in which the rest are easy to fit.

It works on R, from the QR factorisation of the design. R has the same angles between its columns as the
design has, and unlike XᵀX it keeps the difference between two columns that agree to eight digits.
"""

from collections.abc import Iterable

import numpy as np

from .design import Design

ALIKE = 1e-9  # a term is a combination of others if it differs from one by less than this share


def triangle(design: Design) -> np.ndarray:
    """R, with one column per term, and rows weighted as in the mean cost."""
    R = np.zeros((0, design.n + 1))
    for X, _, weights in design.blocks():
        rows = design.with_ones(X)
        if weights is not None:
            rows *= np.sqrt(weights)[:, None]
        R = np.linalg.qr(np.vstack([R, rows]), mode="r")
    return R / np.sqrt(design.total or 1)


def relations(design: Design, R: np.ndarray, terms: Iterable[int]) -> dict[int, list[int]]:
    """Map each of `terms` that is a combination of earlier ones to those, which are never keys themselves.

    The design must be scaled. The intercept is listed if the combination needs it in the original units.
    """
    assert design.scaling is not None
    lengths = np.linalg.norm(R, axis=0)
    shifts = np.append(0, design.scaling[0] / design.scaling[1])
    # Numbers far from zero, and float32 ones, were rounded more coarsely before they reached us.
    rounding = np.finfo(design.X.dtype if design.X.dtype.kind == "f" else float).eps * (lengths + abs(shifts))

    found: dict[int, list[int]] = {}
    size, rank = len(lengths), 0
    units, recipes = np.zeros((size, len(R))), np.zeros((size, size))  # units[i] = R @ recipes[i]
    for term in terms:
        rest, recipe = R[:, term].copy(), np.zeros(size)
        recipe[term] = 1
        for _ in range(2):  # Gram-Schmidt needs a second round to be accurate
            overlaps = units[:rank] @ rest
            rest -= overlaps @ units[:rank]
            recipe -= overlaps @ recipes[:rank]
        length = np.linalg.norm(rest)
        noise = np.clip(4 * abs(recipe) @ rounding, ALIKE * lengths[term], 1e-4 * lengths[term])
        if length > noise:
            units[rank], recipes[rank] = rest / length, recipe / length
            rank += 1
            continue
        parts = abs(recipe) * lengths
        needed = parts > 100 * noise
        needed[0] = abs(recipe[0] - recipe @ shifts) > 1e-6 * (abs(recipe[0]) + abs(recipe) @ abs(shifts))
        needed[term] = False
        found[term] = np.flatnonzero(needed).tolist()
    return found


def whitening(R: np.ndarray, kept: list[int], strength: np.ndarray | None) -> np.ndarray:
    """A basis that moves the kept terms alone, and in which the Hessian starts as about the identity."""
    stacked = R if strength is None else np.vstack([R, np.diag(np.sqrt(strength))])
    basis = np.zeros((R.shape[1], len(kept)))
    basis[kept] = np.linalg.inv(np.linalg.qr(stacked[:, kept], mode="r"))
    return basis
