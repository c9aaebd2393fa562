import subprocess

import typst
from PIL import Image

import tinygrad_lr as tl
from tests.explain import graphs
from tests.explain.page.driving import program
from tests.explain.test_rules import EXPRESSIONS, start
from tinygrad_lr.explain.stepper.typst_notation import Typst
from tinygrad_lr.symbolic.maths import Maths


def pages_of(path):
    text = subprocess.run([program("pdftotext"), "-raw", path, "-"], capture_output=True, check=True).stdout
    return text.decode().split("\f")[:-1]


def test_the_deck_has_one_slide_for_each_step_with_its_rule_and_its_matrices(tmp_path):
    steps = tl.steps(graphs.rows(), learning_rate=0.5)
    pages = pages_of(steps.save(tmp_path / "deck.pdf"))
    assert len(pages) == len(steps)
    assert [index for index, page in enumerate(pages) if "dW = dZ @ X" in page] == [10]
    assert "0.5805 -0.6861" in pages[10]
    assert "0.5805" not in pages[9]


def test_names_stay_text(tmp_path):
    names = [*graphs.ODD_NAMES, '#panic("x")', "*bold*"]
    J = sum(tl.Tensor([1.0, 2.0], True, name) for name in names).sum()
    for name, page in zip(names, pages_of(tl.steps(J).save(tmp_path / "deck.pdf")), strict=False):
        assert f"{name} is a parameter" in page


def test_frames_are_numbered_and_of_one_size(tmp_path):
    steps = tl.steps(graphs.rows(), learning_rate=0.5)
    paths = steps.save_frames(tmp_path / "new" / "frames")
    assert paths == sorted(paths[0].parent.iterdir())
    assert len({path.read_bytes() for path in paths}) == len(steps)
    assert len({Image.open(path).size for path in paths}) == 1


def test_frames_can_be_svg_or_pdf(tmp_path):
    steps = tl.steps(tl.Tensor(3.0, True, "x") ** 2)
    assert [path.read_bytes()[:4] for path in steps.save_frames(tmp_path, "svg")] == [b"<svg"] * len(steps)
    for step, path in zip(steps, steps.save_frames(tmp_path, "pdf"), strict=True):
        (page,) = pages_of(path)
        assert step.rule in page


def test_maths_is_typeset_and_a_run_gets_a_last_slide(tmp_path):
    steps = tl.steps(graphs.rows(), learning_rate=0.5, updates=30)
    *pages, last = pages_of(steps.save(tmp_path / "deck.pdf"))
    assert len(pages) == len(steps)
    assert "𝜕𝑍" in pages[9]
    for part in ("After 30 updates", "Decision boundary 100 % right", "Size of each gradient"):
        assert part in last


def test_the_maths_of_every_operation_can_be_typeset():
    equations = []
    for expression in EXPRESSIONS:
        for step in tl.steps((expression(*start()) ** 2).sum(), unfold=True):
            equations += [f"$ {Maths(Typst(), 'J').write(step.term).text} $"] if step.term else []
    assert typst.compile("\n".join(equations).encode(), ignore_system_fonts=True).startswith(b"%PDF")
