"""The working, from the cost back to each parameter: chain rule, local derivative, substitution, result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...engine import operations as ops
from ...engine.graph import ancestors
from ...symbolic import Algebra, Simplifier, Symbol, Term, TermSweep, substitute, symbols_in, without_ties
from ...symbolic.loops import LOOP_SUM, added, free_indices
from ...symbolic.moves import Step, Words, has_matmul, is_zero
from .naming import origin_of
from .reading import Forward
from .reasons import why

_LONGEST_RESULT = 32  # a gradient is not put into the next one if that gives more than this to read


class Working(NamedTuple):
    """How one gradient is found. With `users`, the first step is the chain rule through those."""

    symbol: Symbol
    users: list[Symbol]
    steps: list[Step]


class Backward:
    def __init__(self, forward: Forward) -> None:
        self.forward, self.graph, self.cost = forward, forward.graph, forward.cost
        self.simplifier = Simplifier(self.graph)
        self.shares: dict[Symbol, dict[Symbol, Term]] = defaultdict(dict)  # from each of its users
        self.dropped: dict[Symbol, Step] = {}  # why a maximum of it passes nothing back
        self.constant_maxima: list[Term] = []
        self.local: dict[Term, Term] = {}  # each gradient's symbol, in terms of the gradients just above it
        self.final: dict[Term, Term] = {}

    def workings(self) -> Iterator[Working]:
        """A parameter comes as soon as all its users are done, as in dZ2, dW2, db2, dA1."""
        tracked = [symbol for symbol in self.forward.symbols if symbol.requires_grad]
        parameters_after: dict[Symbol, list[Symbol]] = defaultdict(list)
        waiting = {symbol for symbol in tracked if symbol.definition is None}
        for symbol in tracked:
            for source in symbols_in(symbol.definition) if symbol.definition else ():
                if source in waiting:
                    waiting.remove(source)
                    parameters_after[symbol].append(source)
        one = self.graph.constant(np.ones(self.cost.shape))
        if self.cost.definition is None:
            yield Working(self.cost, [], [Step(one, ("the cost by itself",))])
        for symbol in reversed(tracked):
            if symbol is self.cost and symbol.definition:
                self.pass_back(symbol, one)
            elif symbol.definition:
                working = self.work_out(symbol)
                yield working
                result = working.steps[-1].term
                if not is_zero(result):
                    is_part_of_cost = _is_total(symbol) and not result.requires_grad
                    self.pass_back(symbol, result if is_part_of_cost else self.gradient_for(working))
            yield from map(self.work_out, sorted(parameters_after[symbol], key=_age))
        yield from map(self.work_out, self.forward.unused)

    def gradient_for(self, working: Working) -> Symbol:
        gradient = self.graph.gradient(working.symbol)
        with_gradients = [step.term for step in working.steps if self.is_local(step.term, working.users)]
        self.local[gradient] = (with_gradients or [working.steps[-1].term])[-1]
        self.final[gradient] = working.steps[-1].term
        return gradient

    def is_local(self, term: Term, users: list[Symbol]) -> bool:
        return any(symbol.gradient_of in users for symbol in symbols_in(term))

    def pass_back(self, symbol: Symbol, gradient: Term) -> None:
        proofs: list[Step] = []

        def vanishes(term: Term) -> bool:
            # Each form says more than the one before, and the last may rest on an assumption.
            forms = [term, *(substitute(term, known) for known in (self.local, self.final))]
            proof = next(filter(None, map(self.simplifier.prove_zero, dict.fromkeys(forms))), None)
            proofs.extend([proof] if proof else [])
            return proof is not None

        sweep = TermSweep(symbol, vanishes)
        for source, share in sweep.shares(gradient).items():
            self.shares[source][symbol] = share
        self.constant_maxima += sweep.dropped
        for largest, proof in zip(sweep.dropped, proofs, strict=True):
            for source in symbols_in(largest):
                self.dropped[source] = proof._replace(reason=("; ", largest, " cancels out of ", self.cost))

    def work_out(self, symbol: Symbol) -> Working:
        shares = dict(sorted(self.shares[symbol].items(), key=lambda entry: entry[0].order))
        if not shares:
            nothing = self.graph.like(symbol, 0)
            return Working(symbol, [], [Step(nothing, ("no gradient comes back to ", symbol))])
        untied = without_ties(added(list(shares.values())))
        dropped = self.dropped.get(symbol, Step(symbol, ()))
        reason = (*why(symbol, list(shares), self.constant_maxima), *dropped.reason)
        first = Step(untied.term, reason, untied.assumptions + dropped.assumptions)
        steps = self.simplified(first, shown=Algebra(cancels=False).tidy(first.term))
        steps += self.with_gradients_put_in(steps[-1].term)
        if symbol.definition is None:
            steps += self.without_helper_names(steps[-1].term)
        return Working(symbol, [] if list(shares) == [self.cost] else list(shares), steps)

    def simplified(self, step: Step, shown: Term) -> list[Step]:
        """The step and what follows from it. If anything cancels, it first stands as `shown`."""
        cancelled = self.simplifier.cancel(step.term)
        if cancelled and cancelled.term is not shown:
            steps = [step._replace(term=shown), cancelled]
        else:
            steps = [step._replace(term=self.simplifier.tidy(step.term))]
        return steps + self.simplifier.steps(steps[-1].term)

    def with_gradients_put_in(self, term: Term) -> list[Step]:
        """Two matrix products in one line would hide the pattern that each layer of a network repeats."""
        known: dict[Term, Term] = {}
        for gradient in filter(self.final.__contains__, symbols_in(term)):
            final = self.final[gradient]
            if not has_matmul(final) and not (final.has_gradient and has_matmul(term)):
                known[gradient] = final
            elif not has_matmul(term) and has_matmul(self.local[gradient]):
                known[gradient] = self.local[gradient]
        if not known or (whole := substitute(term, known)).length > 4 * _LONGEST_RESULT:
            return []
        if self.simplifier.tidy(whole).length > 1.5 * max(_LONGEST_RESULT, term.length):
            return []  # too little has cancelled for any move to save it
        steps = self.simplified(Step(whole, ("substitute ", *_listed(known))), shown=whole)
        return steps if steps[-1].term.length <= max(_LONGEST_RESULT, term.length) else []

    def without_helper_names(self, term: Term) -> list[Step]:
        """A result is better known with X w - y in it than with the r that we called that."""
        whole, helpers = term, []
        while found := [x for x in symbols_in(whole) if x.definition and origin_of(x).only_shortens]:
            whole = substitute(whole, {helper: helper.definition for helper in found})
            helpers += found
            if whole.length > _LONGEST_RESULT:
                return []
        steps = [Step(whole, ("write out ", *_listed(helpers)))] if helpers else []
        if helpers and (tidied := self.simplifier.tidy(whole)).length < whole.length:
            steps.append(Step(tidied, ("tidy the signs and factors",)))
        return steps


def _listed(terms: Iterable[Term]) -> Words:
    """As in "a, b and c"."""
    *others, last = dict.fromkeys(terms)
    return (*(part for term in others for part in (", ", term)), " and ", last)[1:] if others else (last,)


def _age(parameter: Symbol) -> int:
    node = origin_of(parameter).node
    return node.order if node else 0


def _is_total(symbol: Symbol) -> bool:
    """Whether it is one number that adds up many, as a penalty is."""
    adds_up = any(part.op in (ops.SUM, LOOP_SUM) for part in ancestors(symbol.definition or symbol))
    return adds_up and symbol.size == 1 and not free_indices(symbol)
