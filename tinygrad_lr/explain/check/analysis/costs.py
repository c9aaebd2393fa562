"""Finding the learner's cost: a number that they compute from the parameters, and do not train with."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....capture import Entry, Site, Tape, dependents, sources_of
from .entries import PRODUCTS, SUMS, is_scalar, number_in, size_of, value_of, weights_in
from .observer import Training

COST = re.compile(
    r"cost|loss|objective|entropy|likel[iy]|\bnll\b|\bll\b|log_?lik|\bj(_\w+)?\b", re.IGNORECASE
)
LIKELIHOOD = re.compile(r"(?<!neg_)(?<!negative_)(log_?)?likel[iy]|\bll\b|log_?lik", re.IGNORECASE)

# No gradient passes through these, so an accuracy is never taken for the cost.
STEPWISE = {
    "greater", "greater_equal", "less", "less_equal", "equal", "not_equal",
    "argmax", "argmin", "round", "around", "rint", "floor", "ceil", "sign", "isnan", "isfinite", "isclose",
}  # fmt: skip
_LOGS = {"log", "log2", "log10", "log1p", "logaddexp", "xlogy", "log_expit", "logsumexp", "log_softmax"}

Version = tuple[int, int]  # which set of values of the parameters an entry is in, and which parameter it is
_MIXED = -1

CERTAIN, LIKELY, UNLIKELY = 2, 1, 0


@dataclass(frozen=True)
class CostRun:
    """One computation of a cost."""

    entry: Entry
    parameters: Mapping[Entry, int]  # the entries that it read, and which parameter each stands for

    @cached_property
    def varying(self) -> list[Entry]:
        """The entries on the way from the parameters to the cost, oldest first."""
        start = min(entry.index for entry in self.parameters)
        window = sources_of(self.entry, since=start, follow=lambda entry: entry not in self.parameters)
        return sorted(dependents(window, self.parameters), key=lambda entry: entry.order)

    @cached_property
    def features(self) -> frozenset[float]:
        return features_in(self.varying, self.parameters)


@dataclass(frozen=True)
class Cost:
    """All taped computations of one cost."""

    runs: list[CostRun]
    words: str  # the names of its variables and functions
    is_summed: bool = False  # over the steps of an epoch, so that its sign may be set only after that

    @property
    def entry(self) -> Entry:
        return self.runs[0].entry

    @property
    def name(self) -> str | None:
        call = self.entry.scope.call
        is_result = call.result is self.entry and COST.search(call.function_name)
        return self.entry.name or (call.function_name if is_result else None)

    @property
    def is_whole(self) -> bool:
        """False if its line goes on to add a term at other values of the parameters."""
        value = getattr(self.entry.site.statement.node, "value", None)
        return not isinstance(value, ast.BinOp) or self.entry.site.node in (
            value,
            self.entry.site.statement.node,
        )

    @property
    def is_called_a_cost(self) -> bool:
        return not self.is_likelihood and bool(COST.search(self.words) or "err" in self.words.lower())

    @property
    def is_likelihood(self) -> bool:
        return bool(LIKELIHOOD.search(self.words))

    @cached_property
    def has_a_loss(self) -> bool:
        """Whether it takes a log or a square, as a mean error or a mean output does not."""
        return any(entry.op in _LOGS or _is_square(entry) for entry in self.runs[0].varying)

    @property
    def may_have_lost_its_loss(self) -> bool:
        """Whether it is called a cost, and takes no log, no square and not even an absolute value."""
        has_a_size = any(entry.op in ("abs", "absolute", "fabs") for entry in self.runs[0].varying)
        return bool(COST.search(self.words)) and not self.has_a_loss and not has_a_size

    @property
    def has_a_penalty(self) -> bool:
        """Whether it takes the square or the size of the parameters themselves."""
        run = self.runs[0]
        weights = weights_in(run.varying, run.parameters)
        sizes = (entry for entry in run.varying if _is_square(entry) or entry.op in ("abs", "absolute"))
        return any(not weights.isdisjoint(entry.inputs) for entry in sizes)

    @cached_property
    def likeness(self) -> int:
        """How sure it is that the learner means to minimise this, and does not just print it."""
        if not self.has_a_loss:
            return UNLIKELY
        if COST.search(self.words) or any(entry.op in _LOGS for entry in self.runs[0].varying):
            return CERTAIN
        return LIKELY if re.search(r"(?i)err|[ms]se|rss|total|^e\b", self.words) else UNLIKELY

    def run_for(self, parameters: Sequence[Entry], features: frozenset[float]) -> tuple[CostRun, bool]:
        """The run to compare a step with, and whether it was on the step's rows."""
        runs = sorted(self.runs, key=lambda run: not all(entry in parameters for entry in run.parameters))
        for run in runs[:8]:
            if len(run.features & features) >= 0.7 * len(run.features | features):
                return run, True
        return runs[0], False


