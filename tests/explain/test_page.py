"""The stepper's page, driven in Chromium with the network off."""

import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import tinygrad_lr as tl
from tests.explain import graphs

LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 320, "height": 740}
PLACES = "boxes => boxes.map(box => JSON.stringify(box.getBoundingClientRect()))"
SPILLED_TEXT = """boxes => boxes.flatMap(box => [...box.querySelectorAll("text")].filter(text => {
    const outline = box.firstElementChild.getBBox(), line = text.getBBox();
    return line.x + line.width > outline.x + outline.width + 1;
}).map(text => text.textContent))"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("TINYGRAD_LR_REQUIRE_BROWSER") == "1" else pytest.skip)("no chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens steps, or a page's text. The test fails on any console message, or request but for the file."""
    path, trouble, contexts = tmp_path / "steps.html", [], []

    def show(steps, address="", viewport=LAPTOP, **options):
        path.write_text(steps, "utf-8") if isinstance(steps, str) else steps.save(path)
        contexts.append(browser.new_context(offline=True, viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda sent: sent.url.startswith(path.as_uri()) or trouble.append(sent.url))
        page.goto(path.as_uri() + address)
        return page

    yield show
    for context in contexts:
        context.close()
    assert trouble == []


def rule(page):
    return page.locator(".tl-step .tl-rule").inner_text()


def numbers(page, selector=".tl-result"):
    return [float(cell) for cell in page.locator(f"{selector} .tl-cells span").all_inner_texts()]


def close_to(array):
    return pytest.approx(np.ravel(array).tolist(), rel=1e-3, nan_ok=True)


def press(page, *buttons):
    for name in buttons:
        page.get_by_role("button", name=name, exact=True).click()


def box(page, name):
    return page.get_by_role("button", name=f"{name}: show its values", exact=True)


@pytest.mark.parametrize("graph", [graphs.rows, graphs.columns, graphs.two_layers, graphs.saturated])
def test_the_numbers_on_screen_are_the_engines_and_the_layout_holds_still(show, graph):
    J = graph()
    steps, nodes = tl.steps(J), graphs.named(J)
    page = show(steps, viewport={"width": 1600, "height": 900})
    J.backward()
    places = page.locator(".tl-overview text.name").evaluate_all(PLACES)
    for step in steps:
        assert rule(page) == step.rule
        assert numbers(page) == close_to(
            nodes[step.name].data if step.phase == "forward" else nodes[step.name].grad
        )
        assert page.locator(".tl-overview .current text.name").text_content() == step.name
        assert page.locator(".tl-overview text.name").evaluate_all(PLACES) == places
        page.keyboard.press("ArrowRight")


def test_a_backward_step_shows_its_operands_their_shapes_and_its_paths(show):
    steps = tl.steps(graphs.rows())
    page = show(steps, "#step=10")
    assert page.locator(".tl-array-name").all_inner_texts() == ["dZ (1, 3)", "X (3, 2)", "dW (1, 2)"]
    assert numbers(page, ".tl-equation > .tl-array") == close_to([*steps[9].value.flat, *graphs.X.flat])
    expect(box(page, "W").locator("text.gradient")).to_be_visible()
    expect(box(page, "b").locator("text.gradient")).to_be_hidden()
    press(page, "Back", "Back")
    assert np.reshape(numbers(page, ".tl-share"), (2, 3)).sum(axis=0) == close_to(steps[8].value)


def test_the_slider_the_keys_and_the_address_agree(show):
    steps = tl.steps(graphs.rows(), learning_rate=0.5)
    page = show(steps, "#step=999")
    assert rule(page) == "J after the update"
    page.get_by_role("slider").fill("4")
    page.keyboard.press("ArrowLeft")
    assert (rule(page), page.url[-7:]) == (steps[3].rule, "#step=3")
    page.evaluate("location.hash = 'step=8.2'")
    expect(page.locator(".tl-rule")).to_have_text(steps[8].inside[1].rule)
    page.keyboard.press("Home")
    assert rule(page) == steps[0].rule


def test_stepping_into_and_over_a_fold(show):
    steps = tl.steps(graphs.by_hand())
    page = show(steps, "#step=4")
    press(page, "Step into")
    for inner in steps[4].inside:
        assert (rule(page), numbers(page)) == (inner.rule, close_to(inner.value))
        expect(page.locator(".tl-inside .current text.name")).to_have_text(inner.name)
        press(page, "Next")
    assert rule(page) == steps[5].rule
    for key in ("ArrowLeft", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    press(page, "Step over")
    assert rule(page) == "A = sigmoid(Z)"
    expect(page.locator(".tl-inside")).to_be_hidden()


def test_play_runs_to_the_end_and_can_be_paused(show):
    page = show(tl.steps(graphs.rows()))
    page.clock.install()
    press(page, "Play")
    page.clock.run_for(4000)
    press(page, "Pause")
    paused_at = rule(page)
    page.clock.run_for(60_000)
    assert rule(page) == paused_at != "X is data"
    press(page, "Play")
    page.clock.run_for(60_000)
    assert rule(page) == "db = dZ.sum()"


def test_a_node_shows_its_values_and_opens_its_fold(show):
    J = graphs.rows()
    page = show(tl.steps(J))
    J.backward()
    box(page, "Z").click()
    assert numbers(page, ".tl-value") == close_to(graphs.named(J)["Z"].data)
    assert numbers(page, ".tl-gradient") == close_to(graphs.named(J)["Z"].grad)
    press(page, "Open the fold")
    box(page, "t1").press("Enter")
    assert numbers(page, ".tl-value") == close_to(graphs.X.T)
    page.keyboard.press("Escape")
    expect(page.locator(".tl-inspector")).to_be_hidden()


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


def test_it_opens_at_the_diagnosis(show):
    J = graphs.rows()
    Z = graphs.named(J)["Z"]
    page = show(tl.steps(J, learner={Z: [[7, 8, 9]]}, start_at=Z, note="Write <b>A - y</b>."))
    assert rule(page).startswith("dZ =")
    assert numbers(page, ".tl-learner") == [7, 8, 9]
    assert page.locator(".tl-diagnosis").inner_text() == "Write <b>A - y</b>."


def test_names_stay_text(show):
    page = show(tl.steps(graphs.oddly_named()))
    assert set(page.locator("text.name").all_text_contents()) == {*graphs.ODD_NAMES, "</title><b>"}
    assert "</title><b>" in page.title()
    for name in graphs.ODD_NAMES:
        assert rule(page) == f"{name} is a parameter"
        page.keyboard.press("ArrowRight")


def test_several_steppers_share_a_page(show):
    fragment = tl.steps(graphs.rows())._repr_html_()
    page = show(f"<!doctype html><meta charset=utf-8>{fragment}{fragment}")
    page.get_by_role("button", name="Next").last.click()
    page.keyboard.press("ArrowRight")
    assert page.locator(".tl-count").all_inner_texts() == ["Step 0 of 11", "Step 2 of 11"]
    assert "#" not in page.url


def test_a_still_picture_shrinks_to_fit_a_notebook(show):
    picture = tl.draw(graphs.two_layers())._repr_html_()
    image = show(f"<!doctype html><div style='width: 950px'>{picture}</div>").get_by_role("img")
    assert image.evaluate("image => image.naturalWidth") > image.bounding_box()["width"] == 950


def test_a_large_graph_zooms_pans_and_follows_the_step(show):
    page = show(tl.steps(graphs.chain(40), unfold=True), "#step=20")
    window, drawing = page.locator(".tl-overview .tl-window"), page.locator(".tl-overview svg")
    expect(page.locator(".current")).to_be_in_viewport(ratio=0.99)
    before = drawing.bounding_box()
    page.mouse.move(600, 200)
    page.mouse.down()
    page.mouse.move(500, 200, steps=2)
    page.mouse.up()
    assert drawing.bounding_box()["x"] == pytest.approx(before["x"] - 100, abs=2)
    press(page, "Zoom in")
    assert drawing.bounding_box()["width"] > before["width"]
    press(page, "Fit the whole graph")
    assert drawing.bounding_box()["width"] <= window.bounding_box()["width"]


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE])
@pytest.mark.parametrize("graph", [graphs.two_layers, lambda: graphs.many_rows(70_000)])
def test_nothing_spills_over(show, graph, viewport):
    steps = tl.steps(graph())
    page = show(steps, viewport=viewport)
    for _ in steps:
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        page.keyboard.press("ArrowRight")
    assert page.locator(".node").evaluate_all(SPILLED_TEXT) == []


def test_it_follows_the_systems_theme_and_the_switch(show):
    page = show(tl.steps(graphs.rows()), color_scheme="dark")
    expect(page.locator(".tl-stepper")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    press(page, "Light / dark")
    expect(page.locator(".tl-stepper")).to_have_css("background-color", "rgb(255, 255, 255)")
