"""The text of every step is Python that gives the step's value, and that value is the engine's."""

import ast
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_lr as tl
from tests.explain import graphs
from tinygrad_lr.engine import operations as ops
from tinygrad_lr.engine.graph import ancestors

FUNCTIONS = {
    "np": np,
    "scatter": ops.SCATTER,
    "assign": ops.ASSIGN,
    "relu": lambda z: np.maximum(z, 0),
    "softmax": lambda Z, axis: tl.softmax(Z, axis).data,
    "cross_entropy": lambda A, y: tl.cross_entropy(A, y).data,
    "cube": lambda x: x**3,
    "sigmoid": lambda z: tl.sigmoid(z).data,
    "binary_cross_entropy": lambda A, y: tl.binary_cross_entropy(A, y).data,
}


def assigned(x, key, values):
    x[key] = values
    return x


CUBE = tl.operation(lambda x: x**3, lambda g, out, x: 3 * g * x**2, name="cube")
# Each takes two arrays of shape (2, 3) and gives another.
EXPRESSIONS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: -a * b,
    lambda a, b: a * a - 1 / 3 * b,
    lambda a, b: a / (2 + b**2),
    lambda a, b: (1 + abs(a)) ** np.tanh(b),
    lambda a, b: np.sqrt(1 + a * a) * -2,
    lambda a, b: np.log(2 + np.tanh(a)) + np.log1p(np.exp(np.tanh(b))),
    lambda a, b: np.logaddexp(a, b),
    lambda a, b: np.maximum(a, 0.3) - np.minimum(b, a),
    lambda a, b: np.where(a > 0.2, a, -b),
    lambda a, b: a @ b.T @ a,
    lambda a, b: (a.T @ b[:, 0]) * b + a[0] @ b[1],
    lambda a, b: a - b.max(axis=1, keepdims=True),
    lambda a, b: a.sum(axis=0) + b.mean(axis=1)[:, None],
    lambda a, b: a.reshape(3, 2).T * b.sum(),
    lambda a, b: a[[1, 1]] * np.array([2.0, 3.0, 5.0]),
    lambda a, b: np.broadcast_to(a[0], (2, 3)) * b[1].reshape(1, 3),
    lambda a, b: a.astype(float) + b.copy(),
    lambda a, b: (a[:1, :1] @ np.array([[2.0]])) * b,
    lambda a, b: np.sin(a) * np.cos(b) + np.expm1(np.tanh(a)),
    lambda a, b: np.cumsum(a, axis=1) * np.linalg.norm(b),
    lambda a, b: np.linalg.solve(a @ a.T + np.eye(2), b),
    lambda a, b: np.concatenate([a[:, :1], b[:, 1:]], axis=1),
    lambda a, b: assigned(a * b, (0, slice(1, None)), b[1, :2]),
    lambda a, b: tl.softmax(a) * b.relu(),
    lambda a, b: CUBE(a) + b,
    lambda a, b: tl.sigmoid(a) * b,
    lambda a, b: np.log(tl.sigmoid(40 * np.tanh(a))) / 40 + b,
]


def check_rules(J, **options):
    held = graphs.tensors(J)
    outer = tl.steps(J, **options)
    boxes = {step.label for step in outer}
    steps = [part for step in outer for part in [*step.inside, step]]
    assert all(tensor.grad is None for tensor in held.values())
    known = FUNCTIONS | {step.label: step.value for step in steps}
    J.backward()
    for step in steps:
        if step.term is not None:
            # No name may come from nowhere: each is another step's, or the step says what it is.
            defined = (
                {text.split()[0] for text in step.where} | {"m", "np", "float"} | FUNCTIONS.keys() | boxes
            )
            names = {x.id for x in ast.walk(ast.parse(step.rule)) if isinstance(x, ast.Name)}
            assert names <= (defined if step in outer else defined | known.keys()), step.rule
            arrays = known | dict(step.operands)
            with np.errstate(all="ignore"):
                written = eval(step.rule.partition(" = ")[2], {"m": outer._view.examples} | arrays)
            assert np.shape(written) == step.value.shape, step.rule
            np.testing.assert_allclose(written, step.value, rtol=1e-6, atol=1e-9, err_msg=step.rule)
        if step.paths:
            np.testing.assert_allclose(sum(path.value for path in step.paths), step.value, atol=1e-9)
        if step.phase == "backward":
            np.testing.assert_allclose(step.value, held[step.item.node].grad, rtol=1e-12, atol=1e-14)


def start():
    random = np.random.default_rng(1)
    return [tl.Tensor(random.normal(size=(2, 3)), True, name) for name in "ab"]


@pytest.mark.parametrize("unfold", [False, True])
@pytest.mark.parametrize("graph", [graphs.rows, graphs.columns, graphs.two_layers, graphs.by_hand])
def test_the_rules_of_the_models(graph, unfold):
    check_rules(graph(), unfold=unfold)


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_the_rules_of_each_operation(expression):
    check_rules((expression(*start()) ** 2).sum())


def test_no_operation_is_left_out():
    used = {node.op for expression in EXPRESSIONS for node in ancestors(expression(*start()).node)}
    assert {op for op in ops.OPERATIONS.values() if op.differentiable} - used == {ops.SCATTER}


picks = st.integers(0, 20)


