"""Choosing the cost that some steps should be held against, and checking their gradients."""

from dataclasses import dataclass, field, replace

from ....capture import Entry, Opaque, ReplayError
from ...compare.diagnosis import forward_findings
from ...compare.finding import ADVICE, MISTAKE, Finding
from ...compare.mistakes import finding
from ...compare.standard_costs import cost_kind
from .blame import blame
from .costs import CERTAIN, UNLIKELY, Cost
from .entries import line_name, listed
from .forward_fix import cost_findings, mend_cost
from .progress import Model
from .referee import Referee, Ruling
from .search import fit_of, is_ascent
from .trial import Trial, away_from_zero

NO_PREDICTION = "the checked steps compute no prediction from the current parameters"
_MOST_COSTS = 5
_DRAWS = {"rand", "random", "binomial", "uniform", "choice", "randn", "normal", "random_sample"}


@dataclass
class Checked:
    referee: Referee
    ruling: Ruling | None = None
    findings: list[Finding] = field(default_factory=list)
    doubt: str | None = None  # why the gradients could not be checked
    against: str = ""  # the cost, in words
    overall: Model | None = None  # the learner's cost, if it is on other rows than a step


def check_gradients(trials: list[Trial], costs: list[Cost], any_factor: bool) -> Checked:
    referees = [each for cost in costs[:_MOST_COSTS] if (each := _referee(trials, cost, any_factor))]
    for referee in referees:
        assert referee.cost is not None
        if referee.agrees({}) and (referee.cost.has_a_loss or _kind_of(referee)):
            return _checked(referee)

    if quick := _mistakes_on_fewer_rows(trials[0], costs, any_factor):
        return quick

    standard = Referee(trials, True)
    is_standard = standard.fits_a_standard_cost({})
    if not is_standard:  # then there is a mistake to name
        trials = away_from_zero(trials)
        standard, referees = Referee(trials, True), [replace(each, trials=trials) for each in referees]
    meant = [each for each in referees if each.cost and each.cost.likeness != UNLIKELY]
    own = next((each for each in meant if each.has_same_rows), None)
    if own is None:
        return _with_a_lost_loss(_against_standard(standard, meant), referees)
    textbook = standard.rule({}) if is_standard else None
    if textbook and textbook.is_right and not textbook.mistakes:
        if any_factor and (advice := _only_printed(own, textbook)) is not None:
            return Checked(standard, textbook, advice, against=_described(standard, textbook))
        return _with_textbook_gradients(own, standard, textbook, meant)
    checked = _checked(own)
    assert own.cost is not None
    if checked.doubt and not (instead := _against_standard(standard, meant)).doubt:
        return instead  # the cost was on another pass than the step after all
    if own.cost.likeness == CERTAIN and checked.ruling and checked.ruling.wrong:
        checked.doubt = None
    return checked


def _mistakes_on_fewer_rows(trial: Trial, costs: list[Cost], any_factor: bool) -> Checked | None:
    """A search for a fix takes many replays, and a wrong formula is as wrong on a thousand rows."""
    # On fewer rows np.mean gives the cost another factor, which only a loop without a penalty allows.
    means = [cost for cost in costs[:1] if any(entry.op == "mean" for entry in cost.runs[0].varying)]
    if trial.rows or any(cost.has_a_penalty or not any_factor for cost in means):
        return None
    try:
        small = trial.on_fewer_rows()
        checked = check_gradients([small], costs, any_factor) if small else None
    except (Opaque, ReplayError):  # such as from an index of range(m)
        return None
    mistakes = [each for each in checked.findings if each.severity == MISTAKE] if checked else []
    return checked if mistakes and all(each.fix for each in mistakes) else None


def _with_textbook_gradients(
    own: Referee, standard: Referee, textbook: Ruling, meant: list[Referee]
) -> Checked:
    """The gradients are right for a standard cost, but not for the learner's. So suspect the cost first."""
    ruling = own.rule({})
    assert own.cost is not None and ruling is not None
    codes = {each.code for each in ruling.mistakes if each.stage == "backward"}
    forgot_a_term = codes == {"missing-path"} and _kind_of(own)  # such as the penalty of a standard cost
    is_backward = all(each.stage == "backward" for each in ruling.mistakes)
    if is_backward and not forgot_a_term and (found := mend_cost(own, textbook)):
        return Checked(own, ruling, [found], against=_described(own, ruling))
    checked = _checked(own, ruling)
    if not checked.doubt:
        return checked
    trials = own.trials
    has_dropout = any(entry.op in _DRAWS for entry in trials[0].window)
    has_batches = any(trial.features != trials[0].features for trial in trials) or len(trials[0].features) < 4
    is_close = len(fit_of(ruling.gradients, ruling.target, True, 0.01).right) == len(ruling.target)
    if own.cost.likeness != CERTAIN or is_close or (_kind_of(own) and (has_dropout or has_batches)):
        return _against_standard(standard, meant)
    return replace(checked, findings=[_not_the_cost(own.cost, textbook)], doubt=None)


def _referee(trials: list[Trial], cost: Cost, any_factor: bool) -> Referee | None:
    """None if the cost cannot be followed on the tape."""
    referee = Referee(trials, any_factor, cost)
    try:
        kind = _kind_of(referee)
    except (Opaque, ReplayError):
        return None
    # The negative of a cost is a log-likelihood if it is called one or is climbed. Otherwise a minus is lost.
    is_negative = kind[1] < 0 if kind else cost.is_likelihood
    climbs = is_negative and (cost.is_likelihood or is_ascent(trials[0]))
    return replace(
        referee, climbs=climbs, is_negated=is_negative and (cost.is_summed or not cost.is_called_a_cost)
    )


def _kind_of(referee: Referee) -> tuple[str, int] | None:
    return cost_kind(referee.cost_graph(0, {})[0])


