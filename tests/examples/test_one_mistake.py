import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_readme_shows_this_program_and_what_check_says_of_it():
    command = [sys.executable, "-m", "tinygrad_lr", "check", "examples/one_mistake.py"]
    run = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"COLUMNS": "100"}, capture_output=True, text=True
    )
    readme = (ROOT / "README.md").read_text("utf-8")
    assert run.returncode == 3 and "db = np.sum(A - y) / m" in run.stdout
    assert run.stdout in readme and (ROOT / "examples" / "one_mistake.py").read_text("utf-8") in readme
