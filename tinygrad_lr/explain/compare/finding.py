"""One thing that `check` or `compare` found."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...engine.graph import Line, Node
    from .repair import Repair

MISTAKE, ADVICE = "mistake", "advice"
STAGES = ("data", "forward", "backward", "update", "training")  # a cause comes before its consequences


@dataclass(frozen=True)
class Finding:
    """What is wrong, where, and what to write."""

    severity: str  # "mistake" or "advice"
    stage: str
    code: str  # of its entry in the catalogue
    file: str | None
    line: int | None
    cell: int | None  # in a notebook
    message: str
    fix: str | None = None  # a whole replacement for the line

    # These tie it to the graph, and are left out of the JSON.
    node: Node | None = field(default=None, repr=False, compare=False)
    repairs: tuple[Repair, ...] = field(default=(), repr=False, compare=False)

    def at(self, line: Line | None) -> Finding:
        """The same finding, on this line of the program."""
        return self if line is None else replace(self, file=line.file, line=line.number, cell=line.cell)

    def as_json(self) -> dict[str, str | int | None]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
