"""Graphs that the tests of the pictures share, written as a learner would write them."""

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr.engine.graph import ancestors

X = np.array([[1, 2], [2, -1], [-1, 0.5]])
y = np.array([1, 0, 1])
ODD_NAMES = [
    "w\\",
    "\\nabla L",
    "<loss>",
    "fc:w",
    "P(y|x)",
    "x>0",
    "a&amp;b",
    "</script>",
    "∂J/∂θ",
    '\\N "$a"',
]


def forward_on_rows(W, b, X, y):
    m = X.shape[0]
    Z = W @ X.T + b
    A = 1 / (1 + np.exp(-Z))
    J = -1 / m * np.sum(y * np.log(A) + (1 - y) * np.log(1 - A))
    return J


def forward_on_columns(w, b, X, Y):
    Z = np.dot(w.T, X) + b
    A = 1 / (1 + np.exp(-Z))
    cost = -np.sum(Y * np.log(A) + (1 - Y) * np.log(1 - A)) / X.shape[1]
    return A, cost


def forward_through_two_layers(p, X, Y):
    Z1 = p["W1"] @ X + p["b1"]
    A1 = np.tanh(Z1)
    Z2 = p["W2"] @ A1 + p["b2"]
    A2 = tl.sigmoid(Z2)
    return tl.binary_cross_entropy(A2, Y) + 0.01 * np.sum(p["W2"] ** 2)


@np.errstate(all="ignore")
def rows(scale=1.0):
    return tl.record(forward_on_rows, scale * np.array([[0.5, -0.25]]), 0.1, X, y, wrt=["W", "b"])


def saturated():
    return rows(scale=400.0)


def columns():
    return tl.record(forward_on_columns, np.array([[0.5], [-0.25]]), 0.1, X.T, y[None], wrt=["w", "b"])


def two_layers():
    random = np.random.default_rng(0)
    shapes = {"W1": (4, 2), "b1": (4, 1), "W2": (1, 4), "b2": (1, 1)}
    p = {name: random.normal(size=shape) for name, shape in shapes.items()}
    return tl.record(forward_through_two_layers, p, X.T, y[None], wrt="p")


def forward_through_layers(p, X, Y, activation):
    A, cache, last = X, {}, len(p) // 2
    for n in range(1, last + 1):
        Z = cache[f"Z{n}"] = p[f"W{n}"] @ A + p[f"b{n}"]
        A = cache[f"A{n}"] = activation(Z) if n < last else 1 / (1 + np.exp(-Z))
    J = -np.mean(Y * np.log(A) + (1 - Y) * np.log(1 - A))
    return J


def network(sizes, m, activation=np.tanh):
    random, p = np.random.default_rng(0), {}
    for n in range(1, len(sizes)):
        p[f"W{n}"] = random.normal(size=(sizes[n], sizes[n - 1])) / np.sqrt(sizes[n - 1])
        p[f"b{n}"] = np.zeros((sizes[n], 1))
    table = random.normal(size=(sizes[0], m))
    return tl.record(
        forward_through_layers, p, table, 1.0 * (table[:1] * table[1:2] > 0), activation, wrt="p"
    )


def many_rows(m=1_000_000):
    random = np.random.default_rng(0)
    table, labels = random.normal(size=(m, 2)), random.integers(0, 2, m)
    return tl.record(forward_on_rows, np.array([[0.5, -0.25]]), 0.1, table, labels, wrt=["W", "b"])


def by_hand():
    W, b = tl.Tensor([[0.5, -0.25]], True, "W"), tl.Tensor(0.1, True, "b")
    Z = (W @ tl.Tensor(X, name="X").T + b).named("Z")
    return tl.binary_cross_entropy(tl.sigmoid(Z).named("A"), tl.Tensor(y, name="y")).named("J")


def oddly_named():
    return sum(tl.Tensor([1.0, 2.0], True, name) for name in ODD_NAMES).sum().named("</title><b>")


def chain(length):
    total = x = tl.Tensor(1.0, True, "x")
    for _ in range(length):
        total = total + x
    return total


def tensors(J):
    """A Tensor for each node. While it is held, backward() gives it its gradient."""
    made = {node: tl.Tensor.of(node) for node in ancestors(J.node)}
    return {node: node.tensor() for node in made}


def named(J):
    return {node.name: tensor for node, tensor in tensors(J).items() if node.name}
