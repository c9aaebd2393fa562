"""Tracing: run the function on Tensors that have no values, and turn the graph it leaves into terms."""

import gc
import weakref
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._lines import learners_line
from .._names import watching_locals
from ..engine import operations as ops
from ..engine.mode import using
from ..engine.node import Node, ancestors
from ..engine.tensor import leaf
from .arguments import Arguments
from .identities import IDENTITIES
from .program import Bound, Program, map_results
from .shapes import result_of, sample
from .terms import Graph, Term


class Call(NamedTuple):
    f: Callable[..., Any]
    names: list[str]  # of the positional arguments, and then of the keywords
    values: Sequence[Any]
    keywords: Sequence[str]


class Trace:
    """What the engine tells the compiler while a function runs; see Mode.trace."""

    def __init__(self) -> None:
        self.start = leaf(0.0).order
        self.bounds: list[tuple[Node, float, float, str]] = []
        self.updates: list[tuple[Any, Node]] = []
        self.gradients: dict[Node, Any] = {}
        self.refusal: str | None = None

    def refuse(self, action: str) -> NoReturn:
        chooses = "branch" in action or "mask" in action
        self.refusal = (
            f"{learners_line()} needs values for {action}, but tl.jit compiles once for all values. "
            f"{'Choose between values with np.where' if chooses else 'Leave it out'}, "
            "or do it outside the compiled function"
        )
        raise TypeError(self.refusal)

    def updated(self, old: Any, new: Any) -> Any:
        """What `old += x` gives. Outside a gradient, that is an array updated in place, in its own dtype."""
        if getattr(old, "requires_grad", False):
            return new
        self.updates.append((old, new))
        return new.astype(old.dtype) if old.ndim and old.dtype.kind == "f" and not new.requires_grad else new

    def forward(self, op: ops.Operation, inputs: Sequence[Any]) -> Callable[..., Any]:
        for position, source in enumerate(inputs):
            if isinstance(source, Node):
                if source.order < self.start:
                    raise TypeError(f"{learners_line()} uses a Tensor from outside; pass it as an argument")
                if op is ops.INDEX and position and source.value.dtype == bool:
                    self.refuse("indexing with a mask")
        return partial(result_of, op)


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
    tracing, arguments = Trace(), Arguments(call.names, call.values)
    captured = watch(arguments.objects)
    split = len(call.values) - len(call.keywords)
    keywords = dict(zip(call.keywords, arguments.values[split:], strict=True))
    naming: Any = watching_locals() if with_names else nullcontext({})
    with using(tracks=True, differentiating=False, trace=tracing), naming as names:
        try:
            results = call.f(*arguments.values[:split], **keywords)
        except ValueError:  # NumPy words a refused `array[i] = traced` in its own way
            if not tracing.refusal:
                raise
    if tracing.refusal:  # even if the function caught it: it then went a way that values would not take it
        raise TypeError(tracing.refusal)
    arguments.check_untouched()

    returned: list[Node] = []
    map_results(returned.append, results)
    roots = [node for node in (*returned, *(bound[0] for bound in tracing.bounds)) if isinstance(node, Node)]
    _check_updates(tracing, roots, returned, arguments, captured)

    graph = Graph(IDENTITIES)
    terms: dict[Node, Term] = {
        tensor: Term(graph, None, (), np.broadcast_to(np.zeros((), tensor.dtype.str), tensor.shape))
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
        results=map_results(lambda x: terms[x] if isinstance(x, Node) else graph.constant(x), results),
        bounds=[Bound(terms[node], *rest) for node, *rest in tracing.bounds],  # type: ignore[arg-type]
        names=called,
        gradient_names=gradients,
    )
    return program, [weakref.ref(tensor) for tensor in arguments.traced]


def _needed(roots: list[Node]) -> list[Node]:
    """The nodes behind the roots, oldest first. A node with a stable route needs only that."""
    return ancestors(*roots, inputs=lambda node: node.inputs if node.route is None else (node.route,))


def _term(graph: Graph, node: Node, terms: dict[Node, Term], tracing: Trace) -> Term:
    if node.order < tracing.start:
        raise TypeError("the function returns a Tensor from outside; pass it as an argument")
    if node.op is None:
        return graph.constant(node.value)
    if node.route is not None:
        return ops.ASTYPE(terms[node.route], node.value.dtype.name)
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


def _check_updates(
    tracing: Trace,
    roots: list[Node],
    returned: list[Any],
    arguments: Arguments,
    captured: Sequence[np.ndarray],
) -> None:
    """`a += b` was traced as `a = a + b`. That is the same only if nothing else looks at the old array."""
    if not tracing.updates:
        return
    last_use = {id(_owner(source)): node.order for node in ancestors(*roots) for source in node.inputs}
    last_use |= {id(_owner(result)): np.inf for result in returned}  # type: ignore[misc]
    for old, new in tracing.updates:
        if not old.ndim and not (isinstance(old, Node) and arguments.is_array(old)):
            continue  # a number, which Python and NumPy replace rather than update
        owner = _owner(old)
        if isinstance(owner, Node):
            outside = owner in arguments.traced
        else:
            outside = any(np.may_share_memory(owner, array) for array in captured)
        if outside or last_use.get(id(owner), 0) > new.order:
            raise TypeError(
                "tl.jit cannot update in place an array that is also seen elsewhere, such as an argument. "
                "Write W = W - step in place of W -= step, and return W"
            )


def _owner(array: Any) -> Any:
    """The array whose memory this one is a view of."""
    while isinstance(array, Node) and array.op and array.op.moves and not _copies(array):
        array = array.inputs[0]
    return array.base if isinstance(array, np.ndarray) and array.base is not None else array


def _copies(move: Node) -> bool:
    """NumPy copies where it is asked to, and where it indexes with an array."""
    return move.op is ops.COPY or any(isinstance(part, np.ndarray) for part in move.operands[1:])
