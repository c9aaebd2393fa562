"""Choosing the cost that some steps should be held against, and checking their gradients."""

import re
from dataclasses import dataclass, field, replace

from ....capture import Opaque, ReplayError
from ....engine.graph import Node
from ...compare.diagnosis import forward_findings
from ...compare.finding import ADVICE, MISTAKE, Finding
from ...compare.forward.weights import penalties
from ...compare.mistakes import finding
from ...compare.standard_costs import cost_kind
from ...compare.structure import Structure
from .blame import blame
from .costs import CERTAIN, UNLIKELY, Cost
from .entries import listed
from .referee import Referee, Ruling
from .search import is_ascent
from .trial import Trial

_MOST_COSTS = 5


@dataclass
class Checked:
    referee: Referee
    ruling: Ruling | None = None
    findings: list[Finding] = field(default_factory=list)
    doubt: str | None = None  # why the gradients could not be checked
    overall_cost: Node | None = None  # the learner's cost, if it is on other rows than a step
    overall_leaves: list[Node] = field(default_factory=list)

    @property
    def against(self) -> str:
        cost = self.referee.cost
        if cost is not None:
            name = cost.name if cost.name == "the cost" else f"`{cost.name}`"
            return f"{name} (line {cost.entry.site.line.number})"
        assert self.ruling is not None
        return f"the {self.ruling.standard_cost}"


def check_gradients(trials: list[Trial], costs: list[Cost], any_factor: bool) -> Checked:
    referees = [each for cost in costs[:_MOST_COSTS] if (each := _referee(trials, cost, any_factor))]
    for referee in referees:
        assert referee.cost is not None
        if referee.agrees({}) and (referee.cost.has_a_loss or _kind_of(referee)):
            return _checked(referee, [])

    meant = [each for each in referees if each.cost and each.cost.likeness != UNLIKELY]
    own = next((each for each in meant if each.has_same_rows), None)
    standard = Referee(trials, True)
    try:
        textbook = standard.rule({})
    except Opaque as error:
        if own is None:
            return Checked(standard, doubt=str(error))
        textbook = None
    if own is None:
        return _against_standard(standard, textbook, meant)
    if textbook and textbook.is_right and not textbook.mistakes and (note := _only_printed(own, textbook)):
        return Checked(standard, textbook, [note])

    checked = _checked(own, [])
    if textbook and checked.doubt:
        # The cost may be on another pass than the step after all, as with dropout.
        instead = _against_standard(standard, textbook, meant)
        if not instead.doubt and (instead.findings or _kind_of(own)):
            return instead
    assert own.cost is not None
    if checked.doubt and own.cost.likeness == CERTAIN and checked.ruling and checked.ruling.wrong:
        checked.doubt = None
        if textbook and textbook.is_right:
            checked.findings = [_not_the_cost(own.cost, textbook)]
    return checked


def _referee(trials: list[Trial], cost: Cost, any_factor: bool) -> Referee | None:
    """None if the cost cannot be followed on the tape."""
    referee = Referee(trials, any_factor, cost)
    try:
        kind = _kind_of(referee)
    except (Opaque, ReplayError):
        return None
    # The negative of a cost is a log-likelihood if it is called one or is climbed. Otherwise a minus is lost.
    is_negative = kind[1] < 0 if kind else cost.is_likelihood
    return replace(referee, climbs=is_negative and (cost.is_likelihood or is_ascent(trials[0])))


def _kind_of(referee: Referee) -> tuple[str, int] | None:
    return cost_kind(referee.cost_graph(0, {})[0])


def _checked(referee: Referee, others: list[Ruling], ruling: Ruling | None = None) -> Checked:
    ruling = ruling or referee.rule({})
    assert ruling is not None
    blamed = blame(referee, ruling, others)
    checked = Checked(referee, ruling, blamed.findings)
    names = referee.trials[0].names
    if ruling.mistakes and not blamed.is_proved:
        checked.doubt = (
            f"the steps of {listed(names[p] for p in ruling.wrong)} do not descend {checked.against}"
        )
    elif not ruling.mistakes and not ruling.is_right:
        checked.doubt = "the numbers at the checked steps are too large or too small to tell right from wrong"
    return checked


def _against_standard(standard: Referee, textbook: Ruling | None, meant: list[Referee]) -> Checked:
    if textbook is None:
        return Checked(standard, doubt="the program computes no cost, and its steps fit no standard one")
    checked = _checked(standard, [], textbook)
    # A cost is not known for sure to be the learner's, unless some gradients are right for it.
    if checked.doubt and textbook.wrong and len(textbook.wrong) < len(standard.trials[0].readings):
        checked.doubt = None
    elif checked.doubt:
        checked.doubt += ", nor any other standard cost, and the program computes no cost on the same rows"
    for referee in meant[:1]:
        J, graph = referee.cost_graph(0, {})
        if not any(each.severity == MISTAKE for each in checked.findings):
            checked.findings += [each for each in forward_findings(J) if each.code != "unstable-cost"]
        if (kind := cost_kind(J)) and kind[1] > 0:
            checked.overall_cost, checked.overall_leaves = J, graph.leaves
    return checked


def _only_printed(own: Referee, textbook: Ruling) -> Finding | None:
    """Advice, if what the learner computes is a fair measure of progress, though not what they descend."""
    assert own.cost is not None and textbook.standard_cost is not None
    J, line = own.cost_graph(0, {})[0], own.cost.entry.site.line
    kind = cost_kind(J)
    if kind is None or kind[1] < 0 or forward_findings(J):
        return None
    says = f"The steps descend the {textbook.standard_cost}"
    if kind[0] not in textbook.standard_cost and own.cost.likeness != CERTAIN:
        message = f"{says}, but this is the {kind[0]}. It is fine to print, but it is not the cost."
        return finding("other-cost", message, line, severity=ADVICE)
    has_penalty = any(True for _ in penalties(Structure(J)))
    if kind[0] in textbook.standard_cost and re.search("penalty", textbook.standard_cost) and not has_penalty:
        message = f"{says}, but this cost leaves the penalty out. So it may rise while training goes well."
        return finding("other-cost", message, line, severity=ADVICE)
    return None


def _not_the_cost(cost: Cost, textbook: Ruling) -> Finding:
    message = (
        f"The gradients are right for the {textbook.standard_cost}, but this line computes something else."
    )
    return finding("cost-formula", message, cost.entry.site.line)
