"""The page in WebKit, which Safari and every browser on an iPhone are built on."""

import glob
import os
import subprocess

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

import tinygrad_lr as tl
from tests.explain import graphs
from tests.explain.page.driving import SPILLED_TEXT, program


@pytest.fixture
def webkit():
    driver_path = program("WebKitWebDriver")
    with subprocess.Popen([program("Xvfb"), "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as screen:
        try:
            environment = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}"}
            options = webdriver.WebKitGTKOptions()
            options.binary_location = glob.glob("/usr/lib/*/webkit2gtk-*/MiniBrowser")[0]
            options.add_argument("--automation")
            service = webdriver.WebKitGTKService(driver_path, env=environment)
            with webdriver.WebKitGTK(options=options, service=service) as driver:
                yield driver
        finally:
            screen.terminate()


def test_the_stepper_practice_and_the_training_view_work(webkit, tmp_path):
    def text(selector):
        return webkit.find_element("css selector", selector).get_property("textContent")

    def keys(*pressed):
        ActionChains(webkit).send_keys(*pressed).perform()

    steps = tl.steps(graphs.rows(), learning_rate=0.5, updates=30)
    webkit.get(steps.save(tmp_path / "steps.html").as_uri())
    for step in steps[:10]:
        assert text(".tl-step .tl-rule") == step.rule
        keys(Keys.ARROW_RIGHT)
    assert webkit.execute_script(f"return ({SPILLED_TEXT})([...document.querySelectorAll('.node')])") == []
    keys("p")
    assert text(".tl-step .tl-rule") == "dW = ?"
    keys("0.58 -0.69", Keys.ENTER)
    assert text(".tl-correct") == "✓ Right"
    webkit.find_element("css selector", "[data-action=training]").click()
    keys(Keys.END)
    assert text(".tl-training .tl-count") == "Update 30 of 30"
    assert "100 % right" in text(".tl-charts")
