"""Calling the learner's function, with copies of the values that its parameters name."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterator
from types import MethodType

import numpy as np

from ...capture.methods import OnACopy
from ...capture.names import callers_variables
from ...capture.record import Recording
from ...engine.trees import arrays_in, map_arrays
from ...engine.types import Tree
from .names import Names, node_in

Backward = Callable[..., Tree]


def on_recorded_object(function: Backward, names: Names) -> MethodType | None:
    """If it is model.backward, where model.forward was recorded: the method of a copy of that model.

    The copy is as the forward pass left it, with plain arrays in place of any Tensors.
    """
    recording = names.recording
    if recording is None or not isinstance(recording.function, OnACopy) or not inspect.ismethod(function):
        return None
    if not recording.function.shares_its_object_with(function):
        return None
    owner = recording.variables[recording.function.first_parameter]
    return MethodType(function.__func__, copy.deepcopy(_with_plain_attributes(owner)))


def call(function: Backward, names: Names) -> Tree:
    function = on_recorded_object(function, names) or function
    args, kwargs = [], {}
    bound = function.keywords if isinstance(function, functools.partial) else {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name in bound or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        value = _argument(name, parameter.default, names)
        if parameter.kind is parameter.KEYWORD_ONLY:
            kwargs[name] = value
        else:
            args.append(value)
    return function(*args, **kwargs)


def _argument(name: str, default: object, names: Names) -> Tree:
    known: dict[str, Tree] = dict(names.nodes)
    if names.recording:
        known |= names.recording.variables | names.recording.wrt | dict(_as_given(names.recording))
    elif name in names.shared:
        raise names.ambiguous(name)
    if name in known:
        return map_arrays(_plain, known[name])
    if default is not inspect.Parameter.empty:
        return default
    nearby = callers_variables().get(name)
    if isinstance(nearby, np.ndarray) and nearby.dtype.kind in "fiub" and names.is_data(nearby):
        return nearby.copy("K")
    if len(alike := [key for key in known if key.lower() == name.lower()]) == 1:
        return map_arrays(_plain, known[alike[0]])
    raise ValueError(
        f"your function takes {name!r}, but nothing in the graph has that name. The names are "
        f"{', '.join(known) or 'none yet'}. Rename the parameter, or bind it with functools.partial"
    )


def _as_given(recording: Recording) -> Iterator[tuple[str, Tree]]:
    """The arrays and the parameters as the caller had them: a DataFrame stays one, and so do integers."""
    leaves = {tensor.node for tensor in recording.wrt.values()}
    for name, given in recording.arguments.items():
        if name in recording.wrt and isinstance(given, list):
            yield name, np.array(given)
        elif hasattr(given, "__array__"):
            yield name, given if isinstance(given, np.ndarray) else copy.deepcopy(given)
        elif isinstance(given, dict | list | tuple):
            inside = arrays_in(recording.variables.get(name))
            if inside and all(node_in(x) in leaves for x in inside):
                yield name, map_arrays(lambda x: np.array(x) if isinstance(x, list) else x, given)


def _plain(value: Tree) -> Tree:
    """A copy in plain NumPy, since `dZ = A; dZ -= y` must not change the graph."""
    if node := node_in(value):
        value = np.asarray(node.value)
    if isinstance(value, np.ndarray):
        return value.copy("K")
    holds_tensors = any(map(node_in, getattr(value, "__dict__", {}).values()))
    if holds_tensors and not (inspect.ismodule(value) or callable(value)):
        return _with_plain_attributes(value)
    return value


def _with_plain_attributes(owner: Tree) -> Tree:
    plain = copy.copy(owner)
    for key, value in vars(owner).items():
        if any(map(node_in, arrays_in(value))):
            vars(plain)[key] = map_arrays(_plain, value)
    return plain
