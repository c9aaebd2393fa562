"""The stepper's page, driven in Chromium with the network off."""

import numpy as np
import pytest
from playwright.sync_api import expect

import tinygrad_lr as tl
from tests.explain import graphs
from tests.explain.page.driving import LAPTOP, PHONE, SPILLED_TEXT, box, close_to, numbers, press, rule
from tinygrad_lr.explain.view import dot

PLACES = "boxes => boxes.map(box => JSON.stringify(box.getBoundingClientRect()))"
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("text, span, small, p, li, code")]
    .filter(part => part.checkVisibility())
    .map(part => parseFloat(getComputedStyle(part).fontSize) * (part.getScreenCTM?.().a ?? 1)))"""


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
    assert page.locator(".tl-array-name").all_inner_texts() == ["dW (1, 2)", "dZ (1, 3)", "X (3, 2)"]
    assert numbers(page, ".tl-equation > .tl-array") == close_to([*steps[9].value.flat, *graphs.X.flat])
    expect(box(page, "W").locator("text.gradient")).to_be_visible()
    expect(box(page, "b").locator("text.gradient")).to_be_hidden()
    steps = tl.steps(graphs.two_layers())
    page = show(steps, f"#step={(index := [step.label for step in steps].index('dW2'))}")
    assert np.reshape(numbers(page, ".tl-share"), (2, 4)).sum(axis=0) == close_to(steps[index].value)


def test_a_step_shows_its_maths_its_short_form_and_the_learners_line(show):
    page = show(tl.steps(graphs.rows(), learning_rate=0.5), "#step=9")
    assert page.locator("math").all_text_contents() == ["∂J∂Z=∂J∂A⊙A⊙(1−A)", "=A−ym"]
    above, below = (part.bounding_box() for part in page.locator(".tl-simplified mfrac > *").all())
    assert above["y"] + above["height"] <= below["y"]
    assert page.locator(".tl-code .tl-simplified").inner_text() == "which is (A - y) / m"
    assert page.locator(".tl-source code").inner_text() == "A = 1 / (1 + np.exp(-Z))"
    for meaning in ("dA is ∂J/∂A", "α is the learning rate", "Our dZ is theirs divided by m"):
        assert meaning in page.locator(".tl-legend").inner_text()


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
    Z = graphs.named(J)["Z"]
    J.backward()
    box(page, "Z").click()
    assert numbers(page, ".tl-value") == close_to(Z.data)
    assert numbers(page, ".tl-gradient") == close_to(Z.grad)
    press(page, "Open the fold")
    box(page, "t1").press("Enter")
    assert numbers(page, ".tl-value") == close_to(graphs.X.T)
    page.keyboard.press("Escape")
    expect(page.locator(".tl-inspector")).to_be_hidden()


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
    maths = page.locator("math").first.text_content().replace("\xa0", " ")
    assert [name for name in ("</title><b>", "</script>", "a&amp;b", "<loss>") if name not in maths] == []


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
    press(page, "Fit")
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


def test_the_browsers_back_button_returns_to_the_first_step(show):
    page = show(tl.steps(graphs.rows()))
    page.evaluate("location.hash = 'step=10'")
    expect(page.locator(".tl-count")).to_have_text("Step 10 of 11")
    page.go_back()
    expect(page.locator(".tl-count")).to_have_text("Step 0 of 11")


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE])
def test_the_whole_result_is_in_view_and_legible(show, viewport):
    steps = tl.steps(graphs.network([2, 4, 1], m=8))
    page = show(steps, viewport=viewport)
    for step in steps:
        assert numbers(page) == close_to(step.value)
        place = page.locator(".tl-result .tl-cells").bounding_box()
        assert place["x"] + place["width"] <= viewport["width"], step
        assert place["y"] + place["height"] <= viewport["height"], step
        assert page.evaluate(SMALLEST_TEXT) >= 12
        page.keyboard.press("ArrowRight")


@np.errstate(all="ignore")
def test_a_warning_on_a_box_out_of_sight_is_shown_and_leads_to_it(show):
    J = np.log(-graphs.chain(40)).named("bad")
    page = show(tl.steps(J, unfold=True))
    expect(box(page, "bad")).not_to_be_in_viewport()
    page.get_by_role("button", name="! bad: This is the first non-finite").click()
    expect(box(page, "bad")).to_be_in_viewport()


def test_without_javascript_it_shows_the_picture_and_the_steps(show):
    page = show(tl.steps(graphs.rows(), learning_rate=0.5, updates=20), java_script_enabled=False)
    assert page.get_by_role("img").bounding_box()["width"] > 500
    assert "10  dW = dZ @ X" in page.locator("pre").inner_text()
    expect(page.get_by_role("row", name="20 0.05777")).to_be_visible()


def test_text_fits_its_box_when_graphviz_measures_with_another_font(show, monkeypatch):
    monkeypatch.setattr(dot, "FONT", "Times-Roman")
    assert show(tl.steps(graphs.rows())).locator(".node").evaluate_all(SPILLED_TEXT) == []


def test_a_deep_network_is_folded_by_layer_and_a_layer_opens(show):
    steps = tl.steps(graphs.network([2, 4, 4, 4, 1], m=5))
    page = show(steps, f"#step={[step.label for step in steps].index('dW3')}")
    names = page.locator(".tl-overview text.name").all_text_contents()
    assert sorted(names) == ["J", "Layer 1", "Layer 2", "Layer 3", "Layer 4", "X", "Y"]
    expect(page.locator(".tl-overview .current text.name")).to_have_text("Layer 3")
    box(page, "layer 3").click()
    expect(page.locator(".tl-inside .current text.name")).to_have_text("W3")
    press(page, "Next", "Next")
    expect(page.locator(".tl-inside .tl-stage-title")).to_have_text("Inside layer 2")
    press(page, "↑ Go back out")
    expect(page.locator(".tl-inside")).to_be_hidden()


def test_every_mistake_is_listed_and_the_entries_that_differ_are_marked(show):
    J = graphs.rows()
    W, b = graphs.named(J)["W"], graphs.named(J)["b"]
    right = tl.steps(J)[10].value
    learner = {W: right * [[1, 1 + 1e-5]], b: 7.0}
    page = show(tl.steps(J, learner=learner, start_at=W, note={W: "A tiny one.", b: "A large one."}))
    assert page.locator(".tl-alerts button").all_inner_texts() == ["! dW: A tiny one.", "! db: A large one."]
    theirs, ours = numbers(page, ".tl-learner"), numbers(page)
    assert theirs[0] == ours[0]
    assert [float(page.locator("mark").inner_text())] == theirs[1:] != ours[1:]
