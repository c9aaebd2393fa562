"""The table of operations. Adding an operation means adding one row here.

A gradient rule is called as rule(g, out, *inputs), where g is the gradient that arrived at the result
`out`, and returns the gradient for one input. Rules are ordinary NumPy: on arrays they give numbers, and
on Tensors they give a graph, which is what second derivatives, the compiler and the stepper read.
Rules never undo broadcasting; the sweep does that for all of them.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .node import Node


class Operation:
    """One row: a name, the NumPy function, how it is written, and one rule per array input.

    Inputs past the last rule are settings, such as an axis. In the formula, {rest} stands for all of them.
    An operation that `moves` only rearranges entries. One that `selects` ignores some, whose gradient is 0.
    """

    def __init__(
        self, name: str, forward: Callable[..., Any], formula: str, *rules: Callable[..., Any] | None,
        elementwise: bool = True, moves: bool = False, selects: bool = False,
    ) -> None:  # fmt: skip
        self.name, self.forward, self.formula, self.rules = name, forward, formula, rules
        self.elementwise, self.moves, self.selects = elementwise and not moves, moves, selects
        self.differentiable = any(rules)

    def __call__(self, *inputs: Any) -> Any:
        """Run on arrays, or add a node if any input is one."""
        for source in inputs:
            if isinstance(source, Node):
                return source.apply(self, *inputs)
        return self.forward(*inputs)

    def __repr__(self) -> str:
        return self.name


def _matmul_left(g: Any, out: Any, a: Any, b: Any) -> Any:
    if b.ndim == 1:
        return g * b if a.ndim == 1 else g[..., None] * b
    if a.ndim == 1:
        return b @ g if b.ndim == 2 else (b @ g[..., None])[..., 0]
    return g @ b.mT


def _matmul_right(g: Any, out: Any, a: Any, b: Any) -> Any:
    if a.ndim == 1:
        return g * a if b.ndim == 1 else a[:, None] * g[..., None, :]
    if b.ndim == 1:
        return a.T @ g if a.ndim == 2 else (g[..., None, :] @ a)[..., 0, :]
    return a.mT @ g


def _power_base(g: Any, out: Any, x: Any, p: Any) -> Any:
    # x**0 is flat even at x = 0, where p * x**(p - 1) would be 0 * inf.
    if isinstance(p, int | float):
        return g * 0 if p == 0 else g * 2 * x if p == 2 else g * p * x ** (p - 1)
    return g * p * x ** np.where((p == 0) & (x == 0), 1, p - 1.0)


def _with_axis(reduced: Any, x: Any, axis: Any, keepdims: bool) -> Any:
    """Put back the axes that a sum or max removed, so that the result lines up with x."""
    return reduced if keepdims or axis is None or axis == 0 else np.expand_dims(reduced, axis)


def _max_rule(g: Any, out: Any, x: Any, axis: Any, keepdims: bool) -> Any:
    winners = x == _with_axis(out, x, axis, keepdims)
    return np.where(winners, _with_axis(g, x, axis, keepdims) / SUM(winners, axis, True), 0)


def _share(g: Any, wins: Any, ties: Any) -> Any:
    return np.where(ties, g / 2, np.where(wins, g, 0))


def _broadcast_to(x: Any, shape: tuple[int, ...]) -> Any:
    # Every backward pass spreads one number like this, and np.broadcast_to takes five times as long.
    if isinstance(x, np.generic):
        return np.ndarray(shape, x.dtype, x, 0, (0,) * len(shape))
    return np.broadcast_to(x, shape)


def _logaddexp(a: Any, b: Any) -> Any:
    # The stable routes ask for log(1 + exp(b)). np.logaddexp is not vectorised, and these are.
    if type(a) is int and a == 0:
        return np.log1p(np.exp(np.copysign(b, -1.0))) + np.maximum(b, 0)
    return np.logaddexp(a, b)


def _scatter(values: Any, shape: tuple[int, ...], *key: Any) -> Any:
    total = np.zeros(shape, values.dtype)
    np.add.at(total, key, values)  # unlike +=, this counts a repeated index every time
    return total


# fmt: off
# The core.
MATMUL = Operation("matmul", np.matmul, "{0} @ {1}", _matmul_left, _matmul_right, elementwise=False)
ADD = Operation("add", operator.add, "{0} + {1}", lambda g, out, a, b: g, lambda g, out, a, b: g)
EXP = Operation("exp", np.exp, "np.exp({0})", lambda g, out, x: g * out)
LOG = Operation("log", np.log, "np.log({0})", lambda g, out, x: g / x)
SUM = Operation("sum", lambda x, axis, keepdims: np.add.reduce(x, axis, keepdims=keepdims),
    "{0}.sum(axis={1}, keepdims={2})",
    lambda g, out, x, axis, keepdims: BROADCAST_TO(_with_axis(g, x, axis, keepdims), x.shape),
    elementwise=False)

# More arithmetic.
NEGATIVE = Operation("negative", operator.neg, "-{0}", lambda g, out, x: -g)
SUBTRACT = Operation("subtract", operator.sub, "{0} - {1}", lambda g, out, a, b: g, lambda g, out, a, b: -g)
MULTIPLY = Operation("multiply", operator.mul, "{0} * {1}",
    lambda g, out, a, b: g * b,
    lambda g, out, a, b: g * a)
DIVIDE = Operation("divide", operator.truediv, "{0} / {1}",
    lambda g, out, a, b: g / b,
    lambda g, out, a, b: -g * out / b)
POWER = Operation("power", operator.pow, "{0} ** {1}",
    _power_base,
    lambda g, out, x, p: g * out * np.log(x + (x == 0)))  # 0**p is flat in p
SQRT = Operation("sqrt", np.sqrt, "np.sqrt({0})", lambda g, out, x: g / (2 * out))
ABSOLUTE = Operation("absolute", np.abs, "np.abs({0})", lambda g, out, x: g * np.sign(x))
TANH = Operation("tanh", np.tanh, "np.tanh({0})", lambda g, out, x: g * (1 - out**2))
LOG1P = Operation("log1p", np.log1p, "np.log1p({0})", lambda g, out, x: g / (1 + x))
LOGADDEXP = Operation("logaddexp", _logaddexp, "np.logaddexp({0}, {1})",
    lambda g, out, a, b: g * np.exp(a - out),
    lambda g, out, a, b: g * np.exp(b - out))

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
    "{0}.max(axis={1}, keepdims={2})", _max_rule, elementwise=False, selects=True)

# Moving entries about.
RESHAPE = Operation("reshape", lambda x, shape: x.reshape(shape), "{0}.reshape({1})",
    lambda g, out, x, shape: g.reshape(x.shape), moves=True)
TRANSPOSE = Operation("transpose", lambda x, axes: x.transpose(axes), "{0}.transpose({1})",
    lambda g, out, x, axes: g.T if axes is None else g.transpose(np.argsort(axes).tolist()), moves=True)
BROADCAST_TO: Operation = Operation("broadcast_to", _broadcast_to, "np.broadcast_to({0}, {1})",
    lambda g, out, x, shape: g, moves=True)
INDEX = Operation("index", lambda x, *key: x[key], "{0}[{rest}]",
    lambda g, out, x, *key: SCATTER(g, x.shape, *key), moves=True, selects=True)
SCATTER: Operation = Operation("scatter", _scatter, "scatter({0}, {rest})",
    lambda g, out, values, shape, *key: g[key], elementwise=False, selects=True)
ASTYPE = Operation("astype", lambda x, dtype: x.astype(dtype), "{0}.astype({1})", lambda g, out, x, dtype: g)
# `apply` has already copied any array that could change, so only a view is left to copy.
COPY = Operation("copy", lambda x: x if x.base is None else x.copy(), "{0}", lambda g, out, x: g, moves=True)

# Steps and truth values have no gradient. They give plain arrays, except while tl.jit traces them.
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

OPERATIONS = {op.name: op for op in globals().values() if isinstance(op, Operation)}
