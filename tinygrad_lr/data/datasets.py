"""From a user's table or image folder to training and test rows."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tinygrad_lr.data import cells, images
from tinygrad_lr.data.columns import Column
from tinygrad_lr.data.encoding import Feature, check_terms, encode
from tinygrad_lr.data.inputs import ImageInputs, Inputs, TableInputs
from tinygrad_lr.data.labels import FEWEST_ROWS, as_classes, label_values
from tinygrad_lr.data.limits import refuse_large_design
from tinygrad_lr.data.selection import choose_features
from tinygrad_lr.data.splitting import split_rows
from tinygrad_lr.data.tables import Table
from tinygrad_lr.data.wording import counted, listed, quoted

_PART_NAME = re.compile(r"(train|test)(ing)?([ _-]?set)?|val(id(ation)?)?", re.IGNORECASE)


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray  # each row's class, as an index into the inputs' classes


@dataclass
class Dataset:
    train: Rows
    test: Rows
    rows_used: int  # includes test rows that cannot be scored
    inputs: Inputs
    notes: list[str]  # what was left out or decided, in sentences
    # For a table: the column that each term comes from, and the table's row for each training row.
    term_columns: list[Column] = field(default_factory=list)
    train_rows: np.ndarray = field(default_factory=lambda: np.arange(0))

    @property
    def majority(self) -> int:
        """The training rows' commonest class."""
        return int(np.bincount(self.train.y).argmax())

    def describe_cell(self, row: int, term: int) -> str:
        """Name the table's cell behind an entry of the training rows' X, to start a message with."""
        return self.term_columns[term].describe(self.train_rows[row])


def table_dataset(
    table: Table,
    *,
    target: str | None = None,
    positive: str | None = None,
    features: list[str] | None = None,
    categorical: list[str] | None = None,
    exclude: list[str] | None = None,
    missing: str | None = None,
    test_size: float = 0.2,
    seed: int = 0,
) -> Dataset:
    """Choose columns from the whole table, leave out incomplete rows, split, and then learn the encoding.

    `missing` is "drop" or "fill". With None, incomplete rows are dropped only if most rows remain.
    """
    real_columns = table.real_columns
    if len(real_columns) < 2:
        raise ValueError(
            f"{table.name} has only one column, and needs a label and a feature; "
            "separate the cells with commas, semicolons or tabs"
        )
    label = real_columns[-1] if target is None else table.column(target)
    is_meant = label in map(table.column, categorical or [])
    y, classes = as_classes(*label_values(label, real_columns, is_meant), positive)
    kinds, choices = choose_features(table, label, features, categorical or [], exclude or [])
    notes, columns = table.notes + label.note_merged_levels() + choices, list(kinds)

    complete = _usable_rows(columns, label, missing, notes)
    if np.ptp(y[complete]) == 0:
        raise ValueError(
            f"every complete row has the label {quoted(classes[y[complete[0]]])}; "
            "add --missing fill, or choose other --features"
        )
    train, test, y, classes = _split(complete, y, classes, test_size, seed, notes)

    learned = [Feature.learn(column, kind, train, missing == "fill") for column, kind in kinds.items()]
    unnamed_columns = 0 if table.has_header else table.width
    inputs = TableInputs(classes, label.name, learned, unnamed_columns, label.decimal)
    refuse_large_design(len(complete), len(inputs.terms), len(classes))
    notes += check_terms(learned, advice="choose other --features")
    (X_train, _), (X_test, unseen) = encode(learned, columns, train), encode(learned, columns, test)
    if unseen:
        notes.append(
            f"Left {counted(len(unseen), 'test row')} out of the test figures, for a level that no "
            f"training row has: {next(iter(unseen.values()))}{' and so on' if len(unseen) > 1 else ''}."
        )
        test = np.setdiff1d(test, list(unseen))
    term_columns = [column for feature, column in zip(learned, columns, strict=True) for _ in feature.terms]
    return Dataset(
        Rows(X_train, y[train]), Rows(X_test, y[test]), len(complete), inputs, notes, term_columns, train
    )


