"""Saving an estimator and loading it back. `model_file` has the format."""

import copy
from dataclasses import replace
from typing import Any

from .estimator import LogisticRegression
from .model_file import FilePath, damaged, read_model_file


def load(path: FilePath) -> LogisticRegression:
    """Read a model written by `model.save` or `tinygrad-lr train --save`. Loading runs no code."""
    settings, fitted = read_model_file(path)
    try:
        model = LogisticRegression().set_params(**settings)
        model._settings()
    except (ValueError, TypeError) as error:
        raise damaged(path, str(error)) from None
    return model._adopt(fitted)


def write_model(path: FilePath, model: LogisticRegression, inputs: Any = None) -> None:
    """Save a model with `inputs`: any JSON that says how a raw file becomes its features."""
    copy.copy(model)._adopt(replace(model._current(), inputs=inputs)).save(path)


def read_model(path: FilePath) -> tuple[LogisticRegression, Any]:
    """The model, and the `inputs` that were saved with it."""
    model = load(path)
    return model, model._current().inputs
