"""One step of gradient descent after the backward pass, and the cost after it. The graph stays as it is."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...capture.record import recording_of
from ...engine import operations as ops
from ..training.run import cost_at
from ..view.numbers import number
from ..view.terms import Term, array, gradient_name, write
from ..view.view import View
from .step import Note, Step


def update_steps(view: View, learning_rate: float) -> Iterator[Step]:
    moved: dict[Any, Any] = {}
    for item in view.folds:
        if item.kind == "parameter" and (gradient := view.gradient(item)) is not None:
            shape, slope = item.value.shape, array(gradient_name(item.name), gradient)
            change = Term(shape, ops.MULTIPLY, (array("α", learning_rate), slope))
            term = Term(shape, ops.SUBTRACT, (array(item.name, item.value), change))
            with np.errstate(all="ignore"):
                moved[item.node] = value = item.value - learning_rate * gradient
            rule = f"{item.name} ← {write(term).text}"
            yield Step("update", item.own_name, rule, value, f"new {item.name}", item, term)
    yield _cost_after(view, moved)


@np.errstate(all="ignore")
def _cost_after(view: View, moved: dict[Any, Any]) -> Step:
    cost, notes = cost_at(view.J, moved)[0], []
    if not recording_of(view.J) and any(item.value.dtype == bool for item in view.folds):
        notes.append(Note("plain", "Masks keep the values that they had before the update."))
    before, after = view.result.value.item(), cost.value.item()
    change = f"from {number(before, 6)} to {number(after, 6)}"
    if after <= before:
        verdict = Note("plain", f"The cost fell {change}." if after < before else "The cost did not change.")
    else:
        verdict = Note("warning", f"The cost went {change}. {_advice(view)}")
    result, notes = view.result, [verdict, *notes]
    rule, label = f"{result.name} after the update", f"new {result.name}"
    return Step("update", result.own_name, rule, cost.value, label, result, notes=notes)


def _advice(view: View) -> str:
    """A smaller learning rate cannot mend a NaN or an infinity that was there before the update."""
    for item, marks in view.marks.items():
        for mark in marks:
            if "non-finite" in mark.brief:
                box = view.owners[item].name
                name = box if mark.phase == "forward" else gradient_name(box)
                return (
                    f"The learning rate is not the cause: look at {name}, where the first NaN or infinity is."
                )
    return "Try a smaller learning rate."
