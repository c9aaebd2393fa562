"""Tracing: run the function on Tensors whose values it may not look at, and keep the graph that it leaves."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple, NoReturn

import numpy as np

from ..capture.closures import CapturedState
from ..capture.names import best_names, watching_locals
from ..engine import operations as ops
from ..engine.core.operation import Operation, Rule
from ..engine.evaluator import current, using
from ..engine.graph import Node, now
from ..engine.in_place import Replaced
from ..engine.lines import learners_line, refusal
from ..engine.stable import route_of
from ..engine.tensor import Tensor
from ..engine.types import Input, Tree, Value
from .arguments import Arguments, Call, CannotCompile
from .lazy import LazyEvaluator

_OPERATORS = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.DIVIDE, ops.POWER, ops.NEGATIVE, ops.ABSOLUTE)
_TESTS = (ops.LESS, ops.LESS_EQUAL, ops.GREATER, ops.GREATER_EQUAL, ops.EQUAL, ops.NOT_EQUAL, ops.AND, ops.OR)

# Indexing makes the sweep guard each later step against a NaN from the entries that were left out.
# A stable route has no such NaN, so an index into one can go without the guards.
UNGUARDED_INDEX = copy.copy(ops.INDEX)
UNGUARDED_INDEX.selects = False


class Requirement(NamedTuple):
    """A check that the function makes on its input."""

    node: Node
    low: float
    high: float
    complaint: str


class Trace(LazyEvaluator):
    """The evaluator while a function is traced. Whatever came from an argument may not be looked at."""

    start: int

    def __init__(self, call: Call) -> None:
        super().__init__()
        self.start = now()
        self.arguments = Arguments(call)
        self.constants: set[Node] = set()  # computed from no argument
        # A Python float takes on the precision of the array that it meets, which a float64 does not.
        self.python_numbers = {node for node, given in self.arguments.traced.items() if given.given is float}
        self.requirements: list[Requirement] = []
        self.replaced_arrays: list[Replaced] = []
        self.gradients: dict[Node, Node] = {}
        self.refusals: list[TypeError] = []
        self.results: Tree = None
        self.names: dict[Node, str] = {}

    def evaluate(self, op: Operation, inputs: Sequence[Input]) -> Node:
        nodes = [source for source in inputs if isinstance(source, Node)]
        if any(node.order < self.start for node in nodes):
            raise refusal("uses a Tensor from outside; pass it as an argument")
        for part in inputs[len(op.rules) :]:
            if isinstance(part, Node) and part.value.dtype == bool:
                self.look(part, "indexing with a mask")
        if op.formula is None:
            op = _with_rules_as_they_are(op)
        elif op is ops.INDEX and route_of(inputs[0]) is not None:
            op = UNGUARDED_INDEX
        if self.python_numbers.isdisjoint(nodes) or not op.elementwise or op is ops.ASTYPE:
            node = super().evaluate(op, inputs)
        else:
            node = self._with_python_numbers(op, inputs)
        if all(map(self.knows, nodes)):
            self.constants.add(node)
        return node

    def _with_python_numbers(self, op: Operation, inputs: Sequence[Input]) -> Node:
        """Convert them as NumPy would, so that the result has NumPy's dtype."""

        def is_python(source: Input) -> bool:
            return source in self.python_numbers if isinstance(source, Node) else type(source) in (int, float)

        first = int(op is ops.WHERE)  # its condition has no say in the dtype
        others = [
            np.result_type(x.value if isinstance(x, Node) else x) for x in inputs[first:] if not is_python(x)
        ]
        dtype = np.result_type(*others, 1.0)
        adds_truths = op in _OPERATORS and not others  # in Python, True + True is 2
        converted = list(inputs)
        for at, source in enumerate(inputs[first:], first):
            if not (isinstance(source, Node) and is_python(source)) or source.value.dtype == dtype:
                continue
            if source.value.dtype != bool or adds_truths:
                converted[at] = self.compute(ops.ASTYPE, [source, dtype.name])
        node = super().evaluate(op, converted)
        if not others and op in (*_OPERATORS, *_TESTS):
            self.python_numbers.add(node)
        return node

    def cut(self, node: Node) -> Node:
        return self.compute(ops.DETACH, [node])

    def knows(self, node: Node) -> bool:
        return node in self.constants or (node.op is None and node not in self.arguments.traced)

    def look(self, node: Node, action: str) -> None:
        if not self.knows(node):
            self._refuse(action)

    def change(self, node: Node) -> None:
        if node in self.arguments.traced or node.order < self.start:
            raise refusal(
                "changes an argument in place, which compiled code would not do. "
                "Write W = W - step in place of W -= step, and return W"
            )

    def replaced(self, array: Replaced) -> None:
        self.replaced_arrays.append(array)

    def require(self, values: Value, low: float, high: float, complaint: str) -> None:
        if isinstance(values, Node) and not self.knows(values):
            self.requirements.append(Requirement(values, low, high, complaint))
        else:
            super().require(values, low, high, complaint)

    def differentiated(self, gradients: Mapping[Node, Value]) -> None:
        self.gradients.update({node: x.node for node, x in gradients.items() if type(x) is Tensor})

    def _refuse(self, action: str) -> NoReturn:
        chooses = "branch" in action or "mask" in action
        error = TypeError(
            f"{learners_line()} needs values for {action}, but tl.jit compiles once for all values. "
            f"{'Choose between values with np.where' if chooses else 'Leave it out'}, "
            "or do it outside the compiled function"
        )
        self.refusals.append(error)
        raise error


