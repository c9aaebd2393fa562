"""The legend, and how our gradients relate to those that courses write for one example."""

from collections.abc import Sequence

from ...symbolic import to_text
from ..view.items import Item
from ..view.numbers import number
from ..view.view import View
from ..view.writing import gradient_name
from .step import Step


def examples_in(view: View, item: Item) -> int | None:
    """The m of the 1/m in this gradient, which a course would leave out until it reaches a parameter."""
    if item.op is None or item.node in view.per_example:
        return None
    return view.examples if view.examples in item.value.shape else None


def legend(view: View, steps: Sequence[Step]) -> list[str]:
    cost = view.result.name
    backward = [step.item for step in steps if step.phase == "backward" and step.term is not None]
    lines = []
    if true := [item for item in backward if item.node not in view.per_example]:
        example = next((item for item in true if item.value.size > 1), true[0])
        name, each = example.name, "each entry of " * (example.value.size > 1)
        lines.append(f"{gradient_name(name)} is ∂{cost}/∂{name}: how fast {cost} changes with {each}{name}.")
    if any(step.term and "⊙" in to_text(step.term) for step in steps):
        lines.append("⊙ multiplies entry by entry, as * does.")
    rates = [
        piece.value
        for step in steps
        if step.phase == "update"
        for piece in step.operands
        if piece.name == "α"
    ]
    if rates:
        lines.append(f"α is the learning rate, {number(rates[0])}.")
    m = view.symbols.count(view.examples).name if view.examples else "m"
    if m.isidentifier() and view.examples:
        lines.append(f"{m} = {view.examples:,} is the number of examples.")
    if scaled := [item for item in backward if item.node in view.per_example]:
        names = ", ".join(gradient_name(item.name) for item in scaled)
        lines.append(f"As in your code, these are per example, and the division by {m} comes later: {names}.")
    elif averaged := [item for item in backward if examples_in(view, item)]:
        item = averaged[:2][-1]  # dZ, which comes after dA
        label = gradient_name(item.name)
        lines.append(
            f"Many courses write {label} per example, and divide by {m} later. "
            f"Our {label} is theirs divided by {m}."
        )
    return lines
