"""Stepping through a graph: forward node by node, and then backward."""

import math
import numbers
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._files import write_atomically
from ..engine.arrays import as_numbers
from ..engine.tensor import Tensor
from .stepper import frames, html
from .stepper.backward import backward_steps
from .stepper.forward import forward_steps
from .stepper.step import Note, Step
from .stepper.text import as_text
from .stepper.update import update_steps
from .view.view import Unfold, View


class Steps(Sequence[Step]):
    """The steps in order. They print as text, and display as the stepper in a notebook."""

    def __init__(self, view: View, steps: list[Step], start: int) -> None:
        self._view, self._steps = view, steps
        self.start = start  # the step at which the page opens

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: Any) -> Any:
        return self._steps[index]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the stepper as one HTML file that works offline."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"cannot save the stepper as {str(path)!r}: end the name with .html")
        return write_atomically(path, html.page(self._view, self._steps, self.start))

    def save_frames(self, folder: str | os.PathLike[str], format: str = "png") -> list[Path]:
        """Write one picture for each step, as step-00.png and so on. The format is png, svg or pdf."""
        if format not in ("png", "svg", "pdf"):
            raise ValueError(f"frames can be png, svg or pdf, not {format!r}")
        if len(self) > frames.MOST_FRAMES:
            raise ValueError(
                f"{len(self):,} steps are too many for slides; the most is {frames.MOST_FRAMES}. "
                "Narrow the view, as in tl.steps(J, last=50), or name fewer nodes"
            )
        pictures = list(frames.frames(self._view, self._steps, format))
        Path(folder).mkdir(parents=True, exist_ok=True)
        digits = max(2, len(str(len(self) - 1)))
        return [
            write_atomically(Path(folder, f"step-{index:0{digits}}.{format}"), picture)
            for index, picture in enumerate(pictures)
        ]

    def _repr_html_(self) -> str:
        return html.fragment(self._view, self._steps, self.start)

    def __repr__(self) -> str:
        return as_text(self._steps)


def steps(
    J: Tensor,
    *,
    learning_rate: float | None = None,
    unfold: Unfold = False,
    last: int | None = None,
    learner: Mapping[Any, Any] | None = None,
    start_at: Tensor | None = None,
    note: str | None = None,
) -> Steps:
    """The forward and backward passes of the graph behind J, step by step. No `.grad` is read or changed.

    `learning_rate` adds one update of the parameters, and the cost after it; the graph stays as it is.
    `unfold` and `last` are as for `draw`. `learner` maps nodes to gradients to show beside the right ones.
    The page opens at the gradient of the node `start_at`, and shows the text `note` there.
    """
    if learning_rate is not None and not (
        isinstance(learning_rate, numbers.Real) and 0 < learning_rate < math.inf
    ):
        raise ValueError(f"learning_rate must be a positive number, not {learning_rate!r}")
    learner = {getattr(key, "node", key): gradient for key, gradient in (learner or {}).items()}
    start_at = getattr(start_at, "node", start_at)
    wanted = {*learner, *([] if start_at is None else [start_at])}
    view = View(J, unfold, last, kept=wanted)
    found = [*forward_steps(view), *backward_steps(view)]
    if learning_rate is not None and view.flow.gradients:
        found += update_steps(view, J, float(learning_rate))

    # A node with no gradient has only its forward step.
    places = {step.item.node: index for index, step in enumerate(found) if step.phase != "update"}
    if strangers := wanted - places.keys():
        raise ValueError(f"learner and start_at take nodes of this graph, which {strangers.pop()!r} is not")
    for node, gradient in learner.items():
        found[places[node]].learner = np.array(
            as_numbers(gradient.data if isinstance(gradient, Tensor) else gradient)
        )
    start = 0 if start_at is None else places[start_at]
    if note:
        found[start].notes.insert(0, Note("diagnosis", str(note)))
    return Steps(view, found, start)
