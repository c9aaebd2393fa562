"""What each gradient simplifies to, such as (A - y) / m: the last line of its derivation."""

from collections.abc import Mapping, Sequence

from ...engine import operations as ops
from ...engine.graph import Node
from ...symbolic import Symbol, substitute, symbols_in, tidy
from ...symbolic.loops import Index
from ..derive import Line, derive
from ..derive.naming import origin_of
from ..view.view import View
from ..view.writing import code
from .step import Note, ShortForm, Step

_MOST_NODES = 1_000  # a larger graph would keep the reader waiting
_LONGEST = 24  # terms


def add_short_forms(view: View, steps: Sequence[Step]) -> None:
    if not view.flow.gradients or len(view.flow.written) > _MOST_NODES:
        return
    made_up = {item.node: item.name for item in view.folds if item.node and not item.node.name}
    try:
        derivation = derive(view.J, made_up)
    except Exception:  # every step is whole and right without its short form, so any graph can be stepped
        return
    boxes = {item.name: item.node for item in view.folds}
    for step in steps:
        node = step.item.node
        if step.phase != "backward" or step.term is None or node is None or not (line := derivation.of(node)):
            continue
        # In a loop, the derivation's one dz stands for the dz of every turn.
        short = _short_form(view, line, boxes) if line.name == step.item.name else None
        if short and _letters(short.code) != _letters(code(step.term)):
            step.simplified = short
            reasons = " ".join(each.reason for each in derivation.lines_of(node))
            facts = [fact for fact in derivation.assumptions if fact in reasons]
            step.notes += [Note("plain", f"The short form holds because {fact}.") for fact in facts]


def _short_form(view: View, line: Line, boxes: Mapping[str, Node | None]) -> ShortForm | None:
    """The line in the names of the boxes, if that can be done and is short."""

    def has_box(symbol: Symbol) -> bool:
        value = symbol.gradient_of or symbol
        is_setting = not value.shape and not value.requires_grad
        return is_setting or (
            value.name in boxes and (not value.definition or boxes[value.name] is origin_of(value).node)
        )

    term = line.term
    has_loop = any(isinstance(symbol, Index) for symbol in symbols_in(term))
    while not has_loop and (hidden := [x for x in symbols_in(term) if x.definition and not has_box(x)]):
        term = substitute(term, {symbol: symbol.definition for symbol in hidden})
    if not has_loop and not all(map(has_box, symbols_in(term))):
        return None
    if view.per_example and (term.has_gradient or has_loop):  # the derivation's dZ is not per example
        return None
    if line.node and line.node in view.per_example:
        term = tidy(ops.MULTIPLY(term.graph.count(int(view.per_example[line.node])), term))
    text = line.code if has_loop else code(term)
    return ShortForm(text, term) if term.length <= _LONGEST and "np.full" not in text else None


def _letters(text: str) -> list[str]:
    """Two formulas with the same letters differ only in their order, which is not worth a second line."""
    return sorted(letter for letter in text if letter not in " ()+")
