"""Diagnosing a program that computes no cost, against the standard cost that its steps descend."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from ...engine.evaluator import DEFAULT, using
from ...engine.graph import Node
from ...engine.tensor import Tensor
from ...engine.types import Array, Shape, Value
from .backward.grades import Grade
from .backward.point import RIGHT, WRONG, aligned
from .diagnosis import Diagnosis, Hypothesis, diagnose
from .factor import steady_ratios
from .sample import Sample
from .standard_costs import StandardCost, standard_costs

Step = tuple[dict[Node, Array], Sequence[Node]]  # each parameter's gradient, and the nodes they came from
_MOST_COSTS = 6

_PENALTIES: dict[str, tuple[Callable[[Value], Value], Callable[[Array], Array]]] = {  # and their derivatives
    "L2": (lambda W: W**2 / 2, lambda W: W),
    "L1": (np.abs, np.sign),
}


@np.errstate(all="ignore")
def diagnose_without_cost(steps: Sequence[Step]) -> tuple[StandardCost, Diagnosis] | None:
    """The standard cost that the gradients descend, or else the nearest, with the diagnosis against it."""
    candidates = []
    for name, samples in _candidates(steps):
        candidates.append(_with_fitted_penalty(name, _as_mean_if_it_is(samples)))
        if not Hypothesis(candidates[-1][1], any_factor=True).not_right:  # this takes no search
            candidates = candidates[-1:]
            break
    tried = []
    for name, samples in candidates:
        diagnosis = diagnose(samples, any_factor=True)
        # The learner takes no logs, so what they would do to them is beside the point.
        diagnosis.findings = [found for found in diagnosis.findings if not found.code.endswith("-cost")]
        tried.append((StandardCost(name, samples[0].J), diagnosis))
        if not _distance(diagnosis)[0]:
            break
    return min(tried, key=lambda each: _distance(each[1]), default=None)


def _candidates(steps: Sequence[Step]) -> Iterator[tuple[str, list[Sample]]]:
    """Each cost that every step has."""
    offered = []
    for _, nodes in steps:
        costs = reversed(list(islice(standard_costs(nodes), _MOST_COSTS)))
        offered.append({(cost.name, cost.origin): cost.J for cost in costs})
    for key in reversed(offered[0]):
        if all(key in costs for costs in offered):
            yield key[0], [Sample(costs[key], step[0]) for costs, step in zip(offered, steps, strict=True)]


def _distance(diagnosis: Diagnosis) -> tuple[int, int, int]:
    """How far the steps are from this cost. Where nothing explains them, the likelier cost comes first."""
    not_right = sum(grade.status != RIGHT for grade in diagnosis.grades)
    if any(grade.status == WRONG and not _has_one_cause(grade) for grade in diagnosis.grades):
        return not_right, 1, 0
    return not_right, 0, len(diagnosis.findings)


def _has_one_cause(grade: Grade) -> bool:
    """Two slips, on a cost that we only guessed, can make up too much."""
    return bool(grade.explanations) and len(set(grade.explanations[0].codes)) == 1


def _as_mean_if_it_is(samples: list[Sample]) -> list[Sample]:
    """With the cost as a mean, if some gradient is one. Then a 1/m that another lacks can be named."""
    counts = {n for total in samples[0].graph.totals for n in (total.count, *total.axes)}
    for ratio in steady_ratios(samples):
        for m in counts:
            if np.isclose(m * abs(ratio), (1, 2), rtol=1e-3).any():
                return [_with_cost(sample, Tensor.of(sample.J) / m) for sample in samples]
    return samples


def _with_cost(sample: Sample, cost: Tensor) -> Sample:
    return Sample(cost.named("J").node, sample.gradients)


def _with_fitted_penalty(name: str, samples: list[Sample]) -> tuple[str, list[Sample]]:
    """The cost with the L2 or L1 term that the gradients have in them, if they have one."""
    for kind, (penalty, derivative) in _PENALTIES.items():
        fits = {key: _strength(samples, key, derivative) for key in samples[0].nodes}
        if strengths := {key: fit for key, fit in fits.items() if fit is not None}:
            penalised = []
            with using(DEFAULT):
                for sample in samples:
                    terms = (
                        np.sum(fit * penalty(Tensor.of(sample.nodes[key]))) for key, fit in strengths.items()
                    )
                    penalised.append(_with_cost(sample, sum(terms, Tensor.of(sample.J))))
            return f"{name} with an {kind} penalty", penalised
    return name, samples


def _strength(samples: list[Sample], key: str, derivative: Callable[[Array], Array]) -> Array | None:
    """The λ of yours = factor * (right + λ * derivative), if one above 0 fits."""
    nodes = [sample.nodes[key] for sample in samples]
    given = [aligned(np.asarray(sample.gradients[sample.nodes[key]]), nodes[0].shape) for sample in samples]
    if any(gradient is None for gradient in given):
        return None
    yours = np.ravel(np.array(given))
    right = np.ravel([sample.right(sample.nodes[key]) for sample in samples])
    if yours.size <= 2 or not np.isfinite([yours, right]).all():
        return None
    for mask in _penalised_entries(nodes[0].shape):
        slope = np.ravel([derivative(node.value) * mask for node in nodes])
        factor, decay = np.linalg.lstsq(np.stack([right, slope], axis=1), yours, rcond=None)[0]
        size, left = np.abs(decay * slope).max(), np.abs(factor * right + decay * slope - yours).max()
        whole = np.abs(yours).max()
        if factor > 0 and decay > 0 and size > 1e-7 * whole and left < min(1e-3 * size, 1e-6 * whole):
            return decay / factor * mask
    return None


def _penalised_entries(shape: Shape) -> Iterator[Array]:
    """All of them, or all but the first or the last row or column, which is then the bias."""
    yield np.ones(())
    for axis, length in enumerate(shape):
        for end in (0, -1) if length > 1 else ():
            mask = np.ones(shape)
            np.moveaxis(mask, axis, 0)[end] = 0
            yield mask
