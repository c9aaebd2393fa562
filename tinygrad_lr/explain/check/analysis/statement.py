"""The text of one statement, and changes to it that keep the learner's own spacing and comments."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....capture import Site
from ....engine.graph import Line

# Brackets that we add are marked, so that a fix keeps only those that it needs.
_OPEN, _CLOSE = "\x01", "\x02"
_INNERMOST_PAIR = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")


class Change(NamedTuple):
    """Put `text` in place of the statement's characters from `start` to `stop`."""

    start: int
    stop: int
    text: str


class Edit(NamedTuple):
    """A change that might mend a statement."""

    change: Change
    kind: str  # "sign", "scale", "variable" and so on
    says: str  # what was wrong, as a sentence
    weight: float  # how far-fetched it is, from about 1 to 3


Edits = Iterator[Edit]


def grouped(text: str) -> str:
    return f"{_OPEN}{text}{_CLOSE}"


def is_simple(site: Site) -> bool:
    """Whether this is a statement that computes a value, and not one that holds other statements."""
    return isinstance(site.node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Expr)


class Statement:
    def __init__(self, site: Site) -> None:
        self.site, self.text = site, site.text
        self.tree = ast.parse(self.text).body[0]
        self.value: ast.expr | None = getattr(self.tree, "value", None)
        self._lines = self.text.splitlines(keepends=True)

    def walk(self) -> Iterator[ast.AST]:
        return ast.walk(self.tree)

    def expressions(self) -> Iterator[ast.expr]:
        """The values that it reads or computes. Names of functions and settings such as an axis are not."""
        pending: list[ast.AST] = [self.value] if self.value else []
        for target in getattr(self.tree, "targets", []):
            if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Compare):
                pending.append(target.slice)
        while pending:
            node = pending.pop(0)
            if isinstance(node, ast.expr) and not isinstance(node, ast.Starred | ast.Slice):
                yield node
            if isinstance(node, ast.Call):
                pending += [node.func.value] if isinstance(node.func, ast.Attribute) else []
                pending += node.args
            elif isinstance(node, ast.Subscript | ast.Attribute):
                pending.append(node.value)
            elif isinstance(node, ast.ListComp | ast.GeneratorExp):
                pending.append(node.elt)
            else:
                pending += ast.iter_child_nodes(node)

    def terms(self) -> Iterator[tuple[ast.expr, int]]:
        """The whole value, and each term of a sum in it, with how deep it lies."""
        for node in self.expressions():
            if node is self.value:
                yield node, 0
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
                yield from ((node.left, 1), (node.right, 1))
            elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
                yield from ((node.left, 2), (node.right, 2))
            elif isinstance(node, ast.Tuple | ast.List):
                yield from ((item, 0) for item in node.elts)
            elif isinstance(node, ast.Dict):
                yield from ((item, 0) for item in node.values)
            elif isinstance(node, ast.ListComp | ast.GeneratorExp):
                yield node.elt, 0
            elif isinstance(node, ast.Call):
                yield from ((item, 2) for item in node.args[:2])

    @staticmethod
    def sides_of(node: ast.expr) -> list[ast.expr]:
        is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)
        return [node.left, node.right] if is_sum and isinstance(node, ast.BinOp) else []

    def variables_in(self, node: ast.AST) -> set[str]:
        return {self.source(part) for part in ast.walk(node) if isinstance(part, ast.expr)}

    def source(self, node: ast.expr) -> str:
        start, stop = self._span(node)
        return self.text[start:stop]

    def replace(self, node: ast.expr, text: str) -> Change:
        return Change(*self._span(node), grouped(text))

    def part_at(self, site: Site) -> ast.expr | None:
        """The expression that a site of the tape stands for, if it is in this statement."""
        if site.statement is not self.site:
            return None
        if site is self.site:
            return self.value if isinstance(self.tree, ast.Assign | ast.Return) else None
        pairs = zip(ast.walk(self.site.node), self.walk(), strict=False)
        return next(
            (part for original, part in pairs if original is site.node and isinstance(part, ast.expr)), None
        )

    def replace_run(self, nodes: Sequence[ast.expr], text: str) -> Change:
        return Change(self._span(nodes[0])[0], self._span(nodes[-1])[1], text)

    def between(self, left: ast.expr, right: ast.expr, old: str, new: str) -> Change:
        """Change the operator that stands between two parts."""
        start = self.text.index(old, self._span(left)[1], self._span(right)[0])
        return Change(start, start + len(old), new)

    def exchange(self, first: ast.expr, second: ast.expr) -> Change | None:
        (start, middle), (resume, stop) = self._span(first), self._span(second)
        if middle > resume:
            return None
        return Change(start, stop, self.source(second) + self.text[middle:resume] + self.source(first))

    def together(self, changes: Sequence[Change]) -> Change:
        """One change that makes these, given from left to right. One that lies inside another is left out."""
        start, stop, text = changes[0]
        for change in changes[1:]:
            if change.start >= stop:
                text, stop = text + self.text[stop : change.start] + change.text, change.stop
        return Change(start, stop, text)

    def is_same(self, change: Change) -> bool:
        return self.text[change.start : change.stop] in (change.text, change.text[1:-1])

    def changed(self, change: Change) -> str:
        """The statement with the change, and with every bracket that could be needed."""
        return _with_brackets(self.text[: change.start] + change.text + self.text[change.stop :])

    @staticmethod
    def tidied(text: str) -> str:
        """Without the marked brackets that make no difference."""
        meaning = _meaning(text)
        while pair := _INNERMOST_PAIR.search(text):
            before, after = text[: pair.start()], text[pair.end() :]
            bare = before + pair[1] + after
            text = bare if _meaning(bare) == meaning else f"{before}({pair[1]}){after}"
        return text

    def fix(self, change: Change) -> tuple[Line, str | None]:
        """The line that the change is on, and its new text. There is none if several lines change."""
        node, lines = self.site.node, self.site.source.lines
        old = [line.rstrip("\r\n") for line in lines[node.lineno - 1 : node.end_lineno]]
        before = old[0].encode()[: node.col_offset].decode()
        after = old[-1].encode()[node.end_col_offset :].decode()
        text = self.tidied(self.text[: change.start] + change.text + self.text[change.stop :])
        new = (before + text + after).splitlines()
        differing = [i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b] or [0]
        first = differing[0]
        line = self.site.line._replace(number=node.lineno + first, text=old[first].strip())
        return line, new[first].strip() if len(old) == len(new) and len(differing) == 1 else None

    def _span(self, node: ast.expr) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, number: int, column: int) -> int:
        # The syntax tree counts columns in bytes.
        return sum(map(len, self._lines[: number - 1])) + len(
            self._lines[number - 1].encode()[:column].decode()
        )


def _with_brackets(text: str) -> str:
    return text.replace(_OPEN, "(").replace(_CLOSE, ")")


def _meaning(text: str) -> str | None:
    try:
        return ast.dump(_LeftToRight().visit(ast.parse(_with_brackets(text))))
    except SyntaxError:
        return None


class _LeftToRight(ast.NodeTransformer):
    """Reads a * (b * c) as a * b * c, since that bracket only changes the rounding."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        right = node.right
        if isinstance(node.op, ast.Mult) and isinstance(right, ast.BinOp) and isinstance(right.op, ast.Mult):
            return ast.BinOp(self.visit(ast.BinOp(node.left, node.op, right.left)), node.op, right.right)
        return node
