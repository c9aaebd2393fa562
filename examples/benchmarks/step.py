"""Time one step, the cost and its gradients, beside hand-written NumPy, PyTorch, JAX and HIPS autograd.

    python examples/benchmarks/step.py [--sizes 614x8,5000x33] [--cases plain,saturated,network] [--turns 9]

Needs the `bench` extra. All results are checked against each other before anything is timed.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import autograd
import autograd.numpy
import jax
import numpy as np
import torch
from timing import medians

import tinygrad_lr as tl

jax.config.update("jax_enable_x64", True)
SIZES = "614x8,10000x100,209x12288,1000000x20,200000x200"
HIDDEN_UNITS = 4


def logits(np: Any, weights: tuple[Any, ...], X: Any) -> Any:
    """Logistic regression for two weights, and a network with one hidden layer for four."""
    Z = weights[0] @ X.T + weights[1]
    return Z if len(weights) == 2 else weights[2] @ np.tanh(Z) + weights[3]


def textbook_cost(np: Any, X: Any, y: Any, *weights: Any) -> Any:
    A = 1 / (1 + np.exp(-logits(np, weights, X)))
    return -np.sum(y * np.log(A) + (1 - y) * np.log(1 - A)) / len(y)


def fused_cost(X: Any, y: Any, *weights: Any) -> Any:
    return torch.nn.functional.binary_cross_entropy_with_logits(logits(torch, weights, X)[0], y)


def by_hand(weights: list[Any], X: Any, y: Any) -> Any:
    m, deep = len(y), len(weights) == 4
    Z = weights[0] @ X.T + weights[1]
    if deep:
        H = np.tanh(Z)
        Z = weights[2] @ H + weights[3]
    A = 1 / (1 + np.exp(-Z))
    cost = -np.sum(y * np.log(A) + (1 - y) * np.log(1 - A)) / m
    dZ, last = A - y, []
    if deep:
        last = [dZ @ H.T / m, dZ.sum() / m]
        dZ = weights[2].T * dZ * (1 - H**2)
    return cost, [dZ @ X / m, dZ.sum(axis=1) / m, *last]


def with_backward(cost: Callable[..., Any], leaves: list[Any], X: Any, y: Any) -> Any:
    for leaf in leaves:
        leaf.grad = None
    J = cost(X, y, *leaves)
    J.backward()
    return J.item(), [leaf.grad for leaf in leaves]


def contestants(weights: list[Any], X: Any, y: Any) -> dict[str, Callable[[], Any]]:
    cost, ours = partial(textbook_cost, np), [tl.Tensor(w, requires_grad=True) for w in weights]
    arguments, argnums = (X, y, *weights), tuple(range(2, 2 + len(weights)))
    step = tl.value_and_grad(cost, argnums)
    in_torch = (
        [torch.tensor(w, requires_grad=True) for w in weights],
        torch.from_numpy(X),
        torch.from_numpy(y),
    )
    in_jax, jax_step = (
        jax.device_put(arguments),
        jax.jit(jax.value_and_grad(partial(textbook_cost, jax.numpy), argnums)),
    )
    return {
        "Tensor": partial(with_backward, cost, ours, X, y),
        "tl.jit": partial(tl.jit(step), *arguments),
        "tl.jit numba": partial(tl.jit(step, backend="numba"), *arguments),
        "hand NumPy": partial(by_hand, weights, X, y),
        "PyTorch": partial(with_backward, partial(textbook_cost, torch), *in_torch),
        "PyTorch fused": partial(with_backward, fused_cost, *in_torch),
        "jax.jit": lambda: jax.block_until_ready(jax_step(*in_jax)),
        "autograd": partial(
            autograd.value_and_grad(partial(textbook_cost, autograd.numpy), argnums), *arguments
        ),
    }


def problem(case: str, m: int, n: int) -> tuple[list[Any], Any, Any]:
    random = np.random.default_rng(0)
    X, units = random.normal(size=(m, n)), HIDDEN_UNITS if case == "network" else 1
    weights = [random.normal(size=(units, n)) / np.sqrt(n), np.full((units, 1) if units > 1 else (), 0.1)]
    if case == "network":
        weights += [random.normal(size=(1, units)), np.array(0.1)]
    if case == "saturated":
        X[::100] *= 200
    return weights, X, (random.random(m) < 0.5).astype(float)


def flat(result: Any) -> np.ndarray:
    return np.concatenate([np.ravel(np.asarray(part)) for part in (result[0], *result[1])])


@np.errstate(all="ignore")
def run(case: str, m: int, n: int, turns: int) -> None:
    jobs, first_call, results = contestants(*problem(case, m, n)), {}, {}
    for name, job in jobs.items():
        start = time.perf_counter()
        results[name] = flat(job())
        first_call[name] = time.perf_counter() - start
    # In saturation the peers' textbook formula gives NaN. They are still timed, but cannot be the best peer.
    finite = [name for name in jobs if np.isfinite(results[name]).all() or name.startswith(("Tensor", "tl."))]
    for name in finite:
        np.testing.assert_allclose(
            results[name], results["PyTorch fused"], rtol=1e-8, atol=1e-12, err_msg=name
        )

    seconds = medians(jobs, turns, is_small=m * n < 10_000)
    best = min(
        (name for name in ("hand NumPy", "PyTorch fused", "jax.jit") if name in finite), key=seconds.get
    )
    print(f"\n{case}, {m:,} x {n:,}; the best peer is {best}. Ratios above 1 are in our favour.")
    for name in jobs:
        rivals = {"Tensor": ["PyTorch", "autograd"], "tl.jit": ["jax.jit", best], "tl.jit numba": [best]}
        ratios = [
            f"{seconds[rival] / seconds[name]:.2f}x {rival}" for rival in dict.fromkeys(rivals.get(name, []))
        ]
        notes = ", ".join(ratios) if name in finite else "not finite"
        first = f"first call {first_call[name] * 1e3:7,.1f} ms"
        print(f"  {name:14}{seconds[name] * 1e6:12,.1f} µs   {first}   {notes}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", default=SIZES)
    parser.add_argument("--cases", default="plain,saturated,network")
    parser.add_argument("--turns", type=int, default=9)
    options = parser.parse_args()
    for case in options.cases.split(","):
        for size in options.sizes.split(","):
            run(case, *map(int, size.split("x")), options.turns)
