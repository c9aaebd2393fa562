"""The text of every step is Python that gives the step's value, and that value is the engine's."""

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
    "sigmoid": lambda z: tl.sigmoid(z).data,
    "binary_cross_entropy": lambda A, y: tl.binary_cross_entropy(A, y).data,
}


def assigned(x, key, values):
    x[key] = values
    return x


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
    lambda a, b: tl.sigmoid(a) * b,
    lambda a, b: np.log(tl.sigmoid(40 * np.tanh(a))) / 40 + b,
]


def check_rules(J, **options):
    held = graphs.tensors(J)
    steps = [part for step in tl.steps(J, **options) for part in [*step.inside, step]]
    assert all(tensor.grad is None for tensor in held.values())
    known = FUNCTIONS | {step.label: step.value for step in steps}
    J.backward()
    for step in steps:
        if step.term is not None:
            arrays = {piece.name: piece.value for piece in step.pieces if not isinstance(piece, str)}
            with np.errstate(all="ignore"):
                written = eval(step.rule.partition(" = ")[2], arrays | known)
            assert np.shape(written) == step.value.shape, step.rule
            np.testing.assert_allclose(written, step.value, rtol=1e-6, atol=1e-9, err_msg=step.rule)
        if step.paths:
            np.testing.assert_allclose(sum(path.value for path in step.paths), step.value, atol=1e-9)
        if step.phase == "backward":
            np.testing.assert_array_equal(step.value, held[step.item.node].grad)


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
    Z, Y = tl.Tensor([[-40.0, 0.5, 13.0]], True, "Z"), tl.Tensor([[1, 0, 1]], name="Y")
    A = tl.sigmoid(Z).named("A")
    J = np.squeeze((-Y @ np.log(A).T - (1 - Y) @ np.log(1 - A).T) / 3)
    assert tl.steps(J)[-1].rule == "dZ = dJ / 3 * (1 - Y) * sigmoid(Z) - dJ / 3 * Y * sigmoid(-Z)"
    check_rules(J)


def test_the_text_follows_a_change_to_the_rule(monkeypatch):
    monkeypatch.setattr(ops.SIN, "rules", (lambda g, out, x: g * x * 7,))
    step = tl.steps(np.sin(tl.Tensor(2.0, True, "x")))[-1]
    assert (step.rule, step.value) == ("dx = dJ * x * 7", 14)


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (graphs.rows, ["dZ = dA * A * (1 - A)", "dW = dZ @ X", "db = dZ.sum()"]),
        (
            graphs.by_hand,
            ["J = binary_cross_entropy(A, y)", "dA = -dJ / 3 * y / A + dJ / 3 * (1 - y) / (1 - A)"],
        ),
        (graphs.columns, ["Z = w.T @ X + b", "dw = X @ dZ.T"]),
        (graphs.two_layers, ["dA1 = W2.T @ dZ2", "db1 = dZ1.sum(axis=1, keepdims=True)"]),
    ],
)
def test_the_rules_read_as_in_a_textbook(graph, expected):
    assert [step.rule for step in tl.steps(graph()) if step.rule in expected] == expected
