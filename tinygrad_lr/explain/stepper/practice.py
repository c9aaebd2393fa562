"""What practice mode asks at a step, and which answers it takes. page/answers.js does the marking."""

import re

import numpy as np

from ..view.view import View
from .step import Step
from .teaching import examples_in

_MOST_ENTRIES_ASKED = 6
_ROUNDING_NOISE = 100  # units in the last place of the largest entry. Less than that counts as 0


def question(view: View, step: Step) -> dict[str, object] | None:
    if step.phase != "backward" or step.term is None or not step.value.size:
        return None
    whole = step.value.size <= _MOST_ENTRIES_ASKED
    entries = np.array(step.value.flat[: _MOST_ENTRIES_ASKED if whole else 1])
    largest = np.abs(entries[np.isfinite(entries)]).max(initial=0)
    entries[np.abs(entries) < _ROUNDING_NOISE * np.finfo(entries.dtype).eps * largest] = 0

    examples = examples_in(view, step.item)
    formulas = [(step.rule, False)]  # each with whether it is for one example at a time
    if step.simplified:
        formulas.append((step.simplified.code, False))
        if examples and (mean := re.fullmatch(r"\((.*)\) / \w+", step.simplified.code)):
            formulas.append((mean[1], True))
    return {
        "entries": [f"{entry:.6g}" for entry in entries],
        "whole": whole,
        "examples": examples,
        "formulas": formulas,
    }
