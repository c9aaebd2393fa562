"""Trying other learning rates, and finding the line that sets the learner's."""

import ast
import time
from collections.abc import Iterator

import numpy as np

from ....capture import Source
from ....engine.graph import Line
from .entries import last_word
from .progress import Course
from .readings import RATE

_SECONDS = 2  # of the processor's time, for all the rates together
_TRIAL_STEPS = 25


def smaller_rate(course: Course) -> float | None:
    if not course.rate:
        return None
    power = int(np.ceil(np.log10(course.rate))) - 1
    works = _first_that_works(course, [float(f"1e{power - k}") for k in range(14)])
    is_one_batch = course.model is not course.step_model or not course.is_steady
    return float(f"{works / 10:g}") if works and is_one_batch else works  # other rows may be steeper


def larger_rate(course: Course) -> float | None:
    if not course.rate or course.model is not course.step_model:
        return None
    return _first_that_works(course, [float(f"{course.rate * times:g}") for times in (1000, 100, 10)])


def _first_that_works(course: Course, rates: list[float]) -> float | None:
    """The first of these rates at which the cost falls at every step of a short trial of plain descent."""
    if not all(reading.is_plain for reading in course.trial.readings):
        return None
    deadline = time.process_time() + _SECONDS
    for rate in rates:
        values, last = course.start, np.inf
        for _ in range(_TRIAL_STEPS):
            cost, gradients = course.step_model.slope_at(values)
            if time.process_time() > deadline:
                return None
            if not cost <= last + 1e-12 * abs(last):
                break
            steps = (rate * course.factor * gradient for gradient in gradients)
            values = [np.resize(x, step.shape) - step for x, step in zip(values, steps, strict=True)]
            last = cost
        else:
            return rate
    return None


def where_rate_is_set(course: Course, better: float | None) -> tuple[Line, str | None]:
    """The line on which the rate is written as a number, and that line with the better rate."""
    step = course.training.steps[0]
    calls = [scope.call.called_from for scope in step.turn.chain()]
    on_the_way = [site for site in (*calls, step.parameters[0].new.site.statement) if site]
    found: list[tuple[float, int, Source, ast.Constant]] = []
    for source in course.trial.tape.watcher.sources:
        spans = [site.node for site in on_the_way if site.source is source]
        for number, rank in _numbers_in(source, course.rate):
            is_on_the_way = any(node.lineno <= number.lineno <= (node.end_lineno or 0) for node in spans)
            found.append((rank - 2.5 * is_on_the_way, len(found), source, number))
    if not found:
        return course.line, None
    *_, source, number = min(found)
    text = source.lines[number.lineno - 1].encode()
    fixed = text[: number.col_offset] + f"{better or 0:g}".encode() + text[number.end_col_offset :]
    return source.line(number.lineno), fixed.decode().strip() if better else None


def _numbers_in(source: Source, rate: float | None) -> Iterator[tuple[ast.Constant, int]]:
    """Each place where this number is written. The lower its rank, the likelier it is the learning rate."""
    for parent in ast.walk(ast.parse(source.text)):
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.Constant) and type(node.value) in (int, float) and node.value == rate:
                yield node, _rank_in(parent)


def _rank_in(parent: ast.AST) -> int:
    match parent:
        case ast.Assign([target, *_]) if RATE.search(last_word(ast.unparse(target))):
            return 0
        case ast.keyword(str(name)) if RATE.search(name):
            return 0
        case ast.Call() | ast.Tuple():
            return 2
        case ast.arguments():  # a default
            return 3
    return 4
