"""What the learner may call the nodes of a graph, and their gradients."""

import re
from collections import Counter
from functools import cached_property

import numpy as np

from ...capture.names import told_apart
from ...capture.record import recording_of
from ...engine import operations as ops
from ...engine.graph import Node, ancestors
from ...engine.tensor import Tensor
from ...engine.types import Array
from ..edges import constant, data_inputs, tracked_inputs

_LAYER = re.compile(r"^(\D+)(\d+)$")  # a name with its layer's number, such as W1
_GRADIENT_NAMES = [  # dW, dj_dw, grad_W and W_grad
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"d_?(.+)",
        r"d_?(?:j|l|c|e|cost|loss)_?d_?(.+)",
        r"(?:gradients?|grads?|nabla|delta)_?(.+)",
        r"(.+?)_?grad(?:ient)?s?",
    )
]


def node_in(value: object) -> Node | None:
    return value.node if isinstance(value, Tensor) else value if isinstance(value, Node) else None


def stems(key: str) -> list[str]:
    """The names that this may be the gradient of."""
    return [found[1] for pattern in _GRADIENT_NAMES if (found := pattern.fullmatch(key))]


class Names:
    def __init__(self, cost: Tensor) -> None:
        self.J, self.recording = cost.node, recording_of(cost)
        self.graph = ancestors(self.J)
        earlier = {before_mask(node) for node in self.graph if node.name}
        named = {node: node.name for node in self.graph if node.name and node not in earlier}
        self.nodes = {name: node for node, name in named.items()}
        self.shared = {name for name, count in Counter(named.values()).items() if count > 1}
        self.leaves = [node for node in self.graph if node.op is None and node.requires_grad]
        if self.recording:
            variables, inside = self.recording.variables, set(self.graph)
            caches = (variable for variable in variables.values() if isinstance(variable, dict))
            filed = [item for cache in caches for item in cache.items()]  # cache["Z1"]
            held = {
                name: node
                for name, value in [*filed, *variables.items()]
                if isinstance(name, str) and (node := node_in(value)) and node in inside
            }
            numbered = {
                name: node for node, name in told_apart(list(dict.fromkeys([*named, self.J]))).items()
            }
            tracked = {name: node for name, leaf in self.recording.wrt.items() if (node := node_in(leaf))}
            self.nodes = held | self.nodes | numbered | tracked
            self.shared -= tracked.keys()
            self.leaves = list(tracked.values())

    def is_data(self, array: Array) -> bool:
        """Whether the graph holds these numbers as data, perhaps reshaped, transposed or scaled."""
        # At W = 0 a gradient can be a multiple of the labels, so what could be one must be the very same.
        could_be_tracked = any(node.requires_grad and node.value.size == array.size for node in self.graph)
        held = {id(x): x for node in self.graph for _, x in data_inputs(node) if x.size == array.size}
        for x in held.values():
            for view in sorted((array, array.T), key=lambda view: view.strides != x.strides):
                if np.array_equal(x.squeeze(), view.squeeze(), equal_nan=True):
                    return True
                if not could_be_tracked and x.shape == view.shape and _is_multiple(view, x):
                    return True
        return False

    def name_for(self, key: object) -> str | None:
        """The node whose gradient this key stands for. Capitals count only where they have to."""
        if not isinstance(key, str):
            return None
        spellings = [key.removeprefix("d"), key, *stems(key)]
        if self._counts_from_one:
            spellings += [_LAYER.sub(r"\1_\2", spelling) for spelling in spellings]
        for spelling in spellings:
            if spelling in self.nodes:
                return spelling
        for spelling in spellings:
            found = [name for name in self.nodes if _simplified(name) == _simplified(spelling)]
            if len({self.nodes[name] for name in found}) == 1:
                return found[0]
        return None

    def tracked_name_for(self, key: object) -> str:
        name = self.name_for(key)
        if name is None:
            raise ValueError(f"{key!r} matches no node, so rename it or leave it out. {self.listed()}")
        if name in self.shared:
            raise self.ambiguous(name)
        if not self.nodes[name].requires_grad:
            raise ValueError(
                f"{name} is data, so the graph has no gradient for {key!r}. Leave it out, or track {name} "
                f"with wrt or requires_grad=True. {self.listed()}"
            )
        return name

    def is_layer_zero(self, key: object) -> bool:
        """Whether this is the dA0 that a loop over the layers ends with, where A0 is the data."""
        found = re.fullmatch(r"d((\D+)0)", str(key))
        if not found or found[1] in self.nodes:
            return False
        return f"{found[2]}_1" in self.nodes and self._counts_from_one

    @cached_property
    def _counts_from_one(self) -> bool:
        """Whether the first layer has W1. Only then is dA1 surely the gradient of the loop's first A."""
        numbers = {int(found[2]) for leaf in self.leaves if (found := _LAYER.match(leaf.name or ""))}
        return min(numbers, default=0) == 1

    def listed(self) -> str:
        repeated = {name for name in self.shared if f"{name}_1" in self.nodes}
        names = [name for name, node in self.nodes.items() if node.requires_grad and name not in repeated]
        if not names:
            return 'No node has a name yet: give one with name="W" or .named("Z")'
        return f"The nodes with a gradient are {', '.join(names)}"

    def ambiguous(self, name: str) -> ValueError:
        advice = f"give each a name of its own, as in {name}1 and {name}2"
        if f"{name}_1" in self.nodes:
            advice = f"say which, as in {name}_1"
        return ValueError(f"several nodes are called {name!r}; {advice}")


def _is_multiple(a: Array, b: Array) -> bool:
    largest = np.unravel_index(np.argmax(np.abs(b)), b.shape)
    return bool(b[largest] and a[largest]) and np.allclose(
        a, b * (a[largest] / b[largest]), rtol=1e-6, atol=0
    )


def _simplified(name: str) -> str:
    return name.removeprefix("self.").lower()


def before_mask(node: Node) -> Node | None:
    """The value that `A = A * D / p` or `h = np.maximum(0, ...)` started from, if it has no other name.

    A backward pass then reuses its variable too, so its dA ends up as the gradient of that earlier value.
    """
    earlier, is_masked = node, False
    while earlier is node or not earlier.name:
        inputs = [source for _, source in tracked_inputs(earlier)]
        if len(inputs) != 1 or inputs[0].shape != node.shape:
            break
        if earlier.op is ops.MAXIMUM and earlier is node and 0 in (constant(node, 0), constant(node, 1)):
            return inputs[0] if inputs[0].name is None else None
        if earlier.op not in (ops.MULTIPLY, ops.DIVIDE) or (
            earlier.op is ops.DIVIDE and inputs[0] is earlier.inputs[1]
        ):
            break
        is_masked = is_masked or any(len(np.unique(x)) <= 2 for _, x in data_inputs(earlier))
        earlier = inputs[0]
    return earlier if is_masked and earlier.op and earlier.name in (None, node.name) else None
