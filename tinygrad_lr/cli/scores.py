"""How well a model's answers fit the labels."""

import math
import statistics
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tinygrad_lr.data.datasets import Rows
from tinygrad_lr.logistic.estimator import LogisticRegression
from tinygrad_lr.logistic.model import binary_cross_entropy, sigmoid


@dataclass
class Scores:
    """`precision`, `recall` and `auc` are those of class 1, or the mean over three or more classes."""

    y: np.ndarray
    # For class 1, or for each of three or more: a number for each row that rises with its probability.
    # The probabilities themselves would tie, where they round to 0 or 1.
    evidence: dict[int, np.ndarray]
    confusion: np.ndarray  # counts, by true class and then by predicted class
    baseline: float  # the accuracy of always answering the training rows' commonest class
    log_loss: float

    @classmethod
    def measure(cls, model: LogisticRegression, rows: Rows, majority: int) -> "Scores":
        X, y = rows
        k = len(model.classes_)
        Z = model.decision_function(X)
        confusion = np.bincount(k * y + model._class_numbers(Z), minlength=k * k).reshape(k, k)
        if k == 2:
            evidence = {1: Z}
            log_loss = binary_cross_entropy(sigmoid(Z), y).item()
        else:
            log_A = model._probabilities(Z).log().data
            evidence = dict(enumerate(log_A.T))
            log_loss = -float(log_A[np.arange(len(y)), y].mean())
        return cls(y, evidence, confusion, float(confusion[majority].sum() / len(y)), log_loss)

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / len(self.y))

    @property
    def precisions(self) -> np.ndarray:
        """For each class, the share of its answers that are right. NaN if it is never the answer."""
        return self._share_right(self.confusion.sum(axis=0))

    @property
    def recalls(self) -> np.ndarray:
        """For each class, the share of its rows that are found. NaN if it has no rows."""
        return self._share_right(self.confusion.sum(axis=1))

    @property
    def precision(self) -> float:
        return self._overall(self.precisions)

    @property
    def recall(self) -> float:
        return self._overall(self.recalls)

    @cached_property
    def aucs(self) -> dict[int, float]:
        """For each class in `evidence` that some rows have and others do not."""
        return {
            label: _auc(evidence, self.y == label)
            for label, evidence in self.evidence.items()
            if 0 < self.confusion[label].sum() < len(self.y)
        }

    @property
    def auc(self) -> float:
        return statistics.fmean(self.aucs.values()) if self.aucs else math.nan

    def _share_right(self, totals: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return self.confusion.diagonal() / totals

    def _overall(self, shares: np.ndarray) -> float:
        if len(shares) == 2:
            return float(shares[1])
        # As in scikit-learn, a class that is never found counts as 0, so that it cannot flatter the mean.
        occurs = self.confusion.any(axis=0) | self.confusion.any(axis=1)
        return float(np.nan_to_num(shares[occurs]).mean())


def _auc(evidence: np.ndarray, is_in_class: np.ndarray) -> float:
    """The chance that a row of the class outscores a row of another, with a tie counting half."""
    others, own = np.sort(evidence[~is_in_class]), np.sort(evidence[is_in_class])
    beaten = np.searchsorted(others, own)
    is_tied = others.take(beaten, mode="clip") == own
    ties = np.searchsorted(others, own[is_tied], "right") - beaten[is_tied]
    return float((beaten.sum() + ties.sum() / 2) / (len(others) * len(own)))
