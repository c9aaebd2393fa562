"""One column of a table, which can be read as numbers or as levels."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tinygrad_lr._extras import needs_extra
from tinygrad_lr.data import cells
from tinygrad_lr.data.wording import quoted

with needs_extra("data"):
    import pandas as pd

_USUAL_LEVELS = 1_000


@dataclass(eq=False)
class Column:
    """Text is interpreted once per distinct cell, and a column of plain numbers never becomes text."""

    name: str
    has_name: bool  # False where the file gives none, and `name` is column1, column2 and so on
    raw: np.ndarray  # numbers where pandas could read them all, and otherwise text; NaN for a blank
    row_numbers: np.ndarray  # as a spreadsheet shows them
    decimal: str = "."
    doubtful_marks: str = ""  # marks that may be either decimal marks or thousands separators in this file
    word_unit: str = ""  # a word such as kg that has been taken off each number
    as_categories: str = "name the column in --categorical"  # how its user can say that it holds categories

    @property
    def is_plain(self) -> bool:
        return self.raw.dtype.kind in "iuf"

    @cached_property
    def _spellings(self) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the different cells, and those as they were typed. The last is the blank."""
        codes, values = pd.factorize(self.raw, size_hint=_USUAL_LEVELS)  # or it makes room for every row
        texts = [
            value if isinstance(value, str) else cells.spell(value).replace(".", self.decimal)
            for value in values.tolist()
        ]
        return codes, [*texts, ""]  # pandas gives a blank the index -1

    @cached_property
    def _shapes(self) -> tuple[np.ndarray, list[str]]:
        """Each spelling's index into the different shapes, and those."""
        codes, shapes = pd.factorize(np.array(cells.shapes(self._spellings[1]), object))
        return codes, shapes.tolist()

    def _where(self, test: Callable[[str], bool]) -> np.ndarray:
        """The rows whose tidy cell passes a test that does not depend on which digits it has."""
        codes, shapes = self._shapes
        return np.array([test(cells.tidy(shape)) for shape in shapes])[codes].take(self._spellings[0])

    @cached_property
    def distinct(self) -> list[str]:
        """The different cells, tidied."""
        return list(map(cells.tidy, self._spellings[1]))

    @cached_property
    def missing(self) -> np.ndarray:
        return np.isnan(self.raw) if self.is_plain else self._where(cells.is_missing)

    @cached_property
    def words(self) -> np.ndarray:
        """True where a cell is neither missing nor a number."""
        return np.isinf(self.raw) if self.is_plain else ~self._where(cells.is_number) & ~self.missing

    @cached_property
    def units(self) -> dict[str, int]:
        """How many rows have each unit, such as `%`, `$` or `kg`, in the order in which they come."""
        found: Counter[str] = Counter()
        if not self.is_plain:
            (rows, spellings), (codes, shapes) = self._spellings, self._shapes
            examples = np.unique(codes, return_index=True)[1].tolist()  # a shape would spell m2 as m1
            for example, count in zip(examples, np.bincount(codes[rows], minlength=len(shapes)), strict=True):
                if unit := cells.unit_of(cells.tidy(spellings[example])):
                    found[unit] += int(count)
        return found

    def with_unit(self, unit: str) -> np.ndarray:
        """True where a number has this sign: a percent sign or a currency."""
        if unit not in self.units:
            return np.zeros(len(self.raw), bool)
        return self._where(lambda text: cells.unit_of(text) == unit)

    def without_unit(self, unit: str) -> "Column":
        """The column with `70` for `70 kg`. Any other unit stays, as a word."""
        if not self.units:
            return self
        texts = re.sub(rf"(?m)(?<=\d) ?{re.escape(unit)}$", "", "\n".join(self.distinct)).split("\n")
        column = replace(self, raw=np.array(texts, object)[self._spellings[0]], word_unit=unit)
        # These cells were words when the file's decimal mark was settled, so they had no say in it.
        mark = cells.decimal_mark(texts)
        return replace(column, decimal=mark, doubtful_marks="") if mark else column

    @cached_property
    def holds_numbers(self) -> bool:
        """Over 90 % numbers; or, since a short column cannot reach that, all numbers but one."""
        words = np.count_nonzero(self.words)
        numbers = np.count_nonzero(~self.missing) - words
        return bool(numbers > 9 * words or (words == 1 and numbers >= 3))

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each row's number, or NaN."""
        if self.is_plain and not self.words.any():
            return self.raw.astype(float, copy=False)
        values = self.raw if self.is_plain else self._read_numbers()
        return np.where(np.isinf(values), np.nan, values)

    def _read_numbers(self) -> np.ndarray:
        (rows, spellings), (codes, shapes) = self._spellings, self._shapes
        tidied = list(map(cells.tidy, shapes))
        is_number = ~np.isnan([cells.to_number(shape, self.decimal) for shape in tidied])[codes]
        texts = np.array(spellings if tidied == shapes else self.distinct, object)
        values = np.full(len(texts), np.nan)
        values[is_number] = cells.read_numbers(texts[is_number].tolist(), self.decimal)
        return values[rows]

    @cached_property
    def names(self) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the different cells, and those as the names of levels."""
        return self._spellings[0], [cells.level_name(text, self.decimal) for text in self.distinct]

    @cached_property
    def levels(self) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the sorted levels, -1 if missing, and each level's commonest spelling."""
        codes, names = self.names
        uses: Counter[str] = Counter()
        for name, count in zip(names, np.bincount(codes + 1)[1:].tolist(), strict=False):
            if not cells.is_missing(name):
                uses[name] += count
        keeps_case = cells.case_matters(uses)
        keys = {name: cells.level_key(name, keeps_case) for name in uses}
        levels = cells.in_order({keys[name]: name for name, _ in reversed(uses.most_common())}.values())
        position = {keys[level]: index for index, level in enumerate(levels)}
        return np.array([position[keys[name]] if name in keys else -1 for name in names])[codes], levels

    def note_merged_levels(self) -> list[str]:
        """A sentence on the spellings that were taken for another, if there are any."""
        levels = self.levels[1]
        others = [
            name for name in dict.fromkeys(self.names[1]) if name not in levels and not cells.is_missing(name)
        ]
        if not others:
            return []
        (index,) = cells.match_levels(others[:1], levels)
        example = f"{quoted(others[0])} as {quoted(levels[index or 0])}"
        return [f"Read {example} in {quoted(self.name)}{', and others likewise' if len(others) > 1 else ''}."]

    def sample(self, count: int) -> "Column":
        """About `count` rows, spread over the whole column."""
        step = max(1, len(self.raw) // count)
        return replace(self, raw=self.raw[::step], row_numbers=self.row_numbers[::step])

    def text(self, row: int | np.integer) -> str:
        codes, spellings = self._spellings
        return cells.tidy(spellings[codes[row]])

    def describe(self, row: int | np.integer) -> str:
        """Name a cell, to start a message with."""
        return f"row {self.row_numbers[row]}, column {quoted(self.name)} holds {quoted(self.text(row))}"

    def refuse_doubtful_numbers(self) -> None:
        """Stop where reading the numbers would take a guess."""
        if self.is_plain:
            return
        marks = set(self.doubtful_marks)
        if (is_doubtful := self._where(lambda text: bool(marks & set(text)) and cells.is_number(text))).any():
            raise ValueError(
                f"{self.describe(is_doubtful.argmax())}, and nothing in the file tells "
                "whether that mark is for decimals or thousands; add --decimal point or --decimal comma"
            )
        currencies = [unit for unit in self.units if unit in cells.CURRENCIES]
        if len(currencies) > 1:
            raise ValueError(
                f"{self.describe(self.with_unit(currencies[1]).argmax())}, but earlier rows are in "
                f"{currencies[0]}; convert the column to one currency"
            )
        if "%" in self.units and (is_bare := ~self.with_unit("%") & (np.abs(self.numbers) > 1)).any():
            raise ValueError(
                f"{self.describe(is_bare.argmax())}, but other rows are percentages; "
                "put a % after all of the column's numbers, or after none"
            )

    def refuse_strays(self) -> None:
        """Stop at the first cell of a number column that is neither a number nor missing."""
        strays = np.flatnonzero(np.isnan(self.numbers) & ~self.missing).tolist()
        if not strays:
            return
        text = self.text(strays[0])
        if cells.is_number(text) and np.isnan(cells.to_number(text, self.decimal)):
            mark = "point" if self.decimal == "." else "comma"
            raise ValueError(
                f"{self.describe(strays[0])}, but the file's decimal mark is a {mark}; use it throughout"
            )
        others = f" (nor are {len(strays) - 1:,} more)" if len(strays) > 1 else ""
        raise ValueError(
            f"{self.describe(strays[0])}, which is not a number{others}; correct or clear the cell, "
            f"or {self.as_categories} if it holds categories"
        )
