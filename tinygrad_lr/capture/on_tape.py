"""Recording a function that has source: it runs on real NumPy, and its graph is built from the tape."""

import inspect
from collections.abc import Callable
from types import CodeType

import numpy as np

from ..engine.evaluator import current
from ..engine.graph import Node
from ..engine.lines import described
from ..engine.tensor import Tensor
from ..engine.trees import arrays_in, map_arrays
from ..engine.types import Tree, Value
from .arguments import Arguments, as_parameter, for_the_function
from .cost import find_cost
from .entry import Entry, dependents, sources_of
from .graph import graph_of
from .hooks.scopes import Listener
from .methods import OnACopy
from .source import Site, site_of_arguments
from .tape import Call
from .values import is_array
from .watcher import Watcher

Recorded = tuple[Tensor, dict[str, Tensor], dict[str, Tree]]  # the cost, its leaves, the function's variables


class NeedsTensors(BaseException):
    """The function has no source, or is written for Tensors. Its own `except Exception` lets this by."""


class RecordingWatcher(Watcher):
    def unwatched(self, site: Site, result: object) -> None:
        if self.on and isinstance(result, Tensor):
            raise NeedsTensors

    def start(self, site: Site) -> None:
        if self.without_source or not current().tracks:  # as under tl.no_grad()
            raise NeedsTensors
        super().start(site)

    def call_to(self, site: Site, function: Value) -> Value:
        if self.on and getattr(function, "__name__", "") in ("eval", "exec"):  # which run text as code
            raise NeedsTensors
        return super().call_to(site, function)

    def attribute(self, site: Site, owner: object, name: str) -> object:
        if name == "data" and isinstance(owner, np.ndarray | np.generic):
            raise NeedsTensors
        return super().attribute(site, owner, name)


def code_of(function: Callable[..., Tree]) -> CodeType:
    inner = inspect.unwrap(getattr(function, "func", function))
    return getattr(inner, "__code__", None) or type(function).__call__.__code__


class _Locals(Listener):
    """Keeps the variables of the recorded function as it returns."""

    def __init__(self, function: Callable[..., Tree]) -> None:
        self.name = code_of(function).co_name
        self.depth = float("inf")
        self.variables: dict[str, Tree] = {}

    def returned(self, scope: Call) -> None:
        if scope.frame and scope.function_name == self.name and scope.depth < self.depth:
            self.depth = scope.depth
            self.variables = dict(scope.frame.f_locals)


def run_on_tape(arguments: Arguments, watcher: RecordingWatcher) -> Recorded:
    own = _Locals(arguments.function)
    watcher.restart(own, limit=5_000_000)
    try:
        return _run(arguments, watcher, own)
    finally:
        watcher.finish()
        watcher.tape.erase()
        watcher.restart(Listener())
        watcher.pause()


def _run(arguments: Arguments, watcher: RecordingWatcher, own: _Locals) -> Recorded:
    function = arguments.function
    inner = function.__wrapped__.__func__ if isinstance(function, OnACopy) else function
    watched = watcher.watched(inner)
    if watched is None:
        raise NeedsTensors
    site = site_of_arguments(watcher.sources[0], code_of(function).co_firstlineno)
    parameters: dict[str, Entry] = {}
    data: dict[Entry, str] = {}

    def parameter(name: str, given: Value) -> Value:
        value = as_parameter(given)
        parameters[name] = watcher.recorder.entry_for(value, site)
        return value

    def datum(name: str, given: Value) -> Value:
        value = for_the_function(name, given)
        if is_array(value) or isinstance(value, float):
            data[watcher.recorder.entry_for(value, site)] = name
        return value

    values = arguments.converted(parameter, datum)
    call = arguments.passed(values)
    try:
        run = function.calling(watched) if isinstance(function, OnACopy) else watched
        result = run(*call.args, **call.kwargs)
    except AttributeError as error:
        if isinstance(error.obj, np.ndarray | np.generic | float) and hasattr(Tensor, error.name or ""):
            raise NeedsTensors from None  # as for .named("Z") or .exp()
        raise
    if watcher.without_source or _has_tensors(result):
        raise NeedsTensors
    if watcher.tape.full:
        raise ValueError(
            f"record stops at {watcher.tape.limit:,} operations; use whole arrays, or fewer rows"
        )

    tracked = dependents(watcher.tape.entries, parameters.values())
    variables = values | own.variables

    def entry_of(value: Value) -> Entry:
        return watcher.recorder.entry_for(value, site)

    def names_of(value: Value) -> list[str]:
        return [name for name, held in variables.items() if held is value] + entry_of(value).short_names()

    cost = entry_of(find_cost(result, names_of, lambda value: entry_of(value) in tracked, list(parameters)))
    data = _worth_a_leaf(data, parameters, watcher, values)
    nodes = graph_of(cost, parameters.values(), data)
    if not nodes[cost].requires_grad:
        raise _no_slope(cost, nodes)
    for entry, name in (*data.items(), *zip(parameters.values(), parameters, strict=True)):
        nodes[entry].name = name
    used = set(sources_of(cost))
    tensors = {node: Tensor.of(node) for node in set(nodes.values())}
    leaves = {
        name: tensors[nodes[entry]] for name, entry in parameters.items() if entry in used or "." not in name
    }

    def in_graph(value: Value) -> Value:
        entry = watcher.entry_of(value)
        return tensors[nodes[entry]] if entry in nodes else value

    return (
        tensors[nodes[cost]],
        leaves,
        {name: map_arrays(in_graph, value) for name, value in variables.items()},
    )


def _has_tensors(result: Tree) -> bool:
    return any(isinstance(part, Tensor) for part in arrays_in(result))


def _worth_a_leaf(
    data: dict[Entry, str], parameters: dict[str, Entry], watcher: Watcher, values: dict[str, Tree]
) -> dict[Entry, str]:
    """Among arrays, a single number is a setting. With none, as in z = w * x + b, it is the data."""
    arrays = {entry: name for entry, name in data.items() if isinstance(entry.kept, np.ndarray)}
    if any(entry.shape for entry in arrays) or any(
        entry.value.dtype != float for entry in parameters.values()
    ):
        return arrays
    whole = [
        pair for call in watcher.tape.calls[:1] or [watcher.tape.top] for pair in call.whole_numbers.items()
    ]
    return data | {entry: name for name, entry in whole if values.get(name) is entry.value}


def _no_slope(cost: Entry, nodes: dict[Entry, Node]) -> TypeError:
    def has_gradient(entry: Entry) -> bool:
        return entry in nodes and nodes[entry].requires_grad

    last = [entry for entry in sources_of(cost) if any(map(has_gradient, entry.inputs))][-1]
    return TypeError(
        f"{described(last.site.line)} rounds or compares, so the cost moves in steps and has no gradient. "
        "Return the cost as it was before that"
    )
