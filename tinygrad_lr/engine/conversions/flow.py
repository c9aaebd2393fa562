"""Reading the program's text, to see whether a plain number can get from its line to a backward pass.

The number spreads to every name that is computed from it, and from a `return` to the caller. Text and
comparisons stop it. The order of the lines is ignored, so the answer errs on the side of "it can".
"""

import ast
import linecache
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from types import CodeType
from typing import NamedTuple, TypeAlias

from ..lines import Place

Name: TypeAlias = tuple[object, str]  # (the outermost function it belongs to, or None; the name)
Position: TypeAlias = tuple[CodeType, int]

_FILLS_ITS_OBJECT = {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "fill", "put"}
_FILLS_ITS_FIRST_ARGUMENT = {"copyto", "put", "at", "fill_diagonal", "setattr"}
_GIVES_NO_NUMBER = {"print", "str", "repr", "format", "len", "isinstance"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Statement(NamedTuple):
    """One statement, or the first line of a loop or an `if`."""

    start: tuple[int, int]  # line and column
    end: tuple[int, int]
    reads: frozenset[Name]
    writes: frozenset[Name]  # for a `return`, the function's name


def reaches(conversion: Sequence[Place], sweep: Sequence[Place]) -> bool | None:
    """Whether the number made at one place may reach the call at another. None if there is no source."""
    still_running = {(place.code, place.frame_id) for place in sweep}
    made = []  # the calls that have returned since may have handed the number to their callers
    for place in conversion:
        made.append((place.code, place.instruction))
        if (place.code, place.frame_id) in still_running or place.code.co_name == "<module>":
            break
    return _reaches(tuple(made), tuple((place.code, place.instruction) for place in sweep))


@lru_cache(maxsize=256)
def _reaches(made: tuple[Position, ...], sweep: tuple[Position, ...]) -> bool | None:
    calls = [_statement_at(*position) for position in sweep]
    if calls[0] is None:
        return None
    # The learner's own files. Those further out belong to whatever runs the program.
    files = {code.co_filename for code, _ in (*made, sweep[0])}
    statements = [statement for file in files for statement in _statements(_source(file))]
    running = {(None, code.co_name) for code, _ in sweep}  # these have returned nothing yet

    spread: set[Name] = set()
    has_the_number = True  # the innermost call does, and so does the caller of any that returns it
    for code, instruction in made:
        if has_the_number:
            seed = _statement_at(code, instruction)
            if seed is None:
                return None
            if seed in calls:
                return True
            spread |= seed.writes - running
            _spread(spread, statements, running)
        is_expression = code.co_name.startswith("<")  # a lambda or a comprehension
        has_the_number = has_the_number if is_expression else (None, code.co_name) in spread

    # In a notebook, a cell in between may have carried a global variable on.
    last = made[-1][0]
    in_earlier_cell = last.co_name == "<module>" and all(
        code.co_filename != last.co_filename for code, _ in sweep
    )
    if spread and in_earlier_cell:
        return None
    return any(call.reads & spread for call in calls if call in statements and call)


def _spread(names: set[Name], statements: list[Statement], running: set[tuple[None, str]]) -> None:
    """Add every name that is computed from these."""
    count = -1
    while len(names) > count:
        count = len(names)
        for statement in statements:
            if statement.reads & names:
                names |= statement.writes - running


def _statement_at(code: CodeType, instruction: int) -> Statement | None:
    line, _, column, _ = next(islice(code.co_positions(), instruction // 2, None))
    for statement in _statements(_source(code.co_filename)):
        if line is not None and statement.start <= (line, column or statement.start[1]) <= statement.end:
            return statement
    return None


def _source(file: str) -> str:
    return "".join(linecache.getlines(file))


@lru_cache(maxsize=32)
def _statements(source: str) -> list[Statement]:
    try:
        return list(_in_block(ast.parse(source), None, set()))
    except SyntaxError:  # the file has been edited since it was run
        return []


def _in_block(
    block: ast.AST, function: ast.FunctionDef | ast.AsyncFunctionDef | None, local: set[Name]
) -> Iterator[Statement]:
    """The statements inside a block. `local` has the variables of the outermost function around it."""
    for child in ast.iter_child_nodes(block):
        if isinstance(child, _FUNCTIONS):
            yield from _in_block(child, child, local or _variables_of(child))
        elif isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            if isinstance(child, ast.stmt):
                yield _statement(child, function.name if function else "", {name[1]: name for name in local})
            yield from _in_block(child, function, local)


def _variables_of(function: ast.AST) -> set[Name]:
    nodes = list(ast.walk(function))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    names |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    shared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    return {(function, name) for name in names - shared}


def _statement(node: ast.stmt, function: str, local: dict[str, Name]) -> Statement:
    def named(part: ast.AST) -> list[Name]:
        """What a write to this changes: z for z[i], and the attribute for self.z, on whichever object."""
        if isinstance(part, ast.Name):
            return [local.get(part.id, (None, part.id))]
        if isinstance(part, ast.Attribute):
            return named(part.value) if part.attr in ("data", "T") else [(None, part.attr)]
        if isinstance(part, ast.Subscript | ast.Starred):
            return named(part.value)
        return [name for entry in getattr(part, "elts", ()) for name in named(entry)]

    heads = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr | ast.withitem)]
    parts = [part for head in heads for part in ast.walk(head)]
    targets = [part for part in heads if isinstance(getattr(part, "ctx", None), ast.Store)]
    targets += [part.target for part in parts if isinstance(part, ast.NamedExpr)]
    targets += [filled for part in parts if isinstance(part, ast.Call) for filled in _filled_by(part)]
    writes = {name for target in targets for name in named(target)}
    returns = isinstance(node, ast.Return) or any(isinstance(part, ast.Yield) for part in parts)
    reads = {name for head in heads for part in _numeric(head) for name in named(part)}
    last = node if not hasattr(node, "body") else max(parts, key=_end, default=None)
    return Statement(
        (node.lineno, node.col_offset),
        _end(last),
        frozenset(reads),
        frozenset(writes | {(None, function)} if returns else writes),
    )


def _end(node: ast.AST | None) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", "") or getattr(call.func, "id", "")


def _filled_by(call: ast.Call) -> Iterator[ast.expr]:
    yield from (keyword.value for keyword in call.keywords if keyword.arg == "out")
    if _called(call) in _FILLS_ITS_FIRST_ARGUMENT and len(call.args) > 1:
        yield call.args[0]
    elif isinstance(call.func, ast.Attribute) and call.func.attr in _FILLS_ITS_OBJECT:
        is_numpy = getattr(call.func.value, "id", "") in ("np", "numpy")  # np.append fills nothing
        if not is_numpy:
            yield call.func.value


def _numeric(node: ast.AST) -> Iterator[ast.AST]:
    """The names and attributes in an expression whose values can be part of its value, as numbers."""
    is_text = isinstance(node, ast.BinOp) and isinstance(getattr(node.left, "value", None), str)
    if is_text or isinstance(node, ast.Compare | ast.JoinedStr):
        return
    if isinstance(node, ast.Call) and _called(node) in _GIVES_NO_NUMBER:
        return
    if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _numeric(child)