def _described(referee: Referee, ruling: Ruling) -> str:
    cost = referee.cost
    if cost is None:
        return f"the {ruling.standard_cost}"
    name = f"`{cost.name}`" if cost.name else "the cost"
    return f"{name} ({line_name(cost.entry.site)})"


def _checked(referee: Referee, ruling: Ruling | None = None) -> Checked:
    ruling = ruling or referee.rule({})
    assert ruling is not None
    blamed = blame(referee, ruling)
    checked = Checked(referee, ruling, blamed.findings, against=_described(referee, blamed.mended))
    if referee.climbs and referee.cost and referee.cost.is_called_a_cost:
        message = (
            "This is called a cost, but it is a log-likelihood: the steps make it rise, which is right. "
            "With a minus in front it would fall, as a cost does."
        )
        checked.findings.append(finding("lost-minus", message, referee.cost.entry.site.line, severity=ADVICE))
    # Faults in the data mean nothing under a standard cost that the steps do not even follow.
    stages = {each.stage for each in ruling.mistakes}
    is_a_guess = referee.cost is None and ruling.wrong and "data" in stages
    if ruling.mistakes and (is_a_guess or not blamed.is_proved):
        names = listed(referee.trials[0].names[place] for place in ruling.wrong)
        checked.doubt = f"the steps of {names} do not descend {checked.against}"
    elif not ruling.mistakes and not ruling.is_right:
        checked.doubt = "the numbers at the checked steps are too large or too small to tell right from wrong"
    return checked


def _against_standard(standard: Referee, meant: list[Referee]) -> Checked:
    if not standard.trials[0].has_data:
        return Checked(standard, doubt=NO_PREDICTION)
    textbook = standard.rule({})
    if textbook is None:
        return Checked(
            standard, doubt="no cost is computed on the rows of a step, and the steps fit no standard one"
        )
    checked = _checked(standard, textbook)
    # The standard cost is only a guess at what the learner meant, unless some gradients are right for it.
    right = [leaf for place, leaf in enumerate(textbook.graph.leaves) if place not in textbook.wrong]
    if checked.doubt and textbook.wrong and sum(leaf.value.size for leaf in right) > 1:
        checked.doubt = None
    elif checked.doubt and textbook.wrong:
        checked.doubt += " or any other standard cost, and no cost is computed on the rows of a step"
    if meant:
        _check_overall_cost(checked, meant[0], textbook)
    return checked


def _with_a_lost_loss(checked: Checked, referees: list[Referee]) -> Checked:
    """What is called the cost may look like a mean error only because its square or its log is lost."""
    if checked.ruling is None or not checked.ruling.is_right or checked.findings:
        return checked
    for referee in referees:
        if referee.cost and referee.cost.may_have_lost_its_loss and referee.has_same_rows:
            found = mend_cost(referee, checked.ruling)
            return replace(checked, findings=[found] if found else [])
    return checked


def _check_overall_cost(checked: Checked, own: Referee, textbook: Ruling) -> None:
    """The learner's cost is on other rows than a step, so it can only be held against the standard ones."""
    J, graph = own.cost_graph(0, {})
    if (kind := cost_kind(J)) and kind[1] > 0:
        checked.overall = Model(J, graph.leaves)
    if any(each.severity == MISTAKE for each in checked.findings):
        return
    assert own.cost is not None and textbook.standard_cost is not None
    if (
        kind
        and kind[0] == "cross-entropy"
        and "squared error" in textbook.standard_cost
        and textbook.is_right
    ):
        message = (
            f"From here on the gradients are those of a squared error, but {_described(own, textbook)} is a "
            "cross-entropy. Its gradient for the scores is the probabilities minus the labels, and no more."
        )
        checked.findings.append(finding("wrong-formula", message, _residual_of(own.trials[0]).site.line))
        return
    is_on_a_part = own.runs[0][0].features < own.trials[0].features  # as if `+=` had become `=`
    lost_sum = mend_cost(own, textbook) if is_on_a_part and textbook.is_right else None
    checked.findings += [lost_sum] if lost_sum else cost_findings(own, J, graph)


def _residual_of(trial: Trial) -> Entry:
    """Where the outputs meet the labels."""
    varying = set(trial.varying)
    differences = (entry for entry in trial.varying if entry.op == "subtract" and len(entry.inputs) == 2)
    return next((entry for entry in differences if not varying.issuperset(entry.inputs)), trial.varying[-1])


def _only_printed(own: Referee, textbook: Ruling) -> list[Finding] | None:
    """The advice, if the learner computes a fair measure of progress, though not what they descend."""
    cost, descended = own.cost, textbook.standard_cost
    assert cost is not None and descended is not None
    J = own.cost_graph(0, {})[0]
    kind = cost_kind(J)
    if kind is None or kind[1] < 0 or forward_findings(J):
        return None
    if kind[0] not in descended and cost.likeness != CERTAIN:
        difference = f"this is the {kind[0]}. It is fine to print, but it is not the cost"
    elif kind[0] in descended and "penalty" in descended and not cost.has_a_penalty:
        difference = "this cost leaves the penalty out. So it may rise while training goes well"
    else:
        return None
    message = f"The steps descend the {descended}, but {difference}."
    return [finding("other-cost", message, cost.entry.site.line, severity=ADVICE)] if cost.is_whole else []


def _not_the_cost(cost: Cost, textbook: Ruling) -> Finding:
    message = (
        f"The gradients are right for the {textbook.standard_cost}, but this line computes something else."
    )
    # A later line only adds the losses up.
    losses = [entry for entry in cost.runs[0].varying if entry.op in ("log", "power", "square")]
    return finding("cost-formula", message, (losses[-1] if losses else cost.entry).site.line)
