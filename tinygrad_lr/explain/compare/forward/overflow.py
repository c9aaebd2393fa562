"""A cost that is NaN or infinite: in plain NumPy only, or in any way of computing it."""

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node
from ....engine.types import Array
from ..activations import sigmoid
from ..finding import Finding
from ..mistakes import finding
from ..repair import Repair
from ..structure import Structure
from .cross_entropy import CrossEntropy
from .formulas import formulas
from .reading import before_moves, called, number_in, sources


def unstable_cost(graph: Structure) -> Finding | None:
    """The cost is a number, but NumPy's rounding loses it on the way."""
    plain = graph.in_plain_numpy
    if np.isfinite(plain.get(graph.J, 0)).all() or not np.isfinite(graph.J.value).all():
        return None
    first = next(node for node, value in plain.items() if node.op is not ops.EXP and _is_lost(node, value))
    lost = f"In NumPy the cost is {plain[graph.J].item()}, though it is really {graph.J.value.item():.4g}."
    formula_of = {formula.A: formula for formula in formulas(graph)}
    logs = CrossEntropy(graph.J).logs
    formula = formula_of.get(before_moves(logs[0].A)) if logs else formula_of.get(first)

    if formula is None:
        why = "An exp overflows. np.logaddexp(0, z) is log(1 + exp(z)), and never does."
        return finding("unstable-cost", f"{lost} {why}", first.line, node=first, repairs=_softplus(first))
    z, reach = called(formula.Z, "z"), float(np.abs(formula.Z.value).max())
    if formula.mixes:
        why = (
            f"The scores reach {reach:.3g} in size, so softmax overflows or rounds to 0. "
            f"Subtract each example's largest score from {z}, and write the log of softmax as "
            f"{z} - log(sum(exp({z})))."
        )
        return finding("unstable-cost", f"{lost} {why}", first.line, node=first)
    why = (
        f"The sigmoid's input reaches {reach:.3g} in size, so it rounds to exactly 0 or 1, and the cost "
        f"takes log(0). Write log(sigmoid({z})) as -np.logaddexp(0, -{z}), and log(1 - sigmoid({z})) "
        f"as -np.logaddexp(0, {z})."
    )
    repairs = []
    for log in logs:
        own = formula_of.get(before_moves(log.A))
        if own and log.node.shape == own.Z.shape:
            rises = own.equals(sigmoid) == (log.label == 1)
            repairs.append(Repair(log.node, f"-np.logaddexp(0, {'-' * rises}{{0}})", (own.Z,)))
    repairs = repairs if len(repairs) == len(logs) else []
    return finding("unstable-cost", f"{lost} {why}", first.line, node=first, repairs=repairs)


def _is_lost(node: Node, plain: Array) -> bool:
    return bool(np.any(np.isfinite(node.value) & ~np.isfinite(plain)))


def _softplus(log: Node) -> list[Repair]:
    inner = log.inputs[0]
    if log.op is ops.LOG and inner.op is ops.ADD and number_in(inner) == 1:
        inner = sources(inner)[0]
    is_softplus = log.op in (ops.LOG, ops.LOG1P) and inner.op is ops.EXP
    return [Repair(log, "np.logaddexp(0, {0})", (inner.inputs[0],))] if is_softplus else []


def non_finite_cost(J: Node) -> Finding | None:
    """Where the NaN or the infinity in the cost comes from."""
    if np.isfinite(J.value).all():
        return None
    node = J
    while spoiled := [x for x in node.inputs if isinstance(x, Node) and not np.isfinite(x.value).all()]:
        node = spoiled[0]
    where = node.name or (f"the result of {node.op.name}" if node.op else "an input")
    message = f"The cost is {J.value.item()}. The first non-finite value is {where}{_why(node)}."
    return finding("non-finite-cost", message, node.line, node=node)


def _why(node: Node) -> str:
    if node.op in (ops.LOG, ops.SQRT):
        return f": it takes the {node.op.name} of {np.min(node.operands[0]):.3g}"
    if node.op is ops.DIVIDE and not np.all(node.operands[1]):
        return ": it divides by 0"
    return ": it overflows" if node.op in (ops.EXP, ops.POWER, ops.MULTIPLY, ops.MATMUL) else ""
