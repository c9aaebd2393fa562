"""The models of a first course reach the textbook's last line, by a teacher's steps."""

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain.derive.checking import check_lines, defined
from tests.explain.derive.models import MODELS

ONE_HOT = "np.eye(A.shape[1])[labels]"
LAST_LINES = {
    "logistic_rows": {"Z": "(A - y) / m", "W": "(A - y) @ X / m", "b": "(A - y).sum() / m"},
    "logistic_columns": {"A": "(A - Y) / (m * A * (1 - A))", "w": "X @ (A - Y).T / m"},
    "logistic_l2": {"theta": "X.T @ (h - y) / m + lam * theta / m"},
    "logistic_without_names": {"w": "X.T @ (1 / (1 + np.exp(-(X @ w + b))) - y) / m"},
    "least_squares": {"w": "X.T @ (y_hat - y) / m"},
    "least_squares_in_one_line": {"w": "2 * (X.T @ (X @ w + b - y)) / m"},
    "softmax_one_hot": {"Z": "(A - Y) / m", "W": "X.T @ (A - Y) / m", "b": "(A - Y).sum(axis=0) / m"},
    "softmax_shifted": {"Z": "(A - Y) / m"},
    "softmax_labels": {"Z": f"(A - {ONE_HOT}) / m"},
    "softmax_from_the_library": {"Z": f"(A - {ONE_HOT}) / m"},
    "tanh_network": {"Z2": "(A2 - Y) / m", "Z1": "(W2.T @ dZ2) * (1 - A1 ** 2)", "W1": "dZ1 @ X.T"},
    "relu_network": {"Z1": "(W2.T @ dZ2) * (Z1 > 0)", "W1": "dZ1 @ X.T + lambd * W1 / m"},
    "warm_up": {"a": "3.0", "b": "3 * c", "c": "3 * b"},
    "loop_over_rows": {"b": "sum(1 / (1 + np.exp(-(X[i] @ w + b))) - y[i] for i in range(m)) / m"},
    "two_loops": {"b": "sum(b + sum(w[j] * X[i, j] for j in range(n)) - y[i] for i in range(m)) / m"},
}


@pytest.mark.parametrize("name", MODELS)
def test_the_last_lines_are_the_textbook_s(name):
    derivation = tl.derive(MODELS[name].record())
    assert {node: derivation[node].code for node in LAST_LINES[name]} == LAST_LINES[name]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("sizes", [{}, {"m": 3, "n": 3, "k": 3, "h": 3}, {"m": 2, "k": 2}], ids=str)
def test_every_line_holds_at_other_sizes_even_if_the_sizes_were_equal(name, sizes):
    model = MODELS[name]
    check_lines(tl.derive(model.record(**sizes)), model.record(seed=1, m=9, n=2, k=7, h=8), m=9)


def test_the_sigmoid_is_worked_through_one_move_at_a_time():
    lines = [
        (line.text, line.reason) for line in tl.derive(MODELS["logistic_rows"].record()) if line.name == "Z"
    ]
    assert lines == [
        ("∂J/∂Z = ∂J/∂A · ∂A/∂Z", "chain rule"),
        ("∂J/∂Z = ∂J/∂A ⊙ exp(−Z) / (1 + exp(−Z))²", "derivative of exp and a quotient"),
        ("∂J/∂Z = ∂J/∂A ⊙ A ⊙ (1 − A)", "1 / (1 + exp(−Z)) is A, and exp(−Z) / (1 + exp(−Z)) is 1 − A"),
        ("∂J/∂Z = ((A − y) / (m A ⊙ (1 − A))) ⊙ A ⊙ (1 − A)", "substitute ∂J/∂A"),
        ("∂J/∂Z = (A − y) / m", "A ⊙ (1 − A) cancels"),
    ]


@pytest.mark.parametrize("lam", [0, 0.0, 1, 0.5, 2.0, 6, 12.0])
def test_a_setting_stays_a_symbol_whatever_number_it_looks_like(lam):
    derivation = tl.derive(MODELS["logistic_l2"].record(changes={"lam": lam}))
    assert derivation["theta"].text == "∂J/∂θ = Xᵀ (h − y) / m + λ θ / m"


def test_a_number_that_happens_to_equal_m_stays_a_number():
    cost = defined("def cost(w, X):\n    return np.sum(X @ w) / 5 + np.sum(np.tanh(X @ w)) / len(X)")
    random = np.random.default_rng(0)
    J, other = (tl.record(cost, np.ones(2), random.normal(size=(m, 2)), wrt="w") for m in (5, 8))
    check_lines(tl.derive(J), other, m=8)


def test_an_assumption_is_stated_where_it_holds_and_not_made_where_it_does_not():
    model = MODELS["softmax_shifted"]
    derivation = tl.derive(model.record())
    assert derivation.assumptions == ["each row of Y adds up to 1"]
    assert "adds up to 1" in derivation.latex
    Y = model.arguments()["Y"].copy()
    Y[-1] *= 0.999
    derivation = tl.derive(J := model.record(changes={"Y": Y}))
    assert derivation.assumptions == []
    assert derivation["Z"].code == "(A * Y.sum(axis=1, keepdims=True) - Y) / m"
    check_lines(derivation, J, m=6)


