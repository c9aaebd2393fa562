"""Calling the learner's function, and matching what it returns to the nodes of the graph."""

import copy
import functools
import inspect
import re
from collections import Counter
from collections.abc import Mapping
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from ..._names import callers_variables, told_apart
from ...engine.grad import map_arrays
from ...engine.node import Node
from ...engine.operands import as_floats
from ...engine.tensor import Tensor
from ..edges import data_inputs
from ..methods import OnACopy
from ..record import recording_of
from ..replay import values_in

_LAYER = re.compile(r"^(\D+)(\d+)$")  # a name with its layer's number, such as W1


class Answer(NamedTuple):
    """The learner's gradients for one graph, each under its node's name."""

    J: Tensor
    nodes: dict[str, Any]
    gradients: dict[str, np.ndarray]
    unchecked: list[str]  # keys such as dA0, the gradient of the data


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
            caches = (variable for variable in variables.values() if isinstance(variable, dict))
            filed = [item for cache in caches for item in cache.items()]  # cache["Z1"]
            held = {
                name: node
                for name, node in [*filed, *variables.items()]
                if isinstance(name, str) and isinstance(node, Node) and node in self.values
            }
            numbered = {name: node for node, name in told_apart(list(self.values)).items()}
            self.nodes = held | self.nodes | numbered | self.recording.wrt
            self.shared -= self.recording.wrt.keys()
            self.leaves = list(self.recording.wrt.values())

    def answer(self, manual: Any) -> Answer:
        if callable(manual):
            manual = self._call(manual)
        nodes: dict[str, Any] = {}
        gradients: dict[str, np.ndarray] = {}
        keyed = self._keyed(manual)
        unchecked = [key for key in keyed or () if self._is_layer_zero(key)]
        if keyed is None:
            matched = self._in_order(manual)
        else:
            matched = [(*self._node_for(key), value) for key, value in keyed.items() if key not in unchecked]
        for name, node, gradient in matched:
            if name in nodes or any(node is other for other in nodes.values()):
                raise ValueError(f"the gradient of {name} was given twice; keep one, or rename a node")
            nodes[name], gradients[name] = node, _as_gradient(name, gradient)
        if not nodes:
            raise ValueError(f"there is nothing to compare. {self._listed()}")
        return Answer(self.J, nodes, gradients, unchecked)

    def is_data(self, array: np.ndarray) -> bool:
        """Whether the graph holds these numbers as data, perhaps reshaped or transposed."""
        held = {id(x): x for node in self.values for _, x in data_inputs(node) if x.size == array.size}
        return any(
            np.array_equal(x.squeeze(), view.squeeze(), equal_nan=True)
            for x in held.values()
            for view in sorted((array, array.T), key=lambda view: view.strides != x.strides)
        )

    def is_on_recorded_object(self, function: Any) -> bool:
        """Whether it is model.backward, where model.forward was recorded."""
        recorded = self.recording and self.recording.function
        return isinstance(recorded, OnACopy) and recorded.shares_its_object_with(function)

    def _recorded_object(self) -> Any:
        """A copy of the object as the forward pass left it, with plain arrays in place of the Tensors."""
        recording: Any = self.recording
        plain = {id(node): self._plain(node) for node in self.values}
        return copy.deepcopy(recording.variables[recording.function.first_parameter], plain)

    def _call(self, function: Any) -> Any:
        if self.is_on_recorded_object(function):
            function = MethodType(function.__func__, self._recorded_object())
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

    def _keyed(self, result: Any) -> dict[Any, Any] | None:
        """The dict of gradients among the results, if there is one."""
        if isinstance(result, tuple | list) and (dicts := [x for x in result if isinstance(x, Mapping)]):
            result = max(dicts, key=lambda found: sum(str(key).startswith("d") for key in found))
        if not isinstance(result, Mapping):
            return None
        # It often holds the cost too, which is a value and not a gradient.
        cost = {name for name, node in self.nodes.items() if node is self.J and node.op}
        return {key: value for key, value in result.items() if key not in cost}

    def _in_order(self, result: Any) -> list[tuple[str, Any, Any]]:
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
        spellings = self._spellings(key) if isinstance(key, str) else []
        name = next((spelling for spelling in spellings if spelling in self.nodes), None)
        if name is None:
            raise ValueError(f"{key!r} matches no node, so rename it or leave it out. {self._listed()}")
        if name in self.shared:
            raise _ambiguous(name, numbered=f"{name}_1" in self.nodes)
        if not self.nodes[name].requires_grad:
            raise ValueError(
                f"{name} is data, so the graph has no gradient for {key!r}. Leave it out, or track {name} "
                f"with wrt or requires_grad=True. {self._listed()}"
            )
        return name, self.nodes[name]

    def _spellings(self, key: str) -> list[str]:
        name = key.removeprefix("d")
        return [name, key, _LAYER.sub(r"\1_\2", name)] if self._counts_from_one else [name, key]

    def _is_layer_zero(self, key: Any) -> bool:
        """Whether this is the dA0 that a loop over the layers ends with, where A0 is the data."""
        found = re.fullmatch(r"d((\D+)0)", str(key))
        return bool(
            found and found[1] not in self.nodes and f"{found[2]}_1" in self.nodes and self._counts_from_one
        )

    @functools.cached_property
    def _counts_from_one(self) -> bool:
        """Whether the first layer has W1. Only then is dA1 surely the gradient of the loop's first A."""
        numbers = {int(found[2]) for leaf in self.leaves if (found := _LAYER.match(leaf.name or ""))}
        return min(numbers, default=0) == 1

    def _listed(self) -> str:
        repeated = {name for name in self.shared if f"{name}_1" in self.nodes}
        names = [name for name, node in self.nodes.items() if node.requires_grad and name not in repeated]
        if not names:
            return 'No node has a name yet: give one with name="W" or .named("Z")'
        return f"The nodes with a gradient are {', '.join(names)}"


def _ambiguous(name: str, numbered: bool = False) -> ValueError:
    advice = (
        f"say which, as in {name}_1"
        if numbered
        else f"give each a name of its own, as in {name}1 and {name}2"
    )
    return ValueError(f"several nodes are called {name!r}; {advice}")


def _as_gradient(name: str, gradient: Any) -> np.ndarray:
    try:
        return as_floats(gradient.data if isinstance(gradient, Tensor) else gradient)
    except (TypeError, ValueError):
        got = "None" if gradient is None else f"a {type(gradient).__name__}"
        raise TypeError(
            f"the gradient of {name} must be a number or an array of numbers, not {got}"
        ) from None
