"""Which values get a name in a derivation, and which of those names the learner's code can use."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from ...capture.closures import reachable
from ...capture.record import Recording
from ...engine import operations as ops
from ...engine.arrays import identical
from ...engine.graph import Node
from ...engine.tensor import Tensor
from ...engine.trees import map_with_paths
from ...engine.types import Input, Value
from ...symbolic import Symbol, name_to_text
from ...symbolic.loops import free_indices
from ..view.items import Item

_ACTIVATIONS = (ops.TANH, ops.MAXIMUM, ops.MINIMUM, ops.WHERE, ops.DIVIDE)
_PENALTY = re.compile(r"λ.*|lam|.*lambda.*|reg|reg_\w+|l[12]|weight_decay")
_LETTERS = "uvpq"
_CURVED = (ops.EXP, ops.LOG, ops.LOG1P, ops.LOGADDEXP, ops.SIN, ops.COS, ops.POWER, ops.ABSOLUTE, ops.SQRT)


class Origin(NamedTuple):
    """Where a symbol comes from."""

    node: Node | None = None
    made_up: bool = False  # the name is ours
    only_shortens: bool = False  # and it is no Z or A, which a result may keep


def origin_of(symbol: Symbol) -> Origin:
    return symbol.about if isinstance(symbol.about, Origin) else Origin()


def variables_of(recording: Recording) -> dict[str, Value]:
    """The function's own variables, its object's, and the arrays and penalties that it reads outside."""
    own = recording.variables
    outside = {
        name: value
        for name, value in reachable(recording.function)
        if name.isidentifier() and (isinstance(value, np.ndarray) or is_penalty(name))
    }
    attributes = getattr(own.get("self"), "__dict__", {})
    return {**own, **attributes, **outside, **attributes, **own}


def is_penalty(name: str) -> bool:
    return bool(_PENALTY.fullmatch(name_to_text(name).lower()))


def stems_for_unnamed(items: Sequence[Item]) -> dict[Item, str]:
    """Where a teacher would bring in a name: Z before an activation, A after it, r for what is squared."""
    tracked = [item for item in items if item.op and item.is_tracked]
    before_curve: set[Item] = set()  # those that something non-linear is computed from
    for item in reversed(tracked):
        if any(user in before_curve or _is_curved(user) for user in item.users):
            before_curve.add(item)
    stems: dict[Item, str] = {}
    affine: set[Item] = set()  # a matrix product, and what is only added to one
    for item in tracked:
        if item.name:
            continue
        if item.op is ops.MATMUL or (_keeps_affine(item) and affine.intersection(item.sources)):
            affine.add(item)
            if item in before_curve and not all(map(_keeps_affine, item.users)):
                is_error = all(user.op in (ops.POWER, ops.ABSOLUTE) for user in item.users)
                stems[item] = "r" if is_error else "Z"
        elif _is_activation(item) and (item in before_curve or _meets_weights(item)):
            stems[item] = "A"
    twins = _twins(tracked)
    stems |= {twin: stem for item, stem in stems.items() for twin in twins[item] if not twin.name}
    steps = tracked[:-1]
    is_plain = not any(item.value.shape for item in items) and not any(item.name for item in steps)
    if not stems and len(steps) <= len(_LETTERS) and is_plain:
        return dict(zip(steps, _LETTERS, strict=False))  # a first example, where every step is worth a line
    return stems


def _twins(items: Sequence[Item]) -> dict[Item, list[Item]]:
    """For each item, all those that are the same expression, as X @ w is when it is written twice."""
    alike: dict[object, list[Item]] = defaultdict(list)
    twins: dict[Item, list[Item]] = {}
    for item in items:
        inputs = (twins.get(x, [x])[0] if isinstance(x, Item) else repr(x) for x in item.inputs)
        twins[item] = alike[item.op, *inputs]
        twins[item].append(item)
    return twins


def _is_tracked(source: Input) -> bool:
    return isinstance(source, Item) and source.is_tracked


def _is_curved(item: Item) -> bool:
    if item.op is None or not item.is_tracked:
        return False
    if item.op is ops.DIVIDE:
        return _is_tracked(item.inputs[1])
    return item.op in _CURVED or item.op in _ACTIVATIONS or item.op.formula is None


def _is_activation(item: Item) -> bool:
    is_half_of_clip = any(user.op is ops.MINIMUM for user in item.users)
    return item.op in _ACTIVATIONS and _is_curved(item) and not is_half_of_clip


def _keeps_affine(item: Item) -> bool:
    return item.op is not None and (item.op in (ops.ADD, ops.SUBTRACT) or item.op.moves)


def _meets_weights(item: Item) -> bool:
    return any(user.op is ops.MATMUL and all(map(_is_tracked, user.inputs)) for user in item.users)


def variables_that_hold(
    symbols: Sequence[Symbol], variables: Mapping[str, Value] | None
) -> dict[Symbol, str]:
    """The name that code can use for each symbol. A helper's variable, or one that was set again, is gone.

    `variables` are those of the recorded function. In a graph built by hand, any name that is unique will do.
    """
    held: dict[object, list[Value]] = defaultdict(list)
    map_with_paths(lambda path, value: held[path[-1]].append(value), dict(variables or {}))
    uses = Counter(symbol.name for symbol in symbols)
    leaves = Counter(symbol.name for symbol in symbols if symbol.definition is None)

    def holds(value: Value, symbol: Symbol) -> bool:
        if isinstance(value, Tensor):
            return value.node is origin_of(symbol).node
        return isinstance(value, np.ndarray) and uses[symbol.name] == 1 and identical(value, symbol.value)

    def is_held(symbol: Symbol) -> bool:
        if origin_of(symbol).made_up or free_indices(symbol):
            return False
        if symbol.definition is None and leaves[symbol.name] == 1:
            return True
        if variables is None:
            return uses[symbol.name] == 1
        # In `X = X / 255`, X is the argument. Code that is given the same arguments needs that one.
        is_shadow = symbol.definition is not None and symbol.name in leaves
        return not is_shadow and any(holds(value, symbol) for value in held[symbol.name])

    return {symbol: symbol.name for symbol in symbols if is_held(symbol)}


def tell_apart(symbols: Sequence[Symbol], taken: set[str]) -> None:
    """Values that Z held in turn become Z_1 and Z_2. Names that we made up become Z1 and Z2."""
    alike: dict[tuple[bool, str], list[Symbol]] = defaultdict(list)
    for symbol in symbols:
        made_up = origin_of(symbol).made_up
        is_one_number = made_up and not symbol.shape and symbol is not symbols[-1]
        alike[made_up, symbol.name.lower() if is_one_number else symbol.name].append(symbol)
    taken = taken | {name for made_up, name in alike if not made_up}
    for (made_up, name), group in alike.items():
        if len(group) == 1 and not (made_up and name in taken):
            group[0].name = name
            taken.add(name)
            continue
        names = (f"{name}{number}" if made_up else f"{name}_{number}" for number in count(1))
        leaves = [symbol for symbol in group if symbol.definition is None]
        for symbol in group:
            keeps_it = symbol is symbols[-1] or (leaves == [symbol] and symbols[-1] not in group)
            if made_up or not keeps_it:
                symbol.name = next(other for other in names if other not in taken)
                taken.add(symbol.name)
