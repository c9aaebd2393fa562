"""Whatever the graph, its derivation is true."""

import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr.engine import operations as ops
from tinygrad_lr.engine.graph import ancestors


def assigned(a, b, key):
    changed = a.copy()
    changed[key] = b
    return changed


def looks_at_values(g, out, x):
    return g * (2 if np.asarray(x).max() > 0 else 3)


scaled = tl.operation(lambda x: x * (2 if x.max() > 0 else 3), looks_at_values, name="scaled")
cube = tl.operation(lambda x: x**3, lambda g, out, x: g * 3 * x**2, name="cube")

# In matrices a and b of shape (2, 3), truth values `flags` and bytes `small`.
EXPRESSIONS = [
    "np.sin(a) * np.cos(b) + np.expm1(a) + np.tanh(b)",
    "(1 + abs(a)) ** b + np.sqrt(1 + a * a) + np.log1p(b**2) + a**7",
    "np.logaddexp(a, b) - np.minimum(a, b) + np.maximum(a, 0.3) + a.relu()",
    "np.where(a > 0.2, np.exp(a), -b)",
    "a.max(axis=1) + a.min() + a.std() + np.linalg.norm(b)",
    "a.cumsum(axis=1) * b + np.prod(a, axis=0)",
    "np.linalg.solve(a @ a.T, b)",
    "np.concatenate([a, b**2], axis=1) @ np.arange(6.0)",
    "np.einsum('ij,kj->ik', a, b) + np.trace(a.T @ b)",
    "a[[1, 1]] * np.array([2.0, 3, 5]) + a[::-1, -1:] + b[0, 1] + a[:, -2:].sum() + b[b > 0].sum()",
    "np.stack([a, b]).transpose(2, 0, 1).reshape(-1) * np.arange(12)",
    "np.broadcast_to(a[0], (2, 3)) * b.astype('float32') + np.pad(a, 1).sum()",
    "assigned(a, b[0], 1) * b + assigned(a, 0, (0, 0))",
    "assigned(a, b, [0, 0]) * b",
    "cube(a) * scaled(b)",
    "flags * a - small * b - a * small * flags",
    "-(flags * a) + (small * np.log(1 + b**2) - flags * b)",
]


def check(J, **leaves):
    derivation = tl.derive(J)
    assert str(derivation) and derivation.latex
    known = dict(derivation.variables)
    for line in derivation:
        found = eval(line.code, known)
        np.testing.assert_allclose(
            found, known.setdefault(f"d{line.name}", found), atol=1e-6, err_msg=str(line)
        )
    J.backward()
    for name, leaf in leaves.items():
        np.testing.assert_allclose(1.0 * known[f"d{name}"], leaf.grad, rtol=1e-6, atol=1e-6, strict=True)


def graph(expression):
    random = np.random.default_rng(3)
    a, b = (tl.Tensor(random.normal(size=(2, 3)), True, name) for name in "ab")
    flags, small = random.random((2, 3)) < 0.5, np.uint8([[200, 1, 0], [3, 4, 100]])
    value = eval(expression, globals() | {"a": a, "b": b, "flags": flags, "small": small})
    return value, a, b


@pytest.mark.parametrize("expression", EXPRESSIONS)
@pytest.mark.parametrize("power", [1, 2])
def test_each_operation(expression, power):
    value, a, b = graph(expression)
    check((value**power).sum() if power > 1 else value.sum(), a=a, b=b)


def test_no_row_of_the_table_is_left_out():
    used = {node.op for expression in EXPRESSIONS for node in ancestors(graph(expression)[0].node)}
    assert {op for op in ops.OPERATIONS.values() if op.differentiable} - used == {ops.SCATTER}


def test_the_lines_follow_a_change_to_the_engine_s_rule(monkeypatch):
    monkeypatch.setattr(ops.TANH, "rules", (lambda g, out, x: g * x * 7,))
    assert tl.derive(np.tanh(tl.Tensor(2.0, True, "x")))["x"].code == "7 * x"


def test_a_long_chain_and_a_long_sum_need_no_deep_recursion():
    x, random = tl.Tensor(np.full(2, 0.5), True, "x"), np.random.default_rng(0)
    chain, total = x, 0
    for _ in range(150):
        chain, total = np.sin(chain).named("h"), total + np.tanh(x @ random.normal(size=2))
    check(chain.sum() + total, x=x)


def test_a_variable_that_is_set_again_is_told_apart():
    def cost(w, X):
        X = X / 255
        A = np.tanh(X @ w)
        A = np.tanh(X @ (X.T @ A))
        return A.sum()

    X = np.arange(6.0).reshape(3, 2)
    derivation = tl.derive(tl.record(cost, np.ones(2), X, wrt="w"))
    known = {"np": np, "w": np.ones(2), "X": X, "m": 3, "A": derivation.variables["A"]}
    for line in derivation:
        known[f"d{line.name}"] = eval(line.code, known)
    np.testing.assert_allclose(known["dw"], tl.grad(cost)(np.ones(2), X))


def test_finding_the_counts_leaves_no_trace(capsys):
    def cost(w, X):
        print("called")
        return np.mean((X * np.random.rand()) @ w)

    J = tl.record(cost, np.ones(2), np.ones((3, 2)), wrt="w")
    state = np.random.get_state()[2]
    tl.derive(J)
    assert (capsys.readouterr().out, np.random.get_state()[2]) == ("called\n", state)


def test_a_function_that_works_at_one_size_only():
    def cost(w, X):
        return np.sum(X.reshape(4, 3) @ w) / 4

    J = tl.record(cost, np.ones(3), np.arange(12.0).reshape(2, 6), wrt="w")
    derivation = tl.derive(J)
    assert eval(derivation["w"].code, derivation.variables).tolist() == [4.5, 5.5, 6.5]


def test_a_parameter_that_the_cost_does_not_use_has_gradient_zero():
    derivation = tl.derive(tl.record(lambda w, b: np.sum(w**2), np.ones(2), np.ones(3), wrt=["w", "b"]))
    assert eval(derivation["b"].code, derivation.variables).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("J", "error", "words"),
    [
        (0.5, TypeError, "tl.record"),
        (tl.Tensor([1.0, 2.0], True) * 2, ValueError, r"one number, not shape \(2,\)"),
        (tl.Tensor(1.0) * 2, ValueError, "requires_grad=True"),
    ],
)
def test_what_has_no_derivation_is_refused(J, error, words):
    with pytest.raises(error, match=words):
        tl.derive(J)
