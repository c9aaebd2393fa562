"""Time a whole fit on unscaled columns beside scikit-learn's fastest accurate solver, and measure its memory.

python examples/benchmarks/fit.py [ROWSxFEATURES[xCLASSES] ...]
"""

import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression as Peer
from timing import medians

import tinygrad_lr as tl

TWO_CLASSES = ["768x8", "10000x100", "1000000x20", "100000x200"]
MANY_CLASSES = ["150x4x3", "5000x12x4", "5000x64x10", "300000x20x5"]
SOLVERS = ["newton-cholesky", "lbfgs", "newton-cg"]
TRIAL_ROWS = 10_000


def make_table(m: int, n: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Logits of order 1, from columns whose units span four orders of magnitude."""
    random = np.random.default_rng(0)
    X = random.standard_normal((m, n))
    Z = X @ random.standard_normal((n, k)) / np.sqrt(2 * n) + np.linspace(0.5, 0, k)
    y = (Z + random.gumbel(size=(m, k))).argmax(axis=1)
    X += random.uniform(-3, 3, n)
    X *= 10 ** random.uniform(-2, 2, n)
    return X, y


def peak_bytes(fit: Callable[[], object]) -> int:
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def loss(model: Peer | tl.LogisticRegression, X: np.ndarray, y: np.ndarray) -> float:
    return -np.log(model.predict_proba(X)[np.arange(len(y)), y]).mean()


def fastest_peer(X: np.ndarray, y: np.ndarray, solvers: list[str]) -> Peer:
    """Each solver gets the loosest tolerance at which it reaches our loss, until it falls behind."""
    best = loss(tl.LogisticRegression().fit(X, y), X, y)
    fastest, least = None, np.inf
    for solver in solvers:
        for tol in (1e-4, 1e-5, 1e-6, 1e-8):
            # An iteration of newton-cg has many inner steps, so it gets fewer.
            peer = Peer(C=np.inf, solver=solver, tol=tol, max_iter=30 if solver == "newton-cg" else 300)
            start = time.perf_counter()
            with warnings.catch_warnings(action="ignore"):
                peer.fit(X, y)
            seconds = time.perf_counter() - start
            if seconds > least or peer.n_iter_[0] >= peer.max_iter:
                break
            if abs(loss(peer, X, y) - best) <= 1e-9:
                fastest, least = peer, seconds
                break
    return fastest or sys.exit(f"no solver of scikit-learn reaches the same loss at {X.shape}")


def compare(m: int, n: int, k: int = 2) -> str:
    X, y = make_table(m, n, k)
    model = tl.LogisticRegression().fit(X, y)
    # The slow solvers would take minutes on all the rows, so the first rows choose among them.
    solver = fastest_peer(X[:TRIAL_ROWS], y[:TRIAL_ROWS], SOLVERS).solver
    rival = fastest_peer(X, y, [solver])
    jobs = {"ours": partial(model.fit, X, y), "peer": partial(rival.fit, X, y)}
    ours, peer = medians(jobs, turns=5 if X.size * k < 10**7 else 3).values()
    memory = peak_bytes(jobs["ours"])
    times = f"{ours * 1e3:>11.2f}{peer * 1e3:>18.2f}  {rival.solver:<16}{peer / ours:>7.1f}x"
    return f"{f'{m:,} x {n} x {k}':>25}{times}{memory / 1e6:>12.1f}{memory / X.nbytes:>12.2f}"


if __name__ == "__main__":
    times = f"{'ours, ms':>11}{'scikit-learn, ms':>18}  {'its solver':<16}{'speed-up':>8}"
    print(f"rows x features x classes{times}{'memory, MB':>12}{'memory / X':>12}")
    for size in sys.argv[1:] or TWO_CLASSES + MANY_CLASSES:
        print(compare(*map(int, size.split("x"))), flush=True)
