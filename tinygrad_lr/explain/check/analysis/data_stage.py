"""Faults in the data that show only on the tape. Those that show in a cost are in compare/data_stage.py."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ....capture import Entry, Opaque, ReplayError, Tape, replay, sources_of
from ...compare.finding import Finding
from ...compare.mistakes import advice_on, finding
from .entries import MOVES, RESHAPES, line_name, listed, name_of, size_of, value_of
from .statement import Change, Statement, is_simple
from .trial import Trial

_MAKERS = ("zeros", "zeros_like", "ones", "ones_like", "empty", "empty_like", "array", "full", "matrix")


def data_faults(trial: Trial) -> list[Finding]:
    return list(_nan_in_data(trial)) or list(_cut_to_integers(trial))


def _nan_in_data(trial: Trial) -> Iterator[Finding]:
    """A NaN in the rows of this step, or in the table that they were picked from."""
    varying = {*trial.varying, *trial.parameters}
    given = [source for entry in trial.varying for source in entry.inputs if source not in varying]
    for data in dict.fromkeys(given):
        table = _picked_from(data, trial.start)
        if size_of(table) > 1 and table.index < trial.start and _has_nan(table):
            missing = np.argwhere(np.isnan(value_of(table)))
            count = f"{len(missing):,} NaNs, the first" if len(missing) > 1 else "a NaN"
            origin = _origin_of_nan(table)
            message = (
                f"{name_of(table)} has {count} {_place(table, missing[0])}. One NaN makes every weight NaN."
            )
            if origin.op == "divide":
                message += " It comes from 0 / 0 on this line, as when a constant column is scaled."
            yield finding("nan-in-data", f"{message} {advice_on('nan-in-data')}", origin.site.line)
            return


def labels_of_other_rows(trial: Trial) -> Iterator[Finding]:
    """Labels that are not 0 and 1 under a cross-entropy. The few rows of one step may not show them."""
    varying = set(trial.varying)
    for entry in (entry for entry in trial.varying if entry.op == "subtract" and len(entry.inputs) == 2):
        output, labels = sorted(entry.inputs, key=lambda source: source not in varying)
        table = _picked_from(labels, trial.start)
        is_probability = np.all(np.abs(value_of(output) - 0.5) <= 0.5)
        if (
            labels.op == "index"
            and labels not in varying
            and is_probability
            and max(table.shape, default=0) == size_of(table)
        ):
            values = np.unique(value_of(table))
            if len(values) <= 10 and not np.any(values % 1) and (values[0] < 0 or values[-1] > 1):
                message = (
                    f"The labels in {name_of(table)} are {listed(f'{value:g}' for value in values)}, but a "
                    f"cross-entropy needs 0 and 1. {advice_on('labels-not-binary')}"
                )
                yield finding("labels-not-binary", message, table.site.line)
        return


def _has_nan(entry: Entry) -> bool:
    value = np.asarray(entry.value)
    return value.dtype.kind == "f" and bool(np.isnan(value.sum()))


def _picked_from(data: Entry, start: int) -> Entry:
    while data.index >= start and data.inputs and (data.op in MOVES or len(data.inputs) == 1):
        data = data.inputs[0]
    return data


def _origin_of_nan(entry: Entry) -> Entry:
    while earlier := [source for source in entry.inputs if _has_nan(source)]:
        entry = max(earlier, key=size_of)
    return entry


def _place(table: Entry, index: np.ndarray) -> str:
    if len(index) != 2:
        return f"at index {', '.join(map(str, index))}"
    row, column = index
    labelled = [entry for entry in sources_of(table) if entry.columns and entry.shape[1:] == table.shape[1:]]
    label = f', "{labelled[-1].columns[column]}"' if labelled and labelled[-1].columns else ""
    return f"in row {row}, column {column}{label} (counting from 0)"


def _cut_to_integers(trial: Trial) -> Iterator[Finding]:
    """A gradient or an update that is stored in an array of integers."""
    for entry in trial.varying:
        stored = entry.args[-1] if entry.op == "assign" else None
        if isinstance(stored, Entry) and _is_whole(entry) and np.any(value_of(stored) % 1):
            lost = value_of(stored).ravel()[np.argmax(np.abs(np.fmod(value_of(stored), 1)))]
            effect = f"{line_name(entry.site)} stores {lost:.3g} as {int(lost)}"
            yield _integers(trial.tape, entry, effect)
            return


def refused_floats(tape: Tape) -> Iterator[Finding]:
    """The crash of `W -= 0.1 * dW`, when W holds integers."""
    failure = tape.watcher.failure
    if failure and "Cannot cast ufunc" in str(failure.error) and isinstance(failure.site.node, ast.AugAssign):
        array = tape.watcher.entry_of(failure.operands[0])
        if array and _is_whole(array):
            yield _integers(tape, array, f"{line_name(failure.site)} cannot store fractions in it, and stops")


def _is_whole(entry: Entry) -> bool:
    return np.asarray(entry.value).dtype.kind in "iu"


def _integers(tape: Tape, array: Entry, effect: str) -> Finding:
    made = array
    while made.op in RESHAPES - {"astype"} | {"assign"} and made.inputs and _is_whole(made.inputs[0]):
        made = made.inputs[0]
    message = f"{name_of(array)} is an array of integers, so {effect}."
    if made.op.endswith("_like"):
        message += f" np.{made.op} makes integers when it is given integers."
    found = finding("integer-gradient", f"{message} {advice_on('integer-gradient')}", made.site.line)
    site = made.site.statement
    statement = Statement(site) if is_simple(site) else None
    if statement and (change := _as_floats(statement, made)):
        start = min(run.start for run in tape.runs_of[site])
        with suppress(Opaque, ReplayError):
            if not _is_whole(replay(tape, [array], {}, {site: statement.changed(change)}, start)[array]):
                line, fix = statement.fix(change)
                return replace(found.at(line), fix=fix)
    return found


def _as_floats(statement: Statement, made: Entry) -> Change | None:
    call = statement.part_at(made.site)
    if not isinstance(call, ast.Call) or not call.args or not isinstance(call.func, ast.Attribute):
        return None
    if call.func.attr == "astype":
        return statement.replace(call, statement.source(call.func.value))
    dtype = next((keyword.value for keyword in call.keywords if keyword.arg == "dtype"), None)
    if dtype is not None:
        return statement.replace(dtype, "float")
    if call.func.attr not in _MAKERS:
        return None
    return statement.replace(call, statement.source(call)[:-1].rstrip(" ,") + ", dtype=float)")
