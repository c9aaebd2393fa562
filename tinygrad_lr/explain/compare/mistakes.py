"""The table of mistakes. To add one, write a function that yields its slips, and list it in MISTAKES.

A slip makes the mistake at one place. It is named as a cause only if the learner's numbers come out.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..edges import Edge
from .bent import Slip, times
from .broadcast import broadcast
from .finding import MISTAKE, Finding
from .scene import Scene


class Mistake(NamedTuple):
    code: str
    slips: Callable[[Scene], Iterable[Slip]] | None  # None unless it is made in the backward pass
    advice: str
    stage: str = "backward"


def finding(
    code: str,
    message: str,
    line: Any = None,
    *,
    severity: str = MISTAKE,
    fix: str | None = None,
    node: Any = None,
    repairs: Iterable[Any] = (),
) -> Finding:
    """A finding of the mistake with this code. The catalogue gives its stage."""
    stage = {mistake.code: mistake.stage for mistake in MISTAKES}[code]
    return Finding(severity, stage, code, None, None, None, message, fix, node, tuple(repairs)).at(line)


def missing_average(scene: Scene) -> Iterator[Slip]:
    for part, m in product(scene.parts, scene.counts):
        if part.is_term:
            yield Slip(part.at, times(m), f"leaving 1/m out of {part.text} (m = {m:g})")


def extra_average(scene: Scene) -> Iterator[Slip]:
    totals = sorted({n for total in scene.anatomy.totals for n in (total.count, *total.axes)})
    how = "once too often" if scene.counts else "although the cost is a sum"
    for part, m in product(scene.parts, scene.counts or totals):
        if part.is_term:
            yield Slip(part.at, times(1 / m), f"dividing {part.text} by m = {m:g} {how}")
    if "extra-average" in scene.suspects:  # a loop over the layers makes the same slip in each
        for m, layers in product(scene.counts, range(2, len(scene.products) + 1)):
            yield Slip(
                scene.node, times(m**-layers), f"dividing by m = {m:g} again in each of {layers} layers"
            )


def wrong_count(scene: Scene) -> Iterator[Slip]:
    for part, m, n in product(scene.parts, scene.counts, scene.anatomy.dimensions):
        if part.is_term and n != m:
            yield Slip(part.at, times(m / n), f"dividing {part.text} by {n} in place of {m:g}")


def sign(scene: Scene) -> Iterator[Slip]:
    for part in scene.parts:
        if not part.is_half_a_square:
            yield Slip(part.at, times(-1), f"flipping the sign of {part.text}")


def extra_derivative(scene: Scene) -> Iterator[Slip]:
    for f in scene.activations:
        yield Slip(f.Z, times(f.slope), f"multiplying by the derivative of {f} once too often")
        if f.is_softplus:  # a cross-entropy written on the logits has no node for its sigmoid
            slope = 0.25 / np.cosh(f.Z.value / 2) ** 2
            yield Slip(f.Z, times(slope), "multiplying by the derivative of the sigmoid once too often")


def missing_derivative(scene: Scene) -> Iterator[Slip]:
    for f in scene.activations:
        yield Slip(f.Z, times(1), f"leaving out the derivative of {f}", reads=f.A)


def derivative_at_output(scene: Scene) -> Iterator[Slip]:
    for f in scene.activations:
        says = f"taking the derivative of {f} at its output, {f.names.get(f.A, 'A')}, in place of its input"
        yield Slip(f.Z, times(f.slope_at_output), says, reads=f.A)


def elementwise_product(scene: Scene) -> Iterator[Slip]:
    for edge in scene.products:
        user, other = edge.user, edge.user.operands[1 - edge.position]
        shapes = (scene.yours.shape, scene.yours.shape[::-1], user.operands[edge.position].shape)
        for turn, factor in product((np.asarray, np.transpose), (other, other.T)):
            if _broadcast_shape(turn(user.value), factor) in shapes:
                says = f"writing * for @ on the way back through {scene.called(user)}"
                yield Slip((edge,), partial(_entry_by_entry, turn, factor), says, reads=user)


def _entry_by_entry(turn: Callable[[Any], Any], factor: Any, gradient: Any) -> Any:
    return turn(gradient) * factor


def _broadcast_shape(a: Any, b: Any) -> tuple[int, ...] | None:
    try:
        return np.broadcast_shapes(a.shape, b.shape)
    except ValueError:
        return None


def transposed(scene: Scene) -> Iterator[Slip]:
    if scene.node.ndim > 1:
        yield Slip(scene.node, np.transpose, "transposing the right gradient")
        for mix_up in _MIX_UPS[:2]:
            yield Slip(scene.node, mix_up, "reshaping the result where it needed a transpose")
    for edge, mix_up in product(scene.products, _MIX_UPS):
        user, other = edge.user, edge.user.operands[1 - edge.position]
        how = "missing a transpose" if mix_up is np.transpose else "reshaping in place of transposing"
        says = f"{how} on the way back through {scene.called(user)}"
        if _changes(mix_up, user.operands[edge.position]):
            yield Slip((edge,), mix_up, says)
        if _changes(mix_up, other):
            yield Slip((edge,), partial(_product_with, edge, np.asarray, mix_up), says, reads=user)
        if _changes(mix_up, user.value):
            yield Slip((edge,), partial(_product_with, edge, mix_up, np.asarray), says, reads=user)


_MIX_UPS: list[Callable[[Any], Any]] = [
    lambda x: x.reshape(x.shape[::-1]).T,
    lambda x: x.T.reshape(x.shape),
    np.transpose,
]


def _changes(mix_up: Callable[[Any], Any], x: Any) -> bool:
    """Whether it scrambles this matrix and still fits into the product."""
    return x.ndim == 2 and min(x.shape) > 1 and (mix_up is np.transpose) == (x.shape[0] == x.shape[1])


def _product_with(
    edge: Edge, on_gradient: Callable[[Any], Any], on_other: Callable[[Any], Any], g: Any
) -> Any:
    user, position = edge
    operands = [x if index == position else on_other(x) for index, x in enumerate(user.operands)]
    return user.op.rules[position](on_gradient(g), user.value, *operands)


def not_summed(scene: Scene) -> Iterator[Slip]:
    for edge in scene.edges:
        user, source = edge.user, edge.user.inputs[edge.position]
        if user.op.elementwise and source.size == scene.node.size < user.size:
            axes = tuple(axis for axis, n in enumerate(user.shape) if n > 1)
            ways: dict[tuple[int, ...], str] = {
                axes: "summing over every axis",
                (): "not summing the gradient",
            }
            ways |= {(axis,): "summing along the wrong axis" for axis in axes}
            padded = (1,) * (user.ndim - source.ndim) + source.shape
            for (summed, how), m in product(ways.items(), (1, *scene.counts)):
                left = tuple(1 if axis in summed else n for axis, n in enumerate(user.shape))
                if left != padded and math.prod(left) == scene.yours.size:
                    says = f"{how}, where {scene.name} was broadcast to {user.shape}"
                    yield Slip((edge,), partial(_summed_over, edge, summed, m), says, reads=user)


def _summed_over(edge: Edge, axes: tuple[int, ...], m: float, g: Any) -> Any:
    user, position = edge
    return np.sum(user.op.rules[position](g, user.value, *user.operands) * m, axes, keepdims=True)


def missing_path(scene: Scene) -> Iterator[Slip]:
    for part in scene.branches:
        # A plain 0 also adds to a gradient that some other mistake has put out of shape.
        is_last = all(user.inputs[position] is scene.node for user, position in part.at)  # type: ignore[union-attr]
        yield Slip(part.at, _nothing if is_last else np.zeros_like, f"leaving out {part.text}")


def _nothing(gradient: Any) -> Any:
    return gradient.dtype.type(0)


def scaled(scene: Scene) -> Iterator[Slip]:
    """The places only: the factor is fitted to the learner's numbers once all else has failed."""
    for part in scene.parts:
        if part.is_term:
            yield Slip(part.at, times(1), f"multiplying {part.text} by")


