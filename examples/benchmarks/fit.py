"""Time a whole fit on unscaled columns beside scikit-learn's fastest accurate solver, and measure its memory.

python examples/benchmarks/fit.py [ROWSxFEATURES ...]
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression as Peer

import tinygrad_lr as tl

SIZES = ["768x8", "10000x100", "1000000x20", "200000x200"]
SECONDS = 3  # spent on each size, unless five rounds take longer


def make_table(m: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Logits of order 1, from columns whose units span four orders of magnitude."""
    random = np.random.default_rng(0)
    X = random.standard_normal((m, n))
    y = (X @ random.standard_normal(n) / np.sqrt(n) - 0.5 > random.logistic(size=m)).astype(int)
    X += random.uniform(-3, 3, n)
    X *= 10 ** random.uniform(-2, 2, n)
    return X, y


def median_times(fits: list[Callable[[], Any]]) -> list[float]:
    """The fits take turns, so that a slow spell of the machine hits them alike."""
    rounds: list[list[float]] = []
    while len(rounds) < 5 or sum(map(sum, rounds)) < SECONDS:
        rounds.append([])
        for fit in fits:
            start = time.perf_counter()
            fit()
            rounds[-1].append(time.perf_counter() - start)
    return [median(times) for times in zip(*rounds, strict=True)]


def peak_bytes(fit: Callable[[], Any]) -> int:
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compare(m: int, n: int) -> str:
    X, y = make_table(m, n)
    models = [tl.LogisticRegression(), Peer(C=np.inf, solver="newton-cholesky", tol=1e-6)]
    fits = [lambda model=model: model.fit(X, y) for model in models]
    # The first fit is also the warm-up.
    loss, peer_loss = (np.logaddexp(0, (1 - 2 * y) * fit().decision_function(X)).mean() for fit in fits)
    if abs(loss - peer_loss) > 1e-9:
        sys.exit(f"the fits disagree at {m} x {n}: the loss is {loss}, and scikit-learn's is {peer_loss}")
    ours, peer = median_times(fits)
    memory = peak_bytes(fits[0]) / X.nbytes
    return f"{f'{m:,} x {n}':>16}{ours * 1e3:>13.2f}{peer * 1e3:>17.2f}{peer / ours:>9.1f}x{memory:>14.2f}"


if __name__ == "__main__":
    print(
        f"{'rows x features':>16}{'ours, ms':>13}{'scikit-learn, ms':>17}{'speed-up':>10}{'memory / X':>14}"
    )
    for size in sys.argv[1:] or SIZES:
        print(compare(*map(int, size.split("x"))), flush=True)
