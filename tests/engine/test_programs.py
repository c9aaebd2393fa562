"""Small programs, written at random as people write them, through every entry point.

Each must agree with plain NumPy and its finite differences, or be refused. `pytest -s` prints the shares.
"""

import copy
import linecache
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.ways import WAYS, assert_agrees_with_numpy, by_record

W = np.array([[0.31, -0.72, 1.13], [0.54, 0.95, -0.46], [-1.27, 0.68, 0.29]])
DATA = np.random.default_rng(0).normal(size=(3, 3))
# A, B and C stand for matrices, u and v for vectors, and s for a number. i and j are positions.
USUAL = """
    {A} = {B}; {A} = {B}.T; {A} = {B}[::-1]; {A} = {B}.copy(); {A} = copy.deepcopy({B}); {A} = np.copy({B})
    {A} = {B}.reshape(9).reshape(3, 3); {A} = {B}.ravel()[::-1].reshape(3, 3); {A} = {B}[[2, 0, 0]]
    {A} = +{B}; {A} = {B}.reshape(3, 3, order='F'); {A} = np.flip({B}, 1); {A} = np.split({B}, 1)[0]
    {A} = {B}.astype(float); {A} = np.tanh({B} @ {C}); {A} = {B} * DATA + {u}
    {A} = np.stack([{u}, {v}, {B}[{i}]]); {A} = np.outer({u}, {v})
    {A} = np.vstack([row * {s} for row in {B}]); {A} = np.zeros_like({B}) + {C}
    {A} = np.where(DATA > 0, {B}, {C}); {A} += {B}; {A} *= 0.5; {A} -= {u}; {A} *= np.cos({B})
    {A} /= 1 + {B} ** 2; {A} += DATA; {A} @= DATA / 3; np.tanh({A}, out={A}); np.add({B}, {u}, out={A})
    np.multiply({B}, 0.7, out={A}.T); np.sum({B}, 0, out={u}); {A}[{i}] = {u}; {A}[:, {j}] += {u}
    {A}[{i}, {j}] = {s}; {A}[{i}][{j}] *= {s}; {A}[[0, 0], [1, 1]] = {u}[:2]; {A}[DATA > 0] = {s}
    {A}[{A} < -0.123] = 0.2; {A}[1:] = {B}[:-1]; {A}.T[{i}] -= 0.3; {A}.ravel()[{i}] = 0.4; {A}[[0, 2]] += 1
    for row in {A}: row /= 1 + row @ row; for row, x in zip({A}, DATA): row += x * {s}; {u} = {v}
    {u} = {A}[{i}]; {u} = {A}[:, {j}]; {u} = {A}.mean(axis=0); {u} = {A}.flatten()[:3]; {u} = DATA @ {v}
    {u} += {v}; {u} *= {s}; {u}[{i}] = {s} ** 2; {u}[::-1] = {v}; {u} = {v} * [{s}, 1.0, {A}[{i}, {j}]]
    {u} = np.append({v}[1:], {s}); {u} = np.cumsum({v}) / 3; {u}.fill(0.25); {u} = np.diag({A}).copy()
    s = {A}[{i}, {j}]; s = np.sin({u} @ {v}); s += {u}.sum(); s *= 0.5; s = sum([{u}[0], {v}[1], s])
    log.append(f'{{s!r}}')
"""
# These leave the graph, and so may be refused.
RISKY = """
    s = np.sum([s, {u}[0]]); s = math.cos(s); s = s + 0.5 * {u}[{i}].item(); {u} = {v} * np.array([s, s, 1.0])
    plain[{i}] = s; same = plain; plain += {u}; {u} = {v} + same; np.add({u}, 1, out=plain); {u} = {v} * plain
"""
START = ["A = w * 1.5", "B = np.sin(w)", "C = w @ DATA", "u = w[0] * 2", "v = w[:, 1] + 1", "s = np.sum(w)"]
START += ["plain = np.ones(3)", "same = np.ones(3)", "log = []"]
END = "return np.sum(np.sin(A + DATA) + B * DATA - np.cos(C))"
END += " + u @ DATA[0] + np.sum(np.sin(v + same + plain)) + s"


def templates(text):
    return [line.strip() for line in text.strip().replace("\n", ";").split(";")]


@st.composite
def programs(draw, lines):
    body = []
    for template in draw(st.lists(st.sampled_from(lines), min_size=3, max_size=9)):
        names = {role: draw(st.sampled_from("ABC")) for role in "ABC"}
        names |= {role: draw(st.sampled_from("uv")) for role in "uv"}
        body.append(template.format(**names, s="s", i=draw(st.integers(0, 2)), j=draw(st.integers(0, 2))))
    return "def cost(w):\n" + "".join(f"    {line}\n" for line in [*START, *body, END])


def as_function(source):
    file = f"<program {hash(source)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    names = {"np": np, "copy": copy, "math": math, "DATA": DATA, "__name__": "program"}
    exec(compile(source, file, "exec"), names)
    return names["cost"]


@pytest.mark.parametrize("way", [*WAYS, by_record])
@pytest.mark.parametrize(("risky", "most_refused"), [(False, 0.0), (True, 0.4)])
def test_a_program_is_right_or_refused(way, risky, most_refused):
    outcomes = Counter()

    @settings(max_examples=40 if way.__name__ in ("by_jit", "by_record") else 120)
    @given(programs(templates(USUAL) + templates(RISKY) * risky))
    def run(source):
        cost = as_function(source)
        try:
            found = way(cost, W)
        except TypeError as error:
            assert str(error).startswith("line "), error
            outcomes["refused"] += 1
        else:
            assert_agrees_with_numpy(found, cost, W)
            outcomes["right"] += 1

    run()
    print(f"{way.__name__}, {'with' if risky else 'without'} conversions: {dict(outcomes)}")
    assert outcomes["refused"] <= most_refused * outcomes.total()
