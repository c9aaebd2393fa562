"""From the tape to a verdict. The stages run in order, so that a cause comes before its consequences."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ....capture import Entry, Opaque, ReplayError, Tape, sources_of
from ....engine.graph import ancestors
from ....engine.tensor import Tensor
from ...compare.finding import ADVICE, MISTAKE, STAGES, Finding
from ...compare.mistakes import finding
from ...training import Run
from . import data_stage, update_stage
from .costs import find_costs, versions_in
from .entries import listed, names_of, size_of, value_of
from .gradients import Checked, check_gradients
from .observer import Observer, Training
from .progress import Model, cost_curve
from .readings import read_early, read_updates, scalings
from .single_pass import Pass, optimiser_passes, single_passes
from .steps import Step
from .training_stage import Course, overflow, training_findings
from .trial import Trial

_STEPS = {1: "one step", 2: "two steps", 3: "three steps"}
_MOST_TRAININGS = 6


@dataclass
class Analysis:
    reason: str | None = None  # why something could not be checked
    parameters: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    summary: str | None = None
    graph: Tensor | None = None  # the cost at one of the checked steps
    stepper_options: dict[str, object] = field(default_factory=dict)
    history: Run | None = None

    @property
    def mistakes(self) -> list[Finding]:
        return [each for each in self.findings if each.severity == MISTAKE]

    @property
    def verdict(self) -> str:
        return "wrong" if self.mistakes else "unchecked" if self.reason else "right"


@np.errstate(all="ignore")  # the findings say where numbers went non-finite
def analyse(tape: Tape, observer: Observer) -> Analysis:
    parts = list(_trainings(tape, observer))
    parts += [_guarded(_judge_pass, each) for each in optimiser_passes(tape)]
    if not parts:
        doubtful = [_guarded(_judge_steps, tape, steps) for steps in list(observer.doubtful.values())[-3:]]
        parts = [part for part in doubtful if not part.reason]
    if not parts:
        parts = [_guarded(_judge_pass, each) for each in single_passes(tape)]
    if not parts:
        return Analysis(_why_nothing(tape, observer))
    return _merged(parts)


def _guarded(judge, *args) -> Analysis:
    try:
        return judge(*args)
    except (Opaque, ReplayError) as error:
        return Analysis(str(error))


def _why_nothing(tape: Tape, observer: Observer) -> str:
    if tape.full or observer.skipped:
        return "no gradient was found in the part of the program that was short enough to follow"
    return "no gradient was found: no loop updates a parameter, and nothing that ran is a gradient of a cost"


def _trainings(tape: Tape, observer: Observer) -> Iterator[Analysis]:
    """One for each run of a training loop. A loop whose formulas are wrong is not judged again."""
    judged: list[tuple[Training, Analysis]] = []
    for training in observer.trainings[:_MOST_TRAININGS]:
        earlier = [part for other, part in judged if other.loop.site is training.loop.site]
        if not any(each.stage != "training" for part in earlier for each in part.mistakes):
            judged.append((training, _guarded(_judge_steps, tape, training.steps, training)))
    for training, part in judged:
        # People try several learning rates on purpose. It is no mistake that some are too large.
        if any(other.loop.site is training.loop.site and one.verdict == "right" for other, one in judged):
            is_tried = [each.stage == "training" or each.code == "unstable-cost" for each in part.findings]
            pairs = zip(part.findings, is_tried, strict=True)
            part.findings = [replace(each, severity=ADVICE) if tried else each for each, tried in pairs]
        yield part


def _merged(parts: list[Analysis]) -> Analysis:
    lead = min(reversed(parts), key=lambda part: ("wrong", "unchecked", "right").index(part.verdict))
    findings = {}
    for each in sorted(
        (each for part in parts for each in part.findings), key=lambda each: each.severity != MISTAKE
    ):
        findings.setdefault((each.code, each.file, each.cell, each.line), each)
    ordered = sorted(findings.values(), key=lambda each: (each.severity != MISTAKE, STAGES.index(each.stage)))
    return replace(
        lead,
        reason=None if lead.mistakes else lead.reason,
        parameters=list(dict.fromkeys(name for part in parts for name in part.parameters)),
        findings=ordered,
        summary=" ".join(dict.fromkeys(part.summary for part in parts if part.summary)) or None,
    )


# A training loop


def _judge_steps(tape: Tape, steps: list[Step], training: Training | None = None) -> Analysis:
    first = steps[0]
    initial = training.initial if training else [None] * len(first.parameters)
    names = names_of([each.old for each in first.parameters], initial)
    trials = [_trial(tape, step, names, initial) for step in steps]
    trial = trials[0]
    if found := list(data_stage.nan_in_data(trial)) or list(data_stage.cut_to_integers(trial)):
        return Analysis(parameters=names, findings=found)

    used = {entry for each in trials for entry in each.window}
    shared = {each.old: place for place, each in enumerate(first.parameters) if each in first.discarded}
    if training:
        versions, start = (
            versions_in(tape, training),
            min(entry.index for entry in (*initial, *used) if entry),
        )
        used.update(sources_of(*(entry for entry in versions if entry.inputs), since=training.loop.start))
    else:
        olds = [
            (n, place, each.old)
            for n, step in enumerate(steps, 1)
            for place, each in enumerate(step.parameters)
        ]
        versions, start = {old: (n, place) for n, place, old in olds}, first.turn.loop.start
    costs = find_costs(tape.entries[start : steps[-1].start + 200_000], versions, shared, used)

    checked = check_gradients(_telling(trials), costs, any_factor=True)
    where = f"at {_STEPS[len(steps)]} of the loop on line {first.turn.loop.site.line.number}"
    result = _result(checked, where)
    if first.replaced and not any(each.fix for each in result.mistakes) and result.verdict != "right":
        name = names[first.parameters.index(first.replaced[0])]
        return Analysis(f"{name} changes at each step, but not by adding or subtracting a step", names)
    result.findings += update_stage.discarded_updates(trial, first)
    result.findings += update_stage.never_reset(trial, first)
    result.findings += update_stage.updated_early(trial, first) if trial.reads_early else ()
    result.findings += update_stage.never_updated(trial, first)
    if training and checked.ruling and not checked.doubt:
        _add_course(result, checked, training, trials)
    if result.verdict == "right":
        result.reason = _unfollowed(trial, first)
        result.findings += _shared_factor(checked)
    return result


def _trial(tape: Tape, step: Step, names: list[str], initial: list[Entry | None]) -> Trial:
    readings = read_updates(tape, step)
    parameters = [each.old for each in step.parameters]
    # With its memory at 0, an optimiser's step shows this step's gradient alone.
    values = {each.old: np.zeros(each.old.shape) for reading in readings for each in reading.memory}
    values |= {entry: value_of(entry) for entry in parameters if np.asarray(entry.value).dtype == np.float32}
    for entry, start in zip(parameters, initial, strict=True):
        if start and size_of(start) < size_of(entry) and _has_one_per_example(entry, tape, step):
            values[entry] = np.resize(value_of(entry), start.shape)
    held = tuple(each.old for each in step.memory)
    return Trial(
        tape,
        parameters,
        names,
        readings,
        step.start,
        values,
        held,
        bool(read_early(step.parameters, step.start)),
    )


def _has_one_per_example(parameter: Entry, tape: Tape, step: Step) -> bool:
    """Whether a bias has grown to the size of the whole batch, as it does if its gradient is not summed."""
    for entry in tape.entries[step.start : step.turn.stop]:
        if entry.op == "add" and parameter in entry.inputs and size_of(entry) <= size_of(parameter):
            factors = [
                factor for source in entry.inputs if source is not parameter for factor in source.inputs
            ]
            is_batch = [len(factor.shape) == 2 and min(factor.shape) > 1 for factor in factors]
            olds = [each.old for each in step.parameters]
            return any(batch and factor not in olds for batch, factor in zip(is_batch, factors, strict=True))
    return False


def _unfollowed(trial: Trial, step: Step) -> str | None:
    """A value that the loop changes, and that was not taken for a parameter, may be one all the same."""
    known = {each.old for each in step.parameters + step.memory}
    varying = set(trial.varying)
    for entry in (source for each in trial.window for source in each.inputs if source not in known):
        if step.turn.loop.start <= entry.index < step.turn.start and entry not in varying and entry.inputs:
            earlier = sources_of(entry, since=step.turn.loop.start)
            if any(each.op in ("matmul", "exp") for each in earlier) and entry not in trial.window:
                return f"{entry.name or 'a value'} on line {entry.site.line.number} changes from step to step in a way that check cannot follow"
    return None


def _add_course(result: Analysis, checked: Checked, training: Training, trials: list[Trial]) -> None:
    ruling = checked.ruling
    assert ruling is not None
    step_model = Model(ruling.diagnosis.J, ruling.graph.leaves)
    model = checked.overall or step_model
    is_full_batch = (
        all(trial.features == trials[0].features for trial in trials) and training.epochs is training.loop
    )
    samples = training.history.samples
    curve = cost_curve(model, samples)
    values = {name: [samples[n][place] for n in curve] for place, name in enumerate(trials[0].names)}
    result.history = Run(list(curve), list(curve.values()), values)

    # A mistake in the cost alone does not touch the training, so there is still advice to give.
    if not result.mistakes or (
        ruling.is_right_if_repaired and all(each.code in _IN_COST for each in result.mistakes)
    ):
        steady = is_full_batch or model is not step_model
        course = Course(training, trials[0], model, step_model, ruling.diagnosis.factor, curve, steady)
        found = training_findings(course)
        causes = [each for each in found if each.stage == "training" and each.severity == MISTAKE]
        if causes:  # a cost that overflows is only their consequence
            result.findings = [each for each in result.findings if each.code != "unstable-cost"]
        if checked.referee.cost or checked.overall:
            found += overflow(course)
        result.findings += found


_IN_COST = (
    "unstable-cost",
    "lost-minus",
    "swapped-terms",
    "wrong-base",
    "subtracted-penalty",
    "cost-formula",
)


def _shared_factor(checked: Checked) -> Iterator[Finding]:
    """One factor on every gradient only changes the learning rate."""
    trial, ruling = checked.referee.trials[0], checked.ruling
    reading = trial.readings[0]
    if not (ruling and checked.referee.cost and reading.is_plain and reading.rate and reading.update):
        return
    factor, varying = ruling.diagnosis.factor, set(trial.varying)
    named = [
        entry for each in reading.update.updates[:1] for entry in scalings(each.step, varying) if entry.name
    ]
    if named and abs(factor - 1) > 1e-3:
        times = f"{factor:.4g} times" if factor > 1 else f"1/{1 / factor:.4g} of"
        message = (
            f"Every step uses {times} the gradient of {checked.against}. That is the same as another learning "
            "rate, so it does no harm here, but a check of the gradient itself would fail."
        )
        yield finding("common-factor", message, named[0].site.line, severity=ADVICE)


# No loop


def _judge_pass(found: Pass) -> Analysis:
    if not found.trials:
        return _cost_alone(found)
    trial = found.trials[0]
    if findings := list(data_stage.nan_in_data(trial)) or list(data_stage.cut_to_integers(trial)):
        return Analysis(parameters=trial.names, findings=findings)
    result = _result(check_gradients(_telling(found.trials), found.costs, any_factor=False), found.where)
    if found.missing and not result.reason:
        result.reason = f"no gradient was found for {listed(found.missing)}"
    return result


def _cost_alone(found: Pass) -> Analysis:
    run = found.costs[0].runs[0]
    (parameter,) = run.parameters
    trial = Trial(parameter.scope.call and None, [parameter], [parameter.name or "x"], [], parameter.index)
    return Analysis("the optimiser is given no gradient, so there is none to check")


def _telling(trials: list[Trial]) -> list[Trial]:
    """The steps, at values where a mistake would show: many vanish near zero, or drown in large numbers."""
    trials = [each.calmed() for each in trials]
    if max(np.abs(value).max() for value in trials[0].point) < 0.05 and not trials[0].has_branches:
        return [trials[0].nudged(), *trials[:2]]
    return trials


def _result(checked: Checked, where: str) -> Analysis:
    names, ruling = checked.referee.trials[0].names, checked.ruling
    if checked.doubt or ruling is None:
        return Analysis(checked.doubt, names)
    if checked.referee.cost:
        summary = f"Checked {listed(names)} against {checked.against}, {where}."
    else:
        summary = f"Checked {listed(names)} against {checked.against}, {where}. That is the standard cost that fits the steps."
    result = Analysis(None, names, list(checked.findings), summary, Tensor.of(ruling.diagnosis.J))
    in_graph = set(ancestors(ruling.diagnosis.J))
    first = next((each for each in result.mistakes if each.node in in_graph), None)
    if first is not None and first.stage == "forward":
        result.stepper_options = {"start_at": first.node, "start_phase": "forward", "note": first.message}
    elif first is not None:
        pairs = zip(ruling.graph.leaves, ruling.gradients, strict=True)
        learner = {
            leaf: x / ruling.diagnosis.factor
            for leaf, x in pairs
            if leaf in in_graph and x.shape == leaf.shape
        }
        result.stepper_options = {"start_at": first.node, "note": first.message, "learner": learner}
    return result
