"""Matching columns that have no names to a model's, by their order."""

from dataclasses import replace

import numpy as np

from tinygrad_lr.data.cells import match_levels
from tinygrad_lr.data.columns import Column
from tinygrad_lr.data.inputs import TableInputs
from tinygrad_lr.data.labels import rest_of
from tinygrad_lr.data.tables import Table
from tinygrad_lr.data.wording import counted, listed

Reading = dict[str, Column]  # one way to give the training file's names to the columns


def name_by_position(table: Table, inputs: TableInputs) -> Table:
    """Without a header, a file needs the training file's columns in order, with or without the label."""
    if not inputs.unnamed_columns:
        wanted = listed([feature.name for feature in inputs.features])
        raise ValueError(f"{table.name} has no header that names the model's columns; add one with {wanted}")
    everything = [f"column{index + 1}" for index in range(inputs.unnamed_columns)]
    but_label = [name for name in everything if name != inputs.label]

    def read_as(names: list[str]) -> Reading:
        return dict(zip(names, table.columns, strict=False))

    # A saved index can make up for a missing label, and a label for a missing index.
    if table.width == len(but_label):
        reading = read_as(but_label)
        is_doubtful = inputs.label in everything[1:] and _may_lack_index(
            inputs, reading, read_as(everything[1:])
        )
        doubt = "may lack either the label or the first column"
    elif table.width == len(everything):
        reading = read_as(everything)
        is_doubtful = _may_have_index(inputs, reading, read_as(["index", *but_label]))
        doubt = "may have either a label or an index in front"
    else:
        raise ValueError(
            f"{table.name} has {counted(table.width, 'column')}, and the model's have no names; "
            f"give it the {len(everything)} that the model was trained with, in the same order"
        )
    if is_doubtful:
        raise ValueError(
            f"{table.name} is ambiguous: it has no header, and {doubt}; add a header that names its columns "
            "as train did: column1, column2 and so on"
        )
    return replace(table, columns=[replace(column, name=name) for name, column in reading.items()])


def _may_have_index(inputs: TableInputs, plain: Reading, shifted: Reading) -> bool:
    index = shifted["index"]
    if inputs.label == "column1" or not _could_be_index(index):
        return False  # an index in the label's place would move no feature
    if any(feature.levels is None and shifted[feature.name].words.all() for feature in inputs.features):
        return False
    if not _has_label(inputs, plain) or (_is_in_range(inputs, shifted) and not _is_in_range(inputs, plain)):
        return True
    counts_up = index.numbers[0] in (0, 1) and np.all(np.diff(index.numbers) == 1)
    return bool(counts_up) and _uses_first_column(inputs)  # otherwise the training file had that index too


def _may_lack_index(inputs: TableInputs, plain: Reading, shifted: Reading) -> bool:
    first = plain["column1"]
    if _uses_first_column(inputs) or not first.holds_numbers or not _is_in_range(inputs, shifted):
        return False
    could_be_unused = _could_be_index(first) or not first.numbers.any()  # a counter, or a corner of images
    return not could_be_unused and _has_label(inputs, shifted)


def _uses_first_column(inputs: TableInputs) -> bool:
    return any(feature.name == "column1" for feature in inputs.features)


def _could_be_index(column: Column) -> bool:
    numbers = column.numbers
    return not np.any(numbers % 1) and numbers.min() >= 0 and len(np.unique(numbers)) == len(numbers)


def _has_label(inputs: TableInputs, reading: Reading) -> bool:
    is_against_rest = inputs.classes[0] == rest_of(inputs.classes[1])  # then any value can be a label
    return is_against_rest or None not in match_levels(reading[inputs.label].levels[1], inputs.classes)


def _is_in_range(inputs: TableInputs, reading: Reading) -> bool:
    return not any(feature.far_rows(reading[feature.name]).any() for feature in inputs.features)
