from pathlib import Path

SOURCE = (Path(__file__).parents[2] / "examples" / "find_the_bug.py").read_text("utf-8")


def report_of(source):
    variables = {"__name__": "__main__"}
    exec(source, variables)
    return variables["report"]


def test_the_bug_is_found_and_mending_it_clears_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = report_of(SOURCE)
    assert (report.first_wrong, report.causes) == ("Z1", ["derivative-at-output"])
    assert "dZ1 is the first wrong gradient" in (tmp_path / "find_the_bug.html").read_text("utf-8")
    assert report_of(SOURCE.replace('derivative(cache["A1"])', 'derivative(cache["Z1"])')).ok
