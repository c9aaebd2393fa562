"""Reading the learner's gradient out of an update, whatever the optimiser does with it afterwards."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ....capture import Entry, Tape, dependents, replay, sources_of
from ....engine.types import Array
from .entries import BIASES, PRODUCTS, RESHAPES, SUMS, is_named, is_scalar, number_in, size_of, value_of
from .steps import Carried, Step

RATE = re.compile(r"(?i)^(lr|l_?r_?\w*|\w+_lr|eta\d?|alpha\w*|α|η|step(_?size)?)$|rate|learn")
_INVERSES = {"inv", "pinv", "solve", "lstsq", "I"}
_CLIPS = {"clip", "minimum", "maximum", "nan_to_num"}
_SIZES = {"power", "square", "absolute", "abs"}


@dataclass(frozen=True)
class Reading:
    """Where one parameter's gradient is on the tape."""

    update: Carried | None = None  # None if the program only computes the gradient
    entry: Entry | None = None  # the gradient, unless the step is just a multiple of it
    factor: float = 1.0  # the gradient is the entry or the step, times this
    rate: Entry | float | None = None
    hessian: Entry | None = None  # for Newton's method
    memory: tuple[Carried, ...] = ()  # what the step remembers of earlier steps

    @property
    def needs(self) -> list[Entry]:
        return [entry for entry in (self.update and self.update.new, self.entry, self.hessian) if entry]

    def roots(self, parameters: set[Entry]) -> list[Entry]:
        """The newest entries of the backward pass, before any optimiser."""
        if self.entry is not None or self.update is None:
            return self.needs[-1:]
        steps = [each.step for each in self.update.updates] or [self.update.new]
        if self.hessian is None:
            return steps
        window = sources_of(*steps, follow=lambda entry: entry not in parameters)
        solved = dependents(window, [entry for entry in window if entry.op in _INVERSES])
        return [source for entry in solved for source in entry.inputs if source not in solved]

    @property
    def is_plain(self) -> bool:
        return self.update is not None and not (self.entry or self.hessian or self.memory)

    def after(self, new: Mapping[Entry, Entry]) -> "Reading":
        """The same reading, in a replay."""
        update = self.update and Carried(
            *(new.get(each, each) for each in (self.update.old, self.update.new))
        )
        entry, hessian = (each and new.get(each, each) for each in (self.entry, self.hessian))
        return replace(self, update=update, entry=entry, hessian=hessian)

    @np.errstate(all="ignore")
    def gradient(self) -> Array:
        if self.update is None:
            assert self.entry is not None
            return value_of(self.entry) * self.factor
        step = step_of(self.update)
        if self.entry is not None:
            gradient = value_of(self.entry) * self.factor
            is_reversed = gradient.size == step.size and np.vdot(gradient, step) < 0
            return -gradient if is_reversed else gradient
        if self.hessian is not None:
            H = value_of(self.hessian)
            step = (np.sign(np.trace(H)) * H @ step.reshape(-1)).reshape(step.shape)
        return step * self.factor


def step_of(update: Carried) -> Array:
    """old - new. Where the step is on the tape it is read there, as a difference would lose digits."""
    old, new = update.old, update.new
    if new.op in SUMS and len(new.inputs) == 2 and new.inputs[0] is old:
        step = np.broadcast_to(value_of(new.inputs[1]), new.shape)
        return step if new.op == "subtract" else -step
    if size_of(old) == size_of(new):
        return value_of(old) - value_of(new).reshape(old.shape)
    return value_of(old) - value_of(new)


def read_updates(tape: Tape, step: Step) -> list[Reading]:
    window = sources_of(*(each.new for each in step.parameters), since=step.start)
    varying = dependents(window, [each.old for each in step.parameters + step.memory])
    varying.update(each.old for each in step.parameters + step.memory)
    readings = [_read(tape, step, each, varying) for each in step.parameters]
    # An update that has lost its learning rate is measured by the others'.
    shared = next((reading.rate for reading in readings if reading.rate is not None), 1.0)
    for place, reading in enumerate(readings):
        if reading.entry is None and (rate := number_in(shared if reading.rate is None else reading.rate)):
            readings[place] = replace(reading, factor=1 / abs(rate))
    return readings


