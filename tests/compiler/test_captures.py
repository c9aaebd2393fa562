"""State from outside the function is checked on each call, or else the function runs uncompiled."""

import random
import threading
import time
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import random_array
from scipy.stats import norm
from sklearn.utils import shuffle

import tinygrad_lr as tl
from tests.compiler.helpers import run_cell

ONES = np.ones(2)
pytestmark = pytest.mark.filterwarnings("error:tl.jit")


SETUP = """
import argparse, collections, dataclasses, enum, functools, operator, types, typing, numpy as np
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
class Fresh:
    def __init__(self): self.rate = rate
class Pair(typing.NamedTuple):
    first: float
    def scale(self, x): return rate * x
class Attributes(dict): __getattr__ = dict.get
dispatch = functools.singledispatch(lambda x: 0); dispatch.register(int, lambda x: rate)
options, layered = argparse.Namespace(rate=2.0), collections.ChainMap(settings["inner"])
pair, attributes, view = Pair(1.0), Attributes(rate=2.0), types.MappingProxyType(settings["inner"])
values, each, pick = settings["inner"].values(), np.vectorize(lambda x: rate), operator.attrgetter("rate")
table = np.ones((2, 100_000))
def by_keyword(c):
    match c:
        case Model(rate=found): return found
def by_position(c):
    match c:
        case Slots(found): return found
def added_up(x):
    z = 0 * x
    z += model.rate
    return x * sum(z**k for k in (1,))
class Private(Model):
    def __init__(self): self.__rate = self.rate = 2.0
    def scale(self, x): return self.__rate * x
    def through_super(self, x): return super().scale(x)
    def through_setter(self, x):
        self.stored = 1
        return self.kept * x
    stored = property(None, lambda self, value: setattr(self, "kept", rate))
    by_class = classmethod(lambda cls: cls.shared)
class Level(enum.Enum):
    LOW = 1
    def scale(self, x): return rate * x
private, names = Private(), {"ab": 0}
private.kept = rate
class Tripling(Model):
    def scale(self, x): return 3 * x
class Lazy:
    @functools.cached_property
    def doubled(self): return 2.0
lazy = Lazy()
scaled = functools.partial(lambda x, by: by.rate * x, by=model)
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
        ("scaled(x)", "model.rate = 3.0"),
        ("scaled(x)", "scaled.keywords['by'] = Slots(3.0)"),
        ("helper(x)", "helper.__code__ = (lambda x: 3 * x).__code__"),
        ("with_default(x)", "with_default.__defaults__ = (3.0,)"),
        ("Fresh().rate * x", "rate = 3.0"),
        ("pair.scale(x)", "rate = 3.0"),
        ("dispatch(0) * x", "rate = 3.0"),
        ("each(0) * x", "rate = 3.0"),
        ("options.rate * x", "options.rate = 3.0"),
        ("attributes.rate * x", "attributes['rate'] = 3.0"),
        ("layered['rate'] * x", "layered['rate'] = 3.0"),
        ("view['rate'] * x", "settings['inner']['rate'] = 3.0"),
        ("sum(values) * x", "settings['inner']['rate'] = 3.0"),
        ("settings['inner']['rate'] * x", "settings = {'inner': {'rate': 3.0}}"),
        ("pick(model) * x", "model.rate = 3.0"),
        ("dataclasses.astuple(slots)[0] * x", "slots.rate = 3.0"),
        ("Model.shared * x", "Model.shared = 3.0"),
        ("table.shape[0] * x", "table = np.ones((3, 100_000))"),
        ("len(table) * x", "table = np.ones((3, 100_000))"),
        ("float('{0.rate}'.format(model)) * x", "model.rate = 3.0"),
        ("float('{0.shared}'.format(model)) * x", "Model.shared = 3.0"),
        ("float('{0.doubled}'.format(model)) * x", "model.rate = 3.0"),
        ("float('{0.rate}'.format(module)) * x", "module.rate = 3.0"),
        ("float('%(rate)s' % vars(model)) * x", "model.rate = 3.0"),
        ("by_keyword(model) * x", "model.rate = 3.0"),
        ("by_position(slots) * x", "slots.rate = 3.0"),
        ("(2 if slots == Slots() else 3) * x", "slots.rate = 3.0"),
        ("(2 if '2' in str(options) else 3) * x", "options.rate = 3.0"),
        ("added_up(x)", "model.rate = 3.0"),
        ("private.scale(x)", "private._Private__rate = 3.0"),
        ("private.through_super(x)", "private.rate = 3.0"),
        ("private.through_setter(x)", "rate = 3.0"),
        ("model.scale(x)", "Model.scale = lambda self, x: 3 * x"),
        ("model.scale(x)", "model.scale = lambda x: 3 * x"),
        ("[layer.scale(x) for layer in [model]][0]", "Model.scale = lambda self, x: 3 * x"),
        ("getattr(model, 'sc' + 'ALE'.lower())(x)", "Model.scale = lambda self, x: 3 * x"),
        ("Private.by_class() * x", "Private.shared = 3.0"),
        ("[rate for rate in [1]][0] * rate * x", "rate = 3.0"),
        ("len(list(names)[0]) * x", "names['abc'] = names.pop('ab')"),
        ("Level.LOW.scale(x)", "rate = 3.0"),
        ("lazy.doubled * x", "lazy.doubled = 3.0"),
        ("[each.scale(x) for each in [child]][0]", "child.__class__ = Tripling"),
        ("[each.rate * x for each in [child]][0]", "child.__dict__ = {'rate': 3.0}"),
        ("abs(2) * x", "abs = lambda x: 3"),
    ],
)
@pytest.mark.parametrize("run", [run_cell, exec], ids=["in a notebook", "without source"])
def test_captured_state_is_checked_on_each_call(body, change, run, recwarn):
    namespace = {"__name__": "__main__"} if run is run_cell else {}
    run(f"{SETUP}\ndef f(x): return ({body}).sum()", namespace)
    compiled = tl.jit(tl.grad(namespace["f"]))
    assert compiled(ONES).tolist() == [2, 2]
    exec(change, namespace)
    assert compiled(ONES).tolist() == [3, 3]
    assert not recwarn or (run is exec and "table" in body)  # only the source shows that it needs a shape


def test_a_file_that_was_edited_since_is_not_believed(tmp_path):
    text, file = "def f(x): return settings['a'] * x + 0 * len('b')", tmp_path / "edited.py"
    namespace = {"settings": {"a": 2.0, "b": 0.0}}
    exec(compile(text, str(file), "exec"), namespace)
    file.write_text("def f(x): return settings['b'] * x + 0 * len('a')")
    compiled = tl.jit(namespace["f"])
    assert compiled(1.0) == 2
    namespace["settings"]["a"] = 3.0
    assert compiled(1.0) == 3


def test_the_methods_of_a_named_tuple_or_an_enum_among_the_arguments_are_checked():
    namespace = {"__name__": "__main__"}
    run_cell(
        f"{SETUP}\nclass Size(enum.IntEnum):\n    ONE = 1\n    def scale(self, x): return rate * x", namespace
    )
    compiled = tl.jit(lambda x, given: given.scale(x))
    for rate in (2.0, 3.0):
        namespace["rate"] = rate
        assert compiled(1.0, namespace["pair"]) == compiled(1.0, namespace["Size"].ONE) == rate


def test_a_dict_whose_entries_are_also_attributes_runs_uncompiled():
    class Parameters(dict):
        def __init__(self, **entries):
            super().__init__(entries)
            self.__dict__ = self

    compiled = tl.jit(lambda parameters: parameters.W.sum())
    with pytest.warns(UserWarning, match="has attributes"):
        assert [compiled(Parameters(W=scale * ONES)) for scale in (1, 2)] == [2, 4]


def test_a_test_of_identity_sees_the_caller_s_arrays():
    compiled = tl.jit(lambda x, y: x.sum() * (10 if x is y else 100 if y is ONES else 1))
    a, b = np.ones((2, 2))
    assert [compiled(a, a), compiled(a, b), compiled(a, a), compiled(a, ONES)] == [20, 2, 20, 200]


def test_an_object_that_cannot_be_looked_at_runs_uncompiled():
    class Touchy:
        def __getattribute__(self, name):
            return 2.0 if name == "rate" else 1 / 0

    touchy = Touchy()
    with pytest.warns(UserWarning, match="cannot be looked into"):
        assert tl.jit(lambda x: touchy.rate * x)(1.0) == 2


def test_a_captured_array_that_is_updated_in_place_is_updated_on_every_call():
    visits = np.zeros(2)

    def f(x):
        nonlocal visits
        visits += 1
        return x

    compiled = tl.jit(f)
    assert [compiled(1.0), compiled(1.0), *visits] == [1, 1, 2, 2]


def test_a_counter_that_is_read_counts_every_call():
    count = 0

    def f(x):
        nonlocal count
        count += 1
        return count * x

    compiled = tl.jit(f)
    assert [compiled(1.0) for _ in range(3)] == [1, 2, 3]


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x * np.random.rand(),
        lambda x: x * random_array((1, 1), density=1).data,
        lambda x: x * norm.rvs(),
        lambda x: x * pd.Series(np.arange(1e4)).sample(2).to_numpy(),
        lambda x: x * shuffle(np.arange(1e4))[:2],
    ],
)
def test_random_numbers_are_new_on_each_call(f):
    compiled = tl.jit(f)
    with pytest.warns(UserWarning, match="uncompiled"):
        assert compiled(ONES).tolist() != compiled(ONES).tolist()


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
OWN_THREAD, FILE, HIDDEN = threading.local(), Path("rate.txt"), np.frompyfunc(abs, 1, 1)
RECORD = np.zeros(1, [("rate", float)])[0]
OBJECTS, LONG, NESTED = np.array([[1.0]], object), [0] * 20_000, {"X": LARGE}
CROWD = [SimpleNamespace(rate=1.0) for _ in range(10_000)]
DRAW, CLOCK, LOAD = np.random.rand, time.perf_counter, np.loadtxt


class Noisy:
    def __init__(self):
        self.noise = np.random.rand()


def importing(x):
    import secrets

    return x * secrets.randbelow(9)


def importing_numpy(x):
    import numpy

    return x * numpy.random.rand()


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
        (partial(lambda x, draw: x * draw(), draw=GENERATOR.random), "draw"),
        (lambda x: x * norm.rvs(), "norm"),
        (lambda x: x * DRAW(), "DRAW"),
        (lambda x: x * CLOCK(), "CLOCK"),
        (lambda x: x * LOAD("rate.txt"), "LOAD"),
        (lambda x: x * float(input()), "input"),
        (lambda x: x * float(FILE.read_text()), "FILE"),
        (lambda x: x * OWN_THREAD.rate, "OWN_THREAD"),
        (lambda x: x * HIDDEN(1.0), "HIDDEN"),
        (lambda x: x * RECORD["rate"], "RECORD"),
        (lambda x: x * OBJECTS[0, 0], "OBJECTS"),
        (lambda x: x * LONG[len(x)], "LONG"),
        (lambda x: x * NESTED["X"][0], r"NESTED\['X'\]"),
        (lambda x: x * Noisy().noise, "np.random"),
        (lambda x: x * CROWD[len(x)].rate, "CROWD"),
        (importing, "secrets"),
        (importing_numpy, "numpy.random"),
    ],
)
def test_state_that_cannot_be_checked_is_named(f, name):
    with pytest.raises(TypeError, match=f"`{name}.*as an argument"):
        tl.jit(f).source(ONES)


HARMLESS = """
import dataclasses, fractions, logging, sys, numpy as np, scipy.special
traces, count, counts, log = [], 0, {"f": 0, "shapes": []}, logging.getLogger("learner")
config = {"rate": 2.0, "X": np.ones(100_000), "random": np.random.default_rng(), "epoch": 0}
@dataclasses.dataclass
class Trainer:
    rate: float = 2.0
    epoch: int = 0
    calls: int = 0
    input: int = 1
    def __post_init__(self): self.X = np.random.rand(100_000)
    @staticmethod
    def double(x): return 2 * x
    def scale(self, x):
        self.calls += 1
        return self.rate * x
