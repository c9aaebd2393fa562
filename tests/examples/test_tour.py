from pathlib import Path

import nbformat
from nbclient import NotebookClient


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_notebook_runs_and_is_saved_with_the_same_kinds_of_output(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "tour.ipynb", as_version=4)
    saved = [set(output.get("data", {})) for output in outputs_of(notebook)]
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = outputs_of(notebook)
    assert not [output for output in outputs if output.get("name") == "stderr"]
    assert [set(output.get("data", {})) for output in outputs] == saved
    assert sum("text/html" in kinds for kinds in saved) == 7
    assert "db = np.sum(A - y) / m" in outputs[0]["data"]["text/plain"]
    assert any("dW = dZ @ X / 3" in output.get("text", "") for output in outputs)
