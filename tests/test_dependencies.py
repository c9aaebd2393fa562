"""What an install asks for on each platform, and that all but the pictures work without pygraphviz."""

import sys
import sysconfig
from pathlib import Path

import pytest
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager
from packaging import tags
from packaging.requirements import Requirement

import tinygrad_lr as tl
from tests.explain import graphs


def installed(**platform):
    metadata = ProjectMetadata(str(Path(__file__).parents[1]), PluginManager())
    requirements = map(Requirement, metadata.core.dependencies)
    return {each.name for each in requirements if not each.marker or each.marker.evaluate(platform)}


@pytest.mark.parametrize(
    ("system", "machine", "tag", "free_threaded", "draws"),
    [
        ("linux", "x86_64", "manylinux_2_28_x86_64", 0, True),
        ("darwin", "arm64", "macosx_14_0_arm64", 0, True),
        ("win32", "AMD64", "win_amd64", 0, True),
        ("win32", "ARM64", "win_arm64", 0, False),
        ("linux", "x86_64", "musllinux_1_2_x86_64", 0, False),
        ("linux", "x86_64", "manylinux_2_28_x86_64", 1, False),
    ],
)
def test_pygraphviz_is_asked_for_only_where_it_has_a_wheel(
    monkeypatch, system, machine, tag, free_threaded, draws
):
    monkeypatch.setattr(tags, "platform_tags", lambda: [tag])
    monkeypatch.setitem(sysconfig.get_config_vars(), "Py_GIL_DISABLED", free_threaded)
    names = installed(sys_platform=system, platform_machine=machine)
    assert "numpy" in names
    assert ("pygraphviz" in names) == ("typst" in names) == draws


def test_without_pygraphviz_only_the_pictures_are_missing(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    steps, picture = tl.steps(graphs.rows(), learning_rate=0.5, updates=5), tl.draw(graphs.rows())
    page = steps.save(tmp_path / "steps.html").read_text("utf-8")
    assert "dW = dZ @ X" in page
    assert "pip install pygraphviz" in page
    assert picture.save(tmp_path / "graph.dot").read_text("utf-8").startswith("digraph")
    for save in (picture.save, steps.save):
        with pytest.raises(ModuleNotFoundError, match="pip install pygraphviz"):
            save(tmp_path / "picture.pdf")
