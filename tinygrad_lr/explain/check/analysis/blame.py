"""From a diagnosis to lines: mend the first cause in a replay, and see what is still wrong after that."""

import ast
import re
from dataclasses import dataclass, field, replace

import numpy as np

from ....capture import Site, entries_in
from ....engine.graph import ancestors
from ...compare.finding import MISTAKE, Finding
from ...compare.mistakes import advice_on, finding
from .earlier_lines import changed_in_place, wrong_count
from .entries import listed
from .forward_fix import fix_forward
from .referee import Referee, Ruling
from .search import ONLY_A_FACTOR, Mend, Search, fit_of
from .suspects import Suspect, find_suspects, first_wrong
from .trial import Fixes, Trial
from .update_stage import misused_gradient

_MOST_MISTAKES = 4


@dataclass
class Blame:
    mended: Ruling  # the diagnosis once the fixes are made
    findings: list[Finding] = field(default_factory=list)
    fixes: dict[Site, str] = field(default_factory=dict)
    is_proved: bool = False  # a fix, or a mistake of the catalogue, gives exactly the learner's numbers


def blame(referee: Referee, ruling: Ruling) -> Blame:
    ruling.diagnosis.findings = [_by_its_name(each, referee) for each in ruling.diagnosis.findings]
    result = Blame(ruling)
    is_backward = bool(ruling.mistakes) and ruling.mistakes[0].stage == "backward"
    if is_backward and (found := _on_an_earlier_line(referee, ruling.mistakes[0].code)):
        return Blame(ruling, [found], is_proved=True)
    while result.mended.mistakes and len(result.findings) < _MOST_MISTAKES:
        first, *others = result.mended.mistakes
        more: Fixes = {}
        if first.stage == "backward":
            found, more = _blame_backward(referee, result.mended, result.fixes)
        elif first.stage == "forward":
            found, more = fix_forward(referee, result.mended, first, result.fixes)
        else:
            found = first
        result.findings.append(found)
        result.is_proved |= bool(more) or first.code != "unexplained"
        if not more:
            result.findings += [each for each in others if each.stage == first.stage == "forward"]
            return result
        result.fixes.update(more)
        result.mended = referee.rule(result.fixes) or ruling
    result.findings += [each for each in result.mended.diagnosis.findings if each.severity != MISTAKE]
    return result


def _on_an_earlier_line(referee: Referee, code: str) -> Finding | None:
    if referee.cost and code in ("wrong-count", "scaled", "extra-average", "missing-average"):
        return wrong_count(referee)
    return changed_in_place(referee)


def _by_its_name(found: Finding, referee: Referee) -> Finding:
    """An odd activation with the right gradient may be meant, but not in a function called sigmoid."""
    word = found.code.split("-")[0] if found.code in ("sigmoid-formula", "softmax-axis") else ""
    for entry in referee.trials[0].varying if word and found.severity != MISTAKE else ():
        if entry.site.line.number == found.line and word in entry.scope.call.function_name.lower():
            return replace(found, severity=MISTAKE)
    return found


def _blame_backward(referee: Referee, ruling: Ruling, fixes: Fixes) -> tuple[Finding, Fixes]:
    trial, named = referee.trials[0], ruling.mistakes[0]
    # With no cost, gradients that differ only in scale do not say which of them is right.
    is_open = not referee.cost and named.code in ONLY_A_FACTOR
    wrong = range(len(trial.readings)) if is_open or not ruling.wrong else ruling.wrong
    suspects = find_suspects(trial, wrong, ruling.truth, fixes)
    if is_open:
        suspects = [replace(each, reaches_all=True) for each in suspects]
    forward = _forward_statements(ruling, suspects)
    suspect = first_wrong(suspects, forward, named.code)
    if named.code == "unexplained" and (found := _after_its_loop(named.at(suspect.site.line), suspect)):
        return found, {}  # no edit of one line can mend that
    search = Search(referee, fixes, ruling.targets)
    mend = search.best([each for each in suspects if each.site not in forward], suspect, named.code)
    if mend is None:
        if named.code == "unexplained" and not suspect.is_gradient:
            named = replace(
                named, message=f"{named.message} This is the first line that gives no true gradient."
            )
        return named.at(suspect.site.line), {}
    line, text = mend.statement.fix(mend.edit.change)
    found = misused_gradient(referee, ruling, mend) or _described(mend, ruling, trial, search)
    return replace(found.at(line), fix=text), mend.fixes


def _after_its_loop(found: Finding, suspect: Suspect) -> Finding | None:
    """Say so if the line reads the counter of a loop that has just ended: its indentation may be wrong."""
    statement = suspect.site.node
    used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    for node in ast.walk(ast.parse(suspect.site.source.text)):
        if isinstance(node, ast.For) and isinstance(node.target, ast.Name) and node.target.id in used:
            is_just_before = 0 < statement.lineno - (node.end_lineno or 0) <= 2
            if is_just_before and node.col_offset == statement.col_offset:
                message = (
                    f"This line uses {node.target.id} after the loop on line {node.lineno} has ended, so it "
                    f"sees only the last {node.target.id}. Move what depends on it into that loop."
                )
                return replace(found, code="wrong-formula", message=message)
    return None


def _described(mend: Mend, ruling: Ruling, trial: Trial, search: Search) -> Finding:
    """The diagnosis names the mistake, and the edit says where in the line it is."""
    mended = sorted(mend.fit.right - search.before.right)
    before, after = trial.gradients(search.fixes), trial.gradients(mend.fixes)
    changed = [place for place in sorted(mend.fit.right) if not np.array_equal(before[place], after[place])]
    if changed and set(mended).isdisjoint(changed):  # the others were brought into line with these
        mended = changed
    causes = [
        each for each in ruling.mistakes if each.code != "unexplained" and ", and also " not in each.message
    ]
    cause = causes[0] if len({each.code for each in causes}) == 1 else None
    if cause and re.search("deriv|mask|softmax|broadcast|not-summed", cause.code):
        return cause
    names = listed(trial.names[place] for place in mended)
    effect = f"the gradients of {names} are wrong" if mended[1:] else f"the gradient of {names} is wrong"
    fit = fit_of(
        [ruling.gradients[place] for place in mended], [ruling.target[place] for place in mended], True
    )
    times = fit.factor / mend.fit.factor
    if (
        mend.edit.kind in ("scale", "function")
        and len(fit.right) == len(mended)
        and (cause or ruling.target[mended[0]].size > 1)
    ):
        size = f"{times:.4g} times too large" if times > 1 else f"{1 / times:.4g} times too small"
        effect = effect.removesuffix("wrong") + size
    code = cause.code if cause else "wrong-formula"
    is_apt = mend.edit.kind in ("scale", "sign", "swap", "transpose", "function", "term", "operator")
    advice = advice_on(code) if is_apt and code not in ("sign", "scaled") else ""
    return finding(code, f"{mend.edit.says} So {effect}. {advice}".strip(), node=ruling.mistakes[0].node)


def _forward_statements(ruling: Ruling, suspects: list[Suspect]) -> set[Site]:
    """Those whose value the cost is computed from. An edit there would change the true gradients too."""
    behind_cost = set(ancestors(ruling.written))
    places = {
        (entry.site, entry.op)
        for entry, node in ruling.graph.nodes.items()
        if node in behind_cost and node.op
    }
    return {
        suspect.site
        for suspect in suspects
        if suspect.computes
        and any((entry.site, entry.op) in places for entry in entries_in(suspect.run.value))
    }
