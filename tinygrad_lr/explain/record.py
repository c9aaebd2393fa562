"""Running a learner's unchanged NumPy function on Tensors, so that it leaves a graph with their names."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from types import FrameType, MethodType
from typing import Any, cast

import numpy as np

from .._names import watching_locals
from ..engine.arrays import as_floats
from ..engine.evaluator import using
from ..engine.graph import Node, ancestors, now
from ..engine.operations import COPY, MATMUL
from ..engine.tensor import Tensor, leaf
from ..engine.trees import only_numbers
from .cost import CostFinder, before_moves
from .methods import OnACopy, attributes_of


@dataclass(frozen=True)
class Recording:
    """The call that made a cost."""

    function: Callable[..., Any]
    arguments: dict[str, Any]  # as they were given, whatever the caller has done to them since
    wrt: dict[str, Tensor]  # the leaves by name, in the order of `wrt`
    variables: dict[str, Any]  # the function's arguments and locals as it returned
    _cost: Tensor
    _call: inspect.BoundArguments
    _tracked: list[str]

    def rerun(self, new_values: Mapping[str, Any]) -> Tensor:
        """Record the same call with other values for some of the leaves."""
        if unknown := new_values.keys() - self.wrt.keys():
            raise ValueError(f"{min(unknown)!r} is not a leaf; the leaves are {', '.join(self.wrt)}")
        return _record(self.function, self._call, self._tracked, new_values)


class _Operands(list[Any]):
    """The cost's operands, which carry its recording so that the two are freed together."""

    recording: Recording


def record(fn: Callable[..., Any], /, *args: Any, wrt: str | Iterable[str], **kwargs: Any) -> Tensor:
    """Call a NumPy function on Tensors, and return its cost as a graph with the function's own names.

    `wrt` names the arguments to differentiate by. The keys of a dict among them name its leaves.
    For a method it may name attributes, such as W for self.W; the object stays as it is.

    >>> def forward(w, x):
    ...     z = w @ x
    ...     return np.log(1 + np.exp(z))
    >>> record(forward, np.zeros(2), np.ones(2), wrt=["w"]).item()
    0.6931471805599453
    """
    if not callable(fn):
        raise TypeError("record needs the function itself and then its arguments: record(f, W, X, wrt=['W'])")
    tracked = list(dict.fromkeys([wrt] if isinstance(wrt, str) else wrt))
    attributes = attributes_of(fn)
    if held := [name for name in tracked if name in attributes]:
        fn = OnACopy(cast(MethodType, fn), held)
    try:
        call = inspect.signature(fn).bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"record cannot call the function with these arguments: {error}") from None
    call.apply_defaults()
    known = _by_name(call)
    if not tracked or not all(name in known for name in tracked):
        arguments = ", ".join(name for name in known if name not in attributes)
        others = f", or attributes of its object, which are {', '.join(attributes)}" if attributes else ""
        raise ValueError(f"wrt={tracked} must name arguments of the function, which are {arguments}{others}")
    return _record(fn, call, tracked, {})


def check_is_graph(J: Any, user: str) -> None:
    if not isinstance(J, Tensor):
        raise TypeError(
            f"{user} needs the cost as a Tensor, not {type(J).__name__}. For a NumPy function, get one from "
            "tl.record(function, *arguments, wrt=[...])"
        )


def recording_of(J: Tensor) -> Recording | None:
    """The call that made J, or None for a graph that was built by hand."""
    if not isinstance(J.node.operands, _Operands):
        return None
    kept = J.node.operands.recording
    return replace(kept, variables={name: J if v is kept._cost else v for name, v in kept.variables.items()})


