"""Judging one training loop. The stages run in order, so that a cause comes before its consequences."""

from dataclasses import replace

import numpy as np

from ....capture import Entry, Tape, sources_of
from ...compare.finding import MISTAKE
from ...training import Run
from . import unmoved, update_stage
from .costs import Cost, find_costs, versions_by_name, versions_in
from .data_stage import data_faults, labels_of_other_rows
from .entries import PRODUCTS, line_name, names_of, size_of, value_of
from .forward_fix import unused_parameter
from .gradients import Checked, check_gradients
from .observer import Training
from .outcome import Analysis, outcome_of
from .progress import Course, Model, cost_curve
from .readings import read_early, read_updates, with_idle_parameters
from .referee import Referee
from .steps import Carried, Step
from .training_stage import overflow, training_findings
from .trial import Trial, telling

_STEPS = {1: "one step", 2: "two steps", 3: "three steps"}
_LONGEST = 200_000  # entries after the checked steps in which a cost is looked for
# A mistake in the cost alone does not touch the training, so there is still advice to give about that.
_IN_COST = {
    "unstable-cost",
    "lost-minus",
    "swapped-terms",
    "wrong-base",
    "subtracted-penalty",
    "cost-formula",
}


def judge_loop(tape: Tape, steps: list[Step], training: Training | None = None) -> Analysis:
    first = steps[0]
    if any(_holds_many_steps(each) for each in first.parameters) and read_early(
        first.parameters, first.start
    ):
        loop = line_name(first.turn.loop.site)
        return Analysis(f"each turn of the loop on {loop} takes many steps, which check cannot tell apart")
    initial: list[Entry | None] = training.initial if training else [None] * len(first.parameters)
    trials = [_trial(tape, step, initial) for step in steps]
    trial = trials[0]
    # A short last batch has a mean of its own, and so another factor.
    trials = [replace(each, names=trial.names) for each in trials if _work_of(each) == _work_of(trial)]
    if faults := data_faults(trial):
        return Analysis(parameters=trial.names_in_order, findings=faults)

    costs = _costs(tape, steps, trials, training)
    if first.replaced:
        if found := update_stage.overwritten(trials, costs, first):
            return Analysis(parameters=trial.names_in_order, findings=[found])
        if not Referee(trials, True).agrees({}):
            return _not_followed(trial, first)
    with_idle = [with_idle_parameters(step) for step in steps]
    if len(with_idle[0].parameters) > len(first.parameters):
        wider = _trial(tape, with_idle[0], [None] * len(with_idle[0].parameters))
        return Analysis(parameters=wider.names, findings=[unused_parameter(wider, len(first.parameters))])

    checked = _check_steps(trials, costs)
    if checked.doubt and (found := unmoved.zero_steps(trials)):
        return Analysis(parameters=trial.names_in_order, findings=[found])
    result = outcome_of(
        checked, f"at {_STEPS[len(checked.referee.trials)]} of the loop on {line_name(first.turn.loop.site)}"
    )
    if first.replaced and (result.verdict != "right" or "penalty" in checked.against):
        return _not_followed(trial, first)
    if "cross-entropy" in checked.against and not result.mistakes:
        result.findings += labels_of_other_rows(trial)
    result.findings += unmoved.discarded_updates(trial, first)
    result.findings += unmoved.never_updated(trial, first)
    result.findings += update_stage.never_reset(trial, first)
    result.findings += update_stage.updated_early(trial, first)
    if training and not checked.doubt and not checked.referee.trials[0].rows:
        _add_course(result, checked, training, trials)
    if result.verdict == "right":
        result.reason = _unfollowed(trial, first)
        result.findings += update_stage.shared_factor(checked)
    return result


def _check_steps(trials: list[Trial], costs: list[Cost]) -> Checked:
    trials = _with_likeliest_rates(telling(trials), costs)
    checked = check_gradients(trials, costs, any_factor=True)
    if (checked.doubt or not checked.ruling or checked.ruling.wrong) and _has_a_changing_rate(trials):
        return check_gradients(trials[:1], costs, any_factor=True)
    return checked


def _holds_many_steps(parameter: Carried) -> bool:
    """As when an inner loop applies each step one turn late, and so was not taken for the training loop."""
    return sum(size_of(update.after) for update in parameter.updates) > 3 * size_of(parameter.old)


def _work_of(trial: Trial) -> int:
    return sum(size_of(entry) for entry in trial.varying if entry.op in PRODUCTS)


def _with_likeliest_rates(trials: list[Trial], costs: list[Cost]) -> list[Trial]:
    """Updates with different numbers may have their own rates, or one rate times a part of the gradient."""
    readings = trials[0].readings
    if len({reading.factor for reading in readings}) == 1 or not all(each.is_plain for each in readings):
        return trials
    alike = [
        replace(trial, readings=[replace(each, factor=trial.readings[0].factor) for each in trial.readings])
        for trial in trials
    ]
    referees = [Referee(alike, True, cost) for cost in costs[:1]] + [Referee(alike, True)]
    return alike if any(referee.agrees({}) for referee in referees) else trials


