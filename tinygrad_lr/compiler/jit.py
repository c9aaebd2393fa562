"""tl.jit: one compiled function for each signature, used only while all that it assumed still holds."""

import warnings
from collections.abc import Callable, Hashable
from functools import update_wrapper
from threading import Lock
from types import MethodType
from typing import NamedTuple

import numpy as np

from .._extras import needs_extra
from ..capture.closures import CapturedState
from ..capture.snapshot import Snapshot
from ..engine.evaluator import current
from ..engine.trees import arrays_in
from ..engine.types import Tree
from .arguments import Call, CannotCompile, HasTensor, signature_of_all
from .emit import Emitter, Namer
from .fused.blocks import in_blocks
from .program import simplify, with_shortcuts
from .trace import trace
from .translate import translate

CACHE_SIZE = 64  # signatures per function; the oldest makes room


class _Entry(NamedTuple):
    function: Callable[..., Tree] | None  # None if the function has to run as it was written
    state: Snapshot
    tests_identity: bool = False


class Compiled:
    """Calls like the function that it was made from. `source` shows the code that runs."""

    def __init__(self, f: Callable[..., Tree], backend: str) -> None:
        update_wrapper(self, f, updated=())
        self._f, self._backend = f, backend
        self._name = getattr(f, "__name__", "f").replace("<lambda>", "f")
        self._cache: dict[Hashable, _Entry] = {}
        self._lock = Lock()

    def __call__(self, /, *args: Tree, **kwargs: Tree) -> Tree:
        if current().start is not None:  # the caller needs to see the operations
            return self._f(*args, **kwargs)
        values = (*args, *kwargs.values()) if kwargs else args
        try:
            key = signature_of_all(values), *kwargs
        except HasTensor:
            return self._f(*args, **kwargs)
        entry = self._cache.get(key)
        if entry is None or not entry.state.unchanged():
            entry = self._compile(Call(self._f, values, list(kwargs)))
            with self._lock:
                self._cache[key] = entry
                if len(self._cache) > CACHE_SIZE:
                    del self._cache[next(iter(self._cache))]
        if entry.function is None or (entry.tests_identity and _has_twins(values, entry.state)):
            return self._f(*args, **kwargs)
        return entry.function(*values)

    def source(self, /, *args: Tree, **kwargs: Tree) -> str:
        """The code for arguments like these, as a module that defines one function."""
        call = Call(self._f, (*args, *kwargs.values()), list(kwargs))
        try:
            signature_of_all(call.values)
            return self._emit(call, CapturedState(self._f, call.objects()), standalone=True).source
        except HasTensor:
            raise TypeError("source() takes arrays and numbers; pass a Tensor's .data") from None
        except CannotCompile as reason:
            raise TypeError(f"tl.jit cannot compile {self._name}: {reason}") from None

    def _compile(self, call: Call) -> _Entry:
        state = CapturedState(self._f, call.objects())
        try:
            emitted = self._emit(call, state, standalone=False)
        except CannotCompile as reason:
            warnings.warn(f"tl.jit runs {self._name} uncompiled: {reason}", stacklevel=3)
            return _Entry(None, Snapshot())
        return _Entry(emitted.function(), state.snapshot, state.tests_identity)

    def _emit(self, call: Call, state: CapturedState, standalone: bool) -> Emitter:
        if state.snapshot.unknown:
            raise CannotCompile(state.snapshot.unknown[0])
        namer = Namer()
        call = call._replace(names=[namer(name) for name in call.parameter_names()])
        program = simplify(translate(trace(call, state, with_names=standalone)))
        fused = None
        if self._backend == "numba":
            from .fused.kernel import fuse

            fused = fuse(program)
        if not (fused or standalone):
            fused = in_blocks(program)
        return Emitter(
            with_shortcuts(fused or program, standalone), self._name, call.names, namer, standalone
        )

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Tree]:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> tuple[object, ...]:
        return jit, (self._f, self._backend)


def _has_twins(values: tuple[Tree, ...], state: Snapshot) -> bool:
    """Whether one array is given twice, or is also captured. `a is b` is false of any two traced arrays."""
    given = [id(value) for value in arrays_in(values) if type(value) is np.ndarray]
    return len(set(given) - state.arrays) < len(given)


def jit(f: Callable[..., Tree], backend: str = "numpy") -> Compiled:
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
