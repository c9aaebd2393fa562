"""The table of features that a model reads, and the learner's names for its columns."""

from dataclasses import dataclass

import numpy as np

from ....capture import Entry, sources_of
from ....engine.graph import Line
from ....engine.types import Array
from .entries import MOVES, PRODUCTS, listed, name_of, size_of, value_of
from .trial import Trial

_LARGE = 30  # a standardised feature is about 1 in size
_FLAT = 0.05  # a standard deviation


@dataclass(frozen=True)
class Features:
    entry: Entry
    table: Array  # with a column for each feature

    @property
    def line(self) -> Line:
        """Where the numbers were last changed, or else where they came from. Picking rows changes none."""
        entry = self.entry
        while entry.op in MOVES | {"train_test_split"} and entry.inputs:
            entry = max(entry.inputs, key=lambda source: (source.op != "ones", size_of(source)))
        return entry.site.line

    def too_large(self) -> str:
        """Such as '"age" reaches 81'. Empty if none is."""
        sizes = np.abs(self.table).max(axis=0)
        large = np.flatnonzero(sizes > _LARGE).tolist()
        return f"{self._named(large)} reach{'' if large[1:] else 'es'} {sizes.max():.4g}" if large else ""

    def too_flat(self) -> str:
        """Empty unless at least half of them hardly vary."""
        spreads = self.table.std(axis=0)
        flat = np.flatnonzero((spreads > 0) & (spreads < _FLAT)).tolist()
        if len(flat) < len(spreads) / 2:
            return ""
        return f"the standard deviation of {self._named(flat)} is at most {spreads[flat].max():.2g}"

    def _named(self, columns: list[int]) -> str:
        count = self.table.shape[1]
        tables = [entry.columns for entry in sources_of(self.entry) if entry.columns]
        labels = next((labels for labels in reversed(tables) if len(labels) == count), None)
        if labels and isinstance(labels[0], str):
            return listed((f'"{labels[column]}"' for column in columns), 5)
        if count == 1:
            return name_of(self.entry)
        return f"feature{'s' * (len(columns) > 1)} {listed(map(str, columns), 5)} of {name_of(self.entry)}"


def features_of(trial: Trial) -> Features | None:
    """The data that the first weights are multiplied by, as it was before the loop picked rows from it."""
    varying = {*trial.varying, *trial.parameters}
    for entry in trial.varying:
        if entry.op not in PRODUCTS or trial.weights.isdisjoint(entry.inputs):
            continue
        data = next((source for source in entry.inputs if source not in varying), None)
        while data and data.inputs and data.index >= trial.start and data.op in MOVES | {"negative"}:
            data = data.inputs[0]
        if data and size_of(data) > 1:
            table = value_of(data).reshape(data.shape[0], -1)
            widths = {n for weight in trial.parameters for n in (*weight.shape, size_of(weight))}
            is_turned = table.shape[0] in widths and table.shape[1] not in widths | {1}
            return Features(data, table.T if is_turned else table)
    return None
