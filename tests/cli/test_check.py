"""The check command: its processes, its output, and bad input."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil
import pytest

from tinygrad_lr.cli import main

pytestmark = pytest.mark.usefixtures("in_a_folder")

DATA = """import numpy as np
rng = np.random.default_rng(0)
X = rng.normal(size=(40, 2))
y = (X[:, 0] + rng.normal(size=40) > 0) * 1.0
"""
MODEL = """import numpy as np
def train(X, y, steps=60):
    W, b, m = np.zeros(2), 0.0, len(y)
    for step in range(steps):
        A = 1 / (1 + np.exp(-(X @ W + b)))
        cost = -np.mean(y * np.log(A) + (1 - y) * np.log(1 - A))
        dW = X.T @ (A - y) / m
        db = np.sum(A - y) / m
        W -= 0.5 * dW
        b -= 0.5 * db
    print("cost", cost)
"""
BROKEN = MODEL.replace("np.sum(A - y) / m", "np.sum(A - y)")
RIGHT, WRONG = (model + DATA + "train(X, y)\n" for model in (MODEL, BROKEN))


@pytest.fixture
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def check(capfd):
    def run(files, *options):
        for name, content in files.items():
            if content is not None:
                Path(name).parent.mkdir(exist_ok=True)
                Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        status = main(["check", *files, *options])
        out = capfd.readouterr().out
        return status, [json.loads(line) for line in out.splitlines()] if "--json" in options else out

    return run


def notebook(*cells):
    made = [nbformat.v4.new_markdown_cell("# Title"), *map(nbformat.v4.new_code_cell, cells)]
    return nbformat.writes(nbformat.v4.new_notebook(cells=made))


def test_a_mistake_is_shown_with_its_line_and_a_fix(check):
    status, out = check({"train.py": WRONG})
    lines = out.splitlines()
    assert (status, lines[:3]) == (3, ["train.py: 1 mistake", "", "line 8    db = np.sum(A - y)"])
    assert lines[4] == "    try   db = np.sum(A - y) / m"
    assert lines[-1].startswith("Checked W and b against `cost` (line 6)")


def test_json_is_all_that_is_printed_and_wrong_wins(check):
    noisy = "import os; os.write(1, b'{'); os.system('echo hello')\n" + RIGHT
    status, rows = check({"a.py": noisy, "b.py": "1 / 0", "c.py": WRONG}, "--json")
    assert (status, [row["verdict"] for row in rows]) == (3, ["right", "unchecked", "wrong"])
    assert list(rows[0]) == ["file", "verdict", "reason", "parameters", "findings"]
    assert list(rows[2]["findings"][0]) == [
        "severity",
        "stage",
        "code",
        "file",
        "line",
        "cell",
        "message",
        "fix",
    ]


def test_several_files_get_one_row_each_and_one_page(check):
    files = {"ann.py": RIGHT, "bo.py": "while True: pass", "cy.py": "rate = input('Rate? ')"}
    status, out = check(files, "--timeout", "6", "--report", "all.html")
    rows = [line.split(None, 2) for line in out.splitlines()]
    assert (status, [row[1] for row in rows]) == (1, ["right", "unchecked", "unchecked"])
    assert "within 6 s" in rows[1][2] and "input on line 1" in rows[2][2]
    assert all(name in Path("all.html").read_text("utf-8") for name in files)


BAD_INPUT = {
    "missing.py": (None, "cannot read missing.py: No such file"),
    "syntax.py": ("x = 1\ny = (", "line 2 of syntax.py has a syntax error"),
    "python2.py": ("print 'cost'", "Missing parentheses"),
    "binary.py": (b"\x89PNG\r\n\x00\xff", "not Python saved as UTF-8"),
    "damaged.ipynb": (notebook("x = 1")[:-30], "damaged"),
    "other.ipynb": ("[1, 2]", "damaged"),
    "imports.py": ("import numpy\nimport no_such_library", "imports no_such_library on line 2"),
    "idle.py": (DATA + "print(X.mean())", "gradient"),
    "torchy.py": ("def main():\n    import torch.nn", "uses PyTorch"),
    "exits.py": (
        "import argparse; p = argparse.ArgumentParser(); p.add_argument('n'); p.parse_args()",
        "after --",
    ),
    "dies.py": ("import os; os._exit(7)", "status 7"),
}


@pytest.mark.parametrize("name", BAD_INPUT)
def test_bad_input_is_unchecked_with_one_reason(check, name):
    content, reason = BAD_INPUT[name]
    status, [row] = check({name: content}, "--json")
    assert (status, row["verdict"], row["findings"]) == (1, "unchecked", [])
    assert reason in row["reason"] and "\n" not in row["reason"]


def test_a_crash_is_shown_as_the_programs_own(check):
    status, out = check({"late.py": RIGHT + "def last():\n    return {}['cost']\nlast()"})
    assert status == 1 and "crashed on line 18 of late.py with KeyError: 'cost'" in out
    assert 'File "late.py", line 19, in <module>' in out and "tinygrad_lr" not in out


def test_it_runs_as_python_would_with_its_modules_watched(check):
    Path("work").mkdir()
    Path("work/model.py").write_text(BROKEN)
    script = "import sys, model\nassert sys.argv[1:] == ['--json', '3'] and __name__ == '__main__'\n"
    script += "import matplotlib; matplotlib.use('TkAgg')\n"
    script += "import matplotlib.pyplot as plt; plt.plot([1]); plt.show()\n"
    _, [row] = check({"work/main.py": script + DATA + "model.train(X, y)"}, "--json", "--", "--json", "3")
    assert [row["findings"][0][key] for key in ("file", "line")] == [os.path.join("work", "model.py"), 8]
    assert sorted(os.listdir("work")) == ["main.py", "model.py"]


def test_a_notebook_runs_in_its_folder_without_its_magics(check):
    Path("work").mkdir()
    Path("work/data.txt").touch()
    cells = [
        "%matplotlib inline\n!echo it's\nopen('data.txt').close()",
        BROKEN,
        "%%bash\nls",
        DATA + "%time train(X, y)",
    ]
    status, out = check({"work/hw.ipynb": notebook(*cells)})
    assert status == 3 and "cell 3, line 8\n" in out
    assert "skipped: %matplotlib inline, !echo it's, %%bash." in out


def test_a_long_run_is_stopped_and_the_code_after_it_does_not_run(check):
    script = (
        MODEL + DATA + "try:\n    train(X, y, 10**9)\nexcept KeyboardInterrupt:\n    pass\nopen('after', 'w')"
    )
    status, out = check({"long.py": script}, "--timeout", "8")
    assert (status, "stopped" in out, Path("after").exists()) == (0, True, False)


def test_files_that_the_program_wrote_are_whole(check):
    check({"log.py": "log = open('log.txt', 'w')\nlog.write('done')"})
    assert Path("log.txt").read_text() == "done"


SPAWNS = """import os, subprocess, sys
sleeper = [sys.executable, "-c", "import time; time.sleep(60)"]
pids = [os.getpid(), subprocess.Popen(sleeper).pid, subprocess.Popen(sleeper, start_new_session=True).pid]
with open("pids.part", "w") as file:
    print(*pids, file=file)
os.rename("pids.part", "pids")
"""


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def all_ended():
    def ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(ended(int(pid)) for pid in Path("pids").read_text().split())


@pytest.mark.parametrize(("ending", "timeout"), [("", "60"), ("import time; time.sleep(60)", "4")])
def test_no_process_outlives_the_command(check, ending, timeout):
    check({"spawns.py": SPAWNS + ending}, "--timeout", timeout)
    assert eventually(all_ended)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_no_process_outlives_a_command_that_is_killed():
    Path("spawns.py").write_text(SPAWNS + "import time; time.sleep(60)")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen(
        [sys.executable, "-m", "tinygrad_lr", "check", "spawns.py"], env=environment
    ) as command:
        assert eventually(Path("pids").exists)
        command.send_signal(signal.SIGKILL)
    assert eventually(all_ended)


@pytest.mark.parametrize("page", ["train.py", "nowhere/page.html"])
def test_a_bad_page_is_refused_before_anything_runs(check, page):
    status, out = check({"train.py": "open('ran', 'w')"}, "--report", page)
    assert (status, out, os.listdir()) == (1, "", ["train.py"])
