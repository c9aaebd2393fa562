"""The few words beside a local derivative."""

from ..._text import joined_with_and
from ...engine import operations as ops
from ...engine.graph import ancestors
from ...symbolic import Symbol, Term
from ...symbolic.loops import LOOP_SUM, STACK, free_indices
from ...symbolic.moves import Words
from ...symbolic.textbook import relu_of

_PHRASES = {
    ops.MATMUL: "a matrix product",
    ops.POWER: "a power",
    ops.DIVIDE: "a quotient",
    ops.ABSOLUTE: "abs",
    ops.MAXIMUM: "max",
    ops.MINIMUM: "min",
    ops.WHERE: "the chosen case",
    ops.ROOT: "sqrt",
    ops.LOG1P: "log",
}
_PLAIN = (ops.ADD, ops.SUBTRACT, ops.NEGATIVE, ops.MULTIPLY, ops.SUM, ops.ASTYPE, LOOP_SUM, STACK)


def why(symbol: Symbol, users: list[Symbol], dropped: list[Term]) -> Words:
    """The reason for a local derivative: what stands between the symbol and its users."""
    on_the_way: list[Term] = []
    for user in users:
        reached: set[Term] = {symbol}
        for term in ancestors(user.definition or user):
            if reached.intersection(term.sources) and term.operation.differentiable and term not in dropped:
                is_linear = term.op is ops.DIVIDE and term.inputs[1] not in reached
                on_the_way.append(ops.MULTIPLY(*term.inputs) if is_linear else term)
                reached.add(term)
    phrases = [_phrase(term) for term in on_the_way if term.op not in _PLAIN and not term.operation.moves]
    if phrases:
        return (f"derivative of {joined_with_and(list(dict.fromkeys(phrases))[:3])}",)
    if any(
        term.op is ops.INDEX and not free_indices(term) and term.size < symbol.size for term in on_the_way
    ):
        return ("only the picked entries of ", symbol, " count")
    if any(term.op is ops.MULTIPLY for term in on_the_way):
        return ("derivative of a product",)
    if any(term.op is STACK for term in on_the_way):
        return (symbol, " is one entry of ", users[0])
    if any(user.size > symbol.size or free_indices(user) - free_indices(symbol) for user in users):
        return (symbol, " is used many times, so its shares add up")
    return ("derivative of a sum" if any(x.op in _PLAIN for x in on_the_way) else "the entries only move",)


def _phrase(term: Term) -> str:
    match term:
        case Term(ops.POWER, (_, 2)):
            return "the square"
        case Term(ops.WHERE) if relu_of(term):
            return "max"
        case Term(ops.MATMUL) if not term.shape:
            return "a dot product"
    return _PHRASES.get(term.operation, term.operation.name)