@given(
    st.lists(
        st.tuples(st.sampled_from(EXPRESSIONS[:-1]), picks, picks, st.booleans()), min_size=1, max_size=5
    )
)
def test_the_rules_of_random_graphs(recipe):
    values = start()
    for expression, first, second, has_name in recipe:
        value = np.tanh(expression(values[-1 - first % len(values)], values[second % len(values)]))
        values.append(value.named(f"h{len(values)}") if has_name else value)
    check_rules(sum(values[2:]).mean())


def test_a_sigmoid_used_both_inside_and_outside_a_stable_route():
    Z = tl.Tensor([-14.0, 0.5, 13.0], True, "Z")
    A = tl.sigmoid(Z).named("A")
    check_rules((A * A - np.log(A) + (1 - A) * np.log(1 - A)).sum())


def test_a_saturated_cost_written_with_dot_products_still_reads_well():
    Z, Y = tl.Tensor([[-40.0, 0.5, 53.0]], True, "Z"), tl.Tensor([[1, 0, 0]], name="Y")
    A = tl.sigmoid(Z).named("A")
    J = np.squeeze((-Y @ np.log(A).T - (1 - Y) @ np.log(1 - A).T) / 3)
    assert tl.steps(J)[-1].rule == "dZ = ((1 - Y) * sigmoid(Z) - Y * sigmoid(-Z)) / m"
    np.testing.assert_allclose(tl.steps(J)[-1].value, (A.data - Y.data) / 3)


def test_the_text_follows_a_change_to_the_rule(monkeypatch):
    monkeypatch.setattr(ops.SIN, "rules", (lambda g, out, x: g * x * 7,))
    step = tl.steps(np.sin(tl.Tensor(2.0, True, "x")))[-1]
    assert (step.rule, step.value) == ("dx = 7 * x", 14)


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (graphs.rows, ["dZ = dA * A * (1 - A)", "dW = dZ @ X", "db = dZ.sum()"]),
        (
            graphs.by_hand,
            ["J = binary_cross_entropy(A, y)", "dA = ((1 - y) / (1 - A) - y / A) / m"],
        ),
        (graphs.columns, ["Z = w.T @ X + b", "dw = X @ dZ.T"]),
        (graphs.two_layers, ["dA1 = W2.T @ dZ2", "db1 = dZ1.sum(axis=1, keepdims=True)"]),
    ],
)
def test_the_rules_read_as_in_a_textbook(graph, expected):
    assert [step.rule for step in tl.steps(graph()) if step.rule in expected] == expected


def by_rows(w, b, X, y):
    J = 0
    for i in range(len(X)):
        a = 1 / (1 + np.exp(-(X[i] @ w + b)))
        J += -y[i] * np.log(a) - (1 - y[i]) * np.log(1 - a)
    return J / len(X)


def in_one_line(w, b, X, y):
    rows = range(len(X))
    return sum(np.log(1 + np.exp(-np.tanh(np.tanh(w[i % 2] * X[i, 0] + b) ** 3) / b)) ** 2 for i in rows)


@pytest.mark.parametrize("function", [by_rows, in_one_line])
def test_every_name_in_a_loop_over_rows_is_defined(function):
    random = np.random.default_rng(0)
    check_rules(
        tl.record(function, np.ones(2), 0.5, random.normal(size=(9, 2)), np.arange(9) % 2, wrt=["w", "b"])
    )


def test_a_rule_that_is_too_long_says_what_its_inner_names_are():
    x = tl.Tensor([0.5, 1.0], True, "x")
    J = np.tanh(np.sin(np.tanh(np.sin(np.tanh(np.sin(np.tanh(3 * x))))))).sum()
    assert (tl.steps(J)[-1].rule, tl.steps(J)[-1].where[0]) == ("dx = 3 * dt1", "t1 = 3 * x")
    check_rules(J)


def test_scalar_data_keeps_its_name():
    def cost(w, b, x):
        z = w * x + b
        return z**2

    assert tl.steps(tl.record(cost, 1.0, 2.0, 0.0, wrt=["w", "b"]))[-2].rule == "dw = dz * x"


def test_a_learners_own_operation_shows_even_if_its_rule_is_not_numpy():
    erf = tl.operation(math.erf, lambda g, out, x: g * 2 / math.sqrt(math.pi) * math.exp(-x * x), name="erf")
    steps = tl.steps(erf(tl.Tensor(0.5, True, "x")))
    assert [step.rule for step in steps][1::2] == ["J = erf(x)", "dx = erf_rule(1.0, J, x)"]
    assert steps[-1].value == pytest.approx(0.878783)
    assert "erf" in steps._repr_html_()


@pytest.mark.parametrize("logit", [lambda X, w: -(X @ w), lambda X, w: -X @ w])
def test_a_sigmoid_of_a_value_with_no_name_still_has_the_textbooks_rule(logit):
    w = tl.Tensor([0.5, -1.0], True, "w")
    A = (1 / (1 + np.exp(logit(tl.Tensor(graphs.X, name="X"), w)))).named("A")
    assert tl.steps((A**2).sum())[-1].rule == "dw = X.T @ (dA * A * (1 - A))"


def test_the_half_in_front_of_a_squared_error_is_not_taken_for_a_count():
    W = tl.Tensor(np.ones((2, 2)), True, "W")
    assert "m" not in tl.steps(0.5 * ((graphs.X @ W) ** 2).sum())[2].rule.replace("sum", "")
