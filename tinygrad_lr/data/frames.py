"""Reading a DataFrame in the way that `train` and `predict` read a file."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tinygrad_lr._extras import needs_extra
from tinygrad_lr.data import cells
from tinygrad_lr.data.columns import Column
from tinygrad_lr.data.encoding import Feature, check_terms, encode
from tinygrad_lr.data.inputs import TableInputs
from tinygrad_lr.data.new_rows import columns_for
from tinygrad_lr.data.positions import name_by_position
from tinygrad_lr.data.selection import as_amounts, settle_kinds, why_not
from tinygrad_lr.data.tables import Table
from tinygrad_lr.data.wording import counted, quoted

with needs_extra("data"):
    import pandas as pd

_AS_CATEGORIES = 'give the column the dtype "category"'
_SAMPLE_ROWS = 10_000  # enough to tell the decimal mark


class Encoded(NamedTuple):
    X: np.ndarray
    inputs: TableInputs  # with no classes: a frame has no label
    notes: list[str]
    warnings: list[str]


def learn_frame(frame: pd.DataFrame) -> Encoded:
    """Encode every column of numbers, and each column of text that is fit to be a feature."""
    table = _as_table(frame, usual_decimal=".")
    chosen: list[Column] = []
    ranks: dict[Column, np.ndarray] = {}  # for a column of the dtype "category", the code of each row
    left_out = []
    for column, (_, series) in zip(table.columns, frame.items(), strict=True):
        table.column(column.name)  # it refuses a name that two columns share
        if series.dtype.kind == "m":
            raise ValueError(
                f"the column {quoted(column.name)} holds durations; turn them into a count of days"
            )
        if isinstance(series.dtype, pd.CategoricalDtype):
            ranks[column] = series.cat.codes.to_numpy()
        elif not column.is_plain:
            column = as_amounts(column)
            reason = None if column.holds_numbers else why_not(column, table, is_alone=False)
            if reason not in (None, "constant"):
                left_out.append(f"{quoted(column.name)} ({reason})")
                continue
        chosen.append(column)
    advice = f"To keep one, turn it into plain numbers or {_AS_CATEGORIES}."
    warnings = [f"Left out {', '.join(left_out)}. {advice}"] if left_out else []
    if not chosen:
        raise ValueError(f"no column of X is fit to be a feature. {warnings[0]}")

    kinds, notes = settle_kinds(chosen, set(ranks))
    rows = np.arange(len(frame))
    features = []
    for column, is_categorical in kinds.items():
        feature = Feature.learn(column, is_categorical, rows, fills=False)
        features.append(_in_order_of(ranks[column], feature, column) if column in ranks else feature)
    inputs = TableInputs([], "", features, 0 if table.has_header else table.width, chosen[0].decimal)
    X = _encode_every_row(features, chosen)
    notes += check_terms(features, advice="add a column that does")
    return Encoded(X, inputs, notes, warnings)


def read_frame(frame: pd.DataFrame, inputs: TableInputs) -> np.ndarray:
    """The terms of a raw DataFrame. Its columns may come in any order, among others."""
    table = _as_table(frame, inputs.decimal)
    if not table.has_header:
        table = name_by_position(table, inputs)
    return _encode_every_row(inputs.features, columns_for(inputs, table))


def is_raw(frame: pd.DataFrame, inputs: TableInputs) -> bool:
    """Whether a DataFrame is meant as the model's raw columns, and not as the terms that they become."""
    categories = [feature for feature in inputs.features if feature.levels]
    if _is_numbered(frame):
        could_be_terms = frame.shape[1] == len(inputs.terms) and all(
            dtype.kind in "fiub" for dtype in frame.dtypes
        )
        has_raw_width = inputs.unnamed_columns - frame.shape[1] in (0, 1)
        return not could_be_terms or bool(inputs.unnamed_columns and categories and has_raw_width)
    headings = set(map(str, frame.columns))
    if categories and all(feature.name in headings for feature in categories):
        return True
    if any(headings.intersection(feature.terms) for feature in categories):
        return False
    return not (categories and headings == set(inputs.terms))


def _is_numbered(frame: pd.DataFrame) -> bool:
    return list(frame.columns) == list(range(frame.shape[1]))


def _as_table(frame: pd.DataFrame, usual_decimal: str) -> Table:
    """`usual_decimal` decides what `1,234` means if no other cell does."""
    if not len(frame):
        raise ValueError(f"X has no rows (shape={frame.shape})")
    has_header = not _is_numbered(frame)
    arrays = [_cells_of(series) for _, series in frame.items()]
    texts = (cell for raw in arrays if raw.dtype == object for cell in pd.unique(raw[:_SAMPLE_ROWS]))
    decimal = cells.decimal_mark(cell for cell in texts if isinstance(cell, str)) or usual_decimal
    rows = np.arange(len(frame))
    columns = []
    for index, (heading, raw) in enumerate(zip(frame.columns, arrays, strict=True)):
        name = cells.tidy(str(heading)) if has_header else f"column{index + 1}"
        columns.append(Column(name, has_header, raw, rows, decimal, as_categories=_AS_CATEGORIES))
    return Table("X", columns, has_header, [])


def _cells_of(series: pd.Series) -> np.ndarray:
    """The cells as a file's column would hold them: all numbers, or else text, with NaN for a blank."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object)
    series = series.infer_objects()
    if series.dtype.kind in "iuf":
        return series.to_numpy(float, na_value=np.nan) if series.hasnans else series.to_numpy()
    # Numbers among words stay numbers, so that they need no decimal mark.
    try:
        codes, values = pd.factorize(series)
    except TypeError:  # a cell holds a list or a dict
        raise ValueError(f"the column {series.name!r} must hold one number or text in each cell") from None
    spelled = [value if type(value) in (int, float) else str(value) for value in values.tolist()]
    return np.array([*spelled, np.nan], object)[codes]


def _in_order_of(ranks: np.ndarray, feature: Feature, column: Column) -> Feature:
    """Put the levels in the order of the column's own categories, so that its first is the reference."""
    codes, levels = column.levels
    first_rows = np.unique(ranks, return_index=True)[1]
    ordered = dict.fromkeys(levels[code] for code in codes[first_rows] if code >= 0)
    return replace(feature, levels=list(ordered))


def _encode_every_row(features: list[Feature], columns: list[Column]) -> np.ndarray:
    X, reasons = encode(features, columns, np.arange(len(columns[0].raw)))
    if reasons:
        row = min(reasons)
        others = f" (and {counted(len(reasons) - 1, 'more row')} like it)" if len(reasons) > 1 else ""
        raise ValueError(f"row {row} of X cannot be used: {reasons[row]}{others}; drop the row or correct it")
    return X
