"""Comparing the turns of a loop. They must do the same operations, and may differ in positions and data."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ...engine import operations as ops
from ...engine.graph import ancestors
from ...engine.types import Input, Value
from ...symbolic import Symbol, Term
from ...symbolic.terms import with_definition
from .naming import origin_of

Place: TypeAlias = tuple[Term, int]  # a term of the last turn, and one of its inputs

_DEEPEST = 60  # a turn that needs more than this builds on the turn before, and is no plain sum


class Run:
    """Terms of a sum that are alike, from the last one back."""

    def __init__(self, sign: int, last: Input) -> None:
        self.sign, self.terms = sign, [last]
        self.differences: list[dict[Place, Value]] = [{}]  # what each turn has where it differs from the last
        self.shared: set[Term] = set()  # the parts of the last turn that were there before the loop
        self._counter: Place | None = None

    def takes(self, sign: int, term: Input) -> bool:
        comparison = _Comparison()
        if sign != self.sign or not comparison.alike(self.terms[0], term, _DEEPEST) or not comparison.found:
            return False
        positions = [place for place in comparison.found if _is_position(place)]
        counter = self._counter if self.terms[1:] else min(positions, key=_age, default=None)
        # The index goes down all the way. If it does not, this is another term of the same turn.
        if counter and not comparison.found.get(counter, np.inf) < self._value(counter, -1):
            return False
        if not self.terms[1:]:
            self._counter, self.shared = counter, comparison.shared
        self.shared &= comparison.shared
        self.terms.append(term)
        self.differences.append(comparison.found)
        return True

    def inside(self, term: Term) -> Sequence[Input]:
        """For `ancestors`, to go through the last turn and no further."""
        return () if term in self.shared else with_definition(term)

    def counter(self) -> Place | None:
        """The first place that has the loop's index, as X[i] has."""
        if self.terms[1:] or not isinstance(self.terms[0], Term):
            return self._counter
        return min(self._positions_in_data(), key=_age, default=None)

    def turns(self) -> list[int]:
        """The index of each turn. Rows that NumPy picked before the graph saw them are simply counted."""
        if counter := self.counter():
            return [self._value(counter, turn) for turn in reversed(range(len(self.terms)))]
        return list(range(len(self.terms)))

    def changing(self) -> dict[Place, list[Value]]:
        """The value in each turn, for each place that changes."""
        places = set().union(*self.differences)
        return {at: [self._value(at, turn) for turn in reversed(range(len(self.terms)))] for at in places}

    def counting(self) -> list[Place]:
        """The places that have the index."""
        turns = self.turns()
        if not self.terms[1:]:
            return [place for place in self._positions_in_data() if [value_at(place)] == turns]
        return [at for at, values in self.changing().items() if _is_position(at) and values == turns]

    def _value(self, place: Place, turn: int) -> Value:
        return self.differences[turn].get(place, value_at(place))

    def _positions_in_data(self) -> list[Place]:
        parts = ancestors(self.terms[0], inputs=with_definition)
        return [(x, 1) for x in parts if x.op is ops.INDEX and not x.requires_grad and _is_position((x, 1))]


class _Comparison:
    def __init__(self) -> None:
        self.found: dict[Place, Value] = {}
        self.shared: set[Term] = set()
        self.twins: dict[Term, Input] = {}

    def alike(self, last: Input, other: Input, depth: int) -> bool:
        if not (isinstance(last, Term) and isinstance(other, Term)):
            return repr(last) == repr(other)
        if last is other:
            self.shared.add(last)
        if last in self.twins or last is other:
            return self.twins.setdefault(last, other) is other
        self.twins[last] = other
        names = {x.name for x in (last, other) if isinstance(x, Symbol) and not origin_of(x).made_up}
        if len(names) > 1:
            return False
        last, other = (getattr(x, "definition", None) or x for x in (last, other))
        if last.op is None or last.op is not other.op or len(last.inputs) != len(other.inputs) or not depth:
            return last is other
        for position, (a, b) in enumerate(zip(last.inputs, other.inputs, strict=True)):
            may_differ = last.op is ops.INDEX if position >= len(last.op.rules) else last.op is not ops.INDEX
            if may_differ and a is not b and _is_data(a) and _is_data(b):
                if np.shape(_data(a)) != np.shape(_data(b)):
                    return False
                if not np.array_equal(_data(a), _data(b)):
                    self.found[last, position] = _data(b)
            elif not self.alike(a, b, depth - 1):
                return False
        return True


def value_at(place: Place) -> Value:
    term, position = place
    return _data(term.inputs[position])


def _is_data(given: Input) -> bool:
    """A number, or an array that nothing was computed for."""
    if isinstance(given, Term) and given.op is ops.BROADCAST_TO:
        return given.inputs[0].constant
    if isinstance(given, Term):
        return given.op is None and not given.requires_grad and not getattr(given, "definition", None)
    return isinstance(given, int | float)


def _data(given: Input) -> Value:
    if isinstance(given, Term) and given.op is ops.BROADCAST_TO:
        return np.broadcast_to(given.inputs[0].value, given.shape)
    return given.value if isinstance(given, Term) else given


def _is_position(place: Place) -> bool:
    term, position = place
    return term.op is ops.INDEX and 0 < position < len(term.inputs) and type(term.inputs[position]) is int


def _age(place: Place) -> tuple[int, int]:
    return place[0].order, place[1]
