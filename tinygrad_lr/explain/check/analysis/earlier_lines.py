"""Mistakes whose line is not on the way to the gradient: an array that was changed in place, or a wrong m.

No edit of a formula can stand for these, so each is tried by a replay with other values.
"""

import ast
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ....capture import Entry
from ....engine.types import Array, Shape
from ...compare.finding import Finding
from ...compare.mistakes import advice_on, finding
from .entries import value_of
from .referee import Referee
from .statement import Statement
from .suspects import runs_behind
from .trial import Trial
from .vocabulary import vocabulary_at

_MOST_CHANGES = 4


def changed_in_place(referee: Referee) -> Finding | None:
    """After `dZ = A` and `dZ -= y`, a later line that reads A gets dZ."""
    changes = [_changes_in(trial) for trial in referee.trials]
    for same in list(zip(*changes, strict=False))[:_MOST_CHANGES]:
        trials = [_with_a_copy(trial, change) for trial, change in zip(referee.trials, same, strict=True)]
        if trials[0].values.keys() - referee.trials[0].values.keys() and replace(
            referee, trials=trials
        ).agrees({}):
            return _missing_copy(referee.trials[0], same[0])
    return None


def _changes_in(trial: Trial) -> list[Entry]:
    return [entry for entry in trial.varying if entry.previous in trial.varying and _other_names(entry)]


def _target_of(change: Entry) -> str:
    statement = change.site.statement.node
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", statement)]
    return ast.unparse(targets[0]).partition("[")[0]


def _other_names(change: Entry) -> set[str]:
    return set(change.previous.names if change.previous else ()) - {_target_of(change)}


def _names_of_old_values(change: Entry, reader: Entry) -> set[str]:
    """The other names, or the argument that one of them was passed as."""
    call, names = reader.scope.call, _other_names(change)
    if call.start <= change.index or call.called_from is None:
        return names
    is_passed = any(f"{call.function_name}({name})" in call.called_from.text for name in names)
    return {str(name) for name, given in call.arguments.items() if given is change and is_passed}


def _with_a_copy(trial: Trial, change: Entry) -> Trial:
    """The step, if the lines that read the array by another name had got its old values."""
    for reader in trial.varying:
        names = _names_of_old_values(change, reader)
        operands = [part for part in ast.iter_child_nodes(reader.site.node) if isinstance(part, ast.expr)]
        operands = getattr(reader.site.node, "args", operands)
        if change not in reader.inputs or reader.function is None or len(operands) != len(reader.args):
            continue
        if any(ast.unparse(part) in names for part in operands):
            new = trial.replay([*reader.inputs, change.previous or change], {})
            args = [
                change.previous if given is change and ast.unparse(part) in names else given
                for given, part in zip(reader.args, operands, strict=True)
            ]
            numbers = [value_of(new.get(each, each)) if isinstance(each, Entry) else each for each in args]
            trial = replace(trial, values={**trial.values, reader: reader.function(*numbers)})
    return trial


def _missing_copy(trial: Trial, change: Entry) -> Finding:
    assert change.previous is not None
    target, line = _target_of(change), change.site.line
    for run in runs_behind(trial, [change.previous, change]):
        statement = Statement(run.site)
        if (
            run.target == target
            and statement.value
            and (old := statement.source(statement.value)) in _other_names(change)
        ):
            message = (
                f"{target} is the same array as {old}, not a copy. So line {line.number} also changes {old}, "
                "which the backward pass still needs."
            )
            line, fix = statement.fix(statement.replace(statement.value, f"{old}.copy()"))
            return finding("overwritten", message, line, fix=fix)
    message = f"This also changes {min(_other_names(change))}, which the backward pass still needs."
    return finding("overwritten", f"{message} {advice_on('overwritten')}", line)


def wrong_count(referee: Referee) -> Finding | None:
    """`m = X.shape[0]`, where the examples are along the other axis."""
    trial = referee.trials[0]
    counts = {source for entry in trial.window for source in entry.inputs if type(source.kept) is int}
    for count in sorted(counts, key=lambda entry: entry.index)[:_MOST_CHANGES]:
        runs = [
            run for run in trial.tape.assignments if run.target in count.names and run.start <= count.index
        ]
        if not runs or type(runs[-1].value) is not int or not isinstance(runs[-1].site.node, ast.Assign):
            continue
        if isinstance(runs[-1].site.node.targets[0], ast.Tuple):
            continue  # in `m, n = X.shape` one length cannot replace the whole
        statement = Statement(runs[-1].site)
        for text, size in _sizes_in(statement, vocabulary_at(trial, runs[-1]).shapes):
            trials = [
                replace(each, values={**each.values, **_with_count(each, count, size)})
                for each in referee.trials
            ]
            if size != count.kept and statement.value and replace(referee, trials=trials).agrees({}):
                message = (
                    f"{runs[-1].target} is {count.kept} here, but the cost is a mean over {size} examples."
                )
                line, fix = statement.fix(statement.replace(statement.value, text))
                return finding("wrong-count", f"{message} {advice_on('wrong-count')}", line, fix=fix)
    return None


def _sizes_in(statement: Statement, shapes: Mapping[str, Shape]) -> list[tuple[str, int]]:
    """The lengths of the arrays that the statement mentions."""
    arrays = [name for name in shapes if name in statement.variables_in(statement.tree)]
    return [(f"{name}.shape[{axis}]", size) for name in arrays for axis, size in enumerate(shapes[name])]


def _with_count(trial: Trial, count: Entry, size: int) -> dict[Entry, Array]:
    sources = (source for entry in trial.window for source in entry.inputs)
    return {
        source: np.array(size)
        for source in sources
        if source.names == count.names and type(source.kept) is int
    }
