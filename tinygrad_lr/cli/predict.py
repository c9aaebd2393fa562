"""`tinygrad-lr predict`: score a raw file with a saved model, one row of output for each row of input."""

import csv
import io
import re
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from tinygrad_lr._files import write_atomically
from tinygrad_lr._json import BadField
from tinygrad_lr.cli.outputs import check_outputs
from tinygrad_lr.data.cells import is_number
from tinygrad_lr.data.encoding import Feature
from tinygrad_lr.data.inputs import ImageInputs, Inputs, TableInputs, inputs_of_model
from tinygrad_lr.data.limits import refuse_large_design
from tinygrad_lr.data.new_rows import NewRows, read_new_images, read_new_table
from tinygrad_lr.data.wording import counted, quoted
from tinygrad_lr.logistic.estimator import LogisticRegression, read_model
from tinygrad_lr.logistic.estimator.fitted import USUAL_THRESHOLD

_FORMULA = re.compile(r"\s*[=+\-@].|\t", re.DOTALL)


def run_predict(options: Namespace) -> None:
    check_outputs({"--out": options.out}, [options.model, options.data])
    model, inputs = _load(options.model)
    has_two = len(inputs.classes) == 2
    if options.threshold is not None:
        if not has_two:
            raise ValueError(
                f"--threshold is for two classes, and this model has {len(inputs.classes)}; "
                "leave it out, or train again with --positive"
            )
        model.threshold_ = options.threshold
    if isinstance(inputs, ImageInputs):
        rows = read_new_images(options.data, inputs)
    else:
        rows = read_new_table(options.data, inputs, options.decimal, options.sheet)
    refuse_large_design(rows.length, 0, len(inputs.classes))
    text = _as_csv(model, _logits(model, rows), inputs.classes, rows)
    if options.out:
        write_atomically(options.out, text.encode(errors="backslashreplace"))
    else:
        sys.stdout.write(text)
    summary = f"Scored {rows.length - len(rows.reasons):,} of {counted(rows.length, 'row')}."
    if has_two:
        summary += f" The probability is that of {quoted(inputs.classes[1])}"
        is_usual = model.threshold_ == USUAL_THRESHOLD
        summary += "." if is_usual else f", which is the answer above {model.threshold_:g}."
    summary += " The column 'reason' says why the rest are blank." * bool(rows.reasons)
    summary += f" Wrote {options.out}." * bool(options.out)
    print(*rows.notes, summary, sep="\n", file=sys.stderr)


def _load(path: Path) -> tuple[LogisticRegression, Inputs]:
    model, saved = read_model(path)
    n = model.coef_.shape[1]
    names = [str(name) for name in getattr(model, "feature_names_in_", [])]
    if saved is None:  # saved from Python, so each feature is one column of numbers
        features = [Feature(name) for name in names or [f"column{index + 1}" for index in range(n)]]
        return model, TableInputs(list(map(str, model.classes_)), "", features, 0 if names else n)
    try:
        return model, inputs_of_model(saved, names or None, n, len(model.classes_))
    except BadField as error:
        raise ValueError(f"{path} is damaged: {error}; train and save it again") from None


def _logits(model: LogisticRegression, rows: NewRows) -> np.ndarray:
    """Those of every row, with 0 for a row that has a reason why it cannot be scored."""
    # The blocks are in the model's own order of terms, so they need no names.
    with np.errstate(all="ignore"):
        scored = np.concatenate([X @ model.coef_.T + model.intercept_ for X in rows.blocks])
    Z = np.zeros((rows.length, len(model.coef_)))
    Z[np.isin(np.arange(rows.length), list(rows.reasons), invert=True)] = scored
    for row in np.flatnonzero(~np.isfinite(Z).all(axis=1)).tolist():
        rows.reasons[row] = "its numbers are too large to score"
        Z[row] = 0
    return Z[:, 0] if len(model.coef_) == 1 else Z


def _as_csv(model: LogisticRegression, Z: np.ndarray, classes: list[str], rows: NewRows) -> str:
    A = model._probabilities(Z).data
    if len(classes) == 2:
        answers = {"probability": A[:, 1].tolist()}
    else:
        answers = {
            f"probability_{label}": column.tolist() for label, column in zip(classes, A.T, strict=True)
        }
    labels = [as_text_cell(label) for label in classes]
    answers["prediction"] = [labels[number] for number in model._class_numbers(Z).tolist()]
    reasons = [""] * rows.length
    for row, reason in rows.reasons.items():
        reasons[row] = reason  # it starts with our own words
        for column in answers.values():
            column[row] = ""
    files = {} if rows.files is None else {"file": list(map(as_text_cell, rows.files))}
    columns = {**files, **answers, "reason": reasons}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue()


def as_text_cell(text: str) -> str:
    """Lead with an apostrophe where a spreadsheet would take the text for a formula. -1 stays a number."""
    text = text.replace("\r", " ")  # it would start a new row
    return f"'{text}" if _FORMULA.match(text) and not is_number(text) else text
