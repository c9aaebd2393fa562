"""Calling the learner's function, and matching what it returns to the nodes of the graph."""

import copy
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._names import callers_variables
from ...engine.grad import map_arrays
from ...engine.node import Node
from ...engine.operands import as_floats
from ...engine.tensor import Tensor
from ..record import recording_of
from ..replay import values_in
from .edges import data_inputs


class Answer(NamedTuple):
    """The learner's gradients for one graph, each under its node's name."""

    J: Tensor
    nodes: dict[str, Any]
    gradients: dict[str, np.ndarray]


class Names:
    """What the learner may call things in and around one graph."""

    def __init__(self, J: Tensor) -> None:
        self.J, self.values, self.recording = J, values_in(J), recording_of(J)
        named = [node for node in self.values if node.name]
        self.nodes: dict[str, Any] = {node.name: node for node in named}
        self.shared = {name for name, count in Counter(node.name for node in named).items() if count > 1}
        self.leaves = [node for node in self.values if node.op is None and node.requires_grad]
        if self.recording:
            variables = self.recording.variables
            filed = [
                item for x in variables.values() if isinstance(x, dict) for item in x.items()
            ]  # cache["Z1"]
            held = {
                name: node
                for name, node in [*filed, *variables.items()]
                if isinstance(name, str) and isinstance(node, Node) and node in self.values
            }
            self.nodes = held | self.nodes | self.recording.wrt
            self.shared -= self.recording.wrt.keys()
            self.leaves = list(self.recording.wrt.values())

    def answer(self, manual: Any) -> Answer:
        if callable(manual):
            manual = self._call(manual)
        nodes: dict[str, Any] = {}
        gradients: dict[str, np.ndarray] = {}
        for name, node, gradient in self._matched(manual):
            if name in nodes or any(node is other for other in nodes.values()):
                raise ValueError(f"the gradient of {name} was given twice; keep one, or rename a node")
            nodes[name], gradients[name] = node, _as_gradient(name, gradient)
        if not nodes:
            raise ValueError(f"there is nothing to compare. {self._listed()}")
        return Answer(self.J, nodes, gradients)

    def is_data(self, array: np.ndarray) -> bool:
        """Whether the graph holds these numbers as data, perhaps reshaped or transposed."""
        held = {id(x): x for node in self.values for _, x in data_inputs(node) if x.size == array.size}
        return any(
            np.array_equal(x.squeeze(), view.squeeze(), equal_nan=True)
            for x in held.values()
            for view in sorted((array, array.T), key=lambda view: view.strides != x.strides)
        )

    def _call(self, function: Callable[..., Any]) -> Any:
        args, kwargs = [], {}
        bound = function.keywords if isinstance(function, functools.partial) else {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name in bound or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            value = self._argument(name, parameter.default)
            if parameter.kind is parameter.KEYWORD_ONLY:
                kwargs[name] = value
            else:
                args.append(value)
        return function(*args, **kwargs)

    def _argument(self, name: str, default: Any) -> Any:
        known = dict(self.nodes)
        if self.recording:
            # An array is passed as the caller had it, even if the function then reshaped its own variable.
            given = {n: v for n, v in self.recording.arguments.items() if isinstance(v, np.ndarray)}
            known |= self.recording.variables | given | self.recording.wrt
        elif name in self.shared:
            raise _ambiguous(name)
        if name in known:
            return map_arrays(self._plain, known[name])
        if default is not inspect.Parameter.empty:
            return default
        nearby = callers_variables().get(name)
        if isinstance(nearby, np.ndarray) and nearby.dtype.kind in "fiub" and self.is_data(nearby):
            return nearby.copy("K")
        raise ValueError(
            f"your function takes {name!r}, but nothing in the graph has that name. The names are "
            f"{', '.join(known) or 'none yet'}. Rename the parameter, or bind it with functools.partial"
        )

    def _plain(self, value: Any) -> Any:
        """A copy in plain NumPy, since `dZ = A; dZ -= y` must not change the graph."""
        if isinstance(value, Node):
            value = np.asarray(self.values.get(value, value.value))
        if isinstance(value, np.ndarray):
            return value.copy("K")
        if any(isinstance(part, Node) for part in getattr(value, "__dict__", {}).values()) and not (
            inspect.ismodule(value) or callable(value)
        ):
            value = copy.copy(value)
            vars(value).update({key: self._plain(x) for key, x in vars(value).items() if isinstance(x, Node)})
        return value

    def _matched(self, result: Any) -> list[tuple[str, Any, Any]]:
        if isinstance(result, tuple | list) and (dicts := [x for x in result if isinstance(x, Mapping)]):
            result = max(dicts, key=lambda found: sum(str(key).startswith("d") for key in found))
        if isinstance(result, Mapping):
            # A dict of results often holds the cost too, which is a value and not a gradient.
            kept = {
                key: value
                for key, value in result.items()
                if self.nodes.get(key) is not self.J or self.J.op is None
            }
            return [(*self._node_for(key), value) for key, value in kept.items()]
        if result is None:
            raise ValueError(f"there is nothing to compare: got None. Is a return missing? {self._listed()}")
        several = isinstance(result, tuple) or (
            isinstance(result, list) and (len(self.leaves) > 1 or np.ndim(result) > self.leaves[0].ndim)
        )
        gradients = list(result) if several else [result]
        names = [leaf.name or f"param{index}" for index, leaf in enumerate(self.leaves, 1)]
        if len(gradients) != len(names):
            raise ValueError(
                f"expected one gradient for each of {', '.join(names)}, in that order, "
                f"but got {len(gradients)}. To give others, use a dict. {self._listed()}"
            )
        return list(zip(names, self.leaves, gradients, strict=True))

    def _node_for(self, key: Any) -> tuple[str, Any]:
        spellings = (key.removeprefix("d"), key) if isinstance(key, str) else ()
        name = next((spelling for spelling in spellings if spelling in self.nodes), None)
        if name is None:
            raise ValueError(f"{key!r} matches no node. {self._listed()}")
        if name in self.shared:
            raise _ambiguous(name)
        if not self.nodes[name].requires_grad:
            raise ValueError(
                f"{name} is data, so the graph has no gradient for {key!r}. Leave it out, or track {name} "
                f"with wrt or requires_grad=True. {self._listed()}"
            )
        return name, self.nodes[name]

    def _listed(self) -> str:
        names = [name for name, node in self.nodes.items() if node.requires_grad]
        if not names:
            return 'No node has a name yet: give one with name="W" or .named("Z")'
        return f"The nodes with a gradient are {', '.join(names)}"


def _ambiguous(name: str) -> ValueError:
    return ValueError(
        f"several nodes are called {name!r}; give each a name of its own, as in {name}1 and {name}2"
    )


def _as_gradient(name: str, gradient: Any) -> np.ndarray:
    try:
        return as_floats(gradient.data if isinstance(gradient, Tensor) else gradient)
    except (TypeError, ValueError):
        got = "None" if gradient is None else f"a {type(gradient).__name__}"
        raise TypeError(
            f"the gradient of {name} must be a number or an array of numbers, not {got}"
        ) from None
