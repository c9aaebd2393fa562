"""One slide for each step, laid out like the page, and one for the training. Typst sets them."""

import json
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Literal

from ..._extras import needs_picture_library
from ..training.training import Training
from .content import Content
from .drawing import ACCENTS
from .teaching import legend
from .typst_notation import Typst

Format = Literal["png", "svg", "pdf"]

MOST_SLIDES = 200
_WIDEST_GRAPH = 1350  # points. A wider graph would be too small to read, so a slide shows part of it
_PIXELS_PER_INCH = 144
_GRID_SIDE = 200  # points each way, at which the decision boundary is sampled


def deck(content: Content, training: Training | None) -> bytes:
    """All the slides as one PDF."""
    return _set(content, training, "pdf", [None])[0]


def frames(content: Content, file_format: Format) -> list[bytes]:
    """The slide of each step as a file of its own."""
    choices: list[int | None] = list(range(len(content.steps))) if file_format == "pdf" else [None]
    return _set(content, None, file_format, choices)


def _set(
    content: Content, training: Training | None, file_format: Format, choices: list[int | None]
) -> list[bytes]:
    """Run Typst once for each choice, which is the number of a step, or None for all of them."""
    if len(content.steps) > MOST_SLIDES:
        raise ValueError(
            f"{len(content.steps):,} steps are too many for slides; the most is {MOST_SLIDES}. "
            "Narrow the view, as in tl.steps(J, last=50), or name fewer nodes"
        )
    with needs_picture_library():
        import typst

    data = _describe(content) | {"training": training and training.describe_end(_GRID_SIDE)}
    made: list[bytes] = []
    with tempfile.TemporaryDirectory() as folder:
        # Names reach Typst only as strings, so they cannot become its markup.
        Path(folder, "slides.json").write_text(json.dumps(data), "utf-8")
        for name in ("slides.typ", "training.typ"):
            Path(folder, name).write_bytes(files(__package__).joinpath(name).read_bytes())
        fonts = typst.Fonts()
        for choice in choices:
            pages = typst.compile(
                Path(folder, "slides.typ"),
                font_paths=fonts,
                format=file_format,
                ppi=_PIXELS_PER_INCH,
                sys_inputs={"only": json.dumps(choice)},
            )
            made += pages if isinstance(pages, list) else [pages]
    return made


def _describe(content: Content) -> dict[str, object]:
    slides = []
    for step in content.steps:
        graph = content.overview.still(
            content.time[step], step.phase, content.box_numbers[step.item], _WIDEST_GRAPH
        )
        slides.append(content.step(step, Typst(), str) | {"graph": graph, "accent": ACCENTS[step.phase]})
    return {
        "title": content.title,
        "slides": slides,
        "arrays": content.arrays,
        "legend": legend(content.view, content.steps),
    }
