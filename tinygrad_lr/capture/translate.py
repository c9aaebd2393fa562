"""From what the learner wrote to a function that does the same on plain arrays, and so on Tensors too.

`*` on matrices becomes `@`, `math.exp` becomes `np.exp`, and so on. A wrong guess here does no harm:
every entry is checked against the program's real result before it is used.
"""

import ast
import copy
import math
import operator
from functools import lru_cache, partial, reduce

import numpy as np

from ..engine.types import Key, Tree, Value
from .values import Function, is_table, table_maker

Translation = tuple[str, Function | None]  # NumPy's name for the operation, and a function that does it

# Each operator's name, its function, and the function for its use before `=`.
OPERATORS: dict[type, tuple[str, Function, Function | None]] = {
    ast.Add: ("add", operator.add, operator.iadd),
    ast.Sub: ("subtract", operator.sub, operator.isub),
    ast.Mult: ("multiply", operator.mul, operator.imul),
    ast.Div: ("divide", operator.truediv, operator.itruediv),
    ast.MatMult: ("matmul", operator.matmul, operator.imatmul),
    ast.Pow: ("power", operator.pow, operator.ipow),
    ast.FloorDiv: ("floor_divide", operator.floordiv, operator.ifloordiv),
    ast.Mod: ("remainder", operator.mod, operator.imod),
    ast.BitAnd: ("bitwise_and", operator.and_, operator.iand),
    ast.BitOr: ("bitwise_or", operator.or_, operator.ior),
    ast.BitXor: ("bitwise_xor", operator.xor, operator.ixor),
    ast.LShift: ("left_shift", operator.lshift, operator.ilshift),
    ast.RShift: ("right_shift", operator.rshift, operator.irshift),
    ast.Lt: ("less", operator.lt, None),
    ast.LtE: ("less_equal", operator.le, None),
    ast.Gt: ("greater", operator.gt, None),
    ast.GtE: ("greater_equal", operator.ge, None),
    ast.Eq: ("equal", operator.eq, None),
    ast.NotEq: ("not_equal", operator.ne, None),
    ast.USub: ("negative", operator.neg, None),
    ast.UAdd: ("copy", operator.pos, None),
    ast.Invert: ("invert", operator.invert, None),
}
SHAPE_ONLY = {"zeros_like", "ones_like", "empty_like", "full_like"}  # they read no value of their argument


def same(x: Value, *settings: Value, **more_settings: Value) -> Value:
    """The function of a copy or a conversion. Entries never change, so there is nothing to do."""
    return x


def assign(array: Value, key: Key, values: Value) -> Value:
    """`array[key] = values`, on a copy."""
    changed = array.copy()
    if np.ndim(values) and np.size(values) == 1:
        values = np.reshape(values, ())
    elif np.ndim(values) == 2 and np.shape(values)[1] == 1 and np.shape(changed[key]) == (len(values),):
        values = np.reshape(values, -1)  # a column of an np.matrix has two axes, and that of an array has one
    changed[key] = values
    return changed


def as_array(nested: Tree, dtype: Value = None, *, ndmin: int = 0, **settings: Value) -> Value:
    """np.array, in a form that keeps the gradients of the Tensors in a list."""
    if isinstance(nested, list | tuple) and nested:
        nested = np.stack([as_array(part) for part in nested])
    array = nested if hasattr(nested, "shape") else np.asarray(nested)
    if dtype is not None and np.dtype(dtype) not in (array.dtype, object):
        array = array.astype(dtype)
    return array.reshape((1,) * (ndmin - array.ndim) + array.shape) if ndmin > array.ndim else array


def reshaped(function: Function, shape: tuple[int, ...]) -> Function:
    """For results that differ from an array's only in shape: a matrix keeps two axes, and a float none."""

    def in_shape(*args: Tree, **kwargs: Tree) -> Value:
        result = function(*args, **kwargs)
        fits = np.shape(result) != shape and np.size(result) == math.prod(shape)
        return np.reshape(result, shape) if fits else result

    return in_shape


def positions_in(array: Value) -> np.ndarray:
    return np.arange(array.size).reshape(array.shape)


def write_through(view: Function) -> Function:
    """The function that gives a base after its view, such as `base.T`, got new values."""

    def write(base: Value, values: Value) -> Value:
        return assign(base, np.unravel_index(view(positions_in(base)), base.shape), values)

    return write


def by_label(make: Function, accessor: str | None) -> Function:
    """pandas' `table[key]` or `table.loc[key]`. The same key on a table of positions shows what it picks."""

    def pick(array: Value, key: Key) -> Value:
        positions = make(positions_in(array))
        picked = (getattr(positions, accessor) if accessor else positions)[key]
        return array[np.unravel_index(np.asarray(picked), array.shape)]

    return pick


