"""The operations that logistic regression needs. To add an operation, add a row like these.

A row has a name, a NumPy function, a formula, and then one rule for each input. A rule is the chain rule for
one step. It gets g, the gradient of the cost with respect to the result `out`, and returns the gradient with
respect to its input. For out = log(x), the derivative is 1 / x, so the rule returns g / x.

A row is called like a function. With the row below, SQRT(t) works on a Tensor t, and so does its gradient.

    SQRT = Operation("sqrt", np.sqrt, "np.sqrt({0})", lambda g, out, x: g / (2 * out))
"""

import operator

import numpy as np

from .node import Array, Shape, Value
from .operation import Operation

# fmt: off
EXP = Operation("exp", np.exp, "np.exp({0})",
    lambda g, out, x: g * out)
LOG = Operation("log", np.log, "np.log({0})",
    lambda g, out, x: g / x)
NEGATIVE = Operation("negative", operator.neg, "-{0}",
    lambda g, out, x: -g)
ADD = Operation("add", operator.add, "{0} + {1}",
    lambda g, out, a, b: g,
    lambda g, out, a, b: g)
SUBTRACT = Operation("subtract", operator.sub, "{0} - {1}",
    lambda g, out, a, b: g,
    lambda g, out, a, b: -g)
MULTIPLY = Operation("multiply", operator.mul, "{0} * {1}",
    lambda g, out, a, b: g * b,
    lambda g, out, a, b: g * a)
DIVIDE = Operation("divide", operator.truediv, "{0} / {1}",
    lambda g, out, a, b: g / b,
    lambda g, out, a, b: -g * out / b)  # the derivative is -a / b**2, which is -out / b
# For out = A @ B, the rules are dA = g @ B.T and dB = A.T @ g. NumPy's .mT is .T for a stack of matrices too.
MATMUL = Operation("matmul", np.matmul, "{0} @ {1}",
    lambda g, out, a, b: g @ b.mT if a.ndim > 1 and b.ndim > 1 else _left_of_vectors(g, a, b),
    lambda g, out, a, b: a.mT @ g if a.ndim > 1 and b.ndim > 1 else _right_of_vectors(g, a, b),
    shape=lambda a, b: (*np.broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], *b[1:][-1:]))
TRANSPOSE = Operation("transpose", lambda x, axes: x.transpose(axes), "{0}.transpose({1})",
    lambda g, out, x, axes: g.T if axes is None else g.transpose(np.argsort(axes).tolist()),
    settings=("axes",), moves=True)
# Each entry adds to the sum in the same way, so each gets the same gradient: g, repeated.
SUM = Operation("sum", lambda x, axis, keepdims: np.add.reduce(x, axis, keepdims=keepdims),
    "{0}.sum(axis={1}, keepdims={2})",
    lambda g, out, x, axis, keepdims: BROADCAST_TO(with_axis(g, axis, keepdims), x.shape),
    settings=("axis", "keepdims"), shape=lambda x, axis, keepdims: reduced_shape(x, axis, keepdims))
BROADCAST_TO: Operation = Operation("broadcast_to", lambda x, shape: _repeated(x, shape),
    "np.broadcast_to({0}, {1})",
    lambda g, out, x, shape: g,  # the sweep adds up the repeats
    settings=("shape",), moves=True)
# fmt: on


# The rest of this file only lines up shapes. Skip it on a first reading.


def with_axis(reduced: Value, axis: int | Shape | None, keepdims: bool) -> Value:
    """Put back the axes that a sum removed, with length 1, so that it broadcasts against its input."""
    return reduced if keepdims or axis is None or axis == 0 else np.expand_dims(reduced, axis)


def reduced_shape(shape: Shape, axis: int | Shape | None, keepdims: bool) -> Shape:
    """The shape of a sum along `axis`."""
    summed = np.arange(len(shape)) if axis is None or not shape else np.mod(axis, len(shape)).ravel()
    if keepdims:
        return tuple(1 if at in summed else length for at, length in enumerate(shape))
    return tuple(length for at, length in enumerate(shape) if at not in summed)


def _repeated(x: Array, shape: Shape) -> Array:
    """np.broadcast_to, which is slow for one number. With strides of 0, every entry is that number."""
    if isinstance(x, np.generic):
        return np.ndarray(shape, x.dtype, x, strides=(0,) * len(shape))
    return np.broadcast_to(x, shape)


def _left_of_vectors(g: Value, a: Value, b: Value) -> Value:
    """The gradient of a in a @ b, where a or b is a vector and so has no transpose."""
    if b.ndim == 1:
        return g * b if a.ndim == 1 else g[..., None] * b
    return b @ g if b.ndim == 2 else (b @ g[..., None])[..., 0]


def _right_of_vectors(g: Value, a: Value, b: Value) -> Value:
    """The same for the gradient of b."""
    if a.ndim == 1:
        return g * a if b.ndim == 1 else a[:, None] * g[..., None, :]
    return a.T @ g if a.ndim == 2 else (g[..., None, :] @ a)[..., 0, :]
