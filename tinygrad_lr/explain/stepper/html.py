"""The stepper's page: the files in page/, with one graph's steps and drawings as JSON."""

import html
import json
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ..view import boxes, numbers
from ..view.dot import INKS, to_dot
from ..view.items import Item
from ..view.layout import render
from ..view.terms import Term, gradient_name, pieces, write
from ..view.view import View
from .step import Step

_SCRIPTS = ("elements", "timeline", "stage", "practice", "panels", "stepper")
_ROLES = {ink: role for role, ink in INKS.items()}
_GEOMETRY = {"viewBox", "transform", "points", "d", "x", "y", "text-anchor", "class"}


def page(view: View, steps: Sequence[Step], start: int) -> str:
    title = html.escape(f"Backprop through {view.result.name}, step by step")
    return Template(_file("page.html")).substitute(title=title, stepper=fragment(view, steps, start))


def fragment(view: View, steps: Sequence[Step], start: int) -> str:
    """HTML that brings its own style and script, and has no ids, so that several can share a page."""
    data = json.dumps(_Data(view).describe(steps, start), ensure_ascii=False, separators=(",", ":"))
    return Template(_file("stepper.html")).substitute(
        style=_file("stepper.css") + _file("stage.css"),
        script="\n".join(_file(f"{name}.js") for name in _SCRIPTS),
        data=data.replace("<", "\\u003c"),  # so that no name can end the script element
    )


@cache
def _file(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text("utf-8")


class _Data:
    """What the page's script reads. Arrays are listed once, as text, and referred to by their place."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.arrays: list[dict[str, Any]] = []
        self.places: dict[Any, tuple[int, Any]] = {}

    def describe(self, steps: Sequence[Step], start: int) -> dict[str, Any]:
        view = self.view
        folds = [head for head, parts in view.folds.items() if len(parts) > 1]
        return {
            "start": start,
            "overview": _svg(boxes.overview(view, rows=3 if len(view.folds) <= 8 else 1)),
            "folds": {head.number: _svg(boxes.opened(view, head)) for head in folds},
            "nodes": [self._node(item) for item in view.items],
            "steps": [self._step(step) for step in steps],
            "arrays": self.arrays,
        }

    def _node(self, item: Item) -> dict[str, Any]:
        rules = self.view.folded if item in self.view.folds else self.view.opened
        return {
            "name": item.name,
            "kind": boxes.describe(item, self.view.folds.get(item, [item])),
            "formula": write(rules.formula(item)).text if item.op else None,
            "value": self._array(item.value),
            "gradientName": gradient_name(item.name),
            "gradient": self._array(self.view.gradient(item)),
        }

    def _step(self, step: Step) -> dict[str, Any]:
        return {
            "phase": step.phase,
            "node": step.item.number,
            "fold": step.fold and step.fold.number,
            "rule": step.rule,
            "label": step.label,
            "pieces": self._pieces(step.pieces),
            "value": self._array(step.value),
            "learner": self._array(step.learner),
            "paths": [
                [path.through, self._pieces(pieces(path.term)), self._array(path.value)]
                for path in step.paths
            ],
            "notes": step.notes,
            "inside": [self._step(inner) for inner in step.inside],
        }

    def _pieces(self, cut: list[str | Term]) -> list[Any]:
        return [piece if isinstance(piece, str) else [piece.name, self._array(piece.value)] for piece in cut]

    def _array(self, values: Any) -> int | None:
        if values is None:
            return None
        values = np.asarray(values)
        key = values.ctypes.data, values.shape, values.strides, values.dtype
        if key not in self.places:
            self.places[key] = len(self.arrays), values  # held, so that its address is not used again
            shown = numbers.corner(values)
            summary = "" if shown.whole else numbers.summary(values)
            self.arrays.append({"shape": str(values.shape), "cells": shown.cells, "summary": summary})
        return self.places[key][0]


def _svg(diagram: boxes.Diagram) -> str:
    """Graphviz's drawing, cut down to geometry and classes. The page's style sheet gives the rest."""
    # Each arrow has a head at both ends, and the page shows the one for the pass that it is in.
    drawing = ElementTree.fromstring(render(to_dot(diagram, dir="both").source, "svg"))
    for element in list(drawing.iter()):
        element.tag = element.tag.partition("}")[2]
        if element.tag == "text":
            element.set("class", _ROLES[element.attrib["fill"]])
        element.attrib = {name: value for name, value in element.attrib.items() if name in _GEOMETRY}
        element[:] = [child for child in element if not child.tag.endswith("title")]
    return re.sub(r">\n+<", "><", ElementTree.tostring(drawing, encoding="unicode"))
