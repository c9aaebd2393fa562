"""Every line of a random graph's derivation is true, also at other values and sizes."""

import copy

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_lr as tl
from tests import random_graphs
from tests.explain.derive.checking import check_lines, defined

# These bring in what a derivation keeps as symbols, and what it has rewrites for.
EXTRAS = {
    "": ["lam / (2 * len(y)) * np.sum(W**2)", "np.sum({m}) / len(X)", "(1 - lam) * {}", "np.sum(W[1:] ** 2)"],
    "m": ["np.maximum(0, {m})", "np.log(np.sum(np.exp(np.tanh({mn})), axis=1))", "np.cumsum({m})"],
    "n": ["lam * {n}", "np.sin({n})"],
    "mn": [
        "np.exp(np.tanh({mn}) - np.tanh({mn}).max(axis=1, keepdims=True))",
        "tl.softmax(np.tanh({mn}))",
        "np.where({mn} > 0, {mn}, 0.01 * {mn})",
    ],
}


@st.composite
def programs(draw):
    """A function with a few named steps, each built on any of those before it."""
    random = draw(st.randoms(use_true_random=True))
    made = {shape: list(leaves) for shape, leaves in random_graphs.LEAVES.items()}
    lines = []
    for number in range(random.randint(1, 4)):
        shape = random.choice(list(made))
        formula = random_graphs.expression(random, shape, random.randint(1, 2), copy.deepcopy(made))
        if random.random() < 0.4:
            parts = {key: random.choice(made[key]) for key in made if key}
            formula = random.choice(EXTRAS[shape]).format(random.choice(made[""]), **parts)
        lines.append(f"h{number} = {formula}")
        made[shape] += [f"h{number}"] * 3
    used = " + ".join(f"np.mean({line.split()[0]} ** 2)" for line in lines[-2:])
    return "\n    ".join(["def cost(W, b, X, y, lam):", *lines, f"J = {used} + b * W[0]", "return J\n"])


def recorded(cost, seed, m, n):
    random = np.random.default_rng(seed)
    arguments = random.normal(size=n), random.normal(), random.normal(size=(m, n)), random.random(m)
    return tl.record(cost, *arguments, random.uniform(0.1, 0.9), wrt=["W", "b"])


@given(programs(), st.integers(0, 1000), st.sampled_from([(5, 3), (2, 4), (3, 2)]), st.booleans())
def test_every_line_holds_at_other_values_and_sizes(source, seed, sizes, with_source):
    cost = defined(source, with_source)
    J = recorded(cost, seed, *sizes)
    derivation = tl.derive(J)
    check_lines(derivation, J, m=sizes[0])
    check_lines(derivation, recorded(cost, seed + 1, 7, 6), m=7)