def features_in(varying: Sequence[Entry], parameters: Collection[Entry]) -> frozenset[float]:
    """The numbers that the parameters are multiplied by. They tell which rows a pass was on."""
    weights = weights_in(varying, parameters)
    seen = {*varying, *parameters}
    products = [entry for entry in varying if entry.op in PRODUCTS and not weights.isdisjoint(entry.inputs)]
    data = {
        source
        for entry in products
        for source in entry.inputs
        if source not in seen and _is_data(source, entry)
    }
    numbers: set[float] = set()
    for entry in data:
        if size_of(entry) > 200_000:
            numbers.add(size_of(entry))
        else:
            numbers.update(np.abs(np.nan_to_num(value_of(entry))).ravel().tolist())
    return frozenset(numbers)


def _is_data(operand: Entry, product: Entry) -> bool:
    return size_of(operand) > 1 or operand.op == "index" or size_of(product) == 1


def versions_in(tape: Tape, training: Training) -> dict[Entry, Version]:
    """Every entry that holds a parameter's value after some number of steps."""
    first = training.steps[0]
    sets: list[Sequence[Entry | None]] = [training.initial, [each.old for each in first.parameters]]
    for step in training.steps:
        sets += [[each.old for each in step.parameters], [each.new for each in step.parameters]]
    found: dict[Entry, Version] = {}
    for number, entries in enumerate(sets + training.later):
        for place, entry in enumerate(entries):
            if entry is not None and first.parameters[place] not in first.discarded:
                found.setdefault(entry, (number, place))
    # A whole number, as in b = 0, is a new entry in each function that reads it.
    for entry in tape.entries[training.epochs.start : first.turn.start]:
        for place, start in enumerate(training.initial):
            if start and entry.op == "input" and type(entry.kept) is int and entry.name == start.name:
                found.setdefault(entry, (0, place))
    # What changed while the tape was off is known by its value.
    for number, (time, values) in enumerate(training.history.marks, len(sets + training.later)):
        for entry in tape.entries[time : time + 5000]:
            for place, value in enumerate(values if entry.op == "input" else ()):
                if entry.shape == value.shape and np.array_equal(entry.value, value):
                    found.setdefault(entry, (number, place))
    return found


def find_costs(
    entries: Sequence[Entry], versions: Mapping[Entry, Version], shared: Mapping[Entry, int], used: set[Entry]
) -> list[Cost]:
    """The likeliest first. `shared` parameters never change, and `used` entries went into the gradients."""
    versions = versions or {entry: (0, place) for entry, place in shared.items()}
    labels = {entry: number for entry, (number, _) in versions.items()}
    for entry in entries:
        if entry not in versions and entry.op not in STEPWISE:
            sources = {labels[source] for source in entry.inputs if source in labels}
            if sources:
                labels[entry] = sources.pop() if len(sources) == 1 else _MIXED

    # Only the outermost number counts: the inner sum of a negated cost would look right for a wrong update.
    inner: set[Entry] = set()
    groups: dict[tuple[Site | None, ...], list[Entry]] = defaultdict(list)
    for entry in reversed(entries):
        if labels.get(entry, _MIXED) == _MIXED or entry in versions:
            continue
        is_cost = entry not in used and (size_of(entry) == 1 or bool(COST.search(" ".join(entry.names))))
        if is_cost and entry not in inner:
            cost = _unwrapped(entry, labels)
            calls = (scope.call.called_from for scope in cost.scope.chain() if scope.kind == "call")
            groups[cost.site, *calls].append(cost)
        if is_cost or entry in inner:
            inner.update(entry.inputs)

    places = {entry: place for entry, (_, place) in versions.items()} | dict(shared)
    summed = {
        source
        for entry in entries
        if entry.op in SUMS and labels.get(entry) == _MIXED
        for source in entry.inputs[1:]
        if isinstance(entry.site.node, ast.AugAssign) or set(entry.names) & set(entry.inputs[0].names)
    }
    costs = []
    for found in sorted(groups.values(), key=lambda found: not COST.search(_words(found[0])))[:12]:
        # The runs at the first values come last: mistakes vanish at zero.
        found = sorted(found, key=lambda entry: (labels[entry] == 0, entry.index))[:8]
        runs = [CostRun(entry, _read_by(entry, places, labels)) for entry in found]
        most = max(len(run.parameters) for run in runs)
        runs = [run for run in runs if len(set(run.parameters.values())) == len(run.parameters) == most > 0]
        if runs and runs[0].entry not in used:
            costs.append(Cost(runs, _words(runs[0].entry), runs[0].entry in summed))
    return sorted(costs, key=lambda cost: -cost.likeness)