def _read(tape: Tape, step: Step, update: Carried, varying: set[Entry]) -> Reading:
    steps = [each.step for each in update.updates] or [update.new]
    rate = _rate_in(steps[-1], varying)
    if isinstance(rate, Entry) and not is_named(rate, RATE) and _is_an_input(rate, step, tape):
        rate = None
    reading = Reading(update, rate=rate, memory=_memory_of(tape, step, update))
    if hessian := _hessian_of(update, step):
        return replace(reading, hessian=hessian)
    if len(steps) > 1:
        return reading
    if reading.memory and not isinstance(reading.rate, Entry):
        reading = replace(reading, rate=None)  # a number in the line may as well be the momentum
    if not reading.memory:
        return _unclipped(reading, steps[0], varying)
    entering = _entering(steps[0], reading.memory, step, varying)
    if entering is None:
        return reading
    unclipped = _unclipped(reading, entering, varying)
    if unclipped.entry or any(entry.op == "sqrt" or _is_root(entry) for entry in _after(entering, steps[0])):
        return replace(reading, entry=unclipped.entry or entering)
    return reading  # with its memory at 0, a step with momentum is a multiple of the gradient


def scalings(entry: Entry, varying: set[Entry]) -> Iterator[Entry]:
    """The entry, and each one that it is a multiple of, from the outside in."""
    while True:
        yield entry
        inner = [source for source in entry.inputs if source in varying]
        others = [part for part in entry.args[:2] if not any(part is source for source in inner)]
        is_scaled = entry.op in ("multiply", "divide") and all(map(is_scalar, others))
        if len(inner) != 1 or not (is_scaled or entry.op in RESHAPES | {"negative"}):
            return
        entry = inner[0]


def _rate_in(step: Entry, varying: set[Entry]) -> Entry | float | None:
    """The learning rate among the factors of a step: by its name, or else the first that is no count."""
    factors: list[Entry | float] = []
    pending: list[object] = [step]
    while pending and len(factors) < 50:
        part = pending.pop(0)
        if not isinstance(part, Entry):
            factors += [part] if isinstance(part, float) else []
        elif part not in varying and size_of(part) == 1 and (is_named(part, RATE) or part.op == "input"):
            factors.append(part)
        elif part.op in PRODUCTS | RESHAPES | {"negative", "divide"} or (part is step and part.op in SUMS):
            pending += part.args[: 2 if part.op in PRODUCTS | SUMS else 1]
    named = [part for part in factors if isinstance(part, Entry) and is_named(part, RATE)]
    statement = step.site.statement.text
    written = [part for part in factors if _is_written_in(part, statement) and number_in(part) % 1]
    return next(iter(named + written), None)


def _is_an_input(factor: Entry, step: Step, tape: Tape) -> bool:
    """Whether the model multiplies a parameter by it. Then it is a feature, and no learning rate."""
    parameters = {each.old for each in step.parameters}
    products = (entry for entry in tape.entries[step.start : step.turn.stop] if factor in entry.inputs)
    return any(not parameters.isdisjoint(entry.inputs) for entry in products)


def _is_written_in(factor: Entry | float, statement: str) -> bool:
    return isinstance(factor, float) or any(name in statement for name in factor.names)


def _memory_of(tape: Tape, step: Step, update: Carried) -> tuple[Carried, ...]:
    """The carried values that make a difference to the update. A buffer that is filled anew makes none."""
    read = {source for entry in sources_of(update.new, since=step.turn.start) for source in entry.inputs}
    memory = []
    for each in step.memory:
        if each.old in read and size_of(each.old) >= size_of(update.old):
            values = {other.old: other.old for other in step.parameters} | {each.old: value_of(each.old) + 1}
            moved = replay(tape, [update.new], values)[update.new]
            if not np.array_equal(moved.value, update.new.value, equal_nan=True):
                memory.append(each)
    return tuple(memory)


def _hessian_of(update: Carried, step: Step) -> Entry | None:
    n = size_of(update.old)
    window = sources_of(update.new, since=step.start)
    made_before = [source for entry in window for source in entry.inputs]
    for entry in window + made_before:
        if entry.op in _INVERSES and entry.inputs and entry.inputs[0].shape == (n, n):
            return entry.inputs[0]
    return None


def _entering(last: Entry, memory: tuple[Carried, ...], step: Step, varying: set[Entry]) -> Entry | None:
    """The gradient that enters an optimiser: the newest value that all it takes in is made from."""
    window = sources_of(last, since=step.turn.start)
    mixed = dependents(window, [each.old for each in memory]) | {each.old for each in memory}
    parameters = {each.old for each in step.parameters}
    taken_in = {source for entry in mixed for source in entry.inputs if source in varying}
    roots = [_roots(entry, varying) for entry in taken_in - mixed if entry.index >= step.turn.start]
    roots = [each for each in roots if parameters.isdisjoint(each)]  # weight decay is no gradient
    shared = set.intersection(*roots) if roots else set()
    return max(shared, key=lambda entry: entry.order, default=None)


