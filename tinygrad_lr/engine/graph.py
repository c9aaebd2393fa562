"""Walking a graph."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from .core.labels import Group, Line
from .core.node import Input, Node

__all__ = ["Group", "Line", "Node", "ancestors", "now"]

AnyNode = TypeVar("AnyNode", bound=Node)


def ancestors(
    *roots: AnyNode, inputs: Callable[[AnyNode], Iterable[Input]] = lambda node: node.inputs
) -> list[AnyNode]:
    """The roots and every node that they were computed from, oldest first."""
    found: set[Input] = set(roots)
    pending: list[Input] = list(roots)
    while pending:
        for source in inputs(pending.pop()):
            if isinstance(source, Node) and source not in found:
                found.add(source)
                pending.append(source)
    return sorted(found, key=lambda node: node.order)


def now() -> int:
    """A number above the `order` of every node so far, and below that of every later one."""
    nothing: Input = None
    return Node(nothing, False).order
