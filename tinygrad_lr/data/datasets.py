"""From a user's table or image folder to training and test rows."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tinygrad_lr.data import cells, images
from tinygrad_lr.data.columns import Column
from tinygrad_lr.data.encoding import Feature, check_terms, encode
from tinygrad_lr.data.inputs import ImageInputs, Inputs, TableInputs
from tinygrad_lr.data.limits import refuse_large_design
from tinygrad_lr.data.selection import choose_features
from tinygrad_lr.data.splitting import split_rows
from tinygrad_lr.data.tables import Table
from tinygrad_lr.data.wording import counted, listed, quoted

_PART_NAME = re.compile(r"(train|test)(ing)?([ _-]?set)?|val(id(ation)?)?", re.IGNORECASE)


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray  # 0 or 1


@dataclass
class Dataset:
    train: Rows
    test: Rows
    rows_used: int  # includes test rows that cannot be scored
    inputs: Inputs
    notes: list[str]  # what was left out or decided, in sentences

    @property
    def majority(self) -> int:
        """The training rows' commoner class."""
        return int(self.train.y.mean() > 0.5)


def table_dataset(
    table: Table,
    *,
    target: str | None = None,
    positive: str | None = None,
    features: list[str] | None = None,
    categorical: list[str] | None = None,
    fill_missing: bool = False,
    test_size: float = 0.2,
    seed: int = 0,
) -> Dataset:
    """Choose columns from the whole table, leave out incomplete rows, split, and then learn the encoding."""
    real_columns = table.real_columns
    if len(real_columns) < 2:
        raise ValueError(
            f"{table.name} has only one column, and needs a label and a feature; "
            "separate the cells with commas, semicolons or tabs"
        )
    label = real_columns[-1] if target is None else table.column(target)
    codes, values = _label_values(label, real_columns)
    classes = _order_classes(values, positive)
    y = (codes == values.index(classes[1])).astype(int)
    kinds, choices = choose_features(table, label, features, categorical or [])
    notes, columns = table.notes + choices, list(kinds)

    complete = _complete_rows([label] if fill_missing else [*columns, label], notes)
    if fill_missing and (gaps := _gaps(columns, complete)):
        notes.append(f"Filled missing cells with the training rows' median or commonest level: {gaps}.")
    train, test = (complete[part] for part in _split(y[complete], classes, test_size, seed))

    learned = [Feature.learn(column, kind, train, fill_missing) for column, kind in kinds.items()]
    unnamed_columns = 0 if table.has_header else table.width
    inputs = TableInputs(classes, label.name, learned, unnamed_columns, label.decimal)
    refuse_large_design(len(complete), len(inputs.terms))
    notes += check_terms(learned, advice="choose other --features")
    (X_train, _), (X_test, unseen) = encode(learned, columns, train), encode(learned, columns, test)
    if unseen:
        notes.append(
            f"Left {counted(len(unseen), 'test row')} out of the test figures, for a level that no "
            f"training row has: {next(iter(unseen.values()))}{' and so on' if len(unseen) > 1 else ''}."
        )
        test = np.setdiff1d(test, list(unseen))
    return Dataset(Rows(X_train, y[train]), Rows(X_test, y[test]), len(complete), inputs, notes)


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
    if len(by_class) != 2:
        raise ValueError(
            f"{folder} needs exactly two subfolders of images, one for each class, but has {len(by_class)}"
            + (f": {listed(list(by_class))}" if by_class else "")
            + ("; keep just two" if len(by_class) > 2 else "; sort the images so, or name a table's file")
        )
    names = cells.in_order(by_class)
    if all(map(_PART_NAME.fullmatch, names)):
        raise ValueError(
            f"{folder} holds {listed(names)}, which are parts of a split and not classes; "
            "name the folder that has one subfolder for each class"
        )
    classes = _order_classes(names, positive)
    paths = [path for name in names for path in by_class[name]]
    y = np.array([int(name == classes[1]) for name in names for _ in by_class[name]])
    train, test = _split(y, classes, test_size, seed)
    height, width = images.commonest_size([paths[index] for index in train])
    refuse_large_design(len(paths), height * width * 3)
    pixels = np.stack([images.read_image(path, height, width) for path in images.with_progress(paths)])
    notes = [f"Read each image at {width} × {height} pixels, as {height * width * 3:,} features."]
    notes += images.note_strays(strays, folder)
    train_rows, test_rows = (Rows(images.images_to_features(pixels[part]), y[part]) for part in (train, test))
    return Dataset(train_rows, test_rows, len(paths), ImageInputs(classes, height, width), notes)


def _label_values(label: Column, columns: list[Column]) -> tuple[np.ndarray, list[str]]:
    sample = label.sample(10_000)  # a million different values would take seconds to sort
    is_sampled = len(sample.raw) < len(label.raw) and len(sample.levels[1]) > 3
    codes, values = (sample if is_sampled else label).levels
    if len(values) == 2:
        return codes, values
    problem = f"the label {quoted(label.name)} needs exactly two values, but has "
    problem += f"{'at least ' * is_sampled}{len(values):,}"
    problem += f": {listed(values, 5)}" if values else ""
    advice = "name another column with --target"
    if len(values) == 3:
        rarest = np.bincount(codes[codes >= 0]).argmin()
        row = label.row_numbers[np.argmax(codes == rarest)]
        advice = f"the rarest is first in row {row}; correct it, or {advice}"
    others = [c.name for c in columns if c is not label and len(c.sample(200).levels[1]) == 2]
    raise ValueError(f"{problem}; {advice}" + (f", such as {listed(others, 3)}" if others else ""))


def _order_classes(values: list[str], positive: str | None) -> list[str]:
    """The labels of class 0 and class 1."""
    if positive is None:
        return values
    *keys, key = (cells.level_key(cells.level_name(cells.tidy(text))) for text in [*values, positive])
    if key not in keys:
        raise ValueError(
            f"--positive {quoted(positive)} is not one of the labels; choose from {listed(values)}"
        )
    return values if key == keys[1] else values[::-1]


def _gaps(columns: list[Column], rows: np.ndarray | slice) -> str:
    counts = {column.name: np.count_nonzero(column.missing[rows]) for column in columns}
    return ", ".join(f"{count:,} in {quoted(name)}" for name, count in counts.items() if count)


def _complete_rows(columns: list[Column], notes: list[str]) -> np.ndarray:
    incomplete = np.logical_or.reduce([column.missing for column in columns])
    if incomplete.any():
        gaps = _gaps(columns, slice(None))
        if incomplete.all():
            raise ValueError(
                f"every row has a missing cell ({gaps}); add --missing fill, or choose other --features"
            )
        in_features = any(column.missing.any() for column in columns[:-1])
        notes.append(
            f"Left out {counted(int(incomplete.sum()), 'row')} with missing cells: {gaps}."
            + (" --missing fill keeps those that have a label." if in_features else "")
        )
    return np.flatnonzero(~incomplete)


def _split(y: np.ndarray, classes: list[str], test_size: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    if y.min() == y.max():
        raise ValueError(
            f"every complete row has the label {quoted(classes[y[0]])}; "
            "add --missing fill, or choose other --features"
        )
    is_test = np.zeros(len(y), bool)
    is_test[split_rows(len(y), test_size, seed)[1]] = True
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)  # rows are far quicker to copy in order
    if np.ptp(y[train]) == 0:
        raise ValueError(
            f"every training row has the label {quoted(classes[y[train[0]]])}; "
            "add rows of the other class, or use --test-size 0 or another --seed"
        )
    return train, test
