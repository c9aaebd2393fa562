"""Pointing at the learner's own line in an error message."""

import linecache
import sys
from types import CodeType, FrameType
from typing import NamedTuple

from .core.labels import Line

_MOST_CALLS = 12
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


def line_at(code: CodeType, number: int, module_globals: dict[str, object] | None = None) -> Line:
    file = code.co_filename
    return Line(file, number, linecache.getline(file, number, module_globals).strip())


def line_of(frame: FrameType) -> Line:
    return line_at(frame.f_code, frame.f_lineno, frame.f_globals)


class Place(NamedTuple):
    """Where one call is at the moment. Unlike a frame, it keeps no variable alive."""

    code: CodeType
    instruction: int
    number: int
    frame_id: int

    @property
    def line(self) -> Line:
        return line_at(self.code, self.number)


def running_places() -> list[Place]:
    """The learner's running calls, from the innermost out."""
    innermost = learners_frame()
    frames, frame = [innermost], innermost.f_back
    while frame is not None and len(frames) < _MOST_CALLS:
        if not is_ours(frame):
            frames.append(frame)
        frame = frame.f_back
    return [Place(frame.f_code, frame.f_lasti, frame.f_lineno, id(frame)) for frame in frames]


def described(line: Line) -> str:
    """The line, worded to open a sentence."""
    return f"line {line.number} of {line.file}" + (f", `{line.text}`," if line.text else "")


def learners_line() -> str:
    """The line that is running now, worded to open a sentence."""
    return described(line_of(learners_frame()))


def refusal(complaint: str) -> TypeError:
    """An error that names the learner's line. The complaint goes on from there, and says what to write."""
    return TypeError(f"{learners_line()} {complaint}")
