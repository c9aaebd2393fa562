"""The steps of the backward pass: one for each gradient, as soon as it is complete."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine.operations import BROADCAST_TO, INDEX
from ..view.items import Item
from ..view.rules import Path, Rules, total
from ..view.terms import Term, array, gradient_name, pieces, write
from ..view.view import View
from .forward import warnings
from .step import Contribution, Note, Step

_LONGEST_RULE = 40  # terms. A longer rule is written with the names of the fold's inner steps
_MOST_PATHS = 6


def backward_steps(view: View) -> Iterator[Step]:
    def turn(item: Item) -> tuple[int, int]:
        """A gradient is complete once the earliest fold that uses the item has been gone through."""
        return -min(view.owners[user].number for user in _users(view, item)), item.number

    if not view.flow.gradients:
        return
    result, label = view.result, gradient_name(view.result.name)
    note = Note("plain", f"The backward pass starts here: {result.name} changes one for one with itself.")
    yield Step(
        "backward", result.own_name, f"{label} = 1", view.gradient(result), label, result, notes=[note]
    )

    done: set[Item] = set(view.folds)
    for head in sorted((item for item in view.folds if _users(view, item)), key=turn):
        parts = _on_the_way(view, head, done)
        step = _step(view, view.folded, head, parts)
        folds = [_fold_of(view, part) for part in parts]
        if any(folds):
            step.inside = [_step(view, view.opened, part, [part]) for part in parts]
            for inner, fold in zip(step.inside, folds, strict=True):
                inner.fold = fold
        yield step


def _users(view: View, item: Item) -> list[Item]:
    """Those through which a gradient comes back to the item."""
    if view.gradient(item) is None:
        return []
    return [user for user in item.users if view.gradient(user) is not None]


def _fold_of(view: View, item: Item) -> Item | None:
    """The fold that the item's gradient comes out of, unless it comes from single operations alone."""
    boxes = (view.owners[user] for user in _users(view, item))
    return next((box for box in boxes if len(view.folds[box]) > 1), None)


def _on_the_way(view: View, head: Item, done: set[Item]) -> list[Item]:
    """The folded items whose gradients are still needed for this one, in backward order, and then itself."""
    parts, pending = [], [head]
    while pending:
        for user in _users(view, pending.pop()):
            if user not in done:
                done.add(user)
                parts.append(user)
                pending.append(user)
    return [*sorted(parts, key=lambda part: (-view.owners[part].number, -part.number)), head]


def _step(view: View, rules: Rules, item: Item, parts: list[Item]) -> Step:
    node: Any = item.node
    paths, label = rules.paths(node), gradient_name(item.name)
    if too_long := sum(path.term.size for path in paths[:_MOST_PATHS]) > _LONGEST_RULE:
        paths = view.opened.paths(node)
    addends = [Contribution(_through(view, path), path.term, path.share) for path in paths[:_MOST_PATHS]]
    if rest := paths[_MOST_PATHS:]:
        with np.errstate(all="ignore"):
            others = array("other_paths", sum(path.share for path in rest))
        addends.append(Contribution(f"{len(rest):,} more", others, others.value))
    term = total([addend.term for addend in addends])

    notes = warnings(view, parts, "backward", item)
    notes += [Note("plain", text) for text in dict.fromkeys(_remarks(view, item, parts))]
    if too_long and rules is view.folded and (inner := _inner_names(view, term)):
        notes.append(
            Note("plain", f"The whole rule is too long to read; step into it for the rest. {inner}.")
        )
    rule = f"{label} = {write(term).text}"
    step = Step("backward", item.own_name, rule, view.gradient(item), label, item, term, notes=notes)
    step.paths = addends if len(paths) > 1 else []
    return step


def _inner_names(view: View, term: Term) -> str:
    """What the names in a rule stand for, where they have no box of their own."""
    items = dict.fromkeys(piece.item or piece.slope_of for piece in pieces(term) if isinstance(piece, Term))
    hidden = [item for item in items if item and item.op and item not in view.folds]
    return "; ".join(f"{item.name} is {write(view.folded.formula(item)).text}" for item in hidden)


def _through(view: View, path: Path) -> str:
    """The use of the value that this path comes back from."""
    user = view.opened.items.get(path.edge.user)
    if user is None or user.op is None:
        return "out of view" if path.edge.user in view.opened.written else "the stable route"
    formula = write(view.folded.formula(user)).text
    return formula if user not in view.folds and len(formula) <= 40 else user.name


def _remarks(view: View, head: Item, parts: list[Item]) -> Iterator[str]:
    for item in reversed(parts):
        node: Any = item.node
        edges = view.flow.into(node)
        name = item.name if item is head else write(view.folded.value(item)).text
        routed = [edge for edge in edges if edge.user not in view.opened.written]
        if len(edges) > 1:
            yield f"The gradient comes back to {name} along {len(edges):,} paths, which add up."
        if routed and not np.isnan(view.gradient(item)).any():
            yield (
                "Stable route: the sigmoid is saturated, where the textbook chain rule overflows or loses "
                "its digits. This gradient came around it, by an equal formula built on logaddexp."
            )
        for user, _ in edges:
            op, shape = user.op, user.value.shape
            if op is INDEX:
                yield f"scatter adds each gradient back at the place in {name} that it was picked from."
            spread = op is not None and (op.elementwise or op is BROADCAST_TO)
            if spread and user.value.size > item.value.size:
                yield (
                    f"{name} was broadcast from {item.value.shape} to {shape}, "
                    "so its gradient is summed over the copies."
                )
    if head.node in view.flow.bypassed and not np.isnan(head.value).any():
        yield (
            f"A stable route goes around {head.name}. This is its textbook gradient, which may be huge or "
            "infinite; the parameters get theirs from the route."
        )
