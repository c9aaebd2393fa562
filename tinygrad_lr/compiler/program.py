"""A traced function as plain data, and the passes that simplify it."""

from collections.abc import Mapping
from typing import NamedTuple, cast

import numpy as np

from ..engine.core.operation import Operation
from ..engine.graph import ancestors
from ..engine.trees import arrays_in, map_arrays
from ..engine.types import Tree, Value
from ..symbolic.collect import collect
from ..symbolic.rewrites import REWRITES
from ..symbolic.terms import Graph, Term, factors
from .arguments import Argument
from .lowering import LOWERINGS
from .shortcuts import SHORTCUTS, UNSEEN_SHORTCUTS


class Bound(NamedTuple):
    """A check that the function makes on its input, which compiled code repeats on every call."""

    term: Term
    low: float
    high: float
    complaint: str
    error: type[Exception] = ValueError


class Program(NamedTuple):
    arguments: dict[Term, Argument]
    fixed: dict[str, Value]
    results: Tree  # terms, nested as the function returned them
    bounds: list[Bound]
    names: dict[Term, str]
    gradient_names: dict[Term, str]

    @property
    def returned(self) -> list[Term]:
        return [result for result in arrays_in(self.results) if isinstance(result, Term)]

    @property
    def roots(self) -> list[Term]:
        return self.returned + [bound.term for bound in self.bounds]

    def replaced(self, new: Mapping[Term, Term]) -> "Program":
        return self._replace(
            results=map_arrays(lambda x: new[x] if isinstance(x, Term) else x, self.results),
            bounds=[bound._replace(term=new[bound.term]) for bound in self.bounds],
            names={new[old]: name for old, name in reversed(self.names.items()) if old in new},
            gradient_names={new[old]: name for old, name in self.gradient_names.items() if old in new},
        )

    def with_terms(self, equal: Mapping[Term, Term]) -> "Program":
        """The program with some terms computed in another way. Nothing is simplified."""
        new = dict(equal)
        for old in ancestors(*self.roots, inputs=lambda term: () if term in equal else term.inputs):
            if old not in new:
                inputs = tuple(new[x] if isinstance(x, Term) else x for x in old.inputs)
                new[old] = old if inputs == old.inputs else Term(old.graph, old.op, inputs, old.value)
        return self.replaced(new)


@np.errstate(all="ignore")
def simplify(program: Program) -> Program:
    program = _with_unscaled_gradients(program)
    program = _with_unscaled_gradients(program.replaced(collect(Graph(REWRITES), program.roots)))
    program = program._replace(names=program.gradient_names | program.names)
    return program.replaced(Graph(LOWERINGS).rebuild(ancestors(*program.roots)))


@np.errstate(all="ignore")
def with_shortcuts(program: Program, standalone: bool) -> Program:
    """Text that people will read gets only the shortcuts that read well."""
    graph = Graph(SHORTCUTS if standalone else SHORTCUTS + UNSEEN_SHORTCUTS)
    return program.replaced(graph.rebuild(ancestors(*program.roots)))


def _with_unscaled_gradients(program: Program) -> Program:
    """Courses write dZ = A - y, and leave 1/m until dW. The rewrites move it there too."""
    names, returned = dict(program.gradient_names), program.returned
    for term, name in program.gradient_names.items():
        number, rest = factors(term)
        if term not in returned and number > 0:
            names.setdefault(rest, name)
    return program._replace(gradient_names=names)


def operation_of(term: Term) -> Operation:
    """For a term that is known to be neither an argument nor a constant."""
    return cast(Operation, term.op)


def is_elementwise(term: Term) -> bool:
    return term.op is not None and term.op.elementwise


def is_move(term: Term) -> bool:
    return term.op is not None and term.op.moves
