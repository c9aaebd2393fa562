"""Learning the names that a learner's own code gives to its Tensors."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from .engine.node import Node


@contextmanager
def watching_locals() -> Iterator[dict[Node, str]]:
    """Yield a dict that fills with the variable that held each node, in the functions called meanwhile.

    A caller returns after its helpers, so its name wins: `A`, and not the `s` inside `sigmoid`.
    """
    names: dict[Node, str] = {}

    def on_event(frame: FrameType, event: str, argument: Any) -> None:
        if event == "return" and not is_ours(frame):
            for name, value in reversed(list(frame.f_locals.items())):
                if isinstance(value, Node) and name.isidentifier():
                    names[value] = name

    previous = sys.getprofile()
    if previous is not None and not callable(previous):  # cProfile could not be put back, so go without
        yield names
        return
    sys.setprofile(on_event)
    try:
        yield names
    finally:
        sys.setprofile(previous)


def is_ours(frame: FrameType) -> bool:
    """Whether the frame runs library code, whose variables mean nothing to the learner."""
    return str(frame.f_globals.get("__name__")).partition(".")[0] in ("tinygrad_lr", "numpy", "contextlib")
