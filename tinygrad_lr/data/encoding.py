"""Turning columns into the numbers that a model sees, the same way in training and in prediction."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from tinygrad_lr.data.cells import CURRENCIES, match_levels
from tinygrad_lr.data.columns import Column
from tinygrad_lr.data.limits import refuse_large_design
from tinygrad_lr.data.wording import listed, quoted

_ROWS_FOR_THREADS = 100_000
_FAR = 3  # a number this many times larger than any before it is more likely in another unit


@dataclass(frozen=True)
class Feature:
    """A number column is one term. A column of levels is one 0/1 term for each level but the first."""

    name: str
    levels: list[str] | None = None
    fill: float | str | None = None  # stands in for a missing cell; with None, such a row cannot be scored
    unit: str = ""  # that of its numbers, such as %, $ or kg
    largest: float | None = None  # the size of its largest number, which tells 50 from 50%

    @classmethod
    def learn(cls, column: Column, is_categorical: bool, rows: np.ndarray, fills: bool) -> "Feature":
        """Take the levels and the fill value from these rows alone, so that nothing leaks from the others."""
        if column.missing.any():
            rows = rows[~column.missing[rows]]
        if not len(rows):
            raise ValueError(
                f"the column {quoted(column.name)} has no value in any training row; leave it out"
            )
        if not is_categorical:
            fill = float(np.median(column.numbers[rows])) if fills else None
            # Two digits of a sample will do, and keep anyone's exact figure out of the model file.
            largest = np.abs(column.numbers[rows[:: max(1, len(rows) // 10_000)]]).max()
            unit = column.word_unit or next(iter(column.units), "")
            return cls(column.name, None, fill, unit, min(float(f"{largest:.2g}"), 1e308))
        codes, levels = column.levels
        counts = np.bincount(codes[rows])
        seen = [levels[code] for code in np.flatnonzero(counts)]
        return cls(column.name, seen, levels[counts.argmax()] if fills else None)

    @property
    def terms(self) -> list[str]:
        return [self.name] if self.levels is None else [f"{self.name}={level}" for level in self.levels[1:]]

    def far_rows(self, column: Column) -> np.ndarray:
        """True where a new file's number is several times larger than any in training."""
        return np.abs(column.numbers) > (np.inf if self.largest is None else _FAR * self.largest)

    def in_own_unit(self, column: Column) -> Column:
        """A new file's column of numbers, unless it is written in another unit than the model's was."""
        # 0.5 may stand for 50%, and 70 for 70 kg. But 50 is hardly 5,000%, nor 12000 twelve million in "k".
        if self.unit and self.unit not in CURRENCIES:
            is_doubtful = ~column.with_unit("%") & self.far_rows(column)
            if is_doubtful.any():
                raise ValueError(
                    f"{column.describe(is_doubtful.argmax())}, but the model was trained on numbers in "
                    f"{quoted(self.unit)}; write that after the column's numbers"
                )
        if self.unit not in ("", "%", *CURRENCIES):
            column = column.without_unit(self.unit)
        column.refuse_doubtful_numbers()
        for sign in column.units:
            if self.unit and sign != self.unit and {sign, self.unit} <= set(CURRENCIES):
                raise ValueError(
                    f"{column.describe(column.with_unit(sign).argmax())}, but the model was trained on "
                    f"{self.unit}; convert the column to that currency"
                )
        if "%" in column.units and self.unit != "%" and (self.largest or 0) > _FAR:
            raise ValueError(
                f"{column.describe(column.with_unit('%').argmax())}, but the model was trained on plain "
                f"numbers up to about {self.largest:g}; take the % off the column's numbers"
            )
        return column

    def read(self, column: Column) -> np.ndarray:
        """Each row's number, or the index of its level; NaN where the cell cannot be used."""
        if self.levels is None:
            values, fill = column.numbers, self.fill
        else:
            codes, names = column.names
            values = np.array(match_levels(names, self.levels), float)[codes]  # None becomes NaN
            fill = self.levels.index(self.fill) if isinstance(self.fill, str) else None
        return values if fill is None else np.where(column.missing, fill, values)

    def complaint(self, column: Column, row: int) -> str:
        """Why a cell cannot be used."""
        if column.missing[row]:
            return f"missing value in {quoted(self.name)}"
        problem = "unreadable number" if self.levels is None else "unseen level"
        return f"{problem} {quoted(column.text(row))} in {quoted(self.name)}"


def terms_of(features: list[Feature]) -> list[str]:
    return [term for feature in features for term in feature.terms]


def check_terms(features: list[Feature], advice: str) -> list[str]:
    """Refuse features that give no terms, or two of one name. Return sentences on the levels with no term."""
    terms = terms_of(features)
    if not terms:
        raise ValueError(f"no feature varies among the training rows; {advice}")
    term, count = Counter(["intercept", *terms]).most_common(1)[0]
    if count > 1:
        raise ValueError(f"two terms of the model would be named {quoted(term)}; rename that column")
    notes = []
    if unvaried := [feature.name for feature in features if not feature.terms]:
        notes.append(f"No term for {listed(unvaried)}: the training rows all have the same level.")
    if references := list(first_levels(features)):
        notes.append(f"Each category is compared with its column's first: {listed(references, 20)}.")
    return notes


def first_levels(features: list[Feature]) -> dict[str, range]:
    """Each column's first level, which has no term, with the positions of its other levels' terms."""
    found = {}
    start = 0
    for feature in features:
        end = start + len(feature.terms)
        if feature.levels and feature.terms:
            found[f"{feature.name}={feature.levels[0]}"] = range(start, end)
        start = end
    return found


def encode(
    features: list[Feature], columns: list[Column], rows: np.ndarray
) -> tuple[np.ndarray, dict[int, str]]:
    """Return the matrix for those of `rows` that can be used, and for each other row the reason why not."""
    width = len(terms_of(features))
    refuse_large_design(len(rows), width)
    values = [feature.read(column) for feature, column in zip(features, columns, strict=True)]
    reasons: dict[int, str] = {}
    for feature, column, cells in zip(features, columns, values, strict=True):
        if np.isnan(cells).any():
            for row in rows[np.isnan(cells[rows])].tolist():
                complaint = feature.complaint(column, row)
                reasons[row] = f"{reasons[row]}, {complaint}" if row in reasons else complaint
    if reasons:
        rows = rows[~np.isin(rows, list(reasons))]
    X = np.empty((len(rows), width), order="F")  # it is filled a column at a time

    def fill(feature: Feature, cells: np.ndarray, start: int) -> None:
        if feature.levels is None:
            cells.take(rows, out=X[:, start], mode="clip")  # in the default mode it would copy twice
        else:
            chosen = cells[rows]
            for level in range(1, len(feature.levels)):
                X[:, start + level - 1] = chosen == level

    starts = accumulate((len(feature.terms) for feature in features), initial=0)
    if len(rows) < _ROWS_FOR_THREADS:
        list(map(fill, features, values, starts))
    else:
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            list(threads.map(fill, features, values, starts))
    return X, reasons
