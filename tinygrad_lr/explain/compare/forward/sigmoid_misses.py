"""A sigmoid or a tanh that is nearly right."""

from collections.abc import Callable, Iterator

import numpy as np

from ....engine import operations as ops
from ....engine.graph import Node, ancestors
from ....engine.types import Array
from ..activations import sigmoid
from ..repair import Repair, rebuilt
from ..structure import Structure
from .formulas import Formula, is_exponential, with_what_follows
from .near_miss import Certainty, NearMiss, first_that_mends, small_edits, with_slope
from .reading import called, signed_terms, sources

SIGMOID = "1 / (1 + np.exp(-{0}))"

# What else is written with exp and a division, and is no mistake.
_OTHER_FUNCTIONS: list[Callable[[Array], Array]] = [
    np.tanh,
    lambda z: np.tanh(z / 2),
    lambda z: z * sigmoid(z),  # SiLU
    lambda z: sigmoid(z) * sigmoid(-z),
]


def sigmoid_misses(formula: Formula, graph: Structure) -> Iterator[NearMiss]:
    A, Z = formula.A, formula.Z
    sign = next(signed_terms(Z))[0]  # -1 for the Z = -X @ w of 1 / (1 + exp(-X @ w))

    def meant(z: Array) -> Array:
        return sigmoid(sign * z)

    for longer in with_what_follows(formula, graph):
        if longer.equals(meant) or any(map(longer.equals, _OTHER_FUNCTIONS)):
            return

    edits = list(small_edits(formula.nodes))
    edits.sort(key=lambda repairs: repairs[0].node.op is not ops.NEGATIVE)  # do not write --z
    if sum(map(is_exponential, formula.nodes)) > 2:
        if repairs := first_that_mends(edits, lambda repairs: formula.equals(np.tanh, repairs)):
            as_read = with_slope(A, Z, 1 - A.value**2)
            yield NearMiss("activation-formula", "This is not tanh.", repairs, Certainty.LIKELY, as_read)
        return

    whole = Repair(A, SIGMOID if sign > 0 else "1 / (1 + np.exp({0}))", (Z,))
    repairs = first_that_mends(edits, lambda repairs: formula.equals(meant, repairs)) or (whole,)
    as_read = with_slope(A, Z, sign * A.value * (1 - A.value))
    z = called(Z, "z") if sign > 0 else "z"
    if formula.equals(lambda z: meant(-z)):
        if sign < 0 and formula.equals(sigmoid):  # the sigmoid is right, and is given -z
            repairs = _without_minus(Z) or repairs
        message = f"This sigmoid is mirrored: it falls from 1 to 0 as {z} grows, where it should rise."
        yield NearMiss("mirrored-sigmoid", message, repairs, Certainty.POSSIBLE, as_read)
        return
    lowest, low, middle, high, highest = (
        formula.at(np.full(Z.shape, z)).flat[0] for z in (-60.0, -6.0, 0.0, 6.0, 60.0)
    )
    # Such as 2 * sigmoid(z), sigmoid(2 * z) or z * sigmoid(2 * z), which may well be meant.
    is_bounded = abs(lowest - low) < abs(low - middle) and abs(highest - high) < abs(high - middle)
    is_a_curve_too = (is_bounded and min(low, high) < middle < max(low, high)) or Z in sources(A)
    message = f"This is not the sigmoid: at {z} = 0 it gives {middle:.3g}, where the sigmoid gives 0.5."
    if np.isinf(middle):
        message = f"This is not the sigmoid: at {z} = 0 it divides by 0."
    elif np.isclose(middle, 0.5):
        message = f"This is not the sigmoid: at {z} = 6 it gives {high:.3g}, where the sigmoid gives 0.998."
    if not (is_a_curve_too and np.isclose(middle, 0.5) and 0 <= min(low, high) <= max(low, high) <= 1):
        certainty = Certainty.POSSIBLE if is_a_curve_too else Certainty.LIKELY
        # 1 / (1 - exp(-z)) has the derivative A * (1 - A) too, but no layer means to divide by 0.
        if np.isinf(middle) and repairs != (whole,) and next(signed_terms(Z))[1].op is ops.MATMUL:
            certainty = Certainty.IN_TRAINING
        yield NearMiss("sigmoid-formula", message, repairs, certainty, as_read)


def _without_minus(Z: Node) -> tuple[Repair, ...]:
    near = ancestors(Z, inputs=lambda node: sources(node) if node.op is not ops.MATMUL else ())[-8:]

    def is_mended(repairs: list[Repair]) -> bool:
        return all(sign > 0 for sign, _ in signed_terms(rebuilt(near, repairs)[Z]))

    return first_that_mends(small_edits(near), is_mended)
