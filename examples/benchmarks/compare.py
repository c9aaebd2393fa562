"""Time `tl.compare` on logistic regression, for right code and for mistakes that are ever harder to name.

    python examples/benchmarks/compare.py [--rows 614 100000 1000000] [--features 20] [--turns 3]

Each figure includes the second point, the finite differences and the printed report.
"""

import argparse
from functools import partial

import numpy as np
from timing import medians

import tinygrad_lr as tl

LEARNERS = {  # how each writes dZ, and the causes that must be found
    "right": (lambda A, y: A - y, set()),
    "one mistake": (lambda A, y: (A - y) * A * (1 - A), {"extra-derivative"}),
    "two mistakes": (lambda A, y: (y - A) * A * (1 - A), {"extra-derivative", "sign"}),
    "no known cause": (lambda A, y: A**2 - y, set()),
}


def forward(W, b, X, y):
    Z = W @ X.T + b
    A = 1 / (1 + np.exp(-Z))
    return -np.mean(y * np.log(A) + (1 - y) * np.log(1 - A))


def check(J, learner):
    formula, causes = LEARNERS[learner]

    def backward(A, X, y):
        dZ = formula(A, y)
        return {"dZ": dZ, "dW": dZ @ X / len(X), "db": dZ.mean()}

    report = tl.compare(J, backward)
    assert set(report.causes) == causes and report.ok == (learner == "right"), report
    return str(report)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[614, 100_000, 1_000_000])
    parser.add_argument("--features", type=int, default=20)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()

    random, n = np.random.default_rng(0), options.features
    print(f"{'seconds':>14}", *(f"{learner:>15}" for learner in LEARNERS))
    for m in options.rows:
        X, y = random.normal(size=(m, n)), random.integers(2, size=m).astype(float)
        J = tl.record(forward, random.normal(size=(1, n)) / n**0.5, 0.1, X, y, wrt=["W", "b"])
        seconds = medians({learner: partial(check, J, learner) for learner in LEARNERS}, options.turns)
        print(f"{f'{m:,} x {n}':>14}", *(f"{seconds[learner]:15.3f}" for learner in LEARNERS))


if __name__ == "__main__":
    main()
