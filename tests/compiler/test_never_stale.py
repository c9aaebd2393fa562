"""The result is what the uncompiled function gives, or a refusal that names the cause."""

import math
import pickle
import sys
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import tinygrad_lr as tl
from tests.compiler.helpers import BACKENDS, run_cell, run_script
from tests.random_graphs import assert_close
from tests.textbook import cost_by_rows, problem
from tinygrad_lr.compiler.jit import CACHE_SIZE

ONES = np.ones(2)
SERIES = pd.Series([1.0, 2.0])
SETUP = """
import types, numpy as np
array, rates, model = np.ones(2), [], types.SimpleNamespace()
class Model: pass
"""


def branching(x):
    if x.sum() > 0:
        return x
    return -x


def catching(x):
    try:
        return branching(x)
    except TypeError:
        return x


def filling(x):
    result = np.zeros(2)
    result[0] = x[0]
    return result


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (branching, r"line \d+ of .*`if x.sum\(\) > 0:`.*a branch"),
        (filling, r"`result\[0\] = x\[0\]`.*conversion"),
        (lambda x: x.sum().item(), r"\.item\(\)"),
        (lambda x: x.data, r"\.data"),
        (lambda x: float(x[0]), "conversion"),
        (lambda x: max(x), "a branch"),
        (lambda x: x[x > 0], "mask"),
        (lambda x: x.argmax(), "argmax"),
        (lambda x: f"{x[0]:.2f}", "printing"),
        (lambda x: (x * tl.Tensor(1.0, requires_grad=True)).sum().backward(), "tl.grad"),
    ],
)
def test_what_needs_values_is_refused(f, message):
    with pytest.raises(TypeError, match=message):
        tl.jit(f)(ONES)


@pytest.mark.parametrize(
    ("f", "reason"),
    [
        (catching, "a branch"),
        (lambda x: SimpleNamespace(x=x.sum()), "returns a SimpleNamespace"),
        (lambda x: 2 * x if type(x) is np.ndarray else x, "`type`"),
        (lambda x: x if hasattr(x, "backward") else 2 * x, "`hasattr`"),
    ],
)
def test_what_compiled_code_might_get_wrong_runs_uncompiled(f, reason):
    compiled = tl.jit(f)
    with pytest.warns(UserWarning, match=f"uncompiled.*{reason}") as warned:
        for x in (ONES, -3 * ONES):
            np.testing.assert_equal(compiled(x), f(x))
    assert len(warned) == 1


@pytest.mark.filterwarnings("error")
def test_a_type_test_sees_an_array_or_a_number():
    def f(x, rate):
        if not isinstance(x, np.ndarray):
            raise TypeError(f"not an array: {type(x)}")
        match x, rate:
            case np.ndarray(), float() if np.isscalar(rate) and np.isscalar(x.sum()):
                return rate * x
        return x

    assert tl.jit(f)(ONES, 3.0).tolist() == [3, 3]


def test_a_breakpoint_shows_real_values_on_every_call(tmp_path):
    script = """
        @tl.jit
        def f(x):
            z = 2 * x
            breakpoint()
            return z.sum()
        print("results", f(np.ones(1)), f(np.full(1, 3.0)))
    """
    shown = run_script(tmp_path, script, "p z\nc\np z\nc\n").stdout
    assert all(text in shown for text in ("array([2.])", "array([6.])", "results 2.0 6.0"))


def test_a_debugger_may_keep_the_traced_values():
    kept, previous = [], sys.gettrace()

    def f(x):
        z = 2 * x
        return z.sum()

    def debugger(frame, event, argument):
        if frame.f_code is f.__code__:
            kept.append(dict(frame.f_locals))
            return debugger

    compiled = tl.jit(f)
    sys.settrace(debugger)
    try:
        first = compiled(ONES)
    finally:
        sys.settrace(previous)
    assert (first, compiled(3 * ONES)) == (4, 12) and "z" in kept[-1]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_thread_may_outlive_the_main_one(backend, tmp_path):
    script = f"""
        import threading
        def work():
            threading.main_thread().join()
            print(round(f(np.ones((200_000, 4)), np.zeros(4))))
        f = tl.jit(lambda X, w: np.exp(X @ w).sum(), {backend!r})
        threading.Thread(target=work).start()
    """
    assert run_script(tmp_path, script).stdout == "200000\n"


@pytest.mark.parametrize(
    "body",
    [
        "x -= 1",
        "x **= 2",
        "b = p['b']; b -= 1",
        "view = x[:1]; view -= 1",
        "alias = array; alias += x",
        "p['W'] = x",
        "model.last = x * 2",
        "rates.append(x.sum())",
        "rates.append({'cost': [x.sum()]})",
        "global last; last = x * 2",
        "Model.last = x * 2",
    ],
)
@pytest.mark.parametrize("run", [run_cell, exec], ids=["in a notebook", "without source"])
def test_effects_that_compiled_code_would_not_repeat_are_refused(body, run):
    namespace = {"__name__": "learner"}
    run(f"{SETUP}\ndef f(x, p): {body}", namespace)
    with pytest.raises(TypeError, match=r"[Rr]eturn"):
        tl.jit(namespace["f"])(ONES, {"W": ONES, "b": np.array(1.0)})


