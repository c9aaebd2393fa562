"""The table that ships with the package, so that the demo needs no download.

It holds the ten "mean" columns of the Wisconsin Diagnostic Breast Cancer data, by W. H. Wolberg,
W. N. Street and O. L. Mangasarian (UCI Machine Learning Repository, 1995), exported from scikit-learn's
copy. The other twenty columns are left out: with them the classes separate and no finite fit exists.
"""

from importlib.resources import files

import numpy as np


def breast_cancer() -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return X of shape (569, 10), y of shape (569,) with 1 for malignant, and the features' names."""
    header, *rows = (files("tinygrad_lr.data") / "breast_cancer.csv").read_text("utf-8").splitlines()
    table = np.loadtxt(rows, delimiter=",")
    return np.ascontiguousarray(table[:, :-1]), table[:, -1].astype(int), header.split(",")[:-1]
