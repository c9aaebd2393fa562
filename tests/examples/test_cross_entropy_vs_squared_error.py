import runpy
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import tinygrad_lr as tl

SCRIPT = str(Path(__file__).parents[2] / "examples" / "cross_entropy_vs_squared_error.py")


def test_squared_error_ends_in_a_local_minimum_and_cross_entropy_at_the_optimum(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [SCRIPT, str(tmp_path / "surfaces.png")])
    example = runpy.run_path(SCRIPT)
    x, y, ends = example["x"], example["y"], example["ends"]
    best = tl.LogisticRegression().fit(x[:, None], y)
    np.testing.assert_allclose(ends["cross-entropy"], [*best.coef_[0], *best.intercept_], atol=1e-6)

    def error(theta):
        return np.mean((1 / (1 + np.exp(-theta[0] * x - theta[1])) - y) ** 2)

    stuck, angles = ends["squared-error"], np.linspace(0, 2 * np.pi, 100)
    ring = stuck + 0.1 * np.column_stack([np.cos(angles), np.sin(angles)])
    assert min(map(error, ring)) > error(stuck) > 4 * error(ends["cross-entropy"])
    with Image.open(tmp_path / "surfaces.png") as picture:
        assert picture.width > 2 * picture.height
