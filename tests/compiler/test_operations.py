"""Every kind of operation, and whole models in every layout, in both back ends and to second order."""

from contextlib import nullcontext

import numpy as np
import pytest
from scipy.special import erf

import tinygrad_lr as tl
from tests.compiler.helpers import BACKENDS, as_if_long, loops_in_python, needs_numba
from tests.random_graphs import assert_close

pytestmark = pytest.mark.filterwarnings("error:tl.jit")
RANDOM = np.random.default_rng(0)
WAYS = [
    pytest.param("numpy", nullcontext, id="numpy"),
    pytest.param("numpy", as_if_long, id="numpy in blocks"),
    pytest.param("numba", loops_in_python, id="numba's text", marks=needs_numba),
]


def assigned(Z, y):
    Z[0] = Z[1] ** 2
    Z[:, 1] *= Z[:, 0]
    Z[Z < -1] = 0
    Z[np.arange(len(y)), y] -= 1
    return Z


NAMES = {
    "np": np,
    "tl": tl,
    "assigned": assigned,
    "cube": tl.operation(lambda x: x**3, lambda g, out, x: g * 3 * x**2),
    "first_column": tl.operation(lambda x: x[:, 0], lambda g, out, x: g[:, None] * np.eye(3)[0]),
    "inverse": tl.operation(np.linalg.inv, lambda g, out, x: -out.T @ g @ out.T),
    "rows": np.arange(14),
}
# Each is a function of Z, with 14 rows and 3 columns, and of labels y.
EXPRESSIONS = [
    "np.concatenate([Z, Z**2], 1)", "np.stack([Z, 2 * Z])", "np.hstack([Z, Z])", "np.vstack([Z, Z[0]])",
    "np.column_stack([np.ones(14), Z])", "np.append(Z, 1.0)", "np.insert(Z, 0, 1, axis=1)",
    "np.split(Z, 2)[1]",
    "np.tile(Z, 2)", "np.repeat(Z, 2, axis=0)", "np.pad(Z, 1)", "np.flip(Z, 0)", "np.diag(Z[0])",
    "np.trace(Z.T @ Z)", "np.outer(Z[:, 0], Z[0])", "np.inner(Z, Z)", "np.tensordot(Z, Z, (0, 0))",
    "np.einsum('ij,ik->jk', Z, Z)", "np.prod(Z, 1)", "np.cumsum(Z, 0)", "np.average(Z, 0, 1.0 + y)",
    "np.nansum(Z, 1)", "np.nanmean(Z, 0)", "np.take_along_axis(Z, y[:, None], 1)",
    "np.linalg.norm(Z, axis=1)",
    "np.linalg.solve(Z.T @ Z, Z.T)", "np.sin(Z) * np.cos(Z)", "np.expm1(Z)", "np.log2(Z**2) + np.log10(Z**2)",
    "np.std(Z, 0)", "assigned(Z, y)", "Z[rows, y]", "Z.T[y, rows]", "Z[rows, y - 3]", "Z[rows[::-1], y]",
    "Z[rows < 99]", "Z[rows % 2 == 0]", "tl.softmax(Z)", "tl.softmax(Z, 0)", "tl.logsumexp(Z)",
    "tl.cross_entropy(tl.softmax(Z), y)", "tl.cross_entropy(tl.softmax(Z), np.eye(3)[rows % 3])",
    "np.log(tl.softmax(Z)[rows, y])", "np.log(tl.softmax(Z))[rows, y]", "Z.relu() + Z.sigmoid()",
    "cube(Z)", "first_column(Z)", "inverse(Z.T @ Z)",
]  # fmt: skip


def to_second_order(code):
    f = eval(f"lambda Z, y: {code}", NAMES)

    def cost(W, X, y):
        return np.sin(f(X @ W, y)).sum()

    curvature = tl.grad(lambda W, X, y: (tl.grad(cost)(W, X, y) ** 2).sum())
    return lambda W, X, y: (tl.value_and_grad(cost)(W, X, y), curvature(W, X, y))


def given():
    return RANDOM.normal(size=(4, 3)) / 2, RANDOM.normal(size=(14, 4)), RANDOM.integers(3, size=14)


@pytest.mark.parametrize(("backend", "setting"), WAYS)
@pytest.mark.parametrize("code", EXPRESSIONS)
def test_an_operation_to_second_order(code, backend, setting):
    f = to_second_order(code)
    compiled = tl.jit(f, backend)
    with setting():
        compiled(*given())
        arguments = given()
        assert_close(compiled(*arguments), f(*arguments))


