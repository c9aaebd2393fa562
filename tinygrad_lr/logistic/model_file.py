"""The model file: plain JSON with a format version. Reading one runs no code and trusts no field."""

import json
import math
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._files import write_atomically
from .fitted import Fitted
from .solution import Solution

FORMAT = "tinygrad-lr model"
VERSION = 1
MAX_BYTES = 100_000_000
_ADVICE = "name one that train --save or model.save wrote"

FilePath = str | os.PathLike[str]


def write_model_file(path: FilePath, settings: Mapping[str, Any], fitted: Fitted) -> None:
    solution, classes = fitted.solution, list(map(_plain, fitted.classes))
    if not _are_classes(classes) or fitted.classes.dtype.kind in "mM":
        raise ValueError(f"only labels that are text, numbers or booleans can be saved, not {classes}")
    settings = {name: _plain(value) for name, value in settings.items()}
    if isinstance(settings["class_weight"], Mapping):  # the keys of a JSON object could only be text
        settings["class_weight"] = [list(map(_plain, pair)) for pair in settings["class_weight"].items()]
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "settings": settings,
        "classes": classes,
        "features": fitted.names,
        "intercept": float(solution.theta[0]) if fitted.has_intercept else None,
        "weights": solution.theta[1:].tolist(),
        "std_errors": list(map(finite_or_null, solution.std_errors.tolist())),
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


def read_model_file(path: FilePath) -> tuple[dict[str, Any], Fitted]:
    """The estimator's settings and its fit."""
    saved = _parse(path)

    def field(name: str, is_valid: Callable[[Any], bool]) -> Any:
        if name not in saved or not is_valid(saved[name]):
            raise damaged(path, f"its field {name!r} is {'not valid' if name in saved else 'missing'}")
        return saved[name]

    weights = field("weights", lambda weights: _list_of(_is_number)(weights) and len(weights) > 0)
    n = len(weights)
    intercept = field("intercept", _null_or(_is_number))
    solution = Solution(
        theta=np.array([intercept or 0, *weights], float),
        costs=list(map(float, field("costs", _list_of(_is_number)))),
        loss=math.nan,
        std_errors=np.array(field("std_errors", _list_of(_null_or(_is_amount), n + 1)), float),
        notes=field("notes", _list_of(_is_text)),
        warnings=field("warnings", _list_of(_is_text)),
    )
    deviance, strength = (
        field("deviance", _null_or(_is_amount)),
        field("penalty", _null_or(_list_of(_is_amount, n))),
    )
    fitted = Fitted(
        solution,
        classes=np.array(field("classes", _are_classes)),
        names=field("features", _null_or(_list_of(_is_text, n))),
        has_intercept=intercept is not None,
        rows=int(field("rows", lambda rows: _is_amount(rows) and rows % 1 == 0)),
        deviance=math.nan if deviance is None else float(deviance),
        strength=None if strength is None else np.array(strength, float),
        inputs=saved.get("inputs"),
    )
    settings = field("settings", lambda settings: isinstance(settings, dict))
    if _list_of(_is_class_and_weight)(settings.get("class_weight")):
        settings["class_weight"] = dict(settings["class_weight"])
    return settings, fitted


def damaged(path: FilePath, fault: str) -> ValueError:
    return ValueError(f"{path} is damaged: {fault}; fit the model and save it again")


def _parse(path: FilePath) -> dict[str, Any]:
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"{path} is not a model file: it is over the limit of {MAX_BYTES // 10**6} MB")
    try:
        saved = json.loads(content)
    except (ValueError, RecursionError) as error:
        fault = "it is empty" if not content.strip() else f"it is not valid JSON ({error})"
        raise ValueError(f"{path} is damaged, or is not a model file: {fault}; {_ADVICE}") from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError(f'{path} is not a model file: it lacks "format": "{FORMAT}"; {_ADVICE}')
    version = saved.get("version", 0)
    if _is_number(version) and version > VERSION:
        raise ValueError(
            f"{path} was saved by a newer tinygrad-lr: its format version is {version}, and this one reads "
            f"version {VERSION}; upgrade tinygrad-lr"
        )
    if not _is_number(version) or version != VERSION:
        raise damaged(path, "it has no valid format version")
    return saved


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def finite_or_null(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _is_amount(value: Any) -> bool:
    return _is_number(value) and value >= 0


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _are_classes(classes: Any) -> bool:
    kinds = (_is_text, _is_number, lambda label: isinstance(label, bool))
    return any(_list_of(is_kind, 2)(classes) for is_kind in kinds) and classes[0] != classes[1]


def _is_class_and_weight(pair: Any) -> bool:
    return _list_of(lambda value: isinstance(value, str | int | float), 2)(pair)


def _null_or(is_valid: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: value is None or is_valid(value)


def _list_of(is_valid: Callable[[Any], bool], length: int | None = None) -> Callable[[Any], bool]:
    return lambda values: (
        isinstance(values, list) and length in (None, len(values)) and all(map(is_valid, values))
    )
