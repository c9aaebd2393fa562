"""What the browser tests share."""

import os
import shutil

import numpy as np
import pytest

LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 375, "height": 667}
COLUMNS = """grids => grids.map(grid => [...grid.children].map(
    column => [...column.querySelectorAll(".tl-cell")].map(cell => cell.textContent)))"""
SPILLED_TEXT = """boxes => boxes.flatMap(box => [...box.querySelectorAll("text")].filter(text => {
    const outline = box.firstElementChild.getBBox(), line = text.getBBox();
    return line.x + line.width > outline.x + outline.width + 1;
}).map(text => text.textContent))"""


def program(name):
    """The path of a program that a test needs. In CI a missing one is a failure, and elsewhere a skip."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("TINYGRAD_LR_REQUIRE_BROWSER") == "1" else pytest.skip)(f"no {name}")
    return path


def rule(page):
    return page.locator(".tl-step .tl-rule").inner_text()


def numbers(page, selector=".tl-result"):
    """The entries of the matrices, each row by row."""
    matrices = page.locator(f"{selector} .tl-cells").evaluate_all(COLUMNS)
    return [float(cell) for columns in matrices for row in zip(*columns, strict=True) for cell in row]


def close_to(array):
    return pytest.approx(np.ravel(array).tolist(), rel=1e-3, nan_ok=True)


def press(page, *buttons):
    for name in buttons:
        page.get_by_role("button", name=name, exact=True).click()


def box(page, name):
    return page.get_by_role("button", name=f"{name}: show its values", exact=True)
