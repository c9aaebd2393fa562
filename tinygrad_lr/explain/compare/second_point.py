"""Checking a function again at other parameters, as several mistakes vanish or look alike at W = 0.

Right code can fail there, if it or the graph holds on to something from the first point.
"""

import inspect

import numpy as np

from ...capture.closures import reachable
from ...engine import operations as ops
from ...engine.graph import Node, ancestors
from ...engine.safe_sweep import SafeSweep
from ...engine.tensor import Tensor
from ...engine.types import Array
from ..edges import data_inputs, tracked_inputs
from .activations import SATURATED
from .backward.point import largest
from .calling import Backward, on_recorded_object
from .diagnosis import Diagnosis, diagnose
from .matching import Answer
from .names import Names, node_in
from .repair import rebuilt
from .structure import Structure

_MASKING = (ops.MULTIPLY, ops.DIVIDE, ops.WHERE, ops.ASSIGN)
_LIKE_A_STALE_MASK = {
    "missing-derivative",
    "wrong-derivative",
    "derivative-formula",
    "wrong-value",
    "unexplained",
}


def diagnose_twice(names: Names, function: Backward) -> tuple[Diagnosis, Answer, str]:
    """The diagnosis, the answer at the first point, and why the second was left out if it was."""
    method = on_recorded_object(function, names)
    code = method.__func__ if method else function
    held = _value_held_outside(code, names)  # before the call, which may store its arguments
    first = Answer(names, function)

    def alone(reason: str) -> tuple[Diagnosis, Answer, str]:
        return diagnose([first.sample]), first, reason

    if held:
        return alone(f"your function reads {held} from outside its arguments")
    try:
        moved = Names(_moved(names))
    except Exception as error:  # the forward pass may well refuse parameters that we made up
        return alone(f"the forward pass raised {type(error).__name__} at others")
    second = Answer(moved, function, number=1)
    if second.sample.nodes.keys() != first.sample.nodes.keys():
        return alone("your function returned different keys at others")

    diagnosis = diagnose([first.sample, second.sample])
    is_doubtful = any(found.code in _LIKE_A_STALE_MASK for found in diagnosis.findings)
    if is_doubtful and _keeps_a_mask(names.J, moved.J):
        return alone("the graph may hold a mask that was made for them")
    gradients = zip(first.sample.gradients.values(), second.sample.gradients.values(), strict=True)
    if diagnosis.first_wrong and all(np.array_equal(*both) for both in gradients):
        first.remarks.append("Your function returns the same numbers whatever the parameters are.")
    return diagnosis, first, ""


def _value_held_outside(function: Backward, names: Names) -> str:
    """The name of a global, closure or default that may have been computed from the parameters, or ""."""
    gradients = SafeSweep().run({names.J: np.ones_like(names.J.value)})
    tracked = [*(node.value for node in gradients), *gradients.values()]
    numbers = {value.item() for value in tracked if value.size == 1}
    filled = {*names.nodes, *getattr(function, "keywords", ())}
    parameters = inspect.signature(getattr(function, "func", function)).parameters
    unread = {(name, id(parameters[name].default)) for name in filled & parameters.keys()}
    for name, value in reachable(function):
        if node := node_in(value):
            is_stale = node.requires_grad
        elif (
            not isinstance(value, int | float | np.number | np.ndarray)
            or np.asarray(value).dtype.kind not in "fiub"
        ):
            continue
        elif np.size(value) == 1:
            is_telling = name in names.nodes or isinstance(value, np.ndarray) or value not in (0, 1)
            is_stale = is_telling and np.asarray(value).item() in numbers
        else:
            is_stale = not names.is_data(np.asarray(value))
        if is_stale and (name, id(value)) not in unread:
            return name
    return ""


def _moved(names: Names) -> Tensor:
    """The graph at random parameters, small enough that no activation saturates.

    They are float64 whatever the learner's are, as a forgotten L2 term can be below the rounding of float32.
    """
    random = np.random.default_rng(0)
    values = {}
    for leaf in names.leaves:
        old = leaf.value
        signs = np.where(old == 0, random.choice([-1, 1], old.shape), np.sign(old))  # log(w) stays defined
        values[leaf] = np.asarray(signs * random.uniform(0.2, 1, old.shape))
    for _ in range(6):
        leaves = {leaf: Node(value, requires_grad=True) for leaf, value in values.items()}
        for leaf, new in leaves.items():
            new.name = leaf.name
        J = rebuilt(names.graph, replaced=leaves)[names.J]
        reach = max((largest(found.Z.value) for found in Structure(J).activations), default=0)
        if reach <= SATURATED:
            break
        values = {leaf: np.asarray(value * 0.7 * SATURATED / reach) for leaf, value in values.items()}
    if names.recording is None:
        return Tensor.of(J)
    return names.recording.rerun({name: values[names.nodes[name]] for name in names.recording.wrt})


def _keeps_a_mask(first: Node, second: Node) -> bool:
    """Whether both graphs hold one mask, or one divisor, that was made from the first one's values."""
    for old, new in zip(ancestors(first), ancestors(second), strict=False):
        if not old.requires_grad or old.op is not new.op or old.op not in _MASKING:
            continue
        for position, array in data_inputs(old):
            if np.array_equal(array, new.operands[position]) and _may_be_stale(old, array):
                return True
    return False


def _may_be_stale(user: Node, array: Array) -> bool:
    if any(source.op in (ops.LOG, ops.LOG1P) for _, source in tracked_inputs(user)):
        return False  # labels, even if the model separates them
    earlier = (node.value for node in ancestors(user)[:-1] if node.requires_grad)
    return user.op is ops.DIVIDE or any(_is_mask_of(array, values) for values in earlier)


def _is_mask_of(array: Array, values: Array) -> bool:
    """Whether comparing the values with a number, or with their largest, gives it. Labels are no mask."""
    mask = array == array.max()
    if array.shape != values.shape or not np.all(mask | (array == array.min())):
        return False
    if mask.all():
        return True
    for x in (values, np.abs(values)):
        if x[mask].min() > x[~mask].max() or x[mask].max() < x[~mask].min():
            return True
    return any(np.array_equal(mask, values == values.max(axis, keepdims=True)) for axis in range(values.ndim))