trainer = Trainer()
"""


def in_a_notebook(setup, body):
    """A compiled function of x with this body, and the globals around it."""
    namespace = {"__name__": "__main__"}
    run_cell(f"{setup}\ndef f(x):\n    {body}", namespace)
    return tl.jit(namespace["f"]), namespace


@pytest.mark.parametrize(
    "body",
    [
        "global count; count += 1; return 2 * x",
        "counts['f'] += 1; counts['shapes'].append(x.shape); return 2 * x",
        "log.debug('tracing'); print('tracing', file=sys.stderr); return 2 * x",
        "assert x.shape == (2,) and x.dtype == float; return x * len(x)",
        "cache = {'input': x, 'random': 2}; return np.multiply(cache['input'], cache['random'])",
        "return np.multiply(x, 2 * trainer.input)",
        "return x * config['rate']",
        "return x * config['X'].size / 50_000",
        "return trainer.scale(x)",
        "return Trainer.double(x)",
        "return x * scipy.special.logsumexp([2.0])",
        "return x / float(fractions.Fraction(1, 2)) + 0 * sys.float_info.epsilon",
    ],
)
def test_harmless_code_compiles_once_while_a_training_loop_goes_on_around_it(body):
    compiled, namespace = in_a_notebook(HARMLESS, f"traces.append(1); {body}")
    for _ in range(3):
        assert compiled(ONES).tolist() == [2, 2]
        exec("config['epoch'] += 1; config['X'] = config['X'] + 1; trainer.epoch += 1", namespace)
    assert len(namespace["traces"]) == 1


@pytest.mark.parametrize(
    "body",
    [
        "class Local: scale = rate\n    return Local.scale * x",
        "scales = np.full(4, 2.0); scales[int(rate) : 4] += 1; return 5 * x - scales[2] * x",
        "global total; total = 0; total += rate; return total * x",
    ],
)
def test_every_way_of_reading_a_variable_is_seen(body):
    compiled, namespace = in_a_notebook(SETUP, body)
    assert [compiled(1.0), compiled(1.0)] == [2, 2]
    namespace["rate"] = 3.0
    assert compiled(1.0) == 3


def test_a_captured_estimator_may_be_fitted_again():
    X, y = [[0], [0], [0], [1], [1], [1]], np.array([0, 0, 1, 0, 1, 1])
    model = tl.LogisticRegression().fit(X, y)
    compiled = tl.jit(lambda x: x * model.decision_function([[1]])[0])
    assert compiled(1.0) == pytest.approx(np.log(2))
    model.fit(X, 1 - y)
    assert compiled(1.0) == pytest.approx(-np.log(2))


def test_short_lived_arguments_are_not_taken_for_one_another():
    rows = tl.jit(lambda x, batch: x[batch].sum())
    assert [rows(np.arange(4.0), slice(at, at + 2)) for at in range(3)] == [1, 3, 5]
    scaled = tl.jit(lambda x, ratio: x * float(ratio))
    assert [scaled(1.0, Fraction(at, 2)) for at in range(4)] == [0, 0.5, 1, 1.5]