def _roots(entry: Entry, varying: set[Entry]) -> set[Entry]:
    """The entries that this one is a multiple or a square of."""
    found = set(scalings(entry, varying))
    inner = min(found, key=lambda each: each.order)
    if inner.op in _SIZES:
        found |= _roots(inner.inputs[0], varying)
    elif inner.op == "multiply" and len(inner.inputs) == 2:
        found |= set(scalings(inner.inputs[0], varying)) & set(scalings(inner.inputs[1], varying))
    return found


def _after(first: Entry, last: Entry) -> set[Entry]:
    return dependents(sources_of(last, since=first.index), [first])


def _is_root(entry: Entry) -> bool:
    return entry.op == "power" and is_scalar(entry.args[1]) and abs(number_in(entry.args[1])) == 0.5


def _unclipped(reading: Reading, step: Entry, varying: set[Entry]) -> Reading:
    """Go back to the gradient before it was clipped, entry by entry or by its norm."""
    *_, inner = scalings(step, varying)
    found = None
    while source := _clipped_in(inner, varying):
        found = source
        *_, inner = scalings(source, varying)
    return replace(reading, entry=found) if found else reading


def _clipped_in(entry: Entry, varying: set[Entry]) -> Entry | None:
    sources = [source for source in entry.inputs if source in varying]
    if entry.op in _CLIPS and len(sources) == 1:
        limits = [part for part in entry.args if part is not sources[0]]
        is_relu = entry.op == "maximum" and all(is_scalar(part) and not number_in(part) for part in limits)
        return None if is_relu else sources[0]
    if entry.op in ("multiply", "divide") and len(sources) == 2:
        for gradient, scale in (sources, sources[::-1]):
            *_, inner = scalings(gradient, varying)
            if size_of(scale) == 1 and any(each.op in ("norm", "sqrt") for each in _after(inner, scale)):
                return next((each for each in scalings(gradient, varying) if each.names), gradient)
    return None


def read_early(updates: list[Carried], start: int) -> list[tuple[Carried, Entry]]:
    """The parameters whose new value the same step goes on to read, each with the entry that reads it."""
    owners = {each.after: update for update in updates for each in update.updates}
    steps = [each.step for update in updates for each in update.updates]
    found: dict[Carried, Entry] = {}
    for entry in sources_of(*steps, since=start):
        for source in entry.inputs:
            if source in owners:
                found.setdefault(owners[source], entry)
    return list(found.items())


def all_at_once(tape: Tape, updates: list[Carried]) -> dict[Entry, Entry]:
    """Replay a step as if each gradient had been computed before any parameter moved."""
    each_update = [each for update in updates for each in update.updates]
    unmoved = {each.after: each.before for each in each_update}
    steps = replay(tape, [each.step for each in each_update], unmoved)
    values = {each.step: steps[each.step] for each in each_update if steps[each.step] is not each.step}
    return replay(tape, [update.new for update in updates], values) if values else {}


def with_idle_parameters(step: Step) -> Step:
    """The step, with those values too that are updated as the parameters are, but that nothing reads."""
    window = sources_of(*(each.new for each in step.parameters + step.memory), since=step.start)
    olds = [each.old for each in step.parameters]
    varying = dependents(window, olds)
    needed = set(sources_of(*(each.new for each in step.parameters), since=step.start))

    def rate_of(carried: Carried) -> object:
        rate = _rate_in(carried.updates[-1].step, varying) if carried.updates else None
        return rate.name if isinstance(rate, Entry) else rate

    def is_idle(carried: Carried) -> bool:
        if not carried.updates or carried.old in needed or carried.updates[-1].after in needed:
            return False
        last = carried.updates[-1].step
        if last not in varying or not {*olds, *(each.new for each in step.parameters)}.isdisjoint(
            scalings(last, varying)
        ):
            return False  # such as an average of the weights
        return rate_of(carried) in rates if any(rates) else is_named(carried.old, BIASES)

    rates = [rate for each in step.parameters if (rate := rate_of(each))]
    idle = [each for each in step.memory if is_idle(each)]
    return replace(step, parameters=step.parameters + idle, memory=[m for m in step.memory if m not in idle])
