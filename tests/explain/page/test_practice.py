"""Practice mode: which answers it takes, and that it never gives one away."""

import numpy as np
import pytest
from playwright.sync_api import expect

import tinygrad_lr as tl
from tests.explain import graphs
from tests.explain.page.driving import box, close_to, numbers, press, rule


def is_taken(page, answer):
    page.get_by_role("textbox").fill(answer)
    page.keyboard.press("Enter")
    taken = page.locator(".tl-correct").count() == 1
    press(page, "Practice", "Practice")  # which asks the question again
    return taken


def test_practice_hides_a_gradient_until_it_is_answered_or_asked_for(show):
    steps = tl.steps(graphs.rows())
    page, answer = show(steps, "#step=10"), steps[10].value.ravel()
    press(page, "Practice")
    page.get_by_role("textbox").fill(f"{-answer[0]} {-answer[1]}")
    box(page, "W").click()
    press(page, "Show the rule", "Check")
    assert "check the sign" in page.get_by_role("status").inner_text()
    assert f"{answer[0]:.4g}" not in page.locator(".tl-panels").inner_text()
    expect(box(page, "W").locator("text.gradient")).to_be_hidden()
    page.get_by_role("textbox").fill(f"[{answer[0]:.2f}, {answer[1]:.2f}]")
    page.keyboard.press("Enter")
    assert numbers(page) == close_to(answer)
    page.keyboard.press("ArrowRight")
    assert (rule(page), numbers(page)) == ("db = ?", [])
    press(page, "Show the answer")
    assert numbers(page) == close_to(steps[11].value)


@pytest.mark.parametrize(
    ("gradient", "right", "wrong"),
    [
        ([-0.373, 3927, -0.352], ["-0.37 3900 -.35", "[−0.373, 3.9e3, −0.352]"], ["0 3927 0", "-0.37 3927"]),
        (-0.103069, ["-0.10", "-.103"], ["-0.11", "0.10", "", "-1/0"]),
        ([1, 2], ["(1, 2)", "array([1., 2.])", "dx = 1; 2"], ["(2, 1)", "1 2 3"]),
        (-2 / 9, ["-2 / 9", "-(2/9)", "- 0.22"], ["-2 9", "2 / 9", "-2/9/1"]),
        ([0, 1e-6], ["0 1e-6"], ["0 0", "0.001 1e-6"]),
    ],
)
def test_answers_are_marked_to_two_digits_each(show, gradient, right, wrong):
    x = tl.Tensor(np.ones_like(gradient, float), True, "x")
    page = show(tl.steps((x * np.array(gradient)).sum()), "#step=99&practice")
    assert [answer for answer in right + wrong if is_taken(page, answer)] == right


def test_the_courses_gradient_for_one_example_is_right_too(show):
    steps = tl.steps(graphs.rows())
    page = show(steps, "#step=9&practice")
    assert is_taken(page, " ".join(f"{entry:.2f}" for entry in (steps[4].value - graphs.y).flat))
    assert is_taken(page, "dA * A * (1-A)")
    assert is_taken(page, "A − y")
    assert not is_taken(page, "y - A")
    page.goto(page.url.replace("step=9", "step=10"))
    assert not is_taken(page, " ".join(map(str, 3 * steps[10].value.ravel())))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda page: (box(page, "A").click(), press(page, "Open the fold")),
        lambda page: (box(page, "A").click(), page.keyboard.press("End")),
        lambda page: page.get_by_role("slider").fill("14"),
        lambda page: page.reload(),
        lambda page: press(page, "Step into", "Step over"),
        lambda page: page.keyboard.type("0.1 -0.2 0.3\n"),
        lambda page: (box(page, "y").click(), page.keyboard.type("0.1 -0.2 0.3\n")),
    ],
    ids=["fold", "end", "slider", "reload", "into", "typing", "typing elsewhere"],
)
def test_the_answer_stays_hidden(show, attempt):
    page = show(tl.steps(graphs.rows(), learning_rate=0.5), "#step=9")
    press(page, "Practice")
    attempt(page)
    assert rule(page) == "dZ = ?"
    shown = page.locator("text:visible, .tl-cell:visible").all_text_contents()
    assert not [text for text in shown if "0.158" in text or "0.16" in text]


def test_typing_goes_to_the_answer_wherever_the_focus_is(show):
    page = show(tl.steps(graphs.rows()), "#step=10&practice")
    page.keyboard.type("0.58 -0.69\n")
    expect(page.locator(".tl-correct")).to_have_text("✓ Right")
