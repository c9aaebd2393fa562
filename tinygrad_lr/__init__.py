"""Logistic regression on a tiny reverse-mode autodiff engine that shows its work.

Use it as `import tinygrad_lr as tl`. Only the engine loads at once; the rest loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .engine.custom import operation
from .engine.evaluator import no_grad
from .engine.grad import grad, value_and_grad
from .engine.tensor import Tensor
from .logistic.model import binary_cross_entropy, cross_entropy, logsumexp, manual_backprop, sigmoid, softmax

if TYPE_CHECKING:
    from . import plots
    from .capture.record import record
    from .compiler.jit import jit
    from .data.bundled import breast_cancer
    from .data.images import images_to_features
    from .explain.check import check
    from .explain.compare import compare
    from .explain.derive import derive
    from .explain.draw import draw
    from .explain.steps import steps
    from .logistic.estimator import LogisticRegression, load

__all__ = [
    "LogisticRegression",
    "Tensor",
    "binary_cross_entropy",
    "breast_cancer",
    "check",
    "compare",
    "cross_entropy",
    "derive",
    "draw",
    "grad",
    "images_to_features",
    "jit",
    "load",
    "logsumexp",
    "manual_backprop",
    "no_grad",
    "operation",
    "plots",
    "record",
    "sigmoid",
    "softmax",
    "steps",
    "value_and_grad",
]

_HOMES = {
    "LogisticRegression": "logistic.estimator",
    "breast_cancer": "data.bundled",
    "check": "explain.check",
    "compare": "explain.compare",
    "derive": "explain.derive",
    "draw": "explain.draw",
    "images_to_features": "data.images",
    "jit": "compiler.jit",
    "load": "logistic.estimator",
    "record": "capture.record",
    "steps": "explain.steps",
}


def __getattr__(name: str) -> object:
    if name == "plots":
        return import_module(".plots", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return found


def load_ipython_extension(shell: object) -> None:
    """`%load_ext tinygrad_lr` calls this, which adds the cell magic `%%check`."""
    import_module(".explain.check.magic", __name__).register(shell)


def __dir__() -> list[str]:
    return __all__
