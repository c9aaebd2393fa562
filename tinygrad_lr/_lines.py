"""Pointing at the learner's own line in an error message."""

import inspect
import linecache
from typing import Any

from ._names import is_ours


def learners_line() -> str:
    """The innermost running line that is not library code, worded to open a sentence."""
    frame: Any = inspect.currentframe()
    while is_ours(frame) and frame.f_back:
        frame = frame.f_back
    file, number = frame.f_code.co_filename, frame.f_lineno
    code = linecache.getline(file, number, frame.f_globals).strip()
    return f"line {number} of {file}" + (f", `{code}`," if code else "")
