"""Pointing at the learner's own line in an error message."""

import linecache

from ._names import learners_frame


def learners_line() -> str:
    """The innermost running line that is not library code, worded to open a sentence."""
    frame = learners_frame()
    file, number = frame.f_code.co_filename, frame.f_lineno
    code = linecache.getline(file, number, frame.f_globals).strip()
    return f"line {number} of {file}" + (f", `{code}`," if code else "")
