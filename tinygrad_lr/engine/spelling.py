"""Python's operators and NumPy's functions, each spelled as rows of the table of operations."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from . import operations as ops
from .mode import MODE, refuse_if_tracing
from .node import Node
from .operands import as_numbers


def _operator(op: ops.Operation) -> Callable[..., Any]:
    return lambda self, other: self.apply(op, self, other)


def _both_ways(op: ops.Operation) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(op), lambda self, other: self.apply(op, other, self)


def _unary(op: ops.Operation) -> Callable[..., Any]:
    return lambda self: self.apply(op, self)


def _equality(op: ops.Operation) -> Callable[..., Any]:
    return lambda self, other: NotImplemented if other is None or type(other) is str else op(self, other)


def _asking(function: Any) -> Callable[..., Any]:
    """A function that only reads the values, such as argmax. Its answer is plain NumPy."""

    def ask(*args: Any, **kwargs: Any) -> Any:
        refuse_if_tracing(f"np.{function.__name__}")
        return function(*_values(args), **{key: _values(value) for key, value in kwargs.items()})

    return ask


def _values(given: Any) -> Any:
    if type(given) in (list, tuple):
        return type(given)(map(_values, given))
    return given.data if isinstance(given, Node) else given  # type: ignore[attr-defined]


def _tracked(given: Any) -> Any:
    return any(map(_tracked, given)) if type(given) in (list, tuple) else getattr(given, "requires_grad", 0)


def _dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return ops.MULTIPLY(a, b)
    if np.ndim(a) > 1 and np.ndim(b) > 2:
        raise TypeError("np.dot with a stack of matrices on the right is not supported; use @")
    return ops.MATMUL(a, b)


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


class ArraySpelling(Node):
    """Everything that makes a Tensor read like an array."""

    __slots__ = ()
    __pandas_priority__ = 5000  # so that `series * tensor` is left to us
    __hash__ = object.__hash__

    __add__, __radd__ = _both_ways(ops.ADD)
    __sub__, __rsub__ = _both_ways(ops.SUBTRACT)
    __mul__, __rmul__ = _both_ways(ops.MULTIPLY)
    __truediv__, __rtruediv__ = _both_ways(ops.DIVIDE)
    __pow__, __rpow__ = _both_ways(ops.POWER)
    __matmul__, __rmatmul__ = _both_ways(ops.MATMUL)
    __and__, __rand__ = _both_ways(ops.AND)
    __or__, __ror__ = _both_ways(ops.OR)
    __lt__, __le__ = _operator(ops.LESS), _operator(ops.LESS_EQUAL)
    __gt__, __ge__ = _operator(ops.GREATER), _operator(ops.GREATER_EQUAL)
    __eq__, __ne__ = _equality(ops.EQUAL), _equality(ops.NOT_EQUAL)
    __neg__, __invert__ = _unary(ops.NEGATIVE), _unary(ops.INVERT)
    __abs__ = abs = _unary(ops.ABSOLUTE)
    __pos__ = copy = _unary(ops.COPY)
    exp, log, log1p, sqrt, tanh = map(_unary, (ops.EXP, ops.LOG, ops.LOG1P, ops.SQRT, ops.TANH))
    argmax, argmin, round, all, any = map(_asking, (np.argmax, np.argmin, np.round, np.all, np.any))
    dot, clip = _dot, _clip

    shape = property(lambda self: self.value.shape)
    ndim = property(lambda self: self.value.ndim)
    size = property(lambda self: self.value.size)
    dtype = property(lambda self: self.value.dtype)
    T = property(lambda self: self.apply(ops.TRANSPOSE, self, None))
    mT = property(lambda self: self.T if self.ndim == 2 else self.swapaxes(-1, -2))

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        return self.apply(ops.INDEX, self, *map(_index_part, parts))

    def sum(self, axis: Any = None, *, keepdims: bool = False) -> Any:
        return self.apply(ops.SUM, self, axis, keepdims)

    def mean(self, axis: Any = None, *, keepdims: bool = False) -> Any:
        # A sum of integers or of float16 could overflow where their mean does not.
        total = (self if self.dtype.char in "fdg" else self.astype(float)).sum(axis, keepdims=keepdims)
        return total / (self.size // (total.size or 1))

    def var(self, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
        total = ((self - self.mean(axis, keepdims=True)) ** 2).sum(axis, keepdims=keepdims)
        return total / (self.size // (total.size or 1) - ddof)

    def std(self, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
        return self.var(axis, ddof=ddof, keepdims=keepdims).sqrt()

    def max(self, axis: Any = None, *, keepdims: bool = False) -> Any:
        return self.apply(ops.MAX, self, axis, keepdims)

    def min(self, axis: Any = None, *, keepdims: bool = False) -> Any:
        flip = ops.NEGATIVE if self.dtype.kind == "f" else ops.INVERT  # each reverses the order of its kind
        return flip(flip(self).max(axis, keepdims=keepdims))

    def reshape(self, shape: Any, *more: int) -> Any:
        return self.apply(ops.RESHAPE, self, tuple(shape) if np.iterable(shape) else (shape, *more))

    def ravel(self) -> Any:
        return self.reshape(-1)

    def flatten(self) -> Any:
        return self.ravel().copy()

    def squeeze(self, axis: Any = None) -> Any:
        return self.reshape(self.value.squeeze(axis).shape)

    def transpose(self, axes: Any = None, *more: int) -> Any:
        axes = None if axes is None else normalize_axis_tuple((axes, *more) if more else axes, self.ndim)
        return self.apply(ops.TRANSPOSE, self, axes)

    def swapaxes(self, axis1: int, axis2: int) -> Any:
        axes = list(range(self.ndim))
        axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
        return self.transpose(axes)

    def astype(self, dtype: Any) -> Any:
        if np.dtype(dtype).kind != "f" and MODE.get().trace is None:
            return _values(self).astype(dtype)  # whole numbers are steps, like comparisons
        return self.apply(ops.ASTYPE, self, np.dtype(dtype).name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        op = _UFUNCS.get(ufunc) if method == "__call__" else None
        if op and not kwargs:
            return op(*inputs)
        # `array += tensor`. An array cannot hold a graph, so the name moves on to a new Tensor.
        if op and list(kwargs) == ["out"] and kwargs["out"][0] is inputs[0] and len(inputs) == 2:
            plain = not _tracked(inputs) and MODE.get().trace is None
            return _asking(ufunc)(*inputs, **kwargs) if plain else self.updated(op, *inputs)
        name = f"np.{ufunc.__name__}" if hasattr(np, ufunc.__name__) else ufunc.__name__  # as SciPy's expit
        name = f"{name}.{method}".removesuffix(".__call__") + "".join(f"({key}=)" for key in kwargs)
        return _unsupported(getattr(ufunc, method), name, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in _FUNCTIONS:
            return _FUNCTIONS[function](*args, **kwargs)
        name = f"{function.__module__}.{function.__name__}".replace("numpy.", "np.")
        return _unsupported(function, name, args, kwargs)

    @staticmethod
    def updated(op: Callable[..., Any], old: Any, other: Any) -> Any:
        """`old += other` as a new node."""
        new, trace = op(old, other), MODE.get().trace
        return trace.updated(old, new) if trace else new


def _index_part(part: Any) -> Any:
    """A list becomes an array, so that `apply` keeps a copy of it."""
    if part is None or part is ... or isinstance(part, int | slice | np.integer | Node):
        return part
    return as_numbers(part) if np.size(part) else np.asarray(part, int)


def _unsupported(function: Callable[..., Any], name: str, args: Any, kwargs: Any) -> Any:
    """Refuse a function that has no row, unless tl.record is running it on data that needs no gradient."""
    if MODE.get().plain_data and not _tracked([*args, *kwargs.values()]):
        return _asking(function)(*args, **kwargs)
    raise TypeError(
        f"{name} is not supported on a Tensor. Write it with supported operations, "
        "or call it on .data if no gradient has to pass through it"
    )


# What np.exp(t) and the other ufuncs do on a Tensor, and below it the same for NumPy's other functions.
_UFUNCS: dict[Any, Callable[..., Any]] = {
    **{vars(np)[name]: op for name, op in ops.OPERATIONS.items() if type(vars(np).get(name)) is np.ufunc},
    np.square: lambda x: x**2,
    np.reciprocal: lambda x: 1 / x,
    np.positive: ops.COPY,
    np.logical_and: lambda a, b: (a != 0) & (b != 0),
    np.logical_or: lambda a, b: (a != 0) | (b != 0),
    np.logical_not: lambda x: x == 0,
    **{ufunc: _asking(ufunc) for ufunc in (np.isinf, np.rint, np.floor, np.ceil)},
}
_METHODS = "sum mean var std max min reshape ravel squeeze transpose swapaxes astype copy dot clip"
_QUESTIONS = "argmax argmin round around all any allclose isclose array_equal count_nonzero"
_SHAPE_QUESTIONS = (np.shape, np.ndim, np.size, np.zeros_like, np.ones_like)
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): getattr(ArraySpelling, name) for name in _METHODS.split()},
    **{np.amax: ArraySpelling.max, np.amin: ArraySpelling.min},
    **{getattr(np, name): _asking(getattr(np, name)) for name in _QUESTIONS.split()},
    **{ask: lambda x, *args, ask=ask, **kwargs: ask(x.value, *args, **kwargs) for ask in _SHAPE_QUESTIONS},
    np.where: lambda condition, a, b: ops.WHERE(condition, a, b),
    np.expand_dims: lambda x, axis: x.reshape(np.expand_dims(x.value, axis).shape),
    np.broadcast_to: lambda x, shape: ops.BROADCAST_TO(x, np.broadcast_shapes(shape)),
}
