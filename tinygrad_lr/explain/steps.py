"""Stepping through a graph: forward node by node, and then backward."""

import math
import numbers
import os
import sys
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import overload

import numpy as np

from .._files import write_atomically
from ..engine.arrays import as_numbers
from ..engine.graph import Node
from ..engine.tensor import Tensor
from .stepper import html, slides
from .stepper.backward import backward_steps
from .stepper.comparison import compare
from .stepper.content import Content
from .stepper.forward import forward_steps
from .stepper.short_forms import add_short_forms
from .stepper.step import Note, Step
from .stepper.teaching import legend
from .stepper.text import as_text, in_encoding
from .stepper.update import update_steps
from .training.run import Model, descend
from .training.training import Training, parameters_by_name
from .view.view import Unfold, View

MOST_UPDATES = 100_000


class Steps(Sequence[Step]):
    """The steps in order. They print as text, and display as the stepper in a notebook."""

    def __init__(self, view: View, steps: list[Step], start: int, training: Training | None) -> None:
        self._view, self._steps, self._training = view, steps, training
        self.start = start  # the step at which the page opens

    def __len__(self) -> int:
        return len(self._steps)

    @overload
    def __getitem__(self, index: int) -> Step: ...

    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...

    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        return self._steps[index]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write one .html file that works offline, or one .pdf with a slide for each step."""
        ending, content = Path(path).suffix.lower(), Content(self._view, self._steps)
        if ending == ".pdf":
            return write_atomically(path, slides.deck(content, self._training))
        if ending in (".html", ".htm"):
            return write_atomically(path, html.page(content.title, self._repr_html_()))
        raise ValueError(f"cannot save the stepper as {str(path)!r}: end the name with .html or .pdf")

    def save_frames(self, folder: str | os.PathLike[str], format: slides.Format = "png") -> list[Path]:
        """Write each slide as a picture: step-00.png and so on. The format is png, svg or pdf."""
        if format not in ("png", "svg", "pdf"):
            raise ValueError(f"frames can be png, svg or pdf, not {format!r}")
        pictures = slides.frames(Content(self._view, self._steps), format)
        Path(folder).mkdir(parents=True, exist_ok=True)
        digits = max(2, len(str(len(self) - 1)))
        return [
            write_atomically(Path(folder, f"step-{index:0{digits}}.{format}"), picture)
            for index, picture in enumerate(pictures)
        ]

    def _repr_html_(self) -> str:
        content = Content(self._view, self._steps)
        data = content.for_the_page() | {"start": self.start, "training": self._training is not None}
        try:
            data |= content.pictures()
            picture = html.image(content.overview.still())
        except ModuleNotFoundError as error:
            data["noPicture"] = message = f"The graph is not drawn, as {error}."
            picture = f"<p>{escape(message)}</p>"
        stepper = html.widget("stepper", data, f"{picture}<pre>{escape(self._text())}</pre>")
        return f"<div>{stepper}{self._training.as_html() if self._training else ''}</div>"

    def _text(self) -> str:
        return as_text(self._steps, legend(self._view, self._steps))

    def __repr__(self) -> str:
        # A pipe or an old Windows console may have no α or ←.
        return in_encoding(self._text(), getattr(sys.stdout, "encoding", None) or "utf-8")


@np.errstate(all="ignore")  # the steps show any overflow themselves
def steps(
    J: Tensor,
    *,
    learning_rate: float | None = None,
    updates: int = 1,
    unfold: Unfold = False,
    last: int | None = None,
    learner: Mapping[Tensor, object] | None = None,
    per_example: Mapping[Tensor, float] | None = None,
    start_at: Tensor | None = None,
    start_phase: str = "backward",
    note: str | Mapping[Tensor, str] | None = None,
) -> Steps:
    """The forward and backward passes of the graph behind J, step by step. No `.grad` is read or changed.

    `learning_rate` adds one update of the parameters, and the cost after it; the graph stays as it is.
    More `updates` than one add the training view. `unfold` and `last` are as for `draw`.

    The rest sets a learner's work beside the right one. `learner` maps nodes to their gradients, and
    `per_example` maps those that leave out the 1/m to m. The page opens at the gradient of the node
    `start_at`, or at its value if `start_phase` is "forward". `note` is a text to show there, or maps
    several nodes to a text each.
    """
    _check_training(learning_rate, updates)
    if start_phase not in ("forward", "backward"):
        raise ValueError(f'start_phase must be "forward" or "backward", not {start_phase!r}')
    gradients = {_node(key): value for key, value in (learner or {}).items()}
    notes = {_node(key): text for key, text in note.items()} if isinstance(note, Mapping) else {}
    first = None if start_at is None else _node(start_at)
    wanted = {*gradients, *notes, *([] if first is None else [first])}
    view = View(J, unfold, last, wanted, {_node(key): m for key, m in (per_example or {}).items()})
    found = [*forward_steps(view), *backward_steps(view)]
    if last is None:
        add_short_forms(view, found)

    # A node with no gradient has only its forward step.
    places = {step.item.node: index for index, step in enumerate(found)}
    if strangers := wanted - places.keys():
        raise ValueError(f"learner and start_at take nodes of this graph, which {strangers.pop()!r} is not")
    values = {step.item.node: index for index, step in enumerate(found) if step.phase == "forward"}
    pointed_at = values if start_phase == "forward" else places
    start = 0 if first is None else pointed_at[first]
    texts = {pointed_at[node]: text for node, text in notes.items()}
    if note and not notes:
        texts[start] = str(note)
    for index, text in texts.items():
        found[index].notes.insert(0, Note("diagnosis", text))
    for node, gradient in gradients.items():
        theirs = np.array(as_numbers(gradient.data if isinstance(gradient, Tensor) else gradient))
        compare(found[places[node]], theirs, is_wrong=places[node] in texts)

    training = None
    if learning_rate is not None and view.flow.gradients:
        model = Model(J)
        found += update_steps(view, model, float(learning_rate))
        if updates > 1:
            whole = view if last is None else View(J, False, None)
            names = {item.node: name for name, item in parameters_by_name(whole).items() if item.node}
            training = Training(descend(model, names, float(learning_rate), int(updates)), whole)
    return Steps(view, found, start, training)


def _node(given: Tensor | Node) -> Node:
    return given.node if isinstance(given, Tensor) else given


def _check_training(learning_rate: float | None, updates: int) -> None:
    if learning_rate is not None and not (
        isinstance(learning_rate, numbers.Real) and 0 < learning_rate < math.inf
    ):
        raise ValueError(f"learning_rate must be a positive number, not {learning_rate!r}")
    if not (isinstance(updates, numbers.Integral) and 1 <= updates <= MOST_UPDATES):
        raise ValueError(f"updates must be a whole number from 1 to {MOST_UPDATES:,}, not {updates!r}")
    if updates > 1 and learning_rate is None:
        raise ValueError(f"updates needs a learning rate: tl.steps(J, learning_rate=0.5, updates={updates})")
