"""Time `tl.draw` and `tl.steps` on the model and on large graphs, and weigh the stepper's page.

    python examples/benchmarks/pictures.py [--turns 3]

`draw` is timed as far as its SVG, and `steps` as far as its HTML, after a warm-up.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from timing import medians

import tinygrad_lr as tl


def forward(W: np.ndarray, b: float, X: np.ndarray, y: np.ndarray) -> float:
    Z = W @ X.T + b
    A = 1 / (1 + np.exp(-Z))
    J = -np.mean(y * np.log(A) + (1 - y) * np.log(1 - A))
    return J


def model(rows: int, features: int) -> tl.Tensor:
    random = np.random.default_rng(0)
    X, y = random.normal(size=(rows, features)), random.integers(0, 2, rows)
    W = random.normal(size=(1, features)) / np.sqrt(features)
    return tl.record(forward, W, 0.1, X, y, wrt=["W", "b"])


def three_layers(p: dict[str, np.ndarray], X: np.ndarray, Y: np.ndarray) -> float:
    Z1 = X @ p["W1"] + p["b1"]
    A1 = np.maximum(0, Z1)
    Z2 = A1 @ p["W2"] + p["b2"]
    A2 = np.tanh(Z2)
    Z3 = A2 @ p["W3"] + p["b3"]
    E = np.exp(Z3 - Z3.max(axis=1, keepdims=True))
    A3 = E / E.sum(axis=1, keepdims=True)
    J = -np.sum(Y * np.log(A3)) / len(X)
    return J


def network(rows: int, sizes: list[int]) -> tl.Tensor:
    random, p = np.random.default_rng(0), {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes), 1):
        p[f"W{layer}"] = random.normal(size=(inputs, outputs)) / np.sqrt(inputs)
        p[f"b{layer}"] = np.zeros(outputs)
    X, Y = random.normal(size=(rows, sizes[0])), np.eye(sizes[-1])[random.integers(sizes[-1], size=rows)]
    return tl.record(three_layers, p, X, Y, wrt="p")


def tangle(nodes: int) -> tl.Tensor:
    """The hard case for a layout: every node is named, so none folds, and arrows reach far back."""
    random = np.random.default_rng(0)
    made = [tl.Tensor(1.0, requires_grad=True, name="x")]
    for index in range(1, nodes):
        earlier = made[random.integers(index)]
        made.append((made[-1] - earlier if index % 2 else np.tanh(made[-1])).named(f"h{index}"))
    return made[-1]


# What is drawn, and the goal for it.
CASES: dict[str, tuple[Callable[[], tl.Tensor], str]] = {
    "model, 614 x 8": (partial(model, 614, 8), "under 0.2 s"),
    "model, 100,000 x 20": (partial(model, 100_000, 20), ""),
    "model, 1,000,000 x 20": (partial(model, 1_000_000, 20), "a few seconds, and a page under 1 MB"),
    "3 layers, 200 x 2": (partial(network, 200, [2, 16, 8, 3]), "derive and steps under 0.5 s"),
    "3 layers, 1,797 x 64": (partial(network, 1_797, [64, 32, 16, 10]), "derive and steps under 0.5 s"),
    "200 named nodes": (partial(tangle, 200), ""),
    "2,000 named nodes": (partial(tangle, 2_000), "draw under 10 s"),
}


def measure(J: tl.Tensor, turns: int) -> str:
    page = tl.steps(J)._repr_html_().encode()
    work = {
        "draw": lambda: tl.draw(J).svg,
        "derive": lambda: str(tl.derive(J)),
        "steps": lambda: tl.steps(J)._repr_html_(),
    }
    seconds = medians(work, turns)
    return "".join(f"{seconds[name]:8.3f} s" for name in work) + f"{len(page) / 1e3:8,.0f} kB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=3)
    turns = parser.parse_args().turns
    print(f"{'':24}{'draw':>10}{'derive':>10}{'steps':>10}{'page':>11}   goal")
    for name, (build, goal) in CASES.items():
        print(f"{name:24}{measure(build(), turns)}   {goal}".rstrip(), flush=True)
    print("\nWith 1,000 updates; the goal is a page under 1 MB")
    for name, J in {
        "model, 20,000 x 2": model(20_000, 2),
        "3 layers, 200 x 2": network(200, [2, 16, 8, 3]),
    }.items():
        start = time.perf_counter()
        page = tl.steps(J, learning_rate=0.1, updates=1000)._repr_html_().encode()
        print(f"{name:34}{time.perf_counter() - start:8.3f} s{len(page) / 1e3:8,.0f} kB", flush=True)


if __name__ == "__main__":
    main()
