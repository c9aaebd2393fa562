"""One picture for each step, all of one size and layout, so that slides do not jump."""

import textwrap
from collections.abc import Iterator, Sequence

from ..view.boxes import overview
from ..view.dot import Moment, text, to_dot
from ..view.items import Item
from ..view.layout import render
from ..view.view import View
from .step import Step
from .text import WIDTH, details

MOST_FRAMES = 200
_LETTER_WIDTH, _LINE_HEIGHT = 9, 19  # points, with room to spare, at the caption's size of 14
_RULE_SCALE = 1.5


def frames(view: View, steps: Sequence[Step], file_format: str) -> Iterator[bytes]:
    diagram = overview(view, rows=4)
    rules = [textwrap.wrap(step.rule, int(WIDTH / _RULE_SCALE), break_on_hyphens=False) for step in steps]
    captions = [list(details(step)) for step in steps]
    lines = max(_RULE_SCALE * len(rule) + len(caption) for rule, caption in zip(rules, captions, strict=True))
    size = f'FIXEDSIZE="TRUE" WIDTH="{WIDTH * _LETTER_WIDTH}" HEIGHT="{round((lines + 3) * _LINE_HEIGHT)}"'

    known: dict[str, set[Item]] = {"forward": set(), "backward": set(), "update": set()}
    for index, step in enumerate(steps):
        known[step.phase].add(step.item)
        graph = to_dot(diagram, Moment(step.item, step.phase, known["forward"], known["backward"]))
        rows = [
            text("", "caption"),
            text(f"{step.phase.capitalize()}, step {index} of {len(steps) - 1}", "caption"),
        ]
        rows += [f'<FONT POINT-SIZE="21"><B>{text(line, "name")}</B></FONT>' for line in rules[index]]
        rows += [text(line.text, line.role) for line in captions[index]]
        lines_of_text = "".join(f'{row}<BR ALIGN="LEFT"/>' for row in rows)
        caption = (
            f'<TABLE BORDER="0"><TR><TD {size} ALIGN="LEFT" VALIGN="TOP">{lines_of_text}</TD></TR></TABLE>'
        )
        graph.attr(label=f"<{caption}>", fontsize="14", labelloc="b", labeljust="l", pad="0.3")
        yield render(graph.source, file_format)
