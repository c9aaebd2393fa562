"""Small questions about how a value in the forward pass is written."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ....capture.names import callers_variables
from ....engine import operations as ops
from ....engine.graph import Node
from ....engine.types import Input
from ...edges import constant, tracked_inputs

_COST_NAME = re.compile(r"cost|loss|err|entropy|nll|^neg|^j_", re.IGNORECASE)
_NEGATED_FACTOR = re.compile(r"[(=]\s*-\s*[A-Za-z_][\w.\[\]]*\s*@|(dot|matmul)\(\s*-")
_LIKELIHOOD_NAME = re.compile(r"likel|^(log_?l|ll)(\b|_|ik)", re.IGNORECASE)
_LABELS_NAME = re.compile(r"^(self\.)?(y|t)(\b|_|\d|train|true|batch)|label|target", re.IGNORECASE)


def is_named_as_cost(node: Node) -> bool:
    return bool(_COST_NAME.search(node.name or ""))


def is_named_as_likelihood(node: Node) -> bool:
    return bool(_LIKELIHOOD_NAME.search(node.name or "")) and not is_named_as_cost(node)


def is_named_as_labels(source: Input) -> bool:
    source = before_moves(source)
    return isinstance(source, Node) and bool(_LABELS_NAME.search(source.name or ""))


def called(source: Input, otherwise: str) -> str:
    """Its name in a message."""
    return (isinstance(source, Node) and source.name) or otherwise


def is_tracked(source: Input) -> bool:
    return isinstance(source, Node) and source.requires_grad


def value_of(source: Input) -> np.ndarray:
    return np.asarray(source.value if isinstance(source, Node) else source)


def sources(node: Node) -> list[Node]:
    return [source for _, source in tracked_inputs(node)]


def only_moves(node: Node) -> bool:
    """Whether it has the entries of its one input, or some of them, as they were."""
    return node.op is not None and (node.op.moves or node.op is ops.ASTYPE) and len(node.op.rules) == 1


def before_moves(source: Input) -> Input:
    """What was only transposed, reshaped, indexed or copied to give this."""
    while isinstance(source, Node) and only_moves(source):
        source = source.inputs[0]
    return source


def number_in(node: Node) -> float | None:
    """The 1 of 1 - A: the fixed number that an operation combines with one tracked value."""
    if node.op is None or len(node.op.rules) != 2 or not node.op.elementwise or len(sources(node)) != 1:
        return None
    return constant(node, 1 if is_tracked(node.inputs[0]) else 0)


def is_square(node: Node) -> bool:
    if node.op is ops.POWER:
        return constant(node, 1) == 2
    if node.op in (ops.MULTIPLY, ops.MATMUL):
        left, right = map(before_moves, node.inputs)
        if not (is_tracked(left) and is_tracked(right)):
            return False
        is_written_twice = left.op is right.op is ops.SUBTRACT and np.array_equal(left.value, right.value)
        return left is right or is_written_twice
    return False


def first_copies(nodes: Sequence[Node]) -> dict[Node, Node]:
    """For each node, the first that computes the same thing, as a formula may have w @ x in it twice."""
    first: dict[Node, Node] = {}
    known: dict[object, Node] = {}
    for node in nodes:
        inputs = tuple(first[x] if is_tracked(x) else _fingerprint(x) for x in node.inputs)
        first[node] = known.setdefault((node.op, inputs), node) if node.op else node
    return first


def _fingerprint(source: Input) -> object:
    value = source.value if isinstance(source, Node) else source
    return (value.shape, value.flat[:256].tobytes()) if isinstance(value, np.ndarray) else repr(value)


def signed_terms(node: Node) -> Iterator[tuple[int, Node]]:
    """The tracked terms that it adds up, from the left, each with the sign that it is written with."""
    pending = [(1, node)]
    while pending:
        sign, node = pending.pop()
        if node.op in (ops.ADD, ops.SUBTRACT):
            for position, source in reversed(list(tracked_inputs(node))):
                pending.append((-sign if position and node.op is ops.SUBTRACT else sign, source))
        elif node.op is ops.NEGATIVE:
            pending.append((-sign, node.inputs[0]))
        elif node.op and (only_moves(node) or node.op is ops.SUM or _is_clip(node)):
            pending.append((sign, sources(node)[0]))
        elif node.op in (ops.MULTIPLY, ops.DIVIDE) and (number := number_in(node)) and _is_literal(node):
            pending.append((sign if number > 0 else -sign, sources(node)[0]))
        elif node.op in (ops.MATMUL, ops.MULTIPLY):  # Python reads -X @ w as (-X) @ w
            minuses = sum(map(_is_negated, node.inputs)) or _had_negated_data(node)
            yield sign * (-1) ** minuses, node
        else:
            yield sign, node


def _is_clip(node: Node) -> bool:
    return node.op in (ops.MAXIMUM, ops.MINIMUM) and bool(number_in(node))


def _is_literal(node: Node) -> bool:
    """Whether its number was written out, and is not one cell of the data."""
    return any(type(source) in (int, float) for source in node.inputs)


def _is_negated(source: Input) -> bool:
    source = before_moves(source)
    if not isinstance(source, Node):
        return False
    return source.op is ops.NEGATIVE or (
        source.op is ops.MULTIPLY and any(type(x) in (int, float) and x < 0 for x in source.inputs)
    )


def _had_negated_data(product: Node) -> bool:
    """Whether it is -X @ w. If NumPy worked out -X by itself, the graph has only the numbers."""
    data = [x for x in product.inputs if not (isinstance(x, Node) and (x.op or x.name or x.requires_grad))]
    if product.op is not ops.MATMUL or not data:
        return False
    if product.line:
        return bool(_NEGATED_FACTOR.search(product.line.text))
    negated = -value_of(data[0]).astype(float)
    arrays = (x for x in callers_variables().values() if isinstance(x, np.ndarray) and x.size == negated.size)
    return any(np.array_equal(negated, x) or np.array_equal(negated, x.T) for x in arrays)
