"""Setting a learner's gradient beside the right one, so that every difference can be seen."""

import numpy as np

from ..view.numbers import number
from .step import Comparison, Note, Step

_FEWEST_DIGITS, _MOST_DIGITS = 4, 12
_ROUNDING = 1e-6  # right code can be off by this much, as when it guards a logarithm with 1e-8


@np.errstate(all="ignore")
def compare(step: Step, theirs: np.ndarray, is_wrong: bool) -> None:
    """Give the step the learner's gradient. If it `is_wrong`, even the slightest difference is marked."""
    step.learner, right = theirs, step.value
    if theirs.shape != right.shape or not right.size:
        return
    noise = max(np.finfo(np.result_type(array, np.float32)).eps for array in (theirs, right)) ** 0.7
    tolerance = noise if is_wrong else max(noise, _ROUNDING)
    largest = np.abs(right[np.isfinite(right)]).max(initial=0)
    differs = ~np.isclose(theirs, right, rtol=tolerance, atol=noise * largest, equal_nan=True)
    if not differs.any():
        return
    gaps = np.where(differs, np.nan_to_num(np.abs(theirs - right), nan=np.inf), -1)
    worst = np.unravel_index(gaps.argmax(), right.shape)
    pairs = [(theirs[worst], right[worst]), *zip(theirs[differs][:64], right[differs][:64], strict=True)]
    digits = _FEWEST_DIGITS
    while digits < _MOST_DIGITS and any(number(a, digits) == number(b, digits) for a, b in pairs):
        digits += 1
    step.comparison = Comparison(digits, differs)
    if right.size > 1:
        text = (
            f"Entries that differ: {differs.sum():,} of {right.size:,}. The furthest off is at "
            f"{list(map(int, worst))}, where you have {number(theirs[worst], digits)} "
            f"for {number(right[worst], digits)}."
        )
        step.notes.append(Note("plain", text))
