"""Folding unnamed nodes into the named value that they compute."""

from collections.abc import Collection

from .items import Item, only_items

LONGEST_FORMULA = 32  # operations; past this, a box's formula is too long to read and the fold is split


def fold(items: list[Item], kept: Collection[Item]) -> dict[Item, Item]:
    """Map each item to the one whose box holds it. The result and those in `kept` get their own boxes."""
    insides = {item: inside(item) for item in items if item.call}
    hidden = {part for parts in insides.values() for part in parts}
    heads = {items[-1], *kept} | {item for item in items if not (item.op or item.is_range or item in hidden)}

    length: dict[Item, int] = {}
    for item in items:
        sources = only_items(item.call.inputs) if item.call else item.sources
        length[item] = 1 + sum(length.get(source, 0) for source in sources if source not in heads)
        if length[item] >= LONGEST_FORMULA and item not in hidden:
            heads.add(item)

    owners: dict[Item, Item] = {}
    for item in reversed(items):
        boxes = {owners[user] for user in item.users}
        owners[item] = item if item in heads or len(boxes) != 1 else boxes.pop()  # shared work stands alone

    for item, parts in insides.items():
        reached = {source for part in [item, *parts] for source in part.sources}
        if item.call and (
            any(owners[p] is p for p in parts) or not reached >= set(only_items(item.call.inputs))
        ):
            item.call = None  # the composite is not whole, so it is written out
    return owners


def inside(composite: Item) -> list[Item]:
    """The items between a composite's inputs and its result."""
    found = set(only_items(composite.call.inputs) if composite.call else ())
    parts, pending = [], [composite]
    while pending:
        for source in pending.pop().sources:
            if source not in found:
                found.add(source)
                parts.append(source)
                pending.append(source)
    return parts
