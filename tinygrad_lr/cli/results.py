"""What `train` found, and how it is told: as text and as JSON. The report draws on the same tables."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tinygrad_lr._json import Json, finite_or_null
from tinygrad_lr._text import aligned, printable, wrapped
from tinygrad_lr.cli.scores import Scores
from tinygrad_lr.data.datasets import Dataset
from tinygrad_lr.data.inputs import TableInputs
from tinygrad_lr.data.wording import counted, listed, quoted
from tinygrad_lr.logistic.estimator import LogisticRegression
from tinygrad_lr.logistic.estimator.fitted import USUAL_THRESHOLD
from tinygrad_lr.logistic.estimator.summary import Summary

_GAP = 3  # spaces between columns
MOST_CLASSES = 30  # in a confusion matrix that is shown
_BLOCK = 10  # a wider confusion matrix comes in parts, so that it fits a screen and a page

Grid = list[list[str]]  # the first row and the first column are headings


@dataclass
class Results:
    name: str  # of the file or folder
    data: Dataset
    model: LogisticRegression
    scale: str
    scores: dict[str, Scores]  # under "train" and, if there are test rows, "test"
    warnings: list[str]

    @cached_property
    def summary(self) -> Summary:
        return self.model.summary()

    @property
    def judged_on(self) -> str:
        return "test" if "test" in self.scores else "train"

    @property
    def description(self) -> list[str]:
        """What was fitted to what, and every choice that was made for the user."""
        data, inputs = self.data, self.data.inputs
        classes = f"its {len(inputs.classes)} classes are {listed(inputs.classes, 12)}"
        if len(inputs.classes) == 2:
            classes = f"class 1 is {quoted(inputs.classes[1])}, and class 0 is {quoted(inputs.classes[0])}"
        label, unit = (
            (quoted(inputs.label), "row") if isinstance(inputs, TableInputs) else ("the folder", "image")
        )
        trained = len(data.train.y)
        tested = data.rows_used - trained
        solver = "gradient descent" if self.model.solver == "gd" else "Newton's method"
        scaling = "" if self.scale == "none" else f", with {self.scale} scaling"
        weights = ", with each class counting equally" if self.model.class_weight else ""
        lines = [
            f"The label is {label}: {classes}.",
            f"Used {counted(data.rows_used, unit)}: {trained:,} to train and {tested:,} to test.",
            *data.notes,
            f"Fitted in {counted(len(self.model.costs_), 'step')} of {solver}{scaling}{weights}.",
        ]
        if (threshold := self.model.threshold_) != USUAL_THRESHOLD:
            lines.append(
                f"It answers {quoted(inputs.classes[1])} where its probability is above {threshold:g}."
            )
        return lines

    @property
    def figures(self) -> Grid:
        parts = self.scores.values()
        mean = "" if len(self.data.inputs.classes) == 2 else ", mean"
        return [
            ["", *self.scores],
            ["Accuracy", *(_percent(part.accuracy) for part in parts)],
            ["Majority baseline", *(_percent(part.baseline) for part in parts)],
            [f"Precision{mean}", *(_percent(part.precision) for part in parts)],
            [f"Recall{mean}", *(_percent(part.recall) for part in parts)],
            ["Log-loss", *(f"{part.log_loss:.4f}" for part in parts)],
            [f"AUC{mean}", *("-" if math.isnan(part.auc) else f"{part.auc:.4f}" for part in parts)],
        ]

    @property
    def by_class(self) -> Grid:
        """Precision and recall for each of three or more classes."""
        judged = self.scores[self.judged_on]
        columns = (self.data.inputs.classes, judged.confusion.sum(axis=1), judged.precisions, judged.recalls)
        rows = (
            [label, f"{count:,}", _percent(precision, 1), _percent(recall, 1)]
            for label, count, precision, recall in zip(*columns, strict=True)
        )
        return [["", "rows", "precision", "recall"], *rows]

    @property
    def confusion(self) -> list[Grid]:
        """The confusion matrix, a few columns at a time. It is left out if it is too large to read."""
        classes = self.data.inputs.classes
        counts = self.scores[self.judged_on].confusion
        if len(classes) == 2:
            return [
                _counts_grid(
                    "", [f"predicted {c}" for c in classes], [f"actual {c}" for c in classes], counts
                )
            ]
        if len(classes) > MOST_CLASSES:
            return []
        blocks = np.array_split(range(len(classes)), math.ceil(len(classes) / _BLOCK))
        return [
            _counts_grid("actual / predicted", [classes[at] for at in block], classes, counts[:, block])
            for block in blocks
        ]

    @property
    def verdict(self) -> str:
        """Precision and recall of class 1 as counts, which a high accuracy can hide."""
        if len(self.data.inputs.classes) > 2:
            return ""
        (_, false_alarms), (missed, found) = self.scores[self.judged_on].confusion.tolist()
        label = quoted(self.data.inputs.classes[1])
        return (
            f"It finds {found:,} of the {counted(missed + found, f'{self.judged_on} row')} that are {label}, "
            f"and wrongly answers {label} for {counted(false_alarms, 'other')}."
        )


def _percent(share: float, decimals: int = 4) -> str:
    return "-" if math.isnan(share) else f"{100 * share:.{decimals}f} %"


def _counts_grid(corner: str, headings: list[str], names: list[str], counts: np.ndarray) -> Grid:
    rows = (
        [name, *(f"{count:,}" for count in row)] for name, row in zip(names, counts.tolist(), strict=True)
    )
    return [[corner, *headings], *rows]


def as_text(results: Results) -> str:
    confusion = "\n\n".join(map(_lined_up, results.confusion))
    has_many = len(results.data.inputs.classes) > 2
    sections = [
        wrapped(results.description),
        _costs(results.model.costs_) if results.model.solver == "gd" else "",
        _lined_up(results.figures),
        f"By class, {results.judged_on} rows\n{_lined_up(results.by_class)}" if has_many else "",
        f"Confusion matrix, {results.judged_on} rows\n{confusion}" if confusion else "",
        wrapped([results.verdict]),
        str(results.summary),
        # The summary has told of the fit's own warnings.
        wrapped([f"Warning: {text}" for text in results.warnings if text not in results.summary.notes]),
    ]
    return "\n\n".join(filter(None, sections))


def _lined_up(grid: Grid) -> str:
    return aligned([list(map(printable, row)) for row in grid], _GAP)


def as_json(results: Results) -> Json:
    summary, inputs = results.summary, results.data.inputs
    train, test = results.scores["train"], results.scores.get("test")
    judged = test or train
    return {
        "label": inputs.label if isinstance(inputs, TableInputs) else None,
        "classes": inputs.classes,
        "rows_used": results.data.rows_used,
        "train_accuracy": train.accuracy,
        "test_accuracy": test.accuracy if test else None,
        "baseline_accuracy": judged.baseline,
        "train_precision": finite_or_null(train.precision),
        "test_precision": finite_or_null(test.precision) if test else None,
        "train_recall": finite_or_null(train.recall),
        "test_recall": finite_or_null(test.recall) if test else None,
        "train_log_loss": finite_or_null(train.log_loss),
        "test_log_loss": finite_or_null(test.log_loss) if test else None,
        "train_auc": finite_or_null(train.auc),
        "test_auc": finite_or_null(test.auc) if test else None,
        "threshold": results.model.threshold_ if len(inputs.classes) == 2 else None,
        "confusion_matrix": judged.confusion.tolist(),
        "by_class": {
            label: {"precision": finite_or_null(precision), "recall": finite_or_null(recall)}
            for label, precision, recall in zip(
                inputs.classes, judged.precisions, judged.recalls, strict=True
            )
        },
        "deviance": finite_or_null(summary.deviance),
        "costs": list(map(finite_or_null, results.model.costs_)),
        "coefficients": _coefficients(summary, inputs.classes),
        "notes": [*results.data.notes, *summary.notes],
        "warnings": results.warnings,
    }


def _coefficients(summary: Summary, classes: list[str]) -> Json:
    def by_term(estimates: np.ndarray, errors: np.ndarray) -> Json:
        return {
            term: {"estimate": finite_or_null(estimate), "std_err": finite_or_null(error)}
            for term, estimate, error in zip(summary.terms, estimates.tolist(), errors.tolist(), strict=True)
        }

    if len(classes) == 2:
        return by_term(summary.estimates, summary.std_errors)
    return dict(zip(classes[1:], map(by_term, summary.estimates.T, summary.std_errors.T), strict=True))


def _costs(costs: np.ndarray) -> str:
    """Every hundredth step, as the tutorial prints them, or every thousandth and so on in a long run."""
    stride = 100 * 10 ** max(0, math.ceil(math.log10(len(costs) / 2000)))
    rows = ([str(i), f"{costs[i]:.6f}"] for i in range(0, len(costs), stride))
    return aligned([["Step", "cost"], *rows], _GAP)