def _record(
    fn: Callable[..., Any],
    given: inspect.BoundArguments,
    tracked: list[str],
    new_values: Mapping[str, Any],
    doubting: bool = True,
) -> Tensor:
    leaves: dict[str, Tensor] = {}
    finder = CostFinder()

    def parameter(name: str, value: Any) -> Any:
        if value is None or isinstance(value, str):
            return value
        if hasattr(value, "__dict__") and not hasattr(value, "__array__"):
            raise TypeError(
                f"wrt names {name}, which is not an array. For a class with self.W, "
                "record the method and name the attributes: record(model.forward, X, y, wrt=['W'])"
            )
        if name in leaves:
            raise ValueError(f"two of the parameters in wrt are called {name!r}; give one another key")
        leaves[name] = leaf(as_floats(value), True, name)
        return leaves[name]

    def data(name: str, value: Any) -> Any:
        is_array = type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "fiub"
        return leaf(_kept(name, value), False, name) if is_array else value

    kept = {
        name: _map(lambda key, old: _kept(key, new_values.get(key, old)), name, value)
        if name in tracked
        else _map(_kept, name, value)
        for name, value in _by_name(given).items()
    }
    tensors = {name: _map(parameter, name, kept[name]) for name in tracked}
    tensors |= {name: _map(data, name, value) for name, value in kept.items() if name not in tracked}
    call, variables = _with_values(given, tensors), dict(tensors)
    code = getattr(inspect.unwrap(getattr(fn, "func", fn)), "__code__", None) or type(fn).__call__.__code__

    def on_return(frame: FrameType) -> None:
        if frame.f_code is code:
            variables.update(frame.f_locals)
        elif frame.f_code is Tensor.item.__code__:
            finder.read.append(frame.f_locals["self"])

    start = now()
    with using(finder):
        with watching_locals(on_return) as names:
            result = fn(*call.args, **call.kwargs)
        cost, in_doubt = finder.find(result, names, variables, list(leaves))
        J = _twin(cost.node)
    if cost.node in names:
        names[J] = names[cost.node]
    _give_names(J, names, start)
    J.operands.recording = Recording(fn, kept, leaves, variables, cost, _with_values(given, kept), tracked)
    if in_doubt and doubting:  # at other values, a number that only happened to equal the cost is found out
        _record(fn, given, tracked, {name: node.value + 0.0137 for name, node in leaves.items()}, False)
    return Tensor.of(J)


def _twin(cost: Node) -> Node:
    """A node like the cost that none of the function's variables holds, so the graph stays free of cycles."""
    if cost.op is None:
        return Node(cost.value, True, COPY, [cost], _Operands([cost.value]))
    twin = copy.copy(cost)
    vars(twin).update(order=now(), operands=_Operands(cost.operands), tensor=None)
    return twin


def _give_names(J: Node, names: dict[Node, str], start: int) -> None:
    """Name the new nodes. In `Z = W @ X; Z = Z + b` the first Z is only a draft, unlike an earlier layer."""
    source = before_moves(J)
    if J not in names:
        names[J] = names.get(source, "J") if source.op else "J"
    draft = None
    for node in ancestors(J):
        if node.op is MATMUL:
            draft = None
        if node.name is None and node.order > start and node in names:
            node.name = names[node]
            if draft is not None and draft.name in (node.name, node.name.rstrip("0123456789")):
                draft.name = None
            draft = node


def _kept(name: str, value: Any) -> Any:
    """Today's values of an array that the caller may go on to update."""
    value = value.data if isinstance(value, Tensor) else value
    return value.copy("K") if isinstance(value, np.ndarray) else value


def _map(function: Callable[[str, Any], Any], name: str, value: Any, nested: bool = False) -> Any:
    """Rebuild dicts, lists and tuples, with function(name, entry) in place of each entry.

    The names are W1 for a dict's key, and layers[0] or layers[0].W for what lies in a list or deeper.
    """
    if isinstance(value, dict):
        rebuilt = copy.copy(value)
        for key, entry in value.items():
            inner = f"{name}[{key}]" if not isinstance(key, str) else f"{name}.{key}" if nested else key
            rebuilt[key] = _map(function, inner, entry, True)
        return rebuilt
    if isinstance(value, tuple) or (isinstance(value, list) and not only_numbers(value)):
        labels = [f"{name}[{index}]" for index in range(len(value))]
        labels = labels if nested else getattr(value, "_fields", labels)
        entries = (_map(function, label, entry, True) for label, entry in zip(labels, value, strict=True))
        return getattr(value, "_make", type(value))(entries)
    return function(name, copy.deepcopy(value) if isinstance(value, list) else value)


def _by_name(call: inspect.BoundArguments) -> dict[str, Any]:
    """The arguments, with those that went into **kwargs under their own names."""
    rest = _rest(call)
    return {name: value for name, value in call.arguments.items() if name != rest} | call.arguments.get(
        rest, {}
    )


def _with_values(call: inspect.BoundArguments, values: dict[str, Any]) -> inspect.BoundArguments:
    rest = _rest(call)
    arguments: Any = {
        name: {key: values[key] for key in old} if name == rest else values[name]
        for name, old in call.arguments.items()
    }
    return inspect.BoundArguments(call.signature, arguments)


def _rest(call: inspect.BoundArguments) -> str:
    return next((p.name for p in call.signature.parameters.values() if p.kind is p.VAR_KEYWORD), "")
