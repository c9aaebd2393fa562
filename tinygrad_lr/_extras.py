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
