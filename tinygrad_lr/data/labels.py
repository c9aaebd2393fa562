"""From a label's values to classes. A typo or a measurement must not pass for one."""

import numpy as np

from tinygrad_lr.data import cells
from tinygrad_lr.data.columns import Column
from tinygrad_lr.data.limits import MAX_LEVELS
from tinygrad_lr.data.wording import counted, listed, quoted

FEWEST_ROWS = 5  # among three or more values, one on fewer rows is more likely a slip than a class

_FEW_CODES = 10  # up to this many whole numbers can stand for classes
_MOST_CODES = 20  # and this many, if they count up from 0 or 1
_SAMPLE_ROWS = 10_000


def label_values(label: Column, columns: list[Column], are_meant: bool) -> tuple[np.ndarray, list[str]]:
    """Each row's index into the label's values, -1 if it has none, and those values.

    `are_meant` says that every value is a class, however rare, and whatever it looks like.
    """
    sample = label.sample(_SAMPLE_ROWS)  # a million different values would take seconds to sort
    is_sampled = len(sample.raw) < len(label.raw) and len(sample.levels[1]) > MAX_LEVELS
    codes, values = (sample if is_sampled else label).levels
    counts = np.bincount(codes[codes >= 0])
    found = f"{'at least ' if is_sampled else ''}{counted(len(values), 'value')}"
    if values:
        found += f" ({listed(values, 5)})"
    if_meant = f"add --categorical {quoted(label.name)} if every value is a class"

    if len(values) < 2:
        problem, advice = f"needs at least two values, but has {found}", ""
    elif len(values) == 2 or (are_meant and len(values) <= MAX_LEVELS):
        return codes, values
    elif _is_measurement(sample, values):
        problem = f"looks like a measurement and not like classes: it has {found}"
        advice = f"{if_meant}, or " if len(values) <= MAX_LEVELS else ""
    elif len(values) > MAX_LEVELS:
        problem, advice = f"has {found}, and the limit is {MAX_LEVELS:,} classes", ""
    elif counts.min() < FEWEST_ROWS:
        problem = f"has {found}, but {_rare_values(label, counts)}"
        advice = f"correct the label if that is a typo, {if_meant}, or "
    else:
        return codes, values
    others = [column.name for column in columns if column is not label and _could_be_label(column)]
    examples = f", such as {listed(others, 3)}" if others else ""
    raise ValueError(
        f"the label {quoted(label.name)} {problem}; {advice}name another column with --target{examples}"
    )


def _is_measurement(label: Column, values: list[str]) -> bool:
    """Numbers are amounts if there are many, or if several have fractions. One odd value is a typo."""
    if not label.holds_numbers:
        return sum(bool(cells.unit_of(value)) for value in values) > _FEW_CODES
    numbers = np.array([cells.to_number(value) for value in values])
    numbers = numbers[~np.isnan(numbers)]
    if np.count_nonzero(numbers % 1) > 1:
        return True
    counts_up = any(np.array_equal(np.sort(numbers), first + np.arange(len(numbers))) for first in (0, 1))
    return len(numbers) > (_MOST_CODES if counts_up else _FEW_CODES)


def _rare_values(label: Column, counts: np.ndarray) -> str:
    codes, values = label.levels
    rarest, *others = (code for code in np.argsort(counts, stable=True) if counts[code] < FEWEST_ROWS)
    row = label.row_numbers[np.argmax(codes == rarest)]
    text = f"{quoted(values[rarest])} is on only {counted(counts[rarest], 'row')}, first in row {row}"
    return f"{text} (also rare: {listed([values[code] for code in others], 4)})" if others else text


def _could_be_label(column: Column) -> bool:
    sample = column.sample(200)
    count = len(sample.levels[1])
    has_few = 2 < count <= min(_FEW_CODES, len(sample.raw) / FEWEST_ROWS)
    return count == 2 or (has_few and not sample.holds_numbers)


def rest_of(positive: str) -> str:
    """The name of the class that holds all the other values."""
    return f"not {positive}"


def as_classes(codes: np.ndarray, values: list[str], positive: str | None) -> tuple[np.ndarray, list[str]]:
    """Each row's class number, and the classes' names. `positive` is class 1, against all the rest."""
    if positive is None:
        return codes, values
    (index,) = cells.match_levels(
        [cells.level_name(cells.tidy(positive))], list(map(cells.level_name, values))
    )
    if index is None:
        raise ValueError(
            f"--positive {quoted(positive)} is not one of the labels; choose from {listed(values)}"
        )
    rest = values[1 - index] if len(values) == 2 else rest_of(values[index])
    return (codes == index).astype(int), [rest, values[index]]