def _has_a_changing_rate(trials: list[Trial]) -> bool:
    """Whether each step follows a true gradient, with a factor of its own, as after a line search.

    That says nothing of single rows, whose gradient is a multiple of the row whatever the formula.
    """
    size = sum(map(size_of, trials[0].parameters))
    has_batches = size > 1 and len(trials[0].features) > size + 1 and len(trials) > 1
    is_each_right = has_batches and all(Referee([each], True).agrees({}) for each in trials)
    return is_each_right and not Referee(trials, True).agrees({})


def _not_followed(trial: Trial, step: Step) -> Analysis:
    name = trial.names[step.parameters.index(step.replaced[0])]
    return Analysis(f"{name} changes at each step, but not by a step that is added to it", trial.names)


def _trial(tape: Tape, step: Step, initial: list[Entry | None]) -> Trial:
    readings = read_updates(tape, step)
    parameters = [each.old for each in step.parameters]
    # With its memory at 0, an optimiser's step shows this step's gradient alone.
    values = {each.old: np.zeros(each.old.shape) for reading in readings for each in reading.memory}
    values |= {entry: value_of(entry) for entry in parameters if np.asarray(entry.value).dtype == np.float32}
    # A gradient of the wrong shape makes its parameter grow, and from then on it would fit.
    for entry, start in zip(parameters, initial, strict=True):
        has_grown = start is not None and size_of(start) < size_of(entry)
        if start and has_grown and (size_of(start) > 1 or _has_one_per_example(entry, tape, step)):
            values[entry] = np.resize(value_of(entry), start.shape)
    names = names_of(parameters, initial, tape.variables(step.turn, step.turn.start))
    trial = Trial(tape, parameters, names, readings, step.start, values)
    held = tuple(each.old for each in step.memory)
    return replace(trial, held=held, reads_early=bool(read_early(step.parameters, step.start)))


def _has_one_per_example(bias: Entry, tape: Tape, step: Step) -> bool:
    """Whether a bias has grown to the size of the whole batch, as it does if its gradient is not summed."""
    parameters = [each.old for each in step.parameters]
    for entry in tape.entries[step.start : step.turn.stop]:
        if entry.op == "add" and bias in entry.inputs and size_of(entry) <= size_of(bias):
            products = [source for source in entry.inputs if source is not bias]
            data = [factor for product in products for factor in product.inputs if factor not in parameters]
            is_one_feature = any(product.op == "multiply" for product in products)
            return any(
                size_of(rows) > 1 and (is_one_feature or size_of(rows) > max(rows.shape)) for rows in data
            )
    return False


def _costs(tape: Tape, steps: list[Step], trials: list[Trial], training: Training | None) -> list[Cost]:
    first = steps[0]
    used = {entry for trial in trials for entry in trial.window}
    shared = {each.old: place for place, each in enumerate(first.parameters) if each in first.discarded}
    if training:
        versions = versions_in(tape, training)
        used.update(sources_of(*(entry for entry in versions if entry.inputs), since=training.loop.start))
    else:
        versions = {
            each.old: (number, place)
            for number, step in enumerate(steps, 1)
            for place, each in enumerate(step.parameters)
        }
    start = min(entry.index for entry in (*versions, *shared))
    entries = tape.entries[: steps[-1].start + _LONGEST]
    costs = find_costs(entries[start:], versions, shared, used)
    if any(cost.has_a_loss for cost in costs):
        return costs
    others = versions_by_name(tape, trials[0].parameters, versions)
    return find_costs(entries, others, {}, used) if others else costs


def _unfollowed(trial: Trial, step: Step) -> str | None:
    """A value that the last turn trained may be a parameter, even if it was not taken for one."""
    known = {*trial.parameters, *trial.held, *trial.window}
    loop = step.turn.loop
    for entry in {source for each in trial.window for source in each.inputs} - known:
        is_from_last_turn = loop.start <= entry.index < step.turn.start
        if is_from_last_turn and any(each.op == "matmul" for each in sources_of(entry, since=loop.start)):
            where = f"{entry.name or 'a value'} on {line_name(entry.site)}"
            return f"{where} changes from step to step in a way that check cannot follow"
    return None


def _add_course(result: Analysis, checked: Checked, training: Training, trials: list[Trial]) -> None:
    """Add the history of the run, and the findings of the training stage."""
    ruling = checked.ruling
    assert ruling is not None
    step_model = Model(ruling.diagnosis.J, ruling.graph.leaves)
    model = checked.overall or step_model
    samples = training.history.samples
    curve = cost_curve(model, samples)
    values = {name: [samples[n][place] for n in curve] for place, name in enumerate(trials[0].names)}
    result.history = Run(list(curve), list(curve.values()), values)

    is_cost_alone = ruling.is_right_if_repaired and all(each.code in _IN_COST for each in result.mistakes)
    if result.mistakes and not is_cost_alone:
        return
    same_rows = all(trial.features == trials[0].features for trial in trials)
    is_steady = model is not step_model or (same_rows and training.epochs is training.loop)
    course = Course(training, trials[0], model, step_model, ruling.diagnosis.factor, curve, is_steady)
    found = training_findings(course)
    if checked.referee.climbs:
        found = [
            replace(each, message=each.message.replace("The cost", "The negative log-likelihood"))
            for each in found
        ]
    if any(each.severity == MISTAKE for each in found):  # a cost that overflows is only their consequence
        result.findings = [each for each in result.findings if each.code != "unstable-cost"]
    result.findings += found
    if checked.referee.cost or checked.overall:
        result.findings += overflow(course)
