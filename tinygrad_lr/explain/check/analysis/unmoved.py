"""Parameters that stay as they started: the update is missing, or its result is thrown away."""

import ast
import re
from collections.abc import Iterator

import numpy as np

from ....capture import Entry, Loop, Scope, Site, entries_in, sources_of
from ...compare.finding import Finding
from ...compare.mistakes import advice_on, finding
from .entries import BIASES, PRODUCTS, SUMS, WEIGHTS, is_named, last_word, line_name, name_of
from .statement import Change, Statement, is_simple
from .steps import Step, entries_of
from .trial import Trial

_VARIABLES = ast.Name | ast.Attribute | ast.Subscript


def discarded_updates(trial: Trial, step: Step) -> Iterator[Finding]:
    lines = {each.new.site.statement: each for each in reversed(step.discarded)}
    for each in reversed(lines.values()):
        yield _discarded(trial, trial.names[step.parameters.index(each)], each.new, step.turn)


def _discarded(trial: Trial, name: str, new: Entry, turn: Scope) -> Finding:
    site, call = new.site.statement, new.scope.call
    message = f"This computes a new {name}, but the next step does not use it. So {name} never changes."
    statement = Statement(site) if is_simple(site) else None
    change = statement and _keeping(statement)
    old = new.inputs[0]
    # The new value must also get out of a function.
    gets_out = call is turn.call or old in entries_in(call.result) or "." in site.text.split("-")[0]
    gets_out = gets_out or type(old.kept) is int or "[" in site.text.split("-")[0]
    if statement and change and gets_out and _is_kept(trial, site, statement.changed(change), new):
        line, fix = statement.fix(change)
        return finding("discarded-update", message, line, fix=fix)
    if not gets_out:
        message += " A name that is assigned in a function belongs to that function: return the new value."
    return finding("discarded-update", message, site.line)


def _keeping(statement: Statement) -> Change | None:
    """The change that gives the new value to the variable that the old one was read from."""
    tree, value = statement.tree, statement.value
    if not isinstance(value, ast.BinOp) or not isinstance(value.left, _VARIABLES):
        return None
    old = statement.source(value.left)
    if isinstance(tree, ast.Expr):
        return Change(0, 0, f"{old} = ")
    if isinstance(tree, ast.Assign) and statement.source(tree.targets[0]) != old:
        return statement.replace_run(tree.targets, old)
    return None


def _is_kept(trial: Trial, site: Site, text: str, new: Entry) -> bool:
    """Whether the variable holds the new value in a replay. A whole number is not followed by a replay."""
    old = new.inputs[0]
    after = trial.outcome_with({site: text}, new)
    return type(old.kept) is int or (old in after and np.array_equal(after[old].value, new.value))


def never_updated(trial: Trial, step: Step) -> Iterator[Finding]:
    """Weights and biases that the model uses, and that are not among the parameters of the loop."""
    weights = trial.weights
    products = [
        entry for entry in trial.varying if entry.op == "matmul" and not weights.isdisjoint(entry.inputs)
    ]
    data = {source for entry in products for source in entry.inputs}
    entries = entries_of(trial.tape, step.turn)
    read = {source for entry in entries for source in entry.inputs}
    unread = [entry for entry in entries if entry.op in SUMS and entry not in read and len(entry.inputs) == 2]
    stepped = {each.inputs[0].name for each in unread if each.inputs[1].op in PRODUCTS} - {None}
    first_use = {source: entry for entry in reversed(trial.window) for source in entry.inputs}
    for source, user in first_use.items():
        made = source.inputs[0] if source.op == "transpose" else source
        is_fixed = made.index < step.turn.loop.start or type(made.kept) is int
        is_weight = user.op == "matmul" and is_named(made, WEIGHTS) and data.isdisjoint((made, source))
        is_named_so = is_named(made, BIASES) or (made.name in stepped and type(made.kept) is int)
        is_bias = user.op == "add" and is_named_so and set(made.names).isdisjoint(user.names)
        if is_fixed and made not in weights and (is_weight or is_bias) and _is_a_start(made):
            yield _never_updated(trial, made, user.site, step.turn)


