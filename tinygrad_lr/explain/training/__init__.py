"""The training view: how the cost, the parameters and the gradients move over many updates."""

from .run import Run
from .training import training_html

__all__ = ["Run", "training_html"]