# The most specific first, as that is the order in which causes are listed.
# fmt: off
MISTAKES = [
    Mistake("broadcast", broadcast, "Give the labels the shape of the predictions, with reshape."),
    Mistake("not-summed", not_summed,
        "A value that is used for every example gets the sum of their gradients."),
    Mistake("elementwise-product", elementwise_product,
        "The gradient of a matrix product is a matrix product: use @ or np.dot."),
    Mistake("transposed", transposed,
        "A gradient is laid out like its value, and only .T swaps rows and columns."),
    Mistake("extra-derivative", extra_derivative,
        "The chain rule applies it once, and with a cross-entropy it has already cancelled: dZ = A - y."),
    Mistake("missing-derivative", missing_derivative, "For A = f(Z), the chain rule gives dZ = dA * f'(Z)."),
    Mistake("derivative-at-output", derivative_at_output,
        "Pass it Z, or write it in terms of A: A * (1 - A) for the sigmoid, 1 - A**2 for tanh."),
    Mistake("missing-path", missing_path,
        "A value that is used in several places gets the sum of their gradients."),
    Mistake("missing-average", missing_average, "The cost is a mean, so its gradient has a 1/m too."),
    Mistake("extra-average", extra_average, "Divide by m exactly as often as the cost does."),
    Mistake("wrong-count", wrong_count, "Check which axis of the shape counts the examples."),
    Mistake("sign", sign, "Look for a lost minus, or for y - A in place of A - y."),
    Mistake("scaled", scaled, "Look for a constant that is in the cost or in your formula, but not in both."),
    Mistake("shapes-do-not-fit", None, "Print the shapes, and see which side needs a .T.", "forward"),
]
# fmt: on
