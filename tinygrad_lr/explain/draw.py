"""One still picture of a graph, with every value and gradient in it."""

import os
import re
from functools import cached_property
from pathlib import Path

import numpy as np

from .._files import write_atomically
from ..engine.tensor import Tensor
from .stepper.html import image
from .view.boxes import overview
from .view.dot import to_dot
from .view.layout import render
from .view.view import Unfold, View

_SMALLEST_SCALE = 0.5


class Picture:
    """A graph as DOT in `.source` and as SVG in `.svg`. It displays itself in a notebook."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def svg(self) -> str:
        text = render(self.source, "svg").decode()
        return text[text.index("<svg") :]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the picture as .svg, .png, .pdf or .dot, by the file's ending."""
        ending = Path(path).suffix.lower()
        if ending in (".png", ".pdf"):
            return write_atomically(path, render(self.source, ending[1:]))
        if ending in (".svg", ".dot"):
            return write_atomically(path, self.svg if ending == ".svg" else self.source)
        raise ValueError(
            f"cannot save a picture as {str(path)!r}: end the name with .svg, .png, .pdf or .dot"
        )

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        """A notebook would cut a wide SVG off. This shrinks to fit, as long as it stays legible."""
        points = float(re.findall(r'width="([\d.]+)pt"', self.svg)[0])
        style = f"max-width:100%;width:{points:.0f}px;min-width:{points * _SMALLEST_SCALE:.0f}px"
        return image(self.svg, style)

    def __repr__(self) -> str:
        return "<a picture of a graph: write it to a file with .save('graph.svg')>"


@np.errstate(all="ignore")  # the boxes show any overflow themselves
def draw(J: Tensor, *, unfold: Unfold = False, last: int | None = None) -> Picture:
    """Draw the graph behind J, with each node's shape, value and gradient. No `.grad` is read or changed.

    Unnamed nodes fold into the named value that they compute. `unfold` opens the folds that it names, or
    all of them if it is True. `last` narrows a large graph to that many of its last operations.
    """
    return Picture(to_dot(overview(View(J, unfold, last), rows=4)))
