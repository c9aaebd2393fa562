"""How a function uses each of its variables, read from its source text.

`settings["rate"] * x` uses one entry of `settings`, and `X.shape[0]` uses only the shape of `X`. Where the
source is missing, or is not what the function was made from, every name counts as used in every way.
"""

import __future__

import ast
import dis
import linecache
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import NamedTuple


class Step(NamedTuple):
    """One thing that is done to a value, such as taking an attribute."""

    kind: str
    key: Hashable = None


CALL = Step("call")
LENGTH = Step("length")
WRITE = Step("write")  # x = ...
UPDATE = Step("update")  # x += ...
Use = tuple[Step, ...]  # whatever the steps lead to may then be used in any way
ANY_USE: Use = ()


class Uses(NamedTuple):
    variables: dict[str, list[Use]]
    global_names: list[str]
    imports: list[str]  # the modules that it imports, without the dots of a relative import
    names: frozenset[str]  # of all globals and attributes
    tests_identity: bool = True


def uses_of(function: FunctionType) -> Uses:
    code = function.__code__
    return _uses(code, "".join(linecache.getlines(code.co_filename, function.__globals__)))


@lru_cache(1024)
def _uses(code: CodeType, source: str) -> Uses:
    names = frozenset(name for inner in _code_objects(code) for name in inner.co_names)
    instructions = (step for inner in _code_objects(code) for step in dis.get_instructions(inner))
    imports = [step.argval for step in instructions if step.opname == "IMPORT_NAME"]
    nodes = [node for part in _body(code, source) for node in ast.walk(part)]
    if not nodes or any(map(_is_renamed, nodes)):
        variables = (*names, *code.co_varnames, *code.co_freevars)
        return Uses({name: [ANY_USE] for name in variables}, sorted(names), imports, names)

    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    found: dict[str, list[Use]] = defaultdict(list)
    local_names = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    tests_identity = "id" in names
    for node in nodes:
        match node:
            case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[ast.Constant()]):
                pass
            case ast.Compare(ops=tests):
                tests_identity |= any(isinstance(test, ast.Is | ast.IsNot) for test in tests)
            case ast.Name("type") if _is_in_a_message(node, parents):
                pass
            case ast.Name(name):
                found[name].append(tuple(_steps(node, parents)))
            # These names are local in one place, and may be global in another.
            case ast.Global(declared):
                local_names -= set(declared)
            case ast.comprehension(target):
                local_names -= {part.id for part in ast.walk(target) if isinstance(part, ast.Name)}
    global_names = sorted(names & found.keys() - local_names)
    distinct = {name: list(dict.fromkeys(uses)) for name, uses in found.items()}
    return Uses(distinct, global_names, imports, names, tests_identity)


def _steps(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> Iterator[Step]:
    """What is done to a variable, from the inside out."""
    while True:
        parent = parents.get(node)
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            yield UPDATE if isinstance(parent, ast.AugAssign) else WRITE
            return
        match parent:
            case ast.Attribute(attr=name) if not name.startswith("__"):
                yield Step("attribute", name)
            case ast.Subscript(value, ast.Constant(key)) if value is node:
                yield Step("item", key)
            case ast.Call(function) if function is node:
                yield CALL
                return
            case ast.Call(ast.Name("len"), [argument]) if argument is node:
                yield LENGTH
                return
            case _:
                return
        node = parent


def _is_in_a_message(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    while node in parents:
        match node := parents[node]:
            case ast.Raise() | ast.Call(ast.Name("print")):
                return True
    return False


def _is_renamed(node: ast.AST) -> bool:
    """Inside a class, Python gives `__rate` another name."""
    return isinstance(node, ast.Name) and node.id.startswith("__") and not node.id.endswith("__")


def _body(code: CodeType, source: str) -> list[ast.AST]:
    """The function's body, or nothing unless the source compiles to this very code."""
    flags = code.co_flags & __future__.annotations.compiler_flag
    try:
        module, compiled = _parsed(source, flags)
        statements = [x for x in module.body if _first_line(x) <= code.co_firstlineno <= (x.end_lineno or 0)]
        # A notebook compiles each statement of a cell on its own, which can give different code.
        if code not in compiled and code not in _compiled(ast.Module(statements, []), flags):
            return []
    except (SyntaxError, ValueError):
        return []
    body: list[ast.AST] = []
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.FunctionDef | ast.Lambda) and _first_line(node) == code.co_firstlineno:
                body += node.body if isinstance(node, ast.FunctionDef) else [node.body]
    return body


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


@lru_cache(32)
def _parsed(source: str, flags: int) -> tuple[ast.Module, list[CodeType]]:
    module = ast.parse(source)
    return module, _compiled(module, flags)


def _compiled(module: ast.Module, flags: int) -> list[CodeType]:
    return list(_code_objects(compile(module, "<source>", "exec", flags, dont_inherit=True)))


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of all the functions, classes and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)
