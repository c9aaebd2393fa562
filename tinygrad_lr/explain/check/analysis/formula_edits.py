"""Edits that bring a piece of calculus into a statement: a square, a derivative, or a missing term."""

import ast
import re
from collections.abc import Iterator
from typing import TypeGuard

import numpy as np

from .entries import last_word
from .statement import Edit, Edits, Statement, grouped
from .vocabulary import Vocabulary

_GRADIENT = re.compile(r"d[A-Z_]|d[a-z]\d?$|dj_|grad|delta")


def powers(s: Statement, names: Vocabulary) -> Edits:
    for node in s.expressions():
        text = s.source(node)
        if (
            text in names.shapes
            or isinstance(node, ast.Call)
            or isinstance(getattr(node, "op", None), ast.Sub)
        ):
            yield Edit(s.replace(node, f"{grouped(text)} ** 2"), "formula", f"`{text}` is not squared.", 2.0)
            says = f"`{text}` stands where `1 - {text}` is needed."
            yield Edit(s.replace(node, f"1 - {grouped(text)}"), "formula", says, 2.2)
        if text.partition("[")[0] in names.varying:
            says = f"The log of `{text}` is missing."
            yield Edit(s.replace(node, f"{names.numpy}.log({text})"), "formula", says, 2.2)
    if s.value is not None:
        text = s.source(s.value)
        for axis in ("", ", axis=0", ", axis=0, keepdims=True", ", axis=1, keepdims=True"):
            for name in ("sum", "mean"):
                change = s.replace(s.value, f"{names.numpy}.{name}({text}{axis})")
                yield Edit(change, "axis", f"`{text}` is not added up over the examples.", 2.5)


def _slopes(names: Vocabulary, variable: str) -> Iterator[str]:
    """The derivatives of the usual activations, from their input or their output."""
    yield from (f"{function}({variable})" for function in names.functions)
    yield f"{variable} * (1 - {variable})"
    yield f"1 - {variable} ** 2"
    yield f"{variable} > 0"


def _values(names: Vocabulary) -> list[str]:
    return [name for name in names.shapes if name not in names.counts + names.constants + names.parameters]


def missing_factors(s: Statement, names: Vocabulary) -> Edits:
    """A factor of the chain rule that was left out."""
    others = _values(names)
    for node, depth in s.terms():
        text = s.source(node)
        is_update = any(name in names.parameters for name in (text, *map(s.source, s.sides_of(node))))
        if is_update or isinstance(node, ast.Tuple | ast.Dict) or (node is s.value and names.shape is None):
            continue
        shape = names.shape if node is s.value else names.shapes.get(text)
        fitting = [name for name in others if shape is None or names.shapes[name] in (shape, shape[::-1], ())]
        curved = [name for name in fitting if name in names.varying and not _GRADIENT.match(last_word(name))]
        slopes = [slope for name in curved for slope in (*_slopes(names, name), f"1 - {name}")]
        fitting += [name for name in names.parameters if names.shapes.get(name) == ()]
        for factor in [*fitting, *names.elements, *slopes]:
            change = s.replace(node, f"{grouped(text)} * {grouped(factor)}")
            yield Edit(
                change,
                "factor",
                f"The factor `{factor}` is missing.",
                2.3 + depth / 5 + ("[" in factor) / 100,
            )


def derivatives(s: Statement, names: Vocabulary) -> Edits:
    """A derivative that is misspelled, or that belongs to another activation."""
    others = _values(names)
    for node in s.expressions():
        used = [variable for variable in others if variable in s.variables_in(node)]
        if (len(used) == 1 and s.source(node) != used[0]) or node is s.value:
            for variable in used:
                for slope in _slopes(names, variable):
                    says = f"`{s.source(node)}` stands where `{slope}` is needed."
                    yield Edit(s.replace(node, slope), "derivative", says, 2.1)
        # In g * A * (1 - A), the slope is not one node: Python reads it as (g * A) * (1 - A).
        if _is_product(node) and _is_product(node.left):
            rest, variable = s.source(node.left.left), s.source(node.left.right)
            wrong = f"{variable} * {grouped(s.source(node.right))}"
            yield Edit(s.replace(node, rest), "extra", "Two factors do not belong here.", 1.6)
            for slope in _slopes(names, variable) if variable in others else ():
                says = f"`{s.tidied(wrong)}` stands where `{slope}` is needed."
                yield Edit(s.replace(node, f"{grouped(rest)} * {grouped(slope)}"), "derivative", says, 2.1)


def terms(s: Statement, names: Vocabulary) -> Edits:
    """A term that is missing, such as a penalty's gradient, or the labels."""
    if s.value is None or names.shape is None:
        return
    text = grouped(s.source(s.value))
    for variable in names.shapes:
        for sign in "+-":
            change = s.replace(s.value, f"{text} {sign} {variable}")
            yield Edit(change, "term", f"The term `{variable}` is missing.", 2.6)
    for node in s.expressions():  # A, in place of A - y
        output = s.source(node)
        for labels in names.shapes if output in names.varying else ():
            if labels not in names.varying and np.prod(names.shapes[labels]) == np.prod(names.shapes[output]):
                says = f"`{output}` stands where `{output} - {labels}` is needed."
                yield Edit(s.replace(node, f"{output} - {labels}"), "term", says, 2.2)
    for parameter in names.parameters:
        for strength in names.constants:
            factors = [strength, f"2 * {strength}", *(f"{strength} / {m}" for m in names.counts[:1])]
            for factor in factors:
                for term in (f"{factor} * {parameter}", f"{factor} * {names.numpy}.sign({parameter})"):
                    change = s.replace(s.value, f"{text} + {term}")
                    yield Edit(change, "term", f"The term `{term}` is missing.", 2.5)
    if isinstance(s.tree, ast.Assign):
        target = last_word(s.source(s.tree.targets[0]))
        for kept in (name for name in names.parameters if last_word(name) in target):
            says = f"The step replaces `{kept}`, where it should be subtracted from it."
            yield Edit(s.replace(s.value, f"{kept} - {text}"), "term", says, 1.7)


def _is_product(node: ast.AST) -> TypeGuard[ast.BinOp]:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
