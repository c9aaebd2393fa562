"""Time `tinygrad-lr train` beside pandas with scikit-learn, as whole processes on one large CSV.

    python examples/benchmarks/train.py [--rows 1000000] [--repeats 5]

Both read the file, split it, fit to the optimum and score. They take turns, after a warm-up.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import medians

# newton-cholesky is scikit-learn's fastest solver that reaches the optimum on unscaled columns.
PEER = """
import json, sys
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

table = pd.read_csv(sys.argv[1])
y = table.pop("label")
X = pd.get_dummies(table, drop_first=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
model = LogisticRegression(C=float("inf"), solver="newton-cholesky").fit(X_train, y_train)
scores = {"test_accuracy": model.score(X_test, y_test)}
scores["test_log_loss"] = log_loss(y_test, model.predict_proba(X_test))
print(json.dumps(scores))
"""
TABLES = {
    "8 numbers": (8, 0),
    "20 numbers": (20, 0),
    "8 numbers, 3 texts": (8, 3),
    "8 numbers, 5 classes": (8, 0, 5),
}


def write_table(path: Path, rows: int, numbers: int, texts: int, classes: int = 2) -> None:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, numbers))
    logits = X @ random.normal(size=numbers) / np.sqrt(numbers)
    table = pd.DataFrame((X * 10 ** random.uniform(0, 3, numbers) + 50).round(4)).add_prefix("x")
    for index in range(texts):
        level = random.integers(4, size=rows)
        table[f"kind{index}"] = np.array(["north", "east", "south", "west"])[level]
        logits += random.normal(size=4)[level] / 2
    cuts = np.linspace(-2, 2, classes + 1)[1:-1]
    table["label"] = np.digitize(logits - random.logistic(size=rows), cuts)
    table.to_csv(path, index=False)


def run(arguments: list[str]) -> dict:
    # The warm-up leaves compiled modules behind, as installing does, and as the peer has them.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, check=True, env=environment)
    return json.loads(done.stdout)


def compare(path: Path, repeats: int) -> dict[str, float]:
    """The median seconds of ours and of the peer."""
    jobs = {
        "ours": partial(run, ["-m", "tinygrad_lr", "train", str(path), "--json"]),
        "peer": partial(run, ["-c", PEER, str(path)]),
    }
    ours, peer = (job() for job in jobs.values())
    for key in peer:
        if abs(ours[key] - peer[key]) > 1e-3:
            raise SystemExit(f"The results differ: {key} is {ours[key]} here, and {peer[key]} for the peer.")
    return medians(jobs, turns=repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"{f'{options.rows:,} rows of':20}{'file':>8}{'train':>9}{'peer':>9}{'speed-up':>10}")
    for name, columns in TABLES.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            write_table(path, options.rows, *columns)
            ours, peer = compare(path, options.repeats).values()
            megabytes = path.stat().st_size / 1e6
        print(f"{name:20}{megabytes:5.0f} MB{ours:7.2f} s{peer:7.2f} s{peer / ours:9.2f}x", flush=True)


if __name__ == "__main__":
    main()
