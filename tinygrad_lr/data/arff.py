"""Weka's ARFF is a CSV whose header is spread over lines such as `@attribute age numeric`."""

import re

from tinygrad_lr.data.cells import is_number
from tinygrad_lr.data.wording import listed

_START = re.compile(rb"(?:\s|%.*+)*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(?:\{(.*)\})?""", re.I | re.M)
_DATA = re.compile(r"^[ \t]*@data\b.*", re.I | re.M)
_COMMENT = re.compile(r"^[ \t]*%.*", re.M)


def is_arff(content: bytes) -> bool:
    return bool(_START.match(content))


def arff_as_csv(text: str, name: str) -> tuple[str, list[str]]:
    """Return the CSV, in which each row keeps its line, and a sentence on codes that look like amounts."""
    declarations, *rest = _DATA.split(text, maxsplit=1)
    rows = _COMMENT.sub("", "".join(rest))
    if not rest or rows.lstrip().startswith("{"):
        raise ValueError(f"{name} is an ARFF file that is sparse or has no @data line; save it as CSV")
    attributes = _ATTRIBUTE.findall(declarations)
    header = ",".join(heading for heading, _ in attributes)
    coded = [
        heading.strip("'\"")
        for heading, levels in attributes[:-1]
        if levels.count(",") > 1 and all(is_number(level.strip(" \t'")) for level in levels.split(","))
    ]
    notes = (
        [f"The file declares {listed(coded)} as categories; --categorical reads them so."] if coded else []
    )
    return "\n" * declarations.count("\n") + header + rows, notes
