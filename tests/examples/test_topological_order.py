import re
import runpy
from pathlib import Path


def test_only_the_topological_order_agrees_with_the_engine(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "topological_order.py"))
    assert re.findall(r"dx = (\d+)", capsys.readouterr().out) == ["4", "36", "36"]
