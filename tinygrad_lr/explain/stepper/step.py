"""One step of the forward or the backward pass."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..view import numbers
from ..view.items import Item
from ..view.terms import Term, pieces, write


class Note(NamedTuple):
    kind: str  # plain, warning or diagnosis
    text: str


class Formula(NamedTuple):
    code: str
    latex: str


class Comparison(NamedTuple):
    """How the learner's gradient differs from the right one."""

    digits: int  # enough to tell them apart
    differs: np.ndarray


class Contribution(NamedTuple):
    """One of several paths that add up."""

    through: str
    term: Term
    value: Any

    @property
    def formula(self) -> str:
        return write(self.term).text


@dataclass(eq=False, repr=False)
class Step:
    phase: str  # "forward" or "backward", and "update" after them if there is a learning rate
    name: str  # of the node, so W for the step that finds dW
    rule: str
    value: Any  # the array that the step computes
    label: str  # what that array is called, such as dW
    item: Item
    term: Term | None = None  # the right-hand side of the rule
    fold: Item | None = None  # the fold in which a step of `inside` takes place
    notes: list[Note] = field(default_factory=list)
    paths: list[Contribution] = field(default_factory=list)
    learner: Any = None  # the learner's own gradient
    comparison: Comparison | None = None
    latex: str = ""  # the rule as maths
    simplified: Formula | None = None  # what a gradient's rule comes to, such as (A - y) / m
    where: list[str] = field(default_factory=list)  # what the names in the rule are, if they have no box
    lines: list[Any] = field(default_factory=list)  # of the learner's code
    inside: list[Step] = field(default_factory=list)  # the same step, one operation at a time

    def __post_init__(self) -> None:
        self.value = np.asarray(self.value).view()
        self.value.flags.writeable = False  # the graph holds this array too

    @property
    def pieces(self) -> list[str | Term]:
        return pieces(self.term) if self.term else []

    @property
    def arrays(self) -> list[Term]:
        return [piece for piece in self.pieces if not isinstance(piece, str)]

    @property
    def digits(self) -> int:
        return self.comparison.digits if self.comparison else 4

    @property
    def numbers(self) -> str:
        """The rule with numbers in place of names."""
        worked = "".join(p if isinstance(p, str) else numbers.inline(p.value) for p in self.pieces)
        return f"{worked} = " * bool(worked) + numbers.inline(self.value, digits=self.digits)

    @property
    def shapes(self) -> str:
        """The shapes that go in and come out. Those of a matrix product are written as the product."""
        if any(isinstance(p, str) and "@" in p for p in self.pieces):
            worked = "".join(p if isinstance(p, str) else str(p.shape) for p in self.pieces)
        else:
            worked = ", ".join(
                dict.fromkeys(f"{p.name} {p.shape}" for p in self.pieces if isinstance(p, Term))
            )
        return f"{worked} -> " * bool(worked) + str(self.value.shape)

    def __repr__(self) -> str:
        return f"<{self.phase} step: {self.rule}>"
