"""The standard costs: which one a graph is, and which ones a program that computes none may descend."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...engine import operations as ops
from ...engine.evaluator import DEFAULT, using
from ...engine.graph import Line, Node
from ...engine.tensor import Tensor
from ...engine.types import Input, Value
from .forward.cross_entropy import CrossEntropy, is_normalised
from .forward.near_miss import by_place
from .forward.other_costs import hinges
from .forward.reading import (
    before_moves,
    first_copies,
    is_named_as_labels,
    is_square,
    is_tracked,
    sources,
    value_of,
)
from .forward.weights import weights_of
from .structure import Structure

Loss = Callable[[Value, Value], Value]  # from the outputs and the labels


class StandardCost(NamedTuple):
    name: str
    J: Node
    origin: tuple[Line | None, str | None] = (None, None)  # where the output meets the labels, and its name


class Pair(NamedTuple):
    """An output of the model, and the labels that it meets."""

    output: Node
    labels: Input


def cost_kind(J: Node) -> tuple[str, int] | None:
    """Which standard cost J is a multiple of, with or without a penalty, and the sign of that multiple."""
    cross_entropy, graph = CrossEntropy(J), Structure(J)
    if cross_entropy.logs:
        sign = cross_entropy.sign if cross_entropy.is_weighted_sum else 0
        return ("cross-entropy", sign) if sign else None
    on_data = [node for node in graph.written if node in graph.sees_data]
    kinds = {
        "cross-entropy": [node for node in on_data if node.op in (ops.LOG, ops.LOG1P, ops.LOGADDEXP)],
        "squared error": [node for node in on_data if is_square(node)],
        "hinge loss": hinges(graph),
    }
    for name, terms in kinds.items():
        terms = [node for node in terms if not graph.feeds_a_rule(node)]
        if total := sum(weight.sum() for weight in weights_of(J, terms).values()):
            return name, int(np.sign(total))
    return None


def standard_costs(nodes: Sequence[Node]) -> Iterator[StandardCost]:
    """The sums of losses that fit the outputs and labels among these nodes, the likeliest first."""
    nodes = sorted((node for node in nodes if node.requires_grad), key=lambda node: node.order)
    first, tried = first_copies(nodes), set()
    for line, pairs in _meetings(nodes):
        pairs = _each_row_once(pairs, first)
        if (key := (first[pairs[0].output], value_of(pairs[0].labels).tobytes())) in tried:
            continue
        tried.add(key)
        for name, loss in _losses_for(pairs):
            yield StandardCost(name, _total(loss, pairs), (line, pairs[0].output.name))


def _each_row_once(pairs: list[Pair], first: Mapping[Node, Node]) -> list[Pair]:
    """A loop over the features may work out every row's output again. The data may repeat some rows, too."""
    copies: dict[tuple[Node, bytes], list[Pair]] = {}
    for pair in pairs:
        copies.setdefault((first[pair.output], value_of(pair.labels).tobytes()), []).append(pair)
    passes = math.gcd(*map(len, copies.values()))
    return [pair for same in copies.values() for pair in same[::passes]]


@np.errstate(all="ignore")
def _total(loss: Loss, pairs: list[Pair]) -> Node:
    terms = []
    with using(DEFAULT):
        for output, labels in pairs:
            y = value_of(labels).astype(float)
            fits = isinstance(labels, Node) and y.shape == output.shape and labels.value.dtype != bool
            terms.append(
                np.sum(loss(Tensor.of(output), Tensor.of(labels) if fits else y.reshape(output.shape)))
            )
        return sum(terms[1:], terms[0]).named("J").node


def _meetings(nodes: Sequence[Node]) -> Iterator[tuple[Line | None, list[Pair]]]:
    """Where outputs meet labels. In a loop over the rows, one place in the source has many such pairs."""
    pair_of = {node: pair for node in nodes if (pair := _pair_at(node))}

    def unlikeliness(place: list[Node]) -> tuple[bool, ...]:
        labels = pair_of[place[0]].labels
        return not is_named_as_labels(labels), _is_literal(labels), place[0].op is not ops.SUBTRACT

    outputs = [node for node in nodes if node.op is ops.DIVIDE and is_tracked(node.inputs[1])]
    for place in sorted(by_place(list(pair_of)), key=unlikeliness):
        pairs = [pair_of[node] for node in place]
        yield place[0].line, pairs
        # The line may read the scores in place of the probabilities, as in Z - y.
        if len(pairs) == 1 and outputs and outputs[-1].shape == pairs[0].output.shape:
            yield None, [Pair(outputs[-1], pairs[0].labels)]


def _is_literal(source: Input) -> bool:
    return not isinstance(source, Node | np.ndarray | np.generic)


def _pair_at(node: Node) -> Pair | None:
    if node.op is ops.ASSIGN and is_tracked(node.inputs[0]):
        return _pair_after_assignment(node)
    if node.op not in (ops.SUBTRACT, ops.ADD, ops.MULTIPLY, ops.DIVIDE) or len(sources(node)) != 1:
        return None
    output = sources(node)[0]
    labels = next(source for source in node.inputs if source is not output)
    if isinstance(labels, Node) and labels.op is ops.NEGATIVE:  # -y / A
        labels = labels.inputs[0]
    if before_moves(output).op is None or value_of(labels).size != output.value.size:
        return None
    is_array = output.value.size > 1
    if node.op is ops.SUBTRACT or is_named_as_labels(labels) or (is_array and node.op is not ops.MULTIPLY):
        return Pair(output, labels)
    return None


def _pair_after_assignment(node: Node) -> Pair | None:
    """The probabilities and the one-hot labels of `probs[rows, y] -= 1`."""
    output = node.inputs[0]
    taken = np.abs(output.value - node.value)
    if not (np.allclose(taken, np.round(taken)) and np.round(taken.max()) == 1):
        return None
    while output.op is ops.COPY:
        output = output.inputs[0]
    return Pair(output, np.round(taken))


def _losses_for(pairs: list[Pair]) -> Iterator[tuple[str, Loss]]:
    y = np.concatenate([np.ravel(value_of(pair.labels)) for pair in pairs])
    output = before_moves(pairs[0].output)
    lacks_a_division = output.op is ops.ADD and any(source.op is ops.EXP for source in sources(output))
    is_probability = lacks_a_division or output.op in (ops.DIVIDE, ops.POWER, ops.WHERE, ops.ASSIGN, ops.EXP)
    if is_normalised(output):
        yield "cross-entropy", lambda A, y: -y * np.log(A)
    elif is_probability or (output.op is not ops.TANH and 0 < output.value.min() <= output.value.max() < 1):
        yield "cross-entropy", lambda A, y: -(y * np.log(A) + (1 - y) * np.log(1 - A))
    yield "squared error", lambda A, y: (A - y) ** 2 / 2
    if np.isin(y, (-1, 1)).all() and not is_probability:
        yield "logistic loss", lambda Z, y: np.logaddexp(0, -y * Z)
        yield "hinge loss", lambda Z, y: np.maximum(0, 1 - y * Z)
        yield "perceptron loss", lambda Z, y: np.maximum(0, -y * Z)
