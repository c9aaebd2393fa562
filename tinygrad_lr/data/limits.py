"""The sizes past which input is refused, before it can exhaust the memory."""

MAX_FILE_BYTES = 2_000_000_000
MAX_CELLS = 250_000_000  # rows times terms, or rows times classes: 2 GB as float64
MAX_LEVELS = 1_000  # in one column, and so also classes


def refuse_large_file(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"{name} is too large: the limit is {MAX_FILE_BYTES / 1e9:g} GB; use fewer rows")


def refuse_large_design(rows: int, terms: int, classes: int = 2) -> None:
    if rows * classes > MAX_CELLS:
        raise ValueError(
            f"{rows:,} rows by {classes:,} classes is too large: the limit is {MAX_CELLS:,} in all; "
            "use fewer rows, or merge classes"
        )
    if rows * terms > MAX_CELLS:
        raise ValueError(
            f"{rows:,} rows by {terms:,} terms is too large: it needs {rows * terms * 8 / 1e9:.1f} GB of "
            f"memory, and the limit is {MAX_CELLS * 8 / 1e9:g} GB; use fewer rows, or fewer columns with "
            "many categories"
        )
