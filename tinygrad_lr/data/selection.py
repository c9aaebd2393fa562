"""Deciding which columns of a table can serve as features, and whether as numbers or as categories."""

import re

import numpy as np

from tinygrad_lr.data.cells import case_matters, is_missing, level_key
from tinygrad_lr.data.columns import Column
from tinygrad_lr.data.limits import MAX_LEVELS
from tinygrad_lr.data.tables import Table
from tinygrad_lr.data.wording import listed, quoted

_FEW_NUMBERS = 10  # more different ones than this, in a column with text, are amounts and not categories

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_TIME = r"\d\d?:\d\d[\d:.,]*(?: ?[ap]m)?(?: ?(?:z|utc|[-+][\d:]+))?"
_DATE = re.compile(
    rf"(?:[a-z]+,? )?(?:\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])"
    rf"|(?:{_DAY}[- ])?{_MONTH}[- ](?:{_DAY},? )?\d{{2,4}}|{_DAY}[- ]{_MONTH})(?:,?[ t]{_TIME})?|{_TIME}"
    r"|\d\d? ?[ap]m",
    re.IGNORECASE,
)
_SAVED_INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?")  # pandas and R save theirs so, in any order
# These are matched against a name's words: `PassengerId` and `passenger_id` are both "passenger id".
_ID_NAME = re.compile(r"(.* )?(id|uuid)|id .*")
_COUNTER_NAME = re.compile(r"index|idx|no|nr|num|number|row( ?(no|nr|num|number|names?))?")
_CODE_NAME = re.compile(r".*((?<!pa)(?<!b)id|number|\bno|\bnr|code|key|phone)")
_DATE_NAME = re.compile(r"(.* )?(date|timestamp)|date of .*")


def choose_features(
    table: Table, label: Column, features: list[str] | None, categorical: list[str], exclude: list[str]
) -> tuple[dict[Column, bool], list[str]]:
    """Return each feature column with whether it holds categories, and sentences on the choices made."""
    as_categories = {table.column(name) for name in categorical} - {label}
    excluded = list(dict.fromkeys(map(table.column, exclude)))
    if label in excluded:
        raise ValueError(
            f"{quoted(label.name)} is the label, so it cannot be excluded; "
            "take it out of --exclude, or name another label with --target"
        )
    as_categories.difference_update(excluded)
    notes = (
        [f"Left out {listed([column.name for column in excluded])}, as --exclude asks."] if exclude else []
    )

    def as_read(column: Column) -> Column:
        return column if column in as_categories or column is label else as_amounts(column)

    if features is None:
        others = [as_read(column) for column in table.real_columns if column not in (label, *excluded)]
        reasons = {c: None if c in as_categories else why_not(c, table, len(others) == 1) for c in others}
        chosen = [column for column in others if reasons[column] is None]
        for column in chosen:
            table.column(column.name)  # it refuses a name that two columns share
        left_out = ", ".join(f"{quoted(c.name)} ({reason})" for c, reason in reasons.items() if reason)
        if not chosen:
            raise ValueError(
                f"no column is fit to be a feature: {left_out or 'all are excluded'}; "
                "name those to use with --features"
            )
        if left_out:
            notes.append(f"Left out {left_out}. Name the columns with --features to choose otherwise.")
    else:
        named = dict.fromkeys(map(table.column, features))
        chosen = [as_read(column) for column in named if column not in excluded]
        if not chosen:
            raise ValueError("--exclude takes away every column that --features names; give only one of them")
        if label in chosen:
            raise ValueError(
                f"{quoted(label.name)} is the label, so it cannot be a feature too; "
                "take it out of --features, or name another label with --target"
            )
        if unused := sorted(column.name for column in as_categories.difference(chosen)):
            notes.append(f"Left out {listed(unused)}: named in --categorical, but not in --features.")
    kinds, remarks = settle_kinds(chosen, as_categories)
    return kinds, notes + remarks


