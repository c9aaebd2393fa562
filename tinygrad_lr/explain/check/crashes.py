"""What to tell a learner whose program ended in an exception."""

import ast
import operator
import re
import traceback
from collections.abc import Callable
from dataclasses import replace
from types import FrameType

import numpy as np

from ...capture import Entry, Site, Source, Watcher, sources_of
from ...capture.functions import is_library
from ...capture.hooks.state import Failure
from ...capture.translate import OPERATORS
from ...capture.values import is_array
from ..compare.finding import Finding
from ..compare.mistakes import advice_on, finding

_GRADIENT = re.compile(r"(self\.)?(d[A-Z_wbzah]|\w*(grad|delta))")  # the start of a backward statement
_SPAN = ("lineno", "col_offset", "end_lineno", "end_col_offset")
_COMBINING = (ast.BinOp, ast.AugAssign, ast.Call)
_IN_PLACE = (operator.iadd, operator.isub, operator.imul, operator.itruediv)


def is_our_own(error: Exception) -> bool:
    """The analysis also runs between the program's turns, and a fault of its own is not the learner's."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(module.startswith(f"{__package__}.analysis") for module in modules)


def wanted_input(error: BaseException) -> bool:
    return isinstance(error, EOFError) and "when reading a line" in str(error)


def is_a_librarys(error: BaseException) -> bool:
    """Whether an installed library refused a call, as in a plot. A missing module is not that."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    others = [frame for frame in frames if not frame.f_globals.get("__name__", "").startswith("tinygrad_lr")]
    return bool(others) and is_library(others[-1].f_code.co_filename) and not isinstance(error, ImportError)


def explain(error: BaseException, sources: list[Source]) -> tuple[str, str]:
    """The reason in one line, and the traceback as Python would have shown it."""
    shown = traceback.TracebackException.from_exception(error)
    by_name = {source.name: source for source in sources}
    frames = [frame for frame in shown.stack if frame.filename in by_name or not is_library(frame.filename)]
    where = f" on line {frames[-1].lineno} of {frames[-1].filename}" if frames else ""
    if isinstance(error, SyntaxError):
        return f"line {error.lineno} of {error.filename} has a syntax error: {error.msg}", ""
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"the program imports {error.name}{where}, which is not installed", ""
    if wanted_input(error):
        return f"the program waited for input{where}; pipe its answers in, or write them in the program", ""
    if isinstance(error, SystemExit):
        how = f"status {error.code}" if isinstance(error.code, int) else f"the message {str(error.code)!r}"
        hint = "; if it needs arguments, give them after --" if error.code == 2 else ""
        return f"the program exited{where} with {how}{hint}", ""
    lines = ["Traceback (most recent call last):"]
    for frame in frames:
        source, number = by_name.get(frame.filename), frame.lineno or 0
        lines.append(f'  File "{frame.filename}", line {number}, in {frame.name}')
        lines.append(f"    {source.line(number).text if source else frame.line}")
    last = "".join(shown.format_exception_only()).strip()
    if len(lines) > 21:  # a runaway recursion
        lines[11:-10] = ["  ..."]
    return f"the program crashed{where} with {last.splitlines()[0][:300]}", "\n".join([*lines, last[:2000]])


def mismatched_shapes(error: BaseException, watcher: Watcher) -> Finding | None:
    """The finding, if the crash was that of two arrays whose shapes do not fit."""
    if not isinstance(error, ValueError):
        return None
    failure = watcher.failure
    if failure is None or failure.error is not error:
        failure = _failure_off_the_tape(error, watcher.sources)
    if failure is None:
        return None
    _, site, function, values = failure
    if is_array(owner := getattr(function, "__self__", None)):
        values = (owner, *values)
    nodes = _operands(site, function)
    operation = _operation(function, values)
    if operation is None or len(nodes) != 2 or len(values) != 2 or not all(map(is_array, values)):
        return None
    left, right = (np.shape(value) for value in values)
    if _fits(operation, left, right):  # so something else was wrong
        return None

    if cause := _earlier_broadcast([watcher.entry_of(value) for value in values], site):
        return cause

    a, b = map(site.source.text_of, nodes)
    message = (
        f"{a} has shape {left} and {b} has shape {right}, so the program stops here. "
        + {
            "product": "A matrix product needs as many columns on the left as there are rows on the right.",
            "entries": "Entry by entry, each size must be the same on both sides, or be 1.",
            "update": f"The result must have the shape of {a}.",
        }[operation]
    )
    changes = [(nodes[1], _transposed(site, nodes[1]))] * _fits(operation, left, right[::-1])
    if operation != "update" and _fits(operation, left[::-1], right):
        changes.insert(0, (nodes[0], _transposed(site, nodes[0])))
    ways = [f"{new} in place of {site.source.text_of(old)}" for old, new in changes]
    if operation == "product" and not ways and _fits(operation, left[::-1], right[::-1]):
        ways.append("the two in the other order, or with both transposed")
    if operation == "product" and left == right:
        ways.append("a product entry by entry")
    if function is operator.mul and operation == "entries" and _fits("product", left, right):
        ways.append("the matrix product, @")
    if ways:
        message += f" It would fit with {', or with '.join(ways)}."
    else:
        message += " No transpose would fit: look at the lines that made them."
    fix = _with_change(site, *changes[0]) if len(changes) == len(ways) == 1 else None
    line = site.source.line(changes[0][0].lineno) if fix else site.line
    return replace(finding("shapes-do-not-fit", message, line, fix=fix), stage=_stage(site.statement))


