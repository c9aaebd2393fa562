"""One step of gradient descent after the backward pass, and the cost after it. The graph stays as it is."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import operations as ops
from ...engine.tensor import Tensor
from ..record import recording_of
from ..replay import replay
from ..view.numbers import number
from ..view.terms import Term, array, gradient_name, write
from ..view.view import View
from .step import Note, Step


def update_steps(view: View, J: Tensor, learning_rate: float) -> Iterator[Step]:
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
    yield _cost_after(view, J, moved)


@np.errstate(all="ignore")
def _cost_after(view: View, J: Tensor, moved: dict[Any, Any]) -> Step:
    notes = []
    if (recording := recording_of(J)) and moved.keys() <= {leaf.node for leaf in recording.wrt.values()}:
        # Running the function again also renews its masks and branches, which a graph has frozen.
        cost = recording.rerun({name: moved[x.node] for name, x in recording.wrt.items() if x.node in moved})
    else:
        cost = replay(J.node, moved)[J.node]
        if any(item.value.dtype == bool for item in view.folds):
            notes.append(Note("plain", "Masks keep the values that they had before the update."))
    before, after = J.value.item(), cost.value.item()
    change = f"from {number(before, 6)} to {number(after, 6)}"
    if after <= before:
        verdict = Note("plain", f"The cost fell {change}." if after < before else "The cost did not change.")
    else:
        advice = "Try a smaller learning rate." if np.isfinite(before) else "It was not finite to begin with."
        verdict = Note("warning", f"The cost went {change}. {advice}")
    result, notes = view.result, [verdict, *notes]
    rule, label = f"{result.name} after the update", f"new {result.name}"
    return Step("update", result.own_name, rule, cost.value, label, result, notes=notes)
