"""What a statement could have used: the variables, counts and functions that were in scope."""

import ast
import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from ....capture import Assignment, Entry, Source, entries_in
from ....engine.types import Shape
from .entries import size_of
from .trial import Trial

_MOST_VARIABLES = 30
_COUNT = re.compile(r"(self\.)?(m|n|N|M|n_\w+|num_?\w+|\w*(size|samples|examples))")


@dataclass(frozen=True)
class Vocabulary:
    """In the learner's spelling."""

    shapes: Mapping[str, Shape]  # every variable that holds numbers
    shape: Shape | None  # of the statement's own value
    counts: list[str]  # the number of examples, and the other sizes
    constants: list[str]  # such as the learning rate, or the strength of a penalty
    parameters: list[str]
    functions: list[str]  # the learner's own, of one argument
    numpy: str  # usually "np"


def vocabulary_at(trial: Trial, run: Assignment) -> Vocabulary:
    call = run.scope.call
    variables = trial.tape.variables(run.scope, run.start)
    if call.site and call.kind == "call":  # a global is in scope too, but is seldom what a function means
        mentioned = set(re.findall(r"\w+", call.site.text))
        variables = {name: held for name, held in variables.items() if re.split(r"\W", name)[0] in mentioned}
    entries = _entries_among(variables, run.site.text)
    read = {source for entry in trial.window for source in entry.inputs}
    varying = {*trial.varying, *trial.parameters}

    def distance(name: str) -> tuple[bool, bool, int]:
        entry = entries[name]
        return name not in run.site.text, entry not in read and entry.index < trial.start, -entry.index

    shapes = {name: entries[name].shape for name in sorted(entries, key=distance)[:_MOST_VARIABLES]}
    numbers = [name for name, shape in shapes.items() if not shape and entries[name] not in varying]
    constants = [
        name for name in numbers if entries[name].op != "index" and entries[name].index < trial.start
    ]
    constants += [name for name in numbers if entries[name].op == "input" and name not in constants]
    own = entries_in(run.value)
    return Vocabulary(
        shapes,
        own[0].shape if len(own) == 1 else None,
        _counts(trial, variables, shapes),
        constants,
        [name for name, entry in entries.items() if entry in trial.parameters],
        _functions(run, trial.tape.watcher.sources),
        next((name for name, held in call.globals.items() if held is np), "np"),
    )


def _entries_among(variables: Mapping[str, object], statement: str) -> dict[str, Entry]:
    """Those in dictionaries too, with the kind of quotes that the statement uses."""
    quote = '"' if '"' in statement else "'"
    entries = {}
    for name, held in variables.items():
        if isinstance(held, Entry):
            entries[name.replace("'", quote)] = held
        elif isinstance(held, dict):
            items = ((key, item) for key, item in held.items() if isinstance(item, Entry))
            entries |= {f"{name}[{key!r}]".replace("'", quote): item for key, item in items}
    return entries


def _counts(trial: Trial, variables: Mapping[str, object], shapes: Mapping[str, Shape]) -> list[str]:
    """Ways to write the sizes of the arrays, with the number of examples first."""
    of_parameters = {n for entry in trial.parameters for n in entry.shape}
    data = [source for entry in trial.window for source in entry.inputs if size_of(source) > 1]
    sizes = {n for entry in data for n in entry.shape if n > 1}
    texts: dict[float, str] = {}
    for name, held in variables.items():
        number = held.kept if isinstance(held, Entry) else held
        if _COUNT.fullmatch(name) and isinstance(number, int | float) and number > 1:
            texts.setdefault(number, name)
    for name, shape in sorted(shapes.items(), key=lambda item: item[0].lower() not in ("x", "y")):
        for axis, n in enumerate(shape):
            if n in sizes:
                texts.setdefault(n, f"{name}.shape[{axis}]" if axis else f"len({name})")
    return [texts[n] for n in sorted(texts, key=lambda n: (n in of_parameters, n not in sizes, -n))][:3]


def _functions(run: Assignment, sources: list[Source]) -> list[str]:
    """The learner's functions of one argument, which may be activations or their derivatives."""
    call = run.scope.call
    found = dict(call.globals)
    if (owner := call.arguments.get("self")) is not None:
        names = [*vars(type(owner)), *getattr(owner, "__dict__", ())]
        found |= {f"self.{name}": inspect.getattr_static(owner, name) for name in names}
    formulas = {name for source in sources for name in _formulas_in(source)}
    functions = {name: getattr(held, "__func__", held) for name, held in found.items() if callable(held)}
    return [
        name for name, held in functions.items() if inspect.isfunction(held) and held.__name__ in formulas
    ]


@cache
def _formulas_in(source: Source) -> set[str]:
    """The functions that only do arithmetic. No other is tried, so that a replay has no side effects."""
    formulas: set[str] = set()
    for node in ast.walk(ast.parse(source.text)):
        if (
            isinstance(node, ast.FunctionDef)
            and [arg.arg for arg in node.args.args if arg.arg != "self"][1:] == []
        ):
            parts = [part for statement in node.body for part in ast.walk(statement)]
            called = {
                ast.unparse(part.func).rpartition(".")[2] for part in parts if isinstance(part, ast.Call)
            }
            stores = any(
                isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store) for part in parts
            )
            has_effects = stores or any(isinstance(part, ast.Global | ast.For | ast.While) for part in parts)
            if node.args.args and not has_effects and called <= _ARITHMETIC | formulas:
                formulas.add(node.name)
    return formulas


_ARITHMETIC = {
    "exp", "tanh", "cosh", "expit", "maximum", "minimum", "where", "power", "square", "multiply", "greater",
    "clip", "heaviside", "astype", "float", "int", "array", "copy", "max", "ones_like", "zeros_like",
}  # fmt: skip
