import re
import subprocess
import sys

# A module that is None in sys.modules cannot be imported, as if only the base package were installed.
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys("pandas matplotlib PIL tqdm numba scipy sklearn charset_normalizer".split()))
from tinygrad_lr.cli import main
sys.exit(main(["demo"]))
"""


def test_the_demo_shows_everything_without_any_extra(tmp_path):
    run = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    costs = [float(cost) for cost in re.findall(r"cost (0\.\d+)", run.stdout)]
    assert len(costs) == 10 and costs[0] == 0.693147 and costs == sorted(costs, reverse=True)
    assert float(re.search(r"in any step: (\S+)", run.stdout)[1]) < 1e-12
    assert re.search(r"descent +9\d.*LogisticRegression +95.3846 % +94.7368 %", run.stdout, re.DOTALL)
    assert re.search(r"majority baseline +63.7363 % +58.7719 %", run.stdout)
    assert re.search(r"dZ +right.*dZ +wrong.*dW +inherited.*once too often", run.stdout, re.DOTALL)
    assert "dW = dZ @ X / 455" in run.stdout
    assert re.search(r"common denominator.*cancels.*= \(A − y\) X / m", run.stdout, re.DOTALL)
    for name, content in (("graph.svg", "<svg"), ("steps.html", "<script"), ("derivation.html", "<math")):
        path = (tmp_path / "tinygrad-lr-demo" / name).resolve()
        assert str(path) in run.stdout and content in path.read_text("utf-8")
