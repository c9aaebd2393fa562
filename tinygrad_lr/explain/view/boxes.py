"""What each box says, and which boxes are joined."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...engine.stable import route_of
from . import numbers
from .items import Item
from .rules import Rules
from .terms import gradient_name, write
from .view import View

_LINE_WIDTH = 34
_LONGEST_NAME = 60
_LONGEST_GRADIENT_NAME = 10  # a longer one would only widen the box
_SHORT_BRACKETS = re.compile(r"\([^()]{1,14}\)")  # (1 - y) is never split between lines


class Line(NamedTuple):
    role: str  # formula, value, gradient, remark or warning
    text: str


class Box(NamedTuple):
    item: Item
    name: str
    caption: str  # the shape, and what kind of thing this is
    lines: list[Line]


class Diagram(NamedTuple):
    boxes: list[Box]
    arrows: list[tuple[Item, Item]]
    composites: list[tuple[str, list[Item]]]


def overview(view: View, rows: int) -> Diagram:
    """One box for each fold, which shows up to `rows` rows of each array."""
    boxes, arrows = [], []
    for head, parts in view.folds.items():
        boxes.append(_box(view, view.folded, head, parts, rows))
        uses: Counter[Item] = Counter()
        for part in parts:
            uses |= Counter(part.sources)  # x * x has two arrows, and a formula that reads A twice has one
        arrows += [(source, head) for source in uses.elements() if source in view.folds]
    return Diagram(boxes, arrows, view.composites(view.folds))


def opened(view: View, head: Item) -> Diagram:
    """The inside of one fold, with the boxes that feed it."""
    parts = view.folds[head]
    arrows = [(source, part) for part in parts for source in part.sources]
    feeding = dict.fromkeys(source for source, _ in arrows if source in view.folds)
    boxes = [Box(item, _shortened(item.name), str(item.value.shape), []) for item in feeding]
    boxes += [_box(view, view.opened, part, [part], rows=1) for part in parts]
    return Diagram(boxes, arrows, view.composites(parts))


def describe(item: Item, parts: list[Item]) -> str:
    """What kind of thing a box is: a parameter, data, one operation or a fold of several."""
    count = sum(part.op is not None for part in parts)
    return f"{count} operations" if count > 1 else item.op.name if item.op else item.kind


def _box(view: View, rules: Rules, item: Item, parts: list[Item], rows: int) -> Box:
    lines = []
    if item.op:
        formula = f"= {write(rules.formula(item)).text}"
        formula = _SHORT_BRACKETS.sub(lambda found: found[0].replace(" ", "\0"), formula)
        wrapped = textwrap.wrap(formula, _LINE_WIDTH, subsequent_indent="  ", max_lines=6, placeholder=" …")
        lines += [Line("formula", text.replace("\0", " ")) for text in wrapped]
    lines += [Line("value", text) for text in _array_lines(item.value, "", rows)]
    if (gradient := view.gradient(item)) is not None:
        label = gradient_name(item.name) if len(item.name) <= _LONGEST_GRADIENT_NAME else "grad"
        lines += [Line("gradient", text) for text in _array_lines(gradient, f"{label} = ", rows)]
    if any(part.node is not None and route_of(part.node) is not None for part in parts):
        lines.append(Line("remark", "stable route"))
    warnings = dict.fromkeys(mark.brief for part in parts for mark in view.marks.get(part, ()))
    lines += [Line("warning", f"! {brief}") for brief in warnings]
    return Box(item, _shortened(item.name), f"{item.value.shape} · {describe(item, parts)}", lines)


def _array_lines(values: Any, label: str, rows: int) -> Iterator[str]:
    shown = numbers.corner(values, rows, columns=3 if rows == 1 else 4, digits=3 if rows == 1 else 4)
    lines = shown.lines()
    if rows == 1 and len(lines) > 1:
        lines = [lines[0] + (f"  {numbers.ACROSS}" if numbers.ACROSS not in lines[0] else "")]
    for index, line in enumerate(lines):
        opening, closing = ("[" if index == 0 else " ", "]" * (index == len(lines) - 1))
        text = f"{opening}{line}{closing}" if np.ndim(values) else line
        yield (label if index == 0 else " " * len(label)) + text.rstrip()
    if not shown.whole and rows > 1:
        yield numbers.summary(values)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
