"""Deciding which columns of a table can serve as features, and whether as numbers or as categories."""

import re

import numpy as np

from tinygrad_lr.data.cells import is_missing, level_key, listed, quoted
from tinygrad_lr.data.columns import Column
from tinygrad_lr.data.limits import MAX_LEVELS
from tinygrad_lr.data.tables import Table

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_TIME = r"\d\d?:\d\d[\d:.,]*(?: ?[ap]m)?(?: ?(?:z|utc|[-+][\d:]+))?"
_DATE = re.compile(
    rf"(?:[a-z]+,? )?(?:\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])"
    rf"|(?:{_DAY}[- ])?{_MONTH}[- ](?:{_DAY},? )?\d{{2,4}}|{_DAY}[- ]{_MONTH})(?:,?[ t]{_TIME})?|{_TIME}",
    re.IGNORECASE,
)
# These are matched against a name's words: `PassengerId` and `passenger_id` are both "passenger id".
_ID_NAME = re.compile(r"(.* )?(id|uuid)|id .*")
_COUNTER_NAME = re.compile(r"|index|idx|no|nr|num|number|row( ?(no|nr|num|number|names?))?|unnamed 0")
_CODE_NAME = re.compile(r".*((?<!pa)(?<!b)id|number|\bno|\bnr|code|key|phone)")
_DATE_NAME = re.compile(r"(.* )?(date|timestamp)|date of .*")


def choose_features(
    table: Table, label: Column, features: list[str] | None, categorical: list[str]
) -> tuple[dict[Column, bool], list[str]]:
    """Return each feature column with whether it holds categories, and sentences on the choices made."""
    as_categories = {table.column(name) for name in categorical} - {label}
    notes = []
    if features is None:
        others = [column for column in table.real_columns if column is not label]
        reasons = {c: None if c in as_categories else _why_not(c, len(others) == 1) for c in others}
        chosen = [table.column(c.name) for c in others if reasons[c] is None]
        left_out = ", ".join(f"{quoted(c.name)} ({reason})" for c, reason in reasons.items() if reason)
        if not chosen:
            raise ValueError(
                f"no column is fit to be a feature: {left_out}; name those to use with --features"
            )
        if left_out:
            notes.append(f"Left out {left_out}. Name the columns with --features to choose otherwise.")
    else:
        chosen = [table.column(name) for name in features]
        if label in chosen:
            raise ValueError(
                f"{quoted(label.name)} is the label, so it cannot be a feature too; "
                "take it out of --features, or name another label with --target"
            )
        if unused := sorted(column.name for column in as_categories.difference(chosen)):
            notes.append(f"Left out {listed(unused)}: named in --categorical, but not in --features.")
    kinds = {column: column in as_categories or not column.holds_numbers for column in chosen}
    for column, is_categorical in kinds.items():
        _check(column, is_categorical)
        if is_categorical and column not in as_categories and (example := _word_among_numbers(column)):
            notes.append(
                f"Read {quoted(column.name)} as categories: it mixes numbers with text such as {example}."
            )
    return kinds, notes


def _check(column: Column, is_categorical: bool) -> None:
    if column.missing.all():
        raise ValueError(f"the column {quoted(column.name)} has no values; leave it out")
    if not is_categorical:
        column.refuse_doubtful_numbers()
        column.refuse_strays()
    elif len(column.levels[1]) > MAX_LEVELS:
        raise ValueError(
            f"the column {quoted(column.name)} has {len(column.levels[1]):,} categories, and the limit is "
            f"{MAX_LEVELS:,}; leave it out, or merge its rarer values"
        )


def _word_among_numbers(column: Column) -> str | None:
    mostly_numbers = 0 < 2 * np.count_nonzero(column.words) <= np.count_nonzero(~column.missing)
    return quoted(column.text(column.words.argmax().item())) if mostly_numbers else None


def _why_not(column: Column, is_alone: bool) -> str | None:
    if not column.is_plain and len(column.raw) > 100 * MAX_LEVELS:
        # Interpreting a million different names takes seconds, and a sample shows them to be too many.
        sample = column.sample(10 * MAX_LEVELS)
        if len(sample.levels[1]) > MAX_LEVELS and sample.words.mean() > 0.5:
            return _why_not_text(sample, len(sample.raw))
    present = np.count_nonzero(~column.missing)
    if 2 * present < len(column.raw):
        return "mostly empty" if present else "empty"
    return _why_not_numbers(column, is_alone) if column.holds_numbers else _why_not_text(column, int(present))


def _why_not_numbers(column: Column, is_alone: bool) -> str | None:
    values = column.numbers
    if np.isnan(values).any():
        values = values[~np.isnan(values)]
    if not len(values):
        return None  # they have the wrong decimal mark, which is an error and not a reason to leave them out
    low, high, count = values.min(), values.max(), len(values)
    if low == high and count == np.count_nonzero(~column.missing):
        return "constant"
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", column.name).strip().casefold()
    if _DATE_NAME.fullmatch(name) and low > 10_000:
        return "dates"
    if np.any(values[:1000] % 1) or np.any(values % 1):
        return None
    if _ID_NAME.fullmatch(name) and high - low > 1:
        return "an id"
    # Whole numbers that never repeat may still be measurements, so it takes a name or a pattern as well.
    if high - low + 1 < count or count < 3 or np.any(np.diff(np.sort(values)) == 0):
        return None
    few_gaps = high - low + 1 <= 1.1 * count
    from_the_start = low in (0, 1) and (count >= 20 or np.all(np.diff(values) > 0))
    runs_on = few_gaps and not is_alone and (from_the_start or count > 100 or low > 2100)
    if runs_on or _COUNTER_NAME.fullmatch(name):
        return "a row counter"
    return "an id" if _CODE_NAME.fullmatch(name) and low >= 1000 else None


def _why_not_text(column: Column, present: int) -> str | None:
    texts = [text for text in column.distinct[1] if not is_missing(text)]
    if sum(bool(_DATE.fullmatch(text)) for text in texts[:200]) > 0.8 * len(texts[:200]):
        return "dates"
    count = len(set(map(level_key, texts)))
    if count == 1:
        return "constant"
    # With so few rows to a level, each weight would only memorise its rows.
    if count > max(present / 2, 2) or count > min(max(present / 10, 60), MAX_LEVELS):
        if example := _word_among_numbers(column):
            return f"numbers mixed with text such as {example}"
        return "an id or free text: too many different values"
    return None
