"""Rewriting a syntax tree, so that the program tells a watcher what it does.

`A = np.exp(-Z)` becomes

    if site.live:
        watcher.start(site)
        A = watcher.result(site, watcher.call_to(site, np.exp)(watcher.unary(site, Z)))
    else:
        A = np.exp(-Z)

The watcher does each real operation and returns its real result. It and the sites are stored among the
compiled code's constants, so the program gets no new variable.
"""

import ast
import copy
from collections.abc import Callable
from types import CodeType
from typing import TypeVar

from .source import Site, Source

_Tree = TypeVar("_Tree", bound=ast.AST)
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_MARK = "\0watched "  # starts the text constants that stand for objects until the code is compiled
_COMPILERS = {"jit", "njit"}  # Numba reads a function's bytecode


def is_literal(node: ast.AST) -> bool:
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


class Rewriter:
    """Rewrites one module. It builds new nodes, and the sites keep the old ones."""

    def __init__(self, source: Source, watcher: object) -> None:
        self.source = source
        self.objects: list[object] = [watcher]
        self.switches: list[Site] = []
        self.statement: Site | None = None
        self.class_name = ""

    def compile(self, module: ast.Module) -> CodeType:
        rewritten = ast.Module(self.block(module.body), [])
        code = compile(ast.fix_missing_locations(rewritten), self.source.name, "exec", dont_inherit=True)
        return self._with_objects(code)

    def _with_objects(self, code: CodeType) -> CodeType:
        def real(constant: object) -> object:
            if isinstance(constant, CodeType):
                return self._with_objects(constant)
            if isinstance(constant, str) and constant.startswith(_MARK):
                return self.objects[int(constant.removeprefix(_MARK))]
            return constant

        return code.replace(co_consts=tuple(map(real, code.co_consts)))

    # Building blocks

    def constant(self, value: object) -> ast.expr:
        self.objects.append(value)
        return ast.Constant(f"{_MARK}{len(self.objects) - 1}")

    def site(self, node: ast.expr | ast.stmt) -> Site:
        return Site(self.source, node, self.statement)

    def hook(self, name: str, site: Site, *args: ast.expr) -> ast.expr:
        method = ast.Attribute(ast.Constant(f"{_MARK}0"), name, ast.Load())
        return ast.copy_location(ast.Call(method, [self.constant(site), *args], []), site.node)

    def is_live(self, site: Site) -> ast.expr:
        self.switches.append(site)
        return ast.Attribute(self.constant(site), "live", ast.Load())

    def if_live(self, site: Site, watched: ast.expr, plain: ast.expr) -> ast.expr:
        return ast.copy_location(ast.IfExp(self.is_live(site), watched, plain), plain)

    def switched(self, site: Site, node: ast.expr) -> ast.expr:
        return self.if_live(site, self.value(node), node)

    def with_defaults(self, site: Site, arguments: ast.arguments) -> ast.arguments:
        defaults = [self.switched(site, default) for default in arguments.defaults]
        keywords = [default and self.switched(site, default) for default in arguments.kw_defaults]
        return _changed(arguments, defaults=defaults, kw_defaults=keywords)

    def attribute_name(self, node: ast.Attribute) -> ast.expr:
        """Inside class Net, Python reads self.__w as self._Net__w."""
        private = self.class_name and node.attr.startswith("__") and not node.attr.endswith("__")
        return ast.Constant(f"_{self.class_name.lstrip('_')}{node.attr}" if private else node.attr)

    # Statements

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [ast.copy_location(self.rewrite(statement), statement) for statement in statements]

    def rewrite(self, node: ast.stmt) -> ast.stmt:
        site = self.statement = Site(self.source, node)
        match node:
            case ast.FunctionDef():
                return self.function(site, node)
            case ast.ClassDef():
                outer, self.class_name = self.class_name, node.name
                rewritten = self.with_blocks(node)
                self.class_name = outer
                return rewritten
            case ast.For():
                items = self.if_live(site, self.hook("loop", site, self.value(node.iter)), node.iter)
                return self.with_blocks(_changed(node, iter=items, target=self.target(node.target)))
            case ast.While():
                return self.while_loop(site, node)
            case ast.If():
                return self.with_blocks(_changed(node, test=self.switched(site, node.test)))
            case ast.With():
                opened = [_changed(x, context_expr=self.switched(site, x.context_expr)) for x in node.items]
                return self.with_blocks(_changed(node, items=opened))
            case ast.Match():
                return self.with_blocks(_changed(node, subject=self.switched(site, node.subject)))
            case ast.Assert() if any(isinstance(part, ast.NamedExpr) for part in ast.walk(node)):
                return _changed(node, test=self.switched(site, node.test))
        if watched := self.simple_statement(site, node):
            start = ast.Expr(self.hook("start", site))
            return ast.If(self.is_live(site), [start, *watched], [node])
        return self.with_blocks(node)

    def with_blocks(self, node: _Tree) -> _Tree:
        """A copy of a compound statement, with the statements inside it rewritten."""
        parts: dict[str, object] = {}
        for field, inner in ast.iter_fields(node):
            if field in ("body", "orelse", "finalbody"):
                parts[field] = self.block(inner)
            elif field in ("handlers", "cases"):
                parts[field] = [self.with_blocks(clause) for clause in inner]
        return _changed(node, **parts)

    def simple_statement(self, site: Site, node: ast.stmt) -> list[ast.stmt]:
        def result(value: ast.expr) -> ast.expr:
            return self.hook("result", site, self.own_value(value))

        match node:
            case ast.Assign(targets, value) if is_literal(value):  # `w = b = 0.0` gives each its own number
                return [_changed(node, targets=[self.target(t)], value=self.named(t, value)) for t in targets]
            case ast.Assign(targets, value):
                return [_changed(node, targets=list(map(self.target, targets)), value=result(value))]
            case ast.AnnAssign(target, _, ast.expr() as value):
                return [_changed(node, target=self.target(target), value=result(value))]
            case ast.AugAssign():
                return [ast.copy_location(self.update(site, node), node)]
            case ast.Return(ast.expr() as value) | ast.Expr(value) if not is_literal(value):
                return [_changed(node, value=result(value))]
        return []

    def named(self, target: ast.expr, literal: ast.expr) -> ast.expr:
        assert self.statement is not None
        return self.hook("result", self.statement, self.own_value(literal), self.constant([target]))

    def update(self, site: Site, node: ast.AugAssign) -> ast.stmt:
        site.literals = {1} if is_literal(node.value) else set()
        target, value = node.target, self.value(node.value)
        if isinstance(target, ast.Name):
            updated = self.hook("update", site, _changed(target, ctx=ast.Load()), value)
            return ast.Assign([target], self.hook("result", site, updated))
        if isinstance(target, ast.Attribute):
            finish = self.hook(
                "update_attribute", site, self.value(target.value), self.attribute_name(target)
            )
        else:
            finish = self.hook("update_item", site, self.value(target.value), self.key(target.slice))
        return ast.Expr(ast.copy_location(ast.Call(finish, [value], []), node))

    def target(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Subscript(container, key):
                target = self.hook("target", self.site(node), self.value(container))
                return _changed(node, value=target, slice=self.value(key))
            case ast.Attribute(owner):
                return _changed(node, value=self.hook("target", self.site(node), self.value(owner)))
            case ast.Tuple(parts) | ast.List(parts):
                return _changed(node, elts=list(map(self.target, parts)))
        return node

    def while_loop(self, site: Site, node: ast.While) -> ast.stmt:
        loop = self.with_blocks(_changed(node, test=self.switched(site, node.test)))
        loop.body.insert(0, ast.Expr(self.hook("while_turn", site)))
        return ast.With([ast.withitem(self.hook("while_loop", site))], [loop])

    def function(self, site: Site, node: ast.FunctionDef) -> ast.stmt:
        decorators = [ast.unparse(decorator).partition("(")[0] for decorator in node.decorator_list]
        if any(name.rpartition(".")[2] in _COMPILERS for name in decorators):
            return node
        node = _changed(node, args=self.with_defaults(site, node.args))
        rewritten = self.with_blocks(node)
        if any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in ast.walk(node)):
            return rewritten  # a generator is entered many times, so its work counts as its caller's
        docstring = rewritten.body[: ast.get_docstring(node) is not None]
        enter = ast.If(self.is_live(site), [ast.Expr(self.hook("enter", site))], [])
        is_open = ast.Attribute(self.constant(site), "open_calls", ast.Load())
        leave = ast.If(is_open, [ast.Expr(self.hook("leave", site))], [])
        return _changed(node, body=[*docstring, enter, ast.Try(rewritten.body, [], [], [leave])])

    # Expressions

    def own_value(self, node: ast.expr) -> ast.expr:
        """Python keeps one object for every `0.0` in a function. One that is stored gets its own."""
        if is_literal(node) and isinstance(getattr(getattr(node, "operand", node), "value", None), float):
            return self.hook("fresh", self.site(node), node)
        return self.value(node)

    def key(self, node: ast.expr) -> ast.expr:
        """What stands between square brackets, as a value: `1:, 0` is not an expression by itself."""
        keys = ast.Attribute(ast.Constant(f"{_MARK}0"), "keys", ast.Load())
        return ast.copy_location(ast.Subscript(keys, self.value(node), ast.Load()), node)

    def operation(self, name: str, node: ast.expr, *operands: ast.expr) -> ast.expr:
        site = self.site(node)
        site.literals = {place for place, operand in enumerate(operands) if is_literal(operand)}
        return self.hook(name, site, *map(self.value, operands))

    def value(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Constant() | ast.Name() | ast.UnaryOp(ast.USub(), ast.Constant()):
                return node
            case ast.BinOp(left, _, right):
                return self.operation("binary", node, left, right)
            case ast.Compare(
                left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() | ast.Eq() | ast.NotEq()], [right]
            ):
                return self.operation("binary", node, left, right)
            case ast.UnaryOp(ast.USub() | ast.UAdd() | ast.Invert(), operand):
                return self.operation("unary", node, operand)
            case ast.Subscript(container, key):
                return self.hook("index", self.site(node), self.value(container), self.key(key))
            case ast.Attribute(owner):
                return self.hook("attribute", self.site(node), self.value(owner), self.attribute_name(node))
            case ast.Call():
                return self.call(node)
            case ast.Starred(items):
                return _changed(node, value=self.hook("items", self.site(node), self.value(items)))
            case ast.FormattedValue(shown):
                return _changed(node, value=self.hook("printed", self.site(node), self.value(shown)))
            case ast.NamedExpr(_, assigned):
                return _changed(node, value=self.value(assigned))
            case ast.Lambda(_, body):
                assert self.statement is not None
                names = [argument.arg for argument in node.args.args]
                given = ast.Dict([*map(ast.Constant, names)], [ast.Name(name, ast.Load()) for name in names])
                watched = self.hook("lambda_result", self.site(node), given, self.value(body))
                arguments = self.with_defaults(self.statement, node.args)
                return _changed(node, args=arguments, body=self.if_live(self.statement, watched, body))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self.comprehension(node)
            case ast.List() | ast.Tuple() | ast.Dict():
                return self.with_parts(node, self.own_value)
        return self.with_parts(node, self.value)

    def with_parts(self, node: _Tree, rewrite: Callable[[ast.expr], ast.expr]) -> _Tree:
        def part(inner: object) -> object:
            if isinstance(inner, list):
                return list(map(part, inner))
            return rewrite(inner) if isinstance(inner, ast.expr) else inner

        return _changed(node, **{field: part(inner) for field, inner in ast.iter_fields(node)})

    def call(self, node: ast.Call) -> ast.expr:
        site = self.site(node)
        if not any(isinstance(argument, ast.Starred) for argument in node.args):
            site.literals = {place for place, argument in enumerate(node.args) if is_literal(argument)}
        site.literals |= {given.arg for given in node.keywords if given.arg and is_literal(given.value)}
        is_method = isinstance(node.func, ast.Attribute)
        function = self.with_parts(node.func, self.value) if is_method else self.value(node.func)
        return _changed(
            node,
            func=self.hook("call_to", site, function),
            args=list(map(self.own_value, node.args)),
            keywords=[self.with_parts(given, self.own_value) for given in node.keywords],
        )

    def comprehension(self, node: _Comprehension) -> ast.expr:
        clauses = []
        for clause in node.generators:
            site = self.site(node)
            items = self.hook("loop", site, self.value(clause.iter), self.constant(clause.target))
            clauses.append(clause if clause.is_async else _changed(clause, iter=items))
        rewritten = _changed(self.with_parts(node, self.own_value), generators=clauses)
        if isinstance(rewritten, ast.ListComp | ast.GeneratorExp) and len(clauses) == 1:
            rewritten.elt = self.hook("item", site, rewritten.elt)
        return rewritten


def _changed(node: _Tree, **parts: object) -> _Tree:
    changed = copy.copy(node)
    vars(changed).update(parts)
    return changed
