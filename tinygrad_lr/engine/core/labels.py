"""Labels for pictures. They have no effect on the numbers, so you can skip this file."""

from typing import Any, NamedTuple


class Line(NamedTuple):
    """The line of the learner's program that made a node."""

    file: str
    number: int
    text: str
    cell: int | None = None  # in a notebook


class Group(NamedTuple):
    """The nodes from `inputs` up to this one are drawn as one box, such as "sigmoid"."""

    label: str
    inputs: tuple[Any, ...]  # nodes and constants