@needs_numba
def test_numba_knows_every_elementwise_operation():
    def f(X, y):
        Z = (
            np.sin(X)
            + np.cos(X) * np.expm1(X)
            - np.sqrt(np.abs(X)) ** X
            + np.sign(X) / np.logaddexp(X, 2 * X)
        )
        chosen = ~np.isnan(Z) & np.isfinite(Z) & (Z <= 1) | (Z != X) & (Z >= X) | (y[:, None] == 1)
        return np.where(chosen, np.minimum(Z, X), np.maximum(Z, 0)).astype(np.float32).max(axis=1)

    _, X, y = given()
    assert "np.sin(x" in tl.jit(f, "numba").source(X, y)
    assert_close(tl.jit(f, "numba")(X, y), f(X, y), 1e-6)


def network(parameters, X, y):
    W1, b1, W2 = parameters
    return tl.cross_entropy(tl.softmax(np.tanh((X - 0.5) @ W1 + b1) @ W2), y)


def by_columns(parameters, X, y):
    W1, b1, W2 = parameters
    E = np.exp(W2.T @ np.maximum(0, W1.T @ X.T + b1[:, None]))
    return -np.log((E / E.sum(axis=0))[y, np.arange(len(y))]).mean()


LAYOUTS = {
    "rows": lambda X: X,
    "columns": np.asfortranarray,
    "part of a table": lambda X: np.hstack([X, X])[:, 1 : X.shape[1] + 1],
    "backwards": lambda X: X[::-1, ::-1],
    "bytes": lambda X: (X > 0).astype(np.uint8),
}


def check_network(cost, layout, sizes, backend):
    m, n, hidden, classes = sizes
    parameters = [RANDOM.normal(size=shape) for shape in ((n, hidden), hidden, (hidden, classes))]
    arguments = parameters, LAYOUTS[layout](RANDOM.normal(size=(m, n))), RANDOM.integers(classes, size=m)
    step = tl.value_and_grad(cost)
    assert_close(tl.jit(step, backend)(*arguments), step(*arguments))


@pytest.mark.parametrize(("backend", "setting"), WAYS)
@pytest.mark.parametrize("sizes", [(29, 5, 2, 3), (4, 4, 4, 4), (9, 1, 1, 2)])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("cost", [network, by_columns])
def test_a_network_in_any_layout(cost, layout, sizes, backend, setting):
    with setting():
        check_network(cost, layout, sizes, backend)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_network_on_a_long_table(backend):
    check_network(network, "part of a table", (30_011, 13, 9, 5), backend)


@pytest.mark.parametrize(("backend", "setting"), WAYS)
def test_softmax_is_finite_in_saturation_and_checks_its_labels_on_every_call(backend, setting):
    Z, rows = np.tile([800.0, -800, 0], (14, 1)), np.arange(14)
    ours = tl.jit(tl.value_and_grad(lambda Z, y: tl.cross_entropy(tl.softmax(Z), y)), backend)
    indexed = tl.jit(tl.value_and_grad(lambda Z, y: -np.log(tl.softmax(Z)[rows, y]).mean()), backend)
    for step, error in ((ours, ValueError), (indexed, IndexError)):
        with setting():
            assert_close(step(Z, np.ones(14, int)), (1600.0, np.tile([1 / 14, -1 / 14, 0], (14, 1))))
            with pytest.raises(error, match=r"labels|out of bounds"):
                step(Z, rows % 4)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_rule_may_call_a_function_that_cannot_be_traced(backend):
    integral = tl.operation(lambda x: x * erf(x) + np.exp(-(x**2)) / np.pi**0.5, lambda g, out, x: g * erf(x))
    gradient = tl.grad(lambda x: integral(x).sum())
    compiled = tl.jit(gradient, backend)
    for x in RANDOM.normal(size=(2, 3)):
        assert_close(compiled(x), erf(x))
    with pytest.raises(TypeError, match="erf"):
        tl.jit(tl.grad(lambda x: gradient(x).sum()), backend)(x)


def test_an_operation_whose_shape_changes_is_refused():
    positive = tl.operation(lambda x: x[x > 0], lambda g, out, x: x)
    mean = tl.jit(lambda x: positive(x).mean())
    assert mean(np.array([1.0, 3.0])) == 2
    with pytest.raises(ValueError, match="shape"):
        mean(np.array([1.0, -3.0]))


@pytest.mark.parametrize("scale", [1e-12, 0.3, 30, 1000, np.inf])
@pytest.mark.parametrize("shift", [0, -40])
@np.errstate(all="ignore")
def test_the_shortcuts_for_large_arrays_keep_every_digit(scale, shift):
    x = RANDOM.normal(size=3001) * scale + shift
    x[:99] *= 1e-9 if shift == 0 else 1
    found = tl.jit(lambda x: (np.tanh(x), np.logaddexp(0, x).sum()))(x)
    np.testing.assert_allclose(found[0], np.tanh(x), rtol=1e-13)
    np.testing.assert_allclose(found[1], np.logaddexp(0, x).sum(), rtol=1e-13)
