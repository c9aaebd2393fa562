"""Near misses: expressions that an identity would get wrong if it did not mind one of its conditions."""

import numpy as np
import pytest

import tinygrad_lr as tl
from tests.compiler.test_source import statements

RANDOM = np.random.default_rng(0)
GIVEN = {
    "x": RANDOM.normal(size=(2, 3)),
    "y": RANDOM.normal(size=(2, 3)),
    "v": RANDOM.normal(size=3),
    "square": RANDOM.normal(size=(3, 3)),
    "cube": RANDOM.normal(size=(2, 2, 2)),
    "s": 0.1,
    "k": np.array([1, 2, 3]),
    "byte": np.uint8([200, 100, 3]),
    "single": np.float32([0.1, -0.2, 0.3]),
    "half": np.float16([20, -3, 1]),
    "huge": np.array([1.5e308, 1e308, 1e200]),
    "tiny": np.array([1e-320, 1e-310, 1e-200]),
}

NEAR_MISSES = {
    "inline_numbers": [
        "np.where(x > 0, np.float32(1), np.float32(2))",
        "np.where(x, np.arange(3.0), np.array(2.0))",
        "k + np.array(2)",
    ],
    "delay_broadcasts": ["np.broadcast_to(v, (3, 3)).T"],
    "merge_moves": [
        "x.reshape(3, 2)",
        "v.reshape(1, 3, 1)",
        "square.T",
        "cube.transpose(1, 0, 2)",
        "v[::-1]",
        "v[k - 1][None]",
        "v[None][k[:1] - 1]",
    ],
    "convert_first": ["(k * (2**53 + 1) - k * 2**53) * v", "(1 - byte) * v"],
    "stable_routes": ["x - np.logaddexp(0, y)"],
    "arithmetic": ["tiny / 1e-320", "v / 0.0", "-1e-20 / tiny"],
    "reductions": ["x[:, :1] @ v[:1]", "np.broadcast_to(v, (2, 3)).sum()"],
    "factor_out": [
        "1e-20 * huge + 1e-20 * huge[::-1] + 1e-20 * np.abs(huge)",
        "(1e-200 * huge) * (1e-200 * huge)",
    ],
    "collect": [
        "(1e-200 * huge) * (1e-200 * huge[::-1]) + v + v + v",
        "np.sign(v * (tiny - 1) + v)",
        "x * v + x * v + y * v",
        "(1e-9 * huge) * (1e-9 * tiny) * 1e-9 + v + v + v",
        "x[:0] + x[:0] * np.ones((0, 3))",
        "v[:, None] * square - v * square + square + square",
    ],
    "subtract_largest_once": [
        "(u := square - square.max(1)) - u.max(1, keepdims=True)",
        "(u := square - square.max(0)) - u.max(1, keepdims=True)",
        "(u := x - x.max(1, keepdims=True)) - u.max()",
        "(u := x - y.max()) - u.max()",
    ],
    "nothing_through_largest": ["np.where(x == x.max(), (y / y.sum(0)).sum() - 1, 0)"],
    "needless_guard": [
        "np.where(np.isnan(u := (k - 1.0) * np.exp(huge)) & (k - 1.0 == 0), 0, u)",
        "np.where(np.isnan(u := (k - 1.0) / np.exp(-huge).sum()) & (k - 1.0 == 0), 0, u)",
    ],
    "scatter_everywhere": ["tl.grad(lambda u: (u[::-1] * v).sum())(v)"],
    "plain_arithmetic": ["0.123456 * x", "np.broadcast_to(v, (2, 3))"],
    "share_exponential": ["np.logaddexp(0, half)", "np.logaddexp(0, v[:0])"],
    "implicit_conversions": ["x.astype(np.float32) * single", "single.astype(float) * s", "k * single"],
    "check_range_once": [
        "np.where(huge < 80, np.log1p(np.exp(k)), v)",
        "np.where(k < 80, np.log1p(np.exp(-k)), v)",
    ],
    "sums_of_products": ["(v * x[0] + s).sum()", "(byte * byte).sum()", "(v[:, None] * v).sum()"],
}


def function(code):
    return eval(f"lambda {', '.join(GIVEN)}: {code}", {"np": np, "tl": tl})


@pytest.mark.parametrize("code", [code for cases in NEAR_MISSES.values() for code in cases])
@np.errstate(all="ignore")
def test_a_near_miss_keeps_numpy_s_value(code):
    f = function(code)
    np.testing.assert_allclose(tl.jit(f)(**GIVEN), f(**GIVEN), rtol=1e-13, strict=True)


@pytest.mark.parametrize(
    "code",
    [
        "2 * x + 3 * y",
        "x + y / 7",
        "0.5 * x",
        "(x - 5) * (5 + x) - x * x",
        "x - 3 / y",
        "y + 1 / (1 + np.exp(x))",
        "(x * y).sum()",
    ],
)
def test_what_would_gain_nothing_or_lose_digits_stays_as_written(code):
    assert statements(tl.jit(function(code)).source(**GIVEN)) == [f"return {code}"]
