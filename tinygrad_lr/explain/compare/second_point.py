"""Checking a function again at other parameters, as several mistakes vanish or look alike at W = 0.

Right code can fail there, if it or the graph holds on to something from the first point.
"""

from typing import Any

import numpy as np

from ...engine import operations as ops
from ...engine.node import ancestors
from ..edges import data_inputs
from ..replay import replay
from .activations import SATURATED
from .anatomy import Anatomy
from .captured import holds_graph_values
from .findings import Finding, examine, unexplained
from .learner import Answer, Names
from .point import largest


def examine_twice(names: Names, function: Any) -> tuple[list[Finding], Answer, str]:
    """The findings, the answer at the first point, and why the second was left out if it was."""
    code = function.__func__ if names.is_on_recorded_object(function) else function
    held = holds_graph_values(code, names)  # before the call, which may store its arguments
    first = names.answer(function)

    def alone(reason: str) -> tuple[list[Finding], Answer, str]:
        return examine([first]), first, reason

    if held:
        return alone(f"your function reads {held} from outside its arguments")
    try:
        moved = Names(_moved(names))
    except Exception as error:  # the forward pass may well refuse parameters that we made up
        return alone(f"the forward pass raised {type(error).__name__} at others")
    second = moved.answer(function)
    if second.nodes.keys() != first.nodes.keys():
        return alone("your function returned different keys at others")
    if all(np.array_equal(first.gradients[name], second.gradients[name]) for name in first.nodes):
        return alone("your function returns the same numbers whatever they are")

    findings = examine([first, second])
    # A stale mask looks like a missing derivative, or like no known mistake.
    new = [each for finding in findings if finding.point.answer is second for each in finding.explanations]
    doubtful = unexplained(findings) or any("missing-derivative" in each.codes for each in new)
    if doubtful and _keeps_a_mask(first, second):
        return alone("the graph may hold a mask that was made for them")
    return findings, first, ""


def _moved(names: Names) -> Any:
    """The graph at random parameters, small enough that no activation saturates."""
    random = np.random.default_rng(0)
    values = {}
    for leaf in names.leaves:
        old = names.values.get(leaf, leaf.value)
        signs = np.where(old == 0, random.choice([-1, 1], leaf.shape), np.sign(old))  # log(w) stays defined
        values[leaf] = signs * random.uniform(0.2, 1, leaf.shape)
    for _ in range(6):
        J = replay(names.J, values)[names.J]
        reach = max((largest(found.Z.value) for found in Anatomy(J).activations), default=0)
        if reach <= SATURATED:
            break
        values = {leaf: value * 0.7 * SATURATED / reach for leaf, value in values.items()}
    if names.recording is None:
        return J
    return names.recording.rerun(
        {name: values[leaf].astype(leaf.dtype) for name, leaf in names.recording.wrt.items()}
    )


def _keeps_a_mask(first: Answer, second: Answer) -> bool:
    """Whether both graphs multiply or choose by one array, other than labels that multiply a log."""
    for old, new in zip(ancestors(first.J), ancestors(second.J), strict=False):
        weighs_log = any(getattr(source, "op", None) in (ops.LOG, ops.LOG1P) for source in old.inputs)
        masks = old.requires_grad and old.op in (ops.MULTIPLY, ops.DIVIDE, ops.WHERE) and not weighs_log
        if (
            masks
            and old.op is new.op
            and any(np.array_equal(x, new.operands[i]) for i, x in data_inputs(old))
        ):
            return True
    return False