def never_moved(trial: Trial, loop: Loop) -> Iterator[Finding]:
    """A loop that computes the same gradients at every turn."""
    turn = next(turn for turn in reversed(loop.turns) if turn.start <= trial.window[-1].index)
    names = {name for entry in trial.parameters for name in entry.names}
    moves = [
        each for each in entries_of(trial.tape, turn) if each.op in SUMS and not names.isdisjoint(each.names)
    ]
    if moves and trial.varying[0].index < loop.start:
        message = (
            f"This is computed once, before the loop on {line_name(loop.site)}. So every step uses the "
            f"gradient at the first value of {trial.names[0]}. Move it into the loop."
        )
        yield finding("wrong-value", message, trial.varying[0].site.line)
    elif not moves and all(entry.index < loop.start or type(entry.kept) is int for entry in trial.parameters):
        yield _never_updated(trial, trial.parameters[0], trial.window[-1].site, turn)


def _never_updated(trial: Trial, parameter: Entry, used_at: Site, turn: Scope) -> Finding:
    name, entries = name_of(parameter), entries_of(trial.tape, turn)
    read = {source for entry in entries for source in entry.inputs}
    for entry in entries:
        if entry.op in SUMS and entry not in read and entry.inputs[0].name == name and len(entry.inputs) == 2:
            return _discarded(trial, name, entry, turn)

    gradient = _gradient_named_for(parameter, entries)
    unused = f" Its gradient, {name_of(gradient)}, is computed but not used." if gradient else ""
    message = f"{name} is never updated, so it keeps its first value.{unused} {advice_on('never-updated')}"
    runs = [run for run in trial.tape.assignments if turn.start < run.start <= (turn.stop or 0)]
    for run in reversed(runs):  # a line that looks like an update, as b = b does
        is_late = gradient is None or run.start > gradient.index
        if (
            last_word(run.target) == name
            and isinstance(getattr(run.site.node, "value", None), _VARIABLES)
            and is_late
        ):
            return _with_an_update(
                trial, finding("never-updated", message, run.site.line), run.site, gradient
            )
    return finding("never-updated", message, (gradient.site if gradient else used_at).line)


def _with_an_update(trial: Trial, found: Finding, site: Site, gradient: Entry | None) -> Finding:
    """Offer the update that the other parameters have."""
    others = [reading for reading in trial.readings if reading.is_plain and reading.update]
    rate = others[0].rate if others else None
    statement = Statement(site)
    if gradient is None or rate is None or statement.value is None:
        return found
    assert others[0].update is not None
    sign = "+" if others[0].update.new.op == "add" else "-"
    for rate_text in rate.names if isinstance(rate, Entry) else [repr(rate)]:
        for gradient_text in gradient.names:
            text = f"{statement.source(statement.value)} {sign} {rate_text} * {gradient_text}"
            change = statement.replace(statement.value, text)
            if trial.can_run(site, statement.changed(change)):
                return finding(found.code, found.message, site.line, fix=statement.fix(change)[1])
    return found


def _is_a_start(entry: Entry) -> bool:
    """Whether it was made as a parameter is: of zeros or of random numbers, and not from data."""
    roots = [source for source in sources_of(entry) if not source.inputs]
    is_made = any(source.op not in ("input", "array", "load", "loadtxt", "read_csv") for source in roots)
    return (is_made and len(roots) < 5) or not np.any(entry.value)


def _gradient_named_for(parameter: Entry, entries: list[Entry]) -> Entry | None:
    names = "|".join(re.escape(last_word(name)) for name in parameter.names)
    pattern = re.compile(rf"(?i)^(d|dj_d|grad|delta|nabla)_?({names})$|^({names})_?grad")
    return next((entry for entry in reversed(entries) if is_named(entry, pattern)), None)


def zero_steps(trials: list[Trial]) -> Finding | None:
    """Every step is exactly 0, because a factor in it is an array that was never filled."""
    trial = trials[0]
    if any(np.any(gradient) for each in trials for gradient in each.gradients({})):
        return None
    given = {*trial.varying, *trial.parameters, *trial.held}
    for entry in trial.window:
        for source in entry.inputs:
            if source not in given and source.op.startswith("zeros") and source.index < trial.start:
                message = (
                    f"{name_of(source)} is read here, but it still holds the zeros from "
                    f"{line_name(source.site)}. So every step is exactly 0, and nothing is learned."
                )
                return finding("never-updated", message, entry.site.line)
    return None
