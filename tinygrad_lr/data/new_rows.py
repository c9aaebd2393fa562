"""Reading a raw file to score, in the way that the model's training file was read."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tinygrad_lr.data import cells, images
from tinygrad_lr.data.columns import Column
from tinygrad_lr.data.encoding import encode
from tinygrad_lr.data.inputs import ImageInputs, TableInputs
from tinygrad_lr.data.labels import rest_of
from tinygrad_lr.data.layout import Expected
from tinygrad_lr.data.tables import Table, read_table
from tinygrad_lr.data.wording import counted, listed, quoted

_IMAGES_PER_BLOCK = 500


class NewRows(NamedTuple):
    length: int
    blocks: Iterable[np.ndarray]  # the features of the rows that can be scored, in order
    reasons: dict[int, str]  # why each other row cannot be; complete once `blocks` has been read
    notes: list[str]
    files: list[str] | None = None


def read_new_table(path: Path, inputs: TableInputs, decimal: str | None, sheet: str | None) -> NewRows:
    if path.is_dir():
        raise ValueError(f"this model was trained on a table, and {path} is a folder; name a file")
    if images.is_image(path):
        raise ValueError(f"this model was trained on a table, and {path} is an image; name a table")
    names = [feature.name for feature in inputs.features]
    levels = [level for feature in inputs.features for level in feature.levels or []]
    expected = Expected(names, levels if inputs.unnamed_columns else ())
    table = read_table(path, expected, decimal=decimal, sheet=sheet, every_row=True)
    from_arrays = inputs.unnamed_columns and not inputs.label  # fitted in Python, so a header cannot match
    if from_arrays or not table.has_header:
        table = name_by_position(table, inputs)
    elif inputs.unnamed_columns and not {*names} <= {column.name for column in table.columns}:
        raise ValueError(
            f"{table.name} seems to start with a header, and the model was trained on a file without one; "
            "delete that row, or name the columns column1, column2 and so on, as train did"
        )
    columns = columns_for(inputs, table)
    for feature, column in zip(inputs.features, columns, strict=True):
        if feature.fill is not None and (gaps := int(column.missing.sum())):
            table.notes.append(f"Filled {counted(gaps, 'missing cell')} of {quoted(feature.name)}.")
    X, reasons = encode(inputs.features, columns, np.arange(table.rows))
    return NewRows(table.rows, [X], reasons, table.notes)


def columns_for(inputs: TableInputs, table: Table) -> list[Column]:
    """The table's column for each of the model's features."""
    return [
        table.column(feature.name) if feature.levels else feature.in_own_unit(table.column(feature.name))
        for feature in inputs.features
    ]


def name_by_position(table: Table, inputs: TableInputs) -> Table:
    """Without a header, a file needs the training file's columns in order, with or without the label."""
    if not inputs.unnamed_columns:
        wanted = listed([feature.name for feature in inputs.features])
        raise ValueError(f"{table.name} has no header that names the model's columns; add one with {wanted}")
    everything = [f"column{index + 1}" for index in range(inputs.unnamed_columns)]
    but_label = [name for name in everything if name != inputs.label]
    for names in (everything, but_label):
        if len(names) == table.width:
            if names != but_label and _may_have_index(table, inputs, but_label, names.index(inputs.label)):
                raise ValueError(
                    f"{table.name} is ambiguous: it has no header, and may be the model's {len(names)} "
                    f"columns, or an index and the {len(but_label)} without the label; take out the index "
                    "or the label, or add a header with the names column1, column2 and so on"
                )
            columns = [replace(column, name=name) for column, name in zip(table.columns, names, strict=False)]
            return replace(table, columns=columns)
    raise ValueError(
        f"{table.name} has {counted(table.width, 'column')}, and the model's have no names; "
        f"give it the {len(everything)} that the model was trained with, in the same order"
    )


def _may_have_index(table: Table, inputs: TableInputs, but_label: list[str], position: int) -> bool:
    """Whether the columns could be a saved index, and then the training file's without its label.

    `position` is where the label would be otherwise.
    """
    first, *rest = table.columns
    if position == 0 or not first.holds_numbers:
        return False  # an index in the label's place would move no feature
    index = first.numbers
    if np.any(index % 1) or index.min() < 0 or len(np.unique(index)) < len(index):
        return False
    moved = dict(zip(but_label, rest, strict=False))
    if any(feature.levels is None and moved[feature.name].words.all() for feature in inputs.features):
        return False
    in_place = {f"column{at + 1}": column for at, column in enumerate(table.columns)}
    if _are_in_range(inputs, moved) and not _are_in_range(inputs, in_place):
        return True
    label = table.columns[position]
    is_against_rest = inputs.classes[0] == rest_of(inputs.classes[1])  # then any value can be a label
    has_label = is_against_rest or None not in cells.match_levels(label.levels[1], inputs.classes)
    counts_up = index[0] in (0, 1) and np.all(np.diff(index) == 1)
    # An index that the training file had too is no feature, and must not make that file ambiguous.
    had_index = all(feature.name != "column1" for feature in inputs.features)
    return not has_label or (bool(counts_up) and not had_index)


def _are_in_range(inputs: TableInputs, columns: dict[str, Column]) -> bool:
    return not any(feature.far_rows(columns[feature.name]).any() for feature in inputs.features)


def read_new_images(path: Path, inputs: ImageInputs) -> NewRows:
    """`path` is one image, or a folder with images at any depth."""
    path.stat()  # say so if it is missing
    folder = path if path.is_dir() else path.parent
    paths, strays = images.find_images(path) if path.is_dir() else ([path] * images.is_image(path), [])
    if not paths:
        raise ValueError(f"this model was trained on images, and {path} has none; name a folder of images")
    reasons: dict[int, str] = {}

    def blocks() -> Iterator[np.ndarray]:
        pixels = []
        for row, image in enumerate(images.with_progress(paths)):
            try:
                pixels.append(images.read_image(image, inputs.height, inputs.width))
            except ValueError as error:
                reasons[row] = str(error)
            if len(pixels) == _IMAGES_PER_BLOCK or row == len(paths) - 1:
                yield images.images_to_features(np.reshape(pixels, (-1, inputs.height, inputs.width, 3)))
                pixels = []

    files = [image.relative_to(folder).as_posix() for image in paths]
    return NewRows(len(paths), blocks(), reasons, images.note_strays(strays, folder), files)
