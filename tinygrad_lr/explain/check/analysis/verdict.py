"""From the tape to a verdict: judge each training loop, or else each gradient computed without one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ....capture import Opaque, ReplayError, Tape
from ...compare.diagnosis import forward_findings
from ...compare.finding import ADVICE
from .data_stage import data_faults, refused_floats
from .entries import line_name, listed
from .gradients import NO_PREDICTION, check_gradients
from .loops import judge_loop
from .observer import TRIES, Observer, Training
from .outcome import Analysis, merged, outcome_of
from .single_pass import Pass, optimiser_passes, single_passes
from .trial import telling
from .unmoved import never_moved

_MOST_TRAININGS = 6


@np.errstate(all="ignore")  # the findings say where numbers went non-finite
def analyse(tape: Tape, observer: Observer) -> Analysis:
    if findings := list(refused_floats(tape)):
        return Analysis(findings=findings)
    parts = list(_trainings(tape, observer.trainings[:_MOST_TRAININGS]))
    # X[:, j] = (X[:, j] - mean) / std looks like an update too. But it predicts nothing, and comes first.
    while len(parts) > 1 and parts[0].reason == NO_PREDICTION and not parts[0].mistakes:
        del parts[0]
    parts += [_or_unchecked(partial(_judge_pass, each)) for each in optimiser_passes(tape)]

    # A loop that replaces a value at each turn may be training with a broken update, or something else.
    long_enough = [steps for steps in observer.doubtful.values() if steps[0].turn.loop.count > TRIES + 1]
    doubtful = [_or_unchecked(partial(judge_loop, tape, steps)) for steps in long_enough[-3:]]
    parts += [part for part in doubtful if not part.reason]

    if not parts and tape.full:
        return Analysis("the program takes too many operations to follow; check it on a few hundred rows")
    if not parts:
        parts = [_or_unchecked(partial(_judge_pass, each)) for each in single_passes(tape)]
        parts += [part for part in doubtful if part.parameters][:1]
    if parts:
        return merged(parts)
    if observer.skipped:
        return Analysis("no gradient was found in the part of the program that was short enough to follow")
    return Analysis("no gradient was found: no loop updates a parameter, and no value is a cost's gradient")


def _or_unchecked(judge: Callable[[], Analysis]) -> Analysis:
    try:
        return judge()
    except (Opaque, ReplayError) as error:
        return Analysis(str(error))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:  # a program can do anything
        return Analysis(f"check could not follow this program ({type(error).__name__}: {error})")


def _trainings(tape: Tape, trainings: list[Training]) -> Iterator[Analysis]:
    """One for each run of a training loop. A loop whose formulas are wrong is not judged again."""
    by_loop: dict[object, list[Analysis]] = {}
    for training in trainings:
        shapes = tuple(each.old.shape for each in training.steps[0].parameters)
        runs = by_loop.setdefault((training.loop.site, shapes), [])
        mistakes = [each for others in by_loop.values() for run in others for each in run.mistakes]
        if not runs or all(each.stage == "training" for each in mistakes):
            runs.append(_or_unchecked(partial(judge_loop, tape, training.steps, training)))
    for runs in by_loop.values():
        # People try several learning rates on purpose. It is no mistake that some are too large.
        has_a_good_run = any(run.verdict == "right" for run in runs)
        for run in runs:
            if has_a_good_run and run.reason:
                continue
            for place, each in enumerate(run.findings if has_a_good_run else ()):
                if each.code in ("learning-rate", "unstable-cost"):
                    run.findings[place] = replace(each, severity=ADVICE)
            yield run


def _judge_pass(found: Pass) -> Analysis:
    trial = found.trials[0]
    if faults := data_faults(trial):
        return Analysis(parameters=trial.names, findings=faults)
    if not trial.readings:
        findings = forward_findings(trial.cost_graph(found.costs[0].runs[0], {})[0])
        return Analysis("SciPy is given no gradient, so there is none to check", trial.names, findings)
    checked = check_gradients(telling(found.trials), found.costs, any_factor=found.is_in_a_loop)
    result = outcome_of(checked, found.where)
    if found.missing and not result.reason:
        result.reason = f"no gradient was found for {listed(found.missing)}"
    if found.loop and not result.reason:
        result.findings += never_moved(trial, found.loop)
        result.reason = f"the loop on {line_name(found.loop.site)} has an update that check cannot follow"
    return result
