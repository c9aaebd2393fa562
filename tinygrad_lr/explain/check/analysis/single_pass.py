"""Programs with no training loop of their own: an exercise that computes the gradients once, or SciPy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....capture import Call, Entry, Loop, Opaque, Tape, entries_in, graph_of, sources_of
from .costs import COST, Cost, CostRun, find_costs, versions_by_name
from .entries import (
    BIASES,
    PRODUCTS,
    RESHAPES,
    WEIGHTS,
    is_named,
    last_word,
    line_name,
    name_of,
    size_of,
    turns_around,
    value_of,
)
from .observer import TRIES
from .readings import Reading
from .referee import true_gradients
from .search import fit_of
from .trial import Trial

GRADIENT = re.compile(r"(?i)grad|deriv|backward|backprop|nabla|jac|slope")
_OF_SOMETHING = re.compile(
    r"(?i)^(?:d\w*?_?d|d|grad(?:ient)?s?|delta|nabla)_?(\w+)$|^(\w+?)_?grad(?:ient)?s?$"
)
_PARAMETERS = re.compile(rf"{WEIGHTS.pattern}|{BIASES.pattern[4:]}|^(params?|coef\w*|θ)$")
_MOST_PASSES = 3


@dataclass(frozen=True)
class Pass:
    """Gradients that were computed at some values of the parameters, and the costs that they may be of."""

    trials: list[Trial]
    costs: list[Cost]
    where: str  # completes "Checked W and b, ..."
    missing: list[str]  # parameters that have no gradient
    is_in_a_loop: bool = False  # as when the program crashed in its first step
    loop: Loop | None = None  # one that computes them again and again, though no update was found


def optimiser_passes(tape: Tape) -> Iterator[Pass]:
    """SciPy calls the cost and the gradient with the parameters as their first argument."""
    seen = set()
    for library in (call for call in tape.calls if call.kind == "library" and call.site not in seen):
        seen.add(library.site)
        runs, trials = [], []
        for call in (call for call in tape.calls if call.parent is library and call.stop is not None):
            given = next(iter(entries_in(list(call.arguments.values()))), None)
            for result in entries_in(call.result) if given else ():
                assert given is not None
                is_first = result is entries_in(call.result)[0] and not GRADIENT.search(call.function_name)
                if size_of(result) == 1 and (
                    size_of(given) > 1 or is_first or COST.search(call.function_name)
                ):
                    runs.append(CostRun(result, {given: 0}))
                elif size_of(result) == size_of(given):
                    trials.append(Trial(tape, [given], [name_of(given)], [Reading(entry=result)], call.start))
        if runs and library.site:
            where = f"where {line_name(library.site)} hands them to {library.function_name}"
            away_from_zero = sorted(trials, key=lambda trial: not np.all(trial.point[0]))
            (given,) = runs[-1].parameters
            cost_alone = [Trial(tape, [given], [name_of(given)], [], library.start)]
            yield Pass(away_from_zero[:_MOST_PASSES] or cost_alone, [Cost(runs[::-1], "cost")], where, [])


def single_passes(tape: Tape) -> Iterator[Pass]:
    """Match results to parameters: by a name such as dW, or else by being a true gradient of the cost."""
    results = _results(tape)
    found: dict[Entry, Entry] = {}  # each result, and the parameter that it is the gradient of
    for result in results:
        if parameter := _by_name(result):
            found[result] = parameter
    found |= _by_value(results, [result for result in results if result not in found])

    # dZ is a gradient too, but Z is computed from the parameters.
    leaves = {p for p in set(found.values()) if len(set(sources_of(p)) & set(found.values())) == 1}
    # The gradient of the first layer's input may be computed too, but X is no parameter.
    leaves = {entry for entry in leaves if is_named(entry, _PARAMETERS)} or leaves
    seen: set[object] = set()
    for group in _grouped({result: p for result, p in found.items() if p in leaves}):
        key = frozenset(result.site for result in group.values()), any(np.any(p.value) for p in group)
        if key not in seen and len(seen) < _MOST_PASSES:
            seen.add(key)
            yield _pass(tape, group)


def _results(tape: Tape) -> list[Entry]:
    """The last value of each variable in each call, and all that is returned."""
    last: dict[tuple[Call, str], list[Entry]] = {}
    for run in tape.assignments:
        if run.target:
            last[run.scope.call, run.target] = entries_in(run.value)
    entries = (entry for given in last.values() for entry in given if entry.inputs)
    return sorted({_latest(entry) for entry in entries}, key=lambda entry: entry.index)[-300:]


def _latest(entry: Entry) -> Entry:
    while entry.next is not None:
        entry = entry.next
    return entry


def _by_name(result: Entry) -> Entry | None:
    stems = [match[1] or match[2] for name in result.names if (match := _OF_SOMETHING.match(last_word(name)))]
    call = result.scope.call
    is_returned = result in entries_in(call.result) and GRADIENT.search(call.function_name)
    if not (stems or is_returned or is_named(result, GRADIENT)):
        return None
    named = [entry for entry in sources_of(result)[:-1] if entry.names and entry.next is not result]
    for entry in named:
        if any(last_word(name).lower() == stem.lower() for name in entry.names for stem in stems):
            return entry
    if not (is_returned or is_named(result, GRADIENT)):
        return None
    fitting = [entry for entry in named if is_named(entry, _PARAMETERS) and size_of(entry) == size_of(result)]
    return fitting[0] if fitting and not is_named(result, COST) else None


def _by_value(results: list[Entry], unmatched: list[Entry]) -> dict[Entry, Entry]:
    found = {}
    costs = [entry for entry in results if size_of(entry) == 1 and _is_called_a_cost(entry)]
    for cost in costs[-_MOST_PASSES:]:
        behind = sources_of(cost)
        givens = [
            entry for entry in behind if entry.names and not _is_computed(entry) and size_of(entry) < 1e6
        ]
        try:
            nodes = graph_of([cost], givens)
        except Opaque:
            continue
        truth = true_gradients(nodes[cost]) if nodes[cost].requires_grad else {}
        for result in (entry for entry in unmatched if entry not in behind):
            for given in (given for given in givens if nodes.get(given) in truth):
                true = np.asarray(truth[nodes[given]], float)
                if np.any(true) and fit_of([value_of(result)], [true], size_of(given) > 1).right:
                    found[result] = given
    return found


def _is_called_a_cost(entry: Entry) -> bool:
    return is_named(entry, COST) or bool(COST.search(entry.scope.call.function_name))


def _is_computed(entry: Entry) -> bool:
    """Whether it comes from other named arrays. W = 0.01 * np.random.randn(3) does not."""
    return any(source.names and source.shape for source in sources_of(entry)[:-1])


def _grouped(found: dict[Entry, Entry]) -> list[dict[Entry, Entry]]:
    """The gradients of each pass, by parameter. A pass is known by its first product with a parameter."""
    groups: list[tuple[set[Entry], dict[Entry, Entry]]] = []
    for result, parameter in sorted(found.items(), key=lambda item: item[0].index):
        products = {
            entry for entry in sources_of(result) if entry.op in PRODUCTS and entry.index > parameter.index
        }
        group = next((group for group in groups if group[0] & products), None)
        if group is None:
            groups.append(group := (set(), {}))
        group[0].update(products)
        group[1][parameter] = result  # a later one is the finished one, as after dW = dW / m
    return [gradients for _, gradients in groups]


def _pass(tape: Tape, gradients: dict[Entry, Entry]) -> Pass:
    parameters, results = list(gradients), list(gradients.values())
    used = sources_of(*results)
    start = min(entry.scope.start for entry in used if not set(entry.inputs).isdisjoint(parameters))
    readings = [Reading(entry=result) for result in results]
    trial = Trial(tape, parameters, [name_of(entry) for entry in parameters], readings, start)

    # The cost may have been computed from other entries of the same names.
    versions = {entry: (1, place) for place, entry in enumerate(parameters)}
    for entry in (entry for entry in tape.entries if type(entry.kept) is int):
        for place, parameter in enumerate(parameters):
            if entry.name == parameter.name and np.array_equal(entry.kept, parameter.value):
                versions[entry] = (1, place)
    costs = find_costs(tape.entries, versions, {}, set(used))
    if not any(cost.has_a_loss for cost in costs):
        costs = find_costs(tape.entries, versions_by_name(tape, parameters, versions), {}, set(used))
    forward = {source for entry in trial.varying if entry.op not in RESHAPES for source in entry.inputs}
    others = [entry for entry in forward - {*parameters, *trial.varying} if is_named(entry, _PARAMETERS)]
    missing = [name_of(entry) for entry in others if not _is_computed(entry)]
    where = f"where {line_name(results[-1].site)} computes the gradients"
    is_in_a_loop = any(turn.loop.count == 1 for turn in turns_around(trial.varying[0].scope))
    return Pass([trial], costs, where, missing, is_in_a_loop, _repeating(results[0]))


def _repeating(result: Entry) -> Loop | None:
    """A long loop in which each turn computes this gradient afresh, and does not just add to it."""
    is_added_to = result.op == "assign" or any(set(result.names) & set(each.names) for each in result.inputs)
    for turn in turns_around(result.scope):
        is_afresh = turn.call is not result.scope.call or not is_added_to
        if (
            turn.loop.count > TRIES
            and is_afresh
            and all(each.index >= turn.start for each in _runs_of(result))
        ):
            return turn.loop
    return None


def _runs_of(result: Entry) -> list[Entry]:
    return [entry for entry in sources_of(result) if entry.site is result.site and entry.inputs]
