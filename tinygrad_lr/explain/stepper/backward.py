"""The steps of the backward pass: one for each gradient, as soon as it is complete."""

from collections.abc import Iterator

import numpy as np

from ...engine import operations as ops
from ...engine.graph import Node, ancestors
from ...symbolic import Term, symbols_in
from ..edges import op_of
from ..view.items import Item
from ..view.rules import Path, Rules, total
from ..view.view import View
from ..view.writing import code, gradient_name
from .forward import warnings
from .step import Contribution, Note, Step, lines_of

_LONGEST_PATH = 40  # terms. A longer one is written with the names of the fold's inner steps
_LONGEST_RULE = 40
_MOST_PATHS = 6
_LONGEST_USE = 40  # letters
_HELPERS = {
    ops.SCATTER: "scatter(g, shape, place) is zeros of that shape, with g added at that place",
    ops.ASSIGN: "assign(x, v, place) is a copy of x, with v at that place",
}


def backward_steps(view: View) -> Iterator[Step]:
    def turn(item: Item) -> tuple[int, int]:
        """A gradient is complete once the earliest fold that uses the item has been gone through."""
        return -min(view.owners[user].number for user in _users(view, item)), item.number

    if not view.flow.gradients:
        return
    result, label = view.result, gradient_name(view.result.name)
    seed = view.folded.gradient_symbol(result)
    note = Note("plain", f"The backward pass starts here: {result.name} changes one for one with itself.")
    yield Step(
        "backward", result.own_name, f"{label} = 1", seed.value, label, result, left=seed, notes=[note]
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
    if item.node not in view.flow.gradients:
        return []
    return [user for user in item.users if user.node in view.flow.gradients]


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
    gradient, label = rules.gradient_symbol(item), gradient_name(item.name)
    assert item.node is not None
    whole, hidden = rules.paths_through_pieces(item.node)
    addends, count = _addends(view, rules, item, whole, hidden)
    term = total([addend.term for addend in addends])

    rule = f"{label} = {code(term)}"
    step = Step("backward", item.own_name, rule, gradient.value, label, item, term, gradient)
    step.paths = addends if len(addends) > 1 else []
    step.where = list(_definitions(view, rules, term, count - len(addends) + 1))
    users = _users(view, item)
    boxes = dict.fromkeys(view.owners[user] for user in users[:_MOST_PATHS])
    step.lines = lines_of(users if rules is view.opened else [x for box in boxes for x in view.folds[box]])
    step.notes = warnings(view, parts, "backward", item)
    remarks = [f"The gradient comes back to {item.name} along {count:,} paths, which add up."] * (count > 1)
    remarks += _remarks(view, item, [part for part in parts if part.node not in hidden], hidden)
    step.notes += [Note("plain", text) for text in dict.fromkeys(remarks)]
    return step


@np.errstate(all="ignore")
def _addends(
    view: View, rules: Rules, item: Item, whole: list[Path], hidden: set[Node]
) -> tuple[list[Contribution], int]:
    """The paths that can be read, then one for all the rest, and how many paths there are in all."""
    assert item.node is not None
    edges = [(edge, share) for edge, share in view.flow.into(item.node).items() if edge.user not in hidden]
    paths, count = list(whole), len(whole) + len(edges)
    while edges and (len(edges) == 1 or len(paths) < 2 or _has_room(paths)):
        path = rules.path(item.node, *edges[0])
        paths.append(path if path.term.length <= _LONGEST_PATH else view.opened.path(item.node, *edges[0]))
        edges.pop(0)
    addends = [Contribution(_through(view, path.user), path.term, path.share) for path in paths]
    if edges:
        rest = np.asarray(sum(share for _, share in edges) * view.per_example.get(item.node, 1))
        addends.append(
            Contribution(f"{len(edges):,} more", rules.symbols.nameless(rest, "other_paths"), rest)
        )
    return addends, count


def _has_room(paths: list[Path]) -> bool:
    return len(paths) < _MOST_PATHS and sum(path.term.length for path in paths) < _LONGEST_RULE


def _definitions(view: View, rules: Rules, term: Term, others: int) -> Iterator[str]:
    """What the names in a rule stand for, where they have no box of their own."""
    symbols = symbols_in(term)
    for item in dict.fromkeys(symbol.about for symbol in symbols):
        if isinstance(item, Item) and item.op and item not in rules.named:
            yield f"{item.name} = {code(view.folded.formula(item))}"
            if any(symbol.about is item and symbol.gradient_of for symbol in symbols):
                yield f"{gradient_name(item.name)} is the gradient of {item.name}, which Step into shows"
    meanings = {
        "other_paths": f"other_paths is the sum of the other {others:,} paths",
        "out_of_view": "out_of_view is what comes back from the part of the graph that is not shown",
        "array": "array is a value that has no name",
    }
    yield from dict.fromkeys(meanings[x.name] for x in symbols if x.about is None and x.name in meanings)
    yield from dict.fromkeys(_HELPERS[part.op] for part in ancestors(term) if part.op in _HELPERS)


def _through(view: View, node: Node) -> str:
    """The use of the value that a path comes back from."""
    user = view.opened.items.get(node)
    if user is None or user.op is None:
        return "out of view" if node in view.flow.written else "the stable route"
    formula = code(view.folded.formula(user))
    return formula if user not in view.folds and len(formula) <= _LONGEST_USE else user.name


def _remarks(view: View, head: Item, parts: list[Item], hidden: set[Node]) -> Iterator[str]:
    for item in reversed(parts):
        assert item.node is not None
        users = [edge.user for edge in view.flow.into(item.node)]
        if (
            any(user not in view.flow.written for user in users)
            and not np.isnan(view.flow.gradients[item.node]).any()
        ):
            yield (
                "Stable route: an exponential is saturated, where the textbook chain rule overflows or loses "
                "its digits. This gradient came around it, by an equal formula that does neither."
            )
        for user in users:
            spreads = op_of(user).elementwise or user.op is ops.BROADCAST_TO
            if spreads and user not in hidden and user.value.size > item.value.size:
                name = item.name if item is head else code(view.folded.value(item))
                yield (
                    f"{name} was broadcast from {item.value.shape} to {user.shape}, "
                    "so its gradient is summed over the copies."
                )
    if head.node in view.flow.bypassed and not np.isnan(head.value).any():
        yield (
            f"A stable route goes around {head.name}. This is its textbook gradient, which may be huge or "
            "infinite; the parameters get theirs from the route."
        )
