"""Checking where a command will write, before it does any work."""

import os
from pathlib import Path

_WRITES = {"--save": ".json", "--report": ".html", "--out": ".csv"}
# A name of another kind is a slip: it would replace a table, or make a file that its program cannot open.
_KINDS = {*_WRITES.values(), ".tsv", ".xlsx", ".xls", ".pdf"}


def check_outputs(outputs: dict[str, Path | None], inputs: list[Path]) -> None:
    """Refuse an output that cannot be written, or that would replace an input or another output."""
    taken = dict.fromkeys(inputs, "an input")
    for option, path in outputs.items():
        if path is None:
            continue
        for other, use in taken.items():
            if _is_same_file(path, other):
                raise ValueError(f"{option} {path} would overwrite {use}; give another name")
        if path.suffix.lower() in _KINDS - {_WRITES[option]}:
            raise ValueError(
                f"{option} writes a {_WRITES[option]} file, which {path} is not; give another name"
            )
        if path.is_dir():
            raise ValueError(f"{option} {path} is a folder; give the name of a file")
        if not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: the folder {path.parent} does not exist; make it first")
        if not all(os.access(part, os.W_OK) for part in (path.parent, path) if part.exists()):
            raise ValueError(f"cannot write {path}: it or its folder is read-only; give another name")
        taken[path] = f"the file of {option}"


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)
