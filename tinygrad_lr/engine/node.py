"""A node of the graph: plain data that remembers how a value was computed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple


class Group(NamedTuple):
    """Labels the nodes between `inputs` and the node that carries it as one box, such as `sigmoid`."""

    label: str
    inputs: tuple[Any, ...]


class Node:
    """Nodes point only at older nodes, so a graph has no cycles and is freed as soon as it is dropped."""

    __slots__ = "op inputs operands value name requires_grad order group borrowed form route".split()  # noqa: SIM905

    op: Any  # a row of the table in operations.py; None on a leaf
    inputs: tuple[Any, ...]  # as they were given: nodes, constants, and settings such as an axis
    operands: list[Any]  # the values that the inputs had at the time
    value: Any  # an array or a NumPy scalar
    name: str | None
    requires_grad: bool
    order: int  # counts up as nodes are made, so every node comes after its inputs
    group: Group | None
    borrowed: tuple[tuple[int, bytes], ...]  # see operands.py
    form: Any  # see stable.py
    route: Node | None  # see stable.py

    apply: Callable[..., Any]  # apply(op, *inputs) makes the next node; see tensor.py


def ancestors(*roots: Node, inputs: Callable[[Any], Any] = lambda node: node.inputs) -> list[Node]:
    """The roots and every node that they were computed from, oldest first."""
    found, pending = set(roots), list(roots)
    while pending:
        for source in inputs(pending.pop()):
            if isinstance(source, Node) and source not in found:
                found.add(source)
                pending.append(source)
    return sorted(found, key=lambda node: node.order)
