"""The steps as text for a terminal, which is also the caption of each frame."""

import textwrap
from collections.abc import Iterator, Sequence

from ..._text import printable
from ..view import numbers
from ..view.boxes import Line
from .step import Step

_TERMINAL_WIDTH = 79
_INDENT = " " * 5
_LABEL_WIDTH = 9


def as_text(steps: Sequence[Step]) -> str:
    lines, phase = [], ""
    for index, step in enumerate(steps):
        if step.phase != phase:
            phase = step.phase
            lines += [phase.capitalize(), ""]
        lines += _wrapped(f"{index:>3}  ", step.rule, _TERMINAL_WIDTH)
        lines += [_INDENT + line.text for line in details(step, _TERMINAL_WIDTH - len(_INDENT))] + [""]
    return "\n".join(lines).rstrip()


def details(step: Step, width: int) -> Iterator[Line]:
    """All that a step says below its rule."""

    def labelled(label: str, text: str, role: str = "formula") -> list[Line]:
        return [Line(role, line) for line in _wrapped(label.ljust(_LABEL_WIDTH), text, width)]

    yield from labelled("numbers", step.numbers, "gradient" if step.phase == "backward" else "value")
    if numbers.ACROSS in numbers.inline(step.value):
        yield from labelled("summary", numbers.summary(step.value))
    if step.learner is not None:
        yield from labelled("yours", f"{numbers.inline(step.learner)}, of shape {step.learner.shape}")
    yield from labelled("shapes", step.shapes)
    for path in step.paths:
        yield from labelled("path", f"through {path.through}: {path.formula} = {numbers.inline(path.value)}")
    for kind, text in step.notes:
        label, role = ("note", "remark") if kind == "plain" else ("!", "warning")
        for paragraph in text.splitlines():
            yield from labelled(label, printable(paragraph), role)


def _wrapped(label: str, text: str, width: int) -> list[str]:
    indent = " " * len(label)
    return textwrap.wrap(text, width, initial_indent=label, subsequent_indent=indent, break_on_hyphens=False)
