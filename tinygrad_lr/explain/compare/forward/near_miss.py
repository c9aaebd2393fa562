"""A piece of the forward pass that is nearly a standard one, and the small edits that may mend it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from ....engine import operations as ops
from ....engine.core.operation import Operation
from ....engine.graph import Node
from ....engine.types import Array
from ..repair import Repair, rebuilt


class Certainty(IntEnum):
    """How much the learner's gradient has to add, before we blame the forward pass."""

    POSSIBLE = 0  # right programs have it too, so the gradient must be that of the repaired graph
    LIKELY = 1  # it is enough that the gradient is not that of the cost
    IN_TRAINING = 2  # it is a mistake whatever the gradient is, if a model is trained with it
    CERTAIN = 3  # it is a mistake anywhere


@dataclass(frozen=True)
class NearMiss:
    code: str
    message: str
    repairs: tuple[Repair, ...]
    certainty: Certainty
    # A backward pass often reads the wrong value, and puts it into the textbook's rule, as in dZ = A - y.
    # These repairs give that gradient: they keep the value, and change only the slope.
    as_read: tuple[Repair, ...] = ()
    effects: tuple[Repair, ...] = ()  # what changes by itself when the program runs again

    def changes(self, as_read: bool = False) -> tuple[Repair, ...]:
        return (*((as_read and self.as_read) or self.repairs), *self.effects)


def keeping_value(repair: Repair) -> Repair:
    """The repair's slope, at the value that the node had."""
    gap = repair.node.value - rebuilt([repair.node], [repair])[repair.node].value
    return Repair(repair.node, f"({repair.template}) + {{{len(repair.inputs)}}}", (*repair.inputs, gap))


def with_slope(A: Node, Z: Node, slope: Array) -> tuple[Repair, ...]:
    """A as a straight line in Z, through the value that it has now."""
    if A.shape != Z.shape:
        return ()
    return (Repair(A, "{0} + {1} * ({2} - {3})", (A.value, slope, Z, Z.value)),)


_EDITS: dict[Operation | None, list[str]] = {
    ops.ADD: ["{0} - {1}", "{1} - {0}"],
    ops.SUBTRACT: ["{0} + {1}", "{1} - {0}"],
    ops.NEGATIVE: ["{0}"],
    ops.DIVIDE: ["{1} / {0}"],
    ops.EXP: ["np.exp(-{0})"],
    ops.LOG: ["np.log(1 - {0})"],
}


def small_edits(nodes: Sequence[Node]) -> Iterator[list[Repair]]:
    """Each way to undo one slip of the pen. In a loop, one edit changes a node in every turn."""
    for group in by_place(nodes):
        for template in _EDITS.get(group[0].op, ()):
            yield [Repair(node, template, tuple(node.inputs)) for node in group]


def negations(nodes: Sequence[Node]) -> Iterator[list[Repair]]:
    """Each way to put a minus in front of something."""
    for group in by_place(nodes):
        yield [Repair(node, "-{0}", (node,)) for node in group]


def by_place(nodes: Sequence[Node]) -> list[list[Node]]:
    """The nodes, with those together that one place in the source made."""
    groups: dict[object, list[Node]] = {}
    for node in nodes:
        groups.setdefault(_place(node, depth=3), []).append(node)
    return list(groups.values())


def _place(node: Node, depth: int) -> object:
    inputs = [x for x in node.inputs if isinstance(x, Node) and x.line == node.line and depth]
    return node.line, node.op, node.requires_grad, tuple(_place(x, depth - 1) for x in inputs)


def first_that_mends(
    candidates: Iterable[list[Repair]], is_mended: Callable[[list[Repair]], bool]
) -> tuple[Repair, ...]:
    for repairs in candidates:
        try:
            if is_mended(repairs):
                return tuple(repairs)
        except (ValueError, IndexError):  # the shapes do not fit
            continue
    return ()