def set_by_label(make: Function, accessor: str | None) -> Function:
    """pandas' `table[key] = values`, which may also add a column."""

    def put(array: Value, key: Key, values: Value) -> Value:
        values = as_array(np.nan if isinstance(values, str) else values)
        positions = make(positions_in(array))
        new = array.size + positions_in(values)
        (getattr(positions, accessor) if accessor else positions)[key] = new if new.ndim else int(new)
        return np.concatenate([array.reshape(-1), values.reshape(-1)])[np.asarray(positions, int)]

    return put


def joined(joiner: object) -> Function:
    """np.r_[...] and np.c_[...], which are written as indexing."""

    def join(parts: Tree) -> Value:
        parts = [as_array(part) for part in (parts if isinstance(parts, tuple) else (parts,))]
        if joiner is np.c_:
            return np.concatenate([part if part.ndim > 1 else part.reshape(-1, 1) for part in parts], axis=-1)
        return np.concatenate([part if part.ndim else part.reshape(1) for part in parts])

    return join


def _matrix_product(a: Value, b: Value) -> Value:
    a, b = as_array(a, ndmin=2), as_array(b, ndmin=2)
    return a @ b


def of_operator(name: str, function: Function, left: Value, right: Value) -> Translation:
    if isinstance(left, np.matrix) or isinstance(right, np.matrix):
        if name == "multiply" and np.ndim(left) and np.ndim(right):
            return "matmul", _matrix_product
        if name == "power" and isinstance(left, np.matrix):
            return "matrix_power", lambda matrix, n: reduce(operator.matmul, [matrix] * n)
    return name, function


def of_sparse(name: str, function: Function, left: Value, right: Value) -> Translation:
    """SciPy's sparse matrices are constants, and their `*` is a matrix product too."""
    if name == "multiply" and any(type(part).__name__.endswith("_matrix") for part in (left, right)):
        name, function = "matmul", operator.matmul
    return name, lambda *parts: function(*[x.toarray() if hasattr(x, "toarray") else x for x in parts])


def _sum(items: Value, start: Value = 0) -> Value:
    """Python's sum adds up the rows of an array."""
    if isinstance(items, list | tuple) and len({np.shape(item) for item in items}) > 1:
        return sum(items, start)
    total = as_array(items).sum(axis=0)
    return total if isinstance(start, int) and start == 0 else start + total


def _log(x: Value, base: Value = None) -> Value:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _on_arrays(function: Function) -> Function:
    """NumPy's functions take lists, but they do not look for Tensors inside them."""

    def converted(part: Value) -> Value:
        return as_array(part) if isinstance(part, list) else part

    return lambda first, *rest, **kwargs: function(as_array(first), *map(converted, rest), **kwargs)


_FUNCTIONS: dict[object, Translation] = {
    float: ("copy", same),
    copy.copy: ("copy", same),
    copy.deepcopy: ("copy", same),
    np.copy: ("copy", same),
    np.float64: ("copy", same),
    np.array: ("array", as_array),
    np.asarray: ("array", as_array),
    np.asanyarray: ("array", as_array),
    np.ascontiguousarray: ("array", as_array),
    np.matrix: ("array", as_array),
    np.asmatrix: ("array", as_array),
    sum: ("sum", _sum),
    math.fsum: ("sum", _sum),
    pow: ("power", operator.pow),
    math.pow: ("power", operator.pow),
    abs: ("absolute", abs),
    np.float32: ("array", partial(as_array, dtype=np.float32)),
    np.fromiter: ("array", lambda items, dtype, count=-1: as_array(items, dtype)),
    np.full: ("full", lambda shape, value: np.broadcast_to(value, shape)),
    max: ("max", lambda array: array.max(axis=0)),
    min: ("min", lambda array: array.min(axis=0)),
    round: ("round", np.round),
    math.log: ("log", _log),
    math.prod: ("prod", _on_arrays(np.prod)),
}
_OTHER_NAMES = {"dot": "matmul", "true_divide": "divide", "amax": "max", "amin": "min", "abs": "absolute"}
_TAKE_LISTS = {"concatenate", "stack", "vstack", "hstack", "column_stack", "dstack", "block", "multi_dot"}
_CONVERSIONS = {"copy", "item", "to_numpy", "getA", "getA1", "to_frame", "reset_index", "__copy__"}
_TABLE_OPERATORS = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "pow": "power"}
_TABLE_OPERATORS |= {name: name for name in ("subtract", "multiply", "divide")}
_HAVE_EFFECTS = ("numpy.random", "numpy.lib._npyio", "numpy.testing")
ATTRIBUTES: dict[str, Translation] = {
    **dict.fromkeys(["values", "A", "A1", "real"], ("copy", same)),
    **dict.fromkeys(["T", "H"], ("transpose", operator.attrgetter("T"))),
    "mT": ("transpose", operator.attrgetter("mT")),
    "I": ("inv", np.linalg.inv),
}