@np.errstate(all="ignore")
def trace(call: Call, state: CapturedState, with_names: bool) -> Trace:
    """Run the call. `with_names` also finds what the function calls its values, which takes longer."""
    tracing = Trace(call)
    with using(tracing), ExitStack() as naming:
        holders = naming.enter_context(watching_locals()) if with_names else {}
        try:
            tracing.results = call.run(tracing.arguments.values)
        except ValueError:  # NumPy words a refused `array[i] = traced` in its own way
            if not tracing.refusals:
                raise
            raise tracing.refusals[-1] from None
    tracing.names = best_names(holders.items())
    tracing.arguments.check_untouched()

    def is_traced(value: object) -> bool:
        return type(value) is Tensor and value.node.order > tracing.start and not tracing.knows(value.node)

    if place := state.holder_of(is_traced):
        raise TypeError(
            f"the function stores a traced value in `{place}`, which compiled code would not do again. "
            "Return the value instead, and pass it as an argument where it is needed"
        )
    if tracing.refusals:  # it caught the error, and then went a way that values would not take it
        raise CannotCompile(str(tracing.refusals[0]))
    for array in tracing.replaced_arrays:
        if not array.had_one_name:
            if not with_names:
                raise array.error
            trace(call, state, with_names=False)  # looking for names may be all that kept the array alive
            break
    return tracing


def _with_rules_as_they_are(op: Operation) -> Operation:
    """A row from tl.operation, whose rules may call any function, even one that cannot be traced."""
    changed = copy.copy(op)
    changed.rules = tuple(rule and partial(_trace_rule, op.name, rule) for rule in op.rules)
    return changed


def _trace_rule(name: str, rule: Rule, *inputs: Value) -> Value:
    """The rule as a graph, or else as one step that runs on arrays and has no gradient of its own."""
    tracing = current()
    if not isinstance(tracing, Trace):
        return rule(*inputs)
    refusals = len(tracing.refusals)
    try:
        return rule(*inputs)
    except (TypeError, ValueError) as error:
        del tracing.refusals[refusals:]
        rules = [partial(_raise, error.with_traceback(None))] * len(inputs)
        return Operation(f"{name}_rule", rule, None, *rules, elementwise=False)(*inputs)


def _raise(error: Exception, *inputs: Value) -> NoReturn:
    raise error