def image_dataset(
    folder: Path, *, positive: str | None = None, test_size: float = 0.2, seed: int = 0
) -> Dataset:
    """Read a folder that has one subfolder of images for each class."""
    by_class: dict[str, list[Path]] = {}
    strays = []
    for entry in sorted(entry for entry in folder.iterdir() if not images.is_hidden(entry.name)):
        found, others = images.find_images(entry) if entry.is_dir() else ([], [entry])
        strays += others
        if found:
            by_class.setdefault(cells.tidy(entry.name), []).extend(found)
    names = cells.in_order(by_class)
    sizes = [len(by_class[name]) for name in names]
    _check_subfolders(folder, names, sizes)
    paths = [path for name in names for path in by_class[name]]
    y, classes = as_classes(np.repeat(range(len(names)), sizes), names, positive)
    notes = images.note_strays(strays, folder)
    train, test, y, classes = _split(np.arange(len(paths)), y, classes, test_size, seed, notes)
    height, width = images.commonest_size([paths[index] for index in train])
    refuse_large_design(len(paths), height * width * 3, len(classes))
    pixels = np.stack([images.read_image(path, height, width) for path in images.with_progress(paths)])
    notes.insert(0, f"Read each image at {width} × {height} pixels, as {height * width * 3:,} features.")
    train_rows, test_rows = (Rows(images.images_to_features(pixels[part]), y[part]) for part in (train, test))
    return Dataset(train_rows, test_rows, len(paths), ImageInputs(classes, height, width), notes)


def _check_subfolders(folder: Path, names: list[str], sizes: list[int]) -> None:
    if len(names) < 2:
        found = f"only {quoted(names[0])}" if names else "none"
        raise ValueError(
            f"{folder} needs at least two subfolders of images, one for each class, but has {found}; "
            "sort the images so, or name a table's file"
        )
    parts = list(filter(_PART_NAME.fullmatch, names))
    if parts == names or (parts and len(names) > 2):
        raise ValueError(
            f"{folder} holds {listed(parts)}, and such folders are parts of a split and not classes; "
            "name a folder that has one subfolder for each class, and no other"
        )
    if len(names) > 2 and min(sizes) < min(FEWEST_ROWS, max(sizes) / 2):
        raise ValueError(
            f"the subfolder {quoted(names[np.argmin(sizes)])} has only {counted(min(sizes), 'image')}; "
            f"move it out of {folder}, or give it at least {FEWEST_ROWS} if it is a class"
        )


def _gaps(columns: list[Column], rows: np.ndarray | slice) -> dict[str, int]:
    counts = {column.name: np.count_nonzero(column.missing[rows]) for column in columns}
    return {name: int(count) for name, count in counts.items() if count}


def _told(gaps: dict[str, int]) -> str:
    return ", ".join(f"{count:,} in {quoted(name)}" for name, count in gaps.items())


def _usable_rows(columns: list[Column], label: Column, missing: str | None, notes: list[str]) -> np.ndarray:
    """The rows that have a label and, unless gaps are to be filled, every feature."""
    needed = [label] if missing == "fill" else [*columns, label]
    is_usable = ~np.logical_or.reduce([column.missing for column in needed])
    rows = np.flatnonzero(is_usable)
    labelled = np.count_nonzero(~label.missing)
    if not len(rows) or (missing is None and 2 * len(rows) < labelled):
        gaps = dict(Counter(_gaps(columns, ~label.missing)).most_common(5))
        worst = quoted(next(iter(gaps)))
        drop = f", or --missing drop to fit the other {len(rows):,}" if len(rows) else ""
        raise ValueError(
            f"{labelled - len(rows):,} of the {labelled:,} rows have missing cells, such as {_told(gaps)}; "
            f"add --missing fill to keep them, --exclude to do without columns such as {worst}{drop}"
        )
    if len(rows) < len(is_usable):
        left_out = counted(len(is_usable) - len(rows), "row")
        advice = " --missing fill keeps those that have a label." if len(rows) < labelled else ""
        notes.append(f"Left out {left_out} with missing cells: {_told(_gaps(needed, slice(None)))}.{advice}")
    if missing == "fill" and (gaps := _gaps(columns, rows)):
        notes.append(
            f"Filled missing cells with the training rows' median or commonest level: {_told(gaps)}."
        )
    return rows


def _split(
    rows: np.ndarray, y: np.ndarray, classes: list[str], test_size: float, seed: int, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
    """The training rows, the test rows, y and the classes. A class with no training row is dropped."""
    is_test = np.zeros(len(rows), bool)
    is_test[split_rows(len(rows), test_size, seed)[1]] = True
    train, test = rows[~is_test], rows[is_test]  # rows are far quicker to copy in order
    is_learned = np.bincount(y[train], minlength=len(classes)) > 0
    if np.count_nonzero(is_learned) < 2:
        raise ValueError(
            f"every training row has the label {quoted(classes[y[train[0]]])}; "
            "add rows of another class, or use --test-size 0 or another --seed"
        )
    if is_learned.all():
        return train, test, y, classes
    scored = test[is_learned[y[test]]]
    lost = listed(list(compress(classes, ~is_learned)))
    notes.append(f"No training row has the label {lost}, so the model has no class for it.")
    if len(scored) < len(test):
        notes[-1] += f" Left {counted(len(test) - len(scored), 'test row')} out of the test figures for that."
    return train, scored, np.cumsum(is_learned)[y] - 1, list(compress(classes, is_learned))
