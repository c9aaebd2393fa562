"""NumPy's ufuncs, such as np.exp, and the other functions that work entry by entry."""

import math
from collections.abc import Callable

import numpy as np

from .. import operations as ops
from ..core.labels import Group
from ..types import Value
from .operands import as_operand, finish, implements


def grouped(result: Value, label: str, *inputs: Value) -> Value:
    """Have pictures draw the nodes from the inputs to the result as one box."""
    if hasattr(result, "node"):
        result.node.group = Group(label, tuple(getattr(source, "node", source) for source in inputs))
    return result


def sigmoid(z: Value) -> Value:
    """It has no gradient rule of its own: the engine differentiates the four steps."""
    return grouped(1 / (1 + np.exp(-z)), "sigmoid", z)


def relu(z: Value) -> Value:
    """Its slope at 0 is 0, as in PyTorch and micrograd. np.maximum(z, 0) has slope 0.5 there."""
    return grouped(ops.WHERE(z <= 0, 0, z), "relu", z)


@implements(np.clip)
def clip(
    a: Value,
    a_min: Value = None,
    a_max: Value = None,
    out: Value = None,
    *,
    min: Value = None,
    max: Value = None,
    **others: object,
) -> Value:
    low = min if a_min is None else a_min
    high = max if a_max is None else a_max
    clipped = a if low is None else np.maximum(a, low)
    clipped = clipped if high is None else np.minimum(clipped, high)
    return finish(a.copy() if clipped is a else clipped, out, others)


@implements(np.where)
def where(condition: Value, *choices: Value) -> Value:
    return ops.WHERE(condition, *choices) if choices else np.nonzero(condition)


@implements(np.nan_to_num)
def nan_to_num(
    x: Value, copy: bool = True, nan: float = 0.0, posinf: Value = None, neginf: Value = None
) -> Value:
    if x.dtype.kind != "f":
        return x.copy() if copy else x
    limits = np.finfo(x.dtype)
    ends = ops.WHERE(
        x > 0, limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
    )
    result = ops.WHERE(np.isfinite(x), x, ops.WHERE(np.isnan(x), nan, ends).astype(x.dtype))
    return finish(result, None if copy else x, {})


@implements(np.copyto)
def copyto(dst: Value, src: Value, **others: object) -> None:
    finish(as_operand(src), dst, others)


# What np.exp(t) and the other ufuncs do on a Tensor. A row that is named after a ufunc answers to it.
UFUNCS: dict[str, Callable[..., Value]] = {
    **{name: op for name, op in ops.OPERATIONS.items() if type(vars(np).get(name)) is np.ufunc},
    "square": lambda x: x**2,
    "reciprocal": lambda x: 1 / x if x.dtype.kind == "f" else (1 / x).astype(x.dtype),
    "positive": ops.COPY,
    "fabs": lambda x: abs(x * 1.0),
    "log2": lambda x: np.log(x) / math.log(2),
    "log10": lambda x: np.log(x) / math.log(10),
    "exp2": lambda x: 2.0**x,
    "remainder": lambda a, b: a - b * np.floor_divide(a, b),
    "tan": lambda x: np.sin(x) / np.cos(x),
    "cosh": lambda x: (np.exp(x) + np.exp(-x)) / 2,
    "sinh": lambda x: (np.expm1(x) - np.expm1(-x)) / 2,
    "expit": sigmoid,  # SciPy's name for it
    "isinf": lambda x: ~(np.isfinite(x) | np.isnan(x)),
    "logical_and": lambda a, b: np.not_equal(a, 0) & np.not_equal(b, 0),
    "logical_or": lambda a, b: np.not_equal(a, 0) | np.not_equal(b, 0),
    "logical_not": lambda x: x == 0,
}
