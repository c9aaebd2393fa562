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
from tinygrad_lr.data.new_rows import read_new_images, read_new_table
from tinygrad_lr.data.wording import counted, quoted
from tinygrad_lr.logistic.estimator import LogisticRegression, read_model
from tinygrad_lr.logistic.model import sigmoid

_FORMULA = re.compile(r"\s*[=+\-@].|\t", re.DOTALL)


def run_predict(options: Namespace) -> None:
    check_outputs({"--out": options.out}, [options.model, options.data])
    model, inputs = _load(options.model)
    if isinstance(inputs, ImageInputs):
        rows = read_new_images(options.data, inputs)
    else:
        rows = read_new_table(options.data, inputs, options.decimal, options.sheet)
    # The blocks are in the model's own order of terms, so they need no names.
    with np.errstate(all="ignore"):
        logits = np.concatenate([X @ model.coef_[0] + model.intercept_[0] for X in rows.blocks])
    Z = np.full(rows.length, np.nan)
    Z[np.isin(np.arange(rows.length), list(rows.reasons), invert=True)] = logits
    for row in np.flatnonzero(~np.isfinite(Z)).tolist():
        rows.reasons.setdefault(row, "its numbers are too large to score")

    text = _as_csv(Z, inputs.classes, rows.reasons, rows.files)
    if options.out:
        write_atomically(options.out, text.encode(errors="backslashreplace"))
    else:
        sys.stdout.write(text)
    summary = f"Scored {rows.length - len(rows.reasons):,} of {counted(rows.length, 'row')}."
    summary += f" The probability is that of {quoted(inputs.classes[1])}."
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


def _as_csv(Z: np.ndarray, classes: list[str], reasons: dict[int, str], files: list[str] | None) -> str:
    labels = [as_text_cell(label) for label in classes]
    columns: dict[str, list[float | str]] = {} if files is None else {"file": list(map(as_text_cell, files))}
    columns["probability"] = sigmoid(np.nan_to_num(Z)).data.tolist()
    columns["prediction"] = [labels[is_one] for is_one in (Z > 0).tolist()]
    columns["reason"] = [""] * len(Z)
    for row, reason in reasons.items():
        columns["probability"][row] = columns["prediction"][row] = ""
        columns["reason"][row] = reason  # it starts with our own words
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue()


def as_text_cell(text: str) -> str:
    """Lead with an apostrophe where a spreadsheet would take the text for a formula. -1 stays a number."""
    text = text.replace("\r", " ")  # it would start a new row
    return f"'{text}" if _FORMULA.match(text) and not is_number(text) else text
