"""Finding the parameters: the values that a loop carries round as old ± step, where the step depends on old.

A running total is carried round too, but what is added to it does not depend on it.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ....capture import Entry, Scope, Site, Tape, sources_of
from .entries import MOVES, PRODUCTS, SUMS, is_scalar, size_of

Place = tuple[Site, str, int]  # a piece of source, its operation, and how often that ran before in the turn


@dataclass(frozen=True)
class Carried:
    """A value at the start of one turn, and what has become of it by the end."""

    old: Entry
    new: Entry

    @cached_property
    def updates(self) -> list["Update"]:
        """Each old ± step on the way. There are several if the entries of an array are updated one by one."""
        between = _walk(self.new, lambda entry: self._back_from(entry, None))
        reached = {self.old}
        for entry in between:
            if not reached.isdisjoint(_handed_on(entry)):
                reached.add(entry)
        updates = []
        for entry in _walk(self.new, lambda entry: self._back_from(entry, reached)):
            if entry.op in SUMS and len(entry.inputs) == 2 and entry in reached and entry is not self.old:
                before, step = entry.inputs if entry.inputs[0] in reached else entry.inputs[::-1]
                updates.append(Update(before, step, entry))
        return updates

    @cached_property
    def overwrites(self) -> list[Entry]:
        """The writes of `array[key] = values` on the way, whose values do not carry the old ones."""
        kept = {update.after for update in self.updates} | {self.old}
        writes, entry = [], self.new
        while entry.op == "assign" and entry.order > self.old.order and isinstance(entry.args[0], Entry):
            values = entry.args[-1]
            while isinstance(values, Entry) and values.op in MOVES and values not in kept and values.inputs:
                values = values.inputs[-1] if values.op == "assign" else values.inputs[0]
            writes += [entry] if isinstance(values, Entry) and values not in kept else []
            entry = entry.args[0]
        return writes

    def _back_from(self, entry: Entry, reached: set[Entry] | None) -> list[Entry]:
        if entry.order <= self.old.order or (self.old in _handed_on(entry) and entry.op in SUMS):
            return []
        if reached is None:
            return list(_handed_on(entry))
        sources = [source for source in _handed_on(entry) if source in reached]
        return sources[:1] if entry.op in SUMS else sources


@dataclass(frozen=True)
class Update:
    before: Entry
    step: Entry
    after: Entry

    @property
    def sign(self) -> int:
        """1 if the step is subtracted, and -1 if it is added."""
        return 1 if self.after.op == "subtract" else -1


@dataclass
class Step:
    """One turn of a training loop."""

    turn: Scope
    parameters: list[Carried]
    memory: list[Carried] = field(default_factory=list)  # what else is carried round, such as a velocity
    replaced: list[Carried] = field(default_factory=list)  # parameters whose new value is not old ± step
    discarded: list[Carried] = field(default_factory=list)  # parameters whose new value is never used
    start: int = 0  # a loop may prepare the next forward pass at the end of the turn before

    @property
    def is_certain(self) -> bool:
        return len(self.parameters) > len(self.replaced)


def entries_of(tape: Tape, turn: Scope) -> list[Entry]:
    return tape.entries[turn.start : turn.stop]


def places(entries: Iterable[Entry]) -> dict[Entry, Place]:
    """Where each entry was made, in a form that is the same in every turn."""
    runs: Counter[tuple[Site, str]] = Counter()
    found = {}
    for entry in entries:
        if entry.inputs:
            found[entry] = (entry.site, entry.op, runs[entry.site, entry.op])
            runs[entry.site, entry.op] += 1
    return found


def find_step(tape: Tape, before: Scope, turn: Scope) -> Step | None:
    """The parameters that `turn` took over from the turn before it, and updated."""
    entries = entries_of(tape, turn)
    made_before = places(entries_of(tape, before))
    made_now = places(entries)
    made_at = {place: entry for entry, place in made_now.items()}
    taken_over = {source for entry in entries for source in entry.inputs if source in made_before}
    states = [
        Carried(old, made_at[made_before[old]])
        for old in sorted(taken_over, key=lambda entry: entry.index)
        if made_before[old] in made_at and size_of(old) == size_of(made_at[made_before[old]])
    ]
    window = tape.entries[min((each.old.index for each in states), default=turn.start) : turn.stop]

    handed_on = _Reach(window, states, _handed_on)
    carried = [each for each in states if handed_on.has(each.new, each.old)]
    depends = _Reach(window, carried)
    parameters = [each for each in carried if _is_parameter(each, depends)]
    parameters = [each for each in parameters if not _is_velocity(each, parameters)]

    loose = [each for each in states if each not in carried and not depends.has_any(each.old)]
    feeds_itself = _Reach(window, carried + loose)
    replaced = [each for each in loose if feeds_itself.has(each.new, each.old)]
    replaced += [each for each in carried if _is_overwritten(each, depends)]
    parameters = [each for each in parameters if each not in replaced]
    # A loop over the parameters also leaves each new value unread, but starts from another one at each turn.
    earlier = {place: entry for entry, place in made_before.items()}
    discarded = [
        each
        for each in _discarded(entries, turn, parameters + replaced, depends)
        if _starts_alike(each, earlier.get(made_now[each.new]))
    ]

    memory = [each for each in carried if each not in parameters + replaced]
    found = parameters + replaced + discarded
    if not found:
        return None
    olds = {each.old for each in carried + found}
    work = sources_of(
        *(each.new for each in found), follow=lambda entry: entry not in olds and depends.has_any(entry)
    )
    return Step(turn, found, memory, replaced, discarded, min(turn.start, work[0].index))


def first_values(step: Step, before: Scope) -> list[Entry | None]:
    """What each parameter was at the start of the turn before the step."""
    starts: dict[Carried, Entry | None] = {each: each.old for each in step.discarded}
    for each in step.parameters:
        if each not in starts:
            starts[each] = _start_of(each.old, before) if each.updates else None
    return [starts[each] for each in step.parameters]


def _handed_on(entry: Entry) -> tuple[Entry, ...]:
    """The inputs whose numbers live on in the entry: moved, shrunk, or with something added."""
    if entry.op in MOVES or entry.op == "add":
        return entry.inputs
    if entry.op == "subtract" or (entry.op == "divide" and is_scalar(entry.args[1])):
        return (entry.args[0],) if isinstance(entry.args[0], Entry) else ()
    if entry.op == "multiply":
        pairs = (entry.args[:2], entry.args[1::-1])
        return tuple(kept for kept, factor in pairs if isinstance(kept, Entry) and is_scalar(factor))
    return ()


def _walk(last: Entry, back_from: Callable[[Entry], list[Entry]]) -> list[Entry]:
    found, pending = {last}, [last]
    while pending:
        for source in back_from(pending.pop()):
            if source not in found:
                found.add(source)
                pending.append(source)
    return sorted(found, key=lambda entry: entry.order)


class _Reach:
    """Which of some values each entry was computed from, without going back through any of them."""

    def __init__(
        self,
        entries: list[Entry],
        values: list[Carried],
        inputs: Callable[[Entry], Iterable[Entry]] = lambda entry: entry.inputs,
    ) -> None:
        self.bits = {each.old: 1 << position for position, each in enumerate(values)}
        self.masks = dict(self.bits)
        for entry in entries if values else ():
            if entry not in self.bits:
                mask = 0
                for source in inputs(entry):
                    mask |= self.masks.get(source, 0)
                self.masks[entry] = mask

    def has(self, entry: Entry, value: Entry) -> bool:
        return bool(self.masks.get(entry, 0) & self.bits[value])

    def has_any(self, entry: Entry) -> bool:
        return bool(self.masks.get(entry))


def _is_parameter(carried: Carried, depends: _Reach) -> bool:
    steps = (update.step for update in carried.updates)
    return not _goes_through_entries(carried) and any(depends.has(step, carried.old) for step in steps)


def _is_overwritten(carried: Carried, depends: _Reach) -> bool:
    """As in w[1:] = rate * gradient."""
    values = (write.args[-1] for write in carried.overwrites)
    return not _goes_through_entries(carried) and any(
        value.op in PRODUCTS | {"divide"} and depends.has(value, carried.old) for value in values
    )


def _goes_through_entries(carried: Carried) -> bool:
    """Whether the loop writes another entry of the array at each turn, and so is all one step."""
    old, new = carried.old, carried.new
    return old.op == new.op == "assign" and repr(old.args[1]) != repr(new.args[1])


def _is_velocity(carried: Carried, parameters: list[Carried]) -> bool:
    """Nesterov's velocity is read by the forward pass, but it is also the step of a real parameter."""
    steps = [update.step for other in parameters if other is not carried for update in other.updates]
    return any(carried.new is step or carried.new in _handed_on(step) for step in steps)


