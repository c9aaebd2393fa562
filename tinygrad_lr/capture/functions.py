"""Telling the learner's functions from libraries', and finding their source."""

import ast
import copy
import dis
import linecache
import os
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from types import CodeType, FunctionType

from .source import Source

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_INSTALLED = tuple(
    {sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib", "purelib", "platlib")}
)


@cache
def is_library(file: str) -> bool:
    if file.startswith(_PACKAGE + os.sep):
        return not file.startswith(os.path.join(_PACKAGE, "cli"))  # whose demo stands in for a learner
    folders = file.split(os.sep)
    return (
        file.startswith((*_INSTALLED, "<frozen")) or "site-packages" in folders or "dist-packages" in folders
    )


def definition_of(function: FunctionType) -> tuple[Source, ast.Module] | None:
    """The function's source, and a module in which it is the innermost function. None if there is none."""
    code = function.__code__
    for _ in range(2):
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
        for node in _functions_in(text).get((code.co_name, code.co_firstlineno), []):
            module = _module_around(node, code)
            plain = inner_code(compile(module, code.co_filename, "exec", dont_inherit=True), code)
            if _operations(plain, node) == _operations(code, node):  # else the file was edited since
                return Source(text, _as_shown(code.co_filename), name=code.co_filename), module
        linecache.checkcache(code.co_filename)
    return None


def _as_shown(file: str) -> str:
    """Jupyter gives each cell a file name, but the learner knows it as In[3]."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    cell = shell and shell.compile.format_code_name(file)
    return cell[1] if cell else file


def implicit_methods(kind: type) -> Iterator[FunctionType]:
    """Those that run with no call in the source: operators, properties and the like."""
    for base in kind.__mro__:
        for name, member in vars(base).items():
            if isinstance(member, property):
                found = [member.fget, member.fset]
            elif isinstance(member, cached_property):
                found = [member.func]
            else:
                is_called = name == "__call__" or (name == "__init__" and kind.__new__ is object.__new__)
                found = [member] if name.startswith("__") and name.endswith("__") and not is_called else []
            yield from (function for function in found if isinstance(function, FunctionType))


def inner_code(module: CodeType, original: CodeType) -> CodeType:
    """Take the function's code out of the module that `definition_of` gave."""
    code = module
    for _ in range(2 if _class_of(original) else 1):
        code = next(part for part in code.co_consts if isinstance(part, CodeType))
    return next(part for part in code.co_consts if getattr(part, "co_name", "") == original.co_name)


def assignments_around(text: str, number: int) -> dict[str, list[int]]:
    """The lines that assign each name, in the innermost function that holds this line, or in the module."""
    scope: ast.AST = _parsed(text)
    for node in ast.walk(scope):
        if isinstance(node, ast.FunctionDef) and node.lineno < number <= (node.end_lineno or 0):
            scope = node
    found: dict[str, list[int]] = {}
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.setdefault(node.id, []).append(node.lineno)
        elif not isinstance(node, ast.FunctionDef | ast.ClassDef):
            pending += ast.iter_child_nodes(node)
    return found


@lru_cache(maxsize=32)
def _parsed(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError:  # the file is being edited
        return ast.Module([], [])


@lru_cache(maxsize=32)
def _functions_in(text: str) -> dict[tuple[str, int], list[ast.FunctionDef | ast.Lambda]]:
    found: dict[tuple[str, int], list[ast.FunctionDef | ast.Lambda]] = {}
    for node in ast.walk(_parsed(text)):
        if isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            found.setdefault((node.name, first), []).append(node)
    return found


def _class_of(code: CodeType) -> str | None:
    """The name of the class that the function is written in, at any depth."""
    names = code.co_qualname.split(".")
    pairs = pairwise(names)
    return next(
        (name for name, inner in reversed(list(pairs)) if "<" not in name and inner != "<locals>"), None
    )


def _module_around(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> ast.Module:
    """Variables from outside must stay free variables, and private names must keep their class."""
    # A decorator or a default would be more code beside the function's own, and both have been applied.
    bare = copy.copy(node)
    bare.args = copy.copy(node.args)
    bare.args.defaults = []
    bare.args.kw_defaults = [None] * len(node.args.kwonlyargs)
    if isinstance(bare, ast.FunctionDef):
        bare.decorator_list = []
    inner = ast.copy_location(ast.Expr(bare), node) if isinstance(bare, ast.Lambda) else bare
    declared = "pass" if code.co_name in (*code.co_freevars, "<lambda>") else f"global {code.co_name}"
    text = f"def outer({', '.join(code.co_freevars)}):\n {declared}"
    if name := _class_of(code):
        declared = "pass" if name in code.co_freevars else f"global {name}"
        text = f"def outer({', '.join(code.co_freevars)}):\n {declared}\n class {name}:\n  pass"
    module = ast.parse(text)
    holder = [part for part in ast.walk(module) if isinstance(part, ast.FunctionDef | ast.ClassDef)][-1]
    holder.body.append(inner)
    return module


def _operations(code: CodeType, node: ast.AST) -> list[object]:
    """The names, numbers and operators in the code. pytest rewrites assertions, so they are left out."""
    assertions = [part for part in ast.walk(node) if isinstance(part, ast.Assert)]
    skipped = {line for part in assertions for line in range(part.lineno, (part.end_lineno or 0) + 1)}
    found: list[object] = []
    for step in dis.get_instructions(code):
        if step.positions and step.positions.lineno in skipped:
            continue
        if isinstance(step.argval, CodeType):
            found += _operations(step.argval, node)
        elif step.opname in ("BINARY_OP", "COMPARE_OP", "LOAD_CONST", "LOAD_SMALL_INT", "UNARY_NEGATIVE"):
            found.append(
                (step.opname, step.argval) if step.argval is not None or "LOAD" not in step.opname else None
            )
        elif isinstance(step.argval, str) and step.opname.startswith(("LOAD", "STORE")):
            found.append(step.argval)
    return [part for part in found if part is not None]
