"""The model and its cost, as graphs of elementary nodes, and the closed form that their gradients equal."""

import numpy as np

from ..engine import operations as ops
from ..engine.arrays import as_numbers
from ..engine.evaluator import current
from ..engine.numpy_api import as_operand
from ..engine.numpy_api.elementwise import grouped
from ..engine.numpy_api.operands import finish
from ..engine.stable import is_probability
from ..engine.tensor import Tensor
from ..engine.types import Array, ArrayLike, Axis, Value


def sigmoid(z: ArrayLike) -> Tensor:
    """1 / (1 + exp(-z)). It has no gradient rule of its own: the engine differentiates the four steps."""
    return _float_tensor(z).sigmoid()


def softmax(Z: ArrayLike, axis: Axis = -1, **others: object) -> Tensor:
    """exp(Z) / sum(exp(Z)) along the axis of the classes. It is right for logits of any size."""
    Z = finish(_float_tensor(Z), None, others)
    powers = np.exp(Z)
    return grouped(powers / powers.sum(axis, keepdims=True), "softmax", Z)


def logsumexp(Z: ArrayLike, axis: Axis = -1, *, keepdims: bool = False, **others: object) -> Tensor:
    """log(sum(exp(Z))) along an axis. It is right for logits of any size."""
    Z = finish(_float_tensor(Z), None, others)
    return grouped(np.log(np.exp(Z).sum(axis, keepdims=keepdims)), "logsumexp", Z)


def binary_cross_entropy(A: ArrayLike, y: ArrayLike) -> Tensor:
    """The mean of -[y log A + (1 - y) log(1 - A)]. Shapes (m,), (1, m) and (m, 1) are all m examples."""
    A = _float_tensor(A)
    given = labels = _labels(y, A)
    if labels.shape != A.shape:
        if not (_is_vector(A) and _is_vector(labels) and A.size == labels.size):
            raise ValueError(
                "binary_cross_entropy needs one label per probability, "
                f"not shapes {A.shape} and {labels.shape}"
            )
        labels = labels.reshape(A.shape)
    if A.size == 0:
        raise ValueError("binary_cross_entropy needs at least one example")
    _require(given, 0, 1, "labels must be between 0 and 1; for labels of -1 and 1, pass (y + 1) / 2")

    if_one: Value = A
    if_zero: Value = A
    if _may_be_certain(A, "sigmoid"):  # keep a sure and right answer from costing 0 * log(0)
        if_one = np.where((labels == 0) & (A == 0), 1, A)
        if_zero = np.where((labels == 1) & (A == 1), 0, A)
    J = _minus(log_likelihood(if_one, labels, if_zero).mean())
    return grouped(J, "binary_cross_entropy", A, given)


def cross_entropy(A: ArrayLike, y: ArrayLike) -> Tensor:
    """The mean over the rows of -sum(Y log A). y holds each row's class number, or is one-hot like A."""
    A = _float_tensor(A)
    if A.ndim not in (1, 2) or A.size == 0:
        raise ValueError(
            f"cross_entropy needs one row of probabilities for each example, not shape {A.shape}"
        )
    rows, classes = A.size // A.shape[-1], A.shape[-1]
    given = Y = _labels(y, A)
    if Y.shape == A.shape:
        _require(Y, 0, 1, "labels in the shape of A must be between 0 and 1, as one-hot rows are")
    elif _is_vector(Y) and Y.size == rows:
        Y = (Y.reshape(*A.shape[:-1], 1) == np.arange(classes, dtype=A.dtype)).astype(A.dtype)
        _require(Y.sum(-1), 1, 1, f"labels must be whole numbers from 0 to {classes - 1}")
    else:
        raise ValueError(
            f"cross_entropy needs {rows} class numbers, or one-hot rows of shape {A.shape}, "
            f"not shape {Y.shape}. The rows of A must be the examples"
        )
    safe = np.where((Y == 0) & (A == 0), 1, A) if _may_be_certain(A, "softmax") else A
    return grouped(_minus((Y * np.log(safe)).sum() / rows), "cross_entropy", A, given)


def log_likelihood(A: Value, y: Value, A_if_zero: Value = None) -> Value:
    """Each example's y log A + (1 - y) log(1 - A). The second term may be given an A of its own."""
    return y * np.log(A) + (1 - y) * np.log(1 - (A if A_if_zero is None else A_if_zero))


def manual_backprop(X: Value, A: Value, y: Value) -> tuple[Array, Array]:
    """The closed form dW = (A - y) X / m and db = sum(A - y) / m, for X of shape (m, n).

    dW takes after A, as W does: (1, n) for a row, (n,) for a vector and (n, 1) for a column.
    """
    X, A, y = (
        as_numbers(given.read("manual_backprop") if isinstance(given, Tensor) else given)
        for given in (X, A, y)
    )
    if X.ndim != 2 or not (_is_vector(A) and _is_vector(y) and 0 < len(X) == A.size == y.size):
        raise ValueError(
            "manual_backprop needs X of shape (m, n), one row per example, and m values each in A and y; "
            f"got {X.shape}, {A.shape} and {y.shape}"
        )
    m = len(X)
    dZ = A - y.reshape(A.shape).astype(np.result_type(A, 1.0))
    dW = dZ @ X if dZ.shape in ((m,), (1, m)) else X.T @ dZ.reshape(m, 1)
    return dW / m, dZ.sum() / m


def _labels(y: ArrayLike, A: Tensor) -> Value:
    """The labels in the precision of A. A Tensor that the user made keeps its own."""
    if type(y) is Tensor and (y.requires_grad or current().start is None):
        return y
    labels = as_operand(y)
    return labels.astype(A.dtype, copy=False) if type(labels) is Tensor else labels.astype(A.dtype)


def _may_be_certain(A: Tensor, activation: str) -> bool:
    """Whether a probability may be exactly 0 or 1, with no stable route to its log."""
    node = A.node
    if is_probability(node) or (current().knows(node) and 0 < node.value.min() <= node.value.max() < 1):
        return False
    _require(A, 0, 1, f"probabilities must be between 0 and 1, and not NaN; pass {activation}(Z), not Z")
    return True


def _require(values: Value, low: float, high: float, complaint: str) -> None:
    """Raise ValueError unless every value is in [low, high]. Compiled code checks again on every call."""
    current().require(values.node if type(values) is Tensor else values, low, high, complaint)


def _minus(x: Tensor) -> Tensor:
    """-x, but a perfect fit costs 0.0 and not -0.0."""
    return ops.SUBTRACT(0, x) if current().knows(x.node) and x.value == 0 else -x


def _float_tensor(values: ArrayLike) -> Tensor:
    """Under tl.jit, whole numbers arrive as Tensors that are still whole numbers."""
    if type(values) is not Tensor:
        return Tensor(values)
    return values if values.dtype.kind == "f" else values.astype(float)


def _is_vector(array: Value) -> bool:
    return sum(size != 1 for size in array.shape) <= 1
