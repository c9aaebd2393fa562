"""What the emitted code looks like, and each identity through the whole pipeline."""

import ast
import subprocess
import sys

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.random_graphs import assert_close
from tests.textbook import cost_by_columns, cost_by_rows, problem, two_layer_cost, two_layer_problem
from tinygrad_lr.compiler.lowering import LOWERINGS
from tinygrad_lr.compiler.shortcuts import SHORTCUTS
from tinygrad_lr.symbolic.rewrites import REWRITES


def statements(source):
    """The function's statements, without its checks."""
    return [ast.unparse(line) for line in ast.parse(source).body[-1].body if not isinstance(line, ast.If)]


def defined_by(source):
    namespace = {}
    exec(source, namespace)
    (function,) = (value for name, value in namespace.items() if name[0] != "_" and name != "np")
    return function


def test_the_closed_form_is_derived_from_the_textbook_cost():
    source = tl.jit(tl.grad(cost_by_rows, (0, 1))).source(*problem())
    assert statements(source) == [
        "Z = W @ X.T + b",
        "A = 1 / (1 + np.exp(-Z))",
        "dZ = A - y",
        "dW = dZ @ X / 30",
        "db = dZ.sum() / 30",
        "return (dW, db)",
    ]
    assert sum(isinstance(node, ast.stmt) for node in ast.walk(ast.parse(source))) <= 12


def reordered(W, b, X, y):
    A = tl.sigmoid(b + X @ W.T).T
    return np.mean(-np.log(1 - A) * (1 - y) - np.log(A) * y)


def weighted_with_l2(W, b, X, y):
    A, weights = tl.sigmoid(W @ X.T + b), 1 + y
    return -(weights * (y * np.log(A) + (1 - y) * np.log(1 - A))).sum() / weights.sum() + 0.1 * (W**2).sum()


@pytest.mark.parametrize(
    "cost",
    [
        reordered,
        weighted_with_l2,
        lambda W, b, X, y: cost_by_columns(W.T, b, X.T, y),
        lambda W, b, X, y: tl.binary_cross_entropy(tl.sigmoid(W @ X.T + b), y),
    ],
)
def test_other_spellings_simplify_too(cost):
    gradient = tl.grad(cost, (0, 1))
    source = tl.jit(gradient).source(*problem())
    code = "\n".join(statements(source))
    assert (code.count("@"), code.count("np.exp"), code.count("log")) == (2, 1, 0)
    assert_close(defined_by(source)(*problem()), gradient(*problem()))


def test_a_two_layer_network_reads_like_the_course_notes():
    found = statements(tl.jit(tl.grad(two_layer_cost)).source(*two_layer_problem()))
    assert {"dZ2 = A2 - Y", "dZ1 = dA1 * (1 - A1 ** 2)", "dW1 = dZ1 @ X.T / 30"} <= set(found)


def test_the_cost_shares_the_gradient_s_forward_pass():
    code = "\n".join(statements(tl.jit(tl.value_and_grad(cost_by_rows, (0, 1))).source(*problem())))
    assert (code.count("X"), code.count("np.exp"), code.count("softplus")) == (2, 1, 1)


