"""The gradients are right, yet the model does not learn: the learning rate, the features or the start."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ....capture import Entry, Source, sources_of
from ....engine import operations as ops
from ....engine.graph import Line, Node
from ....engine.types import Array
from ...compare.diagnosis import forward_findings
from ...compare.finding import ADVICE, MISTAKE, Finding
from ...compare.forward.cross_entropy import CrossEntropy
from ...compare.forward.reading import before_moves, is_tracked
from ...compare.mistakes import advice_on, finding
from .entries import MOVES, PRODUCTS, last_word, listed, name_of, size_of, value_of
from .progress import Course, rate_that_works
from .readings import RATE
from .trial import Trial

_LARGE_FEATURE = 30  # in size; a standardised feature is about 1
_SLOW = 0.1  # of the first cost. A fall of less than this is slow progress


def training_findings(course: Course) -> list[Finding]:
    if found := _diverging(course):
        return [found]
    findings = list(_equal_units(course)) or list(_dead_units(course)) or list(_stalled(course))
    return findings + list(_one_class(course))


def overflow(course: Course) -> Iterator[Finding]:
    """The learner's own formula for the cost, if it gives NaN later in the run. The steps do not suffer."""
    samples = course.training.history.samples
    for updates in dict.fromkeys((min(course.curve), min(samples) + 1, max(course.curve))):
        if course.model.J.line and all(np.isfinite(value).all() for value in samples[updates]):
            J = course.model.at(samples[updates])[course.model.J]
            for found in forward_findings(J):
                if found.code == "unstable-cost":
                    yield replace(found, severity=ADVICE)
                    return


# The cost rises


