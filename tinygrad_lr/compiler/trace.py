"""Tracing: run the function on Tensors whose values it may not look at, and turn the graph it leaves into terms."""

import gc
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..capture.names import best_names, watching_locals
from ..engine import operations as ops
from ..engine.evaluator import Evaluator, using
from ..engine.graph import Node, ancestors, now
from ..engine.in_place import Replaced
from ..engine.lines import learners_line
from ..engine.shapes import placeholder, sample
from ..engine.stable import route_of
from ..engine.tensor import Tensor
from ..symbolic.rewrites import REWRITES
from ..symbolic.terms import Graph, Term
from .arguments import Arguments
from .program import Bound, Program, map_results


class Call(NamedTuple):
    f: Callable[..., Any]
    names: list[str]  # of the positional arguments, and then of the keywords
    values: Sequence[Any]
    keywords: Sequence[str]


_OPERATORS = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.DIVIDE, ops.POWER, ops.NEGATIVE, ops.ABSOLUTE)
_TESTS = (ops.LESS, ops.LESS_EQUAL, ops.GREATER, ops.GREATER_EQUAL, ops.EQUAL, ops.NOT_EQUAL, ops.AND, ops.OR)


class Trace(Evaluator):
    """The evaluator while a function is traced. Whatever came from an argument may not be looked at."""

    start: int

    def __init__(self, arguments: Arguments, start: int) -> None:
        self.start, self.arguments = start, arguments.traced
        self.constants: set[Node] = set()  # computed from no argument
        # A Python float takes on the precision of the array that it meets, which a float64 does not.
        self.python_numbers = {node for node, given in self.arguments.items() if given.given is float}
        self.bounds: list[tuple[Node, float, float, str]] = []
        self.replaced_arrays: list[Replaced] = []
        self.gradients: dict[Node, Any] = {}
        self.refusals: list[str] = []

    def evaluate(self, op: ops.Operation, inputs: Sequence[Any]) -> Node:
        nodes = [source for source in inputs if isinstance(source, Node)]
        if any(node.order < self.start for node in nodes):
            raise TypeError(f"{learners_line()} uses a Tensor from outside; pass it as an argument")
        for part in inputs[len(op.rules) :]:
            if isinstance(part, Node) and part.value.dtype == bool and not self.knows(part):
                self.refuse("indexing with a mask")
        if self.python_numbers.isdisjoint(nodes) or not op.elementwise or op is ops.ASTYPE:
            node = super().evaluate(op, inputs)
        else:
            node = self._with_python_numbers(op, inputs)
        if all(map(self.knows, nodes)):
            self.constants.add(node)
        return node

    def _with_python_numbers(self, op: ops.Operation, inputs: Sequence[Any]) -> Node:
        def is_python(source: Any) -> bool:
            return source in self.python_numbers if isinstance(source, Node) else type(source) in (int, float)

        first = int(op is ops.WHERE)
        others = [getattr(x, "value", x).dtype for x in inputs[first:] if not is_python(x)]
        dtype = np.result_type(*others, 1.0)
        converted = list(inputs)
        for at, source in enumerate(inputs):
            is_truth = isinstance(source, Node) and source.value.dtype == bool  # True + True is 2
            if at >= first and isinstance(source, Node) and is_python(source) and source.value.dtype != dtype:
                if not is_truth or (op in _OPERATORS and not others):
                    converted[at] = self.compute(ops.ASTYPE, [source, dtype.name])
        node = super().evaluate(op, converted)
        if not others and op in (*_OPERATORS, *_TESTS):
            self.python_numbers.add(node)
        return node

    def cut(self, node: Node) -> Node:
        return self.compute(ops.DETACH, [node])

    def knows(self, node: Node) -> bool:
        return node in self.constants or (node.op is None and node not in self.arguments)

    def look(self, node: Node, action: str) -> None:
        if not self.knows(node):
            self.refuse(action)

    def change(self, node: Node) -> None:
        if node in self.arguments or node.order < self.start:
            raise TypeError(
                "tl.jit cannot update in place an array that is also seen elsewhere, such as an argument. "
                "Write W = W - step in place of W -= step, and return W"
            )

    def replaced(self, array: Replaced) -> None:
        self.replaced_arrays.append(array)

    def require(self, values: Any, low: float, high: float, complaint: str) -> None:
        if isinstance(values, Node) and not self.knows(values):
            self.bounds.append((values, low, high, complaint))
        else:
            super().require(values, low, high, complaint)

    def differentiated(self, gradients: Mapping[Node, Any]) -> None:
        self.gradients.update(
            {node: found.node for node, found in gradients.items() if type(found) is Tensor}
        )

    def refuse(self, action: str) -> NoReturn:
        chooses = "branch" in action or "mask" in action
        self.refusals.append(
            f"{learners_line()} needs values for {action}, but tl.jit compiles once for all values. "
            f"{'Choose between values with np.where' if chooses else 'Leave it out'}, "
            "or do it outside the compiled function"
        )
        raise TypeError(self.refusals[-1])


