"""The model file: plain JSON with a format version. Reading one runs no code and trusts no field.

Version 2 adds many classes and a threshold. A model that needs neither is written as version 1, which older
releases read too.
"""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..._files import write_atomically
from ..._json import (
    BadField,
    Check,
    Json,
    distinct,
    field,
    finite_or_null,
    is_amount,
    is_boolean,
    is_count,
    is_number,
    is_object,
    is_text,
    list_of,
    null_or,
)
from ..solvers.solution import Solution
from .fitted import USUAL_THRESHOLD, Fitted

FORMAT = "tinygrad-lr model"
NEWEST_VERSION = 2
MAX_BYTES = 100_000_000
_ADVICE = "name one that train --save or model.save wrote"

FilePath = str | os.PathLike[str]


def write_model_file(path: FilePath, settings: Mapping[str, object], fitted: Fitted) -> None:
    solution = fitted.solution
    classes = list(map(_plain, fitted.classes))
    if not _are_classes(classes) or fitted.classes.dtype.kind in "mM":
        raise ValueError(f"only labels that are text, numbers or booleans can be saved, not {classes}")
    saved_settings = {name: _plain(value) for name, value in settings.items()}
    if isinstance(
        by_label := settings["class_weight"], Mapping
    ):  # the keys of a JSON object could only be text
        saved_settings["class_weight"] = [list(map(_plain, pair)) for pair in by_label.items()]
    version = 1 if len(classes) == 2 and fitted.threshold == USUAL_THRESHOLD else 2

    def by_class(rows: list[Json]) -> Json:
        return rows[0] if version == 1 else rows

    fields = {
        "format": FORMAT,
        "version": version,
        "settings": saved_settings,
        "classes": classes,
        "features": fitted.names,
        "intercept": by_class(solution.estimates[:, 0].tolist()) if fitted.has_intercept else None,
        "weights": by_class(solution.estimates[:, 1:].tolist()),
        "std_errors": by_class([list(map(finite_or_null, row)) for row in solution.std_errors.tolist()]),
        **({} if version == 1 else {"threshold": fitted.threshold if len(classes) == 2 else None}),
        "penalty": None if fitted.strength is None else fitted.strength.tolist(),
        "rows": fitted.rows,
        "deviance": finite_or_null(fitted.deviance),
        "warnings": solution.warnings,
        "notes": solution.notes,
        "costs": solution.costs,
        "inputs": fitted.inputs,
    }
    lines = (f' "{name}": {json.dumps(value, allow_nan=False)}' for name, value in fields.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    if len(text) > MAX_BYTES:
        raise ValueError(f"cannot write {path}: a model file holds at most {MAX_BYTES // 10**6} MB")
    write_atomically(path, text)


def read_model_file(path: FilePath) -> tuple[dict[str, Json], Fitted]:
    """The estimator's settings and its fit."""
    saved = _parse(path)
    try:
        fitted = _fitted_from(saved)
        settings = field(saved, "settings", is_object)
    except BadField as error:
        raise damaged(path, str(error)) from None
    if list_of(_is_class_and_weight)(settings.get("class_weight")):
        settings["class_weight"] = dict(settings["class_weight"])
    return settings, fitted


def _fitted_from(saved: Json) -> Fitted:
    is_version_1 = saved["version"] == 1
    classes = field(
        saved, "classes", lambda labels: _are_classes(labels) and not (is_version_1 and labels[2:])
    )
    compared = len(classes) - 1

    def by_class(is_valid: Check) -> Check:
        return is_valid if is_version_1 else list_of(is_valid, compared)

    weights = field(saved, "weights", by_class(lambda row: list_of(is_number)(row) and len(row) > 0))
    n = len(weights if is_version_1 else weights[0])
    estimates = np.zeros((compared, n + 1))
    estimates[:, 1:] = field(saved, "weights", by_class(list_of(is_number, n)))
    intercept = field(saved, "intercept", null_or(by_class(is_number)))
    estimates[:, 0] = intercept or 0
    std_errors = field(saved, "std_errors", by_class(list_of(null_or(is_amount), n + 1)))
    solution = Solution(
        estimates,
        costs=list(map(float, field(saved, "costs", list_of(is_number)))),
        loss=math.nan,
        std_errors=np.array(std_errors, float, ndmin=2),
        notes=field(saved, "notes", list_of(is_text)),
        warnings=field(saved, "warnings", list_of(is_text)),
    )
    deviance = field(saved, "deviance", null_or(is_amount))
    strength = field(saved, "penalty", null_or(list_of(is_amount, n)))
    threshold = None
    if not is_version_1:
        threshold = field(saved, "threshold", null_or(lambda p: compared == 1 and is_amount(p) and p <= 1))
    return Fitted(
        solution,
        classes=np.array(classes),
        names=field(saved, "features", null_or(list_of(is_text, n))),
        has_intercept=intercept is not None,
        rows=int(field(saved, "rows", is_count)),
        deviance=math.nan if deviance is None else float(deviance),
        strength=None if strength is None else np.array(strength, float),
        inputs=saved.get("inputs"),
        threshold=USUAL_THRESHOLD if threshold is None else float(threshold),
    )


def damaged(path: FilePath, fault: str) -> ValueError:
    return ValueError(f"{path} is damaged: {fault}; fit the model and save it again")


def _parse(path: FilePath) -> Json:
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"{path} is not a model file: it is over the limit of {MAX_BYTES // 10**6} MB")
    try:
        saved = json.loads(content)
    except (ValueError, RecursionError) as error:
        fault = "it is empty" if not content.strip() else f"it is not valid JSON ({error})"
        raise ValueError(f"{path} is damaged, or is not a model file: {fault}; {_ADVICE}") from None
    if not is_object(saved) or saved.get("format") != FORMAT:
        raise ValueError(f'{path} is not a model file: it lacks "format": "{FORMAT}"; {_ADVICE}')
    version = saved.get("version")
    if not is_count(version) or version == 0:
        raise damaged(path, "it has no valid format version")
    if version > NEWEST_VERSION:
        raise ValueError(
            f"{path} was saved by a newer tinygrad-lr: its format version is {version}, and this one reads "
            f"up to version {NEWEST_VERSION}; upgrade tinygrad-lr"
        )
    return saved


def _plain(value: object) -> Json:
    return value.item() if isinstance(value, np.generic) else value


def _are_classes(classes: Json) -> bool:
    return any(distinct(is_kind, at_least=2)(classes) for is_kind in (is_text, is_number, is_boolean))


def _is_class_and_weight(pair: Json) -> bool:
    return list_of(lambda value: isinstance(value, str | int | float), 2)(pair)
