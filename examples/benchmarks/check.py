"""Time `tinygrad-lr check` beside `python FILE`, as whole processes, and compare their peak memory.

    python examples/benchmarks/check.py [--repeats 3] [--only WORD]

Each program is checked as it is, and then with one mistake in it. The two commands take turns.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

VECTORISED = """
import numpy as np
rng = np.random.default_rng(0)
X = rng.normal(size=(614, 8))
y = (X @ rng.normal(size=8) + rng.logistic(size=614) > 0) * 1.0
W, b, m = np.zeros(8), 0.0, len(y)
for step in range(2000):
    A = 1 / (1 + np.exp(-(X @ W + b)))
    cost = -np.mean(y * np.log(A) + (1 - y) * np.log(1 - A))
    dW = X.T @ (A - y) / m
    db = np.sum(A - y) / m
    W -= 0.1 * dW
    b -= 0.1 * db
"""
NETWORK = """
import numpy as np
rng = np.random.default_rng(0)
X = rng.integers(0, 256, size=({rows}, {columns}), dtype=np.uint8) / 255
Y = np.eye(10)[X[:, :10].argmax(axis=1)]
W1, b1 = rng.normal(size=({columns}, 32)) * 0.05, np.zeros(32)
W2, b2 = rng.normal(size=(32, 10)) * 0.2, np.zeros(10)
m = len(X)
for step in range({steps}):
    H = np.tanh(X @ W1 + b1)
    E = np.exp(H @ W2 + b2)
    A = E / E.sum(axis=1, keepdims=True)
    cost = -np.sum(Y * np.log(A)) / m
    dZ2 = (A - Y) / m
    dZ1 = dZ2 @ W2.T * (1 - H**2)
    W1 -= 0.05 * X.T @ dZ1
    b1 -= 0.05 * dZ1.sum(axis=0)
    W2 -= 0.05 * H.T @ dZ2
    b2 -= 0.05 * dZ2.sum(axis=0)
"""
ROWS = """
import math
import numpy as np
rng = np.random.default_rng(0)
X = rng.normal(size=(10_000, 4))
y = (X @ rng.normal(size=4) + rng.logistic(size=len(X)) > 0) * 1.0
w, b, m = np.zeros(4), 0.0, len(y)
for step in range(30):
    cost, dw, db = 0.0, np.zeros(4), 0.0
    for i in range(m):
        a = 1 / (1 + math.exp(-(np.dot(X[i], w) + b)))
        cost -= y[i] * math.log(a) + (1 - y[i]) * math.log(1 - a)
        dw += (a - y[i]) * X[i]
        db += a - y[i]
    cost /= m
    w -= 0.5 * dw / m
    b -= 0.5 * db / m
"""
# Each program, a piece of its text, and the mistake to put in its place.
PROGRAMS = {
    "logistic, 614 x 8": (VECTORISED, "np.sum(A - y) / m", "np.sum(A - y)"),
    "network, 1,000 x 20": (NETWORK.format(rows=1000, columns=20, steps=500), "H**2", "H"),
    "network, 60,000 x 784": (NETWORK.format(rows=60_000, columns=784, steps=8), "H**2", "H"),
    "loop over 10,000 rows": (ROWS, "db += a - y[i]", "db += y[i] - a"),
}


def run(arguments: list[str]) -> tuple[float, float, bytes]:
    """The seconds, the megabytes of the process and its children at their peak, and the output."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            try:
                family = [process, *process.children()]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.02)
        return time.perf_counter() - start, peak / 1e6, process.stdout.read()


def compare(path: Path, repeats: int) -> str:
    plain, checked = [], []
    for _ in range(repeats):
        plain.append(run([str(path)]))
        checked.append(run(["-m", "tinygrad_lr", "check", "--json", str(path)]))
    cells = []
    for runs in (plain, checked):
        seconds, sizes, _ = zip(*runs, strict=True)
        cells.append(f"{statistics.median(seconds):7.2f} s{max(sizes):6.0f} MB")
    return f"{''.join(cells)}  {json.loads(checked[-1][2])['verdict']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="a word of a program's name")
    options = parser.parse_args()
    print(f"{'':36}{'python':>18}{'check':>18}  verdict")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.py")
        for name, (text, right, wrong) in PROGRAMS.items():
            for label, version in ((name, text), (f"{name}, a mistake", text.replace(right, wrong))):
                if options.only in name:
                    path.write_text(version)
                    print(f"{label:36}{compare(path, options.repeats)}", flush=True)


if __name__ == "__main__":
    main()
