"""A fix for a mistake in the forward pass: a small edit if one will do, or else the diagnosis's repair."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....capture import Assignment, Entry, Opaque, ReplayError, sources_of
from ....engine.graph import Node
from ...compare.diagnosis import forward_findings
from ...compare.finding import Finding
from ...compare.mistakes import advice_on, finding
from ...compare.repair import Repair
from ...compare.standard_costs import cost_kind
from .costs import CERTAIN
from .edits import edits_of
from .entries import value_of
from .referee import Referee, Ruling
from .search import SECONDS, fit_of
from .statement import Change, Edit, Statement
from .suspects import runs_behind
from .trial import Fixes, Graph, Trial
from .vocabulary import vocabulary_at

_LIKELY = 1.75  # the weight up to which an edit is preferred to rewriting the line


def fix_forward(referee: Referee, ruling: Ruling, found: Finding, fixes: Fixes) -> tuple[Finding, Fixes]:
    """The finding, with a fix if a replay shows that it clears it."""
    for statement, change in _candidates(referee, ruling, found, fixes):
        more = {statement.site: statement.changed(change)}
        if _clears(referee, ruling, found, {**fixes, **more}):
            line, text = statement.fix(change)
            return replace(found.at(line), fix=text), more
    return found, {}


def _candidates(
    referee: Referee, ruling: Ruling, found: Finding, fixes: Fixes
) -> Iterator[tuple[Statement, Change]]:
    trial = referee.trials[0]
    entries = [*trial.varying, *(referee.runs[0][0].varying if referee.cost else ())]
    runs = {run.site: run for run in reversed(runs_behind(trial, entries)) if run.site not in fixes}
    own = [run for run in runs.values() if _holds_line(run, found)]
    cost_lines = {node.line for node in ruling.truth}
    others = [run for run in runs.values() if run not in own and run.site.line in cost_lines]
    deadline = time.process_time() + SECONDS

    def small_edits(runs: list[Assignment], low: float, high: float) -> Iterator[tuple[Statement, Change]]:
        for run in runs:
            statement = Statement(run.site)
            for edit in edits_of(statement, vocabulary_at(trial, run)):
                is_due = low < edit.weight <= high and time.process_time() < deadline
                tried = {**fixes, run.site: statement.changed(edit.change)}
                if is_due and _gives_the_repair(referee, ruling, tried):
                    yield statement, edit.change

    yield from small_edits(own, 0, _LIKELY)
    if found.code == "missing-activation":  # it may be there, while the next layer reads the wrong variable
        yield from small_edits(others, 0, _LIKELY)
    for run in own:
        yield from _repaired(Statement(run.site), run, ruling, found, referee)
    yield from small_edits(others, 0, _LIKELY)
    yield from small_edits(own, _LIKELY, 2.3)


def _holds_line(run: Assignment, found: Finding) -> bool:
    node, source = run.site.node, run.site.source
    is_in_file = (source.file, source.cell) == (found.file, found.cell)
    return is_in_file and node.lineno <= (found.line or 0) <= (node.end_lineno or 0)


def _gives_the_repair(referee: Referee, ruling: Ruling, fixes: Fixes) -> bool:
    """A quick test: does the edit give the numbers that the repaired graph has?"""
    trial = referee.trials[0]
    try:
        if referee.cost is None:
            fit = fit_of(trial.gradients(fixes), ruling.target, True)
            has_same_factor = abs(fit.factor / ruling.diagnosis.factor - 1) < 1e-3
            return len(fit.right) == len(trial.readings) and has_same_factor
        run = referee.runs[0][0]
        cost = value_of(trial.cost(run, fixes)[run.entry]).sum() * referee.sign
    except (Opaque, ReplayError, ValueError):
        return False
    return bool(np.isclose(cost, ruling.diagnosis.J.value.item(), rtol=1e-7, atol=0))


def _clears(referee: Referee, before: Ruling, found: Finding, fixes: Fixes) -> bool:
    try:
        after = referee.rule(fixes)
    except (Opaque, ReplayError, ValueError):
        return False
    if after is None:
        return False
    if referee.cost is None and after.standard_cost == before.standard_cost:
        ratio = np.sum(after.diagnosis.J.value / before.diagnosis.J.value)
        ratio = max(ratio, 1 / ratio)  # one may be a sum, and the other a mean
        if not np.isclose(ratio, np.round(ratio), rtol=1e-7, atol=0):
            return False
    others = [(each.code, each.line) for each in before.diagnosis.findings if each is not found]
    left = [each for each in after.mistakes if each.stage != "backward"]
    is_no_worse = len(after.mistakes) <= max(len(before.mistakes) - 1, 0) or len(after.wrong) < len(
        before.wrong
    )
    return is_no_worse and all((each.code, each.line) in others for each in left)


def _repaired(
    statement: Statement, run: Assignment, ruling: Ruling, found: Finding, referee: Referee
) -> Iterator[tuple[Statement, Change]]:
    """The diagnosis's repair, in the learner's names."""
    entries = {node: entry for entry, node in ruling.graph.nodes.items()}
    variables = referee.trials[0].tape.variables(run.scope, run.start)

    def source_of(node: Node) -> str:
        entry = entries[node]
        if part := statement.part_at(entry.site):
            return statement.source(part)
        names = [
            name for name, held in variables.items() if isinstance(held, Entry) and _is_same(held, entry)
        ]
        names += [name for name in entry.names if name in variables]
        return min(names, key=lambda name: name not in statement.text)

    changes = {}
    for repair in _of_first_run(found.repairs):
        try:
            part = statement.part_at(entries[repair.node].site)
            if part is not None:
                changes[part] = statement.replace(part, repair.text(source_of))
        except (KeyError, ValueError):  # a value that it needs has no name at this line
            return
    if changes:
        yield statement, statement.together(sorted(changes.values()))


def _of_first_run(repairs: tuple[Repair, ...]) -> tuple[Repair, ...]:
    """A loop over the rows has the same repairs for each row."""
    return repairs[:2]


def _is_same(held: Entry, entry: Entry) -> bool:
    """Whether they are the same entry, or one is the other in a replay."""
    return held.index == entry.index and held.site is entry.site


def cost_findings(referee: Referee, J: Node, graph: Graph) -> list[Finding]:
    """The mistakes in a cost that no step is computed from, such as one on all the rows after each epoch."""
    findings = []
    for found in forward_findings(J) or _wrong_base(referee) or _lost_minus(referee, J):
        if found.code == "unstable-cost":
            continue
        for statement, change in _cost_edits(referee, _LIKELY) if found.stage == "forward" else ():
            if _is_standard(referee, {statement.site: statement.changed(change)}):
                line, text = statement.fix(change)
                found = replace(found.at(line), fix=text)
                break
        findings.append(found)
    return findings[:1]


def mend_cost(referee: Referee, textbook: Ruling) -> Finding | None:
    """A small edit of the cost that makes it the standard one whose gradients the learner has."""
    # A cost that is a standard one as it stands must not be bent to fit the gradients.
    is_standard = _is_standard(referee, {})
    for statement, edit in _edits_of_cost(referee):
        fixes = {statement.site: statement.changed(edit.change)}
        if is_standard and edit.kind not in ("sign", "accumulate"):
            continue
        if (
            edit.kind not in ("extra", "scale", "number")
            and _is_standard(referee, fixes)
            and referee.agrees(fixes)
        ):
            line, text = statement.fix(edit.change)
            message = (
                f"{edit.says} The gradients are right for the {textbook.standard_cost}, but this cost is not."
            )
            return finding("cost-formula", message, line, fix=text)
    return None


def _cost_edits(referee: Referee, most: float) -> Iterator[tuple[Statement, Change]]:
    return ((statement, edit.change) for statement, edit in _edits_of_cost(referee) if edit.weight <= most)


def _edits_of_cost(referee: Referee) -> Iterator[tuple[Statement, Edit]]:
    """Those of the statements that only the cost is computed by, for as long as there is time."""
    trial = referee.trials[0]
    in_step = {entry.site.statement for entry in trial.varying}
    runs = {
        run.site: run for run in runs_behind(trial, referee.runs[0][0].varying) if run.site not in in_step
    }
    edits = []
    for run in runs.values():
        statement = Statement(run.site)
        names = vocabulary_at(trial, run)
        # An edit that takes a parameter out of the cost would only make the cost fit the gradients.
        kept = [name for name in names.parameters if name in statement.variables_in(statement.tree)]
        for edit in edits_of(statement, names):
            words = set(re.findall(r"[\w.]+", statement.changed(edit.change)))
            if edit.weight < 2.3 and all(name in words for name in kept if "[" not in name):
                edits.append((statement, edit))
    deadline = time.process_time() + SECONDS / 2
    for pair in sorted(edits, key=lambda pair: pair[1].weight):
        if time.process_time() < deadline:
            yield pair


def _is_standard(referee: Referee, fixes: Fixes) -> bool:
    try:
        J, graph = referee.cost_graph(0, fixes)
    except (Opaque, ReplayError, ValueError):
        return False
    has_other_base = any(entry.op in ("log2", "log10") for entry in graph.nodes)
    kind = cost_kind(J) if J.requires_grad and not has_other_base else None
    return (
        kind is not None and kind[1] > 0 and all(each.code == "unstable-cost" for each in forward_findings(J))
    )


def _wrong_base(referee: Referee) -> list[Finding]:
    """With no gradient of its own to go by, only the spelling shows this."""
    logs = [entry for entry in referee.runs[0][0].varying if entry.op in ("log2", "log10")]
    message = "The cost takes {}, but the steps follow the cost with the natural log. " + advice_on(
        "wrong-base"
    )
    return [finding("wrong-base", message.format(entry.op), entry.site.line) for entry in logs]


def unused_parameter(trial: Trial, place: int) -> Finding:
    """The parameter at this place is trained, but the forward pass never reads it."""
    name = trial.names[place]
    message = f"{name} is updated at every step, but the forward pass never uses it."
    used = trial.weights - {trial.parameters[place]}
    uses = [entry for entry in trial.varying if not used.isdisjoint(entry.inputs) and entry not in used]
    sites = list(dict.fromkeys(entry.site.statement for entry in uses))[:4]
    runs = {run.site: run for run in reversed(runs_behind(trial, trial.varying)) if run.site in sites}
    referee, deadline = Referee([trial], True), time.process_time() + SECONDS
    for run in sorted(runs.values(), key=lambda run: run.start):
        statement, names = Statement(run.site), vocabulary_at(trial, run)
        for edit in edits_of(statement, names):
            brings_one_in = edit.kind in ("term", "variable") and any(
                parameter in edit.change.text for parameter in names.parameters
            )
            fixes = {run.site: statement.changed(edit.change)}
            is_due = (brings_one_in or edit.kind == "accumulate") and time.process_time() < deadline
            if is_due and _is_read(trial, place, fixes) and referee.agrees(fixes):
                line, text = statement.fix(edit.change)
                return finding("unused-parameter", f"{message} {edit.says}", line, fix=text)
    return finding("unused-parameter", message, uses[0].site.line)


def _is_read(trial: Trial, place: int, fixes: Fixes) -> bool:
    """Whether the parameter's own step now depends on it."""
    parameter = trial.parameters[place]
    step = trial.readings[place].roots(set(trial.parameters))[-1]
    sources = sources_of(trial.outcome_with(fixes, step).get(step, step), since=parameter.index)
    return any(entry.index == parameter.index for entry in sources)


def _lost_minus(referee: Referee, J: Node) -> list[Finding]:
    kind = cost_kind(J)
    if kind is None or kind[1] > 0 or referee.cost is None or referee.cost.likeness != CERTAIN:
        return []
    message = (
        f"This is the negative of the {kind[0]}, so it rises as the model gets better. It has lost a minus."
    )
    return [finding("lost-minus", message, referee.cost.entry.site.line)]
