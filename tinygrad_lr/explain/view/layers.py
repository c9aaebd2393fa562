"""Telling the layers of a network apart. A new layer starts at each product with a matrix of weights."""

from collections.abc import Mapping

from .items import Item

FEWEST_TO_FOLD = 3  # layers. Fewer than that fit on a screen box by box


def weights_behind(item: Item) -> Item | None:
    """The parameter that this is, or is a transpose or a slice of."""
    while item.op is not None and item.op.moves and item.sources:
        item = item.sources[0]
    return item if item.kind == "parameter" else None


def applies_weights(item: Item) -> bool:
    """Whether this is a product such as W @ A, of weights with something else."""
    if item.op is None or item.op.name not in ("matmul", "einsum"):
        return False
    return {weights_behind(source) is None for source in item.sources} == {True, False}


def find_layers(items: list[Item], owners: Mapping[Item, Item]) -> list[list[Item]]:
    """The boxes of each layer, with its parameters. The data and the cost belong to no layer."""
    depth: dict[Item, int] = {}
    for item in items:
        depth[item] = max((depth[source] for source in item.sources), default=0) + applies_weights(item)

    def layer_of(box: Item) -> int:
        if box.op is not None:
            return 0 if box is items[-1] or box.value.size == 1 else depth[box]
        if box.kind != "parameter" and box.value.dtype != bool:
            return 0
        # Weights that two layers share stay outside both. A penalty on them has depth 0, and does not count.
        depths = {depth[user] for user in _uses(box)} - {0}
        return depths.pop() if len(depths) == 1 else 0

    layers: dict[int, list[Item]] = {}
    for box in items:
        if owners[box] is box:
            layers.setdefault(layer_of(box), []).append(box)
    return [layers[number] for number in sorted(layers) if number]


def _uses(item: Item) -> list[Item]:
    """The item's users, looking past those that only move its entries."""
    return [use for user in item.users for use in (_uses(user) if user.op and user.op.moves else [user])]
