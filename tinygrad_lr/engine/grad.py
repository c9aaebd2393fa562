"""Gradients of plain functions of arrays, in the manner of JAX."""

import re
from collections.abc import Callable, Sequence
from functools import wraps

import numpy as np

from . import conversions
from . import operations as ops
from .arrays import as_floats, refuse_matrix
from .core.node import Node
from .evaluator import current, using
from .graph import now
from .lines import described, line_at, refusal
from .safe_sweep import QuickSweep, SafeSweep
from .stable import PRECISE_RULES
from .tensor import Tensor, leaf
from .trees import arrays_in, map_arrays
from .types import Tree, Value


def value_and_grad(
    f: Callable[..., Value], argnums: int | Sequence[int] = 0
) -> Callable[..., tuple[Value, Tree]]:
    """Turn f into a function that returns f's value and its gradient for the arguments at `argnums`.

    An argument may be an array, a number, or a dict, list or tuple of them.
    """
    positions = np.ravel(argnums).tolist()
    _refuse_type_tests(f)

    @wraps(f)
    def with_gradient(*args: Tree, **kwargs: Tree) -> tuple[Value, Tree]:
        if not positions or not all(-len(args) <= position < len(args) for position in positions):
            raise TypeError(f"argnums={argnums}, but the function got {len(args)} positional arguments")
        value, gradients = _differentiate(f, args, kwargs, [position % len(args) for position in positions])
        return value, gradients[0] if isinstance(argnums, int | np.integer) else gradients

    with_gradient.__name__ = f"{getattr(f, '__name__', 'f')}_and_gradient"
    return with_gradient


def grad(f: Callable[..., Value], argnums: int | Sequence[int] = 0) -> Callable[..., Tree]:
    """Turn f into a function that returns its gradient. `grad(grad(f))` is the second derivative.

    >>> float(grad(lambda x: x**3)(2.0))
    12.0
    """
    with_gradient = value_and_grad(f, argnums)
    gradient = wraps(f)(lambda *args, **kwargs: with_gradient(*args, **kwargs)[1])
    gradient.__name__ = f"{getattr(f, '__name__', 'f')}_gradient"
    return gradient


def _differentiate(
    f: Callable[..., Value], args: Sequence[Tree], kwargs: dict[str, Tree], positions: list[int]
) -> tuple[Value, tuple[Tree, ...]]:
    outer, start = current(), now()  # the sweep stops at `start`, so that no outer graph is touched
    # If somebody is watching from outside, the gradient must be a graph that they can follow.
    as_graph = outer.start is not None or Tensor in map(type, arrays_in(tuple(args)))
    inner = outer.but(tracks=True, start=start if outer.start is None else outer.start)
    with using(inner):
        # The nodes are noted now, as f may change its arguments in place or take them out of their dict.
        nodes = {position: map_arrays(_watched, args[position]) for position in set(positions)}
        given = [map_arrays(Tensor.of, nodes[at]) if at in nodes else arg for at, arg in enumerate(args)]
        watched = [tensor for at in nodes for tensor in arrays_in(given[at])]
        originals = [array for at in nodes for array in arrays_in(args[at])]
        before = [tensor.node for tensor in watched]
        result = _one_number(f(*given, **kwargs))
        for tensor, node, original in zip(watched, before, originals, strict=True):
            if tensor.node is not node:
                _check_not_shared(original, (tuple(args), kwargs))
        if conversions.PENDING:
            conversions.check(result, before)
        one = np.ones_like(result.value)[()]
        sweep = _GraphSweep(start) if as_graph else QuickSweep(start)
        found = sweep.run({result: leaf(one) if as_graph else one}) if result.order > start else {}
    outer.differentiated(found)

    def gradient_of(node: Node) -> Value:
        gradient = found[node] if node in found else np.zeros_like(node.value)
        if type(gradient) is not Tensor:
            return np.array(gradient, node.value.dtype)
        with using(inner):  # a Tensor of its own, as two arguments can have one gradient
            return (
                gradient.astype(node.value.dtype)
                if gradient.dtype != node.value.dtype
                else Tensor.of(gradient.node)
            )

    gradients = tuple(map_arrays(gradient_of, nodes[position]) for position in positions)
    return Tensor.of(result) if as_graph else np.array(result.value), gradients


def _watched(argument: Value) -> Node:
    """The node whose gradient is wanted."""
    if type(argument) is not Tensor:
        refuse_matrix(argument)
        values = as_floats(argument)
        return Node(values if isinstance(argument, np.ndarray) else values[()], True)
    # A node of its own keeps this derivative apart from an outer one in the same variable.
    source = argument.node if argument.dtype.kind == "f" else argument.astype(float).node
    node = Node(source.value, True, ops.COPY, [source], [source.value])
    conversions.ARGUMENTS.add(node)
    return node


def _refuse_type_tests(f: Callable[..., Value]) -> None:
    """A Tensor can pass isinstance(W, np.ndarray), but not type(W) is np.ndarray: f would go another way."""
    code = getattr(f, "__code__", None)
    if code is None or not {"type", "ndarray"} <= set(code.co_names):
        return
    for number in sorted({number for _, _, number in code.co_lines() if number}):
        line = line_at(code, number)
        if re.search(r"\btype\(.*\bndarray\b", line.text):
            raise TypeError(f"{described(line)} tests an exact type. Write isinstance(x, np.ndarray)")


def _one_number(result: Value) -> Node:
    if not isinstance(result, Tensor | np.ndarray | np.number | int | float):
        raise TypeError(f"a gradient needs a function that returns one number, not {type(result).__name__}")
    if np.size(result) != 1:
        raise ValueError(f"a gradient needs one number, not shape {np.shape(result)}; take .sum() or .mean()")
    if type(result) is not Tensor:
        return Node(as_floats(result), False)
    return result.node if result.dtype.kind == "f" else result.astype(float).node


def _check_not_shared(changed: Value, arguments: Tree) -> None:
    """f works on a copy, so a change to it would not show in another argument on the same memory."""
    array = getattr(changed, "value", changed)
    others = [getattr(other, "value", other) for other in arrays_in(arguments)]
    if sum(isinstance(other, np.ndarray) and np.shares_memory(array, other) for other in others) > 1:
        raise refusal("passes one array twice to a function that changes it in place. Pass a .copy() as one")


class _GraphSweep(SafeSweep):
    """Runs the rules on Tensors, so that the gradient is a graph that can be differentiated or compiled."""

    def rule(self, node: Node, position: int, gradient: Value) -> Value:
        inputs = [Tensor.of(source) if isinstance(source, Node) else source for source in node.inputs]
        rules = PRECISE_RULES[node.op] if node.op in PRECISE_RULES and current().knows(node) else node.rules
        return rules[position](gradient, Tensor.of(node), *inputs)
