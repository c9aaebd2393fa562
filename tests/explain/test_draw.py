import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pygraphviz
import pytest

import tinygrad_lr as tl
from tests.explain import graphs
from tinygrad_lr.explain.view.layout import render

SVG = "{http://www.w3.org/2000/svg}"


def boxes(picture):
    """The lines of text in each box, and where the box starts."""
    groups = [g for g in ElementTree.fromstring(picture.svg).iter(f"{SVG}g") if "node" in g.get("class")]
    texts = [group.findall(f"{SVG}text") for group in groups]
    return [([line.text.replace("\xa0", " ") for line in lines], float(lines[0].get("x"))) for lines in texts]


def lines_by_name(picture):
    return {lines[0]: lines[1:] for lines, _ in boxes(picture)}


@pytest.mark.parametrize("graph", [graphs.rows, graphs.by_hand])
def test_it_opens_at_the_level_of_a_slide(graph):
    picture = tl.draw(graph())
    left = {lines[0]: x for lines, x in boxes(picture)}
    assert sorted(left) == sorted("XWbZAyJ")
    assert max(left["X"], left["W"], left["b"]) < left["Z"] < left["A"] < left["J"]
    assert pygraphviz.AGraph(string=picture.source).number_of_edges() == 6


def test_a_box_shows_the_shape_formula_value_and_gradient():
    x = tl.Tensor([1, 2], True, "x")
    h = (3 * x + 0.5).named("h")
    lines = lines_by_name(tl.draw((h * h).sum()))
    assert lines["h"] == [" (2,) · 2 operations", "= 3 * x + 0.5", "[3.5  6.5]", "dh = [7  13]"]
    assert x.grad is None


def test_parameters_data_and_operations_differ_in_outline():
    graph = pygraphviz.AGraph(string=tl.draw(graphs.rows()).source)
    nodes = graph.nodes()
    assert len({(node.attr["shape"], node.attr["style"], node.attr["peripheries"]) for node in nodes}) == 3


def test_folds_open():
    assert lines_by_name(tl.draw(graphs.by_hand(), unfold="A"))["t4"][:2] == [" (1, 3) · exp", "= np.exp(t3)"]
    everything = tl.draw(graphs.by_hand(), unfold=True).svg
    assert all(f"· {name}<" in everything for name in ("matmul", "add", "exp", "log", "sum"))
    assert ">sigmoid<" in everything


def test_names_stay_text(capfd):
    assert set(lines_by_name(tl.draw(graphs.oddly_named()))) == {*graphs.ODD_NAMES, "</title><b>"}
    assert "a\\nb\\x00" in lines_by_name(tl.draw(tl.Tensor(1.0, name="a\nb\0")))
    assert capfd.readouterr() == ("", "")


def test_two_nodes_may_share_a_name_and_a_square_has_two_edges():
    a, b = tl.Tensor(1.0, True, "x"), tl.Tensor(2.0, True, "x")
    graph = pygraphviz.AGraph(string=tl.draw(a * a + b).source)
    assert (graph.number_of_nodes(), graph.number_of_edges()) == (3, 3)


def test_a_large_array_shows_a_corner_and_a_summary():
    x = tl.Tensor(np.arange(10_000.0).reshape(100, 100), name="x")
    x.data[-1, -1] = np.nan
    lines = lines_by_name(tl.draw(x))["x"]
    assert lines[1].split() == ["[", "0", "1", "2", "…"]
    assert lines[-2] == "0 to 9998, mean 4999, 1 not finite"


@np.errstate(all="ignore")
def test_a_fold_carries_the_warnings_from_inside_it():
    w = tl.Tensor([[1.0], [2.0]], True, "w")
    lines = lines_by_name(tl.draw(np.log(w - np.array([3.0, 4.0])).sum()))["J"]
    assert lines[-2:] == ["! broadcast to (2, 2)", "! first non-finite: NaN"]


def test_large_graphs_fold_and_larger_ones_are_refused():
    assert len(pygraphviz.AGraph(string=tl.draw(graphs.chain(2000)).source)) < 200
    with pytest.raises(ValueError, match=r"20,001 nodes.*last=200"):
        tl.draw(graphs.chain(20_000))
    assert "dx = 20001" in lines_by_name(tl.draw(graphs.chain(20_000), last=5))["x"]


def test_a_graph_that_doubles_at_each_step_has_short_formulas():
    h = tl.Tensor(1.0, True)
    for _ in range(60):
        h = h * h
    assert len(tl.draw(h).source) < 50_000


@pytest.mark.parametrize(
    ("name", "start"), [("g.svg", b"<svg"), ("g.PNG", b"\x89PNG"), ("g.pdf", b"%PDF"), ("g.dot", b"digraph")]
)
def test_it_saves_by_the_files_ending(tmp_path, name, start):
    assert tl.draw(graphs.rows()).save(tmp_path / name).read_bytes().startswith(start)


def test_it_needs_no_graphviz_program_and_prints_nothing(tmp_path):
    code = "import tinygrad_lr as tl; tl.draw(tl.Tensor(1.0) * 2).save('g.png')"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env={"PATH": ""}, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_bad_input_names_its_cause(tmp_path):
    with pytest.raises(TypeError, match=r"not float.*tl\.record"):
        tl.draw(0.69)
    with pytest.raises(ValueError, match=r"\.svg, \.png, \.pdf or \.dot"):
        tl.draw(graphs.rows()).save(tmp_path / "graph.jpg")
    with pytest.raises(RuntimeError, match="bad label"):
        render('digraph { a [shape=record, label="{"] }', "svg")
