"""Small questions about a node's inputs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..engine.core.operation import Operation, Rule
from ..engine.graph import Node


class Edge(NamedTuple):
    user: Node
    position: int


def op_of(node: Node) -> Operation:
    """The operation of a node that is no leaf."""
    assert node.op is not None
    return node.op


def rule_of(node: Node, position: int) -> Rule:
    """The gradient rule for an input that has one."""
    rule = node.rules[position]
    assert rule is not None
    return rule


def tracked_inputs(node: Node) -> Iterator[tuple[int, Node]]:
    """The inputs that a gradient goes back to, with their positions."""
    rules = node.op.rules if node.op else ()
    for position, (source, rule) in enumerate(zip(node.inputs, rules, strict=False)):
        if rule is not None and isinstance(source, Node) and source.requires_grad:
            yield position, source


def data_inputs(node: Node) -> Iterator[tuple[int, np.ndarray]]:
    """The arrays among the inputs that get no gradient, with their positions."""
    for position, (source, operand) in enumerate(zip(node.inputs, node.operands, strict=True)):
        if (
            isinstance(operand, np.ndarray)
            and operand.size > 1
            and not getattr(source, "requires_grad", False)
        ):
            yield position, operand


def grew_square(node: Node) -> bool:
    """Whether (m, 1) met (m,) or (1, m) here, and was broadcast to (m, m)."""
    shapes, m = [np.shape(x) for x in node.operands if isinstance(x, np.ndarray)], max(node.shape, default=0)
    return (
        m > 1
        and node.shape == (m, m)
        and (m, m) not in shapes
        and (m, 1) in shapes
        and op_of(node).elementwise
    )


def constant(node: Node, position: int) -> float | None:
    """The input at this position, if it is one fixed number."""
    operand = node.operands[position]
    fixed = not getattr(node.inputs[position], "requires_grad", False) and np.size(operand) == 1
    return float(np.asarray(operand).item()) if fixed else None
