"""Finding a loop in its graph: terms that are all the same, but for an index that counts up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from ...engine import operations as ops
from ...engine.graph import ancestors
from ...engine.types import Input
from ...symbolic import Graph, Symbol, Term
from ...symbolic.loops import LOOP_SUM, Index, free_indices, stack

Place: TypeAlias = tuple[Term, int]  # an indexing, and which of its inputs counts up
Summand: TypeAlias = tuple[int, Input]  # 1 or -1, and a term

_DEEPEST = 60  # a turn that needs more than this builds on the turn before, and is no plain sum
_OPEN_RUNS = 4  # one turn may add this many terms
_FEWEST_TURNS = 4  # unless the loop goes to the end of its axis


@dataclass
class _Run:
    """Turns of one loop, from the last one back."""

    sign: int
    terms: list[Input]
    places: set[Place] = field(default_factory=set)

    def takes(self, sign: int, term: Input) -> bool:
        places: set[Place] = set()
        if sign != self.sign or not _alike(self.terms[0], term, len(self.terms), places, {}, _DEEPEST):
            return False
        if len({at.inputs[position] for at, position in places}) != 1 or (
            self.places and places != self.places
        ):
            return False
        self.places = places
        self.terms.append(term)
        return True


class Roller:
    def __init__(self, graph: Graph, count: Callable[[int], object], taken: set[str]) -> None:
        self.graph, self.count, self.taken = graph, count, taken
        self.indices: dict[tuple[str, range], Index] = {}
        self.symbols: dict[tuple[Symbol, Term], Symbol] = {}

    def sum(self, summands: Sequence[Summand]) -> Term | None:
        """The sum, with each loop in it as one term. None if it has no loop."""
        runs: list[_Run] = []
        for sign, term in reversed(summands):
            if not any(run.takes(sign, term) for run in runs[: -_OPEN_RUNS - 1 : -1]):
                runs.append(_Run(sign, [term]))
        parts: dict[object, list[Summand]] = {}
        for run in reversed(runs):
            if index := self._index_of(run):
                parts.setdefault(index, []).append((run.sign, self._one_turn(run, index)))
            else:
                parts[id(run)] = [(run.sign, term) for term in reversed(run.terms)]
        if not any(isinstance(key, Index) for key in parts):
            return None
        total: list[Summand] = []
        for key, terms in parts.items():
            if not isinstance(key, Index):
                total += terms
            elif all(sign < 0 for sign, _ in terms):
                total.append((-1, LOOP_SUM(self._added([(1, term) for _, term in terms]), key)))
            else:
                total.append((1, LOOP_SUM(self._added(terms), key)))
        return self._added(total)

    def stack(self, rows: Sequence[Input]) -> Term | None:
        """The array with these rows, as one term, if a loop made them all."""
        run = _Run(1, [rows[-1]])
        if all(run.takes(1, row) for row in rows[-2::-1]) and (index := self._index_of(run)):
            return None if index.values.start else stack(self._one_turn(run, index), index)
        return None

    def _added(self, summands: Sequence[Summand]) -> Term:
        (sign, total), *others = summands
        total = total if sign > 0 else self.graph.build(ops.NEGATIVE, total)
        for sign, term in others:
            total = self.graph.build(ops.ADD if sign > 0 else ops.SUBTRACT, total, term)
        return total

    def _index_of(self, run: _Run) -> Index | None:
        if not run.places:
            return None
        indexing, position = min(run.places, key=lambda place: place[0].order)
        stop = indexing.inputs[position] + 1
        values = range(stop - len(run.terms), stop)
        if values.start < 0 or (len(values) < _FEWEST_TURNS and stop not in indexing.inputs[0].shape):
            return None
        self.count(stop)
        # i goes over the examples, and j over the entries of a parameter.
        over_parameter = any(
            at.inputs[0].op is None
            and at.inputs[0].requires_grad
            and not getattr(at.inputs[0], "definition", None)
            for at, _ in run.places
        )
        inner = {x.name for x in ancestors(run.terms[0], inputs=with_definition) if isinstance(x, Index)}
        letters = [*("jkl" if over_parameter else "ijkl"), *(f"i{n}" for n in range(1, 99))]
        name = next(x for x in letters if x not in inner and x not in self.taken)
        return self.indices.setdefault((name, values), Index(self.graph, name, values))

    def _one_turn(self, run: _Run, index: Index) -> Term:
        """The last turn, with the index in place of its number."""
        new: dict[Term, Term] = {}
        oldest = min(at.order for at, _ in run.places)
        for term in ancestors(run.terms[0], inputs=lambda x: with_definition(x) if x.order > oldest else ()):
            if isinstance(term, Symbol) and term.definition in new:
                key = (term, new[term.definition])
                if key not in self.symbols:
                    self.symbols[key] = self.graph.symbol(
                        term.name, term.value, key[1], term.about, term.requires_grad
                    )
                    free_indices(self.symbols[key])
                new[term] = self.symbols[key]
            elif term.op is not None:
                inputs = [
                    index if (term, at) in run.places else new.get(x, x) if isinstance(x, Term) else x
                    for at, x in enumerate(term.inputs)
                ]
                if (again := self.graph.build(term.op, *inputs)) is not term:
                    new[term] = again
        return new[run.terms[0]]


def with_definition(term: Term) -> Sequence[Input]:
    return [term.definition] if isinstance(term, Symbol) else term.inputs


def _alike(
    last: Input, other: Input, back: int, places: set[Place], seen: dict[Term, Input], depth: int
) -> bool:
    """Whether `other` is `last` with some indexes less by `back`. Those are added to `places`."""
    if not (isinstance(last, Term) and isinstance(other, Term)):
        return repr(last) == repr(other)
    if last in seen or last is other:
        return seen.setdefault(last, other) is other
    seen[last] = other
    if isinstance(last, Symbol) and isinstance(other, Symbol) and last.name != other.name:
        return False
    last, other = (getattr(x, "definition", None) or x for x in (last, other))
    if last.op is None or last.op is not other.op or len(last.inputs) != len(other.inputs) or not depth:
        return last is other
    for position, (a, b) in enumerate(zip(last.inputs, other.inputs, strict=True)):
        if last.op is ops.INDEX and type(a) is type(b) is int and a - b == back:
            places.add((last, position))
        elif not _alike(a, b, back, places, seen, depth - 1):
            return False
    return True
