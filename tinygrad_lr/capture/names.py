"""The one place that gives nodes the names that the learner's code gave to their values."""

import linecache
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Protocol, TypeVar

from ..engine.graph import Line, Node, ancestors
from ..engine.lines import is_ours, learners_frame
from ..engine.operations import MATMUL
from ..engine.tensor import Tensor
from .entry import last_word
from .functions import assignments_around

# What held a value, such as A, self.A or cache['A1'], and how many calls deep that was.
Holders = dict[str, int]


def best_names(held: Iterable[tuple[Node, Holders]]) -> dict[Node, str]:
    """A caller's name wins over its helpers': `A`, and not the `s` inside `sigmoid`.

    A loop gives one name to several nodes, unless it also files them under keys or attributes.
    """
    variables: dict[Node, tuple[int, str]] = {}
    keys: dict[Node, tuple[int, str]] = {}
    for node, holders in held:
        for text, depth in holders.items():
            found = variables if text.isidentifier() else keys
            if (word := last_word(text)) and (node not in found or depth < found[node][0]):
                found[node] = depth, word
    names = {node: name for node, (_, name) in variables.items()}
    uses = Counter(names.values())
    for node, (depth, key) in keys.items():
        if node not in names or uses[names[node]] > 1 or depth < variables[node][0]:
            names[node] = key
    return names


def name_nodes(held: Iterable[tuple[Node, Holders]], roots: Sequence[Node], since: int = -1) -> None:
    """In `Z = W @ X; Z = Z + b` the first Z is only a draft and gets no name, unlike an earlier layer."""
    names = best_names(held)
    draft = None
    for node in sorted({*ancestors(*roots), *names}, key=lambda node: node.order):
        if node.op is MATMUL:
            draft = None
        if node.name is None and node.order > since and node in names:
            name = node.name = names[node]
            if node.op is not None:
                if (
                    draft is not None
                    and draft.name in (name, name.rstrip("0123456789"))
                    and _feeds(draft, node)
                ):
                    draft.name = None
                draft = node


def _feeds(source: Node, node: Node) -> bool:
    return source in ancestors(node, inputs=lambda user: user.inputs if user.order > source.order else ())


@contextmanager
def watching_locals(on_return: Callable[[FrameType], None] | None = None) -> Iterator[dict[Node, Holders]]:
    """For code that runs on Tensors: what held each node, in the functions that are called in the block."""
    held: dict[Node, Holders] = {}
    depth = 0

    def look_at(variables: Mapping[str, object], pattern: str = "{}") -> None:
        for name, value in variables.items():
            if type(value) is Tensor and isinstance(name, str):
                holders, text = held.setdefault(value._node, {}), pattern.format(name)
                holders[text] = min(depth, holders.get(text, depth))

    def on_event(frame: FrameType, event: str, argument: object) -> None:
        nonlocal depth
        if event == "call":
            # Look before each operation, as a variable may hold something else by the time of the return.
            if frame.f_back and not is_ours(frame.f_back):
                look_at(frame.f_back.f_locals)
            depth += 1
        elif event == "return":
            if not is_ours(frame):
                look_at(frame.f_locals)
                attributes = dict(getattr(frame.f_locals.get("self"), "__dict__", {}))
                for container in (*frame.f_locals.values(), attributes, *attributes.values(), argument):
                    if isinstance(container, dict):
                        look_at(container, "['{}']")
            if on_return:
                on_return(frame)
            depth -= 1

    previous = sys.getprofile()
    if previous is not None and not callable(previous):  # cProfile could not be put back, so go without
        yield held
        return
    sys.setprofile(on_event)
    try:
        yield held
    finally:
        sys.setprofile(previous)


class _Named(Protocol):
    @property
    def name(self) -> str | None: ...
    @property
    def op(self) -> object: ...


_AnyNamed = TypeVar("_AnyNamed", bound=_Named)


def told_apart(nodes: Sequence[_AnyNamed]) -> dict[_AnyNamed, str]:
    """Names for a graph's nodes, given oldest first. Those that Z held in turn become Z_1 and Z_2."""
    names = {node: node.name for node in nodes if node.name}
    uses = Counter(names.values())
    turns: Counter[str] = Counter()
    for node in nodes[:-1]:
        if node.op and node.name and uses[node.name] > 1:
            turns[node.name] += 1
            names[node] = f"{node.name}_{turns[node.name]}"
    return names


def add_callers_lines() -> None:
    """For a graph built on Tensors: a node gets the line of the only statement that assigns its variable."""
    frame = learners_frame()
    file = frame.f_code.co_filename
    lines = linecache.getlines(file, frame.f_globals)
    assigned = assignments_around("".join(lines), frame.f_lineno)
    for name, value in frame.f_locals.items():
        if type(value) is Tensor and value.node.line is None and len(assigned.get(name, ())) == 1:
            (number,) = assigned[name]
            value.node.line = Line(file, number, lines[number - 1].strip())


def callers_variables() -> dict[str, object]:
    """The variables of the code that called the library, locals first."""
    frame = learners_frame()
    variables = {**frame.f_locals, **frame.f_globals, **frame.f_locals}
    # pytest adds variables of its own, such as @py_assert7.
    return {name: value for name, value in variables.items() if name.isidentifier() and name[0] != "_"}
