"""What several of the compiler's test files need."""

import linecache
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from textwrap import dedent
from unittest import mock

import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr.compiler import lazy
from tinygrad_lr.compiler.fused import blocks, loop

needs_numba = pytest.mark.skipif(not find_spec("numba"), reason="Numba has no build for this Python")
BACKENDS = ["numpy", pytest.param("numba", marks=needs_numba)]


def run_cell(text, namespace):
    """As a notebook does, which keeps the source of each cell."""
    file = f"<cell {hash(text)}>"
    linecache.cache[file] = len(text), None, text.splitlines(True), file
    exec(compile(text, file, "exec"), namespace)


def plain_product(result, left, right, lengths, along, adds):
    """What fused/products.py computes, one entry at a time."""

    def multiply(target, a, b, first, count):
        if not adds:
            target[...] = 0
        for values in product(*map(range, (lengths | {"r": count}).values())):
            at = dict(zip(lengths, values, strict=True))
            at |= {"0": 0, "i": first + at["r"]}
            here, in_a, in_b = (tuple(map(at.get, letters)) for letters in (result, left, right))
            target[here] += a[in_a] * b[in_b]

    return multiply


def interpreted(text):
    from tinygrad_lr.compiler.fused import scalars

    namespace = {"np": np, "scalars": scalars, "matrix_product": plain_product}
    exec(text, namespace)
    return namespace["loop"]


@contextmanager
def as_if_long():
    """Treat a few rows as a long table: skip them while tracing, cut them into blocks and share them out."""
    with (
        mock.patch.object(blocks, "_threads", lambda: 2),
        mock.patch.object(lazy, "_LARGE", 3),
        mock.patch.object(loop, "_WAKING", 1),
        mock.patch.object(blocks, "_LARGEST_PRODUCT", 12),
        mock.patch.object(blocks, "_rows_in_a_block", lambda plan: max(plan.rows // 5, 1)),
    ):
        yield


@contextmanager
def loops_in_python():
    """Numba takes seconds over each loop. This way the same text is tried on many more."""
    with mock.patch("tinygrad_lr.compiler.fused.native._compiled", interpreted), np.errstate(all="ignore"):
        yield


def run_script(folder, text, typed=""):
    root = str(Path(tl.__file__).parents[1])
    (folder / "script.py").write_text(
        f"import sys; sys.path.append({root!r})\nimport numpy as np, tinygrad_lr as tl\n{dedent(text)}"
    )
    command = [sys.executable, str(folder / "script.py")]
    return subprocess.run(command, input=typed, capture_output=True, text=True, check=True, timeout=120)
