"""What a solver found."""

from dataclasses import dataclass, field, replace

import numpy as np

from .design import contrasts


@dataclass(frozen=True)
class Solution:
    """The arrays have a row for each class but the first, and a column for each term."""

    estimates: np.ndarray  # the intercept and the weights of that class's log-odds against the first class
    costs: list[float]
    loss: float  # the mean cross-entropy, without any penalty
    std_errors: np.ndarray  # NaN where there is none
    covariance_root: np.ndarray | None = (
        None  # a vector for each estimate; their dot products are covariances
    )
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # notes that should not wait for the summary

    def unscaled(self, offset: np.ndarray, scale: np.ndarray) -> "Solution":
        """Given the solution for (X - offset) / scale, the solution for X."""
        shifts = np.append(1, -offset / scale)
        scales = np.append(1, scale)
        estimates = self.estimates / scales
        estimates[:, 0] = self.estimates @ shifts
        std_errors = self.std_errors / abs(scales)
        root = None
        if self.covariance_root is not None:
            root = self.covariance_root / scales[:, None]
            root[:, 0] = shifts @ self.covariance_root
        if offset.any() and not np.isnan(std_errors[:, 0]).any():
            std_errors[:, 0] = np.nan if root is None else np.linalg.norm(root[:, 0], axis=1)
        return replace(self, estimates=estimates, std_errors=std_errors, covariance_root=root)


def against_first_class(theta: np.ndarray) -> np.ndarray:
    """Turn the rows of theta, or of any array like it, into the difference of each class from the first."""
    if len(theta) == 1:
        return theta
    C = contrasts(len(theta) + 1)
    return np.tensordot((C[:, 1:] - C[:, :1]).T, theta, axes=1)


def without_errors(estimates: np.ndarray, costs: list[float], loss: float, **remarks: list[str]) -> Solution:
    return Solution(estimates, costs, loss, np.full(estimates.shape, np.nan), None, **remarks)
