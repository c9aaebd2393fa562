"""NumPy's functions for single numbers, without branches or calls, so that a loop over them is vectorised.

The C library's exp and log take one number at a time, and would cost more than reading the data does.
"""

import math

import numba
import numpy as np

_inline = numba.njit(forceinline=True, error_model="numpy", fastmath={"contract"})

# ln 2 in two parts. The first is short enough for its product with any exponent to be exact.
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52  # adding this rounds to a whole number, and leaves that in the lowest bits
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(14, 0, -1))
_LOG_SERIES = tuple(2 / n for n in range(19, 0, -2))
_ONE_BITS, _ROOT_HALF_BITS, _ROUNDER_BITS = (
    int(np.float64(x).view(np.int64)) for x in (1, 0.5**0.5, _ROUNDER)
)


@numba.njit(forceinline=True, fastmath={"reassoc", "contract"})
def add(total: float, term: float) -> float:
    """The one place where the order of additions may change."""
    return total + term


@_inline
def where(condition: bool, a: float, b: float) -> float:
    return a if condition else b


@_inline
def exp(x: float) -> float:
    power, rest = _split_exp(where(x > 710, 710.0, where(x < -746, -746.0, x)))
    return (1 + rest) * _two_to(power >> 1) * _two_to(power - (power >> 1))  # each half is in range


@_inline
def tanh(x: float) -> float:
    power, rest = _split_exp(2 * where(abs(x) > 20, 20.0, abs(x)))
    grown = _two_to(power) * rest + (_two_to(power) - 1)  # e^2x - 1, with no cancellation near 0
    return math.copysign(grown / (grown + 2), x)


@_inline
def log(x: float) -> float:
    tiny = x < 1e-300
    bits = np.float64(where(tiny, x * 2.0**100, x)).view(np.int64)
    power = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)  # between √½ and √2
    ratio = (mantissa - 1) / (mantissa + 1)
    twos = np.int64(power + _ROUNDER_BITS).view(np.float64) - _ROUNDER - where(tiny, 100.0, 0.0)
    value = twos * _LN2_HIGH + (twos * _LN2_LOW + ratio * _polynomial(_LOG_SERIES, ratio * ratio))
    return where(x > 0, where(x < np.inf, value, x), where(x == 0, -np.inf, np.nan))


@_inline
def log1p(x: float) -> float:
    rounded = 1.0 + x
    lost = (x - (rounded - 1)) / rounded
    return log(rounded) + where(abs(lost) < 1, lost, 0.0)


@_inline
def _split_exp(x: float) -> tuple[int, float]:
    """e^x as 2^power · (1 + rest)."""
    shifted = x * (1 / math.log(2)) + _ROUNDER
    small = x - (shifted - _ROUNDER) * _LN2_HIGH - (shifted - _ROUNDER) * _LN2_LOW
    return int(np.float64(shifted).view(np.int64)) - _ROUNDER_BITS, small * _polynomial(_EXP_SERIES, small)


@_inline
def _two_to(power: int) -> float:
    return np.int64(_ONE_BITS + (power << 52)).view(np.float64)


@_inline
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Highest power first. The odd and the even powers are two short chains, which run side by side."""
    odd, even = coefficients[0], coefficients[1]
    for at in range(2, len(coefficients), 2):
        odd = odd * (x * x) + coefficients[at]
        even = even * (x * x) + coefficients[at + 1]
    return odd * x + even
