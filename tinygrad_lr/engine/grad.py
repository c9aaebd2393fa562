"""Gradients of plain functions of arrays, in the manner of JAX."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from .mode import MODE, Mode
from .node import Node
from .operands import as_floats
from .sweep import Sweep
from .tensor import Tensor, leaf


def value_and_grad(f: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """Turn f into a function that returns f's value and its gradient for the arguments at `argnums`.

    An argument may be an array, a number, or a dict, list or tuple of them.
    """
    positions = np.ravel(argnums).tolist()

    @wraps(f)
    def with_gradient(*args: Any, **kwargs: Any) -> Any:
        if not positions or not all(-len(args) <= position < len(args) for position in positions):
            raise TypeError(f"argnums={argnums}, but the function got {len(args)} positional arguments")
        outer, watched, given = MODE.get(), list(args), list(args)
        map_arrays(given.append, [args[position] for position in positions])
        nested = outer.differentiating or outer.trace is not None or Tensor in map(type, given)
        token = MODE.set(Mode(True, True, outer.trace, _refuse_conversion, outer.plain_data))
        try:
            start = leaf(0.0).order  # the sweep stops here, so that no outer graph is touched
            for position in {position % len(args) for position in positions}:
                watched[position] = map_arrays(_watch, args[position])
            result = _one_number(f(*watched, **kwargs))
            seed = leaf(np.ones_like(result.value)) if nested else np.ones_like(result.value)[()]
            found = (_GraphSweep(start) if nested else Sweep(start, keeps_all=False)).run({result: seed})
        finally:
            MODE.reset(token)
        if outer.trace:
            outer.trace.gradients.update(found)

        def gradient_of(node: Tensor) -> Any:
            gradient = found[node] if node in found else np.zeros_like(node.value)
            if not isinstance(gradient, Tensor):
                return np.array(gradient, node.dtype)
            return gradient if gradient.dtype == node.dtype else gradient.astype(node.dtype)

        gradients = tuple(map_arrays(gradient_of, watched[position]) for position in positions)
        value = result if nested else np.array(result.value)
        return value, gradients[0] if isinstance(argnums, int | np.integer) else gradients

    with_gradient.__name__ = f"{getattr(f, '__name__', 'f')}_and_gradient"
    return with_gradient


def grad(f: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """Turn f into a function that returns its gradient. `grad(grad(f))` is the second derivative.

    >>> float(grad(lambda x: x**3)(2.0))
    12.0
    """
    with_gradient = value_and_grad(f, argnums)
    gradient = wraps(f)(lambda *args, **kwargs: with_gradient(*args, **kwargs)[1])
    gradient.__name__ = f"{getattr(f, '__name__', 'f')}_gradient"
    return gradient


def map_arrays(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply a function to each array in nested dicts, lists and tuples. A list of numbers is an array."""
    if isinstance(tree, dict):
        return {key: map_arrays(function, value) for key, value in tree.items()}
    if isinstance(tree, tuple) or (isinstance(tree, list) and not only_numbers(tree)):
        return getattr(tree, "_make", type(tree))(map_arrays(function, value) for value in tree)
    return function(tree)


def only_numbers(tree: Any) -> bool:
    return all(map(only_numbers, tree)) if isinstance(tree, list) else isinstance(tree, int | float)


def _watch(argument: Any) -> Tensor:
    if not isinstance(argument, Tensor):
        return leaf(as_floats(argument), requires_grad=True)
    # A node of its own keeps this derivative apart from an outer one in the same variable.
    node = argument.copy() if argument.dtype.kind == "f" else argument.astype(float)
    node.requires_grad, node.form = True, None  # a stable route would go around it
    return node


def _one_number(result: Any) -> Tensor:
    if not isinstance(result, Tensor | np.ndarray | np.number | int | float):
        raise TypeError(f"a gradient needs a function that returns one number, not {type(result).__name__}")
    if np.size(result) != 1:
        raise ValueError(f"a gradient needs one number, not shape {np.shape(result)}; take .sum() or .mean()")
    return result if isinstance(result, Tensor) and result.dtype.kind == "f" else _watch(result)


def _refuse_conversion(tensor: Tensor) -> None:
    raise TypeError(
        "converting a tracked value to a plain number or array would lose its gradient. "
        "Use NumPy's functions (np.exp, not math.exp), or .item() or .data if you only want to look at it"
    )


class _GraphSweep(Sweep):
    """Runs the rules on Tensors, so that the gradient is a graph that can be differentiated or compiled."""

    def rule(self, node: Any, position: int, gradient: Any) -> Any:
        inputs = (x if isinstance(x, Node) else node.operands[at] for at, x in enumerate(node.inputs))
        return node.op.rules[position](gradient, node, *inputs)
