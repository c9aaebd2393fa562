"""Mistakes in what is done with the gradients."""

import ast
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ....capture import Entry, Opaque, ReplayError, Tape, dependents, replay, sources_of
from ...compare.finding import ADVICE, Finding
from ...compare.mistakes import advice_on, finding
from .costs import Cost
from .edits import edits_of
from .entries import MOVES, PRODUCTS, SUMS, line_name, listed, name_of, size_of, value_of
from .readings import Reading, read_early, scalings
from .referee import Referee, Ruling
from .search import SECONDS, Mend
from .statement import Change, Statement, is_simple
from .steps import Carried, Step
from .suspects import runs_behind
from .trial import Trial
from .vocabulary import vocabulary_at

if TYPE_CHECKING:
    from .gradients import Checked


def misused_gradient(referee: Referee, ruling: Ruling, mend: Mend) -> Finding | None:
    """The finding for a fix in an update, unless the update's line also holds the faulty formula."""
    trial, site, edit = referee.trials[0], mend.statement.site, mend.edit
    updates = {place: reading.update for place, reading in enumerate(trial.readings) if reading.update}
    places = [place for place, update in updates.items() if _is_updated_by(update, site.statement, trial)]
    if not places:
        return None
    names = listed(trial.names[place] for place in places if place in ruling.wrong or not ruling.wrong)
    node = ruling.graph.leaves[places[0]]
    steps = [each.step for place in places for each in updates[place].updates]
    varying = set(trial.varying)
    has_formula = any(list(scalings(step, varying))[-1].site.statement is site for step in steps)
    has_formula = has_formula and all(trial.readings[place].is_plain for place in places)
    if edit.kind == "sign" or (edit.kind == "swap" and not has_formula):
        goal = "lowers the log-likelihood" if referee.climbs else "climbs the cost"
        message = f"This moves {names} the wrong way, so each step {goal}. {edit.says}"
        return finding("climbing", message, node=node)
    if has_formula:
        return None
    if edit.kind == "variable":
        return finding(
            "other-gradient", f"{edit.says} So {names} does not follow its own gradient.", node=node
        )
    return finding("wrong-update", f"{edit.says} {advice_on('wrong-update')}", node=node)


def _is_updated_by(update: Carried, statement: object, trial: Trial) -> bool:
    sites = {update.new.site.statement, *(each.after.site.statement for each in update.updates)}
    return statement in sites


def overwritten(trials: list[Trial], costs: list[Cost], step: Step) -> Finding | None:
    """An update that has lost the old value, as in W = rate * dW, or that starts from another one."""
    trial, replaced = trials[0], step.replaced[0]
    referees = [Referee(trials, True, cost) for cost in costs[:1] if cost.has_a_loss] + [
        Referee(trials, True)
    ]
    stores = replaced.overwrites or [replaced.new]
    deadline = time.process_time() + SECONDS
    for run in reversed(runs_behind(trial, stores[:1])):
        statement = Statement(run.site)
        for edit in edits_of(statement, vocabulary_at(trial, run)):
            if edit.kind not in ("accumulate", "term", "variable", "swap", "operator") or edit.weight > 2.25:
                continue
            fixes = {run.site: statement.changed(edit.change)}
            new = trial.outcome_with(fixes, replaced.new) if time.process_time() < deadline else {}
            mended = Carried(replaced.old, new.get(replaced.new, replaced.new))
            if mended.updates and not mended.overwrites and any(each.agrees(fixes) for each in referees):
                line, fix = statement.fix(edit.change)
                return finding("wrong-update", f"{edit.says} {advice_on('wrong-update')}", line, fix=fix)
    for sign in (1, -1):
        if Referee([_taking_new_values_for_steps(each, sign) for each in trials], True).agrees({}):
            message = f"This puts the step in place of the old value. {advice_on('wrong-update')}"
            return finding("wrong-update", message, replaced.new.site.line)
    return None


def _taking_new_values_for_steps(trial: Trial, sign: int) -> Trial:
    readings = [
        Reading(entry=each.update.new, factor=sign * each.factor)
        if each.update and not each.update.updates
        else each
        for each in trial.readings
    ]
    return replace(trial, readings=readings)


def never_reset(trial: Trial, step: Step) -> Iterator[Finding]:
    """A sum of gradients that goes on from step to step. Momentum differs in that it shrinks the old sum."""
    lines = set()
    for reading in trial.readings:
        for memory in reading.memory:
            updates = memory.updates
            if reading.entry and not (updates and _is_linear(updates[0].step, reading.entry)):
                continue  # Adagrad never resets its sum of squares, and is right not to
            is_added_to = bool(updates) and _before_moves(updates[0].before) is memory.old
            is_shrunk = memory.old.op == "multiply" and 0.45 < _kept_share(trial.tape, memory) < 1
            if is_added_to and not is_shrunk:
                found = _reset_finding(trial, memory, step)
                if reading.entry:  # in Adam it should shrink, and not start afresh
                    found = replace(found, fix=None)
                if found.line not in lines:
                    lines.add(found.line)
                    yield found


