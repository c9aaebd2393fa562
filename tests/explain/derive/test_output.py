"""A derivation as a sequence, as text, and in files."""

import ast
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain.derive.models import MODELS

ODD_NAMES = ["<img src=x>", r"\input{x} % $ & # ~ ^", "a\nimport os", "权重", "größe", "class", "[1]", "α_β"]


@pytest.fixture(scope="module")
def derivation():
    return tl.derive(MODELS["logistic_rows"].record())


def with_odd_names():
    w = h = tl.Tensor(np.full(2, 0.5), True, ODD_NAMES[0])
    for name in ODD_NAMES[1:]:
        h = np.tanh(h * w).named(name)
    return tl.derive(h.sum())


def test_it_is_a_sequence_that_also_takes_names(derivation):
    assert list(dict.fromkeys(line.name for line in derivation)) == ["A", "Z", "W", "b"]
    assert derivation["b"] is derivation[-1] is list(derivation)[len(derivation) - 1]
    assert "Z" in derivation and "X" not in derivation
    assert derivation["Z"].latex == r"\frac{\partial J}{\partial Z} = \frac{A - y}{m}"
    with pytest.raises(KeyError, match="it has A, Z, W, b"):
        derivation["X"]


def test_it_displays_itself_in_a_notebook(derivation):
    from IPython.core.formatters import DisplayFormatter

    shown = DisplayFormatter().format(derivation)[0]
    assert derivation.latex in shown["text/markdown"] and shown["text/latex"] == derivation.latex
    assert derivation.latex.startswith(r"\begin{align*}") and "∂J/∂W" in shown["text/plain"]


def test_a_pipe_with_no_greek_letters_gets_numpy():
    script = """
import tinygrad_lr as tl
from tests.explain.derive.models import MODELS
print(tl.derive(MODELS["logistic_l2"].record()))
print(tl.derive(tl.Tensor(1.0, True, "\\u6743") ** 2))
"""
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, encoding="cp1252")
    assert "dtheta = X.T @ dz" in printed and "= X.T @ (h - y) / m + lam * theta / m" in printed
    assert r"2 * \u6743" in printed


def test_saving(derivation, tmp_path):
    assert derivation.latex in derivation.save(tmp_path / "d.tex").read_text("utf-8")
    assert "dW = (A - y) @ X / m" in derivation.save(tmp_path / "d.MD").read_text("utf-8")
    page = derivation.save(str(tmp_path / "d.html")).read_text("utf-8")
    assert page.count("<tr") == 3 + len(derivation) and "<script" not in page and "src=" not in page
    with pytest.raises(ValueError, match=r"\.html, \.tex or \.md"):
        derivation.save(tmp_path / "d.pdf")
    assert len(list(tmp_path.iterdir())) == 3


def test_names_stay_text(tmp_path):
    derivation = with_odd_names()
    page = derivation.save(tmp_path / "d.html").read_text("utf-8")
    table = ElementTree.fromstring(page[page.index("<table>") : page.index("</table>") + len("</table>")])
    shown = "".join(table.itertext()).replace("\xa0", " ")
    assert "<img src=x>" in shown and "权重" in shown and "<img" not in page
    assert r"\input" not in derivation.latex
    known = dict(derivation.variables)
    for line in derivation:
        assert isinstance(ast.parse(str(line)).body[0], ast.Assign)
        exec(str(line), known)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(tmp_path):
    document = with_odd_names().save(tmp_path / "d.tex").read_text("utf-8")
    blocks = "\n".join(tl.derive(model.record()).latex for model in MODELS.values())
    (tmp_path / "d.tex").write_text(document.replace(r"\end{document}", blocks + r"\end{document}"), "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "d.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-1000:]