def _failure_off_the_tape(error: Exception, sources: list[Source]) -> Failure | None:
    """Late in a run, as at a short last batch, the operands are found again from the traceback."""
    by_name = {source.name: source for source in sources}
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    places = zip(frames, traceback.extract_tb(error.__traceback__), strict=True)
    for frame, at in [pair for pair in places if pair[1].filename in by_name][-1:]:
        source = by_name[at.filename]
        statements = [node for node in ast.walk(ast.parse(source.text)) if isinstance(node, ast.stmt)]
        for statement in reversed(statements):  # the innermost first
            for node in ast.walk(statement):
                span = [getattr(node, name, None) for name in _SPAN]
                if span == [at.lineno, at.colno, at.end_lineno, at.end_colno] and isinstance(
                    node, _COMBINING
                ):
                    return _evaluated_again(error, Site(source, node, Site(source, statement)), frame)
    return None


def _evaluated_again(error: Exception, site: Site, frame: FrameType) -> Failure | None:
    node = site.node
    parts = [node.func, *site.operands] if isinstance(node, ast.Call) else site.operands
    if any(isinstance(inner, ast.Call | ast.Starred) for part in parts for inner in ast.walk(part)):
        return None  # a call may have effects
    values = [eval(ast.unparse(part), frame.f_globals, frame.f_locals) for part in parts]
    if isinstance(node, ast.Call):
        return Failure(error, site, values[0], tuple(values[1:]))
    _, function, in_place = OPERATORS[type(node.op)]
    return Failure(
        error, site, in_place if in_place and isinstance(node, ast.AugAssign) else function, tuple(values)
    )


def _operands(site: Site, function: Callable[..., object]) -> list[ast.expr]:
    match site.node:
        case ast.Call(ast.Attribute(owner), args) if is_array(getattr(function, "__self__", None)):
            return [owner, *args]
    return site.operands


def _operation(function: Callable[..., object], values: tuple[object, ...]) -> str | None:
    name = getattr(function, "__name__", "")
    if name in ("dot", "matmul") or (name == "mul" and any(isinstance(value, np.matrix) for value in values)):
        return "product"
    if function in _IN_PLACE:
        return "update"
    is_operator = getattr(function, "__module__", "") == "_operator" and "item" not in name
    return "entries" if is_operator or isinstance(function, np.ufunc) else None


def _fits(operation: str, left: tuple[int, ...], right: tuple[int, ...]) -> bool:
    if operation == "product":
        return not left or not right or left[-1] == right[-2:][0]
    try:
        together = np.broadcast_shapes(left, right)
    except ValueError:
        return False
    return operation != "update" or together == left


def _transposed(site: Site, node: ast.expr) -> str:
    match node:
        case ast.Attribute(inner, "T") | ast.Call(ast.Attribute(inner, "transpose"), []):
            return re.sub(r"\.\s*(T|transpose\(\))$", "", site.source.text_of(node)) or ast.unparse(inner)
        case ast.Name() | ast.Attribute() | ast.Subscript() | ast.Call():
            return f"{site.source.text_of(node)}.T"
    return f"({site.source.text_of(node)}).T"


def _with_change(site: Site, node: ast.expr, text: str) -> str | None:
    if node.lineno != node.end_lineno:
        return None
    line = site.source.lines[node.lineno - 1].encode()
    return (line[: node.col_offset].decode() + text + line[node.end_col_offset :].decode()).strip()


def _stage(statement: Site) -> str:
    """The program crashed before its values could show the stage, so this goes by the statement's looks."""
    match statement.node:
        case ast.AugAssign(_, ast.Sub()):
            return "update"
        case ast.Assign([target], ast.BinOp(left, ast.Sub())) if ast.unparse(target) == ast.unparse(left):
            return "update"
    return "backward" if _GRADIENT.match(statement.text) else "forward"


def _earlier_broadcast(operands: list[Entry | None], crash: Site) -> Finding | None:
    """(m, 1) against (m,) raises nothing, but its (m, m) result is what no longer fits."""
    for entry in sources_of(*filter(None, operands)):
        shapes = {source.shape for source in entry.inputs}
        m = entry.shape[0] if len(entry.shape) == 2 else 0
        if entry.op == "subtract" and entry.shape == (m, m) and m > 1 and shapes == {(m, 1), (m,)}:
            message = (
                f"Shapes ({m}, 1) and ({m},) broadcast to ({m}, {m}) here, so every example meets every "
                f"label, and line {crash.line.number} stops on the result. {advice_on('broadcast')}"
            )
            return finding("broadcast", message, entry.site.line, stage="forward")
    return None
