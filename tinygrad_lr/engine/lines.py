"""Pointing at the learner's own line in an error message."""

import linecache
import sys
from types import FrameType

from .core.node import Line

_LIBRARIES = ("tinygrad_lr", "numpy", "pandas", "scipy", "contextlib", "copy")


def is_ours(frame: FrameType) -> bool:
    """Whether the frame runs library code, whose lines and variables mean nothing to the learner."""
    module = str(frame.f_globals.get("__name__"))
    # The command line is a user of the library, and its demo stands in for a learner.
    return module.partition(".")[0] in _LIBRARIES and not module.startswith("tinygrad_lr.cli.")


def learners_frame() -> FrameType:
    """The innermost running frame that is not library code."""
    frame = sys._getframe()
    while is_ours(frame) and frame.f_back:
        frame = frame.f_back
    return frame


def line_of(frame: FrameType) -> Line:
    file, number = frame.f_code.co_filename, frame.f_lineno
    return Line(file, number, linecache.getline(file, number, frame.f_globals).strip())


def described(line: Line) -> str:
    """The line, worded to open a sentence."""
    return f"line {line.number} of {line.file}" + (f", `{line.text}`," if line.text else "")


def learners_line() -> str:
    """The line that is running now, worded to open a sentence."""
    return described(line_of(learners_frame()))


def refusal(complaint: str) -> TypeError:
    """An error that names the learner's line. The complaint goes on from there, and says what to write."""
    return TypeError(f"{learners_line()} {complaint}")
