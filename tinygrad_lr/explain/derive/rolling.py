"""Finding a loop in its graph: terms that are all the same, but for the example that each one reads."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from ...engine import operations as ops
from ...engine.graph import ancestors
from ...engine.types import Array, Input, Value
from ...symbolic import Symbol, Term
from ...symbolic.loops import LOOP_SUM, MOST_SUMMANDS, Index, free_indices, stack
from .arrays import PlainArrays
from .counts import Counts
from .turns import Place, Run, value_at

Summand: TypeAlias = tuple[int, Input]  # 1 or -1, and a term

_OPEN_RUNS = 4  # one turn may add this many different terms
_FEWEST_TURNS = 4  # unless the loop goes to the end of its axis


class Roller:
    """Rolls loops up. `taken` are names that an index must not have."""

    def __init__(self, counts: Counts, arrays: PlainArrays, taken: set[str]) -> None:
        self.graph, self.counts, self.arrays, self.taken = counts.graph, counts, arrays, taken
        self.indices: dict[tuple[str, range], Index] = {}
        self.symbols: dict[tuple[str, Term], Symbol] = {}

    def sum(self, summands: Sequence[Summand]) -> Term | None:
        """The sum, with each loop in it as one term. None if it has no loop."""
        runs: list[Run] = []
        for sign, term in reversed(summands):
            if not any(run.takes(sign, term) for run in runs[: -_OPEN_RUNS - 1 : -1]):
                runs.append(Run(sign, term))
        if len(runs) == len(summands):
            return None
        runs.reverse()
        bodies: dict[Index, list[Summand]] = {}
        total: list[Summand | Index] = []
        for run in runs:
            if found := self._whole_loop(run) or self._branch(run, runs[: 2 * _OPEN_RUNS]):
                index, body = found
                total += [] if index in bodies else [index]
                bodies.setdefault(index, []).append((run.sign, body))
            else:
                total += [(run.sign, term) for term in reversed(run.terms)]
        if not bodies or len(total) > MOST_SUMMANDS:
            return None
        return self._added([self._summed(bodies[x], x) if isinstance(x, Index) else x for x in total])

    def stack(self, rows: Sequence[Input]) -> Term | None:
        """The array with these rows, as one term, if a loop made them all."""
        run = Run(1, rows[-1])
        if all(run.takes(1, row) for row in rows[-2::-1]) and (found := self._whole_loop(run)):
            index, body = found
            return None if index.values.start else stack(body, index)
        return None

    def _summed(self, summands: list[Summand], index: Index) -> Summand:
        summands = sorted(summands, key=lambda summand: _is_else_branch(summand[1]))
        sign = max(sign for sign, _ in summands)  # a minus that all have goes in front
        return sign, LOOP_SUM(self._added([(sign * each, term) for each, term in summands]), index)

    def _added(self, summands: Sequence[Summand]) -> Term:
        (sign, total), *others = summands
        total = total if sign > 0 else self.graph.build(ops.NEGATIVE, total)
        for sign, term in others:
            total = self.graph.build(ops.ADD if sign > 0 else ops.SUBTRACT, total, term)
        return total

    def _whole_loop(self, run: Run) -> tuple[Index, Term] | None:
        turns = run.turns()
        if len(turns) < 2 or turns != list(range(turns[0], turns[-1] + 1)) or turns[0] < 0:
            return None
        return self._one_turn(run, range(turns[0], turns[-1] + 1))

    def _branch(self, run: Run, runs: Sequence[Run]) -> tuple[Index, Term] | None:
        """After `if y[i] == 1:` and `else:`, two runs share the turns. Each gets all, with a mask."""
        turns = run.turns()
        if not turns or not run.counter():
            return None
        for other in runs:
            everything = sorted(turns + other.turns())
            if other is run or len(everything) < 3 or everything != list(range(len(everything))):
                continue
            for labels in self.arrays.with_rows(len(everything)):
                label = labels.value.max().item()
                chosen = np.flatnonzero(labels.value == label).tolist()
                is_branch = labels.size == len(everything) and chosen in (turns, other.turns())
                if is_branch and (found := self._one_turn(run, range(len(everything)))):
                    index, body = found
                    mask = ops.EQUAL(_entry(labels, index), label)
                    return index, ops.MULTIPLY(mask if chosen == turns else ops.SUBTRACT(1, mask), body)
        return None

    def _index(self, run: Run, values: range, counting: list[Place]) -> Index | None:
        # i goes over the examples, and j over the entries of a parameter.
        of_parameters = [place for place in counting if _is_parameter(place[0].inputs[0])]
        if counting:
            indexing, position = min(of_parameters or counting, key=lambda place: place[0].order)
            array, axis = indexing.inputs[0], position - 1
            is_whole_axis = array.shape[axis:][:1] == (values.stop,)
            if not is_whole_axis and len(values) < _FEWEST_TURNS:
                return None
            stop = self.counts.length_of(array, axis, not of_parameters) if is_whole_axis else values.stop
        else:
            stop = self.counts.length_of(next(self.arrays.with_rows(values.stop)), 0, is_data=True)
        inner = {x.name for x in ancestors(run.terms[0], inputs=run.inside) if isinstance(x, Index)}
        letters = (*("jkl" if of_parameters else "ijkl"), *(f"i{n}" for n in range(1, 99)))
        name = next(x for x in letters if x not in inner and x not in self.taken)
        return self.indices.setdefault((name, values), Index(self.graph, name, values, stop))

    def _one_turn(self, run: Run, values: range) -> tuple[Index, Term] | None:
        """The last turn, with the index or the data in place of each thing that changes from turn to turn."""
        turns = run.turns()
        counting = run.counting()
        readings = {}
        for place, seen in run.changing().items():
            if place not in counting:
                if not (reading := next(self._readings(seen, turns, values.stop), None)):
                    return None
                readings[place] = reading
        is_too_short = not counting and len(turns) < 3
        if is_too_short or not (counting or readings):
            return None
        if (index := self._index(run, values, counting)) is None:
            return None
        new_inputs: dict[Place, Term] = dict.fromkeys(counting, index)
        for place, (data, form) in readings.items():
            entry = form(_entry(data, index, like=value_at(place)))
            is_key = place[0].op is ops.INDEX and place[1] > 0 and entry.dtype.kind not in "iu"
            new_inputs[place] = ops.ASTYPE(entry, "int64") if is_key else entry
        return index, self._rebuilt(run, new_inputs)

    def _readings(
        self, values: list[Array], turns: list[int], rows: int
    ) -> Iterator[tuple[Symbol, Callable[..., Input]]]:
        """The data that these values are rows of, as in y[i], -y[i] and 1 - y[i]."""
        for data in self.arrays.with_rows(rows):
            for form in (lambda x: x, ops.NEGATIVE, lambda x: ops.SUBTRACT(1, x)):
                expected = form(data.value[turns].astype(float))
                if np.array_equal(expected.reshape(len(turns), -1), np.reshape(values, (len(turns), -1))):
                    yield data, form

    def _rebuilt(self, run: Run, new_inputs: dict[Place, Term]) -> Term:
        new: dict[Term, Term] = {}
        for term in ancestors(run.terms[0], inputs=run.inside):
            if isinstance(term, Symbol) and term.definition in new:
                key = (term.name, new[term.definition])
                if key not in self.symbols:
                    self.symbols[key] = self.graph.symbol(
                        term.name, term.value, key[1], term.about, term.requires_grad
                    )
                    free_indices(self.symbols[key])
                new[term] = self.symbols[key]
            elif term.op is not None:
                inputs = [
                    new_inputs.get((term, at)) or (new.get(x, x) if isinstance(x, Term) else x)
                    for at, x in enumerate(term.inputs)
                ]
                if (again := self.graph.build(term.op, *inputs)) is not term:
                    new[term] = again
        return new[run.terms[0]]


def _entry(data: Symbol, index: Index, like: Value = 0) -> Term:
    row = ops.INDEX(data, index)
    return row if row.shape == np.shape(like) else ops.RESHAPE(row, np.shape(like))


def _is_else_branch(body: Term) -> bool:
    match body:
        case Term(ops.MULTIPLY, (Term(ops.SUBTRACT, (1, Term(ops.EQUAL))), _)):
            return True
    return False


def _is_parameter(term: Term) -> bool:
    return isinstance(term, Symbol) and term.requires_grad and term.definition is None
