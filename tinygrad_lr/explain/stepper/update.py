"""One step of gradient descent after the backward pass, and the cost after it. The graph stays as it is."""

from collections.abc import Iterator

import numpy as np

from ...engine import operations as ops
from ..training.run import Model, Values
from ..view.numbers import number
from ..view.view import View
from ..view.writing import code, gradient_name
from .step import Note, Step


def update_steps(view: View, model: Model, learning_rate: float) -> Iterator[Step]:
    with np.errstate(all="ignore"):
        gradients = view.flow.gradients
        moved = {leaf: old - learning_rate * gradients.get(leaf, 0) for leaf, old in model.parameters.items()}
    rate = view.symbols.graph.symbol("α", learning_rate, requires_grad=False)
    for item in view.folds:
        if item.node in moved and item.node in gradients:
            parameter = view.symbols.of(item)
            term = ops.SUBTRACT(parameter, ops.MULTIPLY(rate, view.folded.gradient_symbol(item)))
            rule, label = f"{item.name} ← {code(term)}", f"new {item.name}"
            yield Step("update", item.own_name, rule, moved[item.node], label, item, term, parameter)
    yield _cost_after(view, model, moved)


def _cost_after(view: View, model: Model, moved: Values) -> Step:
    result, cost = view.result, model.cost_at(moved)[0].value
    before, after = result.value.item(), cost.item()
    change = f"from {number(before, 6)} to {number(after, 6)}"
    if after <= before:
        notes = [Note("plain", f"The cost fell {change}." if after < before else "The cost did not change.")]
    else:
        notes = [Note("warning", f"The cost went {change}. {_advice(view)}")]
    if model.has_fixed_masks:
        notes.append(Note("plain", "Masks keep the values that they had before the update."))
    rule, label = f"{result.name} after the update", f"new {result.name}"
    return Step("update", result.own_name, rule, cost, label, result, notes=notes)


def _advice(view: View) -> str:
    """A smaller learning rate cannot mend a NaN or an infinity that was there before the update."""
    for item, marks in view.marks.items():
        for mark in marks:
            if "non-finite" in mark.brief:
                box = view.owners[item].name
                name = box if mark.phase == "forward" else gradient_name(box)
                return f"The learning rate is not the cause: the first NaN or infinity is in {name}."
    return "Try a smaller learning rate."
