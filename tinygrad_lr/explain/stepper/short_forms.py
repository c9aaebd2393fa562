"""What each gradient simplifies to, such as (A - y) / m: the last line of its derivation."""

from collections.abc import Sequence

from ...engine import operations as ops
from ...engine.graph import Node
from ...symbolic import Term, substitute, symbols_in, tidy
from ...symbolic.loops import Index
from ..derive import derive
from ..derive.naming import origin_of
from ..view.view import View
from ..view.writing import code
from .step import Note, ShortForm, Step

_MOST_NODES = 1_000  # a larger graph would keep the reader waiting
_LONGEST = 40  # terms


def add_short_forms(view: View, steps: Sequence[Step]) -> None:
    if not view.flow.gradients or len(view.flow.written) > _MOST_NODES:
        return
    boxes = {item.node for item in view.folds if item.node}
    made_up = {item.node: item.name for item in view.folds if item.node and not item.node.name}
    try:
        derivation = derive(view.J, made_up)
    except Exception:  # every step is whole and right without its short form, so any graph can be stepped
        return
    for step in steps:
        node = step.item.node
        if step.phase != "backward" or step.term is None or node is None or not (line := derivation.of(node)):
            continue
        has_loop = any(isinstance(symbol, Index) for symbol in symbols_in(line.term))
        term = line.term if has_loop else _in_terms_of(boxes, line.term)
        if node in view.per_example:
            term = tidy(ops.MULTIPLY(term.graph.count(int(view.per_example[node])), term))
        text = line.code if has_loop else code(term)
        # The derivation's dZ is the true one, and it stands for all the turns of a loop.
        is_about_others = (term.has_gradient and view.per_example) or line.name != step.item.name
        is_no_better = (
            term.length > _LONGEST or "np.full" in text or _letters(text) == _letters(code(step.term))
        )
        if is_about_others or is_no_better:
            continue
        step.simplified = ShortForm(text, term)
        reasons = " ".join(each.reason for each in derivation.lines_of(node))
        facts = [fact for fact in derivation.assumptions if fact in reasons]
        step.notes += [Note("plain", f"The short form holds because {fact}.") for fact in facts]


def _in_terms_of(boxes: set[Node], term: Term) -> Term:
    """The term with each value written out that has a name in the derivation, but no box here."""
    while hidden := [x for x in symbols_in(term) if x.definition and origin_of(x).node not in boxes]:
        term = substitute(term, {symbol: symbol.definition for symbol in hidden})
    return term


def _letters(text: str) -> list[str]:
    """Two formulas with the same letters differ only in their order, which is not worth a second line."""
    return sorted(letter for letter in text if letter not in " ()+")
