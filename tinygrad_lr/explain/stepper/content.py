"""What the page and the slides show, as plain lists and dicts for JSON."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from textwrap import shorten

import numpy as np

from ..._text import printable
from ...engine.graph import Line
from ...symbolic import mathml
from ...symbolic.maths import Maths
from ...symbolic.notations import Latex, Notation
from ..view import boxes, numbers
from ..view.items import Item
from ..view.view import View
from ..view.writing import Operand, code, gradient_name, pieces
from .drawing import Drawing
from .practice import question
from .step import Step
from .teaching import legend

Json = dict[str, object]

_MOST_BOXES_WITH_MATRICES = 8
_MOST_ALERTS = 6


class Content:
    """Arrays are listed once, as text, and are referred to by their place in `arrays`."""

    def __init__(self, view: View, steps: Sequence[Step]) -> None:
        self.view, self.steps = view, steps
        self.title = f"Backprop through {view.result.name}, step by step"
        self.box_numbers = boxes.box_numbers(view)
        self.arrays: list[Json] = []
        self._places: dict[tuple[object, ...], tuple[int, np.ndarray]] = {}
        # Time counts the steps, with the inside of each just before the step itself.
        self.time = {
            part: n for n, part in enumerate(part for step in steps for part in [*step.inside, step])
        }
        self.known: dict[tuple[str, Item], int] = {}
        for step, time in self.time.items():
            self.known.setdefault((step.phase, step.item), time)

    @cached_property
    def overview(self) -> Drawing:
        rows = 3 if len(self.view.folds) <= _MOST_BOXES_WITH_MATRICES else 0
        return Drawing(boxes.overview(self.view, rows), self.known)

    def for_the_page(self) -> Json:
        view = self.view
        layers = [{"name": f"layer {n}", "isLayer": True} for n in range(1, len(view.layers) + 1)]
        return {
            "nodes": [*map(self._node, view.items), *layers],
            "steps": list(map(self._interactive, self.steps)),
            "arrays": self.arrays,
            "alerts": self._alerts()[:_MOST_ALERTS],
            "legend": legend(view, self.steps),
        }

    def pictures(self) -> Json:
        """The overview, and the inside of each fold and layer by the number of its box."""
        view = self.view
        insides = {x.number: boxes.opened_fold(view, x) for x, parts in view.folds.items() if len(parts) > 1}
        insides |= {boxes.layer_box_number(view, n): boxes.opened_layer(view, n) for n in view.folded_layers}
        return {
            "overview": self.overview.for_the_page(),
            "insides": {box: Drawing(inside, self.known).for_the_page() for box, inside in insides.items()},
        }

    def step(self, step: Step, notation: Notation, typeset: Callable[[str], str]) -> Json:
        """What both the page and a slide say. Maths is written in the notation, and then typeset."""
        maths, short = Maths(notation, self.view.result.name), step.simplified
        rule = None
        if step.left:
            sign = "←" if step.phase == "update" else "="
            rule = typeset(f"{maths.write(step.left).text} {sign} {maths.write(step.term or 1).text}")
        digits, marked = step.comparison or (4, None)
        return {
            "phase": step.phase,
            "rule": step.rule,
            "maths": rule,
            "simplified": short
            and {"code": short.code, "maths": typeset(f"= {maths.write(short.term).text}")},
            "label": step.label,
            "lines": [[_place(line), printable(line.text.strip())] for line in step.lines],
            "where": step.where,
            "pieces": self._pieces(step.pieces),
            "value": self._array(step.value, digits),
            "learner": None if step.learner is None else self._array(step.learner, digits, marked),
            "paths": [[x.through, self._pieces(pieces(x.term)), self._array(x.value)] for x in step.paths],
            "notes": step.notes,
        }

    def _interactive(self, step: Step) -> Json:
        """With what only the page needs."""
        return self.step(step, Latex(), partial(mathml, block=True)) | {
            "node": step.item.number,
            "box": self.box_numbers.get(step.item),
            "fold": step.fold and step.fold.number,
            "time": self.time[step],
            "known": self.known[step.phase, step.item],
            "question": question(self.view, step),
            "inside": list(map(self._interactive, step.inside)),
        }

    def _node(self, item: Item) -> Json:
        view = self.view
        rules, gradient = view.folded if item in view.folds else view.opened, view.gradient(item)
        return {
            "name": item.name,
            "kind": boxes.describe(view, item, view.folds.get(item, [item])),
            "formula": code(rules.formula(item)) if item.op else None,
            "value": self._array(item.value),
            "gradientName": gradient_name(item.name),
            "gradient": None if gradient is None else self._array(gradient),
            "gradientKnown": self.known.get(("backward", item), len(self.time)),
        }

    def _alerts(self) -> list[tuple[int, str]]:
        """Each step with a warning or a mistake, as its box may be out of sight."""
        return [
            (index, _alert(step.label, note.text))
            for index, step in enumerate(self.steps)
            for note in step.notes
            if note.kind == "warning" or (note.kind == "diagnosis" and index > 0)
        ]

    def _pieces(self, cut: list[str | Operand]) -> list[str | tuple[str, int]]:
        return [piece if isinstance(piece, str) else (piece.name, self._array(piece.value)) for piece in cut]

    def _array(self, values: np.ndarray, digits: int = 4, marked: np.ndarray | None = None) -> int:
        values = np.asarray(values)
        address = values.__array_interface__["data"][0]
        key = (address, values.shape, values.strides, values.dtype, digits, marked is None)
        if key not in self._places:
            self._places[key] = len(self.arrays), values  # holding the array keeps its address its own
            shown = numbers.corner(values, digits=digits)
            summary = "" if shown.whole else numbers.summary(values)
            self.arrays.append({"shape": str(values.shape), "cells": shown.cells, "summary": summary})
            if marked is not None:
                flags = numbers.corner(marked).cells
                self.arrays[-1]["marked"] = [[flag == "True" for flag in row] for row in flags]
        return self._places[key][0]


def _alert(label: str, text: str) -> str:
    return shorten(f"! {text}" if text.startswith(label) else f"! {label}: {text}", 75, placeholder=" …")


def _place(line: Line) -> str:
    return f"line {line.number}" if line.cell is None else f"cell {line.cell}, line {line.number}"
