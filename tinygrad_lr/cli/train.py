"""`tinygrad-lr train`: read, split, scale, fit, and tell the results."""

import json
import re
import sys
import warnings
from argparse import Namespace

import numpy as np

from tinygrad_lr._files import write_atomically
from tinygrad_lr.cli.outputs import check_outputs
from tinygrad_lr.cli.results import Results, as_json, as_text
from tinygrad_lr.cli.scores import Scores
from tinygrad_lr.data.datasets import Dataset, image_dataset, table_dataset
from tinygrad_lr.data.encoding import first_levels
from tinygrad_lr.data.images import is_image
from tinygrad_lr.data.inputs import TableInputs, inputs_to_json
from tinygrad_lr.data.layout import Expected
from tinygrad_lr.data.scaling import fit_scaling
from tinygrad_lr.data.tables import read_table
from tinygrad_lr.data.wording import quoted
from tinygrad_lr.logistic.estimator import LogisticRegression, write_model
from tinygrad_lr.logistic.solvers.design import Design, measure
from tinygrad_lr.logistic.solvers.outliers import FarCellError, far_cells

_TABLE_OPTIONS = ("target", "features", "exclude", "categorical", "missing", "decimal", "sheet")


def run_train(options: Namespace) -> None:
    check_outputs({"--save": options.save, "--report": options.report}, [options.data])
    results = fit_and_score(_read(options), options)
    # Everything that can fail comes before the first write.
    shown = json.dumps(as_json(results), allow_nan=False) if options.json else as_text(results)
    if options.report:
        from tinygrad_lr.cli.report import render_report  # matplotlib is slow to load

        page = render_report(results)
    written = []
    if options.save:
        write_model(options.save, results.model, inputs_to_json(results.data.inputs))
        written.append(f"Saved the model to {options.save}.")
    if options.report:
        write_atomically(options.report, page)
        written.append(f"Wrote the report to {options.report}.")
    print(shown)
    if options.json:
        for line in [*results.description, *(f"Warning: {text}" for text in results.warnings), *written]:
            print(line, file=sys.stderr)
    elif written:
        print("", *written, sep="\n")


def _read(options: Namespace) -> Dataset:
    common = {"positive": options.positive, "test_size": options.test_size, "seed": options.seed}
    if options.data.is_dir():
        for name in _TABLE_OPTIONS:
            if getattr(options, name) is not None:
                raise ValueError(f"--{name} is for a table, and {options.data} is a folder; name a file")
        return image_dataset(options.data, **common)
    if is_image(options.data):
        raise ValueError(f"{options.data} is one image; name a folder with one subfolder for each class")
    names = [*(options.features or []), *(options.exclude or []), *(options.categorical or [])]
    if options.target:
        names.append(options.target)
    return table_dataset(
        read_table(options.data, Expected(names), decimal=options.decimal, sheet=options.sheet),
        target=options.target,
        features=options.features,
        categorical=options.categorical,
        exclude=options.exclude,
        missing=options.missing,
        **common,
    )


def fit_and_score(data: Dataset, options: Namespace) -> Results:
    if options.threshold is not None and len(data.inputs.classes) > 2:
        raise ValueError(
            f"--threshold is for two classes, and there are {len(data.inputs.classes)}; "
            "add --positive to fit one class against the rest"
        )
    is_descent = options.solver == "gd"
    scale = options.scale or ("standard" if is_descent and isinstance(data.inputs, TableInputs) else "none")
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = _fit(data, scale, options).relabelled(_as_labels(data.inputs.classes))
    if options.threshold is not None:
        model.threshold_ = options.threshold
    alerts = list(dict.fromkeys(str(warning.message) for warning in caught or []))
    if options.learning_rate is not None and not is_descent:
        alerts.append(
            "--learning-rate had no effect, as Newton's method has none; add --solver gd to use it."
        )

    scores = {
        part: Scores.measure(model, rows, data.majority)
        for part, rows in (("train", data.train), ("test", data.test))
        if len(rows.y)
    }
    answers = np.vstack([part.confusion for part in scores.values()]).sum(axis=0)
    if np.count_nonzero(answers) == 1:
        advice = "try --solver newton" if is_descent else "the log-loss and the AUC tell more than it does"
        alerts.append(
            f"This model predicts one class only: {quoted(data.inputs.classes[answers.argmax()])} for every "
            f"row. Its accuracy is just that class's share; {advice}."
        )
    return Results(options.data.resolve().name, data, model, scale, scores, alerts)


def _fit(data: Dataset, scale: str, options: Namespace) -> LogisticRegression:
    """Return a model in the file's own units, whatever it was fitted on."""
    given = {
        "l2": options.l2,
        "learning_rate": options.learning_rate,
        "max_iter": options.steps,
        "class_weight": options.class_weight,
    }
    model = LogisticRegression(options.solver, **{key: given[key] for key in given if given[key] is not None})
    X, y = data.train
    references = first_levels(data.inputs.features) if isinstance(data.inputs, TableInputs) else {}
    # Scaling and descent would lose the other cells of a column beside a huge one, and not notice.
    if isinstance(data.inputs, TableInputs) and (scale != "none" or options.solver == "gd"):
        design = Design(X, y, len(data.inputs.classes), weights=None, has_intercept=True)
        if cells := far_cells(design, measure(design)):
            raise _far_cell_error(data, cells[0].position, cells[0].column)
    if scale == "none":
        try:
            return model._fit_terms(X, y, data.inputs.terms, references)
        except FarCellError as error:
            raise _far_cell_error(data, error.row, error.column) from None
    scaling = fit_scaling(np.vstack([X, data.test.X]) if scale == "global-minmax" else X, scale)
    return model._fit_terms(scaling.apply(X), y, data.inputs.terms, references).unscaled(*scaling)


def _far_cell_error(data: Dataset, row: int, term: int) -> ValueError:
    return ValueError(
        f"{data.describe_cell(row, term)}, which is so far from the column's other numbers that it alone "
        "would decide the weight; correct or clear the cell"
    )


def _as_labels(classes: list[str]) -> list[str] | list[int]:
    """Whole numbers stay numbers, so that `tl.load(...).predict(X)` compares equal to the file's column."""
    are_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in classes)
    return list(map(int, classes)) if are_whole else classes
