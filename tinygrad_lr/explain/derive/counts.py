"""Giving counts and settings back their names.

Python works out lam / (2 * m) before the graph sees it, so the graph holds only 0.0125. To learn what that
number was made of, the function is recorded once more, with other sizes and settings. Then the number changes
as only lam / m does. A graph that was built by hand cannot be run again, so there the values alone decide.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import chain, combinations_with_replacement, count
from typing import NamedTuple

from ...engine import operations as ops
from ...engine.graph import Node, ancestors
from ...engine.types import Input, Value
from ...symbolic import Graph, Symbol, Term
from ...symbolic.layout import sum_of
from ...symbolic.polynomials import polynomial_of
from ...symbolic.terms import summed_axes, with_definition
from .naming import is_penalty
from .probe import Probe, is_plain_number, probe

_COUNT_NAME = re.compile(r"[mnN]|.*(sample|example).*")
_MOST_FACTORS = 4
_EVERYDAY = (0, 0.5, 1, 2)  # a setting with such a value cannot be told from a number in the formula


class _Factor(NamedTuple):
    """Something that a number may have been made of, with its value in the graph and in the probe."""

    source: int | str  # the length of an axis, or the name of a variable
    value: float
    probed: float
    one_less: bool = False  # m - 1, or 1 - alpha
    below: bool = False  # in the denominator


class Counts:
    """The symbols for the lengths of axes and for settings. Each is made when it is first needed."""

    def __init__(
        self,
        graph: Graph,
        J: Value,
        leaves: Sequence[Symbol],
        variables: Mapping[str, Value],
        recording: Value,
    ) -> None:
        self.graph, self.leaves = graph, sorted(leaves, key=lambda leaf: leaf.requires_grad)
        self.taken = set(variables) | {leaf.name for leaf in leaves}
        self.numbers = {name: value for name, value in variables.items() if is_plain_number(value)}
        self.lengths = list(dict.fromkeys(n for leaf in self.leaves for n in leaf.shape if n > 1))
        self.examples = self._find_examples()
        self.is_recorded = recording is not None
        self.probe: Probe | None = recording and probe(J.node, recording, self.lengths, self.examples)
        self.settings = {leaf.name: leaf for leaf in leaves if not leaf.shape and not leaf.requires_grad}
        self.made_up: list[Symbol] = []
        self.measured: dict[Symbol, tuple[Term, int | None]] = {}  # lengths that just happen to equal m
        self._found: dict[tuple[object, ...], Input] = {}
        if self.examples:
            self.length(self.examples)

    @property
    def names(self) -> list[str]:
        return [symbol.name for symbol in self.graph.counts.values()]

    def _find_examples(self) -> int | None:
        """The number of examples is the length that the data has and that the parameters do not."""
        data = [leaf.shape for leaf in self.leaves if not leaf.requires_grad and leaf.size > 1]
        uses = Counter(n for shape in data for n in set(shape) if n > 1)
        if self.numbers.get("m") in uses:
            return int(self.numbers["m"])
        of_parameters = {n for leaf in self.leaves if leaf.requires_grad for n in leaf.shape}
        likely = [n for n in uses if n not in of_parameters] or [n for n in uses if uses[n] > 1]
        return max(likely, key=lambda n: (uses[n], n), default=None)

    def length(self, length: int) -> Input:
        """The symbol for the length of an axis, or the number itself if no array has such an axis."""
        if length in self.lengths and length not in self.graph.counts:
            self.examples = self.graph.examples = self.examples or length
            own = self.own_name(length)
            wishes = "mNM" if length == self.examples else "nkpqrst"
            name = own or next((x for x in wishes if x not in self.taken), f"n_{length}")
            self.taken.add(name)
            same = self.settings.get(name) if own else None
            self.graph.counts[length] = same or self.graph.symbol(name, length, requires_grad=False)
            self.made_up += [] if own else [self.graph.counts[length]]
        return self.graph.counts.get(length, length)

    def length_of(self, array: Term, axis: int | None, is_data: bool) -> Input:
        """The same for an axis of an array, or for all. It may only happen to equal m, as n can."""
        length = array.size if axis is None else array.shape[axis]
        if is_data and isinstance(array, Symbol) and array.definition is None and length not in self.lengths:
            self.leaves.append(array)  # a loop has read its rows, which the graph knows only one by one
            self.lengths.append(length)
        if axis is not None and (is_data or not self._is_in_doubt(length)):
            return self.length(length)
        while (
            array.op
            and array.op.elementwise
            and (same := [x for x in array.sources if x.shape == array.shape])
        ):
            array = same[0]
        for symbol, measured in self.measured.items():
            if measured == (array, axis):
                return symbol
        name = next(x for x in chain("nkNpq", (f"n_{i}" for i in count(1))) if x not in self.taken)
        self.taken.add(name)
        symbol = self.graph.symbol(name, length, requires_grad=False)
        self.measured[symbol] = array, axis
        return symbol

    def _is_in_doubt(self, length: int) -> bool:
        has_data = any(length in leaf.shape for leaf in self.leaves if not leaf.requires_grad)
        has_parameter = any(length in leaf.shape for leaf in self.leaves if leaf.requires_grad)
        return length == self.examples and has_data and has_parameter

    def own_name(self, length: int) -> str | None:
        """The learner's variable for this length."""
        names = [name for name, value in self.numbers.items() if value == length]
        if self.probe and length in self.probe.lengths:
            names = [name for name in names if self.probe.numbers.get(name) == self.probe.lengths[length]]
        else:
            names = [name for name in names if _COUNT_NAME.fullmatch(name) and length == self.examples]
        return min(names, key=lambda name: (name != "m", not _COUNT_NAME.fullmatch(name)), default=None)

    def term_for(self, node: Node, before: Sequence[Input], number: float) -> Input:
        """The node's next input, a number, as a term of counts and settings if it is one."""
        position = len(before)
        if not is_plain_number(number) or not math.isfinite(number):
            return number
        partners = self.probe.partners(node, position) if self.probe else ()
        if (
            node.op is ops.DIVIDE
            and before
            and (entries := self._entries_summed(before[0], number, partners))
        ):
            return entries
        key = (number, partners, node.op, position)
        if key not in self._found:
            found = self._fitted(number, partners) if number not in partners else None
            self._found[key] = found or self._guessed(node, position, number)
        return self._found[key]

    def _entries_summed(self, total: Input, number: float, partners: Sequence[float]) -> Term | None:
        """A mean divides a sum by the number of its entries."""
        if not isinstance(total, Term) or total.op is not ops.SUM:
            return None
        x = total.inputs[0]
        axes = [axis for axis in summed_axes(total) if x.shape[axis] > 1]
        lengths = [x.shape[axis] for axis in axes]
        if not lengths or math.prod(lengths) != number or not set(lengths) <= set(self.lengths):
            return None
        was_probed = self.probe and any(length in self.probe.lengths for length in lengths)
        if number in partners if was_probed else number == 2 and self.examples != 2:
            return None
        if lengths.count(self.examples or 0) > 1 and total.size == 1:
            return self.length_of(x, None, is_data=False)
        symbols = (part for part in ancestors(x, inputs=with_definition) if part in self.leaves)
        is_data = x.shape.count(self.examples or 0) == 1 and any(not x.requires_grad for x in symbols)
        return sum_of(polynomial_of([((self.length_of(x, axis, is_data) for axis in axes), 1.0)]))

    def _fitted(self, number: float, partners: Sequence[float]) -> Term | None:
        """The fewest factors that give both the number and what it became in the probe."""
        candidates = self._factors(self.probe) if self.probe and partners else []
        for size in range(1, _MOST_FACTORS + 1):
            for factors in combinations_with_replacement(candidates, size):
                value, probed = math.prod(x.value for x in factors), math.prod(x.probed for x in factors)
                for partner in partners:
                    scale = partner / probed
                    is_certain = (value != 0 and len(partners) == 1) or _is_simple(scale)
                    if math.isclose(scale * value, number, rel_tol=1e-12) and is_certain:
                        return self._term(scale, factors)
        return None

    def _factors(self, probe: Probe) -> list[_Factor]:
        lengths = [_Factor(length, length, new) for length, new in probe.lengths.items()]
        settings = [
            _Factor(name, value, new)
            for name, value in self.numbers.items()
            if (new := probe.numbers.get(name, value)) != value and new != round(new)
        ]
        factors = [*lengths, *settings[:6]]
        factors += [_Factor(x.source, x.value - 1, x.probed - 1, True) for x in lengths[:2]]
        factors += [_Factor(x.source, 1 - x.value, 1 - x.probed, True) for x in settings[:3]]
        return factors + [
            x._replace(value=1 / x.value, probed=1 / x.probed, below=True) for x in factors if x.value
        ]

    def _guessed(self, node: Node, position: int, number: float) -> Input:
        """With no probe: the number may be a setting, and may be divided by m or by 2 m."""
        m = self.examples or 0
        if 0.999 < number < 1:  # as in np.clip(A, eps, 1 - eps)
            for name, value in self.numbers.items():
                if number == 1 - value and self._may_be_setting(name):
                    return self._symbolic(_Factor(name, number, number, one_less=True))
        if node.op not in (ops.MULTIPLY, ops.DIVIDE) or not m or (self.probe and m in self.probe.lengths):
            return self._term(number, ())
        if node.op is ops.DIVIDE and position == 1:
            is_count = abs(number) in (m, 2 * m)
            return self._term(number / m, [_Factor(m, m, m)]) if is_count else self._term(number, ())
        is_plain = abs(number) in _EVERYDAY or self._setting_in(number) is not None
        scale = number * m
        if not is_plain and (
            any(math.isclose(abs(scale), x) for x in (0.5, 1, 2)) or self._setting_in(scale)
        ):
            return self._term(scale, [_Factor(m, m, m, below=True)])
        return self._term(number, ())

    def _setting_in(self, number: float) -> tuple[str, float] | None:
        """A setting that the probe could not change, and the 1, 2 or 1/2 that makes this number of it."""
        if any(math.isclose(abs(number), x) for x in _EVERYDAY):
            return None
        found = [
            (name, math.copysign(scale, number * value))
            for scale in (1, 0.5, 2)
            for name, value in self.numbers.items()
            if math.isclose(abs(number), abs(scale * value), rel_tol=1e-12) and self._may_be_setting(name)
        ]
        return min(found, key=lambda each: not is_penalty(each[0]), default=None)

    def _may_be_setting(self, name: str) -> bool:
        if self.probe and self.probe.numbers.get(name, self.numbers[name]) != self.numbers[name]:
            return False
        # A script has many numbers, such as a learning rate, that its graph never saw.
        return is_penalty(name) or (self.is_recorded and isinstance(self.numbers[name], float))

    def _term(self, scale: float, factors: Sequence[_Factor]) -> Input:
        if setting := self._setting_in(scale):
            factors, scale = [_Factor(setting[0], 1, 1), *factors], setting[1]
        if not factors:
            return scale
        scale = float(f"{scale:.4g}") if _is_short(scale) else scale
        return sum_of(polynomial_of([(map(self._symbolic, factors), scale)]))

    def _symbolic(self, factor: _Factor) -> Term:
        if isinstance(name := factor.source, str):
            if name not in self.settings:
                self.settings[name] = self.graph.symbol(name, self.numbers[name], requires_grad=False)
            term = ops.SUBTRACT(1, self.settings[name]) if factor.one_less else self.settings[name]
        else:
            term = ops.SUBTRACT(self.length(name), 1) if factor.one_less else self.length(name)
        return ops.DIVIDE(1.0, term) if factor.below else term


def _is_short(number: float) -> bool:
    return math.isclose(number, float(f"{number:.4g}"), rel_tol=1e-13)


def _is_simple(number: float) -> bool:
    """Whether someone might have typed it. The probe's own sizes are all above 12."""
    fraction = Fraction(number).limit_denominator(12)
    is_small_fraction = abs(fraction.numerator) <= 12 and math.isclose(fraction, number, rel_tol=1e-12)
    return is_small_fraction or (_is_short(number) and abs(number) < 1)
