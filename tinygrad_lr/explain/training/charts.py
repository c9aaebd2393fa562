"""The numbers behind the cost curve and the bars, as places in hundredths of a plot."""

import math

import numpy as np

from ..view.numbers import number

_MOST_POWERS_OF_TEN = 20  # on the bars' scale


def cost_curve(updates: np.ndarray, costs: np.ndarray) -> dict[str, object] | None:
    """The finite costs, counted from the plot's top left corner, and the labels of both axes."""
    finite = np.isfinite(costs)
    if not finite.any():
        return None
    low, high = min(costs[finite].min(), 0), costs[finite].max()
    high += (high - low) / 20  # or a cost that never falls would hide in the frame
    across = 100 * (updates[finite] - updates[0]) / max(np.ptp(updates), 1)
    down = 100 - 100 * ((costs[finite] - low) / ((high - low) or 1))
    return {
        "points": np.column_stack([across, down]).round(2).tolist(),
        "across": [f"{updates[0]:,}", "updates", f"{updates[-1]:,}"],
        "up": [number(low, 3), "cost", number(high, 3)],
    }


@np.errstate(all="ignore")
def bars(sizes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The two ends of one log scale for all the sizes, and the length of a bar for each."""
    powers = np.log10(sizes)
    finite = powers[np.isfinite(powers)]
    high = math.ceil(finite.max()) if finite.size else 0
    low = max(math.floor(finite.min(initial=high - 1) - 0.2), high - _MOST_POWERS_OF_TEN)
    lengths = np.nan_to_num(100 * (powers - low) / (high - low)).clip(0, 100).round().astype(int)
    return [f"1e{power}" if abs(power) > 3 else f"{10.0**power:g}" for power in (low, high)], lengths
