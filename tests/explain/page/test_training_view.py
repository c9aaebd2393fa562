"""The training view, against gradient descent written out in NumPy."""

import numpy as np
import pytest
from playwright.sync_api import expect

import tinygrad_lr as tl
from tests.explain import graphs
from tests.explain.graphs import X, y
from tests.explain.page.driving import PHONE, numbers
from tinygrad_lr.explain.training import Run, training_html

# The class whose colour lies under each example. Class 0 is blue.
UNDER_THE_POINTS = """points => points.map(point => {
    const canvas = document.querySelector("canvas");
    const [x, y] = [point.style.left, point.style.top].map(place => parseFloat(place) / 100 * canvas.width);
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -Math.floor(x), -Math.floor(y));
    const [red, , blue] = copy.getImageData(0, 0, 1, 1).data;
    return blue > red ? 0 : 1;
})"""


def descent(updates):
    W, b = np.array([[0.5, -0.25]]), 0.1
    for _ in range(updates):
        dW, db = tl.manual_backprop(X, 1 / (1 + np.exp(-(W @ X.T + b))), y)
        W, b = W - 0.5 * dW, b - 0.5 * db
    return W, b


def test_the_slider_moves_the_weights_the_cost_and_the_boundary(show):
    page = show(tl.steps(graphs.rows(), learning_rate=0.5, updates=200))
    for update in (0, 37, 200):
        page.get_by_role("slider", name="Update").fill(str(update))
        W, b = descent(update)
        assert numbers(page, ".tl-weights") == pytest.approx([*W.flat, b], rel=5e-3)
        cost = float(page.locator("figcaption b").first.inner_text())
        assert cost == pytest.approx(graphs.forward_on_rows(W, b, X, y), rel=1e-3)
        assert len(page.locator(".tl-done").get_attribute("points").split()) == update + 1
        assert page.locator(".tl-area .tl-point").evaluate_all(UNDER_THE_POINTS) == list((W @ X.T + b)[0] > 0)
    assert page.locator(".tl-stepper .tl-count").inner_text() == "Step 0 of 14"


def test_play_and_the_keys_belong_to_the_view_that_has_the_focus(show):
    page = show(tl.steps(graphs.rows(), learning_rate=0.5, updates=50))
    page.clock.install()
    page.get_by_role("button", name="Training").click()
    page.keyboard.press("ArrowRight")
    assert page.locator(".tl-count").all_inner_texts() == ["Step 0 of 14", "Update 1 of 50"]
    page.keyboard.press(" ")
    page.clock.run_for(20_000)
    assert page.locator(".tl-count").all_inner_texts() == ["Step 0 of 14", "Update 50 of 50"]
    expect(page.locator(".tl-training button")).to_have_text("Play")


def test_a_vanishing_gradient_can_be_seen(show):
    J = graphs.network([2, *[4] * 7, 1], m=6, activation=tl.sigmoid)
    page = show(tl.steps(J, learning_rate=0.1, updates=3), viewport=PHONE)
    bars = [bar.bounding_box()["width"] for bar in page.locator(".tl-fill").all()]
    assert len(bars) == 8
    assert bars[0] < bars[3] < bars[7]
    assert "vanishes" in page.locator(".tl-training .tl-warning").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.mark.parametrize("J", [None, graphs.rows()])
def test_it_shows_a_run_that_was_sampled_elsewhere(show, J):
    updates = [0, 1, 50, 400]
    W, b = zip(*map(descent, updates), strict=True)
    run = Run(updates, [1.07, None, np.nan, 0.01], {"W": W, "b": b})
    page = show(f"<!doctype html><meta charset=utf-8>{training_html(run, J)}")
    page.get_by_role("slider").fill("3")
    assert page.locator(".tl-count").inner_text() == "Update 400 of 400"
    assert numbers(page, ".tl-weights") == pytest.approx([*W[-1].flat, b[-1]], rel=5e-3)
    assert "not finite at update 50" in page.locator(".tl-warning").inner_text()
    assert (page.locator("canvas").count(), page.locator(".tl-fill").count()) == (
        (0, 0) if J is None else (1, 2)
    )
