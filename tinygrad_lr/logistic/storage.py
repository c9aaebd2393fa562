"""Saving an estimator and loading it back. `model_file` has the format."""

from typing import Any

from .estimator import LogisticRegression
from .model_file import FilePath, damaged, read_model_file


def load(path: FilePath) -> LogisticRegression:
    """Read a model written by `model.save` or `tinygrad-lr train --save`. Loading runs no code."""
    return read_model(path)[0]


def write_model(path: FilePath, model: LogisticRegression, inputs: Any = None) -> None:
    """Save a model with `inputs`: any JSON that says how a raw file becomes its features."""
    model._write(path, inputs)


def read_model(path: FilePath) -> tuple[LogisticRegression, Any]:
    """The model, and the `inputs` that were saved with it."""
    settings, fitted, inputs = read_model_file(path)
    try:
        model = LogisticRegression().set_params(**settings)
        model._settings()
    except (ValueError, TypeError) as error:
        raise damaged(path, str(error)) from None
    return model._adopt(fitted), inputs
