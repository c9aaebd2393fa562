"""A learner's source code, and the places in it."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

from ..engine.graph import Line

Syntax: TypeAlias = Any  # a node of the kind that the hook was written for


class Source:
    """The text of a file, or of one cell of a notebook."""

    def __init__(
        self, text: str, file: str, cell: int | None = None, *, name: str = "", shown: str = ""
    ) -> None:
        self.text = text
        self.file = file
        self.cell = cell
        self.name = name or (file if cell is None else f"{file} [cell {cell}]")  # in tracebacks
        self.shown = shown or text  # a cell as it was written, with its magics
        self.lines = text.split("\n")  # not splitlines(): Python does not end a line at a form feed

    def line(self, number: int) -> Line:
        return Line(self.file, number, self.lines[number - 1].strip(), self.cell)

    def text_of(self, node: ast.expr | ast.stmt) -> str:
        # Columns count the bytes of UTF-8.
        lines = [line.encode() for line in self.lines[node.lineno - 1 : node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        return b"\n".join(lines).decode()


class Site:
    """One expression or statement. Rewritten code hands its sites to the watcher."""

    def __init__(self, source: Source, node: ast.expr | ast.stmt, statement: Site | None = None) -> None:
        self.source = source
        self.node: Syntax = node
        self.statement = statement or self
        self.live = False  # whether this statement runs in its rewritten form, or as it was written
        self.open_calls = 0  # of a function: how many of its calls are on the tape and have not returned
        self.on_value: Callable[[object], None] | None = None  # see Watcher.sample
        self.literals: set[int | str] = set()  # the operands that are written as numbers, such as 0.5

    @cached_property
    def line(self) -> Line:
        return self.source.line(self.node.lineno)

    @cached_property
    def text(self) -> str:
        return self.source.text_of(self.node)

    @cached_property
    def operands(self) -> list[ast.expr]:
        match self.node:
            case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]) | ast.AugAssign(left, _, right):
                return [left, right]
            case ast.UnaryOp(_, operand):
                return [operand]
            case ast.Call(_, args):
                return args
        return []

    def __repr__(self) -> str:
        return f"<line {self.node.lineno}: {self.text.splitlines()[0]}>"


def site_of_arguments(source: Source, number: int) -> Site:
    """Where a function's arguments come in, if the call itself is not in watched code."""
    return Site(source, ast.Pass(lineno=number, col_offset=0, end_lineno=number, end_col_offset=0))
