"""Learning the names that a learner's own code gives to its Tensors."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any

from .engine.graph import Node
from .engine.lines import is_ours, learners_frame
from .engine.tensor import Tensor


@contextmanager
def watching_locals(on_return: Callable[[FrameType], None] | None = None) -> Iterator[dict[Node, str]]:
    """Yield a dict that, once the block ends, has the variable that held each node in the functions called.

    A caller's name wins over its helpers': `A`, and not the `s` inside `sigmoid`. A loop gives one name to
    several nodes, unless it also files them under keys or attributes, as in `cache["Z1"]` and `self.Z`.
    """
    names: dict[Node, str] = {}
    keys: dict[Node, tuple[str, int]] = {}  # and the depth of the call that filed it
    depths: dict[Node, int] = {}
    depth = 0

    def look_at(frame: FrameType, depth: int) -> None:
        for name, node in _nodes_in(frame.f_locals):
            if node not in depths or depth < depths[node]:
                names[node], depths[node] = name, depth

    def on_event(frame: FrameType, event: str, argument: Any) -> None:
        nonlocal depth
        if event == "call":
            # Look before each operation, as a variable may hold something else by the time of the return.
            if frame.f_back and not is_ours(frame.f_back):
                look_at(frame.f_back, depth)
            depth += 1
        elif event == "return":
            if not is_ours(frame):
                look_at(frame, depth)
                attributes = dict(getattr(frame.f_locals.get("self"), "__dict__", {}))
                for held in (*frame.f_locals.values(), attributes, *attributes.values(), argument):
                    if isinstance(held, dict):
                        for key, node in _nodes_in(held):
                            keys.setdefault(node, (key, depth))
            if on_return:
                on_return(frame)
            depth -= 1

    previous = sys.getprofile()
    if previous is not None and not callable(previous):  # cProfile could not be put back, so go without
        yield names
        return
    sys.setprofile(on_event)
    try:
        yield names
    finally:
        sys.setprofile(previous)
    uses = Counter(names.values())
    for node, (key, filed_at) in keys.items():
        if node not in names or uses[names[node]] > 1 or filed_at < depths[node]:
            names[node] = key


def _nodes_in(variables: Mapping[Any, Any]) -> list[tuple[str, Node]]:
    return [
        (name, value._node)
        for name, value in variables.items()
        if type(value) is Tensor and isinstance(name, str) and name.isidentifier() and name != "_"
    ]


def told_apart(nodes: Sequence[Any]) -> dict[Any, str]:
    """Names for a graph's nodes, given oldest first. Those that Z held in turn become Z_1 and Z_2."""
    names = {node: node.name for node in nodes if node.name}
    uses = Counter(names.values())
    turns: Counter[str] = Counter()
    for node in nodes[:-1]:
        if node.op and uses[node.name] > 1:
            turns[node.name] += 1
            names[node] = f"{node.name}_{turns[node.name]}"
    return names


def callers_variables() -> dict[str, Any]:
    """The variables of the code that called the library, locals first."""
    frame = learners_frame()
    variables = {**frame.f_locals, **frame.f_globals, **frame.f_locals}
    return {name: value for name, value in variables.items() if not name.startswith("_")}
