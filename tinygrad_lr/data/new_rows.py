"""Reading a raw file to score, in the way that the model's training file was read."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tinygrad_lr.data import images
from tinygrad_lr.data.columns import Column
from tinygrad_lr.data.encoding import encode
from tinygrad_lr.data.inputs import ImageInputs, TableInputs
from tinygrad_lr.data.layout import Expected
from tinygrad_lr.data.positions import name_by_position
from tinygrad_lr.data.tables import Table, read_table
from tinygrad_lr.data.wording import counted, quoted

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
