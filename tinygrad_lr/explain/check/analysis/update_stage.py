"""Mistakes in what is done with the gradients."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....capture import Entry, Opaque, ReplayError, Tape, replay, sources_of
from ...compare.finding import ADVICE, Finding
from ...compare.mistakes import advice_on, finding
from .entries import MOVES, PRODUCTS, SUMS, is_named, last_word, listed, name_of, size_of, value_of
from .readings import read_early, scalings
from .referee import Referee, Ruling
from .search import Mend
from .statement import Change, Statement, is_simple
from .steps import Carried, Step
from .trial import Trial

WEIGHTS = re.compile(r"(?i)^(w|theta|syn|beta)(_?[\dhio]+|_\w+)?$|weight")
BIASES = re.compile(r"(?i)^b(_?[\dhio]+|_\w+|out)?$|bias|intercept")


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


def discarded_updates(trial: Trial, step: Step) -> Iterator[Finding]:
    seen = set()
    for each in step.discarded:
        site = each.new.site.statement
        if site in seen or not is_simple(site):
            continue
        seen.add(site)
        name, statement = trial.names[step.parameters.index(each)], Statement(site)
        message = f"The new value of {name} is computed here, but the next step does not use it, so {name} never changes."
        change = _keeping(statement, each.new)
        if change is None and each.new.scope.call is not step.turn.call:
            message += " A name that is assigned in a function is that function's own: return the new value."
        line, fix = statement.fix(change) if change else (site.line, None)
        yield finding("discarded-update", message, line, fix=fix)


def _keeping(statement: Statement, new: Entry) -> Change | None:
    """The change that gives the new value to the variable that the old one was read from."""
    value = statement.value
    if not isinstance(value, ast.BinOp) or not isinstance(
        value.left, ast.Name | ast.Attribute | ast.Subscript
    ):
        return None
    old = statement.source(value.left)
    if isinstance(statement.tree, ast.Expr):
        return Change(0, 0, f"{old} = ")
    if isinstance(statement.tree, ast.Assign) and statement.source(statement.tree.targets[0]) != old:
        return statement.replace_run(statement.tree.targets, old)
    return None


def never_updated(trial: Trial, step: Step) -> Iterator[Finding]:
    """Weights and biases that the model uses, and that stay as they were made."""
    first_use = {source: entry for entry in reversed(trial.window) for source in entry.inputs}
    weights = {
        *trial.parameters,
        *(entry for entry in trial.varying if entry.op in MOVES and entry.inputs[0] in trial.parameters),
    }
    for source, user in first_use.items():
        is_fixed = source.index < step.turn.loop.start or type(source.kept) is int
        is_weight = user.op == "matmul" and is_named(source, WEIGHTS) and weights.isdisjoint(user.inputs)
        is_bias = user.op == "add" and is_named(source, BIASES) and not set(source.names) & set(user.names)
        if (
            not is_fixed
            or source in trial.parameters
            or not (is_weight or is_bias)
            or not _is_a_start(source)
        ):
            continue
        name = name_of(source)
        gradient = _gradient_named_for(source, trial.tape, step)
        computed = f" Its gradient, {name_of(gradient)}, is computed but not used." if gradient else ""
        turn = [run for run in trial.tape.assignments if step.turn.start <= run.start < (step.turn.stop or 0)]
        kept = [run for run in turn if last_word(run.target) == name and run.site.text != f"{name} = 0"]
        blamed = kept[-1].site if kept else gradient.site if gradient else user.site
        message = (
            f"{name} is never updated, so it keeps its first value.{computed} {advice_on('never-updated')}"
        )
        yield finding("never-updated", message, blamed.line)


def _is_a_start(entry: Entry) -> bool:
    """Whether it was made as a parameter is: of zeros or of random numbers, and not from data."""
    roots = [source for source in sources_of(entry) if not source.inputs]
    is_made = any(source.op not in ("input", "array", "load", "loadtxt", "read_csv") for source in roots)
    return (is_made and len(roots) < 5) or not np.any(entry.value)


def _gradient_named_for(parameter: Entry, tape: Tape, step: Step) -> Entry | None:
    names = "|".join(re.escape(last_word(name)) for name in parameter.names)
    pattern = re.compile(rf"(?i)^(d|dj_d|grad|delta|nabla)_?({names})$|^({names})_?grad")
    entries = tape.entries[step.turn.start : step.turn.stop]
    return next((entry for entry in reversed(entries) if is_named(entry, pattern)), None)


def never_reset(trial: Trial, step: Step) -> Iterator[Finding]:
    """A sum of gradients that goes on from step to step. Momentum differs in that it shrinks the old sum."""
    lines = set()
    for reading in trial.readings:
        for memory in reading.memory if reading.entry is None else ():
            updates = memory.updates
            is_added_to = bool(updates) and _before_moves(updates[0].before) is memory.old
            is_shrunk = memory.old.op == "multiply" and 0.45 < _kept_share(trial.tape, memory) < 1
            if is_added_to and not is_shrunk:
                found = _reset_finding(trial.tape, memory, step)
                if found.line not in lines:
                    lines.add(found.line)
                    yield found


def _before_moves(entry: Entry) -> Entry:
    while entry.op in MOVES - {"assign"} and entry.inputs:
        entry = entry.inputs[0]
    return entry


def _kept_share(tape: Tape, memory: Carried) -> float:
    moved = replay(tape, [memory.new], {memory.old: value_of(memory.old) + 1})[memory.new]
    return float(np.mean(value_of(moved) - value_of(memory.new)))


def _reset_finding(tape: Tape, memory: Carried, step: Step) -> Finding:
    name, adding = name_of(memory.old), memory.updates[0].after.site.statement
    message = (
        f"{name} is never set back to 0, so each step also adds the gradients of all the steps before it."
    )
    turn = [run for run in tape.assignments if step.turn.start <= run.start <= memory.updates[0].after.index]
    for run in turn:  # a line that was meant to reset it, and keeps the old sum
        if (
            run.value is memory.old
            and run.target in memory.old.names
            and isinstance(run.site.node, ast.Assign)
        ):
            statement = Statement(run.site)
            assert statement.value is not None
            zero = f"np.zeros_like({run.target})" if size_of(memory.old) > 1 else "0"
            line, fix = statement.fix(statement.replace(statement.value, zero))
            return finding("never-reset", message, line, fix=fix)
    if (
        len(memory.updates) == 1
        and isinstance(adding.node, ast.AugAssign)
        and isinstance(adding.node.op, ast.Add)
    ):
        statement = Statement(adding)
        assert isinstance(statement.tree, ast.AugAssign)
        line, fix = statement.fix(statement.between(statement.tree.target, statement.tree.value, "+=", "="))
        return finding("never-reset", message, line, fix=fix)
    return finding("never-reset", f"{message} {advice_on('never-reset')}", adding.line)


def updated_early(trial: Trial, step: Step) -> Iterator[Finding]:
    """A gradient that reads new weights. If it also rests on the old ones, it is the gradient of nothing."""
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
                f"{name} is updated here, before line {reader.site.line.number} has read it. So the gradient of "
                f"{listed(mixed)} is computed with weights that the forward pass did not use."
            )
            yield finding("updated-early", f"{message} {advice_on('updated-early')}", line)
        elif len(moved.updates) == 1 or not all(reading.is_plain for reading in trial.readings) or not others:
            message = (
                f"{name} moves here, and the rest of the step is computed from its new value. Each move still goes "
                "downhill, but gradient descent computes every gradient first, and then moves."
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
