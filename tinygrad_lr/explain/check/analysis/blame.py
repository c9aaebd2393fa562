"""From a diagnosis to lines: mend the first cause in a replay, and see what is still wrong after that."""

from dataclasses import dataclass, field, replace

from ....capture import Site
from ....engine.graph import ancestors
from ...compare.finding import MISTAKE, Finding
from ...compare.mistakes import finding
from .entries import listed
from .forward_fix import fix_forward
from .referee import Referee, Ruling
from .search import Mend, Search
from .suspects import Suspect, find_suspects, first_wrong
from .trial import Fixes
from .update_stage import misused_gradient

_MOST_MISTAKES = 4


@dataclass
class Blame:
    findings: list[Finding] = field(default_factory=list)
    fixes: dict[Site, str] = field(default_factory=dict)
    is_proved: bool = False  # a fix, or a mistake of the catalogue, gives exactly the learner's numbers


def blame(referee: Referee, ruling: Ruling, other_targets: list[Ruling]) -> Blame:
    """`other_targets` are other costs that the learner may have meant."""
    result = Blame()
    current: Ruling | None = ruling
    while current and current.mistakes and len(result.findings) < _MOST_MISTAKES:
        first = current.mistakes[0]
        if first.stage == "backward":
            found, more = _blame_backward(referee, current, result.fixes, other_targets)
        elif first.stage == "forward":
            one, more = fix_forward(referee, current, first, result.fixes)
            found = [one] + [each for each in current.mistakes[1:] if each.stage == "forward" and not more]
        else:
            found, more = [first], {}
        result.findings += found
        result.is_proved |= bool(more) or first.code != "unexplained"
        if not more:
            break
        result.fixes.update(more)
        current = referee.rule(result.fixes)
    if current and not current.mistakes:
        result.findings += current.diagnosis.findings
    return result


def _blame_backward(
    referee: Referee, ruling: Ruling, fixes: Fixes, other_targets: list[Ruling]
) -> tuple[list[Finding], Fixes]:
    trial, named = referee.trials[0], ruling.mistakes[0]
    suspects = find_suspects(trial, ruling.wrong or range(len(trial.readings)), ruling.truth)
    forward = _forward_statements(ruling, suspects)
    search = Search(referee, fixes, [each.target for each in (ruling, *other_targets)])
    mend = search.best([each for each in suspects if each.site not in forward])
    if mend is None:
        suspect = first_wrong(suspects, forward)
        return [named.at(suspect.site.line)], {}
    line, text = mend.statement.fix(mend.edit.change)
    found = misused_gradient(referee, ruling, mend) or _described(mend, named, ruling, trial.names, search)
    return [replace(found.at(line), fix=text)], mend.fixes


def _described(mend: Mend, named: Finding, ruling: Ruling, names: list[str], search: Search) -> Finding:
    mended = sorted(mend.fit.right - search.before.right)
    causes = [each for each in ruling.mistakes if each.code != "unexplained"]
    if len(causes) == 1 or (causes and len({each.code for each in ruling.mistakes}) == 1):
        return causes[0]
    plural = len(mended) > 1
    spoiled = f"The gradient{'s' * plural} of {listed(names[place] for place in mended)}"
    message = f"{mend.edit.says} {spoiled} {'are' if plural else 'is'} wrong because of it."
    return finding("wrong-formula", message, severity=MISTAKE, node=named.node)


def _forward_statements(ruling: Ruling, suspects: list[Suspect]) -> set[Site]:
    """Those that the cost is computed by. An edit there would change the true gradients too."""
    behind_cost = set(ancestors(ruling.diagnosis.J))
    entries = [entry for entry, node in ruling.graph.nodes.items() if node in behind_cost and node.op]
    return {entry.site.statement for entry in entries} & {each.site for each in suspects}
