"""One slide for each step, laid out like the page. Typst sets them, from slides.typ."""

import json
import tempfile
from importlib.resources import files
from pathlib import Path

from ..._extras import needs_picture_library
from ..view.dot import INKS
from .content import Content
from .drawing import ACCENTS
from .teaching import legend

MOST_SLIDES = 200
_WIDEST_GRAPH = 1350  # points. A wider graph would be too small to read, so a slide shows part of it
_PIXELS_PER_INCH = 144


def deck(content: Content) -> bytes:
    """All the slides as one PDF."""
    return _set(content, "pdf", [None])[0]


def frames(content: Content, file_format: str) -> list[bytes]:
    """Each slide as a png, svg or pdf of its own."""
    return _set(content, file_format, list(range(len(content.steps))) if file_format == "pdf" else [None])


def _set(content: Content, file_format: str, choices: list[int | None]) -> list[bytes]:
    """Run Typst once for each choice, which is the number of a step, or None for all of them."""
    if len(content.steps) > MOST_SLIDES:
        raise ValueError(
            f"{len(content.steps):,} steps are too many for slides; the most is {MOST_SLIDES}. "
            "Narrow the view, as in tl.steps(J, last=50), or name fewer nodes"
        )
    with needs_picture_library():
        import typst

    made: list[bytes] = []
    with tempfile.TemporaryDirectory() as folder:
        # Names reach Typst only as strings in JSON, so they cannot become its markup.
        Path(folder, "slides.json").write_text(json.dumps(_describe(content)), "utf-8")
        source = Path(folder, "slides.typ")
        source.write_bytes(files(__package__).joinpath("slides.typ").read_bytes())
        fonts = typst.Fonts()
        for choice in choices:
            inputs = {"only": json.dumps(choice)}
            pages = typst.compile(
                source, None, font_paths=fonts, format=file_format, ppi=_PIXELS_PER_INCH, sys_inputs=inputs
            )
            made += pages if isinstance(pages, list) else [pages]
    return made


def _describe(content: Content) -> dict[str, object]:
    slides = []
    for step in content.steps:
        box, accent, short = content.box_numbers[step.item], ACCENTS[step.phase], step.simplified
        extra = {
            "graph": content.overview.still(content.time[step], step.phase, box, _WIDEST_GRAPH),
            "accent": accent,
            "maths": _typeset(step.latex, INKS["name"]),
            "simplified": short and {"code": short.code, "maths": _typeset(short.latex, accent)},
        }
        slides.append(content.step(step) | extra)
    return {
        "title": content.title,
        "slides": slides,
        "arrays": content.arrays,
        "legend": legend(content.view, content.steps),
    }


def _typeset(latex: str, colour: str) -> str | None:
    import ziamath

    return ziamath.Latex(latex, size=24, color=colour).svg() if latex else None
