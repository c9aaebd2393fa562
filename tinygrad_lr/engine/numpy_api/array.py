"""The operators, attributes and methods that make a Tensor, or a symbol, read like an array."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from .. import operations as ops
from ..core.arithmetic import Arithmetic, method_for, reflected_method_for
from ..evaluator import current
from ..types import Array, Key, Shape, Value
from . import dispatch, elementwise, moving, products, reductions
from .elementwise import UFUNCS
from .operands import FUNCTIONS, index_parts


def _unary(op: ops.Operation) -> Callable[..., Value]:
    return lambda self: self.apply(op, self)


def _equality(op: ops.Operation) -> Callable[..., Value]:
    return lambda self, other: NotImplemented if other is None or type(other) is str else op(self, other)


def _as_in_numpy(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda self, *args, **options: function(self, *args, **options)


def _missing(name: str, ours: str) -> property:
    def refuse(self: object) -> None:
        raise AttributeError(f"a Tensor has no .{name}; write {ours}")

    return property(refuse)


class ArrayAPI(Arithmetic):
    """For any class with `apply`, and with a `value` that has its shape and dtype."""

    if TYPE_CHECKING:

        @property
        def value(self) -> Array: ...

    __pandas_priority__ = 5000  # so that `series * tensor` is left to us
    __hash__ = object.__hash__

    __pow__, __rpow__ = method_for(ops.POWER), reflected_method_for(ops.POWER)
    __and__, __rand__ = method_for(ops.AND), reflected_method_for(ops.AND)
    __or__, __ror__ = method_for(ops.OR), reflected_method_for(ops.OR)
    __lt__, __le__ = method_for(ops.LESS), method_for(ops.LESS_EQUAL)
    __gt__, __ge__ = method_for(ops.GREATER), method_for(ops.GREATER_EQUAL)
    __eq__, __ne__ = _equality(ops.EQUAL), _equality(ops.NOT_EQUAL)
    __invert__ = _unary(ops.INVERT)
    __abs__ = abs = _unary(ops.ABSOLUTE)
    __pos__ = _as_in_numpy(np.copy)
    __floordiv__ = _as_in_numpy(np.floor_divide)
    __mod__ = _as_in_numpy(np.remainder)

    log1p = _unary(ops.LOG1P)
    sqrt = _unary(ops.SQRT)
    tanh = _unary(ops.TANH)
    sin = _unary(ops.SIN)
    cos = _unary(ops.COS)
    relu = elementwise.relu
    sigmoid = elementwise.sigmoid
    clip = elementwise.clip

    sum: Callable[..., Value] = reductions.total
    mean = reductions.mean
    var = reductions.var
    std = reductions.std
    max = reductions.largest
    min = reductions.smallest
    prod = reductions.prod
    cumsum = reductions.cumsum
    dot = products.dot
    trace = products.trace

    ravel = moving.ravel
    flatten = moving.flatten
    swapaxes = moving.swapaxes
    diagonal = moving.diagonal
    take = moving.take
    squeeze = _as_in_numpy(np.squeeze)
    repeat = _as_in_numpy(np.repeat)

    argmax = _as_in_numpy(np.argmax)
    argmin = _as_in_numpy(np.argmin)
    argsort = _as_in_numpy(np.argsort)
    nonzero = _as_in_numpy(np.nonzero)
    round = _as_in_numpy(np.round)
    all = _as_in_numpy(np.all)
    any = _as_in_numpy(np.any)

    flat = _missing("flat", "x.ravel()")
    sort = _missing("sort()", "x = np.sort(x)")
    # These are PyTorch's.
    view = _missing("view", "x.reshape(shape)")
    unsqueeze = _missing("unsqueeze", "np.expand_dims(x, axis)")
    permute = _missing("permute", "x.transpose(axes)")
    t = _missing("t()", "x.T")
    mm = _missing("mm", "a @ b")
    matmul = _missing("matmul", "a @ b")
    pow = _missing("pow", "x ** p")
    clamp = _missing("clamp", "x.clip(low, high)")
    clone = _missing("clone", "x.copy()")
    dim = _missing("dim()", "x.ndim")
    numel = _missing("numel()", "x.size")
    norm = _missing("norm", "np.linalg.norm(x)")
    softmax = _missing("softmax", "tl.softmax(x, axis)")
    log_softmax = _missing("log_softmax", "np.log(tl.softmax(x, axis))")
    requires_grad_ = _missing("requires_grad_()", "x.requires_grad = True")
    retain_grad = _missing("retain_grad()", "nothing, as every Tensor keeps its gradient")
    zero_ = _missing("zero_()", "x.zero_grad() for a gradient, or x[...] = 0")
    sub_ = _missing("sub_", "x -= step")
    add_ = _missing("add_", "x += step")

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self.value.size

    @property
    def dtype(self) -> np.dtype:
        return self.value.dtype

    @property
    def real(self) -> Value:
        return self

    @property
    def mT(self) -> Value:
        return self.T if self.ndim == 2 else self.swapaxes(-1, -2)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single number has no len()")
        return self.shape[0]

    def __iter__(self) -> Iterator[Value]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: Key) -> Value:
        return self.apply(ops.INDEX, self, *index_parts(key))

    def copy(self, order: str = "C") -> Value:
        return moving.copy(self, order)

    def reshape(self, shape: Value, *more: int, **options: Value) -> Value:
        return moving.reshape(self, (shape, *more) if more else shape, **options)

    def transpose(self, axes: Value = None, *more: int) -> Value:
        return moving.transpose(self, (axes, *more) if more else axes)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Value:
        dtype = np.dtype(dtype)
        if not copy and dtype == self.dtype:
            return self
        if dtype.kind not in "fiub":
            raise TypeError(f"a Tensor works on real numbers, and cannot become {dtype}")
        if dtype.kind == "f":
            return self.apply(ops.ASTYPE, self, dtype.name)
        # Whole numbers are steps, like comparisons.
        steps = self.apply(ops.ASTYPE, self.apply(ops.DETACH, self), dtype.name)
        return steps.value if hasattr(steps, "node") and current().knows(steps.node) else steps

    def view_of_entries(self, *parts: Key) -> Value:
        """Indexing with arrays, where NumPy gives a view all the same."""
        return self[parts]

    def like(self, array: Array) -> Value:
        """What np.zeros_like gives, given the plain array."""
        return array

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Value, **options: Value) -> Value:
        ours = UFUNCS.get(ufunc.__name__)
        if type(ours) is ops.Operation and method == "__call__" and not options:  # the usual case, at once
            return self.apply(ours, *inputs)
        return dispatch.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self, function: Callable[..., Value], types: object, args: Sequence[Value], options: dict[str, Value]
    ) -> Value:
        if function in FUNCTIONS:
            return FUNCTIONS[function](*args, **options)
        return dispatch.call_function(function, args, options)
