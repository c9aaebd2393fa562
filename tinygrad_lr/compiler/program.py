"""A traced function as plain data, and the passes that simplify it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..engine.core.operation import Operand
from ..engine.graph import ancestors
from ..symbolic.collect import collect
from ..symbolic.rewrites import REWRITES
from ..symbolic.terms import Graph, Term, factors
from .arguments import Argument
from .lowering import LOWERINGS
from .shortcuts import SHORTCUTS


class Bound(NamedTuple):
    """A check that the function makes on its input, which compiled code repeats on every call."""

    term: Term
    low: float
    high: float
    complaint: str


class Program(NamedTuple):
    parameters: list[str]
    arguments: dict[Term, Argument]
    fixed: dict[str, Any]
    results: Any  # terms, nested as the function returned them
    bounds: list[Bound]
    names: dict[Term, str]
    gradient_names: dict[Term, str]

    @property
    def returned(self) -> list[Term]:
        found: list[Term] = []
        map_results(found.append, self.results)
        return found

    @property
    def roots(self) -> list[Term]:
        return self.returned + [bound.term for bound in self.bounds]

    def replaced(self, new: Mapping[Term, Term]) -> "Program":
        return self._replace(
            results=map_results(new.__getitem__, self.results),
            bounds=[bound._replace(term=new[bound.term]) for bound in self.bounds],
            names={new[old]: name for old, name in reversed(self.names.items()) if old in new},
            gradient_names={new[old]: name for old, name in self.gradient_names.items() if old in new},
        )


@np.errstate(all="ignore")
def simplify(program: Program) -> Program:
    program = _with_unscaled_gradients(program)
    program = _with_unscaled_gradients(program.replaced(collect(Graph(REWRITES), program.roots)))
    program = program._replace(names=program.gradient_names | program.names)
    return program.replaced(Graph(LOWERINGS).rebuild(ancestors(*program.roots)))


@np.errstate(all="ignore")
def with_shortcuts(program: Program) -> Program:
    return program.replaced(Graph(SHORTCUTS).rebuild(ancestors(*program.roots)))


def _with_unscaled_gradients(program: Program) -> Program:
    """Courses write dZ = A - y, and leave 1/m until dW. The identities move it there too."""
    names, returned = dict(program.gradient_names), program.returned
    for term, name in program.gradient_names.items():
        number, rest = factors(term)
        if term not in returned and number > 0:
            names.setdefault(rest, name)
    return program._replace(gradient_names=names)


def map_results(function: Callable[[Any], Any], results: Any) -> Any:
    """Apply a function to each array among nested results. Numbers, text and None stay as they are."""
    if isinstance(results, Operand | np.ndarray | np.generic):
        return function(results)
    if isinstance(results, dict):
        return {key: map_results(function, value) for key, value in results.items()}
    if isinstance(results, tuple | list):
        return getattr(results, "_make", type(results))([map_results(function, value) for value in results])
    if results is None or isinstance(results, int | float | str):
        return results
    raise TypeError(
        f"tl.jit needs a function that returns arrays, or tuples, lists and dicts of them, "
        f"not a {type(results).__name__}"
    )
