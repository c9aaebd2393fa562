"""The steps of the forward pass, and of the update that can follow the backward pass."""

from collections.abc import Iterator

import numpy as np

from ...engine import operations as ops
from ...engine.tensor import Tensor
from ..replay import replay
from ..view.items import Item
from ..view.marks import non_finite, overflow_is_handled
from ..view.numbers import number
from ..view.rules import Rules
from ..view.terms import Term, array, gradient_name, write
from ..view.view import View
from .step import Note, Step

_GIVEN = {"parameter": "is a parameter", "data": "is data", "earlier": "was computed earlier"}


def forward_steps(view: View) -> Iterator[Step]:
    for head, parts in view.folds.items():
        step = _step(view, view.folded, head, parts)
        if len(parts) > 1:
            step.inside = [_step(view, view.opened, part, [part], head) for part in parts]
        if head is view.result and not view.flow.gradients:
            why = (
                "it tracks no gradient"
                if step.value.size == 1
                else "it needs one number that tracks a gradient"
            )
            how = "" if step.value.size == 1 else ", and end with .sum() or .mean()"
            step.notes.append(
                Note("plain", f"There is no backward pass, as {why}. Give a Tensor requires_grad=True{how}.")
            )
        yield step


def warnings(view: View, parts: list[Item], phase: str, head: Item) -> list[Note]:
    """The marks on these items. One inside a fold says which operation it is about."""
    notes = []
    for part in parts:
        for mark in view.marks.get(part, ()):
            if mark.phase == phase:
                where = "" if part is head or not part.op else f"At {write(view.folded.formula(part)).text}: "
                notes.append(Note("warning", where + mark.sentence))
    return notes


def _step(view: View, rules: Rules, item: Item, parts: list[Item], fold: Item | None = None) -> Step:
    term = rules.formula(item) if item.op else None
    rule = f"{item.name} = {write(term).text}" if term else f"{item.name} {_GIVEN[item.kind]}"
    notes = warnings(view, parts, "forward", item)
    if any(part.node is not None and part.node.route is not None for part in parts):
        text = (
            "Stable route: the exponential is saturated here, so the engine also keeps this in logaddexp form"
        )
        notes.append(Note("plain", f"{text}, which neither overflows nor rounds to log(0)."))
    if overflow_is_handled(item) and non_finite(item.value):
        notes.append(Note("plain", "This overflow does no harm: a stable route goes around it."))
    return Step("forward", item.name, rule, item.value, item.name, item, term, fold, notes)


@np.errstate(all="ignore")
def update_steps(view: View, J: Tensor, learning_rate: float) -> Iterator[Step]:
    """One step of gradient descent, on a copy of the graph."""
    moved = {}
    for item in view.folds:
        if item.kind == "parameter" and (gradient := view.gradient(item)) is not None:
            shape, slope = item.value.shape, array(gradient_name(item.name), gradient)
            change = Term(shape, ops.MULTIPLY, (array("α", learning_rate), slope))
            term = Term(shape, ops.SUBTRACT, (array(item.name, item.value), change))
            moved[item.node] = value = item.value - learning_rate * gradient
            rule = f"{item.name} ← {write(term).text}"
            yield Step("update", item.name, rule, value, f"new {item.name}", item, term)

    cost, name = replay(J, moved)[J].value, view.result.name
    before, after = J.value.item(), cost.item()
    change_in_words = f"from {number(before, 6)} to {number(after, 6)}"
    if after < before:
        note = Note("plain", f"The cost fell {change_in_words}.")
    elif after == before:
        note = Note("plain", "The cost did not change.")
    else:
        note = Note("warning", f"The cost went {change_in_words}. Try a smaller learning rate.")
    yield Step("update", name, f"{name} after the update", cost, f"new {name}", view.result, notes=[note])
