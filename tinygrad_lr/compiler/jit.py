"""tl.jit: one compiled function for each signature, used only while all that it assumed still holds."""

import warnings
from collections.abc import Callable, Hashable
from functools import update_wrapper
from threading import Lock
from types import MethodType
from typing import Any

from .._extras import needs_extra
from ..capture.closures import CapturedState
from ..capture.snapshot import Snapshot
from ..engine.evaluator import current
from .arguments import HasTensor, parameter_names, signature_of_all
from .emit import Emitter, Namer
from .program import simplify, with_shortcuts
from .trace import Call, trace

CACHE_SIZE = 64  # signatures per function; the oldest makes room


class CannotCompile(TypeError):
    """Compiled code might not do what the function does."""


class Compiled:
    """Calls like the function that it was made from. `source` shows the code that runs."""

    def __init__(self, f: Callable[..., Any], backend: str) -> None:
        update_wrapper(self, f, updated=())
        self._f, self._backend = f, backend
        self._cache: dict[Hashable, tuple[Callable[..., Any], Snapshot]] = {}
        self._lock = Lock()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if current().start is not None:  # the caller needs to see the operations
            return self._f(*args, **kwargs)
        values = (*args, *kwargs.values()) if kwargs else args
        try:
            key = signature_of_all(values), *kwargs
        except HasTensor:
            return self._f(*args, **kwargs)
        entry = self._cache.get(key)
        if entry is None or not entry[1].unchanged():
            entry = self._compile(key, values, list(kwargs))
        return entry[0](*values)

    def source(self, /, *args: Any, **kwargs: Any) -> str:
        """The code for arguments like these, as a module that defines one function."""
        values = (*args, *kwargs.values())
        try:
            signature_of_all(values)
        except HasTensor:
            raise TypeError("source() takes arrays and numbers; pass a Tensor's .data") from None
        return self._emit(values, list(kwargs), standalone=True)[0].source

    def _compile(self, key: Hashable, values: tuple[Any, ...], keywords: list[str]) -> Any:
        try:
            emitted, snapshot = self._emit(values, keywords, standalone=False)
            namespace = dict(emitted.constants)
            exec(compile(emitted.source, f"<compiled {emitted.name}>", "exec"), namespace)
            entry = namespace[emitted.name], snapshot
        except CannotCompile as error:
            warnings.warn(f"{error}. Until then it runs uncompiled", stacklevel=3)
            split = len(values) - len(keywords)
            entry = (
                lambda *given: self._f(*given[:split], **dict(zip(keywords, given[split:], strict=True))),
                Snapshot(),
            )
        with self._lock:
            self._cache[key] = entry
            if len(self._cache) > CACHE_SIZE:
                del self._cache[next(iter(self._cache))]
        return entry

    def _emit(
        self, values: tuple[Any, ...], keywords: list[str], standalone: bool
    ) -> tuple[Emitter, Snapshot]:
        snapshots = []

        def watch(objects: list[Any]) -> list[Any]:
            places = zip([*range(len(values) - len(keywords)), *keywords], values, strict=True)
            given: dict[Any, Any] = {place: x for place, x in places if any(x is each for each in objects)}
            if len(given) < len(objects):  # some are inside containers
                given = {"": tuple(objects)}
            snapshots.append(CapturedState(self._f, given).snapshot)
            for reason in snapshots[0].unknown:
                raise CannotCompile(
                    f"tl.jit cannot compile a function that reads {reason}; pass it as an argument"
                )
            return [value for _, value in snapshots[0].watched if hasattr(value, "strides")]

        namer = Namer()
        names = [*parameter_names(self._f, len(values) - len(keywords)), *keywords]
        call = Call(self._f, [namer(name) for name in names], values, keywords)
        program = simplify(trace(call, watch, standalone))
        fused = None
        if self._backend == "numba":
            from .fused.kernel import fuse

            fused = fuse(program)
        program = fused or with_shortcuts(program)
        name = getattr(self._f, "__name__", "f").replace("<lambda>", "f")
        return Emitter(program, name, namer, standalone), snapshots[0]

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        return jit, (self._f, self._backend)


def jit(f: Callable[..., Any], backend: str = "numpy") -> Compiled:
    """Compile f, or a gradient of f, to straight-line NumPy. "numba" fuses its work on rows into one loop.

    >>> print(jit(lambda x: 2 * x + x).source(1.0).splitlines()[-1].strip())
    return 3 * x
    """
    if not callable(f):
        raise TypeError(f"tl.jit needs a function, not a {type(f).__name__}")
    if backend not in ("numpy", "numba"):
        raise ValueError(f'backend must be "numpy" or "numba", not {backend!r}')
    if backend == "numba":
        with needs_extra("fast"):
            import numba  # noqa: F401
    return Compiled(f, backend)
