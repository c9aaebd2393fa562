"""`tl.operation`: a row of the table that the user writes."""

import inspect
from collections.abc import Callable
from functools import partial

import numpy as np

from .arrays import as_numbers
from .core.operation import Operation, Rule
from .numpy_api import as_operand, holds_operand
from .types import Array, Value


def operation(
    forward: Callable[..., Value], *rules: Rule | None, name: str | None = None
) -> Callable[..., Value]:
    """A function that works on arrays and Tensors, with a gradient rule of your own for each input.

    A rule is called as rule(g, out, *inputs). g is the gradient of the cost with respect to the result `out`,
    and the rule returns the gradient with respect to its input. None marks an input that has no gradient.

    >>> from tinygrad_lr import grad
    >>> cube = operation(lambda x: x**3, lambda g, out, x: g * 3 * x**2, name="cube")
    >>> float(grad(cube)(2.0))
    12.0
    """
    if not callable(forward) or not any(rules) or not all(rule is None or callable(rule) for rule in rules):
        raise TypeError("tl.operation needs a function, and then one rule (g, out, *inputs) for each input")
    for rule in filter(inspect.isfunction, rules):
        try:
            inspect.signature(rule).bind(*range(2 + len(rules)))
        except TypeError:
            raise TypeError(f"each rule must take g, out and then {len(rules)} input(s)") from None
    label = str(name or getattr(forward, "__name__", "operation").replace("<lambda>", "operation"))
    checked = [rule and partial(_run_rule, label, rule, position) for position, rule in enumerate(rules)]
    op = Operation(label, partial(_run_forward, forward), None, *checked, elementwise=False)

    def function(*inputs: Value) -> Value:
        if len(inputs) != len(rules):
            raise TypeError(
                f"{label} has {len(rules)} rules, one for each input, but got {len(inputs)} inputs"
            )
        if not holds_operand(inputs):
            return forward(*[as_numbers(x) if isinstance(x, list | tuple) else x for x in inputs])
        return op(*[as_operand(x) if isinstance(x, list | tuple) else x for x in inputs])

    function.__name__, function.__doc__ = label, forward.__doc__
    return function


def _copies(values: tuple[Value, ...]) -> list[Value]:
    """The user's code may change its arguments in place, as in g[x < 0] = 0. The graph's own must stay."""
    return [value.copy() if hasattr(value, "copy") else value for value in values]


def _run_forward(forward: Callable[..., Value], *inputs: Value) -> Array:
    result = np.array(as_numbers(forward(*_copies(inputs))))
    return (result if result.dtype.kind == "f" else result.astype(float))[()]


def _run_rule(name: str, rule: Rule, position: int, g: Value, out: Value, *inputs: Value) -> Value:
    share = rule(*_copies((g, out, *inputs)))
    if share is None:
        raise TypeError(f"rule {position + 1} of {name} returned None; it must return the gradient")
    share, shape = as_operand(share), inputs[position].shape
    # A rule may leave the sum over a broadcast to the engine, which is right only in the result's shape.
    if share.shape != shape and not (share.shape == out.shape and _broadcasts_to(shape, out.shape)):
        raise ValueError(
            f"rule {position + 1} of {name} returned shape {share.shape} for an input of shape {shape}"
        )
    return share


def _broadcasts_to(shape: tuple[int, ...], wider: tuple[int, ...]) -> bool:
    pairs = zip(shape[::-1], wider[::-1], strict=False)
    return len(shape) <= len(wider) and all(length in (1, other) for length, other in pairs)
