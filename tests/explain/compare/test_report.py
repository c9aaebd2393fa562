"""What a report shows: the table, the finite differences and the stepper."""

from html.parser import HTMLParser

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.explain.compare.test_cases import RIGHT, WEIGHTS, ZEROS, X, closed_form, m, model
from tinygrad_lr.engine import operations


def test_an_autograder_shows_the_table_and_the_diagnosis():
    report = tl.compare(model(), {name: -gradient for name, gradient in RIGHT.items()})
    assert not report
    lines = [line.split()[:2] for line in str(report).splitlines()[1:4]]
    assert lines == [["dZ", "wrong"], ["dW", "inherited"], ["db", "inherited"]]
    assert "dZ is the first wrong gradient" in str(report) and "sign" in report.diagnosis
    assert [row.max_error for row in report.rows] == pytest.approx([2 * abs(g).max() for g in RIGHT.values()])


def test_pytest_shows_the_cause_too():
    report = tl.compare(model(), {"dZ": -RIGHT["dZ"]})
    with pytest.raises(
        AssertionError, match=r"dZ is the first wrong gradient\. It is what you get by flipping"
    ):
        assert report.ok, report


def test_without_a_cause_the_worst_entries_are_shown():
    report = tl.compare(model(), {"dZ": RIGHT["dZ"] + 7 * (np.arange(m) == 17)})
    worst = report.rows[0].entries[0]
    assert worst.index == (0, 17) and worst.yours == pytest.approx(worst.autodiff + 7)
    assert str(report).count("dZ[0, ") == report._repr_html_().count("dZ[0, ") == 5


def test_a_report_and_its_steps_fit_a_terminal():
    report = tl.compare(model(), {name: -1e-7 * gradient for name, gradient in RIGHT.items()})
    assert max(map(len, f"{report}\n{report.steps()}".splitlines())) < 80


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("units", [1, 1e4])
def test_finite_differences_agree_with_right_gradients(dtype, units):
    data = (X * units).astype(dtype)
    report = tl.compare(model((WEIGHTS / units).astype(dtype), data), lambda A: closed_form(A, data))
    entries = [entry for row in report.rows for entry in row.entries]
    assert len(entries) == 8 + 5 + 1
    for entry in entries:
        assert entry.reliable and entry.finite_difference == pytest.approx(entry.yours, rel=1e-4)


def test_finite_differences_do_not_depend_on_the_gradient_rules(monkeypatch):
    monkeypatch.setattr(operations.SIN, "rules", (lambda g, out, x: 2 * g,))
    x = tl.Tensor(0.5, requires_grad=True, name="x")
    (entry,) = tl.compare(np.sin(x), {"dx": 1}).rows[0].entries
    assert (entry.autodiff, entry.finite_difference) == (2, pytest.approx(np.cos(0.5)))


def test_finite_differences_are_unreliable_at_a_kink_and_in_saturation():
    x = tl.Tensor([0.0, 40.0, 1.0], requires_grad=True, name="x")
    J = abs(x[0]) + tl.sigmoid(x[1]) + np.maximum(x[2], 0)
    report = tl.compare(J, {"dx": [0, 0, 1]})
    assert {entry.index: entry.reliable for entry in report.rows[0].entries} == {
        (0,): False,
        (1,): False,
        (2,): True,
    }
    assert report.ok


def test_the_stepper_opens_at_the_first_wrong_gradient():
    steps = tl.compare(model(), {name: -gradient for name, gradient in RIGHT.items()}).steps()
    step = steps[steps.start]
    assert (step.phase, step.name) == ("backward", "Z")
    np.testing.assert_allclose(step.learner, -step.value)
    assert "first wrong gradient" in step.notes[0].text


def test_the_stepper_opens_at_the_second_point_if_only_that_shows_the_mistake():
    steps = tl.compare(model(ZEROS, l2=5), closed_form).steps()
    step = steps[steps.start]
    assert step.name == "W" and not np.allclose(step.learner, step.value)


def test_names_stay_text():
    name = "</style><b>a&amp;b"
    x = tl.Tensor([1.0, 2.0], requires_grad=True, name=name)
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(tl.compare((x**2).sum(), {name: [5, 1]})._repr_html_())
    assert "b" not in tags and sum(name in text for text in texts) == 4
