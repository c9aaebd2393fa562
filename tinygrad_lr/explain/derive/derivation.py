"""What `tl.derive` returns."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import overload

import numpy as np

from ..._files import write_atomically
from ...engine.graph import Node
from ...engine.types import Value
from . import pages
from .lines import Line, Page, as_text

_FORMATS = {".html": pages.html, ".tex": pages.document, ".md": pages.markdown}


class Derivation(Sequence[Line]):
    """Lines from the cost back to each parameter. `derivation["Z"]` is the last line for ∂J/∂Z.

    `assumptions` says what was checked on the data. `variables` has the values that the lines' code names.
    """

    def __init__(self, lines: list[Line], page: Page, variables: dict[str, Value]) -> None:
        self._lines, self._page = lines, page
        self._by_node: dict[Node | None, list[Line]] = {}
        for line in lines:
            self._by_node.setdefault(line.node, []).append(line)
        self.assumptions = list(map(as_text, page.assumptions))
        self.variables = {"np": np, **variables}

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[Line]:
        return iter(self._lines)

    def __contains__(self, wanted: object) -> bool:
        return any(wanted in (line, line.name) for line in self._lines)

    @overload
    def __getitem__(self, key: int | str) -> Line: ...
    @overload
    def __getitem__(self, key: slice) -> list[Line]: ...
    def __getitem__(self, key: int | str | slice) -> Line | list[Line]:
        if not isinstance(key, str):
            return self._lines[key]
        last = {line.name: line for line in self._lines}
        if key not in last:
            raise KeyError(f"the derivation has no gradient for {key!r}; it has {', '.join(list(last)[:40])}")
        return last[key]

    def lines_of(self, node: Node) -> list[Line]:
        return self._by_node.get(node, [])

    def of(self, node: Node) -> Line | None:
        """The last line for this node's gradient, if it has one."""
        return next(reversed(self.lines_of(node)), None)

    @property
    def latex(self) -> str:
        """An align* block, for amsmath."""
        return pages.block(self._page)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a web page (.html), a LaTeX document (.tex) or Markdown (.md)."""
        suffix = Path(path).suffix.lower()
        if suffix not in _FORMATS:
            raise ValueError(f"cannot save a derivation as {Path(path).name}: end it in .html, .tex or .md")
        return write_atomically(path, _FORMATS[suffix](self._page))

    def __str__(self) -> str:
        text = pages.text(self._page, "text")
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        try:
            text.encode(encoding)
        except UnicodeEncodeError:  # a pipe on Windows has no ∂, but it can show the same lines as NumPy
            return pages.text(self._page, "code").encode(encoding, "backslashreplace").decode(encoding)
        return text

    __repr__ = __str__

    def _repr_latex_(self) -> str:
        return self.latex

    def _repr_markdown_(self) -> str:
        return pages.markdown(self._page, with_code=False)
