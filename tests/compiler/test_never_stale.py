"""The result is what the uncompiled function gives, or a refusal that names the cause."""

import pickle
import random
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import tinygrad_lr as tl
from tests.random_graphs import assert_close
from tests.textbook import cost_by_rows, problem
from tinygrad_lr.compiler.jit import CACHE_SIZE

ONES = np.ones(2)
SETUP = """
import dataclasses, functools, types, numpy as np
rate, array, settings, rates = 2.0, np.full(2, 2.0), {"inner": {"rate": 2.0}}, [2.0]
module = types.ModuleType("mine"); module.rate = 2.0
def helper(x): return rate * x
def with_default(x, a=array): return a * x
class Model:
    shared = 2.0
    def __init__(self): self.rate = 2.0
    def scale(self, x): return self.rate * x
    def __call__(self, x): return self.scale(x)
    doubled = property(lambda self: self.rate)
class Child(Model): pass
@dataclasses.dataclass(slots=True)
class Slots: rate: float = 2.0
model, child, slots = Model(), Child(), Slots()
bound, getter, frozen = model.scale, settings["inner"].get, functools.partial(np.multiply, array)
"""


@pytest.mark.parametrize(
    ("body", "change"),
    [
        ("rate * x", "rate = 3.0"),
        ("array * x", "array += 1"),
        ("array * x", "array = array + 1"),
        ("helper(x)", "rate = 3.0"),
        ("helper(x)", "helper = lambda x: 3 * x"),
        ("sum(rate * x for _ in 'a')", "rate = 3.0"),
        ("with_default(x)", "array[:] = 3"),
        ("settings['inner']['rate'] * x", "settings['inner']['rate'] = 3.0"),
        ("getter('rate') * x", "settings['inner']['rate'] = 3.0"),
        ("rates[-1] * x", "rates.append(3.0)"),
        ("module.rate * x", "module.rate = 3.0"),
        ("model.rate * x", "model.rate = 3.0"),
        ("getattr(model, 'ra' + 'TE'.lower()) * x", "model.rate = 3.0"),
        ("getattr(model, 'extra', 2.0) * x", "model.extra = 3.0"),
        ("model(x)", "model.rate = 3.0"),
        ("bound(x)", "model.rate = 3.0"),
        ("model.doubled * x", "model.rate = 3.0"),
        ("child.shared * x", "Model.shared = 3.0"),
        ("child.shared * x", "Child.shared = 3.0"),
        ("child.shared * x", "child.shared = 3.0"),
        ("slots.rate * x", "slots.rate = 3.0"),
        ("frozen(x)", "array += 1"),
    ],
)
def test_captured_state_is_checked_on_each_call(body, change):
    namespace = {"__name__": "learner"}
    exec(f"{SETUP}\ndef f(x): return ({body}).sum()", namespace)
    compiled = tl.jit(tl.grad(namespace["f"]))
    assert compiled(ONES).tolist() == [2, 2]
    exec(change, namespace)
    assert compiled(ONES).tolist() == [3, 3]


def test_a_closure_is_checked_through_an_inner_compiled_function():
    rate = 2.0
    inner = tl.jit(lambda x: rate * x)
    outer = tl.jit(lambda x: inner(x) + 1)
    assert outer(1.0) == 3
    rate = 5.0
    assert outer(1.0) == 6


def test_an_object_among_the_arguments_is_checked():
    @dataclass
    class Model:
        rate: float

        @tl.jit
        def scale(self, x, activation):
            return activation(self.rate * x)

    model = Model(2.0)
    assert (model.scale(1.0, np.negative), model.scale(1.0, np.square)) == (-2, 4)
    model.rate = 3.0
    assert model.scale(1.0, np.square) == 9


LARGE, WEIGHT, SERIES = np.ones(100_000), tl.Tensor(1.0), pd.Series([1.0, 2.0])
GENERATOR, COUNTER = np.random.default_rng(), iter(range(9))


@pytest.mark.parametrize(
    ("f", "name"),
    [
        (lambda x: x * LARGE.sum(), "LARGE"),
        (lambda x: x * WEIGHT.data, "WEIGHT"),
        (lambda x: x * SERIES, "SERIES"),
        (lambda x: x * np.random.rand(), "np.random"),
        (lambda x: x * GENERATOR.random(), "GENERATOR"),
        (lambda x: x * random.random(), "random"),
        (lambda x: x * time.time(), "time"),
        (lambda x: x * next(COUNTER), "COUNTER"),
        (partial(lambda x, draw: x * draw(), draw=GENERATOR.random), "partial"),
    ],
)
def test_state_that_cannot_be_checked_is_refused(f, name):
    with pytest.raises(TypeError, match=f"`{name}`.*pass it as an argument"):
        tl.jit(f)(ONES)


def branching(x):
    if x.sum() > 0:
        return x
    return -x


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (branching, r"line \d+ of .*`if x.sum\(\) > 0:`.*a branch"),
        (lambda x: x.sum().item(), r"\.item\(\)"),
        (lambda x: x.data, r"\.data"),
        (lambda x: float(x[0]), "conversion"),
        (lambda x: max(x), "a branch"),
        (lambda x: x[x > 0], "mask"),
        (lambda x: x.argmax(), "argmax"),
        (lambda x: f"{x[0]:.2f}", "printing"),
        (lambda x: (x * tl.Tensor(1.0, requires_grad=True)).sum().backward(), "tl.grad"),
        (lambda x: SimpleNamespace(x=x), "not a SimpleNamespace"),
    ],
)
def test_what_needs_values_is_refused(f, message):
    with pytest.raises(TypeError, match=message):
        tl.jit(f)(ONES)


@pytest.mark.parametrize(
    "body",
    [
        "x -= 1",
        "view = x[:1]; view -= 1",
        "a = x * 2; alias = a; a += 1; return alias",
        "a = x * 2; alias = a; a += 1; return alias * a",
        "alias = array; alias += x",
        "p['W'] = x",
        "model.last = x * 2",
        "rates.append(x.sum())",
    ],
)
def test_effects_that_compiled_code_would_not_repeat_are_refused(body):
    namespace = {"__name__": "learner"}
    exec(f"{SETUP}\ndef f(x, p): {body}", namespace)
    with pytest.raises(TypeError, match=r"[Rr]eturn"):
        tl.jit(namespace["f"])(ONES, {"W": ONES})


def test_updating_a_local_array_in_place_is_fine():
    def f(x):
        total = np.zeros(2)
        total += x
        total *= 3
        return total

    assert tl.jit(f)(ONES).tolist() == [3, 3]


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


@pytest.mark.parametrize("backend", ["numpy", "numba"])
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


@pytest.mark.parametrize("backend", ["numpy", "numba"])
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
        (lambda: tl.jit(np.sum, backend="gpu"), "numba"),
        (lambda: tl.jit(3), "needs a function"),
        (lambda: tl.jit(np.matmul)(np.ones((2, 3)), ONES), r"matmul.*\(2, 3\) and \(2,\)"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises((TypeError, ValueError), match=message):
        action()
