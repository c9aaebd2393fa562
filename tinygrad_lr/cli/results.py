"""What `train` found, and how it is told: as text and as JSON. The report draws on the same tables."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tinygrad_lr._json import finite_or_null
from tinygrad_lr._text import aligned, wrapped
from tinygrad_lr.cli.scores import Scores
from tinygrad_lr.data.datasets import Dataset
from tinygrad_lr.data.inputs import TableInputs
from tinygrad_lr.data.wording import counted, quoted
from tinygrad_lr.logistic.estimator import LogisticRegression
from tinygrad_lr.logistic.estimator.summary import Summary

_GAP = 3  # spaces between columns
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
        zero, one = map(quoted, inputs.classes)
        label, unit = (
            (quoted(inputs.label), "row") if isinstance(inputs, TableInputs) else ("the folder", "image")
        )
        trained = len(data.train.y)
        tested = data.rows_used - trained
        solver = "gradient descent" if self.model.solver == "gd" else "Newton's method"
        scaling = "" if self.scale == "none" else f", with {self.scale} scaling"
        return [
            f"The label is {label}: class 1 is {one}, and class 0 is {zero}.",
            f"Used {counted(data.rows_used, unit)}: {trained:,} to train and {tested:,} to test.",
            *data.notes,
            f"Fitted in {counted(len(self.model.costs_), 'step')} of {solver}{scaling}.",
        ]

    @property
    def figures(self) -> Grid:
        parts = self.scores.values()
        return [
            ["", *self.scores],
            ["Accuracy", *(f"{100 * part.accuracy:.4f} %" for part in parts)],
            ["Majority baseline", *(f"{100 * part.baseline:.4f} %" for part in parts)],
            ["Log-loss", *(f"{part.log_loss:.4f}" for part in parts)],
            ["AUC", *("-" if part.auc is None else f"{part.auc:.4f}" for part in parts)],
        ]

    @property
    def confusion(self) -> Grid:
        classes = self.data.inputs.classes
        counts = self.scores[self.judged_on].confusion.tolist()
        return [
            ["", *(f"predicted {label}" for label in classes)],
            *(
                [f"actual {label}", *(f"{n:,}" for n in row)]
                for label, row in zip(classes, counts, strict=True)
            ),
        ]


def as_text(results: Results) -> str:
    sections = [
        wrapped(results.description),
        _costs(results.model.costs_) if results.model.solver == "gd" else "",
        aligned(results.figures, _GAP),
        f"Confusion matrix, {results.judged_on} rows\n{aligned(results.confusion, _GAP)}",
        str(results.summary),
        # The summary has told of the fit's own warnings.
        wrapped([f"Warning: {text}" for text in results.warnings if text not in results.summary.notes]),
    ]
    return "\n\n".join(filter(None, sections))


def as_json(results: Results) -> dict[str, Any]:
    summary, inputs = results.summary, results.data.inputs
    train, test = results.scores["train"], results.scores.get("test")
    terms = zip(summary.terms, summary.estimates, summary.std_errors, strict=True)
    return {
        "label": inputs.label if isinstance(inputs, TableInputs) else None,
        "classes": inputs.classes,
        "rows_used": results.data.rows_used,
        "train_accuracy": train.accuracy,
        "test_accuracy": test.accuracy if test else None,
        "baseline_accuracy": (test or train).baseline,
        "train_log_loss": finite_or_null(train.log_loss),
        "test_log_loss": finite_or_null(test.log_loss) if test else None,
        "train_auc": train.auc,
        "test_auc": test.auc if test else None,
        "confusion_matrix": (test or train).confusion.tolist(),
        "deviance": finite_or_null(summary.deviance),
        "costs": list(map(finite_or_null, results.model.costs_)),
        "coefficients": {
            term: {"estimate": finite_or_null(b), "std_err": finite_or_null(error)}
            for term, b, error in terms
        },
        "notes": [*results.data.notes, *summary.notes],
        "warnings": results.warnings,
    }


def _costs(costs: Any) -> str:
    """Every hundredth step, as the tutorial prints them, or every thousandth and so on in a long run."""
    stride = 100 * 10 ** max(0, math.ceil(math.log10(len(costs) / 2000)))
    rows = ([str(i), f"{costs[i]:.6f}"] for i in range(0, len(costs), stride))
    return aligned([["Step", "cost"], *rows], _GAP)
