"""Sharing work among the cores.

Numba's own parallel layer aborts the process if two threads enter it at once, and Python's thread pools
refuse work once the main thread has ended. So this has daemon threads of its own.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Generic, TypeVar

Result = TypeVar("Result")


class _Task(Generic[Result]):
    """Whichever thread comes first does it."""

    def __init__(self, function: Callable[[], Result]) -> None:
        self.function: Callable[[], Result] | None = function
        self.lock = Lock()

    def run(self) -> None:
        with self.lock:
            if self.function:
                self.result = self.function()
                self.function = None


def run_together(functions: Sequence[Callable[[], Result]]) -> list[Result]:
    """Call them all. The caller does any that no other thread has begun, and so never waits for a core."""
    tasks = [_Task(function) for function in functions]
    for number, task in enumerate(tasks[1:]):
        if queue := _worker(os.getpid(), number):
            queue.put(task)
    for task in tasks:
        task.run()
    return [task.result for task in tasks]


@cache
def _worker(process: int, number: int) -> "SimpleQueue[_Task] | None":
    """A thread, as its queue. Each process has its own, as threads do not survive a fork."""
    queue: SimpleQueue[_Task] = SimpleQueue()
    try:
        Thread(target=_serve, args=[queue], name="tinygrad_lr", daemon=True).start()
    except RuntimeError:  # Python is shutting down, or this platform has no threads
        return None
    return queue


def _serve(queue: "SimpleQueue[_Task]") -> None:
    while True:
        with suppress(Exception):  # the task stays undone, so the caller runs it again and gets the error
            queue.get().run()