@pytest.mark.parametrize(
    ("f", "verb"), [(lambda x: x * math.hidden, "uses"), (lambda x: math.hidden, "returns")]
)
def test_a_tensor_that_slips_in_from_outside_is_refused(f, verb, monkeypatch):
    monkeypatch.setattr(math, "hidden", tl.Tensor(2.0), raising=False)  # where captures does not look
    with pytest.raises(TypeError, match=f"{verb} a Tensor from outside"):
        tl.jit(f)(ONES)


def test_updating_a_local_array_in_place_is_fine():
    def f(x):
        total = np.zeros(2)
        total += x
        total *= 3
        return total

    assert tl.jit(f)(ONES).tolist() == [3, 3]
    assert tl.jit(f).source(ONES).endswith("return total\n")


@pytest.mark.parametrize(
    "start", ["x.copy()", "x.flatten()", "x[[1, 0]]", "np.zeros(2, np.float32)", "x.astype('f')", "b", "x[0]"]
)
def test_updating_a_copy_or_a_number_gives_what_numpy_gives(start):
    namespace = {"np": np}
    exec(f"def f(x, b): a = {start}; a -= x.sum(); return a, x, b", namespace)
    assert_close(tl.jit(namespace["f"])(ONES, 1.0), namespace["f"](ONES, 1.0))


def test_what_selects_a_trace():
    traces = []

    @tl.jit
    def f(x, rate, power=1):
        traces.append(x.shape)
        return rate * (x**power).sum() / x.shape[0]

    assert [f(ONES, 1.0), f(2 * ONES, 3.0), len(traces)] == [1, 6, 1]
    assert [f(np.ones(5), 1.0), f(2 * ONES, 1.0, 2), f(2 * ONES, 1.0, power=3), len(traces)] == [1, 4, 8, 4]
    assert f(np.float32([1, 1]), 1.0).dtype == np.float32


def test_keywords_and_kinds_of_value_are_told_apart():
    f = tl.jit(lambda a=0.0, b=0.0, flag=None: a - b + len(repr(flag)))
    assert [f(a=1.0), f(b=1.0), f(1.0, flag=1), f(1.0, flag=True), f(1.0, flag="")] == [5, 3, 2, 5, 3]


def test_the_cache_is_bounded():
    traces = []
    f = tl.jit(lambda x, n: traces.append(n) or x * n)
    for n in [*range(CACHE_SIZE + 1), CACHE_SIZE, 0]:
        assert f(1.0, n) == n
    assert traces[CACHE_SIZE:] == [CACHE_SIZE, 0]


@pytest.mark.parametrize("backend", BACKENDS)
def test_results_share_no_memory_with_anything(backend):
    f = tl.jit(
        lambda x: (x, x.T, (y := np.exp(x) + x), y, y[:1], np.arange(2.0), 0 * x + 1, np.ones(2)), backend
    )
    arrays = [ONES, *f(ONES), *f(ONES)]
    assert all(array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(a, b) for at, a in enumerate(arrays) for b in arrays[:at])


def test_nested_results_keep_their_types():
    Pair = namedtuple("Pair", "first second")
    found = tl.jit(lambda pair: Pair([pair.second, "text"], {1: (pair.first,)}))(Pair(1.0, 2.0))
    assert type(found) is Pair and found == ([2, "text"], {1: (1,)})


def test_inside_a_larger_graph_the_function_runs_as_written():
    square, x = tl.jit(lambda x: x * x), tl.Tensor(3.0, requires_grad=True)
    square(x).backward()
    assert x.grad == tl.grad(square)(3.0) == 6


@pytest.mark.parametrize("backend", BACKENDS)
def test_several_threads_at_once(backend):
    step = tl.value_and_grad(cost_by_rows, (0, 1))
    compiled, problems = tl.jit(step, backend), [problem(m, seed=m) for m in [*range(20, 28), 90_000] * 4]
    with ThreadPoolExecutor(6) as pool:
        assert_close(
            list(pool.map(lambda given: compiled(*given), problems)), [step(*each) for each in problems]
        )


def test_a_compiled_function_can_be_pickled():
    assert pickle.loads(pickle.dumps(tl.jit(cost_by_rows)))(*problem()) == pytest.approx(
        cost_by_rows(*problem())
    )


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: tl.jit(np.sum)(SERIES), "not a Series"),
        (lambda: tl.jit(np.sum)(np.array(["text"])), "real numbers"),
        (lambda: tl.jit(np.sum, backend="gpu"), "not 'gpu'"),
        (lambda: tl.jit(3), "needs a function"),
        (lambda: tl.jit(np.matmul)(np.ones((2, 3)), ONES), r"matmul.*\(2, 3\) and \(2,\)"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises((TypeError, ValueError), match=message):
        action()
