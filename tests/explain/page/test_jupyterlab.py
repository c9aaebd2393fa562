"""The stepper in a JupyterLab of the test's own, with an untrusted notebook open beside it."""

import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output
from playwright.sync_api import expect

import tinygrad_lr as tl
from tests.explain import graphs

PATIENCE = 90  # seconds
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
CODE = "import tinygrad_lr as tl\nfrom tests.explain import graphs\ntl.steps(graphs.rows())"


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


@pytest.fixture
def lab(browser, tmp_path):
    saved = new_output("display_data", {"text/html": tl.steps(graphs.columns())._repr_html_()})
    notebooks = {
        "untrusted": [new_code_cell("steps", outputs=[saved])],
        "mine": [new_code_cell(CODE), new_code_cell("6 * 7")],
    }
    for name, cells in notebooks.items():
        nbformat.write(new_notebook(cells=cells, metadata=KERNEL), tmp_path / f"{name}.ipynb")
    folders = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    environment = os.environ | folders | {"PYTHONPATH": str(Path(__file__).parents[3])}
    token = secrets.token_hex()
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        f"--IdentityProvider.token={token}",
        "--expose-app-in-browser",
        # Nothing is fetched from the network.
        "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            details = tmp_path / "RUNTIME" / f"jpserver-{server.pid}.json"
            wait_for(lambda: details.exists() and details.stat().st_size)
            with browser.new_context(viewport={"width": 1280, "height": 1000}) as context:
                context.set_default_timeout(PATIENCE * 1000)
                page = context.new_page()
                page.goto(f"{json.loads(details.read_text())['url']}lab/tree/untrusted.ipynb?token={token}")
                yield page
        finally:
            server.terminate()


def test_it_works_beside_an_untrusted_notebook_and_leaves_the_notebook_its_keys(lab, tmp_path):
    assert "dw = X @ dZ.T" in lab.locator(".tl-fallback pre").inner_text()

    lab.evaluate("jupyterapp.commands.execute('docmanager:open', {path: 'mine.ipynb'}).then(() => {})")
    lab.wait_for_function("jupyterapp.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'")
    lab.locator(".cm-content", has_text="graphs.rows").click()
    lab.keyboard.press("Control+Enter")
    stepper = lab.locator(".tl-stepper.tl-ready")
    stepper.get_by_role("button", name="Next").click()
    lab.keyboard.press("ArrowRight")
    expect(stepper.locator(".tl-count")).to_contain_text("2 of 11")

    lab.keyboard.press("Control+s")
    wait_for(lambda: "tl-stepper" in (tmp_path / "mine.ipynb").read_text("utf-8"))
    lab.keyboard.press("Shift+Enter")
    expect(lab.locator(".jp-Cell.jp-mod-active:visible")).to_contain_text("6 * 7")
