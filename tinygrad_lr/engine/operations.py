"""The rest of the table of operations. core/table.py has the first rows, and says how to read one.

Rules are ordinary NumPy. On arrays they give numbers. On Tensors they give a graph, for second derivatives
and for the compiler. On symbols they give a formula. So write a rule only with operations that have a row.
"""

import operator
from functools import cache

import numpy as np

from .core.operation import Operation
from .core.table import (
    ADD,
    BROADCAST_TO,
    DIVIDE,
    EXP,
    LOG,
    MATMUL,
    MULTIPLY,
    NEGATIVE,
    SUBTRACT,
    SUM,
    TRANSPOSE,
    reduced_shape,
    with_axis,
)
from .types import Array, Axis, Key, Shape, Value

# fmt: off
# Entry by entry.
POWER = Operation("power", operator.pow, "{0} ** {1}",
    lambda g, out, x, p: _power_base(g, x, p),
    lambda g, out, x, p: g * out * np.log(x + (x == 0)))  # 0**p is flat in p
SQRT = Operation("sqrt", np.sqrt, "np.sqrt({0})", lambda g, out, x: g / (2 * out))
# The square root in a norm or a standard deviation. Like abs, these have slope 0 at 0.
ROOT = Operation("root", np.sqrt, "np.sqrt({0})", lambda g, out, x: np.where(out == 0, 0, g / (2 * out)))
ABSOLUTE = Operation("absolute", np.abs, "np.abs({0})", lambda g, out, x: g * np.sign(x))
TANH = Operation("tanh", np.tanh, "np.tanh({0})", lambda g, out, x: g * (1 - out**2))
SIN = Operation("sin", np.sin, "np.sin({0})", lambda g, out, x: g * np.cos(x))
COS = Operation("cos", np.cos, "np.cos({0})", lambda g, out, x: -g * np.sin(x))
EXPM1 = Operation("expm1", np.expm1, "np.expm1({0})", lambda g, out, x: g * np.exp(x))
LOG1P = Operation("log1p", np.log1p, "np.log1p({0})", lambda g, out, x: g / (1 + x))
LOGADDEXP = Operation("logaddexp", lambda a, b: _logaddexp(a, b), "np.logaddexp({0}, {1})",
    lambda g, out, a, b: g * np.exp(a - out),
    lambda g, out, a, b: g * np.exp(b - out))
ASTYPE = Operation("astype", lambda x, dtype: x.astype(dtype), "{0}.astype({1})",
    lambda g, out, x, dtype: g, settings=("dtype",))

# Choosing. Ties share the gradient equally.
MAXIMUM = Operation("maximum", np.maximum, "np.maximum({0}, {1})",
    lambda g, out, a, b: _share(g, a > b, a == b),
    lambda g, out, a, b: _share(g, b > a, a == b), selects=True)
MINIMUM = Operation("minimum", np.minimum, "np.minimum({0}, {1})",
    lambda g, out, a, b: _share(g, a < b, a == b),
    lambda g, out, a, b: _share(g, b < a, a == b), selects=True)
WHERE = Operation("where", np.where, "np.where({0}, {1}, {2})",
    None,
    lambda g, out, condition, a, b: np.where(condition, g, 0),
    lambda g, out, condition, a, b: np.where(condition, 0, g), selects=True)
MAX = Operation("max", lambda x, axis, keepdims: np.maximum.reduce(x, axis, keepdims=keepdims),
    "{0}.max(axis={1}, keepdims={2})",
    lambda g, out, x, axis, keepdims: _share_of_largest(g, out, x, axis, keepdims),
    settings=("axis", "keepdims"), shape=reduced_shape, selects=True)

# Along an axis, and on matrices.
CUMSUM = Operation("cumsum", lambda x, axis: x.cumsum(axis), "{0}.cumsum({1})",
    lambda g, out, x, axis: np.flip(np.flip(g, axis).cumsum(axis), axis),
    settings=("axis",), shape=lambda x, axis: x)
SOLVE: Operation = Operation("solve", np.linalg.solve, "np.linalg.solve({0}, {1})",
    lambda g, out, a, b: -SOLVE(a.mT, g) @ out.mT,
    lambda g, out, a, b: SOLVE(a.mT, g),
    shape=lambda a, b: (*np.broadcast_shapes(a[:-2], b[:-2]), *b[-2:]))

# Moving entries around. Each part of an index is one setting.
RESHAPE = Operation("reshape", lambda x, shape: x.reshape(shape), "{0}.reshape({1})",
    lambda g, out, x, shape: g.reshape(x.shape), settings=("shape",), moves=True)
INDEX = Operation("index", lambda x, *key: x[key], "{0}[{rest}]",
    lambda g, out, x, *key: SCATTER(g, x.shape, *key), moves=True, selects=True)
SCATTER: Operation = Operation("scatter", lambda values, shape, *key: _scatter(values, shape, key),
    "scatter({0}, {rest})",
    lambda g, out, values, shape, *key: g[key],
    shape=lambda values, shape, *key: shape, selects=True)
ASSIGN: Operation = Operation("assign", lambda x, values, *key: _assign(x, values, key),
    "assign({0}, {1}, {rest})",
    lambda g, out, x, values, *key: ASSIGN(g, 0, *key),
    lambda g, out, x, values, *key: _share_of_assigned(g, key),
    shape=lambda x, values, *key: x, selects=True)
