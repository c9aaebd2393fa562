"""Running a gradient rule on symbols, so that it writes its own formula and the text cannot drift."""

from typing import Any

import numpy as np

from ...engine.numpy_api import ArrayAPI
from ...engine.operations import Operation
from ...engine.safe_sweep import SafeSweep
from .terms import Term, unnamed
from .tidy import tidy


class _Symbol(ArrayAPI):
    """Reads like a Tensor, and collects a formula. Its value is there to give it a shape."""

    def __init__(self, term: Term, value: Any) -> None:
        self.term, self.value = term, value

    @staticmethod
    def apply(op: Operation, *inputs: Any) -> Any:
        value = op.forward(*(x.value if isinstance(x, _Symbol) else x for x in inputs))
        return _Symbol(tidy(op, tuple(map(_term_of, inputs)), value.shape), value)


def _term_of(result: Any) -> Term:
    return result.term if isinstance(result, _Symbol) else unnamed(result)


class _OnSymbols(SafeSweep):
    def __init__(self, out: Any, inputs: list[Any]) -> None:
        super().__init__()
        self.out, self.inputs = out, inputs

    def rule(self, node: Any, position: int, gradient: Any) -> Any:
        return node.op.rules[position](gradient, self.out, *self.inputs)


@np.errstate(all="ignore")
def run_rule(node: Any, position: int, gradient: Term, out: Term, inputs: list[Term]) -> Term:
    """The share that the node sends to one input, given terms for its gradient, its value and its inputs."""
    symbols = [
        _Symbol(term, operand) if term.name or term.inputs else term.value
        for term, operand in zip(inputs, node.operands, strict=True)
    ]
    sweep = _OnSymbols(_Symbol(out, node.value), symbols)
    return _term_of(sweep.send(node, position, _Symbol(gradient, node.value)))
