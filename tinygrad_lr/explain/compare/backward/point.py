"""The learner's gradients beside the right ones, at one value of the parameters."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....engine import operations as ops
from ....engine.arrays import as_floats
from ....engine.graph import Node
from ....engine.safe_sweep import SafeSweep
from ....engine.stable import starts_pattern
from ....engine.types import Array, Shape
from ...edges import op_of
from ..activations import SATURATED
from ..sample import Sample
from .conventions import Conventions, guard_removals
from .faulty_sweep import FaultySweep, Slip
from .rounding import MARGIN, Noise, Squares

RIGHT, WRONG, INHERITED, UNRELIABLE = "right", "wrong", "inherited", "unreliable"


class Verdict(NamedTuple):
    status: str
    error: float  # the largest, in the learner's units
    factor: float = 1  # m for a gradient that is written per example
    reason: str = ""  # why it is unreliable


def aligned(values: Array, shape: Shape) -> Array | None:
    """The values in this shape, if only axes of length 1 were added or dropped. (n, 1) is not (1, n)."""
    same = values.shape == shape or (
        values.ndim != len(shape) and values.squeeze().shape == tuple(n for n in shape if n != 1)
    )
    return values.reshape(shape) if same else None


def largest(values: Array) -> float:
    """The size of the largest finite entry."""
    sizes = np.abs(values)
    top = float(sizes.max(initial=0))
    return top if np.isfinite(top) else float(np.max(sizes, initial=0, where=np.isfinite(sizes)))


def _lowest_precision(values: list[Array]) -> np.finfo:
    kinds = {x.dtype for x in values if isinstance(x, np.ndarray | np.generic) and x.dtype.kind == "f"}
    return np.finfo(min({*kinds, np.dtype(float)}, key=lambda kind: kind.itemsize))


class Point:
    """One sample, judged under one choice of the conventions."""

    def __init__(self, sample: Sample, conventions: Conventions) -> None:
        self.sample, self.conventions = sample, conventions
        if conventions.ignores_guards:
            sample = sample.repaired(guard_removals(sample.graph.written))
        self.J, self.graph, self.nodes = sample.J, sample.graph, sample.nodes
        self.yours = {name: as_floats(sample.gradients[node]) for name, node in self.nodes.items()}

        operands = [x for node in self.graph.written for x in node.operands]
        self.precision = _lowest_precision([*self.yours.values(), *operands])
        self.tolerance = max(float(self.precision.eps) ** 0.5, 1e-6)

        self._sound: dict[tuple[Node, int], Array] = {}
        self._after = {name: self.graph.after(node) for name, node in self.nodes.items()}
        self._noise: dict[bool, dict[Node, Array]] = {}
        self.right = {name: self.swept(name, ()) for name in self.nodes}
        self.factors = {name: self.graph.factors(node) for name, node in self.nodes.items()}
        self.verdicts = {name: self._judge(name) for name in self.nodes}

    def swept(self, name: str, slips: Sequence[Slip], kind: type[FaultySweep] = FaultySweep) -> Array:
        """The gradient that comes out when these slips are made."""
        sweep = kind(self.graph, self._after[name], slips, self.conventions.tie, self._sound)
        return sweep.gradient_at(self.nodes[name])

    def builds_on(self, name: str, other: str) -> bool:
        return name != other and self.nodes[other] in self._after[name]

    def noise(self, name: str) -> Array:
        """How far rounding could move each entry."""
        node = self.nodes[name]
        routes = not any(node in inside for inside in self.graph.bypassed.values())
        if routes not in self._noise:
            sweep = Noise(self.graph.swept, self._plain(SafeSweep(), routes), self.precision)
            self._noise[routes] = self._plain(sweep, routes, seed=0)
        variance = np.broadcast_to(self._noise[routes].get(node, 0.0), node.shape)
        # The squares of a saturated softmax overflow, and then a generous guess has to do.
        guess = self.tolerance**0.5 * largest(self.right[name])
        guess += MARGIN**2 * float(self.precision.eps) * max(map(largest, self.right.values()))
        noise = np.where(np.isfinite(variance), MARGIN * np.sqrt(variance), guess) + self.precision.tiny
        layers = self.graph.activations
        if any(largest(layer.Z.value) > SATURATED for layer in layers):
            noise += float(self.precision.tiny) ** 0.5  # below this, a square on the way underflows
            if len(layers) > 1:  # one slope that is all rounding multiplies another
                noise += 2 * MARGIN * self.precision.eps * largest(self.right[name])
        return noise

    def _plain(self, sweep: SafeSweep, routes: bool, seed: int = 1) -> dict[Node, Array]:
        sweep.takes_routes = routes
        return sweep.run({self.J: np.full_like(self.J.value, seed)})

    @cached_property
    def textbook(self) -> dict[Node, Array]:
        """Every node's gradient by the plain chain rule."""
        return self._plain(SafeSweep(), routes=False)

    @cached_property
    def _term_sizes(self) -> dict[Node, Array]:
        return self._plain(Squares(), routes=True)

    def overflows(self, name: str) -> bool:
        """Whether right code, written as the textbook has it, could give NaN or infinity here."""
        return self._forward_overflows or not np.isfinite(self.textbook.get(self.nodes[name], 0)).all()

    @cached_property
    def _forward_overflows(self) -> bool:
        # The sigmoid's slope is often written with the square of the exponential.
        squares = (node.value**2 for node in self.graph.written if starts_pattern(node))
        return not all(np.isfinite(values).all() for values in (self.J.value, *squares))

    @cached_property
    def _hidden_overflow(self) -> bool:
        """Whether plain NumPy loses a layer such as softmax or log(1 + exp(Z)), unlike the engine."""
        softmaxes = {f.A for f in self.graph.activations if f.mixes}
        for node in self.graph.bypassed:
            if node in softmaxes:
                is_lost = not np.allclose(self.graph.in_plain_numpy[node], node.value, atol=self.tolerance)
            else:
                is_log = node.op in (ops.LOG, ops.LOG1P)
                is_lost = is_log and not np.isfinite(op_of(node).forward(*node.operands)).all()
            if is_lost and self.graph.feeds_a_rule(node):
                return True
        return False

    @cached_property
    def _far_above_rounding(self) -> float:
        """An error that needs no closer look. There is none in float32, in saturation, or near a kink."""
        nodes = self.graph.written
        has_kinks = any(
            node.op in (ops.MAXIMUM, ops.MINIMUM, ops.MAX, ops.ABSOLUTE, ops.WHERE) for node in nodes
        )
        is_saturated = self.graph.bypassed or any(
            largest(f.Z.value) > SATURATED for f in self.graph.activations
        )
        if self.precision.bits < 64 or has_kinks or is_saturated:
            return np.inf
        return 1e-7 * max(1, *(largest(node.value) for node in nodes)) ** 2

    def error(self, name: str, factor: float) -> float:
        right = self.right[name] * np.float64(factor)
        yours = aligned(self.yours[name], right.shape)
        return (
            np.inf if yours is None else float(np.where(yours == right, 0, abs(yours - right)).max(initial=0))
        )

    def _judge(self, name: str) -> Verdict:
        right = self.right[name]
        yours = aligned(self.yours[name], right.shape)
        if yours is None:
            return Verdict(WRONG, np.inf)
        factors = sorted(self.factors[name], key=lambda factor: largest(yours - right * factor))
        verdicts = []
        for factor in factors:
            status, reason = self._status(name, np.divide(yours, factor, dtype=float))
            verdicts.append(Verdict(status, self.error(name, factor), factor, reason))
            if status == RIGHT:
                break
        return min(verdicts, key=lambda verdict: (RIGHT, UNRELIABLE, WRONG).index(verdict.status))

    def _status(self, name: str, yours: np.ndarray) -> tuple[str, str]:
        right, node = self.right[name], self.nodes[name]
        # A small entry has its own small tolerance, whatever the size of its neighbours.
        allowed = np.minimum(self.tolerance * largest(right), max(self.tolerance, 1e-3) * np.abs(right))
        error = np.where(yours == right, 0, np.abs(yours - right))
        if (error <= allowed).all():
            return RIGHT, ""

        if np.isnan(self.J.value).any():
            return UNRELIABLE, "the forward pass gives NaN"
        if self._hidden_overflow:
            return UNRELIABLE, "in plain NumPy, a layer of the forward pass overflows"
        finite = np.isfinite(yours) & np.isfinite(right)
        if not (np.isfinite(yours).all() or self.overflows(name)):
            return WRONG, ""
        if largest(error) > max(1e-3 * largest(right), self._far_above_rounding):
            return WRONG, ""
        noise = self.noise(name)
        if (finite & (error > allowed + noise)).any():
            strayed = np.nan_to_num(np.abs(self.textbook.get(node, 0) - right), posinf=0)
            if (finite & (error > allowed + noise + 2 * strayed)).any():
                return WRONG, ""
            return UNRELIABLE, "the textbook chain rule loses its digits in saturation"
        if not np.isfinite(error).all():
            return UNRELIABLE, "the textbook formulas give NaN or infinity"
        # At an optimum the gradient is all rounding, yet the terms that cancel in it have been checked.
        terms = max(largest(right), largest(self._term_sizes.get(node, np.zeros(()))) ** 0.5)
        if (error <= allowed + 0.01 * terms).all():
            return RIGHT, ""
        return UNRELIABLE, "rounding, in saturation or at a kink, is as large as the gradient"

    def is_all_rounding(self, name: str) -> bool:
        """Whether the gradient says nothing, as db does at W = 0 when the classes are balanced."""
        return bool((np.abs(self.right[name]) <= self.noise(name)).all())

    def is_slightly_off(self, name: str) -> bool:
        """Whether a gradient that passed still differs by more than rounding, as with a small L2 term."""
        verdict, right = self.verdicts[name], self.right[name]
        has_terms = self.nodes[name].op is None and len(self.graph.uses.get(self.nodes[name], ())) > 1
        # Data in float32 widens the tolerance, but with float64 weights the sums are in float64.
        eps = _lowest_precision([self.yours[name], right, self.nodes[name].value]).eps
        if not has_terms or verdict.error <= 30 * eps * verdict.factor * largest(right):
            return False
        yours = self.yours[name].reshape(right.shape) / verdict.factor
        return bool((np.abs(yours - right) > self.noise(name) * float(eps / self.precision.eps)).any())

    def reproduces(self, name: str, predicted: Array, factor: float = 1) -> bool:
        """Whether the learner's numbers are these, times the factor."""
        yours, right = self.yours[name], aligned(self.right[name], self.yours[name].shape)
        ours = aligned(predicted, yours.shape)
        # Where the shape is the evidence, the entries may be all rounding, as softmax's dZ.sum(axis=1) is.
        floor = 100 * self.precision.eps * factor * largest(self.right[name]) if right is None else 0
        if ours is None or _plainly_differ(yours, ours, factor, floor):
            return False
        ours = ours * np.float64(factor)
        error = np.abs(yours - ours)
        if not np.isfinite(error).all():
            theirs, finite = np.isfinite(yours), np.isfinite(error)
            if (theirs != np.isfinite(ours)).any() and not (self.overflows(name) and finite.any()):
                return False
            error, ours = np.where(finite, error, 0), np.where(finite, ours, 0)
        # Being close is not enough: it must account for the difference from the right gradient.
        differs = self.verdicts[name].status == WRONG or self.is_slightly_off(name)
        if right is not None and differs and largest(error) > 0.05 * self.verdicts[name].error:
            return False
        size = largest(ours)
        allowed = self.tolerance * (np.abs(ours) + 0.01 * size) + floor
        if (error <= allowed).all():
            return True
        if largest(error) > 0.02 * size:
            return False
        noise = self.noise(name) * max(factor, size / (largest(self.right[name]) or np.inf))
        return bool((error <= allowed + (noise.max() if right is None else noise.reshape(yours.shape))).all())


def _plainly_differ(yours: Array, predicted: Array, factor: float, floor: float) -> bool:
    """A quick look at the first few entries, which turns most guesses away."""
    theirs, ours = yours.flat[:256], predicted.flat[:256] * factor
    gap = largest(theirs - ours) - floor
    return gap > 0.05 * largest(theirs) and (yours.size <= 256 or gap > 0.05 * factor * largest(predicted))
