"""What the engine is being used for at the moment. Each thread has its own mode."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from .node import Node


class Trace:
    """What tl.jit must know about a run, beyond its graph."""

    def __init__(self) -> None:
        self.bounds: list[tuple[Node, float, float, str]] = []  # a value, its limits, and the complaint
        self.updates: list[tuple[Any, Node]] = []  # the two sides of each `old += ...`


class Mode(NamedTuple):
    tracks: bool = True  # False inside no_grad
    differentiating: bool = False  # inside tl.grad, where an inner gradient must itself be a graph
    trace: Trace | None = None  # inside tl.jit, where nothing may depend on the values
    on_conversion: Callable[[Any], None] | None = None  # told when a tracked Tensor becomes a plain number
    plain_data: bool = False  # inside tl.record, where data may go through any NumPy function


MODE = ContextVar("mode", default=Mode())  # noqa: B039 (a tuple cannot change)


@contextmanager
def using(**changes: Any) -> Iterator[None]:
    token = MODE.set(MODE.get()._replace(**changes))
    try:
        yield
    finally:
        MODE.reset(token)


def no_grad() -> AbstractContextManager[None]:
    """Compute without building a graph, as in `with tl.no_grad(): W -= learning_rate * W.grad`."""
    return using(tracks=False)


def refuse_if_tracing(action: str) -> None:
    if MODE.get().trace is not None:
        raise TypeError(
            f"{action} needs the value of a traced array, which changes from call to call. "
            "Choose between results with np.where, or do this outside the compiled function"
        )
