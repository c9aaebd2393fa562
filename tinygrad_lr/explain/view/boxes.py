"""What each box says, and which boxes are joined."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from . import numbers
from .items import Item
from .rules import Rules
from .view import View
from .writing import code, gradient_name

_LINE_WIDTH = 34
_BRIEF_LINE_WIDTH = 22
_ALWAYS_WHOLE = 3  # entries
_LONGEST_NAME = 60
_LONGEST_GRADIENT_NAME = 10  # a longer one would only widen the box
_MOST_LINES_OF_A_KIND = 4  # in the box of a layer
_SHORT_BRACKETS = re.compile(r"\([^()]{1,14}\)")  # (1 - y) is never split between lines


class Line(NamedTuple):
    role: str  # formula, value, gradient, remark or warning
    text: str
    item: Item | None = None  # whose value or gradient this shows


class Box(NamedTuple):
    number: int  # that of its item. Layers are numbered after the last item
    kind: str  # parameter, data, operation, earlier or layer
    name: str
    caption: str  # the shape, and what kind of thing this is
    lines: list[Line]
    first: Item  # the box is blank until this has its value


class Arrow(NamedTuple):
    source: int
    user: int
    carries_gradient: bool


class Diagram(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]
    composites: list[tuple[str, list[Item]]]


def overview(view: View, rows: int) -> Diagram:
    """One box for each fold, or for each layer of a deep network. With no `rows`, an array gets one line."""
    place = box_numbers(view)
    boxes = [_box(view, view.folded, head, rows) for head in view.folds if place[head] == head.number]
    boxes += [_layer_box(view, number) for number in view.folded_layers]
    arrows = [
        Arrow(place[source], place[user], _carries_gradient(view, source, user))
        for source, user in _links(view, view.folds)
        if place[source] != place[user]
    ]
    unlayered = [head for head in view.folds if place[head] == head.number]
    return Diagram(boxes, arrows, view.composites(unlayered))


def opened_layer(view: View, number: int) -> Diagram:
    """The boxes of one layer, with those that feed it."""
    heads = view.folded_layers[number]
    boxes = [_box(view, view.folded, head, rows=0) for head in heads]
    return _with_inputs(view, boxes, list(_links(view, heads)), [])


def opened_fold(view: View, head: Item) -> Diagram:
    """The inside of one fold, with the boxes that feed it."""
    parts = view.folds[head]
    boxes = [_box(view, view.opened, part, rows=0) for part in parts]
    links = [(source, part) for part in parts for source in part.sources]
    return _with_inputs(view, boxes, links, view.composites(parts))


def box_numbers(view: View) -> dict[Item, int]:
    """The box of the overview in which each fold is drawn."""
    layered = {head: layer_box_number(view, n) for n, heads in view.folded_layers.items() for head in heads}
    return {head: layered.get(head, head.number) for head in view.folds}


def layer_box_number(view: View, layer: int) -> int:
    return len(view.items) + layer - 1


def describe(view: View, item: Item, parts: list[Item]) -> str:
    """What kind of thing a box is: a parameter, data, a standard piece, one operation or several."""
    piece = view.pieces.get(item)
    if piece and set(piece.inner) <= set(parts) and piece.source not in parts:
        return piece.label
    count = sum(part.op is not None for part in parts)
    return f"{count} operations" if count > 1 else item.op.name if item.op else item.kind


def _links(view: View, heads: Iterable[Item]) -> Iterator[tuple[Item, Item]]:
    for head in heads:
        uses: Counter[Item] = Counter()
        for part in view.folds[head]:
            uses |= Counter(part.sources)  # x * x has two arrows, and a formula that reads A twice has one
        yield from ((source, head) for source in uses.elements() if source in view.folds)


def _carries_gradient(view: View, source: Item, user: Item) -> bool:
    return view.gradient(source) is not None and view.gradient(user) is not None


def _with_inputs(
    view: View, boxes: list[Box], links: list[tuple[Item, Item]], composites: list[tuple[str, list[Item]]]
) -> Diagram:
    drawn = {box.first for box in boxes}
    feeding = dict.fromkeys(source for source, _ in links if source not in drawn)
    inputs = [Box(x.number, x.kind, _shortened(x.name), str(x.value.shape), [], x) for x in feeding]
    arrows = [Arrow(x.number, user.number, _carries_gradient(view, x, user)) for x, user in links]
    return Diagram(inputs + boxes, arrows, composites)


def _box(view: View, rules: Rules, item: Item, rows: int) -> Box:
    parts = view.folds[item] if rules is view.folded else [item]
    lines = _formula_lines(f"= {code(rules.formula(item))}", rows) if item.op else []
    lines += [Line("value", text, item) for text in _array_lines(item.value, "", rows)]
    if (gradient := view.gradient(item)) is not None:
        label = f"{_gradient_label(item)}{' = ' if rows else ': '}"
        lines += [Line("gradient", text, item) for text in _array_lines(gradient, label, rows)]
    kind = describe(view, item, parts)
    is_plain = not rows and (kind == item.kind or kind.endswith(" operations"))  # the outline says enough
    caption = str(item.value.shape) if is_plain else f"{item.value.shape} · {kind}"
    return Box(item.number, item.kind, _shortened(item.name), caption, lines + _remarks(view, parts), item)


def _layer_box(view: View, number: int) -> Box:
    heads = view.folded_layers[number]
    computed = [head for head in heads if head.op]
    lines = []
    for head in computed[:_MOST_LINES_OF_A_KIND]:
        lines += _formula_lines(f"{head.name} = {code(view.folded.formula(head))}", rows=0)
    if len(computed) > _MOST_LINES_OF_A_KIND:
        lines.append(Line("formula", f"and {len(computed) - _MOST_LINES_OF_A_KIND:,} more"))
    for head in [head for head in heads if not head.op][:_MOST_LINES_OF_A_KIND]:
        if (gradient := view.gradient(head)) is not None:
            size = numbers.number(numbers.typical_size([gradient]), 2)
            lines.append(Line("gradient", f"{_gradient_label(head)}: about ±{size}", head))
    lines += _remarks(view, [part for head in heads for part in view.folds[head]])
    caption = str(heads[-1].value.shape)
    return Box(layer_box_number(view, number), "layer", f"Layer {number}", caption, lines, heads[0])


def _formula_lines(formula: str, rows: int) -> list[Line]:
    formula = _SHORT_BRACKETS.sub(lambda found: found[0].replace(" ", "\0"), formula)
    width = _LINE_WIDTH if rows or len(formula) > 2 * _BRIEF_LINE_WIDTH else _BRIEF_LINE_WIDTH
    wrapped = textwrap.wrap(
        formula, width, subsequent_indent="  ", max_lines=6, placeholder=" …", break_on_hyphens=False
    )
    return [Line("formula", text.replace("\0", " ")) for text in wrapped]


def _remarks(view: View, parts: list[Item]) -> list[Line]:
    stable = [Line("remark", "stable route")] if any(map(view.is_saturated, parts)) else []
    warnings = dict.fromkeys(mark.brief for part in parts for mark in view.marks.get(part, ()))
    return stable + [Line("warning", f"! {brief}") for brief in warnings]


def _gradient_label(item: Item) -> str:
    return gradient_name(item.name) if len(item.name) <= _LONGEST_GRADIENT_NAME else "grad"


def _array_lines(values: np.ndarray, label: str, rows: int) -> Iterator[str]:
    if not rows:
        whole = numbers.inline(values, digits=2)
        fits = len(label + whole) <= _BRIEF_LINE_WIDTH or values.size <= _ALWAYS_WHOLE
        yield label + (whole if fits else numbers.extent(values, digits=2))
        return
    shown = numbers.corner(values, rows, columns=4)
    lines = shown.lines()
    for index, line in enumerate(lines):
        opening, closing = ("[" if index == 0 else " ", "]" * (index == len(lines) - 1))
        text = f"{opening}{line}{closing}" if np.ndim(values) else line
        yield (label if index == 0 else " " * len(label)) + text.rstrip()
    if not shown.whole:
        yield numbers.summary(values)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
