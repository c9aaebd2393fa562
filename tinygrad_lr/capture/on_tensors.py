"""Recording a function that has no source, or that is written for Tensors: it is called on Tensors."""

from collections.abc import Sequence
from types import FrameType

import numpy as np

from ..engine.arrays import as_floats
from ..engine.core.operation import Operation
from ..engine.evaluator import Evaluator, using
from ..engine.graph import Node, now
from ..engine.lines import learners_frame, line_of, refusal
from ..engine.tensor import Tensor, leaf
from ..engine.types import Input, Value
from .arguments import Arguments, for_the_function
from .cost import before_moves, find_cost
from .entry import last_word
from .names import name_nodes, watching_locals
from .on_tape import Recorded, code_of


class _Conversions(Evaluator):
    """Hears of each tracked value that becomes a plain number. Only the cost may, as nothing follows it."""

    def __init__(self) -> None:
        self.start = now()
        self.read: list[Node] = []
        self.masks: dict[object, list[Node]] = {}
        self.refusals: dict[Node, TypeError] = {}  # .item() is deliberate, and gets none

    def compute(self, op: Operation, inputs: Sequence[Input]) -> Node:
        # A comparison gave the function a plain array. Where that comes back as a mask, it is its node again.
        inputs = [self.comparison_behind(x) if _is_mask(x) else x for x in inputs]
        node = super().compute(op, inputs)
        if _is_mask(node.value) and not op.differentiable:
            self.masks.setdefault(_contents(node.value), []).append(node)
        line = line_of(learners_frame())
        node.line = line if line.text else None
        return node

    def comparison_behind(self, mask: Value) -> Input:
        """Of comparisons that gave the same mask, it is the newest that has not been used yet."""
        alike = self.masks.get(_contents(mask), [mask])
        return alike.pop() if len(alike) > 1 else alike[0]

    def look(self, node: Node, action: str) -> None:
        if node.requires_grad and node.value.size == 1:
            self.read.append(node)
        if node.requires_grad and "conversion" in action:
            lost = refusal(
                "turns a tracked value into a plain number or array, which loses its gradient. Use NumPy's "
                "functions on it (np.exp, not math.exp; .copy(), not np.array), or .item() to only look at it"
            )
            self.refusals.setdefault(node, lost)

    def behind(self, value: Value) -> Node | None:
        """The tracked node that a result is, or was before its conversion."""
        if isinstance(value, Tensor):
            return value.node if value.requires_grad else None
        alike = (
            node for node in reversed(self.read) if np.array_equal(np.ravel(value), node.value.ravel(), True)
        )
        return next(alike, None)


def _is_mask(value: Value) -> bool:
    return isinstance(value, np.ndarray | np.bool_) and value.dtype == bool


def _contents(mask: Value) -> object:
    return mask.shape, mask.tobytes()


def run_on_tensors(arguments: Arguments, doubting: bool = True) -> Recorded:
    leaves: dict[str, Tensor] = {}
    conversions = _Conversions()

    def parameter(name: str, value: Value) -> Tensor:
        leaves[name] = leaf(as_floats(value), True, name)
        return leaves[name]

    def datum(name: str, value: Value) -> Value:
        is_array = type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "fiub"
        return leaf(value, False, name) if is_array else for_the_function(name, value)

    variables = arguments.converted(parameter, datum)
    call, code, start = arguments.passed(variables), code_of(arguments.function), now()

    def on_return(frame: FrameType) -> None:
        if frame.f_code is code:
            variables.update(frame.f_locals)

    with using(conversions), watching_locals(on_return) as held:
        result = arguments.function(*call.args, **call.kwargs)

    def names_of(value: Value) -> list[str]:
        names = [name for name, other in variables.items() if other is value]
        if node := conversions.behind(value):
            names += [node.name or "", *held.get(node, ()), *held.get(before_moves(node), ())]
        return list(filter(None, map(last_word, names)))

    try:
        value = find_cost(result, names_of, lambda value: conversions.behind(value) is not None, list(leaves))
    except ValueError as error:
        raise next(iter(conversions.refusals.values()), error) from None
    cost = conversions.behind(value)
    assert cost is not None
    for node, lost in conversions.refusals.items():
        is_named = {"cost", "j", "loss"} & set(map(str.lower, names_of(value)))
        if before_moves(node) is not before_moves(cost) or (isinstance(value, Tensor) and not is_named):
            raise lost
    if doubting and not isinstance(value, Tensor) and cost.value.item() in (0, 1, -1):
        # Arithmetic often leaves these alone. At other values, a chance match with the cost shows.
        run_on_tensors(
            arguments.changed({}, {name: each.value + 0.0137 for name, each in leaves.items()}), False
        )
    name_nodes(held.items(), [cost], since=start)
    return Tensor.of(cost), leaves, variables
