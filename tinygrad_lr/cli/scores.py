"""How well a model's logits fit the labels."""

from typing import NamedTuple

import numpy as np

from tinygrad_lr.logistic.model import binary_cross_entropy, sigmoid


class Scores(NamedTuple):
    logits: np.ndarray
    y: np.ndarray
    confusion: np.ndarray  # counts, by true class and then by predicted class
    baseline: float  # the accuracy of always answering the training rows' commoner class
    log_loss: float
    auc: float | None  # None unless the rows have both classes

    @classmethod
    def measure(cls, logits: np.ndarray, y: np.ndarray, majority: int) -> "Scores":
        confusion = np.bincount(2 * y + (logits > 0), minlength=4).reshape(2, 2)
        baseline = confusion[majority].sum() / len(y)
        log_loss = binary_cross_entropy(sigmoid(logits), y).item()
        return cls(logits, y, confusion, float(baseline), log_loss, _auc(logits, y))

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / len(self.y))


def _auc(logits: np.ndarray, y: np.ndarray) -> float | None:
    """The chance that a row of class 1 outscores a row of class 0, with a tie counting half."""
    zeros, ones = np.sort(logits[y == 0]), np.sort(logits[y == 1])
    if not len(zeros) or not len(ones):
        return None
    beaten, beaten_or_tied = (np.searchsorted(zeros, ones, side).sum() for side in ("left", "right"))
    return float((beaten + beaten_or_tied) / (2 * len(zeros) * len(ones)))
