"""Setting rows aside to test a model on."""

import math

import numpy as np


def split_rows(m: int, test_size: float = 0.2, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the training rows and of the test rows, out of m.

    They are the rows that scikit-learn's `train_test_split(test_size=test_size, random_state=seed)`
    picks, in the same order. A `test_size` of 0 keeps every row for training, in its own order.
    """
    if not 0 <= test_size < 1:
        raise ValueError(f"the test size is a share of the rows, from 0 up to but not 1; got {test_size:g}")
    test_rows = math.ceil(test_size * m)
    if test_rows >= m:
        raise ValueError(f"a test size of {test_size:g} leaves none of the {m} rows to train on; lower it")
    order = np.random.RandomState(seed).permutation(m) if test_rows else np.arange(m)
    return order[test_rows:], order[:test_rows]
