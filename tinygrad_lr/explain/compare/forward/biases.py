"""A bias that the forward pass subtracts, or leaves out."""

from collections.abc import Iterable, Iterator

from ....engine import operations as ops
from ....engine.graph import Node
from ..repair import Repair
from ..structure import Structure
from .near_miss import Certainty, NearMiss, keeping_value
from .other_costs import hinges
from .reading import (
    before_moves,
    called,
    signed_terms,
    sources,
)


def bias_misses(graph: Structure) -> Iterator[NearMiss]:
    """A bias whose sign is not that of the product, as in exp(-w @ x + b)."""
    if hinges(graph):  # a support vector machine is often written with w @ x - b
        return
    for node in graph.written:
        if node.op not in (ops.ADD, ops.SUBTRACT) or len(sources(node)) != 2:
            continue
        product, bias = node.inputs
        if before_moves(bias).op is not None or product not in graph.sees_data:
            continue
        sign, term = next(signed_terms(product))
        if term.op in (ops.MATMUL, ops.MULTIPLY) and (sign > 0) != (node.op is ops.ADD):
            repair = Repair(node, "{0} + {1}" if sign > 0 else "{0} - {1}", (product, bias))
            b = called(before_moves(bias), "the bias")
            message = f"The model subtracts {b}, but the gradient is that of a model that adds it."
            if sign < 0:
                message = f"The minus covers the product but not {b}. It must cover both."
            yield NearMiss("bias-sign", message, (repair,), Certainty.POSSIBLE, (keeping_value(repair),))


def missing_biases(graph: Structure, parameters: Iterable[Node]) -> Iterator[NearMiss]:
    """A parameter that has a gradient and is not in the cost, for each product that it could be added to."""
    for bias in parameters:
        if bias.op is not None or bias in graph.uses:
            continue
        for product in graph.written:
            if product.op is ops.MATMUL and _has_no_bias(product, graph) and _fits(bias, product):
                repair = Repair(product, "{0} + {1}", (product, bias))
                b = called(bias, "the bias")
                message = f"This leaves out {b}, though the gradients are those of a model that adds it."
                yield NearMiss(
                    "missing-bias", message, (repair,), Certainty.POSSIBLE, (keeping_value(repair),)
                )


def _has_no_bias(product: Node, graph: Structure) -> bool:
    is_layer = any(before_moves(source).op is None for source in sources(product))
    users = [edge.user for edge in graph.uses[product]]
    has_bias = any(user.op in (ops.ADD, ops.SUBTRACT) and len(sources(user)) == 2 for user in users)
    return is_layer and product in graph.sees_data and not has_bias


def _fits(bias: Node, product: Node) -> bool:
    ends = zip(reversed(bias.shape), reversed(product.shape), strict=False)
    return len(bias.shape) <= len(product.shape) and all(own in (1, other) for own, other in ends)
