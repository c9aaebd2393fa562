from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_notebook_runs_and_displays_each_thing_itself(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    shown = [kind for output in outputs for kind in output.get("data", {}) if kind == "text/html"]
    assert len(shown) == 7
    assert any("dW = dZ @ X / 3" in output.get("text", "") for output in outputs)
