"""Fitting more features than rows, as images have, without an n × n Hessian.

Under a penalty on ‖W‖, the best W is a combination of the rows: any other part would add to the penalty
and change no logit. So the rows are rewritten in m coordinates that keep their lengths and angles, the
fit is made there, and its weights are turned back.
"""

from collections.abc import Iterator

import numpy as np

from .design import Columns, Design

BLOCK_CELLS = 1 << 20  # of the columns that are scaled at one time


class RowSpace:
    def __init__(self, design: Design, columns: Columns, standardise: bool, is_penalised: bool) -> None:
        self._original = design
        self._offset, self._scale = columns.scaling()
        if not standardise:
            self._scale = np.where(columns.spread > 0, 1.0, np.inf)
        sizes = (columns.spread / self._scale)[columns.spread > 0]

        # Products of rows are several times faster than QR, but lose small columns beside huge ones.
        self._axes: np.ndarray | None = None
        if is_penalised and sizes.size and sizes.max() < 1e3:
            products = sum(X @ X.T for _, X in self._column_blocks())
            jitter = 1e-14 * np.trace(products) * np.eye(design.m)  # centred rows are never independent
            coordinates = np.linalg.cholesky(products + jitter)
        else:
            self._axes, R = np.linalg.qr(np.vstack([X.T for _, X in self._column_blocks()]))
            coordinates = np.where(abs(R) > 1e-15 * abs(R).max(axis=0), R, 0).T
        weights = None if design.weights is None else design.of_rows(design.weights)
        self.design = Design(coordinates, design.of_rows(design.y), design.k, weights, design.has_intercept)

    def _column_blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        design = self._original
        width = max(BLOCK_CELLS // design.m, 1)
        for start in range(0, design.n, width):
            columns = slice(start, start + width)
            X = design.of_rows(design.X[:, columns]) - self._offset[columns]
            X /= self._scale[columns]
            yield columns, X

    def expand(self, estimates: np.ndarray) -> np.ndarray:
        """The intercepts and weights for the original columns."""
        if self._axes is None:
            row_shares = np.linalg.solve(self.design.X.T, estimates[:, 1:].T).T
            W = np.hstack([row_shares @ X for _, X in self._column_blocks()])
        else:
            W = estimates[:, 1:] @ self._axes.T
        W /= self._scale
        return np.column_stack([estimates[:, 0] - W @ self._offset, W])
