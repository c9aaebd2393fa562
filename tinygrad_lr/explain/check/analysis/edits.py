"""Small edits of one statement: the ways back from the slips that people make.

Nothing here knows which edit is right. The search replays each one, and keeps what mends the gradients.
"""

import ast
import re
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import permutations

from . import formula_edits
from .entries import last_word
from .readings import RATE
from .statement import Edit, Edits, Statement, grouped
from .vocabulary import Vocabulary

_SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@", ast.Pow: "**"}
_OTHER_OPERATORS = {
    "+": [("-", 1.0), ("*", 2.2)],
    "-": [("+", 1.0), ("*", 2.4)],
    "*": [("@", 1.4), ("/", 1.5), ("+", 2.2), ("-", 2.2), ("**", 2.2)],
    "/": [("*", 1.5)],
    "@": [("*", 1.6)],
    "**": [("*", 2.2)],
}
_OTHER_FUNCTIONS = {
    "sum": ["mean"],
    "mean": ["sum"],
    "average": ["sum"],
    "max": ["sum"],
    "maximum": ["minimum"],
    "minimum": ["maximum"],
    "log2": ["log"],
    "log10": ["log"],
    "log1p": ["log"],
    "multiply": ["dot"],
    "dot": ["multiply", "outer"],
    "matmul": ["multiply"],
    "add": ["subtract"],
    "subtract": ["add"],
    "abs": ["sign", "square"],
    "sqrt": ["square"],
    "square": ["sqrt"],
    "sign": ["abs"],
}


def edits_of(statement: Statement, names: Vocabulary) -> list[Edit]:
    """Every edit of the statement, the likeliest first."""
    found: dict[str, Edit] = {}
    edits = [edit for way in _WAYS for edit in way(statement, names)]
    for edit in sorted(edits, key=lambda edit: edit.weight):
        if not statement.is_same(edit.change):
            found.setdefault(statement.changed(edit.change), edit)
    # A replay reuses the result of a call that is as it was. It must not make a new one that changes things.
    if not (calls := _calls_to(names.changing, statement.text)):
        return list(found.values())
    if any(isinstance(node, ast.comprehension) for node in statement.walk()):
        return []
    return [edit for text, edit in found.items() if _calls_to(names.changing, text) == calls]


def _calls_to(functions: set[str], text: str) -> set[str]:
    try:
        calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
    except SyntaxError:
        return set()
    return {ast.unparse(call) for call in calls if ast.unparse(call.func).rpartition(".")[2] in functions}


def _operators(s: Statement, names: Vocabulary) -> Edits:
    for node in s.walk():
        if not isinstance(node, ast.BinOp | ast.AugAssign) or type(node.op) not in _SYMBOLS:
            continue
        old = _SYMBOLS[type(node.op)]
        left, right = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
        for new, weight in _OTHER_OPERATORS[old]:
            kind = "sign" if {old, new} == {"+", "-"} else "operator"
            says = f"`{old}` stands where `{new}` is needed, before `{s.source(right)}`."
            yield Edit(s.between(left, right, old, new), kind, says, weight)
        if isinstance(node, ast.AugAssign):
            says = f"`{s.source(left)}` keeps its old value, where it should start afresh."
            yield Edit(s.between(left, right, f"{old}=", "="), "accumulate", says, 1.8)
    if isinstance(s.tree, ast.Assign) and len(s.tree.targets) == 1:
        target = s.tree.targets[0]
        says = f"The old value of `{s.source(target)}` is overwritten, where it should be kept."
        for new in ("+=", "-=", "*="):
            yield Edit(s.between(target, s.tree.value, "=", new), "accumulate", says, 1.4)


def _operands(s: Statement, names: Vocabulary) -> Edits:
    for node in s.expressions():
        if isinstance(node, ast.BinOp) and type(node.op) in _SYMBOLS:
            symbol, left, right = _SYMBOLS[type(node.op)], s.source(node.left), s.source(node.right)
            if symbol in ("-", "/", "@"):
                text = f"{grouped(right)} {symbol} {grouped(left)}"
                says = f"`{left}` and `{right}` are the wrong way round."
                kind, weight = ("swap", 0.9) if symbol == "-" else ("order", 2.0)
                weight += 0.4 * (left == "1") - 0.2 * (right == "1")  # 1 - A is far more usual than A - 1
                yield Edit(s.replace(node, text), kind, says, weight)
            for kept, extra in ((left, right), (right, left)):
                kind = "scale" if _is_scalar(extra, names) and symbol in "*/" else "extra"
                shown = f"{symbol} {extra}" if extra is right else f"{extra} {symbol}"
                yield Edit(s.replace(node, kept), kind, f"`{shown}` does not belong here.", 1.3)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            says = f"The minus before `{s.source(node.operand)}` does not belong here."
            yield Edit(s.replace(node, s.source(node.operand)), "sign", says, 0.8)
        elif isinstance(node, ast.Call) and len(node.args) == 2 and not _is_reduction(node):
            first, second = map(s.source, node.args)
            says = f"`{first}` and `{second}` are the wrong way round."
            yield Edit(s.replace_run(node.args, f"{second}, {first}"), "order", says, 1.6)


