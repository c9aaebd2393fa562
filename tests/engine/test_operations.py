"""Every row of the table against finite differences, to second order, and against HIPS autograd."""

import autograd
import autograd.numpy
import numpy as np
import pytest
from hypothesis import given, settings

import tinygrad_lr as tl
from tests.engine.ways import finite_differences
from tests.random_graphs import arguments, assert_close, formulas, function
from tinygrad_lr.engine.operations import OPERATIONS, concatenation
from tinygrad_lr.engine.shapes import result_like

BROADCASTS = [((3, 1), (1, 4)), ((), (2, 3)), ((2, 3), ()), ((2, 1, 3), (4, 1)), ((3,), (3,))]
PRODUCTS = [
    ((3,), (3,)), ((3,), (3, 2)), ((2, 3), (3,)), ((2, 3), (3, 4)), ((5, 2, 3), (3, 4)), ((3,), (5, 3, 2)),
    ((5, 2, 3), (3,)), ((5, 1, 2, 3), (4, 3, 2)),
]  # fmt: skip
REDUCTIONS = [(axis, keepdims) for axis in (None, 0, -1, 1, (0, 2)) for keepdims in (False, True)]
KEYS = [(1,), (slice(None), [0, 0, 2]), (None, ..., -1), (np.array([True, False]),), ([0, 1], [2, 2])]

# By operation: the shapes of its inputs, then its settings.
CASES = {
    **{name: [(shapes, ()) for shapes in BROADCASTS]
       for name in ["add", "subtract", "multiply", "divide", "power", "logaddexp", "maximum", "minimum"]},
    **{name: [(((2, 3),), ()), (((),), ())]
       for name in ["exp", "log", "negative", "sqrt", "absolute", "tanh", "log1p", "copy"]},
    **{name: [(((2, 3),), ()), (((),), ())] for name in ["sin", "cos", "expm1", "root"]},
    **{name: [(((2, 3, 4),), settings) for settings in REDUCTIONS] for name in ["sum", "max"]},
    "matmul": [(shapes, ()) for shapes in PRODUCTS],
    "where": [(((1, 3), (2, 1), (3,)), ()), (((2, 3), (), (2, 3)), ())],
    "reshape": [(((2, 3),), ((3, -1),))],
    "transpose": [(((2, 3, 4),), (axes,)) for axes in (None, (1, 2, 0))],
    "broadcast_to": [(((3, 1),), ((2, 3, 4),))],
    "index": [(((2, 3),), key) for key in KEYS],
    "scatter": [(((3,),), ((4,), [1, 1, 2]))],
    "assign": [(((2, 3), ()), key) for key in KEYS]
        + [(((4,), (3,)), ([1, 1, 2],)), (((2, 3), (3,)), (...,))],
    "cumsum": [(((2, 3),), (axis,)) for axis in (0, 1)],
    "solve": [(((3, 3), (3, 2)), ()), (((2, 3, 3), (3, 1)), ())],
    "concatenate": [(((2, 1), (2, 3), (2, 2)), (1,)), (((1, 2), (3, 2), (0, 2)), (0,))],
    "astype": [(((2,),), ("float64",))],
}  # fmt: skip
POSITIVE_ONLY = {"power", "log", "sqrt", "root", "log1p"}
ROWS = [*OPERATIONS.values(), concatenation(3)]


@pytest.mark.parametrize("op", [op for op in ROWS if op.differentiable], ids=str)
def test_rules_match_finite_differences_to_second_order(op):
    assert op.name in CASES, f"add the shapes to try {op} on"
    for shapes, op_settings in CASES[op.name]:
        check_rules(op, shapes, op_settings)


@pytest.mark.parametrize("op", [op for op in ROWS if op.differentiable], ids=str)
def test_each_row_knows_the_shape_of_its_result(op):
    for shapes, op_settings in CASES[op.name]:
        operands = [*(np.random.default_rng(0).random(shape, np.float32) for shape in shapes), *op_settings]
        result, like = op(*operands), result_like(op, operands)
        assert (like.shape, like.dtype) == (result.shape, result.dtype)


def check_rules(op, shapes, op_settings):
    random = np.random.default_rng(0)
    sizes = np.cumsum([0, *(np.prod(shape, dtype=int) for shape in shapes)])
    x = random.uniform(0.5, 2, sizes[-1])
    x *= 1 if op.name in POSITIVE_ONLY else np.resize([1, -1], len(x))

    def result(x):  # all inputs come from one vector, so that mixed second derivatives are checked too
        inputs = [x[a:b].reshape(shape) for a, b, shape in zip(sizes, sizes[1:], shapes, strict=False)]
        return op(
            *(value if rule else value > 0 for value, rule in zip(inputs, op.rules, strict=True)),
            *op_settings,
        )

    weights, direction = random.normal(size=np.shape(result(x))), random.normal(size=x.shape)

    def first(x):
        return (weights * result(x) + result(x) ** 2).sum()

    def second(x):
        return (direction * tl.grad(first)(x)).sum()

    for f in (first, second):
        np.testing.assert_allclose(tl.grad(f)(x), finite_differences(f, x), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "op", [op for op in OPERATIONS.values() if op.elementwise and op.name != "astype"], ids=str
)
def test_formulas_say_what_the_operation_does(op):
    kind = bool if op.name.startswith(("bitwise", "invert")) else float
    inputs = [np.array(values, kind) for values in ([1, 2, 0.5], [3, 0, 0.5], [4, 5, 6])][: len(op.rules)]
    names = dict(zip("abc", inputs, strict=False))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(eval(op.formula.format(*names), {"np": np}, names), op.forward(*inputs))


@settings(max_examples=200)
@given(formulas(), arguments())
def test_random_expressions_agree_with_hips_autograd(formula, arguments):
    formula = f"np.sum({formula}) + 0 * b"
    value, gradients = tl.value_and_grad(function(formula), (0, 1, 2, 3))(*arguments)
    with np.errstate(all="ignore"):
        expected = autograd.value_and_grad(function(formula, autograd.numpy), (0, 1, 2, 3))(*arguments)
    if all(np.isfinite(part).all() for part in (expected[0], *expected[1])):  # it has no stable routes
        assert_close((value, gradients), expected)
