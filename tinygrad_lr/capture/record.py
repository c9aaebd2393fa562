"""`record`: a learner's unchanged NumPy function, as a graph with their names and lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..engine.evaluator import DEFAULT, using
from ..engine.operations import COPY
from ..engine.tensor import Tensor
from ..engine.types import Tree, Value
from .arguments import Arguments
from .cost import before_moves
from .on_tape import NeedsTensors, RecordingWatcher, run_on_tape
from .on_tensors import run_on_tensors
from .replay import Opaque
from .rolling import NOT_ALIKE
from .tape import fewer_collections


@dataclass(frozen=True)
class Recording:
    """The call that made a cost."""

    wrt: dict[str, Tensor]  # the leaves by name, in the order of `wrt`
    variables: dict[str, Tree]  # the function's arguments and locals as it returned; Tensors if in the graph
    _arguments: Arguments
    _watcher: RecordingWatcher | None  # it has the function already rewritten; None if it runs on Tensors

    @property
    def function(self) -> Callable[..., Tree]:
        return self._arguments.function

    @property
    def arguments(self) -> dict[str, Tree]:
        """As they were given, whatever the caller has done to them since."""
        return self._arguments.given

    def rerun(self, new_values: Mapping[str, Value]) -> Tensor:
        """Record the same call with other values for some of the leaves."""
        if unknown := new_values.keys() - self.wrt.keys():
            raise ValueError(f"{min(unknown)!r} is not a leaf; the leaves are {', '.join(self.wrt)}")
        return _record(self._arguments.changed({}, new_values), self._watcher)

    def with_arguments(self, arguments: Mapping[str, Tree]) -> Tensor:
        """Record the same call with some of its arguments replaced."""
        return _record(self._arguments.changed(arguments, {}), self._watcher)


def record(fn: Callable[..., Tree], /, *args: Tree, wrt: str | Iterable[str], **kwargs: Tree) -> Tensor:
    """Call a NumPy function, and return its cost as a graph with the function's own names and lines.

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
    names = list(dict.fromkeys([wrt] if isinstance(wrt, str) else wrt))
    return _record(Arguments(fn, args, kwargs, names), RecordingWatcher())


def check_is_graph(J: object, user: str) -> None:
    if not isinstance(J, Tensor):
        raise TypeError(
            f"{user} needs the cost as a Tensor, not {type(J).__name__}. For a NumPy function, get one from "
            "tl.record(function, *arguments, wrt=[...])"
        )


_THE_COST = object()  # stands for it among the variables: a node that held itself would not be freed at once


def recording_of(J: Tensor) -> Recording | None:
    """The call that made J, or None for a graph that was built by hand."""
    kept: Recording | None = vars(J.node).get("recording")
    if kept is None:
        return None
    return replace(kept, variables={name: J if v is _THE_COST else v for name, v in kept.variables.items()})


def _record(arguments: Arguments, watcher: RecordingWatcher | None) -> Tensor:
    # The stable routes mend an overflow, so NumPy need not warn of it.
    with using(DEFAULT), np.errstate(all="ignore"), fewer_collections():
        try:
            cost, leaves, variables = (
                run_on_tape(arguments, watcher) if watcher else run_on_tensors(arguments)
            )
        except NeedsTensors:
            watcher = None
            cost, leaves, variables = run_on_tensors(arguments)
        except Opaque as opaque:
            if opaque.entry.op == NOT_ALIKE:  # the watcher does not roll that loop up again
                return _record(arguments, watcher)
            watcher = None  # a library's function may be plain NumPy inside, which Tensors go through
            try:
                cost, leaves, variables = run_on_tensors(arguments)
            except Exception:
                raise opaque from None
        J = cost if cost.node.op else COPY(cost)
    source = before_moves(J.node)
    if source is not J.node and source.op and J.name in (None, source.name):
        J.name, source.name = source.name, None
    J.name = J.name or "J"
    for name, value in variables.items():
        if isinstance(value, Tensor) and value.node is J.node:
            variables[name] = _THE_COST
    vars(J.node)["recording"] = Recording(leaves, variables, arguments, watcher)
    return J