def _brackets(s: Statement, names: Vocabulary) -> Edits:
    """a + b * c for (a + b) * c, and the other ways round."""
    says = "A bracket is in the wrong place."
    for node in s.expressions():
        if not isinstance(node, ast.BinOp) or type(node.op) not in _SYMBOLS:
            continue
        outer = _SYMBOLS[type(node.op)]
        left, right = node.left, node.right
        if isinstance(left, ast.BinOp) and type(left.op) in _SYMBOLS:
            a, b, c = (grouped(s.source(part)) for part in (left.left, left.right, right))
            text = f"{a} {_SYMBOLS[type(left.op)]} {grouped(f'{b} {outer} {c}')}"
            yield Edit(s.replace(node, text), "bracket", says, 1.7)
        if isinstance(right, ast.BinOp) and type(right.op) in _SYMBOLS:
            a, b, c = (grouped(s.source(part)) for part in (left, right.left, right.right))
            text = f"{grouped(f'{a} {outer} {b}')} {_SYMBOLS[type(right.op)]} {c}"
            yield Edit(s.replace(node, text), "bracket", says, 1.7)


def _factors(s: Statement, names: Vocabulary) -> Edits:
    for node, depth in s.terms():
        text, extra = s.source(node), depth / 10
        yield Edit(s.replace(node, f"-{grouped(text)}"), "sign", f"`{text}` has lost a minus.", 1.4 + extra)
        for rank, count in enumerate(names.counts):
            if text == count:  # m / m is no way to write 1
                continue
            says = f"`{text}` is not divided by {count}."
            yield Edit(s.replace(node, f"{grouped(text)} / {count}"), "scale", says, 1.1 + extra + rank / 3)
        for factor in ["2", "0.5", *names.constants, *names.counts[:1]]:
            says, weight = f"`{text}` is not multiplied by {factor}.", 1.7 + extra
            if RATE.search(last_word(factor)):  # the learning rate belongs in the update
                weight = 1.3 if any(name in s.variables_in(s.tree) for name in names.parameters) else 2.9
            yield Edit(s.replace(node, f"{factor} * {grouped(text)}"), "scale", says, weight)


def _minuses(s: Statement, names: Vocabulary) -> Edits:
    """-1 / m * x reads better than -(1 / m * x)."""
    node = s.value
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        node = node.left
    if isinstance(node, ast.Constant | ast.Call | ast.Name) and node is not s.value:
        yield Edit(s.replace(node, f"-{s.source(node)}"), "sign", "A minus is lost.", 1.35)


def _variables(s: Statement, names: Vocabulary) -> Edits:
    for node in s.expressions():
        old = s.source(node)
        if old in names.counts or _is_size(node) or (isinstance(node, ast.Constant) and node is s.value):
            weights = dict.fromkeys(names.counts, 1.0)
        elif isinstance(node, ast.Constant):
            weights = dict.fromkeys(names.counts + names.constants, 1.8)
        elif old in names.shapes:
            weights = {new: _unlikeness(old, new, names) + ("[" in new) / 100 for new in names.shapes}
        else:
            continue
        for new, weight in weights.items():
            yield Edit(
                s.replace(node, new),
                "scale" if new in names.counts else "variable",
                f"`{old}` stands where `{new}` is needed.",
                weight,
            )


def _unlikeness(old: str, new: str, names: Vocabulary) -> float:
    """How far-fetched it is that one variable was written for the other."""
    same_shape = names.shapes[old] == names.shapes[new]
    is_alike = SequenceMatcher(None, last_word(old), last_word(new)).ratio() >= 0.5
    return (
        1.2
        if is_alike and same_shape
        else 1.4
        if same_shape and names.shapes[old]
        else 1.7
        if is_alike or same_shape
        else 2.9
    )


def _numbers(s: Statement, names: Vocabulary) -> Edits:
    """Axes, exponents and other small numbers."""
    for node in s.walk():
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            is_axis = f"axis={node.value}" in s.text.replace(" ", "")
            kind, weight = ("axis", 1.1) if is_axis else ("number", 1.5)
            for new in [not node.value] if isinstance(node.value, bool) else [0, 1, 2]:
                says = f"{node.value} stands where {new} is needed."
                yield Edit(s.replace(node, str(new)), kind, says, weight)