def _diverging(course: Course) -> Finding | None:
    first, costs = course.costs[0], course.costs
    late = np.median(costs[len(costs) * 2 // 3 :])
    if not np.isfinite(first) or len(costs) < 3:
        return None
    if not (np.isfinite(costs[-1]) and all(np.isfinite(value).all() for value in course.end)):
        what = f"The cost starts at {first:.4g} and grows until the numbers overflow"
    elif min(late, costs[-1]) > (first + 0.05 * abs(first) if course.is_steady else 1000 * (abs(first) + 1)):
        what = f"The cost rises: it {course.went}"
    else:
        return None

    works = _smaller_rate(course)
    rate = "the learning rate" if course.rate is None else f"a learning rate of {course.rate:g}"
    trial = f" In a trial of the first steps, it fell at a rate of {works:g}." if works else ""
    features = _features(course.trial)
    large = features and features.named(features.sizes > _LARGE_FEATURE)
    if features and large and (course.rate or 0) <= 1:
        is_squashed = bool(CrossEntropy(course.model.J).logs)
        effect = "the outputs round to exactly 0 or 1" if is_squashed else "each step overshoots"
        message = (
            f"{what}. The gradients are right, but the features are too large for {rate}: {large} "
            f"{'reach' if ' and ' in large else 'reaches'} {features.sizes.max():.4g}, so {effect}. "
            f"{advice_on('feature-scale')}{trial}"
        )
        return finding("feature-scale", message, features.entry.site.line)
    message = f"{what}. The gradients are right, but {rate} is too large, so each step overshoots.{trial}"
    line, fix = _where_rate_is_set(course, works)
    return finding("learning-rate", message, line, fix=fix)


def _smaller_rate(course: Course) -> float | None:
    if not course.rate or not all(reading.is_plain for reading in course.trial.readings):
        return None
    power = np.ceil(np.log10(course.rate)) - 1
    rates = [float(f"1e{power - k:.0f}") for k in range(14)]
    works = rate_that_works(course.step_model, course.start, course.factor, rates)
    is_one_batch = course.model is not course.step_model or not course.is_steady
    return float(f"{works / 10:g}") if works and is_one_batch else works  # other rows may be steeper


def _where_rate_is_set(course: Course, works: float | None) -> tuple[Line, str | None]:
    """The place where the rate is written as a number."""
    step = course.training.steps[0]
    calls = [scope.call.called_from for scope in step.turn.chain()]
    on_the_way = [site.node for site in (*calls, step.parameters[0].new.site.statement) if site]
    found = []
    for source in reversed(course.trial.tape.watcher.sources):
        for number, rank in _numbers_in(source, course.rate):
            is_on_the_way = any(node.lineno <= number.lineno <= (node.end_lineno or 0) for node in on_the_way)
            found.append((rank - 1.5 * is_on_the_way, len(found), source, number))
    if not found:
        return course.line, None
    *_, source, number = min(found)
    text = source.lines[number.lineno - 1].encode()
    fixed = text[: number.col_offset] + f"{works or 0:g}".encode() + text[number.end_col_offset :]
    return source.line(number.lineno), fixed.decode().strip() if works else None


def _numbers_in(source: Source, rate: float | None) -> Iterator[tuple[ast.Constant, int]]:
    """Each place where this number is written. The lower its rank, the likelier it is the learning rate."""
    for parent in ast.walk(ast.parse(source.text)):
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.Constant) and type(node.value) in (int, float) and node.value == rate:
                if isinstance(parent, ast.Assign | ast.keyword):
                    name = (
                        ast.unparse(parent.targets[0]) if isinstance(parent, ast.Assign) else parent.arg or ""
                    )
                    yield node, 0 if RATE.search(last_word(name)) else 4
                else:
                    yield (
                        node,
                        2
                        if isinstance(parent, ast.Call | ast.Tuple)
                        else 3
                        if isinstance(parent, ast.arguments)
                        else 4,
                    )


# The features


@dataclass(frozen=True)
class _Features:
    entry: Entry
    table: Array  # with a column for each feature

    @property
    def sizes(self) -> Array:
        return np.abs(self.table).max(axis=0)

    def named(self, chosen: Array) -> str:
        """The chosen columns, by their labels if the table had any."""
        count = self.table.shape[1]
        tables = [entry.columns for entry in sources_of(self.entry) if entry.columns]
        labels = next((labels for labels in reversed(tables) if len(labels) == count), None)
        places = np.flatnonzero(chosen).tolist()
        if labels and isinstance(labels[0], str):
            return listed((f'"{labels[place]}"' for place in places), 5)
        if not places or count == 1:
            return name_of(self.entry) if places else ""
        return f"feature{'s' * (len(places) > 1)} {listed(map(str, places), 5)} of {name_of(self.entry)}"


def _features(trial: Trial) -> _Features | None:
    """The data that the first weights are multiplied by, as it was before the loop picked rows from it."""
    weights, varying = set(trial.parameters), {*trial.varying, *trial.parameters}
    for entry in trial.varying:
        if entry.op in MOVES | {"negative"} and not weights.isdisjoint(entry.inputs):
            weights.add(entry)
        elif entry.op in PRODUCTS and not weights.isdisjoint(entry.inputs):
            data = next((source for source in entry.inputs if source not in varying), None)
            while data and data.inputs and data.index >= trial.start and data.op in MOVES | {"negative"}:
                data = data.inputs[0]
            if data and size_of(data) > 1 and len(data.shape) <= 2:
                table = value_of(data).reshape(data.shape[0], -1)
                widths = {n for weight in trial.parameters for n in (*weight.shape, size_of(weight))}
                is_turned = table.shape[0] in widths and table.shape[1] not in widths - {1}
                return _Features(data, table.T if is_turned and table.shape[1] > 1 else table)
    return None


# The cost does not fall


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
    return [
        entry for entry in course.training.initial if entry and len(entry.shape) == 2 and size_of(entry) > 1
    ]


def _equal_units(course: Course) -> Iterator[Finding]:
    for _, outputs in _hidden_layers(course):
        if outputs.shape[1] > 1 and np.allclose(outputs, outputs[:, :1], rtol=1e-9, atol=0):
            equal = [entry for entry in _first_weights(course) if np.ptp(entry.value) == 0]
            if not equal:
                return
            start = min(equal, key=lambda entry: (min(entry.shape) == 1, entry.index))
            message = (
                f"Every weight here starts at {value_of(start).flat[0]:g}, so the {outputs.shape[1]} units of a hidden "
                f"layer get the same gradient and stay the same. The cost {course.went}. {advice_on('equal-units')}"
            )
            yield finding(
                "equal-units", message, start.site.line, severity=MISTAKE if course.fall < 0.5 else ADVICE
            )
            return


def _dead_units(course: Course) -> Iterator[Finding]:
    for hidden, outputs in _hidden_layers(course) if course.is_steady else ():
        dead = int(np.sum(~outputs.any(axis=0)))
        if dead > outputs.shape[1] / 2 and course.fall < 0.8:
            message = (
                f"By the end, {dead} of the {outputs.shape[1]} units here give 0 for every example, so no gradient "
                f"reaches them. The cost {course.went}. {advice_on('dead-units')}"
            )
            severity = MISTAKE if dead == outputs.shape[1] and course.fall < 0.5 else ADVICE
            yield finding("dead-units", message, hidden.line, severity=severity)
            return


def _stalled(course: Course) -> Iterator[Finding]:
    if course.rate == 0:
        line, _ = _where_rate_is_set(course, None)
        yield finding("learning-rate", "The learning rate is 0, so the parameters never change.", line)
    if not course.is_steady or course.fall > _SLOW or max(course.curve) < 20:
        return
    sizes = [float(np.abs(gradient).max()) for gradient in course.model.slope_at(course.start)[1]]
    weights, features = _first_weights(course), _features(course.trial)
    layers = len(list(_hidden_layers(course)))
    opening = f"The cost hardly falls: it {course.went}."
    if features and (large := features.named(features.sizes > _LARGE_FEATURE)):
        message = f"{opening} The features differ in scale: {large} reach {features.sizes.max():.4g}."
        yield finding(
            "feature-scale",
            f"{message} {advice_on('feature-scale')}",
            features.entry.site.line,
            severity=ADVICE,
        )
    elif layers and weights and 0 < (largest := max(np.abs(entry.value).max() for entry in weights)) < 0.1:
        message = (
            f"{opening} The weights start too small, at {largest:.2g} or less, so the gradients are tiny too."
        )
        yield finding(
            "small-weights", f"{message} {advice_on('small-weights')}", weights[0].site.line, severity=ADVICE
        )
    elif layers > 1 and min(sizes) < 1e-3 * max(sizes):
        name = course.trial.names[int(np.argmin(sizes))]
        message = (
            f"{opening} The gradient shrinks in each layer on its way back: that of {name} is {min(sizes):.1g} at "
            f"most. {advice_on('vanishing-gradients')}"
        )
        yield finding("vanishing-gradients", message, course.line, severity=ADVICE)
    elif features and (small := _small_features(features)):
        message = f"{opening} {small} {advice_on('feature-scale')}"
        yield finding("feature-scale", message, features.entry.site.line, severity=ADVICE)
    elif faster := _faster_rate(course):
        line, fix = _where_rate_is_set(course, faster)
        message = f"{opening} The learning rate of {course.rate:g} is small: in a trial, it also fell at {faster:g}."
        yield finding("learning-rate", message, line, severity=ADVICE, fix=fix)


def _small_features(features: _Features) -> str:
    spreads = features.table.std(axis=0)
    small = (spreads > 0) & (spreads < 0.05)
    if small.sum() < len(spreads) / 2:
        return ""
    return (
        (
            f"Its weight moves slowly when a feature hardly varies, and the standard deviation of "
            f"{features.named(small)} is {spreads[small].max():.2g} or less."
        )
        .replace("Its weight", "A weight", 1)
        .replace("when a feature", "when its feature")
    )


def _faster_rate(course: Course) -> float | None:
    if not course.rate or not all(reading.is_plain for reading in course.trial.readings):
        return None
    rates = [float(f"{course.rate * times:g}") for times in (1000, 100, 10)]
    return rate_that_works(course.step_model, course.start, course.factor, rates)


def _one_class(course: Course) -> Iterator[Finding]:
    cost = CrossEntropy(course.model.J)
    if not course.is_steady or not cost.logs or max(course.curve) < 20:
        return
    outputs = [course.at_end[node].value for node in dict.fromkeys(before_moves(log.A) for log in cost.logs)]
    if cost.is_on_softmax and outputs[0].ndim == 2:
        classes = outputs[0].argmax(axis=1 if np.allclose(outputs[0].sum(axis=1), 1) else 0)
    elif (
        cost.labels is not None
        and np.ptp(cost.labels) > 0.5
        and all(1 in (x.ndim, x.size, *x.shape) for x in outputs)
    ):
        classes = np.concatenate([np.ravel(x) for x in outputs]) > 0.5
    else:
        return
    if len(classes) >= 4 and len(np.unique(classes)) == 1:
        message = (
            f"After {max(course.curve):,} steps, the model still predicts class {int(classes[0])} for every "
            f"training example, so its accuracy is only that class's share. {advice_on('one-class')}"
        )
        yield finding("one-class", message, course.training.loop.site.line, severity=ADVICE)
