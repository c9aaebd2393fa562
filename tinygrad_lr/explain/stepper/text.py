"""The steps as text, for a terminal or for a page on which scripts do not run."""

import codecs
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from ..._text import printable
from ..view import numbers
from ..view.writing import code
from .step import Step

_WIDTH = 79
_INDENT = " " * 5
_LABEL_WIDTH = 9
_PLAIN_SIGNS = {"←": "<-", "…": "...", "∂": "d", "⊙": "*", "−": "-", "±": "+-"}


def as_text(steps: Sequence[Step], legend: Sequence[str]) -> str:
    lines, phase = [], ""
    for index, step in enumerate(steps):
        if step.phase != phase:
            phase = step.phase
            lines += [phase.capitalize(), ""]
            if phase == "backward" and legend:
                lines += [*_wrapped(_INDENT, " ".join(legend)), ""]
        lines += _wrapped(f"{index:>3}  ", step.rule)
        for label, text in _details(step):
            lines += _wrapped(_INDENT + label.ljust(_LABEL_WIDTH), printable(text))
        lines.append("")
    return "\n".join(lines).rstrip()


def in_encoding(text: str, encoding: str) -> str:
    """The text with each letter that the encoding lacks spelled out, as alpha for α."""
    return text.encode(encoding, "tinygrad_lr.spell").decode(encoding)


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    letter = error.object[error.start]
    name = unicodedata.name(letter, "")
    spelled = name.split()[-1].lower() if name.startswith("GREEK") else ascii(letter)[1:-1]
    return _PLAIN_SIGNS.get(letter, spelled), error.start + 1


codecs.register_error("tinygrad_lr.spell", _spell)


def _details(step: Step) -> Iterator[tuple[str, str]]:
    """All that a step says below its rule, each with its label."""
    if step.simplified:
        yield "which is", step.simplified.code
    for definition in step.where:
        yield "where", definition
    yield "numbers", step.numbers
    if numbers.ACROSS in numbers.inline(step.value):
        yield "summary", numbers.summary(step.value)
    if step.learner is not None:
        yield "yours", f"{numbers.inline(step.learner, digits=step.digits)}, of shape {step.learner.shape}"
    yield "shapes", step.shapes
    for line in step.lines:
        yield f"line {line.number} ", line.text.strip()
    for path in step.paths:
        yield "path", f"through {path.through}: {code(path.term)} = {numbers.inline(path.value)}"
    for kind, text in step.notes:
        for paragraph in text.splitlines():
            yield "note" if kind == "plain" else "!", paragraph


def _wrapped(label: str, text: str) -> list[str]:
    indent = " " * len(label)
    return textwrap.wrap(text, _WIDTH, initial_indent=label, subsequent_indent=indent, break_on_hyphens=False)
