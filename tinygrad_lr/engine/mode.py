"""What the engine is being used for at the moment. Each thread has its own mode."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple


class Mode(NamedTuple):
    tracks: bool = True  # False inside no_grad
    differentiating: bool = False  # inside tl.grad, where an inner gradient must itself be a graph
    trace: Any = None  # inside tl.jit, where arrays have shapes but no values; see compiler/trace.py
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
    if trace := MODE.get().trace:
        trace.refuse(action)
