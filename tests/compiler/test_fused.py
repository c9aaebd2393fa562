"""The Numba back end: what it fuses, and its own exp and log."""

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.compiler.test_source import defined_by, statements, weighted_with_l2
from tests.random_graphs import assert_close
from tests.textbook import cost_by_rows, problem, two_layer_cost, two_layer_problem
from tinygrad_lr.compiler.fused import scalars


@pytest.mark.parametrize(
    ("cost", "given"),
    [(cost_by_rows, problem()), (weighted_with_l2, problem()), (two_layer_cost, two_layer_problem(300))],
)
def test_the_data_is_read_by_one_loop_alone(cost, given):
    step = tl.value_and_grad(cost)
    source = tl.jit(step, "numba").source(*given)
    (line,) = (line for line in statements(source) if "X" in line)
    assert "_loop(" in line and "@" not in "".join(statements(source))
    assert_close(defined_by(source)(*given), step(*given))


@pytest.mark.parametrize(
    ("f", "given"),
    [
        (lambda X, W: X @ W, (np.ones((50, 3)), np.ones(3))),
        (lambda X, W: np.tanh(X @ W).sum(), (np.ones((500, 400)), np.ones((400, 300)))),
        (lambda X: np.exp(X).sum(), (np.ones((2, 3, 4)),)),
        (lambda X: np.exp(X).sum(), (np.ones(3, np.float16),)),
    ],
)
def test_what_a_loop_cannot_do_or_would_slow_down_stays_with_numpy(f, given):
    assert tl.jit(f, "numba").source(*given) == tl.jit(f).source(*given)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_shares_of_rows_are_put_together(dtype):
    def f(X, w):
        Z = X @ w
        return Z > 0, (-np.abs(Z) - 1).max(), (X - Z[:, None]).sum(axis=0), Z / np.abs(Z).sum()

    random = np.random.default_rng(0)
    X, w = random.integers(-9, 9, (100_003, 4)).astype(dtype), np.arange(4, dtype=dtype)
    X.flags.writeable = False
    assert_close(tl.jit(f, "numba")(X, w), f(X, w), 1e-6)


@pytest.mark.parametrize("name", ["exp", "log", "log1p", "tanh"])
@np.errstate(all="ignore")
def test_scalar_functions_match_numpy_s_to_the_last_digits(name):
    sizes = np.concatenate([np.logspace(-323, 308, 2000), np.linspace(0, 750, 3001), np.linspace(0, 3, 3001)])
    values = [*sizes, *-sizes, np.inf, -np.inf, np.nan]
    found = [getattr(scalars, name)(value) for value in values]
    np.testing.assert_allclose(found, getattr(np, name)(values), rtol=1e-15, atol=1e-323)
