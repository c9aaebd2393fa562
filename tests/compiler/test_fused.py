"""The Numba back end: what it fuses, its own products, exp and log, and its cache on disk."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.compiler.helpers import loops_in_python, plain_product, run_script
from tests.compiler.test_source import defined_by, statements, weighted_with_l2
from tests.random_graphs import assert_close
from tests.textbook import cost_by_rows, problem, two_layer_cost, two_layer_problem

numba = pytest.importorskip("numba")
from tinygrad_lr.compiler.fused import cache, native, scalars  # noqa: E402
from tinygrad_lr.compiler.fused.products import matrix_product  # noqa: E402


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


TABLE = np.random.default_rng(0).normal(size=(30, 4))


@pytest.mark.parametrize(
    ("cost", "loops"),
    [
        (lambda w, X: np.tanh(TABLE @ w).sum(), 1),
        (lambda w, X: np.tanh(np.hstack([np.ones((30, 1)), X[:, 1:]]) @ w).sum(), 1),
        (lambda w, X: np.tanh(X @ w - np.tanh(X @ w).mean().detach()).sum(), 2),
    ],
)
def test_captured_data_a_joined_table_and_work_after_a_total_are_fused_too(cost, loops):
    step, given = tl.value_and_grad(cost), (TABLE[0] / 3, TABLE[::-1])
    code = "".join(statements(tl.jit(step, "numba").source(*given)))
    assert code.count("_loop") == loops and "@" not in code
    with loops_in_python():
        assert_close(tl.jit(step, "numba")(*given), step(*given))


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


@pytest.mark.parametrize(
    ("letters", "lengths", "along", "adds", "dtype", "layout"),
    [
        ("jr jp ip", {"r": 24, "j": 7, "p": 11}, "p", False, float, "C"),
        ("jk jr ik", {"r": 24, "j": 5, "k": 19}, "k", True, np.float32, "C"),
        ("jr jp pi", {"r": 48, "j": 2, "p": 3}, "r", False, np.float32, "C"),
        ("kj ji kr", {"r": 24, "j": 9, "k": 2}, "r", True, float, "C"),
        ("0r p ip", {"r": 4, "p": 301}, "p", False, float, "C"),
        ("k 0r ik", {"r": 4, "k": 301}, "k", True, float, "C"),
        ("jk jr ik", {"r": 24, "j": 3, "k": 6}, "k", True, float, "F"),
    ],
)
def test_a_product_is_right_for_any_number_of_rows(letters, lengths, along, adds, dtype, layout):
    settings = *letters.split(), lengths, along, adds
    product, random = matrix_product(*settings), np.random.default_rng(0)
    compiled = numba.njit(lambda result, a, b, first, count: product(result, a, b, first, count))
    sizes = lengths | {"0": 1, "i": lengths["r"] + 5}
    start, a, b = (random.integers(-9, 9, [sizes[x] for x in axes]) for axes in settings[:3])
    a, b = np.asarray(a, dtype, layout), np.asarray(b, dtype, layout)
    for count in range(1, lengths["r"] + 1):
        found, expected = (np.array(start * adds, float if adds else dtype, order=layout) for _ in range(2))
        compiled(found, a, b, 5, count)
        plain_product(*settings)(expected, a, b, 5, count)
        np.testing.assert_array_equal(found, expected)


def test_the_source_of_a_loop_is_right_for_data_in_another_layout():
    step, (W, b, X, y) = tl.grad(cost_by_rows), problem()
    function = defined_by(tl.jit(step, "numba").source(W, b, X, y))
    assert_close(function(W, b, np.asfortranarray(X), y), step(W, b, X, y))


def test_other_numbers_and_another_number_of_rows_use_the_same_loop():
    def loop_for(slope, m):
        compiled = tl.jit(lambda X, w: np.maximum(X @ w, slope * (X @ w)).mean(), "numba")
        return compiled.source(np.ones((m, 3)), np.ones(3)).split('"""')[1]

    assert loop_for(0.1, 100) == loop_for(0.3, 70_000)


LOOP = "def loop(start, stop):\n    return stop - start + {}\n"


def is_loaded_from_disk(number=1):
    """As a new process would do it."""
    loop = native._compiled.__wrapped__(LOOP.format(number))
    assert loop(2, 7) == 5 + number
    return bool(loop.stats.cache_hits)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "tinygrad_lr"


def test_a_later_process_compiles_nothing_and_tells_the_loops_apart(folder):
    script = """
        from numba.core.event import install_recorder
        functions = [lambda x: (1 + x).sum(), lambda x: (2 + x).sum()]
        with install_recorder("numba:compile") as compiles:
            results = [tl.jit(f, "numba")(np.zeros(3)) for f in functions[{}]]
        print(*results, len(compiles.buffer) > 0)
    """
    printed = [run_script(folder.parent, script.format(part)).stdout for part in (":1", "1:", ":")]
    assert printed == ["3.0 True\n", "6.0 True\n", "3.0 6.0 False\n"]


@pytest.mark.parametrize(
    "damage", [lambda x: b"", lambda x: x[: len(x) // 2], lambda x: x[:900] + bytes([x[900] ^ 1]) + x[901:]]
)
def test_a_damaged_file_is_replaced(folder, damage):
    assert not is_loaded_from_disk()
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, True]


@pytest.mark.skipif(os.name != "posix", reason="Windows has other permissions")
def test_only_a_private_folder_is_used(folder):
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, True]
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert not is_loaded_from_disk()


def test_a_folder_that_cannot_be_made_does_no_harm(folder):
    folder.write_text("a file")
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, False]


def test_several_may_write_at_once_and_old_files_go(folder, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_FILES", 2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(is_loaded_from_disk, [1, 1, 2, 2, 3, 3]))
    assert [file.suffix for file in folder.iterdir()] == [".loop", ".loop"]
