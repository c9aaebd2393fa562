"""Matching the gradients that the learner gave to the nodes of the graph."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from ..._text import joined_with_and
from ...engine.arrays import as_floats, as_numbers
from ...engine.graph import Node
from ...engine.trees import only_numbers
from ...engine.types import Array, Tree
from .calling import Backward, call
from .names import Names, before_mask, node_in, stems
from .sample import Sample


class Answer:
    """The learner's gradients for one graph. `manual` is what `compare` was given."""

    def __init__(self, names: Names, manual: Tree | Backward, number: int = 0) -> None:
        self.names = names
        self.remarks: list[str] = []
        self.sample = Sample(names.J, {}, {}, number)
        result = call(manual, names) if callable(manual) else manual
        if result is None:
            raise ValueError(f"there is nothing to compare: got None. Is a return missing? {names.listed()}")
        keyed = _dict_among(result)
        if keyed is None and callable(manual):
            keyed = self._by_variable(manual, result)
        if keyed is None:
            self._add_unnamed(result, names.leaves)
        else:
            self._add_keyed(keyed)
        if not self.sample.gradients:
            raise ValueError(f"there is nothing to compare. {names.listed()}")

    def _add(self, name: str, node: Node, given: Tree) -> None:
        if node in self.sample.gradients or name in self.sample.names.values():
            raise ValueError(f"the gradient of {name} was given twice; keep one, or rename a node")
        gradient = _as_gradient(name, given)
        if (earlier := before_mask(node)) and self._angle(gradient, earlier) < self._angle(gradient, node):
            node = earlier
        self.sample.gradients[node], self.sample.names[node] = gradient, name

    def _angle(self, gradient: Array, node: Node) -> float:
        """How far the array is from being a multiple of the node's gradient: 0 if it is one."""
        yours, right = np.ravel(gradient).astype(float), np.ravel(self.sample.right(node)).astype(float)
        if yours.size != right.size or not (yours.any() and right.any()):
            return 1.0
        return round(1 - abs(yours @ right) / float(np.linalg.norm(yours) * np.linalg.norm(right)), 9)

    def _add_keyed(self, keyed: Mapping[object, Tree]) -> None:
        names, unchecked = self.names, []
        for key, value in keyed.items():
            name = names.name_for(key)
            if name and name == key and names.nodes[name] is names.J and names.J.op:
                continue  # the cost, which is a value and not a gradient
            if names.is_layer_zero(key):
                unchecked.append(str(key))
            elif name is None and (leaves := self._leaves_under(str(key))) and _is_container(value):
                self._add_unnamed(value, leaves)
            elif name is None and isinstance(value, Mapping):
                self._add_keyed(value)
            else:
                name = names.tracked_name_for(key)
                self._add(name, names.nodes[name], value)
        if unchecked:
            self.remarks.append(
                f"{joined_with_and(unchecked)} was not checked, as it is the gradient of the data."
            )

    def _leaves_under(self, key: str) -> list[Node]:
        """The W1 and W2, or the W[0] and W[1], of a key dW."""
        starts = tuple(stem.lower() for stem in (*stems(key), key))
        return [leaf for leaf in self.names.leaves if (leaf.name or "").lower().startswith(starts)]

    def _by_variable(self, function: Backward, result: Tree) -> dict[object, Tree] | None:
        """After `return db, dW`, the results under those names, if they cover the parameters."""
        variables = _returned_variables(function)
        if not isinstance(result, tuple | list) or len(variables) != len(result):
            return None
        keyed: dict[object, Tree] = {}
        covered = set()
        for variable, value in zip(variables, result, strict=True):
            name = self.names.name_for(variable) if variable not in self.names.nodes else None
            if name and name not in self.names.shared and self.names.nodes[name].requires_grad:
                keyed[variable] = value
                covered.add(self.names.nodes[name])
        return keyed if covered.issuperset(self.names.leaves) else None

    def _add_unnamed(self, result: Tree, leaves: list[Node]) -> None:
        names = [leaf.name or f"param{index}" for index, leaf in enumerate(leaves, 1)]
        given = list(_arrays_in(result, leaves))
        if len(given) == len(leaves) + 1:
            given = _without_cost(given, self.names.J)
        if len(given) != len(leaves):
            raise ValueError(
                f"expected one gradient for each of {', '.join(names)}, in that order, "
                f"but got {len(given)}. To give others, use a dict. {self.names.listed()}"
            )
        gradients = [_as_gradient(name, value) for name, value in zip(names, given, strict=True)]
        places = self._places(gradients, leaves)
        for place in range(len(leaves)):
            self._add(names[place], leaves[place], gradients[places.index(place)])
        if places != sorted(places):
            order = joined_with_and([names[place] for place in places])
            self.remarks.append(
                f"By their shapes and values, your gradients were taken to be those of {order}."
            )

    def _places(self, gradients: list[Array], leaves: list[Node]) -> list[int]:
        """Each gradient's leaf. The order decides, unless the values or the sizes are against it."""

        def fits(gradient: Array, leaf: Node) -> bool:
            return gradient.size == leaf.value.size

        def is_right(gradient: Array, leaf: Node) -> bool:
            right = np.ravel(self.sample.right(leaf))
            return fits(gradient, leaf) and np.allclose(gradient.ravel(), right, rtol=1e-3, atol=0)

        def is_multiple(gradient: Array, leaf: Node) -> bool:
            return gradient.size > 1 and self._angle(gradient, leaf) < 1e-6

        places: dict[int, int] = {}
        tests: list[Callable[[Array, Node], bool]] = [
            is_right,
            is_multiple,
            fits,
            lambda gradient, leaf: True,
        ]
        for test in tests:
            pairs = [(index, place) for index in range(len(leaves)) for place in range(len(leaves))]
            for index, place in sorted(pairs, key=lambda pair: pair[0] != pair[1]):
                if (
                    index not in places
                    and place not in places.values()
                    and test(gradients[index], leaves[place])
                ):
                    places[index] = place
        return [places[index] for index in range(len(leaves))]


