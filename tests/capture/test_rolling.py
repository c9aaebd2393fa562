"""A long loop over rows leaves one turn on the tape, which stands for all of them."""

import numpy as np
import pytest

from tests.engine.ways import finite_differences
from tinygrad_lr import Tensor
from tinygrad_lr.capture import Opaque, Source, Watcher, graph_of, replay

W = np.array([0.3, -0.5, 0.9])
START = """first = w
import math, numpy as np
X = np.random.default_rng(0).normal(size=(300, 3))
y, m = (X[:, 0] > 0) * 1, len(X)
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
J, g = 0, np.zeros(3)
"""
ROLLED = {
    "dot": (
        "for i in range(m):\n a = sigmoid(np.dot(X[i], w))\n J -= y[i] * math.log(a)\n g += (a - y[i]) * X[i]"
    ),
    "zip": "for x, t in zip(X, y):\n J = J + (w @ x - t) ** 2\n g = x * J.shape.count(1) + g",
    "inner loops": (
        "for i in range(m):\n z = 0.0\n for j in range(3):\n  z += w[j] * X[i][j]\n"
        " for j in range(3):\n  g[j] = g[j] + z * X[i, j]"
    ),
    "columns": "X = X.T\nfor i in range(1, m):\n x = X[:, i].reshape(3, 1)\n g += np.tanh(x @ x.T @ w)",
    "a layer": (
        "V = np.outer(w, w)\nfor x in X:\n h = np.exp(V @ x)\n g += np.outer(h / h.sum(), x).T @ w + x @ V"
    ),
    "a list, twice": "p = [x @ w for x in X]\nfor a in p: J += a * a\nfor i in range(m): g += p[i]",
    "filled": "z = np.zeros(m)\nfor i in range(m):\n z[i] = X[i] @ w\n J += z[i] ** 2\nJ += z @ y",
    "python's sum": "for i in range(m):\n J += sum(X[i, j] * w[j] for j in range(3)) ** 2 + sum(X[i] * w)",
    "a list": "zs = []\nfor i in range(m):\n zs.append(X[i] @ w)\nJ = np.array(zs) @ y + zs[7] ** 2",
    "comprehensions": "J = sum((x @ w) ** 2 for x in X); g = np.mean([X[i] * w for i in range(m)], axis=0)",
    "the last row": "for i in range(m):\n z = X[i] @ w\n g += z\nJ = z * z",
}
NOT_ROLLED = {
    "a branch": "for i in range(m):\n if y[i] == 1:\n  J += (X[i] @ w) ** 2",
    "a growing list": "zs = []\nfor i in range(m):\n zs += [X[i] @ w]\nJ = np.array(zs) @ y",
    "a generator": "for z in (x @ w for x in X):\n J = J * 0.9 + z",
    "a filter": "J = sum([(X[i] @ w) ** 2 for i in range(m) if i % 7 < 2])",
    "a global": "def add(z):\n global J\n J += z\nfor x in X:\n add(x @ w)",
    "descent": "for i in range(m):\n w = w - 0.01 * (X[i] @ w - y[i]) * X[i]\nJ = w @ w",
    "a shrinking total": "for i in range(m):\n g = 0.99 * g + X[i] * w",
    "shuffled": "for i in np.random.default_rng(0).permutation(m):\n J += (X[i] @ w) ** 2",
    "dice": "r = np.random.default_rng(0)\nfor i in range(m):\n J += X[i] @ w * r.random()",
}


def run(loop, w, watcher=None):
    text, namespace = f"{START}{loop}\nJ = J + g @ g", {"w": w.copy()}
    if watcher:
        watcher.run(Source(text, "program.py"), namespace)
        return watcher.tape.entries[0], watcher.entry_of(namespace["J"])
    exec(text, namespace)
    return namespace["J"]


@pytest.mark.parametrize("name", ROLLED | NOT_ROLLED)
def test_values_and_gradients_are_the_programs_own(name):
    loop, watcher = (ROLLED | NOT_ROLLED)[name], Watcher()
    w, J = run(loop, W, watcher)
    assert (len(watcher.tape.entries) < 150) == (name in ROLLED)
    assert [entry.index for entry in watcher.tape.entries] == list(range(len(watcher.tape.entries)))
    assert replay(watcher.tape, [J], {w: W / 2})[J].value == pytest.approx(run(loop, W / 2))
    nodes = graph_of(J, [w])
    leaf = Tensor.of(nodes[w])
    Tensor.of(nodes[J]).backward()
    np.testing.assert_allclose(leaf.grad, finite_differences(lambda w: run(loop, w), W), rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("dot", "g += (a - y[i]) * X[i]", "g -= (y[i] - a * a) * X[i] / m"),
        ("dot", "return 1 / (1 + np.exp(-z))", "return 1 / (1 + np.exp(z))"),
        ("dot", "a = sigmoid(np.dot(X[i], w))", "a = sigmoid(sigmoid(X[i] @ w))"),
        ("inner loops", "g[j] = g[j] + z * X[i, j]", "g[j] += (z - y[i]) * X[i, j]"),
    ],
)
def test_a_fix_applies_to_every_row(name, old, new):
    watcher = Watcher()
    _, J = run(ROLLED[name], W, watcher)
    site = next(site for site in watcher.tape.runs_of if site.text == old)
    fixed = {"w": W}
    exec(f"{START}{ROLLED[name]}\nJ = J + g @ g".replace(old, new), fixed)
    assert replay(watcher.tape, [J], fixes={site: new}, since=0)[J].value == pytest.approx(fixed["J"])


def test_a_later_turn_that_differs_is_found_out():
    watcher = Watcher()
    w, J = run("for i in range(m):\n if i != 250:\n  J += X[i] @ w", W, watcher)
    with pytest.raises(Opaque, match="long loop"):
        graph_of(J, [w])
