"""Optional dependencies: a missing one gives a single line with the install command."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that an extra provides: `with needs_extra("data"): import pandas`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, from the '{extra}' extra: "
            f'run pip install ".[{extra}]" in your clone of tinygrad_lr',
            name=error.name,
        ) from None


@contextmanager
def needs_picture_library() -> Iterator[None]:
    """Wrap the import of a library that an install leaves out where it has no ready-made build."""
    try:
        yield
    except ModuleNotFoundError as error:
        compiler = "Graphviz with its header files and a C compiler" if error.name == "pygraphviz" else "Rust"
        raise ModuleNotFoundError(
            f"pictures need {error.name}: run pip install {error.name}. On Windows on Arm, on musl Linux "
            f"(Alpine) and on free-threaded Python, pip may have to build it, so install {compiler} first",
            name=error.name,
        ) from None
