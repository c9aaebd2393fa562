"""The steps of the forward pass."""

from collections.abc import Iterator

from ..view.items import Item
from ..view.marks import non_finite, overflow_is_handled
from ..view.rules import Rules
from ..view.view import View
from ..view.writing import code
from .step import Note, ShortForm, Step, lines_of

_GIVEN = {"parameter": "is a parameter", "data": "is data", "earlier": "was computed earlier"}
_LONGEST_DEFINITION = 30  # terms
_STABLE_ROUTE = (
    "Stable route: the exponential is saturated here, so the engine also keeps this in an equal form "
    "that neither overflows nor rounds to log(0)."
)


def forward_steps(view: View) -> Iterator[Step]:
    for head, parts in view.folds.items():
        step = _step(view, view.folded, head, parts)
        if len(parts) > 1:
            step.inside = [_step(view, view.opened, part, [part], head) for part in parts]
        if head is view.result and not view.flow.gradients:
            advice = (
                "make a Tensor with requires_grad=True"
                if step.value.size == 1
                else "end with .sum() or .mean()"
            )
            text = f"A backward pass starts from one number that tracks a gradient. For that, {advice}."
            step.notes.append(Note("plain", text))
        yield step


def warnings(view: View, parts: list[Item], phase: str, head: Item) -> list[Note]:
    """The marks on these items. One inside a fold says which operation it is about."""
    places: dict[str, list[str]] = {}
    for part in parts:
        for mark in view.marks.get(part, ()):
            if mark.phase == phase:
                found = places.setdefault(mark.sentence, [])
                if part is not head and part.op:
                    found.append(code(view.folded.formula(part)))
    return [
        Note("warning", f"{sentence} It is at {' and at '.join(found)}." if found else sentence)
        for sentence, found in places.items()
    ]


def _step(view: View, rules: Rules, item: Item, parts: list[Item], fold: Item | None = None) -> Step:
    rule = f"{item.name} {_GIVEN.get(item.kind)}"
    step = Step("forward", item.own_name, rule, item.value, item.name, item, lines=lines_of(parts), fold=fold)
    if item.op:
        step.term = term = rules.formula(item)
        step.rule = f"{item.name} = {code(term)}"
        step.left = view.symbols.of(item)
        definition = rules.written_out(item)
        is_ours = item.node is not None and item.node.group  # a learner's own softmax has its lines beside it
        if is_ours and definition is not term and definition.length <= _LONGEST_DEFINITION:
            step.simplified = ShortForm(code(definition), definition)
    step.notes = warnings(view, parts, "forward", item)
    if any(map(view.is_saturated, parts)):
        step.notes.append(Note("plain", _STABLE_ROUTE))
    if overflow_is_handled(item) and non_finite(item.value) == "inf":
        step.notes.append(Note("plain", "This overflow does no harm: a stable route goes around it."))
    return step
