"""The Python in a notebook's cells."""

import ast
import re
import warnings

from ...capture import Source

_TIMED = re.compile(r"^(\s*)%time\s+")  # its statement still has to run
_MAGIC = re.compile(
    r"^(\s*)(?:(?:[\w, ]+=\s*)?[!%]|\?|[\w.]+\?\??\s*$|(?:pip|conda|cd|ls|pwd)(?: [\w./~-]|\s*$))"
)
_RUN_THEIR_CELL = ("%%time", "%%capture", "%%check", "%%prun")


def read_cells(file: str) -> tuple[list[Source], list[str]]:
    """The code cells, numbered among all cells from 1, and a note on what is skipped."""
    import nbformat

    try:
        with open(file, encoding="utf-8-sig") as stream, warnings.catch_warnings(action="ignore"):
            cells = list(enumerate(nbformat.read(stream, as_version=4).cells, 1))
        texts = {number: cell.source + "" for number, cell in cells if cell.cell_type == "code"}
    except OSError:
        raise
    except Exception:  # nbformat raises many kinds
        raise ValueError(
            f"{file} is damaged, or is no notebook; open it in Jupyter and save it again"
        ) from None
    sources, skipped = [], []
    for number, text in texts.items():
        python, left_out = without_magics(text)
        sources.append(Source(python, file, number, shown=text))
        skipped += left_out
    if not skipped:
        return sources, []
    more = f", and {len(skipped) - 3} more" if len(skipped) > 3 else ""
    return sources, [f"Shell lines and magics were skipped: {', '.join(skipped[:3])}{more}."]


def without_magics(text: str) -> tuple[str, list[str]]:
    """The cell as plain Python with the same line numbers, and the lines that were left out."""
    lines = re.split(r"\r\n|\r|\n", text)
    first = next((line for line in lines if line.strip()), "")
    if first.startswith("%%") and not first.startswith(_RUN_THEIR_CELL):
        return "", [first.strip()]
    if indent := first[: len(first) - len(first.lstrip())]:  # Jupyter allows a whole cell to be indented
        lines = [line.removeprefix(indent) for line in lines]
    skipped = {}
    # Only a line that Python cannot read is changed: `% m` may just as well go on from the line above.
    while (place := _first_error(lines)) is not None:
        line = lines[place]
        if _TIMED.match(line):
            lines[place] = _TIMED.sub(r"\1", line)
        elif magic := _MAGIC.match(line):
            skipped[place] = line.strip()
            lines[place] = f"{magic[1]}pass"
            while line.endswith("\\") and (place := place + 1) < len(lines):
                line, lines[place] = lines[place], ""
        else:
            break
    return "\n".join(lines), [skipped[place] for place in sorted(skipped)]


def _first_error(lines: list[str]) -> int | None:
    try:
        ast.parse("\n".join(lines))
    except SyntaxError as error:
        place = min(error.lineno or 1, len(lines)) - 1
        # An apostrophe in a shell line, say, is reported at a later line.
        return (
            place
            if _MAGIC.match(lines[place])
            else next((at for at in range(place) if _MAGIC.match(lines[at])), None)
        )
    return None
