"""Which values get a name in a derivation, and which of those names the learner's code can use."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from ...capture.record import Recording
from ...engine import operations as ops
from ...engine.graph import Node
from ...engine.tensor import Tensor
from ...engine.trees import Path, map_with_paths
from ...engine.types import Input, Value
from ...symbolic import Symbol
from ...symbolic.loops import free_indices
from ..view.items import Item

_ACTIVATIONS = (ops.TANH, ops.MAXIMUM, ops.MINIMUM, ops.WHERE, ops.DIVIDE)
_LETTERS = "uvpq"
_CURVED = (ops.EXP, ops.LOG, ops.LOG1P, ops.LOGADDEXP, ops.SIN, ops.COS, ops.POWER, ops.ABSOLUTE, ops.SQRT)


class Origin(NamedTuple):
    """Where a symbol comes from."""

    node: Node | None = None
    made_up: bool = False  # the name is ours
    only_shortens: bool = False  # and it is no Z or A, which a result may keep


def origin_of(symbol: Symbol) -> Origin:
    return symbol.about if isinstance(symbol.about, Origin) else Origin()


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
    steps = tracked[:-1]
    is_plain = not any(item.value.shape for item in items) and not any(item.name for item in steps)
    if not stems and len(steps) <= len(_LETTERS) and is_plain:
        return dict(zip(steps, _LETTERS, strict=False))  # a first example, where every step is worth a line
    return stems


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


def variables_that_hold(symbols: Sequence[Symbol], recording: Recording | None) -> dict[Symbol, str]:
    """The name that code can use for each symbol. A helper's variable, or one that was set again, is gone."""
    held: set[tuple[object, Node]] = set()

    def note(path: Path, value: Value) -> None:
        if isinstance(value, Tensor):
            held.add((path[-1], value.node))

    map_with_paths(note, recording.variables if recording else {})
    uses = Counter(symbol.name for symbol in symbols)

    def is_held(symbol: Symbol) -> bool:
        origin = origin_of(symbol)
        if origin.made_up or free_indices(symbol):
            return False
        if (symbol.name, origin.node) in held:
            # In `X = X / 255`, X is the argument. Code that is given the same arguments needs that one.
            return symbol.definition is None or symbol.name not in given
        return symbol.name in given if symbol.definition is None else uses[symbol.name] == 1 and not recording

    leaves = Counter(symbol.name for symbol in symbols if symbol.definition is None)
    given = {name for name, times in leaves.items() if times == 1}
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
