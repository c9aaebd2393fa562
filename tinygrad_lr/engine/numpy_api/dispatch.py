"""What happens when NumPy is called with a Tensor: our spelling of the function, or a refusal."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from ..conversions import Look
from ..evaluator import current
from ..lines import refusal
from ..shapes import placeholder
from ..trees import arrays_in, map_arrays
from ..types import Value
from . import joining, moving, products, reductions  # noqa: F401 (each adds to FUNCTIONS)
from .elementwise import UFUNCS
from .operands import FUNCTIONS, as_dtype, finish, is_operand

# These only read the values, and their answers are steps with no gradient.
_QUESTIONS: Sequence[Callable[..., Value]] = (
    *(np.argmax, np.argmin, np.argsort, np.nonzero, np.flatnonzero, np.count_nonzero, np.all, np.any),
    *(np.allclose, np.isclose, np.array_equal, np.array2string, np.round, np.around),
)
_STEPS = ("rint", "floor", "ceil", "trunc", "floor_divide", "signbit")
_REDUCTIONS: dict[tuple[str, str], Callable[..., Value]] = {
    ("add", "reduce"): np.sum,
    ("add", "accumulate"): np.cumsum,
    ("multiply", "reduce"): np.prod,
    ("maximum", "reduce"): np.max,
    ("minimum", "reduce"): np.min,
}


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Value], options: dict[str, Value]) -> Value:
    name = ufunc.__name__
    if method == "__call__" and (name in UFUNCS or name in _STEPS):
        ours = UFUNCS.get(name) or partial(ask, ufunc)
        out, dtype = options.pop("out", [None])[0], options.pop("dtype", None)
        if dtype is not None:
            inputs = [as_dtype(given, dtype) for given in inputs]
        return finish(ours(*inputs), out, options)
    if (name, method) in _REDUCTIONS:
        out = options.pop("out", [None])[0]
        return _REDUCTIONS[name, method](*inputs, **{"axis": 0, "out": out, **options})
    name = f"np.{name}" if hasattr(np, name) else name
    return _on_plain_data(
        getattr(ufunc, method), f"{name}.{method}".removesuffix(".__call__"), inputs, options
    )


def call_function(function: Callable[..., Value], args: Sequence[Value], options: dict[str, Value]) -> Value:
    name = f"{function.__module__}.{function.__name__}".replace("numpy.", "np.")
    return _on_plain_data(function, name, args, options)


def ask(function: Callable[..., Value], *args: Value, **options: Value) -> Value:
    """Run a function that only reads the values, such as argmax. Its answer is plain NumPy."""

    def values(given: Value) -> Value:
        if not is_operand(given):
            return given
        seen = given.read(f"np.{function.__name__}")
        if function in (np.round, np.around) and given.requires_grad and given.size == 1:
            Look(given.node)  # so that tl.grad refuses a rounded cost
        return seen

    args, options = map_arrays(values, (tuple(args), options))
    return function(*args, **options)


def _on_plain_data(
    function: Callable[..., Value], name: str, args: Sequence[Value], options: Mapping[str, Value]
) -> Value:
    """A function that we cannot differentiate may still run on Tensors that need no gradient."""
    given, evaluator = (tuple(args), dict(options)), current()
    for tensor in arrays_in(given):
        if is_operand(tensor) and (
            (evaluator.tracks and tensor.requires_grad) or not evaluator.knows(tensor.node)
        ):
            raise refusal(
                f"calls {name}, which is not supported on a Tensor. Write it with supported operations, "
                "give it a rule with tl.operation, or call it on .data if no gradient has to pass through it"
            )
    args, options = map_arrays(lambda x: x.data if is_operand(x) else x, given)
    return function(*args, **options)


def _of_the_shape(function: Callable[..., Value], a: Value, *args: Value, **options: Value) -> Value:
    return function(placeholder(a.shape, a.dtype), *args, **options)


def _filled_like(function: Callable[..., Value], a: Value, *args: Value, **options: Value) -> Value:
    return a.like(function(a.value, *args, **options))


def _full_like(a: Value, fill_value: Value, *args: Value, **options: Value) -> Value:
    filled = np.zeros_like(a, *args, **options)
    if is_operand(fill_value):
        return (filled + fill_value).astype(filled.dtype)
    filled[...] = fill_value
    return filled


_SHAPE_QUESTIONS: Sequence[Callable[..., Value]] = (np.shape, np.ndim, np.size, np.iscomplexobj, np.isrealobj)
FUNCTIONS.update({function: partial(ask, function) for function in _QUESTIONS})
FUNCTIONS.update({function: partial(_of_the_shape, function) for function in _SHAPE_QUESTIONS})
FUNCTIONS.update({function: partial(_filled_like, function) for function in (np.zeros_like, np.ones_like)})
FUNCTIONS[np.empty_like] = FUNCTIONS[np.zeros_like]
FUNCTIONS[np.full_like] = _full_like
FUNCTIONS[np.astype] = lambda x, dtype, **options: x.astype(dtype, **options)
FUNCTIONS[np.result_type] = lambda *given: np.result_type(*[x.dtype if is_operand(x) else x for x in given])
