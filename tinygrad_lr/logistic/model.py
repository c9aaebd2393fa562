"""The model and its cost, as graphs of elementary nodes, and the closed form that their gradients equal."""

from typing import Any

import numpy as np

from ..engine.mode import MODE
from ..engine.node import Group
from ..engine.operands import as_numbers
from ..engine.stable import form_of
from ..engine.tensor import Tensor


def sigmoid(z: Any) -> Tensor:
    """1 / (1 + exp(-z)). It has no gradient rule of its own: the engine differentiates the four steps."""
    z = _float_tensor(z)
    A = 1 / (1 + (-z).exp())
    A.group = Group("sigmoid", (z,))
    return A


def binary_cross_entropy(A: Any, y: Any) -> Tensor:
    """The mean of -[y log A + (1 - y) log(1 - A)]. Shapes (m,), (1, m) and (m, 1) are all m examples."""
    A = _float_tensor(A)
    if not isinstance(y, Tensor):
        y = as_numbers(y).astype(A.dtype, copy=False)
    elif MODE.get().trace and not y.requires_grad:  # it stands for such an array
        y = y.astype(A.dtype)
    given = y
    if y.shape != A.shape:
        if not (_is_vector(A) and _is_vector(y) and A.size == y.size):
            raise ValueError(
                f"binary_cross_entropy needs one label per probability, not shapes {A.shape} and {y.shape}"
            )
        y = y.reshape(A.shape)
    if A.size == 0:
        raise ValueError("binary_cross_entropy needs at least one example")
    _require_within(given, 0, 1, "labels must be between 0 and 1; for labels of -1 and 1, pass (y + 1) / 2")

    if_one = if_zero = A
    form = form_of(A, values := A.current)
    has_route = form is not None and form.kind.startswith("σ")
    if not has_route and (MODE.get().trace or not 0 < values.min() <= values.max() < 1):
        # No stable route leads here, so keep a sure and right answer from costing 0 * log(0).
        _require_within(A, 0, 1, "probabilities must be between 0 and 1, and not NaN; pass sigmoid(Z), not Z")
        if_one, if_zero = np.where((y == 0) & (A == 0), 1, A), np.where((y == 1) & (A == 1), 0, A)
    J = -log_likelihood(if_one, y, if_zero).mean()
    J.value = J.value + 0  # a perfect fit costs 0.0, not -0.0
    J.group = Group("binary_cross_entropy", (A, given))
    return J


def log_likelihood(A: Any, y: Any, A_if_zero: Any = None) -> Any:
    """Each example's y log A + (1 - y) log(1 - A). The second term may be given an A of its own."""
    return y * np.log(A) + (1 - y) * np.log(1 - (A if A_if_zero is None else A_if_zero))


def manual_backprop(X: Any, A: Any, y: Any) -> tuple[np.ndarray, Any]:
    """The closed form dW = (A - y) X / m and db = sum(A - y) / m, for X of shape (m, n).

    dW takes after A, as W does: (1, n) for a row, (n,) for a vector and (n, 1) for a column.
    """
    X, A, y = (as_numbers(given.data if isinstance(given, Tensor) else given) for given in (X, A, y))
    if X.ndim != 2 or not (_is_vector(A) and _is_vector(y) and 0 < len(X) == A.size == y.size):
        raise ValueError(
            "manual_backprop needs X of shape (m, n), one row per example, and m values each in A and y; "
            f"got {X.shape}, {A.shape} and {y.shape}"
        )
    m = len(X)
    dZ = A - y.reshape(A.shape).astype(np.result_type(A, 1.0))
    dW = dZ @ X if dZ.shape in ((m,), (1, m)) else X.T @ dZ.reshape(m, 1)
    return dW / m, dZ.sum() / m


def _require_within(values: Any, low: float, high: float, complaint: str) -> None:
    """Raise ValueError unless every value is in [low, high]. Compiled code checks again on every call."""
    if isinstance(values, Tensor):
        if trace := MODE.get().trace:
            return trace.bounds.append((values, low, high, complaint))
        values = values.current
    if values.size and not (low <= values.item(values.argmin()) and values.item(values.argmax()) <= high):
        raise ValueError(complaint)


def _float_tensor(values: Any) -> Tensor:
    """Under tl.jit and tl.record, whole numbers arrive as Tensors that are still whole numbers."""
    if not isinstance(values, Tensor):
        return Tensor(values)
    return values if values.dtype.kind == "f" else values.astype(float)


def _is_vector(array: Any) -> bool:
    return sum(size != 1 for size in array.shape) <= 1
