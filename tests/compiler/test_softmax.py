"""The softmax gradient compiles to its short form, in each usual spelling, and stays finite."""

from itertools import product

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.compiler.test_source import statements
from tests.random_graphs import assert_close

SHIFTS = ["0", "Z.max(axis=1, keepdims=True)", "Z.max(axis=1)[:, None]", "Z.max()"]
COSTS = [
    "-np.sum(Y * np.log(np.exp(U) / np.exp(U).sum(axis=1, keepdims=True))) / len(Z)",
    "-np.mean(np.sum(Y * (U - np.log(np.exp(U).sum(axis=1))[:, None]), axis=1))",
    "-np.log(tl.softmax(U)[np.arange(len(Z)), labels]).mean()",
    "tl.cross_entropy(tl.softmax(U), labels)",
]
BY_COLUMNS = "-np.sum(Y * np.log(np.exp(U) / np.exp(U).sum(axis=0)))"


@pytest.mark.parametrize(("cost", "shift"), [*product(COSTS, SHIFTS), (BY_COLUMNS, "Z.max(axis=0)")])
def test_one_maximum_and_one_exponential(cost, shift):
    function = eval(f"lambda Z, Y, labels: (lambda U: {cost})(Z - {shift})", {"np": np, "tl": tl})
    random, gradient = np.random.default_rng(0), tl.grad(function)
    # These rows of Y do not add up to 1, so A - Y would be wrong.
    Z, Y, labels = random.normal(size=(5, 3)), random.random((5, 3)), random.integers(3, size=5)
    code = "\n".join(statements(tl.jit(gradient).source(Z, Y, labels)))
    assert [code.count(word) for word in (".max(", "np.exp", "np.log", "isnan", "Z ==")] == [1, 1, 0, 0, 0]
    for scale in (1, 800):
        assert_close(tl.jit(gradient)(scale * Z, Y, labels), gradient(scale * Z, Y, labels))
        assert np.isfinite(tl.jit(gradient)(scale * Z, Y, labels)).all()
