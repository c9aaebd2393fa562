"""What a statement could have used: the variables, counts and functions that were in scope."""

import ast
import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from types import FunctionType, MethodType

import numpy as np

from ....capture import Assignment, Entry, Source, entries_in
from ....engine.types import Shape
from .entries import size_of, turns_around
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
    varying: list[str]  # what is computed from the parameters
    functions: list[str]  # the learner's own, of one argument
    changing: set[str]  # those of the learner's functions that may change something
    counters: list[str]  # of the loops around the statement
    elements: list[str]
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
    formulas, changing = _definitions(tuple(trial.tape.watcher.sources))
    functions, others = _functions(run, formulas)
    counters = _counters(run, variables)
    return Vocabulary(
        shapes,
        own[0].shape if len(own) == 1 else None,
        _counts(trial, variables, shapes),
        constants,
        [name for name, entry in entries.items() if entry in trial.parameters],
        [name for name in shapes if entries[name] in varying and entries[name] not in trial.parameters],
        functions,
        changing | {name.removeprefix("self.") for name in others if name.startswith("self.")},
        counters,
        _elements(variables, counters),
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


def _elements(variables: Mapping[str, object], counters: list[str]) -> list[str]:
    """Such as x[i] and X[i, j], in a loop over the rows or the features."""
    elements = []
    for name, held in variables.items():
        depth = len(held.shape) if isinstance(held, Entry) else _depth_of(held)
        elements += [f"{name}[{i}]" for i in counters if depth and name.isidentifier()]
        pairs = permutations(counters, 2) if depth == 2 else ()
        elements += [
            f"{name}[{i}, {j}]" if isinstance(held, Entry) else f"{name}[{i}][{j}]" for i, j in pairs
        ]
        elements += [f"{name}[:, {j}]" for j in counters if depth == 2 and isinstance(held, Entry)]
    return elements[: 2 * _MOST_VARIABLES]


def _depth_of(held: object) -> int:
    return 1 + _depth_of(held[0]) if isinstance(held, list | tuple) and held else 0


def _counters(run: Assignment, variables: Mapping[str, object]) -> list[str]:
    loops = [turn.site.node for turn in turns_around(run.scope) if turn.site and turn.call is run.scope.call]
    targets = [node for loop in loops if isinstance(loop, ast.For) for node in ast.walk(loop.target)]
    return [
        node.id for node in targets if isinstance(node, ast.Name) and type(variables.get(node.id)) is int
    ][:2]


def _functions(run: Assignment, formulas: set[str]) -> tuple[list[str], set[str]]:
    """The learner's formulas of one argument, and the functions that a replay must not call."""
    call = run.scope.call
    found = dict(call.globals)
    if (owner := call.arguments.get("self")) is not None:
        names = [*vars(type(owner)), *getattr(owner, "__dict__", ())]
        found |= {f"self.{name}": getattr(owner, name) for name in names if _is_function(owner, name)}
    found = {name: held for name, held in found.items() if inspect.isfunction(held) or inspect.ismethod(held)}
    pure = [name for name, held in found.items() if held.__name__ in formulas]
    # A function that called itself would never end, which a replay of one line does not show.
    others = [name for name in pure if found[name].__name__ != call.function_name]
    formulas_of_one = [name for name in others if len(inspect.signature(found[name]).parameters) == 1]
    return formulas_of_one, set(found) - set(pure)


def _is_function(owner: object, name: str) -> bool:
    return isinstance(inspect.getattr_static(owner, name), FunctionType | MethodType | staticmethod)


@lru_cache(maxsize=1)
def _definitions(sources: tuple[Source, ...]) -> tuple[set[str], set[str]]:
    """The names of the learner's functions that only compute, and of those that may also change something."""
    trees = [ast.parse(source.text) for source in sources]
    functions = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    changing = {node.name for node in functions if _has_effects(node)}
    for _ in functions:
        changing |= {node.name for node in functions if not changing.isdisjoint(_called_in(node))}
    return {node.name for node in functions} - changing, changing


def _called_in(function: ast.FunctionDef) -> set[str]:
    return {
        ast.unparse(node.func).rpartition(".")[2] for node in ast.walk(function) if isinstance(node, ast.Call)
    }


def _has_effects(function: ast.FunctionDef) -> bool:
    nodes = list(ast.walk(function))
    own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    own |= {argument.arg for argument in function.args.args} - {"self"}
    stores = [
        node
        for node in nodes
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
    ]
    changes_others = any(
        ast.unparse(node.value) not in own or isinstance(node, ast.Attribute) for node in stores
    )
    called = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    is_global = any(isinstance(node, ast.Global | ast.Nonlocal) for node in nodes)
    return changes_others or is_global or any(_EFFECTS.search(name) for name in called)


_EFFECTS = re.compile(r"^(print|input|open|exit|os\.|sys\.|plt\.|self\..*\.)|random|save|write|dump|to_csv")