# By identity: an expression in a matrix x, a matrix y and whole numbers k, and what it compiles to.
SIMPLIFIED = {
    "fold_constants": [("x + tl.Tensor(2.0) * 3", "6 + x")],
    "merge_moves": [
        ("x.T.T + x.reshape(6).reshape(2, 3).copy()", "2 * x"),
        ("x.transpose(1, 0) ** 2", "x.T ** 2"),
    ],
    "delay_broadcasts": [("np.broadcast_to(x[0], (2, 3)) * y", "x[0] * y")],
    "inline_numbers": [("x ** np.float64(2)", "x ** 2")],
    "convert_first": [("(1 - k) * x + k * x + y", "y + x")],
    "numbers_first": [("x * 2 * 3", "6 * x")],
    "stable_routes": [
        ("np.exp(-np.logaddexp(x, 0))", "1 / (1 + np.exp(x))"),
        ("np.exp(x - np.logaddexp(0, x))", "1 / (1 + np.exp(-x))"),
    ],
    "factor_out": [
        ("(2 * x) @ (3 * y).T", "6 * (x @ y.T)"),
        ("np.tanh(2 * x - 2 * y)", "np.tanh(2 * (x - y))"),
    ],
    "arithmetic": [("(x + 0) ** 1 * 1 / 1 - -y", "x + y"), ("np.e**x", "np.exp(x)"), ("-(x - y)", "y - x")],
    "sum_of_copies": [("np.broadcast_to(x[0, 0], (2, 3)).sum()", "6 * x[0, 0]")],
    "reductions": [
        ("x[:, :1] @ y[:1]", "x[:, :1] * y[:1]"),
        ("x[None].sum(axis=0) * y", "x * y"),
    ],
    "plain_sums": [("x.sum(-1) + x.sum((1,))", "2 * x.sum(axis=1)")],
    "summed_axes_go": [("x.sum(1, keepdims=True).reshape(2)", "x.sum(axis=1)")],
    "scatter_everywhere": [("tl.grad(lambda _: (_[:, None] * y).sum())(x[:, 0])", "y.sum(axis=1)")],
    "subtract_largest_once": [("(u := x - x.max()) - u.max(1)[:, None]", "x - x.max(axis=1, keepdims=True)")],
    "nothing_through_largest": [("np.where(x == x.max(), (y / y.sum()).sum() - 1, 0) + y * x", "y * x")],
    "needless_guard": [("np.where(np.isnan(-x) & (x == 0), 0, -x)", "-x")],
    "plain_arithmetic": [("(1 / 7) * x", "x / 7"), ("x - 2", "x - 2"), ("3 / x", "3 / x")],
    "share_exponential": [("np.logaddexp(0, x)", "_softplus(x, np.exp(x))")],
    "check_range_once": [("np.log1p(np.exp(x)) * y", "_softplus(x, np.exp(x)) * y")],
    "implicit_conversions": [("x * k", "x * k")],
    "sums_of_products": [("(x[0] - x[1] * y[1]).sum()", "x[0].sum() - np.vdot(x[1], y[1])")],
    "like terms": [("y * (x - 1) + (1 - y) * x", "x - y"), ("tl.sigmoid(x) + tl.sigmoid(-x) + y", "1 + y")],
    "dead code": [("[np.log(x), x * y][1]", "x * y")],
}


def test_every_identity_has_a_case():
    assert {identity.__name__ for identity in REWRITES + LOWERINGS + SHORTCUTS} <= set(SIMPLIFIED)


@pytest.mark.parametrize(("written", "expected"), [case for cases in SIMPLIFIED.values() for case in cases])
@np.errstate(invalid="ignore")
def test_identity(written, expected):
    f, random = eval(f"lambda x, y, k: {written}", {"np": np, "tl": tl}), np.random.default_rng(0)
    given = *random.normal(size=(2, 2, 3)), random.integers(5, size=(2, 3))
    assert statements(tl.jit(f).source(*given)) == [f"return {expected}"]
    assert_close(tl.jit(f)(*given), f(*given))


def test_a_common_subexpression_is_computed_once():
    source = tl.jit(lambda x, y: np.tanh(x * y) / np.exp(np.tanh(y * x))).source(np.ones(2), np.ones(2))
    assert source.count("tanh") == 1


def test_the_source_runs_with_numpy_alone():
    def cost(x, power):
        return (x[[0, 0, 1]] ** power * np.array([1.5, 2, np.pi])).sum()

    source = tl.jit(tl.grad(cost)).source(np.ones(2), 2)
    script = f"{source}\nprint(cost_gradient(np.ones(2), 2).tolist())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == str([7.0, 2 * np.pi])
    assert "tinygrad" not in source


@pytest.mark.parametrize("given", [(np.ones(4), 2), (np.ones(3, np.uint8), 2), (np.ones(3), 3)])
def test_the_source_refuses_what_it_was_not_made_for(given):
    function = defined_by(tl.jit(lambda x, power: (x**power).mean()).source(np.ones(3), 2))
    assert function(np.full(3, 2.0), 2) == 4
    with pytest.raises(ValueError, match="was made for"):
        function(*given)


def test_the_source_takes_the_function_s_keywords_and_checks_a_slice():
    compiled = tl.jit(lambda x, rows, lambda_: lambda_ * x[rows].sum())
    function = defined_by(compiled.source(np.ones(3), slice(2), lambda_=0.5))
    assert function(np.ones(3), slice(2), lambda_=3.0) == 6
    with pytest.raises(ValueError, match="was made for"):
        function(np.ones(3), slice(3), lambda_=3.0)


@pytest.mark.parametrize(
    "name", ["np", "class", "x", "a\nimport os", "∂J/∂θ", "ｘ", "'\"\\", "1st", "t1", "{0}"]
)
def test_names_stay_text(name):
    def f(x, labelled, mode):
        doubled = np.tanh(x).named(name)
        return {name: doubled * np.exp(x) + np.exp(x) * labelled[name] / doubled + x}

    given = np.ones(2), {name: 3.0}, name
    expected = np.tanh(1) * np.e + np.e * 3 / np.tanh(1) + 1
    assert_close(defined_by(tl.jit(f).source(*given))(*given), {name: np.full(2, expected)})