def _dict_among(result: Tree) -> Mapping[object, Tree] | None:
    """The dict of gradients among the results. A list with one dict for each layer has none."""
    if isinstance(result, tuple | list) and (dicts := [x for x in result if isinstance(x, Mapping)]):
        if len(dicts) > 1 and all(each.keys() == dicts[0].keys() for each in dicts):
            return None
        result = max(dicts, key=lambda found: sum(bool(stems(str(key))) for key in found))
    return result if isinstance(result, Mapping) else None


def _returned_variables(function: Backward) -> list[str]:
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):  # it has no source, or is a lambda inside a longer statement
        return []
    last = definition.body[-1] if isinstance(definition, ast.FunctionDef) else None
    if not (isinstance(last, ast.Return) and isinstance(last.value, ast.Tuple | ast.List)):
        return []
    return [ast.unparse(part).removeprefix("self.") for part in last.value.elts]


def _is_container(value: Tree) -> bool:
    return isinstance(value, Mapping | tuple | list)


def _arrays_in(result: Tree, leaves: list[Node], is_outermost: bool = True) -> Iterator[Tree]:
    """The gradients in nested lists. A list of numbers is one gradient, if a leaf has that many entries."""
    if isinstance(result, Mapping):
        result = tuple(result.values())
    if isinstance(result, list) and len(leaves) == 1:
        is_one = np.ndim(result) <= leaves[0].value.ndim if only_numbers(result) else len(result) > 1
    else:
        sizes = {leaf.value.size for leaf in leaves}
        is_one = not _is_container(result) or (
            not is_outermost and only_numbers(result) and np.size(result) in sizes
        )
    if is_one:
        yield result
    else:
        for entry in result:
            yield from _arrays_in(entry, leaves, is_outermost=False)


def _without_cost(given: list[Tree], J: Node) -> list[Tree]:
    for index in (0, len(given) - 1):
        node = node_in(given[index])
        value = node.value if node else given[index]
        is_number = isinstance(value, float | np.ndarray | np.number) and np.size(value) == 1
        if is_number and np.allclose(value, J.value, rtol=1e-4, atol=0, equal_nan=True):
            return given[:index] + given[index + 1 :]
    return given


def _as_gradient(name: str, gradient: Tree) -> Array:
    """A copy. An array of integers stays one, as that is a mistake that we name."""
    node = node_in(gradient)
    try:
        numbers = as_numbers(node.value if node else gradient)
    except (TypeError, ValueError):
        got = "None" if gradient is None else f"a {type(gradient).__name__}"
        raise TypeError(
            f"the gradient of {name} must be a number or an array of numbers, not {got}"
        ) from None
    return np.array(numbers) if isinstance(gradient, np.ndarray) else as_floats(numbers)
