"""The same function recorded at other sizes and settings, to see which of the graph's numbers change."""

import io
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from functools import partial
from itertools import count

import numpy as np

from ...capture.record import Recording, recording_of
from ...engine.graph import Node, ancestors
from ...engine.trees import map_arrays
from ...engine.types import Value
from .naming import is_penalty


class Probe:
    """`lengths` maps each length that was changed to its new value. `numbers` are the new variables."""

    def __init__(self, nodes: Sequence[Node], other: Value, lengths: dict[int, int]) -> None:
        self.lengths = lengths
        variables = recording.variables if (recording := recording_of(other)) else {}
        self.numbers = {name: value for name, value in variables.items() if is_plain_number(value)}
        others = [node for node in ancestors(other.node) if node.op]
        steps, other_steps = list(map(_name, nodes)), list(map(_name, others))
        self.is_alike = set(steps) == set(other_steps)
        self._twins = dict(zip(nodes, others, strict=True)) if steps == other_steps else {}
        # A loop over rows makes graphs of different lengths. There, any number in a like place may be it.
        self._by_place: dict[tuple[str, int], dict[float, None]] = defaultdict(dict)
        for node in others:
            for position, source in enumerate(node.inputs):
                if is_plain_number(source):
                    self._by_place[_name(node), position][source] = None

    def partners(self, node: Node, position: int) -> tuple[float, ...]:
        """What the number at this input may have become."""
        if node in self._twins:
            number = self._twins[node].operands[position]
            return (np.asarray(number).item(),) if np.size(number) == 1 else ()
        return tuple(self._by_place[_name(node), position])


def probe(cost: Node, recording: Recording, lengths: Sequence[int], examples: int | None) -> Probe | None:
    """The probe that changes the most, of those that the function accepts."""
    nodes = [node for node in ancestors(cost) if node.op]
    new = _other_lengths(lengths, examples)
    fewer = [new, {n: new[n] for n in new if n == examples}, {}]
    for changed in [each for at, each in enumerate(fewer) if each not in fewer[:at]]:
        for changes_all in (lambda name: True, is_penalty, lambda name: False):
            found = _run(recording, changed, changes_all)
            if found is not None and (result := Probe(nodes, found, changed)).is_alike:
                return result
    return None


def _name(node: Node) -> str:
    return node.op.name if node.op else ""


def is_plain_number(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)


def _other_lengths(lengths: Sequence[int], examples: int | None) -> dict[int, int]:
    """A different prime for each. Few examples keep the probe quick; other axes grow, so labels still fit."""
    new: dict[int, int] = {}
    for length in lengths:
        new[length] = next(
            n
            for n in count(13 if length == examples else max(length, 16) + 1)
            if all(n % d for d in range(2, math.isqrt(n) + 1)) and n not in (*lengths, *new.values())
        )
    return new


def _run(recording: Recording, lengths: Mapping[int, int], changes_all: Callable[[str], bool]) -> Value:
    """The new cost, or None. `changes_all` says which settings change even if they are 0 or whole."""
    turns = count(1)

    def other(value: Value, name: str) -> Value:
        is_parameter, bold = name in recording.wrt, changes_all(name)
        if is_plain_number(value):
            is_whole = isinstance(value, int | np.integer)
            if is_parameter or not (bold or (value and not is_whole) or (is_whole and value in lengths)):
                return value
            if is_whole and value in lengths and not bold:
                return lengths[value]
            return float(value or 0.1) * (1 - math.sqrt(next(turns) + 0.3) / 37)
        if isinstance(value, list):
            return other(np.array(value), name).tolist()
        for axis, length in enumerate(np.shape(value) if hasattr(value, "take") else ()):
            if length in lengths:
                value = value.take(np.arange(lengths[length]) % length, axis=axis)
        return value

    random_state = np.random.get_state()
    try:
        arguments = {
            name: map_arrays(partial(other, name=name), given) for name, given in recording.arguments.items()
        }
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            return recording.with_arguments(arguments)
    except Exception:  # the function is free to work only at its own sizes
        return None
    finally:
        np.random.set_state(random_state)
