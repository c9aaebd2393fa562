"""The tutorial's recipe on a table of yours, why its accuracy says little, and the proper fit.

    python examples/diabetes_tutorial.py diabetes.csv

The recipe is from Vicente Rodríguez's "Logistic regression from scratch in Python" (2019). It uses the Pima
diabetes table, which we may not ship. Any CSV of numbers will do, with a header and a 0/1 label last.
"""

import argparse

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr.data.splitting import split_rows

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("csv")
path = parser.parse_args().csv
try:
    table = np.loadtxt(path, delimiter=",", skiprows=1, quotechar='"', ndmin=2)
    if table.shape[1] < 2 or set(table[:, -1]) != {0, 1} or not np.isfinite(table).all():
        raise ValueError("it needs features, and then a last column of 0s and 1s")
except (OSError, ValueError) as error:
    raise SystemExit(f"Cannot use {path}: {error} (tinygrad-lr train reads other kinds of table)") from None
X, y = table[:, :-1], table[:, -1].astype(int)
train, test = split_rows(len(y), test_size=0.2, seed=0)


def show_accuracy(title: str, predictions: np.ndarray) -> None:
    right = predictions == y
    print(f"{title}: train {100 * right[train].mean():.4f} %, test {100 * right[test].mean():.4f} %")


print("1. The recipe: one minimum and maximum for the whole table, then 1,000 steps at a rate of 0.003.")
scaled = (X - X.min()) / (X.max() - X.min())
W = tl.Tensor(np.zeros((1, X.shape[1])), requires_grad=True)
b = tl.Tensor(0.0, requires_grad=True)
for step in range(1000):
    J = tl.binary_cross_entropy(tl.sigmoid(W @ scaled[train].T + b), y[train])
    if step % 100 == 0:
        print(f"Cost after {step:3} steps: {J:.6f}")
    J.backward()
    for parameter in (W, b):
        parameter.data -= 0.003 * parameter.grad
        parameter.zero_grad()
predictions = tl.sigmoid(W @ scaled.T + b).data[0] > 0.5
show_accuracy("Recipe", predictions)

print("\n2. What those figures are worth.")
majority = int(y[train].mean() > 0.5)
show_accuracy(f"Always answering {majority}", np.full(len(y), majority))
print(f"The recipe answers {majority} for {np.sum(predictions == majority)} of the {len(y)} rows.")
if np.all(predictions == majority):
    spans = np.ptp(scaled, axis=0)
    print("So its accuracy is only the majority's share. One scale for all leaves small columns tiny:")
    print(f"they span from {spans.min():.4f} to {spans.max():.4f}, and such small steps barely move W.")

print("\n3. The proper fit: Newton's method, on the columns as they are.")
model = tl.LogisticRegression().fit(X[train], y[train])
print(f"Cost after {model.n_iter_} steps: {model.summary().deviance / (2 * len(train)):.6f}")
show_accuracy("Maximum likelihood", model.predict(X))
