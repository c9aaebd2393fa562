"""The core stands alone, and is the code that runs."""

import shutil
import subprocess
import sys
from pathlib import Path

import tinygrad_lr as tl
from tinygrad_lr.engine import core
from tinygrad_lr.engine.core import sweep, tensor

LOGISTIC_REGRESSION = """
import sys
import numpy as np
from core.tensor import Tensor

random = np.random.default_rng(0)
X, y = random.normal(size=(5, 3)), np.array([1, 0, 0, 1, 1])
W, b = Tensor(random.normal(size=(1, 3)), requires_grad=True), Tensor(0.5, requires_grad=True)
A = 1 / (1 + (-(W @ X.T + b)).exp())
J = -(y * A.log() + (1 - y) * (1 - A).log()).sum() / 5
J.backward()
assert np.allclose(W.grad, (A.node.value - y) @ X / 5) and np.isclose(b.grad, np.mean(A.node.value - y))
assert "tinygrad_lr" not in sys.modules
"""


def test_a_copy_of_the_folder_finds_the_closed_form(tmp_path):
    shutil.copytree(Path(core.__file__).parent, tmp_path / "core")
    subprocess.run([sys.executable, "-c", LOGISTIC_REGRESSION], cwd=tmp_path, check=True)


def test_the_library_s_tensor_runs_through_the_core():
    called = set()
    sys.setprofile(lambda frame, event, argument: called.add(frame.f_code))
    try:
        (tl.Tensor(2.0, requires_grad=True) * 3).backward()
    finally:
        sys.setprofile(None)
    parts = (tensor.Tensor.apply, tensor.Evaluator.evaluate, sweep.Sweep.run, sweep.Sweep.pass_back)
    assert {part.__code__ for part in parts} <= called
