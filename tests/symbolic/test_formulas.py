"""Tidying, simplifying and printing terms."""

import numpy as np
import pytest

from tinygrad_lr import symbolic
from tinygrad_lr.engine import operations as ops
from tinygrad_lr.symbolic.rules import _Array

RANDOM = np.random.default_rng(0)
VALUES = {
    "A": RANDOM.random((2, 3)),
    "B": RANDOM.random((2, 3)),
    "S": RANDOM.random((3, 3)),
    "v": RANDOM.random(3),
    "s": np.float64(0.7),
    "flags": np.array([True, False, True]),
}


def term(code):
    graph = symbolic.Graph()
    arrays = {name: _Array(graph.symbol(name, value)) for name, value in VALUES.items()}
    return eval(code, {"np": np, **arrays}).term


@pytest.mark.parametrize(
    ("written", "simplest"),
    [
        ("-(-A * 1) + 0 * B", "A"),
        ("(A * s) @ (S / 2)", "s * (A @ S) / 2"),
        ("(S @ A.T).T", "A @ S.T"),
        ("A * B / (2 * B)", "A / 2"),
        ("(A - B) / (B - A) * v", "np.broadcast_to(-v, (2, 3))"),
        ("A * (1 - B) + A * B", "A"),
        ("(A * v).sum(axis=0)", "v * A.sum(axis=0)"),
        ("(A * v).sum(axis=1)", "(A * v).sum(axis=1)"),
        ("(S * v[:, None]).sum(axis=1)", "v * S.sum(axis=1)"),
        ("(S * v[:, None]).sum(axis=0)", "(S * v.reshape(-1, 1)).sum(axis=0)"),
        ("S.T.sum(axis=0)", "S.sum(axis=1)"),
        ("A.sum(axis=1)[:, None]", "A.sum(axis=1, keepdims=True)"),
        ("(A / A.sum(axis=0)).sum(axis=0) * v", "v"),
        ("np.exp(v - np.logaddexp(0, v))", "1 / (1 + np.exp(-v))"),
        ("0.0 - flags", "-flags.astype(float)"),
        ("(flags + flags) * v", "v * (flags + flags)"),
    ],
)
def test_simplifying_keeps_the_value(written, simplest):
    assert symbolic.to_python(symbolic.simplify(term(written))) == simplest
    known = {"np": np, **VALUES}
    np.testing.assert_allclose(eval(simplest, known), eval(written, known), strict=True)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("A - (B - A)", "A − (B − A)"),
        ("-(A + B) * s", "−(A + B) s"),
        ("(A * B) @ S", "(A ⊙ B) S"),
        ("(A @ S) * B", "(A S) ⊙ B"),
        ("A * (B @ S)", "A ⊙ (B S)"),
        ("A.sum() * s", "(Σ A) s"),
        ("np.log(A).T", "(log A)ᵀ"),
        ("(-A) ** 2", "(−A)²"),
        ("v @ v / (2 * s)", "v · v / (2s)"),
        ("v * v[:, None]", "v vᵀ"),
        ("A * (1 / 3) + 1e-15", "A (1/3) + 10⁻¹⁵"),
        ("np.minimum(A, 1 - 1e-15)", "min(A, 0.999999999999999)"),
    ],
)
def test_maths_has_the_brackets_that_it_needs(written, text):
    assert symbolic.to_text(term(written)) == text


@pytest.mark.parametrize(
    ("name", "text", "latex"),
    [
        ("alpha", "α", r"\alpha"),
        ("theta_0", "θ₀", r"\theta_{0}"),
        ("W1", "W₁", "W_{1}"),
        ("lambd", "λ", r"\lambda"),
        ("y_hat", "ŷ", r"\hat{y}"),
        ("cost", "cost", r"{\text{cost}}"),
        ("keep_prob", "keep_prob", r"{\text{keep}\_\text{prob}}"),
        ("\\x{", "\\x{", r"{\backslash \text{x}\{}"),
    ],
)
def test_names(name, text, latex):
    assert (symbolic.name_to_text(name), symbolic.name_to_latex(name)) == (text, latex)


@pytest.mark.parametrize(
    ("define", "rule"),
    [
        (lambda Z: ops.DIVIDE(1, ops.ADD(1, ops.EXP(ops.NEGATIVE(Z)))), "dA * A * (1 - A)"),
        (lambda Z: ops.DIVIDE(ops.EXP(Z), ops.ADD(ops.EXP(Z), 1)), "dA * A * (1 - A)"),
        (lambda Z: ops.POWER(ops.ADD(1, ops.EXP(ops.NEGATIVE(Z))), -1), "dA * A * (1 - A)"),
        (lambda Z: ops.MAXIMUM(0, Z), "dA * (Z > 0)"),
        (
            lambda Z: ops.DIVIDE(E := ops.EXP(ops.SUBTRACT(Z, ops.MAX(Z, None, False))), ops.SUM(E, 1, True)),
            "A * (dA - (dA * A).sum(axis=1, keepdims=True))",
        ),
    ],
)
def test_the_engine_s_rules_add_up_to_the_textbook_s(define, rule):
    graph = symbolic.Graph()
    Z = graph.symbol("Z", VALUES["A"])
    A = graph.symbol("A", VALUES["B"], definition=define(Z))
    assert symbolic.to_python(symbolic.simplify(symbolic.shares(A, graph.gradient(A))[Z])) == rule