def _discarded(entries: list[Entry], turn: Scope, kept: list[Carried], depends: _Reach) -> Iterator[Carried]:
    """Updates whose result goes nowhere, so that every turn starts from the same value."""
    used = set(sources_of(*(each.new for each in kept), since=turn.start))
    read = {source for entry in entries if entry.op not in MOVES for source in entry.inputs}
    for entry in entries:
        if entry.op not in SUMS or len(entry.inputs) != 2 or entry in used or entry in read:
            continue
        old, step = entry.inputs
        if depends.has_any(old) or old.shape != entry.shape:
            continue
        is_start = old.index < turn.start or not old.inputs
        if is_start and step.op in PRODUCTS | {"divide"} and _is_weight_in(old, step, turn):
            yield Carried(old, entry)


def _starts_alike(update: Carried, earlier: Entry | None) -> bool:
    """Whether the earlier update had the same old value, or one that the same line had just made anew."""
    old = earlier.inputs[0] if earlier else None
    is_made_anew = old is not None and old.site is update.old.site and update.old.scope is update.new.scope
    return old is update.old or (is_made_anew and old is not None and old.op != "input")


def _is_weight_in(weight: Entry, step: Entry, turn: Scope) -> bool:
    """Whether the step comes from an error that the weight had a part in."""
    reached = {weight}
    for entry in sources_of(step, since=turn.start):
        if not reached.isdisjoint(entry.inputs):
            reached.add(entry)
    return step in reached and any(entry.op == "subtract" for entry in reached - {weight})


def _start_of(updated: Entry, turn: Scope) -> Entry | None:
    """The value that the first turn made this one from."""
    pending = [updated]
    while pending:
        entry = pending.pop()
        if entry.index >= turn.start and entry.inputs:
            sources = _handed_on(entry)
            # An assignment's values come first, since the array that they go into may be only a buffer.
            pending += sources[:1] if entry.op in SUMS else sources
        elif size_of(entry) <= size_of(updated):
            return entry
    return None