def _is_linear(added: Entry, gradient: Entry) -> bool:
    between = dependents(sources_of(added, since=gradient.index), [gradient])
    return all(entry.op == "clip" or entry is gradient for entry in between) and bool(between)


def _before_moves(entry: Entry) -> Entry:
    while entry.op in MOVES - {"assign"} and entry.inputs:
        entry = entry.inputs[0]
    return entry


def _kept_share(tape: Tape, memory: Carried) -> float:
    moved = replay(tape, [memory.new], {memory.old: value_of(memory.old) + 1})[memory.new]
    return float(np.mean(value_of(moved) - value_of(memory.new)))


def _reset_finding(trial: Trial, memory: Carried, step: Step) -> Finding:
    name, first = name_of(memory.old), memory.updates[0].after
    message = (
        f"{name} is never set back to 0, so each step also adds the gradients of all the steps before it."
    )
    for statement, change in _resets(trial, memory, step):
        fixes = {statement.site: statement.changed(change)}
        moved = replace(trial, values={memory.old: value_of(memory.old) + 1})
        sums = [each.outcome_with(fixes, memory.new).get(memory.new) for each in (trial, moved)]
        if sums[0] and sums[1] and np.array_equal(sums[0].value, sums[1].value):
            line, fix = statement.fix(change)
            return finding("never-reset", message, line, fix=fix)
    return finding("never-reset", f"{message} {advice_on('never-reset')}", first.site.statement.line)


def _resets(trial: Trial, memory: Carried, step: Step) -> Iterator[tuple[Statement, Change]]:
    first = memory.updates[0].after
    for run in (run for run in trial.tape.assignments if step.turn.start <= run.start <= first.index):
        # A line that was meant to reset it, and keeps the old sum.
        if run.value is memory.old and run.target in memory.old.names and is_simple(run.site):
            statement = Statement(run.site)
            assert statement.value is not None
            zero = f"np.zeros_like({run.target})" if size_of(memory.old) > 1 else "0.0"
            yield statement, statement.replace(statement.value, zero)
    if len(memory.updates) == 1 and is_simple(first.site.statement):
        statement = Statement(first.site.statement)
        tree = statement.tree
        if isinstance(tree, ast.AugAssign) and isinstance(tree.op, ast.Add):
            yield statement, statement.between(tree.target, tree.value, "+=", "=")
        elif isinstance(tree, ast.Assign) and isinstance(tree.value, ast.BinOp):
            yield statement, statement.replace(tree.value, statement.source(tree.value.right))


def updated_early(trial: Trial, step: Step) -> Iterator[Finding]:
    """A gradient that reads new weights. If it also rests on the old ones, it is the gradient of nothing."""
    if not trial.reads_early:
        return
    try:
        as_written = replace(trial, reads_early=False).gradients({})
    except (Opaque, ReplayError):
        return
    pairs = zip(trial.gradients({}), as_written, strict=True)
    changed = [place for place, (a, b) in enumerate(pairs) if not np.allclose(a, b, rtol=1e-12, atol=0)]
    for moved, reader in read_early(step.parameters, step.start)[:1] if changed else ():
        name, line = trial.names[step.parameters.index(moved)], moved.updates[0].after.site.line
        others = [place for place in changed if step.parameters[place] is not moved]
        mixed = [trial.names[place] for place in others if _reads_both(step.parameters[place], moved, step)]
        if mixed:
            message = (
                f"{name} is updated here, before {line_name(reader.site)} has read it. So the "
                f"gradient of {listed(mixed)} is computed with weights that the forward pass did not use."
            )
            yield finding("updated-early", f"{message} {advice_on('updated-early')}", line)
        else:
            message = (
                f"{name} moves here, and the rest of the step is computed from its new value. Each move "
                "still goes downhill, but gradient descent computes every gradient first, and then moves."
            )
            yield finding("updated-early", message, line, severity=ADVICE)


def _reads_both(reader: Carried, moved: Carried, step: Step) -> bool:
    afters = {each.after for each in moved.updates}
    steps = [each.step for each in reader.updates]
    without_new = sources_of(*steps, since=step.start, follow=lambda entry: entry not in afters)
    reads_old = any(
        moved.old in entry.inputs and entry.op in PRODUCTS | SUMS | MOVES for entry in without_new
    )
    return reads_old and not afters.isdisjoint(sources_of(*steps, since=step.start))


def shared_factor(checked: "Checked") -> Iterator[Finding]:
    """One factor on every gradient only changes the learning rate."""
    trial, ruling = checked.referee.trials[0], checked.ruling
    reading = trial.readings[0]
    if not (ruling and checked.referee.cost and reading.is_plain and reading.rate and reading.update):
        return
    factor, varying = ruling.diagnosis.factor, set(trial.varying)
    named = [
        entry for each in reading.update.updates[:1] for entry in scalings(each.step, varying) if entry.name
    ]
    if named and abs(factor - 1) > 1e-3:
        times = f"{factor:.4g} times" if factor > 1 else f"1/{1 / factor:.4g} of"
        message = (
            f"Every step uses {times} the gradient of {checked.against}. That is the same as another "
            "learning rate, so it does no harm here, but a check of the gradient itself would fail."
        )
        yield finding("common-factor", message, named[0].site.line, severity=ADVICE)
