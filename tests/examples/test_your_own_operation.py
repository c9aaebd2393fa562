import runpy
from pathlib import Path


def test_the_rule_agrees_with_the_engine_and_shows_as_one_step(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "your_own_operation.py"), run_name="__main__")
    printed = capsys.readouterr().out
    by_rule, by_engine = (line.partition(":")[2].strip() for line in printed.splitlines()[:2])
    assert by_rule == by_engine and "a = softsign(z)" in printed
