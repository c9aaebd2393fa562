"""What a solver found."""

from dataclasses import dataclass, field, replace

import numpy as np


@dataclass(frozen=True)
class Solution:
    theta: np.ndarray  # the intercept, then the weights
    costs: list[float]
    loss: float  # the mean cross-entropy at theta, without any penalty
    std_errors: np.ndarray  # NaN where there is none
    covariance_root: np.ndarray | None = None  # F, with F @ F.T the covariance of theta
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # notes that should not wait for the summary

    def unscaled(self, offset: np.ndarray, scale: np.ndarray) -> "Solution":
        """Given the solution for (X - offset) / scale, the solution for X."""
        shifts, scales = np.append(1, -offset / scale), np.append(1, scale)
        theta, std_errors, root = self.theta / scales, self.std_errors / abs(scales), self.covariance_root
        theta[0] = shifts @ self.theta
        if root is not None:
            root = np.vstack([shifts @ root, root[1:] / scale[:, None]])
        if offset.any() and not np.isnan(std_errors[0]):
            std_errors[0] = np.nan if root is None else np.linalg.norm(root[0])
        return replace(self, theta=theta, std_errors=std_errors, covariance_root=root)


def without_errors(theta: np.ndarray, costs: list[float], loss: float, **remarks: list[str]) -> Solution:
    return Solution(theta, costs, loss, np.full(len(theta), np.nan), None, **remarks)
