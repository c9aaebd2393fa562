"""Arrays that are nested in dicts, lists and tuples, as the parameters of a network often are."""

import copy
from collections.abc import Callable, Hashable
from typing import TypeAlias

from .types import Tree, Value

Path: TypeAlias = tuple[Hashable, ...]  # the keys and positions that lead to one array


def only_numbers(tree: Tree) -> bool:
    """Whether it is a number, or a list of them at any depth. Such a list stands for one array."""
    if isinstance(tree, list):
        return all(map(only_numbers, tree))
    return issubclass(type(tree), (int, float))


def map_with_paths(function: Callable[[Path, Value], Value], tree: Tree, path: Path = ()) -> Tree:
    """The same nesting, with function(path, array) in place of each array."""
    if isinstance(tree, dict):
        rebuilt = copy.copy(tree)  # a defaultdict stays one
        for key, entry in tree.items():
            rebuilt[key] = map_with_paths(function, entry, (*path, key))
        return rebuilt
    if isinstance(tree, tuple) or (isinstance(tree, list) and not only_numbers(tree)):
        entries = [map_with_paths(function, entry, (*path, at)) for at, entry in enumerate(tree)]
        return getattr(tree, "_make", type(tree))(entries)  # _make builds a named tuple
    return function(path, tree)


def map_arrays(function: Callable[[Value], Value], tree: Tree) -> Tree:
    """The same nesting, with function(array) in place of each array."""
    return map_with_paths(lambda path, array: function(array), tree)


def arrays_in(tree: Tree) -> list[Value]:
    found: list[Value] = []
    map_arrays(found.append, tree)
    return found
