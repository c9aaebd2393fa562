"""A change to the forward pass, written once: it can be made in the graph, and shown as Python."""

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...engine.evaluator import DEFAULT, using
from ...engine.graph import Group, Node, ancestors
from ...engine.operations import DIVIDE, SUM
from ...engine.tensor import Tensor
from ...engine.types import Array, Input
from ...symbolic.python import Text, literal, write
from ..edges import op_of


@dataclass(frozen=True, eq=False)
class Repair:
    """In place of `node`, compute `template`, such as "1 / (1 + np.exp(-{0}))", from `inputs`.

    The node may be one of its own inputs, as in "-{0}".
    """

    node: Node
    template: str
    inputs: tuple[Input, ...]

    def text(self, source_of: Callable[[Node], str]) -> str:
        """As Python, given the learner's text for each input. It has brackets only where they are needed."""
        texts = (source_of(x) if isinstance(x, Node) else str(x) for x in self.inputs)
        return ast.unparse(ast.parse(self.template.format(*(f"({text})" for text in texts))))

    def build(self, new: Mapping[Node, Node]) -> Node:
        """The node that takes its place, in a graph in which some nodes are `new` already."""
        given = [Tensor.of(new.get(x, x)) if isinstance(x, Node) else x for x in self.inputs]
        code = self.template.format(*(f"given[{position}]" for position in range(len(given))))
        with using(DEFAULT):
            return eval(code, {"np": np, "given": given}).node  # a template is never a learner's text


def as_python(repair: Repair) -> tuple[str, str]:
    """What is there and what to write in its place, in the names that the graph has."""
    return _written(repair.node, is_whole=True).text, repair.text(
        lambda x: _written(x, x is repair.node).text
    )


def _written(source: Input, is_whole: bool = False, depth: int = 8) -> Text:
    if not isinstance(source, Node):
        return Text("...") if isinstance(source, np.ndarray) and source.size > 1 else literal(source)
    if source.name and not (is_whole and source.op):
        return Text(source.name)
    if source.op is None or source.op.formula is None or not depth:
        return literal(source.value.item()) if source.op is None and source.value.size == 1 else Text("...")
    total = source.inputs[0]
    if source.op is DIVIDE and isinstance(total, Node) and total.op is SUM and not total.name:
        is_mean = total.inputs[1] is None and np.array_equal(source.operands[1], total.operands[0].size)
        if is_mean and total.line == source.line:
            return Text(f"np.mean({_written(total.inputs[0], depth=depth - 1).text})")
    return write(source.op, [_written(x, depth=depth - 1) for x in source.inputs])


@np.errstate(all="ignore")  # the new nodes show any overflow themselves
def rebuilt(
    nodes: Sequence[Node],
    repairs: Iterable[Repair] = (),
    replaced: Mapping[Node, Node] | None = None,
    constants: Mapping[tuple[Node, int], Array] | None = None,
) -> dict[Node, Node]:
    """Map each of these nodes, given oldest first, to what it becomes. Those that do not change are kept.

    `replaced` gives whole nodes to put in, and `constants` other values for an input at some position.
    """
    repair_of = {repair.node: repair for repair in repairs}
    new = dict(replaced or {})
    for node in nodes:
        if node in new:
            continue
        inputs = [new.get(x, x) if isinstance(x, Node) else x for x in node.inputs]
        if constants:
            inputs = [constants.get((node, position), x) for position, x in enumerate(inputs)]
        new[node] = node
        if any(now is not before for now, before in zip(inputs, node.inputs, strict=True)):
            new[node] = _labelled_like(node, DEFAULT.evaluate(op_of(node), inputs))
            if node.group:
                around = (new.get(x, x) if isinstance(x, Node) else x for x in node.group.inputs)
                new[node].group = Group(node.group.label, tuple(around))
        if node in repair_of:
            built = repair_of[node].build(new)
            is_an_input = repair_of[node].template == "{0}"
            new[node] = built if is_an_input else _labelled_like(node, built)
    return new


def _labelled_like(old: Node, new: Node) -> Node:
    new.name, new.line = old.name, old.line
    return new


def repaired(roots: Iterable[Node], repairs: Iterable[Repair]) -> dict[Node, Node]:
    """Map each node behind the roots to what it is once the repairs are made."""
    return rebuilt(ancestors(*roots), repairs)
