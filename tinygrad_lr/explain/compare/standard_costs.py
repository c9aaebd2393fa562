"""The standard costs that a program may be descending, when it computes none."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...engine import operations as ops
from ...engine.evaluator import DEFAULT, using
from ...engine.graph import Node
from ...engine.safe_sweep import SafeSweep
from ...engine.tensor import Tensor
from ...engine.types import Array, Input, Value
from .backward.point import aligned
from .diagnosis import Diagnosis, common_factor, diagnose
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
from .sample import Sample
from .structure import Structure

Step = tuple[dict[Node, Array], Sequence[Node]]  # each parameter's gradient, and the nodes they came from
_MOST_COSTS = 6  # that are diagnosed in full


class StandardCost(NamedTuple):
    name: str
    J: Node  # summed over the examples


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
    """The costs that fit the outputs and labels among these nodes, the likeliest first."""
    nodes = sorted((node for node in nodes if node.requires_grad or node.op), key=lambda node: node.order)
    first = first_copies([node for node in nodes if node.requires_grad])
    known = set()
    for pairs in _meetings(nodes):
        pairs = list({(first.get(pair.output), _identity(pair.labels)): pair for pair in pairs}.values())
        if (key := first.get(pairs[0].output)) in known:
            continue
        known.add(key)
        for name, loss in _losses_for(pairs):
            with using(DEFAULT), np.errstate(all="ignore"):
                terms = [_term(loss, pair) for pair in pairs]
                J = reduce(lambda total, term: total + term, terms).node
            J.name = "J"
            yield StandardCost(name, J)


def _identity(labels: Input) -> object:
    value = value_of(labels)
    return value.item() if value.size == 1 else None


def _term(loss: Callable[[Value, Value], Value], pair: Pair) -> Tensor:
    y, shape = value_of(pair.labels).astype(float), pair.output.shape
    labels = (
        Tensor.of(pair.labels) if isinstance(pair.labels, Node) and y.shape == shape else y.reshape(shape)
    )
    return np.sum(loss(Tensor.of(pair.output), labels))


def _meetings(nodes: Sequence[Node]) -> Iterator[list[Pair]]:
    """Where outputs meet labels. In a loop over the rows, one place in the source has many such pairs."""
    pair_of = {node: pair for node in nodes if (pair := _pair_at(node))}
    places = by_place(list(pair_of))
    places.sort(
        key=lambda place: (not is_named_as_labels(pair_of[place[0]].labels), place[0].op is not ops.SUBTRACT)
    )
    for place in places:
        pairs = [pair_of[node] for node in place]
        yield pairs
        # The line may read the scores in place of the probabilities, as in Z - y.
        graph_after = [node for node in nodes if node.op is ops.DIVIDE and is_tracked(node.inputs[1])]
        if len(pairs) == 1 and graph_after and graph_after[-1].shape == pairs[0].output.shape:
            yield [Pair(graph_after[-1], pairs[0].labels)]


def _pair_at(node: Node) -> Pair | None:
    if node.op is ops.ASSIGN and node.requires_grad and is_tracked(node.inputs[0]):  # probs[rows, y] -= 1
        taken = node.operands[0] - node.value
        is_one_hot = np.allclose(taken, np.round(taken)) and taken.min() > -0.5 and 0.5 < taken.max() < 1.5
        return Pair(before_copies(node.inputs[0]), np.round(taken)) if is_one_hot else None
    if node.op not in (ops.SUBTRACT, ops.ADD, ops.MULTIPLY, ops.DIVIDE) or len(sources(node)) != 1:
        return None
    output = sources(node)[0]
    labels = next(source for source in node.inputs if source is not output)
    is_literal = not isinstance(labels, Node | np.ndarray | np.generic)
    if is_literal or before_moves(output).op is None or value_of(labels).size != output.value.size:
        return None
    is_one_number = output.value.size == 1
    if (
        node.op is not ops.SUBTRACT
        and (is_one_number or node.op is ops.MULTIPLY)
        and not is_named_as_labels(labels)
    ):
        return None
    if isinstance(labels, Node) and labels.op is ops.NEGATIVE:  # -y / A
        labels = labels.inputs[0]
    return Pair(output, labels)


def before_copies(node: Node) -> Node:
    while node.op is ops.COPY:
        node = node.inputs[0]
    return node


def _losses_for(pairs: list[Pair]) -> Iterator[tuple[str, Callable[[Value, Value], Value]]]:
    y = np.concatenate([np.ravel(value_of(pair.labels)) for pair in pairs])
    output = before_moves(pairs[0].output)
    outputs = np.concatenate([np.ravel(pair.output.value) for pair in pairs])
    is_curved = output.op in (ops.DIVIDE, ops.POWER, ops.WHERE, ops.ASSIGN, ops.EXP) or _has_exp_nearby(
        output
    )
    if is_normalised(output):
        yield "cross-entropy", lambda A, y: -y * np.log(A)
    elif is_curved and output.op is not ops.TANH and (outputs.min() >= 0 or output.op is ops.DIVIDE):
        yield "cross-entropy", lambda A, y: -(y * np.log(A) + (1 - y) * np.log(1 - A))
    yield "squared error", lambda A, y: (A - y) ** 2 / 2
    if np.isin(y, (-1, 1)).all() and not is_curved:
        yield "cross-entropy", lambda Z, y: np.logaddexp(0, -y * Z)
        yield "hinge loss", lambda Z, y: np.maximum(0, 1 - y * Z)
        yield "perceptron loss", lambda Z, y: np.maximum(0, -y * Z)


def _has_exp_nearby(node: Node) -> bool:
    return node.op is ops.ADD and any(source.op is ops.EXP for source in sources(node))


@np.errstate(all="ignore")
def diagnose_without_cost(steps: Sequence[Step]) -> tuple[StandardCost, Diagnosis] | None:
    """The standard cost that the gradients descend, or else the nearest, with the diagnosis against it."""
    costs = [list(islice(standard_costs(nodes), _MOST_COSTS)) for _, nodes in steps]
    tried = []
    for same in zip(*costs, strict=False):
        samples = [Sample(cost.J, gradients) for cost, (gradients, _) in zip(same, steps, strict=True)]
        name, samples = _with_fitted_penalty(same[0].name, _as_mean_if_it_is(samples))
        diagnosis = diagnose(samples, any_factor=True)
        diagnosis.findings = [found for found in diagnosis.findings if found.code != "unstable-cost"]
        tried.append((StandardCost(name, samples[0].J), diagnosis))
        if not any(_distance(diagnosis)):
            break
    return min(tried, key=lambda each: _distance(each[1]), default=None)


def _distance(diagnosis: Diagnosis) -> tuple[int, int, int]:
    unexplained = sum(found.code == "unexplained" for found in diagnosis.findings)
    return (
        unexplained,
        sum(status != "right" for status in diagnosis.status.values() if not diagnosis.spoiled),
        len(diagnosis.findings),
    )


def _as_mean_if_it_is(samples: list[Sample]) -> list[Sample]:
    """With the cost as a mean, if that is the smaller change. Then a 1/m that is missing can be named."""
    counts = Structure(samples[0].J).totals
    factor = min(
        common_factor([Sample(each.J, {node: each.gradients[node]}) for each in samples])
        for node in samples[0].gradients
    )
    m = next(
        (n for total in counts for n in total.axes if np.isclose(n * factor, (1, 2), rtol=1e-3).any()), None
    )
    if m is None:
        return samples
    with using(DEFAULT):
        return [Sample((Tensor.of(each.J) / m).named("J").node, each.gradients) for each in samples]


_PENALTIES: dict[str, tuple[Callable[[Value], Value], Callable[[Array], Array]]] = {
    "L2": (lambda W: W**2 / 2, lambda W: W),
    "L1": (np.abs, np.sign),
}


def _with_fitted_penalty(name: str, samples: list[Sample]) -> tuple[str, list[Sample]]:
    """The cost with the L2 or L1 term that the gradients have in them, if they have one."""
    rights = [SafeSweep().run({each.J: np.ones_like(each.J.value)}) for each in samples]
    for kind, (penalty, slope) in _PENALTIES.items():
        strengths = {}
        for key in samples[0].nodes:
            nodes = [each.nodes[key] for each in samples]
            yours = [
                aligned(np.asarray(each.gradients[node]), node.shape)
                for each, node in zip(samples, nodes, strict=True)
            ]
            if all(found is not None for found in yours):
                right = [
                    np.broadcast_to(found.get(node, 0.0), node.shape)
                    for found, node in zip(rights, nodes, strict=True)
                ]
                fit = _strength(
                    np.array(yours), np.array(right), np.array([slope(node.value) for node in nodes])
                )
                strengths |= {key: fit} if fit is not None else {}
        if strengths:
            with using(DEFAULT):
                terms = [
                    sum(np.sum(fit * penalty(Tensor.of(each.nodes[key]))) for key, fit in strengths.items())
                    for each in samples
                ]
                costs = [
                    (Tensor.of(each.J) + term).named("J").node
                    for each, term in zip(samples, terms, strict=True)
                ]
            return f"{name} with an {kind} penalty", [
                Sample(J, each.gradients) for J, each in zip(costs, samples, strict=True)
            ]
    return name, samples


def _strength(yours: Array, right: Array, slope: Array) -> Array | float | None:
    """The λ of yours = c * (right + λ * slope), if there is one above 0. The first axis counts the steps."""
    whole = np.ones(yours.shape[1:])
    masks = [whole]
    # The bias is often the first or the last row of the weights, and has no penalty.
    for axis in range(whole.ndim):
        for end in (0, -1) if whole.shape[axis] > 1 else ():
            masks.append(whole.copy())
            np.moveaxis(masks[-1], axis, 0)[end] = 0
    for mask in masks if yours.size > 2 and np.isfinite([yours, right]).all() else ():
        terms = np.stack([right.ravel(), (slope * mask).ravel()], axis=1)
        (factor, decay), *_ = np.linalg.lstsq(terms, yours.ravel(), rcond=None)
        size = np.abs(decay * terms[:, 1]).max()
        left = np.abs(terms @ (factor, decay) - yours.ravel()).max()
        if (
            factor > 0
            and decay > 0
            and left < 1e-3 * size
            and size > 1e-7 * np.abs(yours).max() > 10 * left * 1e-2
        ):
            return decay / factor if mask is whole else decay / factor * mask
    return None
