"""One picture for each step, all of one size and layout, so that slides do not jump."""

import textwrap
from collections.abc import Iterator, Sequence

from ..view.boxes import overview
from ..view.dot import Moment, large, table, text, to_dot
from ..view.items import Item
from ..view.layout import render
from ..view.view import View
from .step import Step
from .text import details

MOST_FRAMES = 200
_WIDTH = 96  # letters
_LETTER_WIDTH = 9.1  # points, in a caption
_RULE_WIDTH = _WIDTH * 3 // 4  # letters, as the rule is written larger


def frames(view: View, steps: Sequence[Step], file_format: str) -> Iterator[bytes]:
    diagram = overview(view, rows=4)
    rules = [
        [large(line) for line in textwrap.wrap(step.rule, _RULE_WIDTH, break_on_hyphens=False)]
        for step in steps
    ]
    captions = [[text(line.text, line.role) for line in details(step, _WIDTH)] for step in steps]
    most_rules, most_captions = max(map(len, rules)), max(map(len, captions))

    known: dict[str, set[Item]] = {"forward": set(), "backward": set(), "update": set()}
    for index, (step, rule, caption) in enumerate(zip(steps, rules, captions, strict=True)):
        known[step.phase].add(step.item)
        graph = to_dot(diagram, Moment(step.item, step.phase, known["forward"], known["backward"]))
        heading = text(f"{step.phase.capitalize()}, step {index} of {len(steps) - 1}", "caption")
        blank = [text("", "caption")]
        padding = [large("")] * (most_rules - len(rule)) + blank * (most_captions - len(caption))
        label = table([*blank, heading, *rule, *caption, *padding], round(_WIDTH * _LETTER_WIDTH))
        graph.attr(label=label, fontsize="15", labelloc="b", labeljust="l", pad="0.3")
        yield render(graph.source, file_format)