def test_a_relu_at_exactly_zero_keeps_the_engine_s_half():
    model = MODELS["relu_network"]
    assert "no entry of Z₁ equals 0" in tl.derive(model.record()).assumptions
    J = model.record(changes={"W1": np.zeros((5, 4)), "b1": np.zeros((5, 1))})
    derivation = tl.derive(J)
    assert "no entry of Z₁ equals 0" not in derivation.assumptions and "Z1 == 0" in derivation["Z1"].code
    check_lines(derivation, J, m=6)


def test_saturated_values_do_not_change_the_working():
    model = MODELS["logistic_rows"]
    with np.errstate(all="ignore"):
        J = model.record(changes={"W": np.full((1, 4), 900.0)})
    assert str(tl.derive(J)) == str(tl.derive(model.record()))


LOOPS = {
    "a branch on the label": """
        c = 0
        for i in range(len(y)):
            p = 1 / (1 + np.exp(-X[i] @ W[:, 0]))
            c -= np.log(p) if y[i] == 1 else np.log(1 - p)""",
    "the label as a position": """
        c = 0
        for i in range(len(y)):
            p = np.exp(X[i] @ W) / np.exp(X[i] @ W).sum()
            c -= np.log(p[y[i]])""",
    "a list": "\n        c = np.sum([(x @ W[:, 1] - t) ** 2 for x, t in zip(X, y)])",
    "an array that is filled": """
        f = np.zeros(len(y))
        for i in range(len(y)):
            f[i] = X[i] @ W[:, 0]
        c = np.sum((f - y) ** 2)""",
    "all weights but the first": """
        c = np.sum((X @ W[:, 0] - y) ** 2)
        for j in range(1, len(W)):
            c += W[j, 0] ** 2""",
}


@pytest.mark.parametrize("body", LOOPS.values(), ids=LOOPS)
def test_a_loop_is_shown_once(body):
    cost, random = defined(f"def cost(W, X, y):{body}\n        return c / len(y)"), np.random.default_rng(0)
    short, long = (
        tl.record(cost, random.normal(size=(n, 2)), random.normal(size=(m, n)), labels, wrt="W")
        for m, n, labels in ((5, 3, np.array([0, 0, 1, 0, 0])), (30, 4, random.integers(2, size=30)))
    )
    assert str(tl.derive(short)) == str(tl.derive(long))
    check_lines(tl.derive(short), long, m=30)


def test_a_graph_built_by_hand_takes_its_names_from_the_caller():
    random, lam, learning_rate = np.random.default_rng(0), 0.3, 0.3
    X, y = random.normal(size=(7, 2)), np.arange(7) % 2
    w = tl.Tensor(np.full(2, learning_rate), requires_grad=True)
    Z = X @ w
    A = tl.sigmoid(Z)
    J = tl.binary_cross_entropy(A, y) + lam / (2 * len(y)) * (w**2).sum()
    assert tl.derive(J)["w"].code == "X.T @ (A - y) / m + lam * w / m"
    assert w.grad is None

    J = sum((X[i] @ w - y[i]) ** 2 for i in range(7)) / 7
    assert tl.derive(J)["w"].text == "∂J/∂w = 2 Σᵢ(Xᵢ · w − yᵢ) Xᵢ / m"


def test_a_first_example_with_no_names_gets_a_line_for_each_step():
    a, b, c = (tl.Tensor(value, requires_grad=True) for value in (5.0, 3.0, 2.0))
    derivation = tl.derive(3 * (a + b * c))
    assert [line.text for line in derivation if line.name == "b"] == [
        "∂J/∂b = ∂J/∂u · ∂u/∂b",
        "∂J/∂b = ∂J/∂u · c",
        "∂J/∂b = 3c",
    ]


SIGMOID = "def sigmoid(z):\n    return 1 / (1 + np.e**-z)\n"
SPELLINGS = {
    "the sigmoid twice": "y * np.log(sigmoid(X @ w)) + (1 - y) * np.log(1 - sigmoid(X @ w))",
    "np.where": "np.where(y == 1, np.log(sigmoid(X @ w)), np.log(1 - sigmoid(X @ w)))",
}


@pytest.mark.parametrize("dtype", [float, np.uint8])
@pytest.mark.parametrize("loss", SPELLINGS.values(), ids=SPELLINGS)
def test_other_spellings_arrive_at_the_same_line(loss, dtype):
    cost = defined(f"{SIGMOID}lam = 0.3\ndef cost(w, X, y):\n    return lam * w @ w - np.mean({loss})")
    X, y = np.random.default_rng(0).normal(size=(5, 2)), np.array([0, 1, 1, 0, 1], dtype)
    line = tl.derive(tl.record(cost, np.ones(2), X, y, wrt="w"))["w"]
    assert line.text.replace("[y = 1]", "y") == "∂J/∂w = Xᵀ (A − y) / m + 2λ w"


def test_a_method_s_attributes_are_its_variables():
    class Model:
        def __init__(self):
            self.w, self.lam = np.ones(2), 0.3

        def cost(self, X):
            self.A = np.tanh(X @ self.w)
            return self.A.sum() + self.lam * np.sum(self.w**2)

    derivation = tl.derive(tl.record(Model().cost, np.arange(6.0).reshape(3, 2), wrt="w"))
    assert derivation["w"].code == "X.T @ (1 - A ** 2) + 2 * lam * w"
