"""The README and the manual: every code block runs, every link leads somewhere, every name is listed."""

import doctest
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import tinygrad_lr as tl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_code_blocks_run_in_order(page, tmp_path):
    """In a process of their own, as a page may add to the tables of the package."""
    script = []
    for language, code in blocks(page):
        assert language in ("python", "sh", "text", "json")
        if language == "sh":
            # The set-up before the last && is what made this environment, and pytest is what runs this test.
            code = re.sub(r"^python3 -m venv .*\.venv/bin/", "", code, flags=re.MULTILINE)
            code = re.sub(r"^pytest$", "pytest --version", code, flags=re.MULTILINE)
            code = f"__import__('subprocess').run(['bash', '-e', '-c', {code!r}], check=True)"
        script += [code] * (language in ("python", "sh"))
    (tmp_path / "page.py").write_text("\n".join(script), "utf-8")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings]


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in tl.__all__ if f"`tl.{name}" not in reference] == []


def test_examples_in_docstrings_hold():
    paths = [path for path in (ROOT / "tinygrad_lr").rglob("*.py") if ">>>" in path.read_text("utf-8")]
    modules = [import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)) for path in paths]
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.attempted for result in results) > 0 and not any(result.failed for result in results)
