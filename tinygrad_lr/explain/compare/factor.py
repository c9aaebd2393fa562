"""One factor on every gradient, which in a training loop only changes the learning rate."""

from collections.abc import Sequence

import numpy as np

from .backward.point import aligned
from .sample import Sample


def common_factor(samples: Sequence[Sample]) -> float:
    """The positive factor that most of the gradients have. In a tie, it is the one nearest to 1."""
    ratios = steady_ratios(samples)

    def rank(factor: float) -> tuple[int, float]:
        return -int(np.isclose(ratios, factor, rtol=1e-3, atol=0).sum()), abs(np.log(factor))

    factor = min((ratio for ratio in ratios if ratio > 0), key=rank, default=1)
    return 1 if abs(factor - 1) < 1e-4 else factor


def steady_ratios(samples: Sequence[Sample]) -> list[float]:
    """The multiple of the right gradient that each parameter has, if it has one, and the same throughout."""
    steady = []
    for name, node in samples[0].nodes.items():
        ratios = [ratio for sample in samples if (ratio := _ratio(sample, name)) is not None]
        if node.op is None and ratios and np.allclose(ratios, ratios[0], rtol=1e-3, atol=0):
            steady.append(ratios[0])
    return steady


def _ratio(sample: Sample, name: str) -> float | None:
    """NaN if it is no multiple, and None if the right gradient is too small to tell."""
    node = sample.nodes[name]
    right = np.asarray(sample.right(node), float)
    yours = aligned(np.asarray(sample.gradients[node], float), right.shape)
    if yours is None or not np.abs(right).max(initial=0) > 1e-13:
        return None
    ratio = float(np.sum(yours * right) / np.sum(right * right))
    is_a_multiple = np.abs(yours - ratio * right).max() <= 1e-3 * np.abs(yours).max()
    return ratio if is_a_multiple else np.nan