# A node never changes, so a copy can share its array, if that is laid out in rows as NumPy's copy would be.
COPY = Operation("copy", lambda x: x if x.base is None and x.flags.c_contiguous else x.copy(), "{0}",
    lambda g, out, x: g, moves=True)

# These pass no gradient. Steps and truth values are plain arrays, except while tl.jit traces them.
DETACH = Operation("detach", lambda x: x, "{0}", None)
LESS = Operation("less", np.less, "{0} < {1}", None, None)
LESS_EQUAL = Operation("less_equal", np.less_equal, "{0} <= {1}", None, None)
GREATER = Operation("greater", np.greater, "{0} > {1}", None, None)
GREATER_EQUAL = Operation("greater_equal", np.greater_equal, "{0} >= {1}", None, None)
EQUAL = Operation("equal", np.equal, "{0} == {1}", None, None)
NOT_EQUAL = Operation("not_equal", np.not_equal, "{0} != {1}", None, None)
AND = Operation("bitwise_and", np.bitwise_and, "{0} & {1}", None, None)
OR = Operation("bitwise_or", np.bitwise_or, "{0} | {1}", None, None)
INVERT = Operation("invert", np.invert, "~{0}", None)
SIGN = Operation("sign", np.sign, "np.sign({0})", None)
ISNAN = Operation("isnan", np.isnan, "np.isnan({0})", None)
ISFINITE = Operation("isfinite", np.isfinite, "np.isfinite({0})", None)
# fmt: on

_FIRST_ROWS = (ADD, BROADCAST_TO, DIVIDE, EXP, LOG, MATMUL, MULTIPLY, NEGATIVE, SUBTRACT, SUM, TRANSPOSE)
OPERATIONS = {op.name: op for op in (*_FIRST_ROWS, *globals().values()) if isinstance(op, Operation)}


@cache
def concatenation(count: int) -> Operation:
    """The row that joins `count` arrays. Each gets back its own piece of the gradient."""

    def piece(position: int, g: Value, *operands: Value) -> Value:
        *arrays, axis = operands
        start = sum(array.shape[axis] for array in arrays[:position])
        return g[(slice(None),) * axis + (slice(start, start + arrays[position].shape[axis]),)]

    def shape(*given: Value) -> Shape:
        *shapes, axis = given
        return (*shapes[0][:axis], sum(each[axis] for each in shapes), *shapes[0][axis + 1 :])

    inputs = ", ".join(f"{{{position}}}" for position in range(count))
    return Operation(
        "concatenate",
        lambda *operands: np.concatenate(operands[:-1], operands[-1]),
        f"np.concatenate([{inputs}], {{{count}}})",
        *(lambda g, out, *operands, at=at: piece(at, g, *operands) for at in range(count)),
        settings=("axis",),
        shape=shape,
    )


def _power_base(g: Value, x: Value, p: Value) -> Value:
    # x**0 is flat even at x = 0, where p * x**(p - 1) would be 0 * inf.
    if type(p) in (int, float):
        return g * 0 if p == 0 else g * 2 * x if p == 2 else g * p * x ** (p - 1)
    return g * p * x ** np.where((p == 0) & (x == 0), 1, p - 1.0)


def softplus_excess(u: Array) -> Array:
    """How far log(1 + exp(u)) lies above max(u, 0). It is the same for u and -u."""
    return np.log1p(np.exp(np.copysign(u, -1.0)))


def _logaddexp(a: Value, b: Value) -> Array:
    if type(a) is int and a == 0:  # these few calls are faster than np.logaddexp
        return softplus_excess(b) + np.maximum(b, 0)
    return np.logaddexp(a, b)


def _share(g: Value, wins: Value, ties: Value) -> Value:
    return np.where(ties, g / 2, np.where(wins, g, 0))


def _share_of_largest(g: Value, out: Value, x: Value, axis: Axis, keepdims: bool) -> Value:
    winners = x == with_axis(out, axis, keepdims)
    return np.where(winners, with_axis(g, axis, keepdims) / SUM(winners, axis, True), 0)


def _may_repeat(key: Key) -> bool:
    """Whether the index has an array of positions, which can name an entry twice."""
    return any(np.ndim(part) and getattr(part, "dtype", None) != np.dtype(bool) for part in key)


def add_at(total: Array, key: Key, values: Array) -> None:
    if _may_repeat(key):
        np.add.at(total, key, values)  # unlike +=, this counts a repeated position every time
    else:
        total[key] += values


def _scatter(values: Array, shape: Shape, key: Key) -> Array:
    """Zeros, with the values added at `key`."""
    total = np.zeros(shape, values.dtype)
    add_at(total, key, values)
    return total


def _assign(x: Array, values: Value, key: Key) -> Array:
    """What x would be after x[key] = values."""
    changed = np.array(x)
    changed[key] = values
    return changed


def _share_of_assigned(g: Value, key: Key) -> Value:
    share = g[key]
    if not _may_repeat(key):
        return share
    # Of the values that went to one entry, only the last is still there. Number them, and see which.
    numbers = np.arange(float(share.size)).reshape(share.shape)
    stayed = INDEX(ASSIGN(np.zeros(g.shape), numbers, *key), *key) == numbers
    return np.where(stayed, share, 0)
