"""What a reader should be warned of: a value that went non-finite, or a broadcast that looks like a slip."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...engine.stable import is_saturated, route_of
from ..edges import grew_square
from .flow import Flow
from .items import Item


class Mark(NamedTuple):
    item: Item
    phase: str
    brief: str  # for the box
    sentence: str  # for the step


def find_marks(items: list[Item], flow: Flow) -> Iterator[Mark]:
    yield from _first_non_finite(items, flow)
    for item in items:
        if item.op and item.node is not None and grew_square(item.node):
            met = " and ".join(dict.fromkeys(str(source.value.shape) for source in item.sources))
            yield Mark(
                item,
                "forward",
                f"broadcast to {item.value.shape}",
                f"Shapes {met} broadcast into {item.value.shape}: every entry met every other. "
                "If they are the same examples, reshape one of them to match the other.",
            )


def _first_non_finite(items: list[Item], flow: Flow) -> Iterator[Mark]:
    for item in items:
        if not overflow_is_handled(item) and (found := non_finite(item.value)):
            how = f"{item.op.name} gave" if item.op else f"{item.name} holds"
            sentence = f"This is the first non-finite value in the graph: {how} {found}{_place(item.value)}."
            yield Mark(item, "forward", f"first non-finite: {found}", sentence)
            return
    for item in reversed(items):
        shown_only = item.node in flow.bypassed
        if (
            item.node in flow.gradients
            and not shown_only
            and (found := non_finite(flow.gradients[item.node]))
        ):
            found += _place(flow.gradients[item.node])
            sentence = f"The values are all finite, and this is the first non-finite gradient: {found}."
            yield Mark(item, "backward", "first non-finite gradient", sentence)
            return


def _place(values: np.ndarray) -> str:
    """Where the first NaN is, or else the first infinity."""
    if values.size == 1:
        return ""
    places = np.argwhere(np.isnan(values) if np.isnan(values).any() else np.isinf(values))
    first = places[0].tolist()
    where = (
        f"in row {first[0]}, column {first[1]}"
        if values.ndim == 2
        else f"in entry {first[0] if values.ndim == 1 else first}"
    )
    return f" {where} (counting from 0)" + (f", and in {len(places) - 1:,} more" if len(places) > 1 else "")


def overflow_is_handled(item: Item) -> bool:
    """Whether only a stable route reads this value, as with exp(800) inside a sigmoid."""
    users = [user.node for user in item.users if user.node is not None]
    in_pattern = [is_saturated(user) or route_of(user) is not None for user in users]
    return bool(item.node is not None and is_saturated(item.node) and in_pattern and all(in_pattern))


def non_finite(values: np.ndarray) -> str:
    """The word NaN or inf if there is one, and otherwise nothing."""
    return "" if np.isfinite(values).all() else "NaN" if np.isnan(values).any() else "inf"
