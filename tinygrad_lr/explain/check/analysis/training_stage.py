"""The gradients are right, yet the model does not learn: the learning rate, the features or the start.

These are mistakes if the cost rises, overflows or cannot fall. Slow progress gets advice.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....capture import Entry
from ....engine import operations as ops
from ....engine.graph import Line, Node
from ....engine.types import Array
from ...compare.diagnosis import forward_findings
from ...compare.finding import ADVICE, MISTAKE, Finding
from ...compare.forward.cross_entropy import CrossEntropy
from ...compare.forward.reading import before_moves, is_tracked
from ...compare.mistakes import advice_on, finding
from .entries import size_of, value_of
from .features import features_of
from .learning_rate import larger_rate, smaller_rate, where_rate_is_set
from .progress import Course

_SLOW = 0.1  # a fall of less than this share of the first cost
_FEWEST_STEPS = 20  # a shorter run is only a test


def training_findings(course: Course) -> list[Finding]:
    if found := _diverging(course):
        return [found]
    if course.rate == 0:
        line, _ = where_rate_is_set(course, None)
        return [finding("learning-rate", "The learning rate is 0, so the parameters never change.", line)]
    return list(_equal_units(course)) or list(_dead_units(course)) or list(_slow_progress(course))


def overflow(course: Course) -> Iterator[Finding]:
    """The learner's own formula for the cost, if it gives NaN later in the run. The steps do not suffer."""
    samples = course.training.history.samples
    for updates in (min(samples) + 1, max(samples)):
        if all(np.isfinite(value).all() for value in samples[updates]):
            findings = forward_findings(course.model.at(samples[updates])[course.model.J])
            yield from (replace(each, severity=ADVICE) for each in findings if each.code == "unstable-cost")


