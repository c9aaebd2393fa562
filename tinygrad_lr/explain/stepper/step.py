"""One step of the forward or the backward pass."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...engine.graph import Line
from ...symbolic import Term
from ..view import numbers
from ..view.items import Item
from ..view.writing import Operand, pieces

_MOST_LINES = 3


class Note(NamedTuple):
    kind: str  # plain, warning or diagnosis
    text: str


class ShortForm(NamedTuple):
    code: str
    term: Term


class Comparison(NamedTuple):
    """How the learner's gradient differs from the right one."""

    digits: int  # enough to tell them apart
    differs: np.ndarray


class Contribution(NamedTuple):
    """One of several paths that add up."""

    through: str
    term: Term
    value: np.ndarray


@dataclass(eq=False, repr=False)
class Step:
    phase: str  # "forward" or "backward", and "update" after them if there is a learning rate
    name: str  # of the node, so W for the step that finds dW
    rule: str
    value: np.ndarray  # the array that the step computes
    label: str  # what that array is called, such as dW
    item: Item
    term: Term | None = None  # the right-hand side of the rule
    left: Term | None = None  # its left-hand side, for the rule as maths
    simplified: ShortForm | None = None  # what the right-hand side comes to, such as (A - y) / m
    where: list[str] = field(default_factory=list)  # what the names in the rule are, if they have no box
    lines: list[Line] = field(default_factory=list)  # of the learner's code
    fold: Item | None = None  # the fold in which a step of `inside` takes place
    notes: list[Note] = field(default_factory=list)
    paths: list[Contribution] = field(default_factory=list)
    learner: np.ndarray | None = None  # the learner's own gradient
    comparison: Comparison | None = None
    inside: list[Step] = field(default_factory=list)  # the same step, one operation at a time

    def __post_init__(self) -> None:
        self.value = np.asarray(self.value).view()
        self.value.flags.writeable = False  # the graph holds this array too

    @cached_property
    def pieces(self) -> list[str | Operand]:
        return pieces(self.term) if self.term else []

    @property
    def operands(self) -> list[Operand]:
        return [piece for piece in self.pieces if isinstance(piece, Operand)]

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
            worked = "".join(p if isinstance(p, str) else str(p.value.shape) for p in self.pieces)
        else:
            worked = ", ".join(dict.fromkeys(f"{name} {value.shape}" for name, value in self.operands))
        return f"{worked} -> " * bool(worked) + str(self.value.shape)

    def __repr__(self) -> str:
        return f"<{self.phase} step: {self.rule}>"


def lines_of(items: list[Item]) -> list[Line]:
    """The learner's lines that computed these items, each once. Of many, the last few."""
    lines = (item.node.line for item in items if item.op and item.node is not None)
    return list(dict.fromkeys(line for line in lines if line and line.text.strip()))[-_MOST_LINES:]