@lru_cache(maxsize=1000)
def _of_function(function: Function) -> Translation:
    if function in _FUNCTIONS:
        return _FUNCTIONS[function]
    name = getattr(function, "__name__", type(function).__name__)
    module = getattr(function, "__module__", None) or ""
    op = _OTHER_NAMES.get(name, name)
    if module == "math":
        return op, vars(np).get(name)
    if module == "statistics" and name in ("mean", "fmean"):
        return "mean", _on_arrays(np.mean)
    if module == "_operator":
        return next(((op, plain) for op, plain, _ in OPERATORS.values() if plain is function), (op, None))
    if module.startswith("pandas") and name in ("Series", "DataFrame"):
        return "array", _as_table
    if module.startswith("scipy.special") or (isinstance(function, np.ufunc) and name not in vars(np)):
        return op, _SPECIAL.get(name, function)
    if name in _TAKE_LISTS and module.startswith("numpy"):
        return op, lambda parts, *args, **kwargs: function(list(map(as_array, parts)), *args, **kwargs)
    if isinstance(function, np.ufunc) or (
        module.startswith("numpy") and not module.startswith(_HAVE_EFFECTS)
    ):
        return op, function if name == "einsum" else _on_arrays(function)
    return op, function if module.startswith(("tinygrad_lr.engine", "tinygrad_lr.logistic.model")) else None


def _as_table(data: Tree, *labels: Value, **more_labels: Value) -> Value:
    return np.stack(list(map(as_array, data.values())), axis=-1) if isinstance(data, dict) else as_array(data)


def _logsumexp(a: Value, axis: Value = None, keepdims: bool = False) -> Value:
    largest = a.max(axis=axis, keepdims=True)
    total = np.log(np.exp(a - largest).sum(axis=axis, keepdims=True)) + largest
    return total if keepdims else total.squeeze(axis)


_SPECIAL: dict[str, Function] = {
    "expit": lambda z: 1 / (1 + np.exp(-z)),
    "log_expit": lambda z: -np.logaddexp(0, -z),
    "xlogy": lambda x, y: x * np.log(np.where(x == 0, 1, y)),
    "xlog1py": lambda x, y: x * np.log1p(np.where(x == 0, 0, y)),
    "logsumexp": _logsumexp,
    "softmax": lambda x, axis=None: np.exp(x - _logsumexp(x, axis, True)),
    "log_softmax": lambda x, axis=None: x - _logsumexp(x, axis, True),
}


def of_function(function: Function) -> Translation:
    """The function is None unless calling it again is harmless: a random draw must never be repeated."""
    owner = getattr(function, "__self__", None)
    if isinstance(owner, np.ufunc):
        return f"{owner.__name__}.{function.__name__}", function
    if function in _FUNCTIONS or owner is None or type(owner) is type(math):
        return _of_function(function)
    return getattr(function, "__name__", "call"), None


def of_method(owner: Value, name: str) -> Translation:
    """A method of an array, a NumPy number or a table. Its function takes the owner first."""
    if name in _CONVERSIONS:
        return "copy", same
    if name == "dot":
        return "matmul", _on_arrays(np.dot)
    defaults: dict[str, Value] = {}
    if is_table(owner):
        if name in _TABLE_OPERATORS:
            return _TABLE_OPERATORS[name], partial(_along_axis, vars(np)[_TABLE_OPERATORS[name]])
        if name == "abs":
            return "absolute", abs
        if name == "drop":
            return "index", partial(_without, table_maker(owner))
        if not hasattr(np.ndarray, name):
            return name, None
        if name in ("sum", "mean", "max", "min", "std", "var", "prod", "cumsum"):
            defaults = {"axis": 0, "ddof": 1} if name in ("std", "var") else {"axis": 0}

    def method(array: Value, *args: Tree, **kwargs: Tree) -> Value:
        return getattr(as_array(array), name)(*args, **(kwargs if args else defaults | kwargs))

    return name, method


def _without(make: Function, array: Value, /, *args: Tree, **kwargs: Tree) -> Value:
    kept = make(positions_in(array)).drop(*args, **kwargs)
    return array[np.unravel_index(np.asarray(kept), array.shape)]


def _along_axis(function: Function, table: Value, other: Value, axis: Value = 1) -> Value:
    down_the_rows = axis in (0, "index") and np.ndim(other) == 1 and table.ndim == 2
    return function(table, other.reshape(-1, 1) if down_the_rows else other)