def settle_kinds(chosen: list[Column], as_categories: set[Column]) -> tuple[dict[Column, bool], list[str]]:
    """Check each column, and return it with whether it holds categories, and sentences on how it was read."""
    notes = []
    kinds = {column: column in as_categories or not column.holds_numbers for column in chosen}
    for column, is_categorical in kinds.items():
        _check(column, is_categorical)
        if is_categorical:
            notes += column.note_merged_levels()
        if column.word_unit:
            notes.append(f"Read {quoted(column.name)} as numbers, in {quoted(column.word_unit)}.")
        if is_categorical and column not in as_categories and (example := _word_among_numbers(column)):
            notes.append(
                f"Read {quoted(column.name)} as categories: it mixes numbers with text such as {example}."
            )
    return kinds, notes


def as_amounts(column: Column) -> Column:
    """Turn `70 kg` into 70, if the column has many different numbers and one unit."""
    if column.is_plain:
        return column
    sample = column.sample(1000)
    if sample.holds_numbers or not sample.units or _holds_dates(sample):
        return column
    unit = max(sample.units, key=sample.units.__getitem__)
    amounts = sample.without_unit(unit)
    is_code = len(unit) == 1 and unit.isupper()  # as in 1017A
    if is_code or not amounts.holds_numbers or not _has_many_numbers(amounts):
        return column
    if not (is_bare := ~column.words & ~column.missing).any():
        return column.without_unit(unit)
    raise ValueError(  # beside 12k, 900 is not 900k
        f"{column.describe(is_bare.argmax())}, but other rows are in {quoted(unit)}; "
        "write the unit after all of the column's numbers, or after none"
    )


def _holds_dates(column: Column) -> bool:
    texts = [text for text in column.distinct[:200] if not is_missing(text)]
    return sum(bool(_DATE.fullmatch(text)) for text in texts) > 0.8 * len(texts)


def _has_many_numbers(column: Column) -> bool:
    return len(np.unique(column.numbers[~np.isnan(column.numbers)])) > _FEW_NUMBERS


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
    return quoted(column.text(column.words.argmax())) if mostly_numbers else None


def why_not(column: Column, table: Table, is_alone: bool) -> str | None:
    """The reason why a column is not fit to be a feature, if there is one."""
    if not column.is_plain and len(column.raw) > 100 * MAX_LEVELS:
        # Interpreting a million different names takes seconds, and a sample shows them to be too many.
        sample = column.sample(10 * MAX_LEVELS)
        if len(sample.levels[1]) > MAX_LEVELS and sample.words.mean() > 0.5:
            return _why_not_text(sample, len(sample.raw))
    present = np.count_nonzero(~column.missing)
    if 2 * present < len(column.raw):
        return "mostly empty" if present else "empty"
    if not column.holds_numbers:
        return _why_not_text(column, int(present))
    is_unnamed_first = table.has_header and not column.has_name and column is table.real_columns[0]
    return _why_not_numbers(column, "" if is_unnamed_first else column.name, is_alone)


def _why_not_numbers(column: Column, heading: str, is_alone: bool) -> str | None:
    values = column.numbers
    if np.isnan(values).any():
        values = values[~np.isnan(values)]
    if not len(values):
        return None  # they have the wrong decimal mark, which is an error and not a reason to leave them out
    low, high, count = values.min(), values.max(), len(values)
    if low == high and count == np.count_nonzero(~column.missing):
        return "constant"
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", heading).strip().casefold()
    if _DATE_NAME.fullmatch(name) and low > 10_000:
        return "dates"
    if np.any(values[:1000] % 1) or np.any(values % 1):
        return None
    if _ID_NAME.fullmatch(name) and high - low > 1:
        return "an id"
    if _SAVED_INDEX_NAME.fullmatch(heading) and high - low > max(count / 10, 1):
        return "a row counter"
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
    if _holds_dates(column):
        return "dates"
    texts = [text for text in column.distinct if not is_missing(text)]
    keeps_case = case_matters(texts)
    count = len({level_key(text, keeps_case) for text in texts})
    if count == 1:
        return "constant"
    # With so few rows to a level, each weight would only memorise its rows.
    has_too_many = count > max(present / 2, 2) or count > min(max(present / 10, 60), MAX_LEVELS)
    if has_too_many or count > max(present / 10, 2 * _FEW_NUMBERS):
        if example := _word_among_numbers(column):
            return f"numbers mixed with text such as {example}"
        if len(column.units) > 1 and sum(column.units.values()) > 0.9 * present and not has_too_many:
            return f"numbers in several units: {listed(list(column.units), 3)}"
    return "an id or free text: too many different values" if has_too_many else None
