"""Time a whole fit on unscaled columns beside scikit-learn's fastest accurate solver, and measure its memory.

python examples/benchmarks/fit.py [ROWSxFEATURES ...]
"""

import sys
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression as Peer
from timing import medians

import tinygrad_lr as tl

SIZES = ["768x8", "10000x100", "1000000x20", "200000x200"]


def make_table(m: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Logits of order 1, from columns whose units span four orders of magnitude."""
    random = np.random.default_rng(0)
    X = random.standard_normal((m, n))
    y = (X @ random.standard_normal(n) / np.sqrt(n) - 0.5 > random.logistic(size=m)).astype(int)
    X += random.uniform(-3, 3, n)
    X *= 10 ** random.uniform(-2, 2, n)
    return X, y


def peak_bytes(fit: Callable[[], Any]) -> int:
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compare(m: int, n: int) -> str:
    X, y = make_table(m, n)

    def loss(model: Any) -> float:
        return np.logaddexp(0, (1 - 2 * y) * model.fit(X, y).decision_function(X)).mean()

    # The peer gets the loosest tolerance at which it reaches the same loss.
    model = tl.LogisticRegression()
    best = loss(model)
    peers = (Peer(C=np.inf, solver="newton-cholesky", tol=tol) for tol in (1e-4, 1e-6, 1e-8))
    rival = next((peer for peer in peers if abs(loss(peer) - best) <= 1e-9), None)
    if rival is None:
        sys.exit(f"the two fits disagree at {m} x {n}")
    jobs = {"ours": lambda: model.fit(X, y), "peer": lambda: rival.fit(X, y)}
    ours, peer = medians(jobs, turns=7).values()
    memory = peak_bytes(lambda: model.fit(X, y)) / X.nbytes
    return f"{f'{m:,} x {n}':>16}{ours * 1e3:>13.2f}{peer * 1e3:>17.2f}{peer / ours:>9.1f}x{memory:>14.2f}"


if __name__ == "__main__":
    print(
        f"{'rows x features':>16}{'ours, ms':>13}{'scikit-learn, ms':>17}{'speed-up':>10}{'memory / X':>14}"
    )
    for size in sys.argv[1:] or SIZES:
        print(compare(*map(int, size.split("x"))), flush=True)
