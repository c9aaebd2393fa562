"""tl.check and %%check, their report and its page, and programs that crash."""

import gc
import runpy
from html.parser import HTMLParser

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell

import tinygrad_lr as tl
from tinygrad_lr.explain.check import judge
from tinygrad_lr.explain.check.notebooks import without_magics

X = np.random.default_rng(0).normal(size=(30, 2))
y = (X[:, 0] > X[:, 1] ** 2) * 1.0
MODEL = """import numpy as np
class Model:
    def fit(self, X, y, steps=30):
        self.W, self.b, m = np.zeros(2), 0.0, len(y)
        for _ in range(steps):
            A = 1 / (1 + np.exp(-(X @ self.W + self.b)))
            cost = -np.mean(y * np.log(A) + (1 - y) * np.log(1 - A))
            dW = X.T @ (A - y) / m
            db = np.sum(A - y) / m
            self.W -= 0.5 * dW
            self.b -= 0.5 * db
"""
BROKEN = MODEL.replace("np.sum(A - y) / m", "np.sum(A - y)")


@pytest.fixture
def load(tmp_path):
    def defined(text):
        (tmp_path / "model.py").write_text(text, "utf-8")
        return runpy.run_path(str(tmp_path / "model.py"))

    return defined


def test_the_function_really_runs_and_gives_a_graph(load):
    Model = load(MODEL)["Model"]
    checked, plain, thresholds = Model(), Model(), gc.get_threshold()
    report = tl.check(checked.fit, X, y, steps=20)
    plain.fit(X, y, steps=20)
    assert report.ok and np.array_equal(checked.W, plain.W) and gc.get_threshold() == thresholds
    assert report.file.endswith("model.py") and "∂cost/∂W" in str(tl.derive(report.graph))


def test_a_long_run_is_stopped(load, monkeypatch):
    monkeypatch.setattr(judge, "TRAINING_SECONDS", 0.2)
    model = load(MODEL + "        self.done = True")["Model"]()
    report = tl.check(model.fit, X, y, steps=10**9)
    assert report.ok and "stopped" in str(report) and not hasattr(model, "done")


def test_what_cannot_be_watched_is_unchecked():
    report = tl.check(np.sum, X)
    assert (report.verdict, report.graph) == ("unchecked", None) and "library" in report.reason
    with pytest.raises(ValueError, match="no steps"):
        report.steps()
    with pytest.raises(TypeError, match="tinygrad-lr check FILE"):
        tl.check("train.py")


class Text(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags = "", set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_the_page_has_the_source_as_text_and_opens_at_the_mistake(load, tmp_path):
    comment = "  # </script></code><marquee>&amp; $x$"
    model = load(BROKEN.replace("(A - y)\n", f"(A - y){comment}\n").replace("/ m\n", f"/ m{comment}\n"))[
        "Model"
    ]()
    report = tl.check(model.fit, X, y)
    page = Text(report.save(tmp_path / "page.html").read_text("utf-8"))
    assert "marquee" not in page.tags and f"db = np.sum(A - y){comment}" in page.text
    assert all(words in page.text for words in (report.findings[0].message, "Your run", "Step by step"))
    steps = report.steps()
    assert (steps[steps.start].name, steps[steps.start].phase) == ("b", "backward")
    with pytest.raises(ValueError, match="html"):
        report.save(tmp_path / "model.py")


@pytest.mark.parametrize(
    ("line", "shapes", "fix", "stage"),
    [
        ("Z = np.dot(W, X)", "W has shape (3, 1) and X has shape (3, 5)", "Z = np.dot(W.T, X)", "forward"),
        ("dW = X.dot(Y) / 5", "X has shape (3, 5) and Y has shape (1, 5)", "dW = X.dot(Y.T) / 5", "backward"),
        ("Z = (W + 1).T @ X.T  # é", "X.T has shape (5, 3)", "Z = (W + 1).T @ X  # é", "forward"),
        ("W -= W.T * 2", "W.T * 2 has shape (1, 3)", "W -= (W.T * 2).T", "update"),
        ("Z = X @ X", "X.T in place of X", None, "forward"),
        ("Z = X + np.ones(4)", "No transpose would fit", None, "forward"),
    ],
)
def test_shapes_that_do_not_fit_are_named(load, line, shapes, fix, stage):
    f = load(f"import numpy as np\ndef f(W, X, Y):\n    {line}")["f"]
    report = tl.check(f, np.ones((3, 1)), np.ones((3, 5)), np.ones((1, 5)))
    [found] = report.findings
    assert (report.verdict, found.line, found.fix, found.stage) == ("wrong", 3, fix, stage)
    assert shapes in found.message


def test_shapes_are_named_late_in_a_run_too(load):
    late = MODEL.replace("range(steps):", "range(steps):\n            X = X.T if _ == 20 else X")
    [found] = tl.check(load(late)["Model"]().fit, X, y).findings
    assert found.line == 7 and found.message.startswith("X has shape (2, 30) and self.W has shape (2,)")


def test_the_magic_sees_functions_from_earlier_cells():
    shell = InteractiveShell.instance()
    try:
        shell.user_ns.update(X=X, y=y)
        shell.run_cell("%load_ext tinygrad_lr")
        shell.run_cell(BROKEN, store_history=True)
        report = shell.run_cell("%%check\nmodel = Model()\nmodel.fit(X, y)").result
        assert "In[1], line 9" in str(report) and shell.user_ns["model"].W.any()
        report = shell.run_cell("%%check\n" + BROKEN + "Model().fit(X, y)").result
        assert report.findings[0].line == 10 and "Step by step" in report._repr_html_()
    finally:
        InteractiveShell.clear_instance()


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("a = (7\n% 4)\n!ls", "a = (7\n% 4)\npass"),
        ('a = """\n!kept\n"""\nnp.sum?', 'a = """\n!kept\n"""\npass'),
        ("for a in b:\n    !echo \\\n  more\nfiles = !ls", "for a in b:\n    pass\n\npass"),
        ("%%time\r\na = 1\r\npip install numpy", "pass\na = 1\npass"),
        ("  a = 1\n  b = 2", "a = 1\nb = 2"),
    ],
)
def test_only_magics_are_skipped(cell, python):
    assert without_magics(cell)[0] == python
