import subprocess
import sys
from importlib.resources import files
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "examples" / "diabetes_tutorial.py"


def run(table):
    return subprocess.run([sys.executable, SCRIPT, str(table)], capture_output=True, text=True)


def test_the_recipe_scores_the_majority_share_and_the_proper_fit_does_better():
    done = run(files("tinygrad_lr.data") / "breast_cancer.csv")
    assert done.returncode == 0, done.stderr
    figures = dict(line.split(": ") for line in done.stdout.splitlines() if ": train" in line)
    assert figures["Recipe"] == figures["Always answering 0"] == "train 63.7363 %, test 58.7719 %"
    assert figures["Maximum likelihood"] == "train 95.3846 %, test 94.7368 %"
    assert "only the majority's share" in done.stdout


def test_a_table_with_text_gets_one_line(tmp_path):
    (tmp_path / "text.csv").write_text("x,y\n1,yes\n2,no\n")
    done = run(tmp_path / "text.csv")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "tinygrad-lr train" in done.stderr
