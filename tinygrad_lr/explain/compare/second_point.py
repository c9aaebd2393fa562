"""Checking a function again at other parameters, as several mistakes vanish or look alike at W = 0.

Right code can fail there, if it or the graph holds on to something from the first point.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine import operations as ops
from ...engine.node import ancestors
from ..replay import replay
from .anatomy import Anatomy
from .captured import holds_graph_values
from .edges import data_inputs
from .findings import Finding, examine, unexplained
from .learner import Answer, Names
from .point import INHERITED, WRONG, largest

_UNSATURATED = 4  # the largest input to an activation that the second point should have


def examine_twice(names: Names, function: Callable[..., Any]) -> tuple[list[Finding], Answer, str]:
    """The findings, the answer at the first point, and why the second was left out if it was."""
    holds = holds_graph_values(function, names)  # before the call, which may store its arguments
    first = names.answer(function)
    try:
        moved = Names(_moved(names))
    except Exception as error:  # the forward pass may well refuse parameters that we made up
        return examine([first]), first, f"the forward pass raised {type(error).__name__} there"
    doubt = f"your function reads {holds} from outside its arguments" if holds else ""
    try:
        second = moved.answer(function)
    except Exception:
        if not doubt:
            raise
        return examine([first]), first, doubt
    if second.nodes.keys() != first.nodes.keys():
        return examine([first]), first, "your function returned other gradients there"

    findings = examine([first, second])
    if not _failures(findings):
        return findings, first, doubt
    if not holds and not _keeps_a_mask(first, second):
        return findings, first, ""
    # Under doubt, a failure there counts only if it has a cause that the stale values cannot fake.
    fakes = {"missing-derivative"} if not holds else None
    new = [finding for finding in _failures(findings) if finding.point.answer is second]
    codes = {code for finding in new for each in finding.explanations for code in each.codes}
    if not unexplained(findings) and not (new and (fakes is None or codes & fakes)):
        return findings, first, ""
    return (
        examine([first]),
        first,
        doubt or "the graph holds an array that may be a mask made for the first point",
    )


def _failures(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.status in (WRONG, INHERITED)]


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
        if reach <= _UNSATURATED:
            break
        values = {leaf: value * 0.7 * _UNSATURATED / reach for leaf, value in values.items()}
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
