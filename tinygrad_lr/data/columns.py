"""One column of a table, which can be read as numbers or as levels."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tinygrad_lr._extras import needs_extra
from tinygrad_lr.data import cells
from tinygrad_lr.data.cells import quoted

with needs_extra("data"):
    import pandas as pd


@dataclass(eq=False)
class Column:
    """Text is interpreted once per distinct cell, and a column of plain numbers never becomes text."""

    name: str
    has_name: bool  # False where the file gives none, and `name` is column1, column2 and so on
    raw: np.ndarray  # numbers where pandas could read them all, and otherwise text; NaN for a blank
    row_numbers: np.ndarray  # as a spreadsheet shows them
    decimal: str = "."
    doubtful_marks: str = ""  # marks that may be either decimal marks or thousands separators in this file

    @property
    def is_plain(self) -> bool:
        return self.raw.dtype.kind in "iuf"

    @cached_property
    def distinct(self) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the distinct cells, and those cells. The last, at -1, is the blank."""
        codes, values = pd.factorize(self.raw)
        texts = [
            cells.tidy(value) if isinstance(value, str) else cells.spell(value).replace(".", self.decimal)
            for value in values.tolist()
        ]
        return codes, [*texts, ""]

    @cached_property
    def missing(self) -> np.ndarray:
        if self.is_plain:
            return np.isnan(self.raw)
        codes, texts = self.distinct
        return np.array([cells.is_missing(text) for text in texts])[codes]

    @cached_property
    def words(self) -> np.ndarray:
        """True where a cell is neither missing nor a number."""
        if self.is_plain:
            return np.isinf(self.raw)
        codes, texts = self.distinct
        return ~np.array([cells.is_number(text) for text in texts])[codes] & ~self.missing

    @property
    def holds_numbers(self) -> bool:
        """Over 90 % numbers; or, since a short column cannot reach that, all numbers but one."""
        words = np.count_nonzero(self.words)
        numbers = np.count_nonzero(~self.missing) - words
        return bool(numbers > 9 * words or (words == 1 and numbers >= 3))

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each row's number, or NaN."""
        if self.is_plain:
            values = self.raw.astype(float, copy=False)
        else:
            codes, texts = self.distinct
            values = np.array([cells.to_number(text, self.decimal) for text in texts])[codes]
        return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values

    @cached_property
    def levels(self) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the sorted levels, -1 if missing, and each level's commonest spelling."""
        codes, texts = self.distinct
        names = [cells.level_name(text, self.decimal) for text in texts]
        uses: Counter[str] = Counter()
        for name, count in zip(names, np.bincount(codes[codes >= 0]).tolist(), strict=False):
            if not cells.is_missing(name):
                uses[name] += count
        keys = {name: cells.level_key(name) for name in uses}
        levels = cells.in_order({keys[name]: name for name, _ in reversed(uses.most_common())}.values())
        position = {keys[level]: index for index, level in enumerate(levels)}
        return np.array([position[keys[name]] if name in keys else -1 for name in names])[codes], levels

    def sample(self, count: int) -> "Column":
        """About `count` rows, spread over the whole column."""
        step = max(1, len(self.raw) // count)
        return replace(self, raw=self.raw[::step], row_numbers=self.row_numbers[::step])

    def text(self, row: int) -> str:
        codes, texts = self.distinct
        return texts[codes[row]]

    def describe(self, row: int) -> str:
        """Name a cell, to start a message with."""
        return f"row {self.row_numbers[row]}, column {quoted(self.name)} holds {quoted(self.text(row))}"

    def refuse_doubtful_numbers(self) -> None:
        """Stop where reading the numbers would take a guess."""
        if self.is_plain:
            return
        codes, texts = self.distinct
        currency = None
        for code, text in enumerate(texts):
            if any(mark in text for mark in self.doubtful_marks) and cells.is_number(text):
                raise ValueError(
                    f"{self.describe(np.argmax(codes == code).item())}, and nothing in the file tells "
                    "whether that mark is for decimals or thousands; add --decimal point or --decimal comma"
                )
            for sign in cells.CURRENCIES:
                if sign in text and sign != currency and cells.is_number(text):
                    if currency:
                        raise ValueError(
                            f"{self.describe(np.argmax(codes == code).item())}, but earlier rows are in "
                            f"{currency}; convert the column to one currency"
                        )
                    currency = sign
        in_percent = np.array(["%" in text and cells.is_number(text) for text in texts])[codes]
        if in_percent.any() and (is_bare := ~in_percent & (np.abs(self.numbers) > 1)).any():
            raise ValueError(
                f"{self.describe(is_bare.argmax().item())}, but other rows are percentages; "
                "put a % after all of the column's numbers, or after none"
            )

    def refuse_strays(self) -> None:
        """Stop at the first cell of a number column that is neither a number nor missing."""
        strays = np.flatnonzero(np.isnan(self.numbers) & ~self.missing).tolist()
        if not strays:
            return
        if cells.is_number(self.text(strays[0])) and np.isnan(
            cells.to_number(self.text(strays[0]), self.decimal)
        ):
            mark = "point" if self.decimal == "." else "comma"
            raise ValueError(
                f"{self.describe(strays[0])}, but the file's decimal mark is a {mark}; use it throughout"
            )
        others = f" (nor are {len(strays) - 1:,} more)" if len(strays) > 1 else ""
        raise ValueError(
            f"{self.describe(strays[0])}, which is not a number{others}; correct or clear the cell, "
            "or name the column in --categorical if it holds categories"
        )
