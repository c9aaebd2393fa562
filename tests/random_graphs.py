"""Random expressions over a table X, weights W, a number b and labels y, for any NumPy-like module."""

import numpy as np
from hypothesis import strategies as st

UNARY = [
    "-{}", "np.tanh({})", "np.exp(np.tanh({}))", "np.log(2 + np.tanh({}))", "np.sqrt(1 + {}**2)", "{}**2",
    "np.abs({} + 0.123)", "np.log1p({}**2)", "1 / (1 + np.exp(-{}))", "np.log(1 + np.exp({}))", "1 - {}",
    "np.log(1 / (1 + np.exp(np.tanh({}))))", "np.log(1 - 1 / (1 + np.exp(-np.tanh({}))))", "3 * {}",
    "{} / 7", "{} - 2.5", "-0.5 * {}", "np.maximum({}, 0.217)", "np.minimum(0.319, {})",
    "np.logaddexp(0, {})",
]  # fmt: skip
BINARY = [
    "{} + {}", "{} - {}", "{} * {}", "{} / (2 + np.tanh({}))", "np.logaddexp({}, {})",
    "np.where({0} > 0.113, {0}, {1})", "{0} * {1} + (1 - {0}) * {1}", "2 * {} - 2 * {}",
    "({0} > 0.113) * {1}",
]  # fmt: skip
LEAVES = {"": ["b"], "m": ["y", "(X @ W + b)"], "n": ["W"], "mn": ["X"]}
# For each shape, the other ways to reach it, with the shapes of their parts.
RESHAPING = {
    "": [("np.sum({})", "m"), ("np.mean({})", "mn"), ("np.max({})", "m"), ("{} @ {}", "n", "n"),
         ("{}[1]", "m")],
    "m": [
        ("{} @ {}", "mn", "n"), ("{1} @ {0}.T", "mn", "n"), ("np.sum({}, axis=1)", "mn"), ("{}[::-1]", "m"),
        ("np.max({}, axis=-1)", "mn"), ("{} * {}", "m", ""), ("({}[None, :] + {}).reshape(-1)", "m", ""),
        ("({} @ {}.reshape(-1, 1)).T[0]", "mn", "n"), ("{}[:, 0]", "mn"),
    ],
    "n": [("{} @ {}", "m", "mn"), ("{}.T @ {}", "mn", "m"), ("np.mean({}, 0)", "mn"), ("{} - {}", "n", "")],
    "mn": [
        ("{} * {}", "mn", "n"), ("{} - {}[:, None]", "mn", "m"), ("{}[:, None] @ {}[None]", "m", "n"),
        ("{} / np.sum(1 + {}**2, axis=1, keepdims=True)", "mn", "mn"), ("{} @ ({}.T @ X)", "mn", "mn"),
    ],
}  # fmt: skip


def expression(random, shape, depth, made):
    """`made` holds earlier expressions by shape. Using them again gives shared nodes and like terms."""
    if depth == 0 or random.random() < 0.1:
        return random.choice(made[shape])
    kind = random.random()
    if kind < 0.3:
        form, *shapes = random.choice(UNARY), shape
    elif kind < 0.65:
        form, *shapes = random.choice(BINARY), shape, shape
    else:
        form, *shapes = random.choice(RESHAPING[shape])
    text = f"({form.format(*(expression(random, part, depth - 1, made) for part in shapes))})"
    made[shape].append(text)
    return text


@st.composite
def formulas(draw, shapes=("", "m", "n", "mn")):
    random = draw(st.randoms(use_true_random=True))
    made = {shape: list(leaves) for shape, leaves in LEAVES.items()}
    return expression(random, random.choice(shapes), random.randint(2, 4), made)


def function(formula, module=np):
    return eval(f"lambda W, b, X, y: {formula}", {"np": module})


@st.composite
def arguments(draw, dtypes=(np.float64,)):
    m, n = draw(st.sampled_from([(5, 3), (3, 3), (2, 1), (300, 2), (4, 11)]))
    random, dtype = np.random.default_rng(draw(st.integers(0, 1000))), draw(st.sampled_from(dtypes))
    X = np.asarray(random.normal(size=(m, n)), dtype, draw(st.sampled_from("CF")))
    return random.normal(size=n).astype(dtype), random.normal(), X, random.random(m).astype(dtype)


def assert_close(found, expected, tolerance=1e-9):
    """The same nesting, shapes and dtypes, and values that agree relative to the largest."""
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, tuple | list):
        for ours, theirs in zip(found, expected, strict=True):
            assert_close(ours, theirs, tolerance)
        return
    expected = np.asarray(expected)
    largest = np.abs(expected[np.isfinite(expected)] * 1.0).max(initial=1)
    np.testing.assert_allclose(np.asarray(found), expected, rtol=0, atol=tolerance * largest, strict=True)