def _indexes(s: Statement, names: Vocabulary) -> Edits:
    for node in (node for node in s.walk() if isinstance(node, ast.Subscript)):
        for index in node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]:
            if isinstance(index, ast.Name | ast.BinOp | ast.UnaryOp):
                old = s.source(index)
                for new in [f"{old} + 1", f"{old} - 1", *names.counters]:
                    says = f"The index `{old}` stands where `{new}` is needed."
                    yield Edit(s.replace(index, new), "index", says, 1.4 if new in names.counters else 2.1)


def _transposes(s: Statement, names: Vocabulary) -> Edits:
    for node in s.expressions():
        text = s.source(node)
        if isinstance(node, ast.Attribute) and node.attr == "T":
            says = f"`{s.source(node.value)}` should not be transposed."
            yield Edit(s.replace(node, s.source(node.value)), "transpose", says, 1.3)
        elif len(names.shapes.get(text, ())) == 2 or node is s.value:
            yield Edit(s.replace(node, f"{grouped(text)}.T"), "transpose", f"`{text}` needs a `.T`.", 1.4)


def _calls(s: Statement, names: Vocabulary) -> Edits:
    for node in s.expressions():
        if not isinstance(node, ast.Call):
            continue
        called = s.source(node.func)
        prefix, dot, name = called.rpartition(".")
        others = [prefix + dot + other for other in _OTHER_FUNCTIONS.get(name, [])]
        if len(node.args) == 1 and (called in names.functions or name in ("tanh", "exp")):
            others += names.functions
        for new in others:
            says = f"`{called}` stands where `{new}` is needed."
            yield Edit(s.replace(node.func, new), "function", says, 1.2 if name in ("sum", "mean") else 1.5)
        is_method = isinstance(node.func, ast.Attribute) and prefix not in (names.numpy, "math", "self")
        inner = prefix if is_method else s.source(node.args[0]) if node.args else None
        if inner:
            yield Edit(s.replace(node, inner), "extra", f"`{name}` does not belong here.", 2.0)
        for parameter in names.parameters:  # as in np.sum(W ** 2), where the gradient needs W
            for part in (part for part in s.variables_in(node) if part.split("[")[0] == parameter):
                says = f"`{s.source(node)}` stands where `{part}` is needed."
                yield Edit(s.replace(node, part), "penalty", says, 2.1)
        if inner and _is_reduction(node):
            for axis in ("", "axis=0", "axis=1", "axis=0, keepdims=True", "axis=1, keepdims=True"):
                arguments = ", ".join(filter(None, ["" if is_method else inner, axis]))
                function = f"{names.numpy}.{name}" if called == name else called
                says = f"`{name}` runs along the wrong axis."
                yield Edit(s.replace(node, f"{function}({arguments})"), "axis", says, 1.6)


def _comparisons(s: Statement, names: Vocabulary) -> Edits:
    symbols = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
    for node in s.walk():
        if isinstance(node, ast.Compare) and type(node.ops[0]) in symbols:
            old = symbols[type(node.ops[0])]
            for new in (">", "<=", "<", ">="):
                change = s.between(node.left, node.comparators[0], old, new)
                yield Edit(change, "comparison", f"`{old}` stands where `{new}` is needed.", 1.2)


def _swaps(s: Statement, names: Vocabulary) -> Edits:
    """Two variables that have changed places, as in dW, db = db, dW."""
    used = [node for node in s.expressions() if s.source(node) in names.shapes]
    for first, second in permutations(used, 2) if len(used) < 6 else ():
        one, other = s.source(first), s.source(second)
        if change := s.exchange(first, second):
            yield Edit(change, "order", f"`{one}` and `{other}` have changed places.", 2.7)


def _is_reduction(call: ast.Call) -> bool:
    return ast.unparse(call.func).rpartition(".")[2] in ("sum", "mean", "max", "average")


def _is_size(node: ast.expr) -> bool:
    return bool(re.fullmatch(r"len\(.*\)|[\w.]+\.size|[\w.]+\.shape\[-?\d\]", ast.unparse(node)))


def _is_scalar(text: str, names: Vocabulary) -> bool:
    variables = re.findall(r"[A-Za-z_][\w.]*", text)
    return text.startswith("len(") or all(name in names.counts + names.constants for name in variables)


_WAYS: list[Callable[[Statement, Vocabulary], Edits]] = [
    _operators,
    _operands,
    _brackets,
    _factors,
    _minuses,
    _variables,
    _numbers,
    _indexes,
    _transposes,
    _calls,
    _comparisons,
    formula_edits.powers,
    formula_edits.missing_factors,
    formula_edits.derivatives,
    formula_edits.terms,
    _swaps,
]
