"""Time one step, the cost and its gradients, beside hand-written NumPy, PyTorch and JAX.

    python examples/benchmarks/step.py                       # every row, in about four minutes
    python examples/benchmarks/step.py softmax               # the rows of one model
    python examples/benchmarks/step.py network:5000x33x12    # one row, of any size

A row is MODEL:ROWSxFEATURES, and then xCLASSES or xUNITS. The models are logistic, saturated, softmax
(one-hot labels), labels (softmax with integer labels) and network (one hidden layer).
Needs the `bench` extra. All results are checked against each other before anything is timed.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import torch
from models import Problem, problem
from timing import medians

import tinygrad_lr as tl

jax.config.update("jax_enable_x64", True)

SIZES = {
    "logistic": ["614x8", "10000x100", "1000000x20", "200000x200", "209x12288", "2000x12288"],
    "saturated": ["614x8", "1000000x20"],
    "softmax": ["150x4x3", "1797x64x10", "500000x20x5"],
    "labels": ["1797x64x10", "500000x20x5"],
    "network": ["614x8x4", "614x8x32", "10000x100x16", "209x12288x7", "500000x20x4", "200000x20x32"],
}
TENSOR_ROWS = ["logistic:614x8", "logistic:1000000x20", "saturated:614x8", "saturated:1000000x20"]
PEERS = ["hand NumPy", "PyTorch fused", "jax.jit"]
Jobs = dict[str, Callable[[], Any]]


def with_backward(cost: Callable[..., Any], X: Any, y: Any, leaves: list[Any]) -> Any:
    for leaf in leaves:
        leaf.grad = None
    J = cost(X, y, *leaves)
    J.backward()
    return J.item(), [leaf.grad for leaf in leaves]


def in_torch(cost: Callable[..., Any], X: np.ndarray, y: np.ndarray, weights: list[np.ndarray]) -> Any:
    leaves = [torch.tensor(w, requires_grad=True) for w in weights]
    return partial(with_backward, partial(cost, torch), torch.from_numpy(X), torch.from_numpy(y), leaves)


def compiled_jobs(task: Problem) -> Jobs:
    arguments = (task.X, task.y, *task.weights)
    argnums = tuple(range(2, len(arguments)))
    step = tl.value_and_grad(partial(task.textbook, np), argnums)
    jax_step = jax.jit(jax.value_and_grad(partial(task.textbook, jax.numpy), argnums))
    jax_arguments = jax.device_put(arguments)
    return {
        "tl.jit": partial(tl.jit(step), *arguments),
        "tl.jit numba": partial(tl.jit(step, backend="numba"), *arguments),
        "hand NumPy": partial(task.by_hand, *arguments),
        "PyTorch fused": in_torch(task.fused, task.X, task.labels, task.weights),
        "jax.jit": lambda: jax.block_until_ready(jax_step(*jax_arguments)),
    }


def tensor_jobs(task: Problem) -> Jobs:
    """Both sides wrap X and y once. A plain X is timed too, since that is what most people write."""
    cost = partial(task.textbook, np)
    leaves = [tl.Tensor(w, requires_grad=True) for w in task.weights]
    return {
        "Tensor": partial(with_backward, cost, tl.Tensor(task.X), tl.Tensor(task.y), leaves),
        "Tensor, plain X": partial(with_backward, cost, task.X, task.y, leaves),
        "PyTorch": in_torch(task.textbook, task.X, task.y, task.weights),
    }


def flat(result: Any) -> np.ndarray:
    cost, gradients = result
    return np.concatenate([np.ravel(np.asarray(part)) for part in (cost, *gradients)])


@np.errstate(all="ignore")
def run(row: str, with_tensors: bool, turns: int) -> None:
    model, size = row.split(":")
    task = problem(model, *map(int, size.split("x")))
    jobs = compiled_jobs(task) | (tensor_jobs(task) if with_tensors else {})
    results, first_call = {}, {}
    for name, job in jobs.items():
        start = time.perf_counter()
        results[name] = flat(job())
        first_call[name] = time.perf_counter() - start
    # In saturation the peers' textbook formula gives NaN. They are still timed, but cannot be the best peer.
    ours = [name for name in jobs if name.startswith(("Tensor", "tl."))]
    finite = [name for name in jobs if name in ours or np.isfinite(results[name]).all()]
    for name in finite:
        np.testing.assert_allclose(results[name], results["PyTorch fused"], 1e-8, 1e-12, err_msg=name)

    seconds = medians(jobs, turns)
    best = min((name for name in PEERS if name in finite), key=seconds.get)
    print(f"\n{row}")
    for name in jobs:
        rival = "PyTorch" if name.startswith("Tensor") else best
        note = f"{seconds[rival] / seconds[name]:.2f}x {rival}" if name in ours else ""
        first = f"first call {first_call[name] * 1e3:7,.1f} ms"
        note = note if name in finite else "not finite"
        print(f"  {name:16}{seconds[name] * 1e6:12,.1f} µs   {first}   {note}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", default=list(SIZES), help="models, or rows")
    parser.add_argument("--tensors", action="store_true", help="time Tensors in every row")
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    print("Ratios above 1 are in our favour.")
    for wish in options.rows:
        for row in [f"{wish}:{size}" for size in SIZES[wish]] if wish in SIZES else [wish]:
            run(row, options.tensors or row in TENSOR_ROWS, options.turns)