def trace(call: Call, watch: Callable[[list[Any]], Sequence[np.ndarray]], with_names: bool) -> Program:
    """`watch` is told of the objects among the arguments, and answers with the arrays that f can reach."""
    program, stand_ins = _run(call, watch, with_names)
    # Every traced value holds on to an argument, so a living argument means that one of them was kept.
    if any(stand_in() is not None for stand_in in stand_ins):
        gc.collect()
        if any(stand_in() is not None for stand_in in stand_ins):
            raise TypeError(
                "the function stores a traced value outside itself, which compiled code would not do again. "
                "Return the value instead, and pass it as an argument where it is needed"
            )
    return program


@np.errstate(all="ignore")
def _run(call: Call, watch: Any, with_names: bool) -> tuple[Program, list[Any]]:
    start = now()
    arguments = Arguments(call.names, call.values)
    tracing = Trace(arguments, start)
    watch(arguments.objects)
    split = len(call.values) - len(call.keywords)
    keywords = dict(zip(call.keywords, arguments.values[split:], strict=True))
    naming: Any = watching_locals() if with_names else nullcontext({})
    with using(tracing), naming as held:
        try:
            results = call.f(*arguments.values[:split], **keywords)
        except ValueError:  # NumPy words a refused `array[i] = traced` in its own way
            if not tracing.refusals:
                raise
    if tracing.refusals:  # even if the function caught it: it then went a way that values would not take it
        raise TypeError(tracing.refusals[0])
    arguments.check_untouched()
    names = best_names(held.items())

    for array in tracing.replaced_arrays:
        if not array.had_one_name:
            raise array.error

    returned: list[Any] = []
    map_results(returned.append, results)
    roots = [x.node for x in returned if isinstance(x, Tensor)] + [bound[0] for bound in tracing.bounds]

    graph = Graph(REWRITES)
    terms: dict[Node, Term] = {
        tensor: Term(graph, None, (), placeholder(tensor.shape, tensor.value.dtype))
        for tensor in arguments.traced
    }
    labelled = [node for node in tracing.gradients if node.name or node in names] if with_names else []
    # A route goes around A, but A's name is still wanted for the same value in the gradient.
    named = [x for x in ancestors(*roots, *tracing.gradients) if x.name or x in names] if with_names else []
    for node in (*_needed(roots), *_needed(named)):
        if node not in terms:
            terms[node] = _term(graph, node, terms, tracing)

    called = {terms[tensor]: argument.name for tensor, argument in arguments.traced.items()}
    for node in named:
        called.setdefault(terms[node], node.name or names[node])
    gradients = {
        terms[gradient]: f"d{node.name or names[node]}"
        for node in labelled
        if (gradient := tracing.gradients[node]) in terms
    }
    program = Program(
        parameters=call.names,
        arguments={terms[tensor]: argument for tensor, argument in arguments.traced.items()},
        fixed=arguments.fixed,
        results=map_results(lambda x: terms[x.node] if isinstance(x, Tensor) else graph.constant(x), results),
        bounds=[Bound(terms[node], *rest) for node, *rest in tracing.bounds],  # type: ignore[arg-type]
        names=called,
        gradient_names=gradients,
    )
    return program, [weakref.ref(tensor) for tensor in arguments.traced]


def _needed(roots: list[Node]) -> list[Node]:
    """The nodes behind the roots, oldest first. A node with a stable route needs only that."""
    return ancestors(*roots, inputs=lambda node: (route,) if (route := route_of(node)) else node.inputs)


def _term(graph: Graph, node: Node, terms: dict[Node, Term], tracing: Trace) -> Term:
    if node.order < tracing.start:
        raise TypeError("the function returns a Tensor from outside; pass it as an argument")
    if node.op is None:
        return graph.constant(node.value)
    if route := route_of(node):
        return ops.ASTYPE(terms[route], node.value.dtype.name)
    if node.op is ops.DETACH:
        return terms[node.inputs[0]]
    op, count = node.op, len(node.op.rules)
    inputs = [
        terms[source]
        if isinstance(source, Node)
        else graph.constant(kept)
        if type(kept) is np.ndarray
        else kept
        for source, kept in zip(node.inputs, node.operands, strict=True)
    ]
    # NumPy's promotion is spelled out, so that no identity can change the precision of a step.
    if op is ops.MATMUL or (op.elementwise and op is not ops.ASTYPE):
        first = int(op is ops.WHERE)
        dtype = node.value.dtype if op.differentiable else np.result_type(*map(sample, node.operands))
        for at in range(first, count) if dtype.kind == "f" else ():
            source = inputs[at] if isinstance(inputs[at], Term) else graph.constant(dtype.type(inputs[at]))
            inputs[at] = ops.ASTYPE(source, dtype.name)
    return graph.build(op, *inputs)