def _diverging(course: Course) -> Finding | None:
    first, costs = course.costs[0], course.costs
    if not np.isfinite(first) or len(costs) < 3:
        return None
    late = min(costs[-1], float(np.median(costs[len(costs) * 2 // 3 :])))
    # The cost of one batch goes up and down in any run.
    limit = first + 0.05 * abs(first) if course.is_steady else 1000 * (abs(first) + 1)
    if not (np.isfinite(costs[-1]) and all(np.isfinite(value).all() for value in course.end)):
        what = f"The cost starts at {first:.4g} and grows until the numbers overflow"
    elif late > limit and course.step_model.cost_at(course.end) > course.step_model.cost_at(course.start):
        what = f"The cost rises: it {course.went}"
    else:
        return None

    works = smaller_rate(course)
    rate = "the learning rate" if course.rate is None else f"a learning rate of {course.rate:g}"
    trial = f" In a trial of the first steps, the cost fell at a rate of {works:g}." if works else ""
    features = features_of(course.trial)
    if features and (large := features.too_large()) and (course.rate or 0) <= 1:
        has_logs = bool(CrossEntropy(course.model.J).logs)
        effect = "the probabilities round to exactly 0 or 1" if has_logs else "each step overshoots"
        message = f"{what}. The gradients are right, but the features are too large for {rate}: {large}, "
        return finding(
            "feature-scale", f"{message}so {effect}. {advice_on('feature-scale')}{trial}", features.line
        )
    line, fix = where_rate_is_set(course, works)
    message = f"{what}. The gradients are right, but {rate} is too large, so each step overshoots.{trial}"
    return finding("learning-rate", message, line, fix=fix)


def _hidden_layers(course: Course) -> Iterator[tuple[Node, Array]]:
    """The output of each hidden layer at the end of the run, with a column for each unit."""
    for node in course.model.nodes:
        if node.op is ops.MATMUL and all(map(is_tracked, node.inputs)):
            sides = [side for side, source in enumerate(node.inputs) if before_moves(source).op is not None]
            if len(sides) == 1 and node.inputs[sides[0]].value.ndim in (1, 2):
                hidden = node.inputs[sides[0]]
                outputs = course.at_end[hidden].value
                yield hidden, np.atleast_2d(outputs.T if sides[0] else outputs)


def _first_weights(course: Course) -> list[Entry]:
    """The matrices that the run started from. A bias may be among them, so the wide ones come first."""
    starts = [entry for entry in course.training.initial if entry and len(entry.shape) == 2]
    return sorted(starts, key=lambda entry: (size_of(entry) == max(entry.shape), entry.index))


def _equal_units(course: Course) -> Iterator[Finding]:
    constant = [entry for entry in _first_weights(course)[:1] if np.ptp(entry.value) == 0]
    widths = [
        outputs.shape[1]
        for _, outputs in (_hidden_layers(course) if constant else ())
        if outputs.shape[1] > 1 and np.allclose(outputs, outputs[:, :1], rtol=1e-9, atol=0)
    ]
    if widths:
        message = (
            f"Every weight here starts at {value_of(constant[0]).flat[0]:g}, so the {widths[0]} units of a "
            f"hidden layer get the same gradient, and stay the same. The cost {course.went}. "
        )
        severity = MISTAKE if course.fall < 0.5 or not course.is_steady else ADVICE
        yield finding(
            "equal-units", message + advice_on("equal-units"), constant[0].site.line, severity=severity
        )


def _dead_units(course: Course) -> Iterator[Finding]:
    for hidden, outputs in _hidden_layers(course) if course.is_steady else ():
        dead, units = int(np.sum(~outputs.any(axis=0))), outputs.shape[1]
        if dead > units / 2 and course.fall < 0.8:
            message = (
                f"By the end, {dead} of the {units} units here give 0 for every example, so no gradient "
                f"reaches them. The cost {course.went}. {advice_on('dead-units')}"
            )
            severity = MISTAKE if dead == units and course.fall < 0.5 else ADVICE
            yield finding("dead-units", message, hidden.line, severity=severity)
            return


class _Cause(NamedTuple):
    code: str
    says: str  # completes "It learns slowly because ..."
    line: Line
    fix: str | None = None


def _slow_progress(course: Course) -> Iterator[Finding]:
    if not course.is_steady or max(course.curve) < _FEWEST_STEPS:
        return
    only_class = _only_class(course)
    cause = next(_causes_of_slowness(course), None) if course.fall < _SLOW or only_class is not None else None
    why = f" It learns slowly because {cause.says}. {advice_on(cause.code)}".rstrip() if cause else ""
    if only_class is not None:
        message = (
            f"The model still predicts class {only_class} for every training example, so its accuracy is "
            f"only that class's share. The cost {course.went}.{why}"
        )
        line = cause.line if cause else course.training.loop.site.line
        yield finding("one-class", message, line, severity=ADVICE, fix=cause.fix if cause else None)
    elif cause and max(course.curve) >= 5 * _FEWEST_STEPS:
        message = f"The cost hardly falls: it {course.went}.{why}"
        yield finding(cause.code, message, cause.line, severity=ADVICE, fix=cause.fix)


def _causes_of_slowness(course: Course) -> Iterator[_Cause]:
    features, weights = features_of(course.trial), _first_weights(course)
    layers = len(list(_hidden_layers(course)))
    if features and (large := features.too_large()):
        yield _Cause("feature-scale", f"the features are not scaled: {large}", features.line)
    if layers and weights and 0 < (largest := max(np.abs(entry.value).max() for entry in weights)) < 0.1:
        says = f"the weights start too small, at {largest:.2g} or less, so the gradients are tiny too"
        yield _Cause("small-weights", says, weights[0].site.line)
    sizes = [float(np.abs(gradient).max()) for gradient in course.model.slope_at(course.start)[1]]
    if layers > 1 and min(sizes) < 1e-3 * max(sizes):
        name = course.trial.names[int(np.argmin(sizes))]
        says = (
            f"the gradient shrinks in each layer on its way back: that of {name} is at most {min(sizes):.1g}"
        )
        yield _Cause("vanishing-gradients", says, course.line)
    if features and (flat := features.too_flat()):
        yield _Cause("feature-scale", f"the features hardly vary: {flat}", features.line)
    if faster := larger_rate(course):
        says = f"the learning rate of {course.rate:g} is small: in a trial, the cost also fell at {faster:g}"
        yield _Cause("learning-rate", says, *where_rate_is_set(course, faster))


def _only_class(course: Course) -> int | None:
    """The class that the trained model gives to every example, if there is one."""
    cost = CrossEntropy(course.model.J)
    nodes = dict.fromkeys(before_moves(log.A) for log in cost.logs)
    outputs = [course.at_end[node].value for node in nodes if node in course.at_end]
    if not outputs:
        return None
    if cost.is_on_softmax and outputs[0].ndim == 2:
        classes = outputs[0].argmax(axis=1 if np.allclose(outputs[0].sum(axis=1), 1) else 0)
    elif cost.labels is not None and np.ptp(cost.labels) > 0.5 and np.squeeze(outputs[0]).ndim < 2:
        classes = np.concatenate([np.ravel(each) for each in outputs]) > 0.5
    else:
        return None
    return int(classes[0]) if len(classes) >= 4 and np.all(classes == classes[0]) else None
