"""The watcher changes nothing that a program does, and its tape can do the same work again."""

import textwrap

import numpy as np
import pytest

from tinygrad_lr.capture import Listener, Opaque, ReplayError, Source, Watcher, replay, sources_of

from .spellings import SPELLINGS, START, W


def watch(text, listener=None, **variables):
    watcher = Watcher(listener)
    if listener:
        listener.watcher = watcher
    namespace = {"np": np, **variables}
    watcher.run(Source(textwrap.dedent(text), "program.py"), namespace)
    return watcher, namespace


def plain_cost(text, w):
    namespace = {"w": w.copy()}
    exec(START + text, namespace)
    return namespace["J"]


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_a_replay_at_other_values_gives_what_the_program_would(text):
    watcher, namespace = watch("first = w\n" + START + text, w=W.copy())
    assert np.array_equal(namespace["J"], plain_cost(text, W))
    w, cost = watcher.tape.entries[0], watcher.entry_of(namespace["J"])
    moved = W + np.array([0.01, -0.02, 0.015])
    again = replay(watcher.tape, [cost], {w: moved})[cost]
    np.testing.assert_allclose(again.value, plain_cost(text, moved), rtol=1e-10)


def test_python_behaves_as_without_the_watcher():
    text = """
        "The docstring."
        import dataclasses
        log = []
        def noted(x):
            log.append(x)
            return x
        class Base:
            def __init__(self):
                self.__hidden = 1.5
                self.__hidden += 1
            def get(self):
                "Its docstring."
                return self.__hidden
        @dataclasses.dataclass
        class Child(Base):
            rate: float = 0.5
            def __post_init__(self):
                super().__init__()
        def count():
            global calls
            for calls in range(3):
                yield sorted(locals())
        table = {}
        table[noted("key")] = noted(1.0)
        table[noted("key")] += noted(2.0)
        first, *rest = np.arange(3.0)
        a = b = iter([1, 2])
        n = 0
        while (n := n + 1) < 5:
            if n == 2:
                continue
        else:
            log.append(f"{n:>{n}} {first!r}")
        match rest:
            case [x, y]:
                log.append(x + y)
        seen = Child().get(), Base.get.__doc__, __doc__, list(count()), calls, log, table, a is b
        names = sorted(name for name in globals() if name[0] != "_")
    """
    expected = {"np": np, "__name__": __name__}
    exec(textwrap.dedent(text), expected)
    _, namespace = watch(text, __name__=__name__)
    assert (namespace["seen"], namespace["names"]) == (expected["seen"], expected["names"])


def test_a_callback_with_effects_is_not_called_again():
    text = "seen = []\nz = np.apply_along_axis(lambda row: seen.append(1) or row.sum(), 1, np.ones((3, 2)))"
    assert watch(text)[1]["seen"] == [1, 1, 1]


def test_entries_know_their_line_names_and_scopes():
    watcher, namespace = watch("""
        def sigmoid(z):
            s = 1 / (1 + np.exp(-z))
            return s
        for step in range(3):
            A = sigmoid(np.ones(2))
    """)
    entry = watcher.entry_of(namespace["A"])
    assert (entry.op, entry.name, entry.site.line.number) == ("divide", "A", 3)
    assert entry.site.text == "1 / (1 + np.exp(-z))"
    assert [scope.kind for scope in entry.scope.chain()] == ["call", "turn", "top"]
    assert entry.scope.parent.number == 2


def test_equal_numbers_are_told_apart():
    watcher, namespace = watch("w = b = 0.0\nv = [0.0] * 2\nm = 4\nc = w / m")
    entries = [watcher.entry_of(x) for x in (namespace["w"], namespace["b"], *namespace["v"])]
    assert len(set(entries)) == 4
    assert [source.name for source in watcher.entry_of(namespace["c"]).inputs] == ["w", "m"]


@pytest.mark.parametrize(
    "line", ["z = np.random.default_rng(0).normal(w)", "z = w * 2; np.random.seed(1); np.random.shuffle(z)"]
)
def test_what_cannot_be_done_again_is_opaque(line):
    watcher, namespace = watch(f"w = np.arange(5.0)\n{line}\nJ = z @ w")
    cost = watcher.entry_of(namespace["J"])
    with pytest.raises(Opaque, match="line 2"):
        replay(watcher.tape, [cost], {watcher.entry_of(namespace["w"]): np.ones(5)})


def test_a_wrong_translation_is_caught():
    watcher, namespace = watch("""
        import pandas as pd
        z = pd.Series([1.0, 2.0], index=[0, 1]) + pd.Series([1.0, 5.0], index=[1, 0])
    """)
    assert watcher.entry_of(namespace["z"]).opaque


class TwoTurns(Listener):
    def turn(self, scope):
        if scope.number == 2:
            self.costs = []
            self.watcher.pause()
            self.watcher.sample(self.watcher.tape.assignments[-1].site, self.costs.append)

    def loop_ended(self, loop):
        self.watcher.resume()


def test_a_paused_watcher_only_samples():
    listener = TwoTurns()
    text = "w = np.ones(1)\nfor _ in range(1000):\n    w += 1\n    J = w.sum()\nlast = w * 2"
    watcher, namespace = watch(text, listener)
    assert len(watcher.tape.entries) < 12
    assert listener.costs[:998] == list(range(4, 1002))
    (w,) = watcher.entry_of(namespace["last"]).inputs
    assert (w.op, w.name, w.value) == ("input", "w", [1001])


def test_a_full_tape_stops_growing():
    watcher, namespace = Watcher(limit=50), {}
    watcher.run(Source("x = 0.5\nfor _ in range(1000):\n    x = x + 1", "program.py"), namespace)
    assert (watcher.tape.full, len(watcher.tape.entries) <= 50, namespace["x"]) == (True, True, 1000.5)


def test_writing_entry_by_entry_keeps_no_copy_of_each_version():
    watcher, namespace = watch("z = np.zeros(2000)\nfor i in range(2000):\n    z[i] = i / 2\nJ = z.sum()")
    assert watcher.tape.bytes_kept < 100_000
    versions = [entry for entry in sources_of(watcher.entry_of(namespace["J"])) if entry.op == "assign"]
    assert versions[4].value.sum() == 5


PROGRAM = """
    class Model:
        def step(self, x):
            m = len(x)
            g = np.zeros(2)
            for j in range(2):
                g[j] = self.w[j] * x[j]
            self.w -= g
    def double(z):
        return 2 * z
    model = Model()
    model.w = np.array([1.0, 2.0])
    for _ in range(2):
        model.step(np.array([0.5, 0.25]))
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("g[j] = self.w[j] * x[j]", "g[j] = double(self.w[j]) * x[j] / m + 1"),
        ("g[j] = self.w[j] * x[j]", "g[j] += self.w[j]"),
        ("self.w -= g", "self.w += g"),
        ("self.w -= g", "self.w = self.w - g / m"),
    ],
)
def test_a_replay_with_a_fix_gives_what_the_fixed_program_would(old, new):
    watcher, namespace = watch(PROGRAM)
    site = next(run.site for run in watcher.tape.assignments if run.site.text == old)
    last = watcher.entry_of(namespace["model"].w)
    again = replay(watcher.tape, [last], fixes={site: new}, since=0)[last]
    np.testing.assert_allclose(again.value, watch(PROGRAM.replace(old, new))[1]["model"].w)
    with pytest.raises(ReplayError, match="nothing"):
        replay(watcher.tape, [last], fixes={site: old + " * nothing"}, since=0)
