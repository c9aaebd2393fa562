"""Two rules again, in a form that keeps its digits far from 0. The table has the ones that textbooks give."""

import numpy as np

from .. import operations as ops
from ..core.operation import Operation, Rule
from ..types import Array, Value

# Past this size of u, a third of the digits of 1 - sigmoid(u) are lost: 12.0 in float64, 5.3 in float32.
_LIMITS = {np.dtype(code): -float(np.log(np.finfo(code).eps)) / 3 for code in "efdg"}


def is_large(u: Array, factor: int = 1) -> bool:
    """Whether sigmoid(factor * u) is so near 0 or 1, anywhere, that textbook formulas lose digits."""
    limit = _LIMITS.get(u.dtype)
    if limit is None or u.size == 0:
        return False
    u = u.ravel("K")  # in the order of its memory, which needs no copy
    return not -limit <= factor * u.item(u.argmin()) <= factor * u.item(u.argmax()) <= limit


def _sigmoid(u: Value) -> Value:
    return 1 / (1 + np.exp(-u))


def _tanh(g: Value, out: Value, x: Value) -> Value:
    """1 - tanh(x)**2 cancels to 0 where the slope is small. The same slope is 4 σ(2x) σ(-2x)."""
    if not is_large(x.value if hasattr(x, "node") else x, 2):
        return g * (1 - out**2)
    return g * 4 * _sigmoid(2 * x) * _sigmoid(-2 * x)


def _logaddexp(g: Value, a: Value, b: Value) -> Value:
    """The slope in a. exp(a - out) is NaN for an infinite a, and its own slope cancels for a large one."""
    b_less_a = -a if type(b) is int and b == 0 else b - a
    return g * (1 / (1 + np.exp(b_less_a)))


PRECISE_RULES: dict[Operation, tuple[Rule, ...]] = {
    ops.TANH: (_tanh,),
    ops.LOGADDEXP: (lambda g, out, a, b: _logaddexp(g, a, b), lambda g, out, a, b: _logaddexp(g, b, a)),
}