def _read_by(cost: Entry, places: Mapping[Entry, int], labels: Mapping[Entry, int]) -> dict[Entry, int]:
    window = sources_of(
        cost, follow=lambda entry: entry not in places and (entry in labels or bool(entry.inputs))
    )
    return {source: places[source] for entry in window for source in entry.inputs if source in places}


def _unwrapped(entry: Entry, labels: Mapping[Entry, int]) -> Entry:
    """Without a last square root, or a running total, which change nothing about where the minimum is."""
    while True:
        varying = [source for source in entry.inputs if source in labels]
        is_root = entry.op == "sqrt" or (entry.op == "power" and entry.args[1] == 0.5)
        is_wrapper = is_root or entry.op in ("add", "copy", "squeeze", "index")
        if len(varying) != 1 or size_of(varying[0]) != 1 or not is_wrapper:
            return entry
        entry = varying[0]


def _words(cost: Entry) -> str:
    """What the learner calls it: its variable, its function, and the list that it goes in."""
    call = cost.scope.call
    statements = [
        cost.site.statement,
        *([call.called_from] if call.result is not None and call.called_from else []),
    ]
    starts = [
        re.split(r"=|\.append", site.text)[0] if not site.text.startswith("return") else ""
        for site in statements
    ]
    is_own = call.kind == "call" and not any(
        turn.kind == "turn" and turn.call is call for turn in cost.scope.chain()
    )
    return " ".join([*cost.names, *starts, call.function_name if is_own else ""])


def _is_square(entry: Entry) -> bool:
    if entry.op == "power":
        return is_scalar(entry.args[1]) and number_in(entry.args[1]) == 2
    if entry.op in PRODUCTS and len(entry.inputs) == 2:
        left, right = (value_of(source).ravel() for source in entry.inputs)
        return left.size == right.size and np.array_equal(left, right)
    return entry.op in ("square", "norm")


def versions_by_name(
    tape: Tape, parameters: Sequence[Entry], known: Mapping[Entry, Version]
) -> dict[Entry, Version]:
    """Other values that a cost function was called with, under the parameters' names."""
    found: dict[Entry, Version] = {}
    names = [set(entry.names) for entry in parameters]
    calls = [
        call
        for call in tape.calls
        if COST.search(call.function_name) or re.search("(?i)error|mse", call.function_name)
    ]
    for number, call in enumerate(calls[:3] + calls[-3:], 1000):
        given = {
            name: call.whole_numbers.get(name, held)
            for name, held in call.arguments.items()
            if isinstance(name, str)
        }
        matches = [
            next(
                (
                    held
                    for name, held in given.items()
                    if name in own and isinstance(held, Entry) and size_of(held) == size_of(entry)
                ),
                None,
            )
            for entry, own in zip(parameters, names, strict=True)
        ]
        entries = [entry for entry in matches if entry is not None]
        if len(set(entries)) == len(parameters) and not all(entry in known for entry in entries):
            found |= {entry: (number, place) for place, entry in enumerate(entries)}
    return found
